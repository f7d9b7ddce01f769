"""Every individual's hazard is flat, yet the observed hazard falls, because the frail leave first."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter
from scipy import stats

import simlab as sl

SHAPE = "baseline.shape"
QUARTERS = {"Most robust": "#DCE9F5", "Second": "#A6C8E4", "Third": "#5B9BC9", "Most frail": "#1B5687"}
weibull = partial(sl.fit_ph, baseline="weibull")
mph = partial(sl.fit_mph, baseline="weibull", frailty="gamma")


def design(variance: float, follow_up: float, beta: float, n: int) -> sl.Design:
    model = sl.MPH(sl.Weibull(shape=1.0), beta={"x": beta}, frailty=sl.GammaFrailty(variance))
    return sl.Design(model, n=n, covariates={"x": stats.norm()}, censoring=sl.CensorAt(follow_up))


def cohort(cell: Mapping[str, Any], n: int) -> sl.Design:
    """People who all have x = 0, and so differ by their frailty alone."""
    return replace(design(**cell), n=n, covariates={"x": 0.0})


def frailties(variance: float, count: int) -> np.ndarray:
    """Evenly spaced quantiles, from the most robust person to the most frail."""
    return sl.GammaFrailty(variance).quantile((np.arange(count) + 0.5) / count)


def draw_survivors(ax: Axes, cell: Mapping[str, Any]) -> None:
    times, frailty = np.linspace(0, cell["follow_up"], 100), frailties(cell["variance"], 400)
    survival = np.exp(-np.outer(frailty - frailty[0], times))  # relative to the most robust: no underflow
    quarters = survival.reshape(4, -1, len(times)).sum(axis=1)
    ax.stackplot(times, quarters / quarters.sum(axis=0), labels=QUARTERS, colors=QUARTERS.values())
    ax.set(xlabel="Duration t", ylabel="Share of those still in the spell", xlim=times[[0, -1]], ylim=(0, 1))
    ax.yaxis.set_major_formatter(PercentFormatter(1.0))
    ax.legend(title="Quarter of the cohort", title_fontsize="small", loc="lower right", reverse=True)


def draw_hazards(ax: Axes, cell: Mapping[str, Any], spells: sl.Spells, end: float) -> None:
    """A few people's own hazards, the exact population hazard, and its estimate from these spells."""
    for own in frailties(cell["variance"], 4):
        individual = ax.axhline(own, **sl.style.TRUTH)
    individual.set_label("Individuals")
    times, color = np.linspace(0, end, 200), sl.style.color(0)
    ax.plot(
        times, sl.population_hazard(design(**cell), times, {"x": 0}), color=color, label="Population, exact"
    )
    if spells.exits >= 20:
        times = np.linspace(0.02, 0.98, 17) * spells.time.max()
        estimate, lower, upper = sl.smoothed_hazard(spells, bandwidth=times[-1] / 10).interval(times)
        ax.plot(times, estimate, "o", color=color, markersize=5, label=f"{len(spells):,} spells")
        ax.fill_between(times, lower, upper, color=color, **sl.style.BAND)
    ax.set(xlabel="Duration t", ylabel="Hazard at x = 0", xlim=(0, end), ylim=(0, 2.2))
    ax.grid(False)
    ax.legend(loc=(0.35, 0.6))


def figure(fig: Figure, run: sl.Run) -> None:
    fig.set_size_inches(12, 4.8)
    left, middle, right = fig.subplots(1, 3)
    cell = run.cell()
    draw_survivors(left, cell)
    left.set_title(f"Who is left (θ = {cell['variance']:g})")
    draw_hazards(middle, cell, cohort(cell, 20_000).simulate(run.seed), cell["follow_up"])
    middle.set_title(f"Hazards (θ = {cell['variance']:g})")
    run.plot_estimates(right, along="variance", smooth=True)
    right.set_title("What a fit finds")


