"""Least squares flattens the line whether it keeps or drops censored rows; censored regression does not."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from scipy import stats

import simlab as sl

ERRORS = {"normal": None, "heavy-tailed": stats.t(3), "skewed": stats.lognorm(1)}

keep = partial(sl.fit_least_squares, formula="y ~ x")
censored_regression = partial(sl.fit_censored_regression, formula="y ~ x", censored="censored")


def drop(sample: pd.DataFrame) -> sl.Fit:
    exact = sample["censored"].to_numpy() == 0
    return keep({name: sample[name].to_numpy()[exact] for name in ("y", "x")})


ESTIMATORS: dict[str, Any] = {
    "OLS, all rows": keep,
    "OLS, uncensored": drop,
    "Censored regression": censored_regression,
}


def design(top: float, errors: str, beta: float, n: int) -> sl.CensoredRegressionDesign:
    return sl.CensoredRegressionDesign({"x": beta}, n, {"x": stats.norm()}, errors=ERRORS[errors], right=top)


def draw_sample(ax: Axes, sample: pd.DataFrame, beta: float) -> None:
    ends, shown = np.array([-3.0, 3.0]), sample.head(1000)
    ax.scatter(shown["x"], shown["y"], s=9, color="0.7", linewidths=0)
    ax.plot(ends, beta * ends, **sl.style.TRUTH)
    for k, (name, estimator) in enumerate(ESTIMATORS.items()):
        slope, intercept, _ = estimator(sample).estimates
        ax.plot(ends, intercept + slope * ends, color=sl.style.color(k), label=name)
    ax.set(xlim=ends, ylim=(-4.5, 4.5), xlabel="x", ylabel="Recorded y")
    ax.set_title(f"One sample, {sample['censored'].mean():.0%} censored")


def view(fig: Figure, sample: pd.DataFrame, cell: Mapping[str, Any]) -> None:
    ax = fig.subplots()
    draw_sample(ax, sample, cell["beta"])
    ax.legend(loc="upper left")


def figure(fig: Figure, run: sl.Run) -> None:
    fig.set_size_inches(12, 4.8)
    left, middle, right = fig.subplots(1, 3)
    draw_sample(left, run.sample(), run.cell()["beta"])
    right.sharey(middle)
    run.plot_estimates(middle, along="top", smooth=True)
    middle.set_title("By the limit")
    run.plot_estimates(right, along="errors", legend=False)
    right.set_title("By the errors")


def biting(top: float) -> bool:
    return top <= 2


def normal(errors: str) -> bool:
    return errors == "normal"


experiment = sl.Experiment(
    title="Censoring flattens least squares; the cure relies on normal errors",
    question="Outcomes above a limit are recorded at the limit. Keep those rows, or drop them?",
    model=r"y^* = x\beta + \varepsilon \qquad y = \min(y^*, c)",
    prediction="The uncensored rows are all measured exactly. Does least squares on them alone find β?",
    order=30,
    settings={
        "top": sl.Setting("Limit c", 0.0, low=-1.0, high=4.0, step=0.25),
        "errors": sl.Setting("Errors", "normal", choices=list(ERRORS)),
        "beta": sl.Setting("True β", 1.0, low=0.2, high=1.5, step=0.1),
        "n": sl.Setting("Sample size", 500, low=100, high=5000, step=50),
    },
    grid=[{"top": top} for top in (-0.5, 0.5, 1, 2, 3)] + [{"top": 0, "errors": errors} for errors in ERRORS],
    quick_settings={"top": [0, 2]},
    presets={
        "Top-coded incomes": {"top": 2.5},
        "Short follow-up": {"top": -0.5},
        "Heavy tails": {"errors": "heavy-tailed"},
    },
    design=design,
    estimators=ESTIMATORS,
    parameters=["x", "sigma"],
    focus="x",
    labels={"x": "Estimate of β", "sigma": "Estimate of σ"},
    limits={name: partial(sl.limit, estimator=each, nodes=2**14) for name, each in ESTIMATORS.items()},
    figure=figure,
    view=view,
    claims=[
        sl.claim("Taking the limit for the outcome flattens the line", "OLS, all rows", "x", biting).biased(
            "toward zero"
        ),
        sl.claim("So does dropping the censored rows", "OLS, uncensored", "x", biting).biased("toward zero"),
        sl.claim(
            "With normal errors, censored regression recovers β", "Censored regression", "x", normal
        ).unbiased(within=0.02),
        sl.claim("Its intervals then cover at about 95%", "Censored regression", "x", normal).covers(
            within=0.04
        ),
        sl.claim(
            "With heavy tails and heavy censoring it overstates β",
            "Censored regression",
            "x",
            lambda errors, top: errors == "heavy-tailed" and top <= 0.5,
        ).biased("away from zero"),
        sl.claim(
            "With a long tail hidden above the limit it understates σ",
            "Censored regression",
            "sigma",
            {"errors": "skewed"},
        ).biased("below", by=0.1),
    ],
    lesson=r"""
        Let $y^*$ be a log duration and $c$ the end of follow-up, or let $y^*$ be an income and $c$ the
        survey's top code. Rows with a high $x$ reach the limit most often.

        Least squares on all rows takes the limit for the outcome, which pulls the right end of the line
        down. With a normal $x$ the slope shrinks to $\beta \, P(y^* < c)$, whatever the errors. Dropping
        the censored rows is no cure: it selects on the outcome, so among rows with a high $x$ only those
        with a low $\varepsilon$ remain.

        Censored regression lets a censored row say just what is known, that $y^* \ge c$, with probability
        $1 - \Phi((c - x\beta)/\sigma)$. That fills in the hidden tail from the normal distribution. Least
        squares on complete data needs no normality, but this estimator does, and it is inconsistent when
        the hidden tail has another shape. With the skewed errors here $\beta$ happens to move little, but
        $\sigma$ is far too small, and with it every predicted share of long spells.
        """,
    exercises=[
        r"Derive the slope $\beta \, P(y^* < c)$ from Stein's lemma, $E[x g(x)] = E[g'(x)]$.",
        "Divide the estimate of least squares on all rows by the share uncensored. How close is it to β?",
        "Run `--set errors=heavy-tailed --set n=5000`. What does the larger sample do to bias and coverage?",
        "Which duration model is a censored normal regression of log duration? Check with `fit_aft`.",
    ],
)
