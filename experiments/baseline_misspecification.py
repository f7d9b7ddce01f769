"""A baseline of the wrong shape biases β; a flexible one costs little."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from scipy import stats

import simlab as sl

FOLLOW_UP = 5.0


def piecewise(spells: sl.Spells) -> sl.Fit:
    """Up to twelve pieces, with equally many exits in each."""
    exits = spells.time[spells.event]
    pieces = min(12, len(exits) // 5)
    return sl.fit_ph(spells, baseline="piecewise", cuts=np.quantile(exits, np.arange(1, pieces) / pieces))


WITH_A_HAZARD: dict[str, Any] = {
    "Exponential": partial(sl.fit_ph, baseline="exponential"),
    "Weibull": partial(sl.fit_ph, baseline="weibull"),
    "Piecewise": piecewise,
}


def design(shape: float, beta: float, n: int) -> sl.Design:
    model = sl.MPH(sl.LogLogistic(shape=shape), beta={"x": beta})
    return sl.Design(model, n=n, covariates={"x": stats.norm()}, censoring=sl.CensorAt(FOLLOW_UP))


def draw_hazards(ax: Axes, sample: sl.Spells, shape: float) -> None:
    t = np.linspace(0.01, FOLLOW_UP, 400)
    ax.plot(t, sl.LogLogistic(shape=shape).hazard(t), label="Truth", **sl.style.TRUTH)
    for k, (name, estimator) in enumerate(WITH_A_HAZARD.items()):
        ax.plot(sl.predict_hazard(estimator(sample), t, {"x": 0}), color=sl.style.color(k), label=name)
    ax.set(
        xlim=(0, FOLLOW_UP), xlabel="Duration", ylabel="Baseline hazard", title=f"One sample, shape {shape:g}"
    )


def view(fig: Figure, sample: sl.Spells, cell: Mapping[str, Any]) -> None:
    ax = fig.subplots()
    draw_hazards(ax, sample, cell["shape"])
    ax.set_ylim(0, 4.5)
    ax.legend(loc="upper right")


def figure(fig: Figure, run: sl.Run) -> None:
    fig.set_size_inches(12, 4.8)
    left, middle, right = fig.subplots(1, 3)
    draw_hazards(left, run.sample(), run.cell()["shape"])
    left.set_ylim(bottom=0)
    run.plot_estimates(middle, along="shape", smooth=True, legend=False)
    middle.set_title("By the shape of the hump")
    run.plot_measure(right, "coverage", along="shape")
    right.set_title("Coverage of 95% intervals")


def humped(shape: float, beta: float) -> bool:
    """A wrong baseline rescales β, and so does nothing to a β of zero."""
    return shape >= 3 and beta != 0


experiment = sl.Experiment(
    title="A baseline of the wrong shape biases β; a flexible one does not",
    question="The hazard rises and then falls. Does β suffer if the fitted baseline cannot?",
    model=r"h(t \mid x) = \frac{a t^{a-1}}{1 + t^a} \, e^{x\beta}",
    prediction="Neither a constant nor a Weibull baseline has a hump. Do they bias β the same way?",
    order=40,
    settings={
        "shape": sl.Setting("Log-logistic shape a", 3.0, low=1.0, high=6.0, step=0.25),
        "beta": sl.Setting("True β", 1.0, low=-2.0, high=2.0, step=0.1),
        "n": sl.Setting("Sample size", 500, low=50, high=5000, step=50),
    },
    grid={"shape": [1, 1.5, 2, 3, 4, 5]},
    quick_settings={"shape": [1, 3, 5]},
    presets={"Falling hazard": {"shape": 1}, "Sharp hump": {"shape": 5}, "Small sample": {"n": 100}},
    design=design,
    estimators=WITH_A_HAZARD | {"Cox": sl.fit_cox},
    parameters=["x"],
    focus="x",
    labels={"x": "Estimate of β"},
    limits={name: partial(sl.limit, estimator=each, nodes=2**13) for name, each in WITH_A_HAZARD.items()},
    figure=figure,
    view=view,
    claims=[
        sl.claim("Under a sharp hump the exponential fit shrinks β", "Exponential", "x", humped).biased(
            "toward zero", by=0.05
        ),
        sl.claim("The Weibull fit inflates it", "Weibull", "x", humped).biased("away from zero", by=0.05),
        sl.claim("Both cover too rarely", ["Exponential", "Weibull"], "x", humped).undercovers(),
        sl.claim("Piecewise and Cox fits recover β", ["Piecewise", "Cox"], "x").unbiased(within=0.03),
        sl.claim("Their intervals cover at about 95%", ["Piecewise", "Cox"], "x").covers(within=0.04),
    ],
    lesson=r"""
        For $a > 1$ the log-logistic hazard rises to a peak at $t = (a - 1)^{1/a}$ and then falls. An
        exponential baseline is flat and a Weibull one is monotone, so neither can follow it.

        The error does not stay in the baseline. People with a high $x$ leave early, so the late part of the
        spell belongs to those with a low $x$. Where the fitted baseline is too high late in the spell, the
        fit explains the missing exits by a larger $\beta$. That is what a rising Weibull does after the
        peak. A flat baseline misses the steep start. While the hazard is rising fast, even a large hazard
        ratio moves the exits only a little, and the exponential fit reads that as a small $\beta$. The two
        errors can cancel, but only by luck.

        A piecewise baseline with a dozen pieces follows the hump, and Cox's partial likelihood does without
        a baseline. Both give up little precision for that.
        """,
    exercises=[
        r"Show that the hazard peaks at $t = (a - 1)^{1/a}$.",
        "Find the shape at which the exponential estimate of β is unbiased. Is its baseline right there?",
        "Run `--set beta=0`. Does a wrong baseline bias β now? Do the intervals cover?",
        'Add `fit_ph` with `baseline="loglogistic"`. How much more precise than Cox is it?',
    ],
)