def view(fig: Figure, sample: sl.Spells, cell: Mapping[str, Any]) -> None:
    """A cohort thinning out: each person is a flat line at their own hazard, which stops when they leave."""
    left, right = fig.subplots(1, 2)
    now, end = cell["follow_up"], max(cell["follow_up"], 5.0)
    seed = int(1e6 * abs(sample.x[0, 0]))  # new with each sample, yet no slider moves it
    spells = cohort(cell, cell["n"]).reveal(seed)
    frailty, time, gone = spells.column("frailty")[:100], spells.time[:100], spells.event[:100]
    for who, color, label in ((gone, "0.7", "Gone"), (~gone, sl.style.color(0), "Still there")):
        left.hlines(frailty[who], 0, time[who], color, linewidth=0.8)
        left.plot(time[who], frailty[who], "o", color=color, markersize=4, label=f"{label}: {who.sum()}")
    times = np.linspace(0, now, 100)
    mean = sl.survivors_frailty(design(**cell), times, {"x": 0})
    left.plot(times, mean, color=sl.style.color(1), linewidth=3.5, label="Survivors' mean")
    left.set(title="A cohort thins out", xlabel="Duration t", ylabel="Own hazard V")
    left.set(xlim=(0, 1.02 * end), ylim=(0, 4))
    left.grid(False)
    left.legend(loc="upper right")
    draw_hazards(right, cell, spells, end)
    right.set_title("The hazard one observes")


def with_frailty(variance: float) -> bool:
    return variance >= 0.25


experiment = sl.Experiment(
    title="Every individual hazard is flat, yet the observed hazard falls",
    question="Does a falling hazard show that leaving gets harder with time?",
    model=r"h(t \mid x, V) = V e^{x\beta} \qquad h(t \mid x) = \frac{e^{x\beta}}{1 + \theta t e^{x\beta}}",
    prediction="Nobody's chance of leaving ever changes, but people differ. What will the exit rate do?",
    order=60,
    settings={
        "variance": sl.Setting("Frailty variance θ", 1.0, low=0.0, high=4.0, step=0.1),
        "follow_up": sl.Setting("Follow the cohort until", 5.0, low=0.2, high=5.0, step=0.2),
        "beta": sl.Setting("True β", 1.0, low=0.0, high=2.0, step=0.1),
        "n": sl.Setting("Sample size", 1000, low=100, high=5000, step=100),
    },
    grid={"variance": [0, 0.25, 0.5, 1, 1.5, 2]},
    presets={
        "Everyone alike": {"variance": 0},
        "Very unequal": {"variance": 3},
        "Early days": {"follow_up": 0.6},
    },
    design=design,
    estimators={"Weibull": weibull, "MPH": mph},
    focus=SHAPE,
    labels={SHAPE: "Weibull shape (1 is a flat hazard)", "frailty.variance": "Estimate of θ"},
    limits={"Weibull": lambda design: sl.limit(design, weibull)},
    figure=figure,
    view=view,
    claims=[
        sl.claim("With frailty, a Weibull fit finds a falling hazard", "Weibull", SHAPE, with_frailty).biased(
            "below"
        ),
        sl.claim("Its interval misses the flat hazard", "Weibull", SHAPE, with_frailty).undercovers(),
        sl.claim("Without frailty it finds a flat hazard", "Weibull", SHAPE, {"variance": 0}).unbiased(
            within=0.02
        ),
        sl.claim("MPH finds the flat hazard", "MPH", SHAPE).unbiased(within=0.03),
        sl.claim("MPH recovers the frailty variance", "MPH", "frailty.variance").unbiased(within=0.05),
    ],
    lesson=r"""
        Each person leaves at a constant rate, but the rates differ by an unobserved frailty $V$, here gamma
        with mean 1 and variance $\theta$. The frail leave first, so those who remain are ever more robust.
        The observed hazard is their average, and at $x = 0$ it falls at the rate

        $$\frac{d}{dt} E[V \mid T > t] = -\text{Var}(V \mid T > t),$$

        whatever the distribution of $V$. A Weibull fit reads this sorting as duration dependence and
        reports a shape below 1. The two stories call for different policies: if long spells do harm, help
        should come early; if people merely differ, it should be aimed at the slow leavers.

        The mixed proportional hazard (MPH) fit tells them apart. Sorting is faster among people with a
        high $x$, whereas true duration dependence is the same for all. That rests on proportional
        hazards, which is an assumption.
        """,
    exercises=[
        r"Half of a cohort has hazard 0.5 and half has 1.5. Find the observed hazard and its limit.",
        r"Derive $h(t \mid x)$ from the Laplace transform $E[e^{-sV}] = (1 + \theta s)^{-1/\theta}$.",
        "Run the experiment with `--set beta=0`. What identifies MPH now, and how precise is it?",
        "Can frailty of this kind ever make a flat hazard look as if it rises?",
    ],
)
