"""Gamma heterogeneity turns Poisson counts negative binomial, and makes Poisson standard errors too small."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from scipy import stats

import simlab as sl

poisson = partial(sl.fit_counts, formula="y ~ x")


def design(variance: float, count: float, beta: float, n: int) -> sl.CountDesign:
    if not count > 0:
        raise sl.InputError(f"The mean count must be above zero, not {count}.")
    intercept = np.log(count) - beta**2 / 2
    return sl.CountDesign({"x": beta}, n, {"x": stats.norm()}, intercept=intercept, variance=variance)


def poisson_coverage(variance: np.ndarray, count: float, beta: float) -> np.ndarray:
    """The true variance of the Poisson estimate is `inflation` times the one that it reports."""
    inflation = 1 + variance * count * np.exp(beta**2) * (1 + beta**2)
    return 2 * stats.norm.cdf(stats.norm.ppf(0.975) / np.sqrt(inflation)) - 1


def draw_counts(ax: Axes, sample: pd.DataFrame, cell: Mapping[str, Any]) -> None:
    counts, variance, beta = np.arange(11), cell["variance"], cell["beta"]
    mu = cell["count"] * np.exp(beta * sample["x"].to_numpy()[:1000, None] - beta**2 / 2)
    plain = stats.poisson.pmf(counts, mu)
    mixed = stats.nbinom.pmf(counts, 1 / variance, 1 / (1 + variance * mu)) if variance else plain
    ax.bar(counts, [np.mean(sample["y"] == k) for k in counts], color="0.8", label="One sample")
    for k, name, shares in (0, "Poisson", plain), (3, "Negative binomial", mixed):
        ax.plot(counts, shares.mean(axis=0), color=sl.style.color(k), marker=sl.style.marker(k), label=name)
    ax.set(xlabel="Count", ylabel="Share", title=f"Counts at θ = {variance:g}")
    ax.legend(loc="upper right")


def view(fig: Figure, sample: pd.DataFrame, cell: Mapping[str, Any]) -> None:
    ax = fig.subplots()
    draw_counts(ax, sample, cell)
    ax.set_ylim(0, 0.8)


def figure(fig: Figure, run: sl.Run) -> None:
    fig.set_size_inches(12, 4.8)
    left, middle, right = fig.subplots(1, 3)
    cell, variances = run.cell(), np.linspace(0, max(run.values("variance")), 200)
    draw_counts(left, run.sample(), cell)
    middle.plot(
        variances,
        poisson_coverage(variances, cell["count"], cell["beta"]),
        color=sl.style.color(0),
        label="Theory",
    )
    run.plot_measure(middle, "coverage", along="variance")
    middle.set(title="Coverage of 95% intervals", ylim=(0, 1.02))
    run.plot_measure(right, "rejection", along="variance", parameter="test", legend=False)
    right.set_title("Score test of overdispersion")


def overdispersed(variance: float) -> bool:
    return variance >= 0.25


experiment = sl.Experiment(
    title="Heterogeneity leaves Poisson estimates right and their errors too small",
    question="What does unobserved heterogeneity do to a Poisson regression?",
    model=r"y \mid x, V \sim \text{Poisson}(V \mu) \qquad \mu = e^{\alpha + x\beta} \qquad "
    r"\text{Var}(y \mid x) = \mu + \theta \mu^2",
    prediction="Frailty biases β in a hazard model. Does the same frailty bias β in a model of counts?",
    order=90,
    settings={
        "variance": sl.Setting("Frailty variance θ", 1.0, low=0.0, high=4.0, step=0.05),
        "count": sl.Setting("Mean count", 2.0, low=0.5, high=8.0, step=0.5),
        "beta": sl.Setting("True β", 0.5, low=-1.0, high=1.0, step=0.1),
        "n": sl.Setting("Sample size", 500, low=50, high=5000, step=50),
    },
    grid={"variance": [0, 0.1, 0.25, 0.5, 1, 2]},
    quick_settings={"variance": [0, 0.25, 1]},
    presets={"No frailty": {"variance": 0}, "Strong frailty": {"variance": 3}, "Rare events": {"count": 0.5}},
    design=design,
    estimators={
        "Poisson": poisson,
        "Quasi-likelihood": partial(poisson, errors="quasi"),
        "Robust": partial(poisson, errors="robust"),
        "Negative binomial": partial(poisson, distribution="negbin"),
        "Score test": partial(sl.overdispersion_test, formula="y ~ x"),
    },
    parameters=["x", "frailty.variance", "test"],
    focus="x",
    labels={"x": "Estimate of β", "frailty.variance": "Estimate of θ", "test": "Score test"},
    measures=["mean", "empirical_se", "model_se", "coverage", "rejection"],
    figure=figure,
    view=view,
    claims=[
        sl.claim("Poisson regression still recovers β", "Poisson", "x").unbiased(within=0.02),
        sl.claim("With frailty its intervals cover too rarely", "Poisson", "x", overdispersed).undercovers(
            by=0.03
        ),
        sl.claim("Robust intervals cover more often", "Robust", "x", overdispersed).beats(
            "Poisson", "coverage"
        ),
        sl.claim("Negative binomial intervals cover at about 95%", "Negative binomial", "x").covers(
            within=0.04
        ),
        sl.claim("The negative binomial recovers θ", "Negative binomial", "frailty.variance").unbiased(
            within=0.05
        ),
        sl.claim("The score test holds its size", "Score test", "test", {"variance": 0}).between(
            "rejection", 0.02, 0.08
        ),
        sl.claim("It finds the frailty", "Score test", "test", overdispersed).above("rejection", 0.8),
    ],
    lesson=r"""
        Someone with a constant hazard $V\mu$ has a Poisson number of events in a unit of time. If $V$ is
        gamma with mean 1 and variance $\theta$, the counts of people with the same $x$ are negative
        binomial: more zeros and more large counts than a Poisson distribution with that mean has.

        Nobody leaves the sample after an event, so there is no sorting, and $E[y \mid x]$ is still $\mu$.
        That is all the Poisson estimate of $\beta$ needs. Its standard error also needs the variance to
        equal the mean, and so it is too small.

        Quasi-likelihood errors take the variance to be a fixed multiple of the mean. Here the multiple,
        $1 + \theta\mu$, grows with $x$, so they repair only a part of the damage. Robust errors assume
        nothing about the variance, though they run a little small when a few large counts dominate the
        sample. The negative binomial fit models the variance, and is also more precise.
        """,
    exercises=[
        r"Derive $\text{Var}(y \mid x) = \mu + \theta\mu^2$ from the law of total variance.",
        r"Show that $P(y = 0 \mid x) = (1 + \theta\mu)^{-1/\theta}$. Which survival function is this?",
        "Run `--set count=0.5,8`. Why does the same θ do more harm when events are frequent?",
    ],
)
