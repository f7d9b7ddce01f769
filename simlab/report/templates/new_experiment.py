"""An experiment to edit. Run it with `simlab run` and this file's name.

Change anything and run it again: replications that the change leaves alone are reused.
"""

from functools import partial

from matplotlib.figure import Figure
from scipy import stats

import simlab as sl


def design(shape: float, beta: float, n: int) -> sl.Design:
    """How the data arise. It takes every setting."""
    model = sl.MPH(sl.Weibull(shape=shape), beta={"x": beta})
    return sl.Design(model, n=n, covariates={"x": stats.norm()}, censoring=sl.CensorAt(2.0))


def figure(fig: Figure, run: sl.Run) -> None:
    left, right = fig.subplots(1, 2)
    run.plot_estimates(left, along="shape")
    run.plot_measure(right, "coverage", along="shape")


experiment = sl.Experiment(
    title="A constant hazard that is wrong biases β",
    question="Does it matter if the baseline hazard is wrongly taken to be constant?",
    model=r"h(t \mid x) = a t^{a-1} e^{x\beta}",
    prediction="The true hazard rises. Will an exponential fit find β too large or too small?",
    settings={
        "shape": sl.Setting("Weibull shape a", 1.5, low=0.3, high=3.0, step=0.1),
        "beta": sl.Setting("True β", 0.5, low=-2.0, high=2.0, step=0.1),
        "n": sl.Setting("Sample size", 200, low=20, high=2000, step=20),
    },
    grid={"shape": [0.7, 1.0, 1.5, 2.0]},
    design=design,
    # An estimator is any function of a sample that returns a fit, or {"x": (estimate, standard error)}.
    estimators={
        "Exponential": partial(sl.fit_ph, baseline="exponential"),
        "Cox": sl.fit_cox,
    },
    focus="x",
    labels={"x": "Estimate of β"},
    reps=1000,
    figure=figure,
    claims=[
        sl.claim(
            "Under a rising hazard the exponential fit understates β",
            "Exponential",
            "x",
            where=lambda shape: shape > 1,
        ).biased("toward zero"),
        sl.claim("Cox finds β whatever the baseline", "Cox", "x").unbiased(within=0.03),
    ],
    lesson=r"""
        Without censoring, the exponential fit converges to $\beta / a$: it measures how much $x$ shortens a
        spell, and that equals the effect on the hazard only when $a = 1$. Cox assumes no baseline.
        """,
    exercises=["Add a Weibull fit. How much more precise is it than Cox?"],
)
