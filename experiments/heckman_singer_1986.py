"""Heckman and Singer (1986): mass points fitted to one sample, and the limits of naive fits to a stock."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from scipy import stats

import simlab as sl

SHAPE, RATE = "baseline.shape", "baseline.rate"
SYMBOLS = {SHAPE: "α", RATE: "the rate", "x": "β", "loglik": "log-likelihood"}
MIXING = stats.gamma(0.5)
PHI = LAMBDA = 2.0  # the chapter's limits hold at any rate, and at 1 the square root would go untested
STOCKS: dict[str, Any] = {
    "Weibull stock": sl.Weibull(PHI, shape=2.0),
    "exponential stock": sl.Exponential(LAMBDA),
}
NAIVE = {  # the sample, the baseline fitted, and the column that is taken for a whole spell
    "Exponential on residuals": ("Weibull stock", "exponential", "residual"),
    "Exponential on totals": ("exponential stock", "exponential", "time"),
    "Weibull on totals": ("exponential stock", "weibull", "time"),
    "Weibull on elapsed": ("exponential stock", "weibull", "elapsed"),
    "Weibull on residuals": ("exponential stock", "weibull", "residual"),
}

# What the chapter reports: Table 3, with its five points as log V and mass, and the limits of pp. 1731-1734.
PAPER = {"sample": "flow", "n": 500, "points": 5, "estimator": "Mass points"}
ESTIMATES = [
    PAPER | {"parameter": name, "published": value}
    for name, value in {SHAPE: 0.9852, "x": 0.9846, "loglik": -1886.47}.items()
]
POINTS = {-12.9031: 0.008109, -7.0938: 0.06524, -4.0107: 0.1887, -1.7898: 0.3681, -0.0338: 0.3698}
RESIDUAL_RATE, TOTAL_SHAPE = round(np.sqrt(PHI * np.pi), 4), 1.4825
LIMITS = [
    ("Exponential on residuals", RATE, "√φ Γ(1/2)", RESIDUAL_RATE),
    ("Exponential on totals", RATE, "read as 2λ", 2 * LAMBDA),
    ("Exponential on totals", RATE, "corrected to λ/2", LAMBDA / 2),
    ("Weibull on totals", SHAPE, "root above 1", TOTAL_SHAPE),
    ("Weibull on elapsed", SHAPE, "true shape", 1.0),
    ("Weibull on residuals", SHAPE, "true shape", 1.0),
]


def design(sample: str, points: int, n: int) -> sl.Design:
    if sample in STOCKS:
        return sl.Design(sl.MPH(STOCKS[sample]), n=n, sampling=sl.Stock())
    model = sl.MPH(sl.Weibull(shape=1.0), beta={"x": 1.0}, frailty=sl.CustomFrailty(MIXING))
    return sl.Design(model, n=n, covariates={"x": stats.norm()})


def mass_points(spells: sl.Spells, cell: Mapping[str, Any]) -> sl.Fit | None:
    return None if spells.sampling else sl.fit_mph(spells, "weibull", "points", points=cell["points"])


def naive(spells: sl.Spells, cell: Mapping[str, Any], name: str) -> sl.Fit | None:
    sample, baseline, time = NAIVE[name]
    if cell["sample"] != sample:
        return None
    return sl.fit_ph(spells, baseline, sampling=None, entry=None, time=time)


def naive_limit(name: str) -> Any:
    return lambda design, **cell: sl.limit(design, partial(naive, cell=cell, name=name))


def places(run: sl.Run) -> pd.DataFrame:
    return run.results.place_published(ESTIMATES).drop(columns=list(PAPER))


def against_limits(run: sl.Run) -> pd.DataFrame:
    """A limit has no Monte Carlo error, so the gap counts only the replication's."""
    rows = pd.DataFrame(LIMITS, columns=["estimator", "parameter", "limit is", "published"])
    cells = pd.DataFrame(run.cell(sample=NAIVE[name][0]) for name in rows["estimator"])
    return run.results.against_published(rows.join(cells).assign(measure="mean", published_mcse=0.0)).drop(
        columns=["points", "sample"]
    )


def draw_mixing(ax: Axes, run: sl.Run) -> None:
    log_v = np.linspace(-15, 3, 200)
    ax.plot(log_v, MIXING.cdf(np.exp(log_v)), label="Truth", **sl.style.TRUTH)
    ax.ecdf(list(POINTS), list(POINTS.values()), color="0.45", label="Published")
    fit = mass_points(run.sample(), run.cell())
    if fit and fit.converged and fit.model.frailty:
        values = fit.model.baseline.rate * np.array(fit.model.frailty.values)  # the chapter has no constant
        ax.ecdf(np.log(values), fit.model.frailty.probabilities, color=sl.style.color(0), label="One sample")
    ax.set(title="The mixing distribution", xlabel="log V", ylabel="Distribution function", xlim=(-15, 3))
    ax.legend(loc="upper left")


def figure(fig: Figure, run: sl.Run) -> None:
    fig.set_size_inches(13, 8.4)
    upper, lower = fig.subfigures(2, 1, squeeze=False, height_ratios=[6, 5]).flat
    left, middle, right = upper.subplots(1, 3)
    draw_mixing(left, run)
    run.plot_estimates(middle, "points", estimators="Mass points", at={"sample": "flow"}, legend=False)
    middle.set_title("By number of points")
    sl.plot_places(places(run), right, SYMBOLS)
    right.set_title("The published sample")
    sl.plot_published(against_limits(run), lower, SYMBOLS)
    lower.axes[0].set_ylabel("Naive fits to a stock")


