"""Ignoring frailty pulls hazard ratios toward one, even when frailty is independent of the covariate."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from scipy import stats

import simlab as sl

NAIVE = ["Cox", "Weibull"]
cox = sl.fit_cox
weibull = partial(sl.fit_ph, baseline="weibull")
mph = partial(sl.fit_mph, baseline="weibull", frailty="gamma")


def design(variance: float, censored: float, beta: float, n: int) -> sl.Design:
    model = sl.MPH(sl.Weibull(shape=1.0), beta={"x": beta}, frailty=sl.GammaFrailty(variance))
    return sl.Design(model, n=n, covariates={"x": stats.norm()}, censoring=sl.CensorShare(censored))


def figure(fig: Figure, run: sl.Run) -> None:
    fig.set_size_inches(12, 4.8)
    left, middle, right = fig.subplots(1, 3)
    middle.sharey(left)
    run.plot_estimates(left, along="variance", smooth=True)
    left.set_title("By frailty variance")
    run.plot_estimates(middle, along="censored", legend=False)
    middle.set_title("By censoring")
    run.plot_measure(right, "coverage", along="variance", legend=False)
    right.set_title("Coverage of 95% intervals")


def view(fig: Figure, sample: sl.Spells, cell: Mapping[str, Any]) -> None:
    """The observed hazards of two groups draw together, and Cox averages over their shrinking ratio."""
    left, right = fig.subplots(1, 2)
    times = np.linspace(0, 3, 100)
    low, high = (sl.population_hazard(design(**cell), times, {"x": x}) for x in (0, 1))
    left.plot(times, high, color="0.2", label="x = 1")
    left.plot(times, low, color="0.6", label="x = 0")
    left.set(title="Observed hazards", xlabel="Duration t", ylabel="Hazard", xlim=(0, 3), ylim=(0, 3))
    right.axhline(cell["beta"], label="True β", **sl.style.TRUTH)
    right.plot(times, np.log(high / low), color="0.2", label="Observed")
    for index, name, fit in ((0, "Cox", cox(sample)), (2, "MPH", mph(sample))):
        if fit.converged:
            right.axhline(fit.params["x"], color=sl.style.color(index), label=f"{name}, this sample")
    right.set(title="Log hazard ratio", xlabel="Duration t", xlim=(0, 3), ylim=(0, 2.2))
    for ax in (left, right):
        ax.legend(loc="upper right")


def attenuated(variance: float, beta: float) -> bool:
    return variance >= 0.25 and beta != 0


experiment = sl.Experiment(
    title="Ignoring frailty shrinks β toward zero; modelling it does not",
    question="What happens to β when heterogeneity that is unrelated to x goes unobserved?",
    model=r"h(t \mid x, V) = V e^{x\beta} \qquad "
    r"V \sim \text{Gamma}, \; E[V] = 1, \; \text{Var}(V) = \theta",
    prediction="Frailty is independent of x, so a linear regression could ignore it. Can Cox's estimator?",
    order=70,
    settings={
        "variance": sl.Setting("Frailty variance θ", 1.0, low=0.0, high=4.0, step=0.1),
        "censored": sl.Setting("Share censored", 0.3, low=0.0, high=0.9, step=0.05),
        "beta": sl.Setting("True β", 1.0, low=0.0, high=2.0, step=0.1),
        "n": sl.Setting("Sample size", 1000, low=100, high=5000, step=100),
    },
    grid={"variance": [0, 0.25, 0.5, 1, 2], "censored": [0, 0.3, 0.6]},
    reps=1500,
    quick_settings={"variance": [0, 1, 2], "censored": [0.3, 0.6], "n": 300},
    presets={
        "No frailty": {"variance": 0},
        "Strong frailty": {"variance": 3},
        "Short follow-up": {"censored": 0.8},
        "Large sample": {"n": 5000},
    },
    design=design,
    estimators={"Cox": cox, "Weibull": weibull, "MPH": mph},
    parameters=["x"],
    focus="x",
    labels={"x": "Estimate of β"},
    limits={
        "Cox": lambda design: sl.limit(design, cox),
        "Weibull": lambda design: sl.limit(design, weibull),
    },
    figure=figure,
    view=view,
    claims=[
        sl.claim("Frailty shrinks the β of Cox and Weibull", NAIVE, "x", attenuated).biased("toward zero"),
        sl.claim("Their intervals cover too rarely", NAIVE, "x", attenuated).undercovers(),
        sl.claim("Without frailty they are unbiased", NAIVE, "x", {"variance": 0}).unbiased(within=0.03),
        sl.claim("MPH recovers β", "MPH", "x").unbiased(within=0.05),
        sl.claim("MPH intervals cover at about 95%", "MPH", "x").covers(within=0.04),
    ],
    lesson=r"""
        People with a high $x$ leave faster, and among them the frail leave fastest. So although $V$ and $x$
        start out independent, the survivors with a high $x$ are soon the more robust ones. With gamma frailty
        the observed hazard ratio for $x = 1$ against $x = 0$ is

        $$e^{\beta} \, \frac{1 + \theta t}{1 + \theta t e^{\beta}},$$

        which starts at $e^\beta$ and sinks toward 1. Cox and Weibull fits report an average of it over the
        exits that they see. A free baseline is no cure, since it is proportionality that fails, and a larger
        sample only narrows the interval around the wrong value.

        Censoring ends the spells before much sorting has happened, so it *reduces* the bias. The mixed
        proportional hazard (MPH) fit models the sorting and recovers $\beta$, at the price of a wider
        interval. With no frailty it overshoots a little, as its estimate of $\theta$ can err only upward.
        """,
    exercises=[
        r"Derive the hazard ratio above from $S(t \mid x) = (1 + \theta t e^{x\beta})^{-1/\theta}$.",
        r"Run the experiment with `--set beta=0`. Does frailty spoil the test of $\beta = 0$?",
        r"Show that without censoring a regression of $\log T$ on $x$ finds $-\beta$, whatever $\theta$.",
        "Compare `--set n=100` with `--set n=2000`. What happens to Cox's bias, and to its coverage?",
    ],
)
