"""Treatment during the spell: immortal time, selection on unobservables, and timing of events."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from scipy import stats

import simlab as sl

END = 4.0  # of follow-up
EVER, COX, TIMING = "Ever treated", "Time-varying Cox", "Timing of events"


def design(selection: float, effect: float, sigma: float, law: str, points: str, n: int) -> sl.Design:
    """V multiplies the exit hazard, and V ** selection the hazard of treatment. Log V has deviation sigma."""
    frailty: Any = sl.MassPoints([(v, v**selection) for v in np.exp([-sigma, sigma])], [0.5, 0.5])
    if law == "lognormal":
        frailty = sl.JointLogNormalFrailty([sigma, abs(selection) * sigma], correlation=np.sign(selection))
    leaving = sl.MPH(sl.Exponential(0.5), beta={"x": 1.0})
    starting = sl.MPH(sl.Exponential(0.5), beta={"x": -0.5})
    model = sl.TimingOfEvents(exit=leaving, treatment=starting, effect=effect, frailty=frailty)
    return sl.Design(model, n=n, covariates={"x": stats.norm()}, censoring=sl.CensorAt(END))


def ever_treated(spells: sl.Spells) -> sl.Fit:
    """The mistake: whoever is treated at some time counts as treated from the start."""
    treated = spells.column("treated_at") < spells.time
    columns = {"time": spells.time, "event": spells.event, "x": spells.column("x"), "treated": treated}
    return sl.fit_cox(sl.Spells.from_frame(columns, ["x", "treated"], time="time", event="event"))


def timing_of_events(spells: sl.Spells, cell: Mapping[str, Any]) -> sl.Fit | dict[str, Any]:
    fit = sl.fit_timing_of_events(spells, points=int(cell["points"]) if cell["points"].isdigit() else "aic")
    return {"treated": (fit.params["exit.treated"], fit.se["exit.treated"])} if fit.converged else fit


def draw_sample(ax: Axes, sample: sl.Spells, cell: Mapping[str, Any]) -> None:
    """A line for each of a few spells, ordered by length."""
    start, end = sample.column("treated_at")[:30], sample.time[:30]
    line, treated = end.argsort().argsort(), start < end
    ax.hlines(line[~treated], 0, end[~treated], "0.6", lw=3, label="Never treated")
    ax.hlines(
        line[treated], 0, start[treated], sl.style.color(3), lw=3, label="Not yet treated: immortal time"
    )
    ax.hlines(line[treated], start[treated], end[treated], "0.1", lw=3, label="Treated")
    ax.set(xlim=(0, END), yticks=[], xlabel="Duration", ylabel="Spells, by length", title="Thirty spells")
    ax.grid(False)
    ax.legend(loc="lower right")


def figure(fig: Figure, run: sl.Run) -> None:
    fig.set_size_inches(11, 8.5)
    (spells, means), (coverage, ranges) = fig.subplots(2, 2)
    draw_sample(spells, run.sample(selection=0), run.cell(selection=0))
    run.plot_estimates(means, "selection", at={"law": "two types"})
    low, high = means.get_ylim()
    means.set(title="Estimates of the effect", ylim=(low, high + 0.4 * (high - low)))  # room for the legend
    run.plot_measure(coverage, "coverage", "selection", at={"law": "two types"}, legend=False)
    coverage.set_title("Coverage of 95% intervals")
    for ax in (means, coverage):
        ax.locator_params("x", nbins=5)
    run.plot_ranges(ranges, at={"law": "lognormal"})
    ranges.set_title("Central 50% and 95% of estimates")


def two_types(law: str, sigma: float) -> bool:
    return law == "two types" and sigma >= 0.5


experiment = sl.Experiment(
    title="Timing of events separates a treatment's effect from selection into it",
    question="Does a programme help, when it starts during the spell and not at random?",
    model=r"h_{\text{exit}} = 0.5\, V e^{x + \delta\, 1(t > S)} \qquad h_{S} = 0.5\, V^{\rho} e^{-x/2}",
    prediction="A programme speeds up exits. Will its participants have shorter spells than the others?",
    source="The model of Abbring and van den Berg (2003), Econometrica 71.",
    order=160,
    settings={
        "selection": sl.Setting("Selection on unobservables ρ", 1.0, low=-1.5, high=1.5, step=0.1),
        "effect": sl.Setting("True effect δ", 0.5, low=-1.0, high=1.5, step=0.1),
        "sigma": sl.Setting("Standard deviation of log V", 1.0, low=0.0, high=1.5, step=0.1),
        "law": sl.Setting("True distribution of V", "two types", choices=["two types", "lognormal"]),
        "points": sl.Setting("Mass points fitted", "2", choices=["1", "2", "3", "4", "AIC"]),
        "n": sl.Setting("Sample size", 1000, low=300, high=5000, step=100),
    },
    grid=[
        *({"selection": selection} for selection in (-1, -0.5, 0, 0.5, 1)),
        {"sigma": 0, "points": "1"},
        {"law": "lognormal", "points": "AIC"},
    ],
    reps=200,
    quick_reps=3,
    quick_settings={"n": 500},
    presets={
        "No heterogeneity": {"sigma": 0, "points": "1"},
        "A useless programme": {"effect": 0},
        "The hard to place are treated": {"selection": -1},
        "Unknown distribution": {"law": "lognormal", "points": "AIC"},
    },
    design=design,
    estimators={EVER: ever_treated, COX: sl.fit_cox, TIMING: timing_of_events},
    parameters=["treated"],
    focus="treated",
    labels={"treated": "Estimate of δ"},
    limits={
        EVER: lambda design: sl.limit(design, ever_treated, nodes=2**14),
        COX: lambda design: sl.limit(design, sl.fit_cox, nodes=2**14),
    },
    figure=figure,
    view=lambda fig, sample, cell: draw_sample(fig.subplots(), sample, cell),
    claims=[
        sl.claim("Immortal time makes the programme look worse than it is", EVER).biased("below", by=0.2),
        sl.claim(
            "Cox flatters it if the employable are treated first",
            COX,
            where=lambda selection, sigma: selection * sigma >= 0.5,
        ).biased("above", by=0.05),
        sl.claim(
            "Cox understates it if the others are",
            COX,
            where=lambda selection, sigma: selection * sigma <= -0.5,
        ).biased("below", by=0.2),
        sl.claim("Without heterogeneity Cox is unbiased", COX, where={"sigma": 0}).unbiased(within=0.03),
        sl.claim("Timing of events recovers δ", TIMING, where=two_types).unbiased(within=0.05),
        # Each cell has too few of these costly fits to pin its own coverage down.
        sl.claim("Its intervals cover at about 95%", TIMING, where=two_types).covers(
            within=0.04, pooled=True
        ),
        sl.claim("It beats Cox even if V is log-normal", TIMING, where={"law": "lognormal"}).beats(COX),
        sl.claim("But there its standard errors are too small", TIMING, where={"law": "lognormal"}).below(
            "relative_se_error", 0
        ),
    ],
    lesson=r"""
        To be treated at $S$ one must still be in the spell at $S$. Comparing the *ever treated* with the rest
        credits this wait, in which they cannot have left, to the programme. Such **immortal time** makes a
        helpful programme look harmful, even if nobody differs in anything unobserved.

        A time-varying covariate cures that: each person counts as untreated until $S$. But Cox then compares
        the treated with the not yet treated, who differ in $V$ unless $\rho = 0$. Even there the estimate is
        a little too small, because frailty shrinks every hazard ratio.

        **Timing of events** fits the hazard of treatment too. Selection ties early treatment to early exit
        over the whole spell, while a causal effect begins exactly at $S$. That tells them apart with no
        instrument, provided that hazards are proportional and nobody reacts before $S$ (see `anticipation`).

        With two types and two fitted points the model is right, and so are its intervals. In practice the
        distribution is unknown. Under a log-normal $V$, the few points that AIC picks remove most of Cox's
        error, but they are an approximation, and the standard errors take their number as known. So the
        intervals are too short: report how $\delta$ moves with the number of points.
        """,
    exercises=[
        r"With constant hazards and $\delta = 0$, show that the ever treated have the longer mean duration.",
        r"Find the $\rho$ at which time-varying Cox is unbiased. Why is it not 0, and why is it of no use?",
        "Run with `--set law=lognormal --set points=2,3,4`. What happens to the bias and the spread?",
    ],
)
