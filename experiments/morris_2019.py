"""The worked example of Morris, White and Crowther (2019): an exponential fit to a rising hazard."""

from functools import partial
from typing import Any

import pandas as pd
from matplotlib.figure import Figure
from scipy import stats

import simlab as sl

ESTIMATORS: dict[str, Any] = {
    "Exponential": partial(sl.fit_ph, baseline="exponential"),
    "Weibull": partial(sl.fit_ph, baseline="weibull"),
    "Cox": sl.fit_cox,
}
# Table 8, by measure and γ: each estimator's figure with its Monte Carlo error, None where it reads "<0.001".
TABLE: dict[tuple[str, float], list[tuple[float, float | None]]] = {
    ("bias", 1.0): [(-0.003, 0.005), (-0.003, 0.005), (-0.002, 0.005)],
    ("bias", 1.5): [(0.049, 0.003), (0.005, 0.004), (0.006, 0.004)],
    ("coverage", 1.0): [(0.954, 0.005), (0.954, 0.005), (0.954, 0.005)],
    ("coverage", 1.5): [(0.960, 0.005), (0.956, 0.005), (0.958, 0.005)],
    ("bias_eliminated_coverage", 1.0): [(0.956, 0.005), (0.953, 0.005), (0.954, 0.005)],
    ("bias_eliminated_coverage", 1.5): [(0.972, 0.004), (0.957, 0.005), (0.961, 0.005)],
    ("empirical_se", 1.0): [(0.209, 0.004), (0.209, 0.004), (0.209, 0.004)],
    ("empirical_se", 1.5): [(0.138, 0.002), (0.152, 0.003), (0.151, 0.003)],
    ("model_se", 1.0): [(0.208, None), (0.208, None), (0.208, None)],
    ("model_se", 1.5): [(0.154, None), (0.154, None), (0.154, None)],
}
REPS = 1600


def design(shape: float, n: int, follow_up: float) -> sl.Design:
    model = sl.MPH(sl.Weibull(rate=0.1, shape=shape), beta={"x": -0.5})
    return sl.Design(model, n=n, covariates={"x": stats.bernoulli(0.5)}, censoring=sl.CensorAt(follow_up))


def published(n: int, follow_up: float) -> list[dict[str, Any]]:
    """The table, addressed to the cells with these settings. Only the model SEs need room for rounding."""
    return [
        {"n": n, "follow_up": follow_up, "measure": measure, "shape": shape, "estimator": estimator}
        | {"published": value, "published_mcse": error, "decimals": None if error else 3}
        for (measure, shape), figures in TABLE.items()
        for estimator, (value, error) in zip(ESTIMATORS, figures, strict=True)
    ]


def comparison(run: sl.Run) -> pd.DataFrame:
    """The run's nearest design stands in for the paper's, so that a wrong one shows its gaps."""
    held = {name: run.cell()[name] for name in ("n", "follow_up")}
    rows = run.results.against_published(published(**held), reps=REPS)
    return rows.drop(columns=[name for name in held if name not in run.varying])


def figure(fig: Figure, run: sl.Run) -> None:
    rows = comparison(run)
    if rows["replications"].any():
        fig.set_size_inches(13, 5.2)
        sl.plot_published(rows, fig)
    else:  # a shape that the paper did not try
        run.plot_ranges(fig.subplots(), legend=True)


def rising(shape: float) -> bool:
    return shape >= 1.5


experiment = sl.Experiment(
    title="Morris, White and Crowther's table is replicated, with n = 300",
    question="Does simlab reproduce the table of Morris, White and Crowther (2019)?",
    model=r"h(t \mid x) = 0.1 \, \gamma t^{\gamma - 1} e^{-0.5 x} \qquad P(x = 1) = 0.5",
    prediction="The hazard rises, and an exponential fit is biased. Will its 95% intervals give it away?",
    source="Morris TP, White IR, Crowther MJ (2019). Using simulation studies to evaluate statistical "
    "methods. Statistics in Medicine 38(11):2074-2102, section 7. https://doi.org/10.1002/sim.8086. "
    "The figures are those of Table 8 in arXiv:1712.03198v3, from a transcription that agrees with the "
    "authors' stored estimates at https://github.com/tpmorris/simtutorial.",
    order=200,
    settings={
        "shape": sl.Setting("Weibull shape γ", 1.5, low=0.5, high=2.5, step=0.1),
        "n": sl.Setting("Sample size", 300, low=100, high=2000, step=50),
        "follow_up": sl.Setting("Censoring time", 5.0, low=1.0, high=20.0, step=0.5),
    },
    grid={"shape": [1, 1.5]},
    reps=REPS,
    quick_reps=100,
    presets={"Constant hazard": {"shape": 1}, "The text's n": {"n": 500}, "Large sample": {"n": 2000}},
    design=design,
    estimators=ESTIMATORS,
    parameters=["x"],
    focus="x",
    labels={"x": "Estimate of β"},
    limits={"Exponential": lambda design: sl.limit(design, ESTIMATORS["Exponential"])},
    figure=figure,
    tables={"Published and replicated, with the gap in combined Monte Carlo errors": comparison},
    claims=[
        sl.claim("Every figure is within 3.5 combined Monte Carlo errors of the table").matches(
            published(n=300, follow_up=5.0), reps=REPS
        ),
        sl.claim("Under a rising hazard the exponential fit shrinks β", "Exponential", where=rising).biased(
            "toward zero"
        ),
        sl.claim("The Weibull and Cox fits are unbiased", ["Weibull", "Cox"]).unbiased(within=0.025),
    ],
    lesson=r"""
        This is the worked example of a tutorial on simulation studies. A trial of 300 people is followed to
        $t = 5$, and three models estimate the log hazard ratio $\beta = -0.5$, in 1,600 replications.

        When $\gamma = 1$ all three are right, and knowing the baseline gains next to nothing over Cox. When
        $\gamma = 1.5$ the exponential fit is about a tenth too close to zero. Its intervals still cover,
        because a second error hides the first: its standard errors are too large. Coverage with the bias
        eliminated brings that out. No single measure is enough to judge an estimator.

        A published table has Monte Carlo error too. The *gap* is the difference over the root of the two
        squared errors, so a faithful replication gives gaps like draws from $N(0, 1)$. The three estimators
        share their samples, and so their gaps move together. The model SEs are more precise than their three
        printed decimals, so for them alone half a last digit is taken off the difference. The paper gives
        their errors as below 0.001, and the replication's own stand in for them.

        **The trap.** As transcribed, the paper's text gives $n = 500$ and no censoring time. The authors'
        programs use $n = 300$ and censor at 5, as this page does. With 500 people the model SEs are about
        0.16 and 0.12, far from the table. When text and table disagree, read the code.
        """,
    exercises=[
        "Fall into the trap with `--set n=500`. Which measures reveal the wrong design, and which cannot?",
        r"A model SE is near $2 / \sqrt{\text{exits}}$. Use that to work out the paper's sample size.",
        "Run with `--set n=2000`. Why does the exponential fit's coverage now fall?",
        "How many replications bring the Monte Carlo error of a 95% coverage down to 0.25 points?",
    ],
)