def tends_to(text: str, estimators: str | list[str], parameter: str, value: float) -> sl.Claim:
    return sl.claim(text, estimators, parameter).near(value, within=0.02)


experiment = sl.Experiment(
    title="Heckman and Singer's sample is a plausible draw; stock fits reach their limits",
    question="Does simlab reproduce Heckman and Singer's mass-point fit and stock-sample limits?",
    model=r"H(t \mid x, V) = V t^{\alpha} e^{x\beta} \qquad \alpha = \beta = 1 \qquad "
    r"V \sim \text{Gamma}(1/2, 1)",
    prediction="Five points stand in for a gamma distribution. In one sample they found α = 0.985. Typical?",
    source="Heckman JJ, Singer B (1986). Econometric analysis of longitudinal data. Handbook of "
    "Econometrics, vol. 3, ch. 29, Table 3 and pp. 1731-1734. The table reports a run from their article in "
    "Econometrica 52(2):271-320 (1984). The figures come from a machine-read copy of the chapter, so compare "
    "them with a printed one before quoting them.",
    order=220,
    settings={
        "sample": sl.Setting("Sample", "flow", choices=["flow", *STOCKS]),
        "points": sl.Setting("Mass points fitted to the flow", 5, low=1, high=10, step=1),
        "n": sl.Setting("Sample size", 500, low=200, high=5000, step=100),
    },
    grid=[
        *({"points": points} for points in (1, 2, 5, 7)),
        *({"sample": name, "n": 5000} for name in STOCKS),
    ],
    reps=300,
    quick_reps=4,
    presets={
        "No frailty fitted": {"points": 1},
        "Too many": {"points": 10},
        "Stock": {"sample": "exponential stock"},
    },
    design=design,
    estimators={"Mass points": mass_points, **{name: partial(naive, name=name) for name in NAIVE}},
    parameters=list(SYMBOLS),
    focus=SHAPE,
    labels={SHAPE: "Estimate of α", "x": "Estimate of β"},
    limits={name: naive_limit(name) for name in NAIVE},
    figure=figure,
    tables={
        "The published sample among the replicated ones": places,
        "Published limits and replicated means, with the gap in Monte Carlo errors": lambda run: (
            against_limits(run).drop(columns="published_mcse")
        ),
    },
    claims=[
        sl.claim("The published estimates are a plausible draw with five points").plausible(ESTIMATES),
        sl.claim("One or two points shrink α and β", "Mass points", [SHAPE, "x"], {"points": [1, 2]}).biased(
            "toward zero", by=0.3
        ),
        tends_to(
            "Residuals of Weibull spells give the rate √φ Γ(1/2)",
            "Exponential on residuals",
            RATE,
            RESIDUAL_RATE,
        ),
        tends_to(
            "Totals of exponential spells give the rate λ/2, not 2λ",
            "Exponential on totals",
            RATE,
            LAMBDA / 2,
        ),
        tends_to("They give a Weibull shape of 1.48, for a true 1", "Weibull on totals", SHAPE, TOTAL_SHAPE),
        tends_to(
            "Either part alone gives the true shape",
            ["Weibull on elapsed", "Weibull on residuals"],
            SHAPE,
            1.0,
        ),
    ],
    lesson=r"""
        **Mass points.** Heckman and Singer drew one sample of 500 with gamma frailty, and fitted a Weibull
        model with a discrete frailty, for which they found five points. They concluded that $\alpha$ and
        $\beta$ are recovered well and the mixing distribution badly. One sample has no Monte Carlo error, so
        the question is whether it could be a draw from the replicated five-point fits.

        It could, and it is a lucky one: five points leave some frailty out, and on average fall short of 1.
        Do not expect the replicated mean to equal 0.985. It depends on the number of points, and passes the
        truth as more are added. The chapter mentions no censoring, so there is none here, and the gamma's
        shape and scale are those that reproduce its table of the true distribution.

        **Stock sampling.** The chapter also derives what fits tend to if they take a stock for a flow. With
        $S(t) = e^{-\varphi t^2}$, an exponential fit to residual durations finds the rate
        $\sqrt\varphi \, \Gamma(1/2)$. With exponential spells of rate $\lambda$, a Weibull fit to total
        lengths finds a rising hazard that is not there. The chapter gives only an equation for its shape,
        whose root is 1.4825. Elapsed and residual durations are each exponential, and give a shape of 1.
        Here $\varphi = \lambda = 2$.

        **The trap.** For an exponential fit to those total lengths, the copy of the chapter reads $2\lambda$.
        Their mean is $2 / \lambda$, so the rate tends to $\lambda / 2$. The slip may be the copy's. The
        table shows both.
        """,
    exercises=[
        "Run with `--set points=4,6,10`. For which numbers would the published α be implausible?",
        r"Total lengths have density $\lambda^2 t e^{-\lambda t}$. Show that the shape solves "
        r"$1 / \alpha = \psi(2 + \alpha) - \psi(2)$, where $\psi$ is the digamma function.",
        r"Residual durations have density $S(t) / E[T]$. Derive the limit $\sqrt\varphi \, \Gamma(1/2)$.",
    ],
)
