"""The timing-of-events example of Gaure (2019), with which the R package durmod introduces itself."""

from collections.abc import Mapping
from math import exp
from typing import Any

import pandas as pd
from matplotlib.figure import Figure
from scipy import stats

import simlab as sl

EFFECT = "exit.treated"
SLOPES = {
    "exit.x1": "job x1",
    "exit.x2": "job x2",
    "treatment.x1": "programme x1",
    "treatment.x2": "programme x2",
}
NAMES = {EFFECT: "effect", **SLOPES, "loglik": "log-likelihood"}
PAPER = {"effect": 0.2, "correlation": 0.5, "n": 5000, "points": 11}
VIGNETTE = {
    "One point": {EFFECT: -0.08024691, "loglik": -23397.2902},
    "Mass points": {
        EFFECT: 0.2639588,
        "exit.x1": 1.0008735,
        "exit.x2": -1.0325680,
        "treatment.x1": 1.0277278,
        "treatment.x2": 0.4615064,
        "loglik": -22444.41,
    },
}
PUBLISHED = [
    PAPER | {"estimator": estimator, "parameter": parameter, "published": value}
    for estimator, figures in VIGNETTE.items()
    for parameter, value in figures.items()
]


def design(effect: float, correlation: float, n: int, points: int) -> sl.Design:
    # The u have means -2.5 and -3 and variance 1. A frailty has mean 1 here, so E[exp u] goes into the rates.
    model = sl.TimingOfEvents(
        exit=sl.MPH(sl.Exponential(exp(-2.5 + 0.5)), {"x1": 1.0, "x2": -1.0}),
        treatment=sl.MPH(sl.Exponential(exp(-3 + 0.5)), {"x1": 1.0, "x2": 0.5}),
        effect=effect,
        frailty=sl.JointLogNormalFrailty(sigmas=(1, 1), correlation=correlation),
    )
    return sl.Design(
        model,
        n=n,
        covariates={"x1": stats.norm(), "x2": stats.norm()},
        changes=[sl.RandomWalk(("x1", "x2"), gap=35, until=400)],
        censoring=sl.CensorRandomly(stats.uniform(0, 400)),
    )


def one_point(spells: sl.Spells) -> sl.Fit:
    return sl.fit_timing_of_events(spells, baseline="exponential", points=1)


def mass_points(spells: sl.Spells, cell: Mapping[str, Any]) -> sl.Fit:
    return sl.fit_timing_of_events(spells, baseline="exponential", points=cell["points"])


def places(run: sl.Run) -> pd.DataFrame:
    return run.results.place_published(PUBLISHED).drop(columns=list(PAPER))


def figure(fig: Figure, run: sl.Run) -> None:
    fig.set_size_inches(12, 5.4)
    left, right = fig.subplots(1, 2)
    effects = places(run).query("parameter == @EFFECT and replications > 0")["published"]
    if len(effects):
        left.plot(effects, 0 * effects, "kD", mfc="white", clip_on=False, zorder=5, label="Published")
    run.plot_distributions(left, at=PAPER)
    left.set_title("The programme's effect")
    sl.plot_places(places(run), right, NAMES)
    right.set_title("The published sample")


experiment = sl.Experiment(
    title="Gaure's example is replicated: without frailty the effect has the wrong sign",
    question="Does simlab reproduce the timing-of-events example of Gaure (2019)?",
    model=r"h_{\text{job}} = e^{x_1 - x_2 + 0.2 a + u_1} \qquad "
    r"h_{\text{programme}} = e^{x_1 + 0.5 x_2 + u_2}",
    prediction="The programme helps, and the able enter it sooner. Will a naive fit overstate its effect?",
    source="Gaure S (2019). Overview of durmod, the vignette of the R package durmod 1.1-4. "
    "https://github.com/cran/durmod. It illustrates the estimator of Gaure, Røed and Zhang (2007), "
    "Journal of Econometrics 141:1159-1195, and is not that article's Monte Carlo study.",
    order=230,
    settings={
        "effect": sl.Setting("True effect", 0.2, low=-0.5, high=1.0, step=0.1),
        "correlation": sl.Setting("Correlation of u₁ and u₂", 0.5, low=-0.9, high=0.9, step=0.1),
        "n": sl.Setting("People", 1000, low=500, high=5000, step=500),
        "points": sl.Setting("Mass points fitted", 6, low=2, high=11, step=1),
    },
    grid=[PAPER],
    reps=100,
    quick_reps=5,
    quick_settings={"n": 1000, "points": 6},
    presets={"No effect": {"effect": 0}, "No selection": {"correlation": 0}, "As published": PAPER},
    design=design,
    estimators={"One point": one_point, "Mass points": mass_points},
    parameters=list(NAMES),
    focus=EFFECT,
    labels={EFFECT: "Estimate of the effect"},
    figure=figure,
    measures=["truth", "mean", "empirical_se", "model_se", "coverage"],
    tables={"The published sample among the replicated ones": places},
    claims=[
        sl.claim("The published estimates are a plausible draw").plausible(PUBLISHED),
        sl.claim("With one point the programme seems to delay jobs", "One point", EFFECT).below("mean", 0.0),
        sl.claim("Its standard error is too small", "One point", EFFECT).below("relative_se_error", -0.25),
        sl.claim("Mass points come close to the effect", "Mass points", EFFECT).unbiased(within=0.08),
        sl.claim("They recover the other coefficients", "Mass points", list(SLOPES)).unbiased(within=0.04),
    ],
    lesson=r"""
        Each of 5,000 unemployed people is followed for a time that is uniform up to 400, or until a job.
        They may first enter a programme, which turns $a$ to 1 for good. The covariates take a $N(0, 1)$ step
        every 35 time units on average. The unobserved $u_1$ and $u_2$ are normal, with means $-2.5$ and $-3$,
        variances 1 and correlation 0.5.

        A fit with **one point** ignores them, and finds that a helpful programme does harm. The able do enter
        sooner, which flatters it. But time in the programme comes late in the spell, when the able have
        found jobs, and a constant baseline blames the programme for the fall in the hazard. With **eleven
        points** for $(u_1, u_2)$ the effect is recovered, with a slight overshoot.

        The vignette fits one sample, so each estimate is placed among the replicated ones. An eleven-point
        fit is slow, and this page runs only 100 replications: enough to place a sample, but the ends of the
        central 95% are rough. Ask for more with `--reps`. The vignette's search ended at eleven points, and
        here that number is fixed.

        **The traps.** The vignette's one-point fit reports a standard error of 0.025, about half its true
        spread, so judge its $-0.080$ by the replications and not by that error. simlab's error, from the
        Hessian, is larger and still too small. The outer product of the scores gives about the vignette's:
        the two formulas need agree only in a right model. And the vignette is an illustration, not the Monte
        Carlo study of Gaure, Røed and Zhang, so one draw is all it offers.
        """,
    exercises=[
        "Run with `--set correlation=0`. Entry is now unrelated to ability. Why does the bias grow?",
        "The published effect is 0.264, for a true 0.2. Is that evidence of bias?",
        "Compare `--set points=2,4,6`. How many points does the effect need?",
    ],
)
