"""Randomisation balances the arms at time zero only: later hazard ratios compare different survivors."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from scipy import stats

import simlab as sl

EDGES = np.array([0, 0.2, 0.5, 0.9, 1.4, 2.0, 3.0])  # of the periods; the last ends follow-up
PERIODS = [f"period {k}" for k in range(1, len(EDGES))]
SLOW = 0.05  # V of the slow type
TIMES = np.linspace(0, EDGES[-1], 151)


def frailty(law: str, variance: float) -> Any:
    """Mean 1 and this variance under either law."""
    if law == "gamma" or variance <= 0:
        return sl.GammaFrailty(variance)
    slow = variance / (variance + (1 - SLOW) ** 2)
    return sl.MassPoints([SLOW, 1 + variance / (1 - SLOW)], [slow, 1 - slow])


def design(law: str, variance: float, effect: float, n: int) -> sl.Design:
    model = sl.MPH(sl.Exponential(1.0), beta={"treated": effect}, frailty=frailty(law, variance))
    return sl.Design(model, n, {"treated": stats.bernoulli(0.5)}, sl.CensorAt(EDGES[-1]), latent=True)


def by_period(spells: sl.Spells) -> Any:
    """Cox's estimate of the treatment's log hazard ratio in each period."""
    fit = sl.fit_cox(sl.effects_by_period(spells, EDGES[1:-1].tolist(), ["treated"]))
    pairs = zip(fit.estimates, fit.standard_errors, strict=True)
    return dict(zip(PERIODS, pairs, strict=False)) if fit.converged else fit


def given_frailty(spells: sl.Spells) -> Any:
    """The same comparison between people with equal V, which only a simulation can make."""
    columns = {name: spells.column(name) for name in ("time", "event", "treated")}
    columns["log_v"] = np.log(spells.column("frailty"))
    covariates = ["treated", "log_v"] if np.ptp(columns["log_v"]) else ["treated"]
    return by_period(sl.Spells.from_frame(columns, covariates, time="time", event="event"))


def draw_survivors(ax: Axes, cell: Mapping[str, Any]) -> None:
    for arm, label in enumerate(["Controls", "Treated"]):
        mean = sl.survivors_frailty(design(**cell), TIMES, {"treated": arm})
        ax.plot(TIMES, mean, color=sl.style.color(arm + 2), label=label)
    ax.set(xlim=(0, EDGES[-1]), ylim=(0, 1.05), xlabel="Duration", ylabel="Mean V of the survivors")
    ax.set_title(f"Who is left: {cell['law']}, θ = {cell['variance']:g}")


def draw_ratio(ax: Axes, run: sl.Run, cell: Mapping[str, Any]) -> None:
    control, treated = (sl.population_hazard(design(**cell), TIMES, {"treated": arm}) for arm in (0, 1))
    ax.axhline(1, color="0.4", lw=1)
    ax.axhline(np.exp(cell["effect"]), label="Truth for each person", **sl.style.TRUTH)
    ax.plot(TIMES, treated / control, color=sl.style.color(0), label="Theory")
    summary = run.results.select(where=dict(cell)).summary()
    for index, name in enumerate(run.experiment.estimators):
        rows = summary[summary["estimator"] == name].set_index("parameter").reindex(PERIODS)
        ratio, reach = np.exp(rows["mean"]), 1.96 * rows["mean_mcse"]
        look: Any = {"fmt": sl.style.marker(index), "color": sl.style.color(index), "elinewidth": 0.8}
        ax.errorbar(
            (EDGES[1:] + EDGES[:-1]) / 2, ratio, ratio * reach, np.diff(EDGES) / 2, label=name, **look
        )
    ax.set(xlim=(0, EDGES[-1]), xlabel="Duration", ylabel="Hazard ratio, treated to controls")
    ax.set_title(f"Hazard ratio: {cell['law']}, θ = {cell['variance']:g}")


def figure(fig: Figure, run: sl.Run) -> None:
    laws = run.values("law")
    fig.set_size_inches(11, 0.8 + 3.8 * len(laws))
    axes = fig.subplots(len(laws), 2, squeeze=False, sharey="col")
    for (left, right), law in zip(axes, laws, strict=True):
        draw_survivors(left, run.cell(law=law))
        draw_ratio(right, run, run.cell(law=law))
    axes[0, 0].legend()
    axes[0, 1].legend(ncols=2, fontsize="small")


def view(fig: Figure, sample: sl.Spells, cell: Mapping[str, Any]) -> None:
    left, right = fig.subplots(1, 2)
    arms: Any = sl.kaplan_meier(sample, by="treated")
    for arm, curve in enumerate(arms.values()):
        sl.plot(curve, left, color=sl.style.color(arm + 2))
    left.set(xlim=(0, EDGES[-1]), ylim=(0, 1), title="Survival in one trial")
    draw_survivors(right, cell)
    right.legend()


def under(name: str) -> Any:
    return lambda law, variance, effect: law == name and variance >= 0.75 and effect >= 0.5


experiment = sl.Experiment(
    title="Selection alone drives a randomised hazard ratio to 1, or past it",
    question="A treatment doubles everybody's hazard for ever. What does the trial show?",
    model=r"h(t \mid D, V) = V e^{\delta D} \qquad D \text{ randomised at } t = 0"
    r" \qquad E[V] = 1,\ \text{Var}[V] = \theta",
    prediction="The effect on each person is constant. Can the treated arm ever have the lower exit rate?",
    order=150,
    settings={
        "law": sl.Setting("Distribution of V", "two types", choices=["gamma", "two types"]),
        "variance": sl.Setting("Frailty variance θ", 1.0, low=0.0, high=2.0, step=0.1),
        "effect": sl.Setting("True log hazard ratio δ", 0.7, low=-1.0, high=1.0, step=0.1),
        "n": sl.Setting("Sample size", 3000, low=1000, high=10000, step=500),
    },
    grid=[{"law": "gamma"}, {"law": "two types"}, {"law": "gamma", "variance": 0}],
    quick_reps=20,
    quick_settings={"n": 2000},
    presets={
        "No frailty": {"variance": 0},
        "Gamma frailty": {"law": "gamma"},
        "A treatment that delays exit": {"effect": -0.7},
    },
    design=design,
    truth=lambda effect: dict.fromkeys(PERIODS, effect),
    estimators={"Cox, by period": by_period, "Cox, given V": given_frailty},
    focus="period 4",
    labels={
        name: f"Log hazard ratio from {EDGES[k]:g} to {EDGES[k + 1]:g}" for k, name in enumerate(PERIODS)
    },
    limits={"Cox, by period": lambda design: float(sl.limit(design, by_period)["period 4"][0])},
    figure=figure,
    view=view,
    claims=[
        sl.claim(
            "With gamma frailty the effect seems to fade", "Cox, by period", PERIODS[2:], under("gamma")
        ).biased("toward zero", by=0.2),
        sl.claim(
            "With two types it seems to reverse", "Cox, by period", "period 4", under("two types")
        ).below("mean", 0),
        sl.claim("Between people with equal V it stays the same", "Cox, given V").unbiased(within=0.05),
        sl.claim("Without frailty there is no drift", "Cox, by period", where={"variance": 0}).unbiased(
            within=0.05
        ),
    ],
    lesson=r"""
        At time zero the arms are alike. Then the treatment hurries its arm's fast leavers out, and the
        treated who remain have a lower $V$ than the controls who remain. The observed hazard ratio,

        $$e^{\delta} \, \frac{E[V \mid T > t, D = 1]}{E[V \mid T > t, D = 0]},$$

        mixes the effect with this **dynamic selection**. With gamma frailty it is
        $e^\delta (1 + \theta t) / (1 + \theta t e^\delta)$, which tends to 1 and never crosses it. With a
        fast and a slow type it can cross: for a while the treated arm holds almost only slow leavers, and the
        control arm still has fast ones. When those too have gone, the ratio climbs back to $e^\delta$.

        Nobody's effect wears off or reverses here, as the comparison between people with equal $V$ shows. A
        real trial cannot make that comparison, so it cannot tell a fading effect from selection without a
        model. What randomisation does protect is the comparison of *survival curves*, which conditions on
        nothing that happens after time zero.
        """,
    exercises=[
        r"Show that the two survival curves never cross, whatever the distribution of $V$.",
        r"Find a time-varying effect $\delta(t)$ without frailty that gives the same data as the gamma case.",
        "Run with `--set effect=0`. Why is there no drift, and what does that mean for the log-rank test?",
    ],
)
