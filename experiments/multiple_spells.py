"""Several spells of one person: pooling, sharing a frailty and stratifying each fail in their own way."""

from functools import partial
from math import inf

from matplotlib.figure import Figure
from scipy import stats

import simlab as sl

pooled = sl.fit_cox  # with standard errors clustered by person
shared = partial(sl.fit_mph, baseline="weibull", frailty="gamma")
stratified = partial(sl.fit_cox, strata="cluster", cluster=None)
PANELS = {
    "correlation": "x is correlated with V",
    "closing": "A fixed window",
    "response": "x responds to the last spell",
}


def design(
    correlation: float, closing: float, response: float, variance: float, spells: int, beta: float, n: int
) -> sl.Design:
    """Spells follow each other until the window closes, at 1 / closing. Each has an x of its own."""
    model = sl.MPH(sl.Weibull(shape=1.0), beta={"x": beta}, frailty=sl.GammaFrailty(variance))
    repeats = sl.Repeats(spells, window=1 / closing if closing else inf, responding="x", shift=response)
    return sl.Design(
        model, n, {"x": stats.norm()}, correlation={"x": correlation} if correlation else {}, repeats=repeats
    )


def figure(fig: Figure, run: sl.Run) -> None:
    fig.set_size_inches(12, 5)
    for ax, (setting, title) in zip(fig.subplots(1, 3, sharey=True), PANELS.items(), strict=True):
        others = {name: 0 for name in PANELS if name != setting}
        run.plot_estimates(ax, setting, at=others, legend=setting == "closing")
        ax.axhline(run.cell()["beta"], **sl.style.TRUTH)  # again, on top of the limits that equal it
        ax.set_title(title)
        ax.label_outer()


experiment = sl.Experiment(
    title="Stratifying removes any frailty, unless one spell shapes the next",
    question="With several spells of each person, should we pool, model the frailty or stratify?",
    model=r"h_{ij}(t) = V_i\, e^{x_{ij}\beta} \qquad \text{spell } j \text{ of person } i",
    prediction="Comparing a person's spells with each other cancels V. Is that always the safest estimator?",
    order=120,
    settings={
        "correlation": sl.Setting("Correlation of x with V", 0.5, low=-0.8, high=0.8, step=0.05),
        "closing": sl.Setting("1 / length of the window", 0.0, low=0.0, high=2.0, step=0.05),
        "response": sl.Setting("Rise in x after a short spell", 0.0, low=-2.0, high=2.0, step=0.1),
        "variance": sl.Setting("Frailty variance θ", 1.0, low=0.1, high=3.0, step=0.1),
        "spells": sl.Setting("Spells a person, at most", 2, low=2, high=8, step=1),
        "beta": sl.Setting("True β", 1.0, low=0.2, high=2.0, step=0.1),
        "n": sl.Setting("People", 500, low=100, high=3000, step=100),
    },
    grid=[
        *({"correlation": value} for value in (-0.5, -0.25, 0, 0.25, 0.5)),
        *({"correlation": 0, "closing": value} for value in (0.25, 0.5, 1)),
        *({"correlation": 0, "response": value} for value in (-1, 1, 2)),
    ],
    quick_reps=10,
    quick_settings={"n": 300, "correlation": [0, 0.5], "closing": [0, 1], "response": [0, 1]},
    presets={
        "Independent frailty": {"correlation": 0},
        "Short window": {"correlation": 0, "closing": 1},
        "Birth spacing": {"correlation": 0, "response": 1},
        "Everything at once": {"closing": 1, "response": 1},
    },
    design=design,
    estimators={"Pooled Cox": pooled, "Shared frailty": shared, "Stratified Cox": stratified},
    parameters=["x"],
    focus="x",
    labels={"x": "Estimate of β"},
    limits={  # where its assumptions hold, an estimator's limit is the truth
        "Pooled Cox": lambda design: sl.limit(design, pooled),
        "Shared frailty": lambda design, correlation: (
            sl.limit(design, shared) if correlation else design.truth
        ),
        "Stratified Cox": lambda design, closing, response: (
            sl.limit(design, stratified, nodes=2**16) if closing or response else design.truth
        ),
    },
    figure=figure,
    claims=[
        sl.claim(
            "Pooling shrinks β even if V is independent of x", "Pooled Cox", where={"correlation": 0}
        ).biased("toward zero", by=0.1),
        sl.claim(
            "Shared frailty credits x with a correlated V",
            "Shared frailty",
            where=lambda correlation: correlation >= 0.25,
        ).biased("above", by=0.05),
        sl.claim(
            "Stratifying is unbiased at any correlation",
            "Stratified Cox",
            where={"closing": 0, "response": 0},
        ).unbiased(within=0.03),
        sl.claim(
            "A fixed window biases it",
            "Stratified Cox",
            where=lambda closing, response: closing >= 0.25 and not response,
        ).biased("toward zero", by=0.03),
        sl.claim(
            "So does an x that rises after a short spell",
            "Stratified Cox",
            where=lambda response: response >= 1,
        ).biased("toward zero", by=0.05),
        sl.claim("Shared frailty survives both", "Shared frailty", where={"correlation": 0}).unbiased(
            within=0.02
        ),
        sl.claim(
            "Its intervals then cover at about 95%", "Shared frailty", where={"correlation": 0}
        ).covers(),
    ],
    lesson=r"""
        **Pooling** ignores $V$. That shrinks $\beta$, and any correlation of $x$ with $V$ adds an
        omitted-variable bias. The two can cancel, but only by luck, and clustered standard errors repair
        neither. **Shared frailty** is the random-effects estimator: precise, and right only if $V$ is
        independent of $x$. **Stratifying** by person is the fixed-effects estimator. It asks only which of
        two spells was the shorter, and $V$ cancels:

        $$P(T_1 < T_2 \mid x_1, x_2, V) = \frac{e^{x_1\beta}}{e^{x_1\beta} + e^{x_2\beta}}.$$

        This treats the spells as running side by side, when one really follows the other. In a **fixed
        window** of length $W$, the second spell is censored at $W - T_1$. We learn that the first was the
        shorter if $2 T_1 < W$, but that the second was only if $T_1 + T_2 < W$, so the pairs that can be
        ranked are a selected lot.

        The formula also fails if $x_2$ **responds** to $T_1$. In studies of child survival, an early death
        brings the next birth forward, so the spacing of that birth, a covariate of the second child, reveals
        the first child's duration. Here $x$ rises after a spell shorter than 1. A high $x_2$ then goes with a
        short $T_1$, which counts against $\beta$.

        The shared-frailty likelihood takes the spells in their order, each given the past, so neither harms
        it. If $V$ is correlated with $x$ as well, none of the three is right.
        """,
    exercises=[
        r"Derive the probability above. Where do you use that $x_2$ does not depend on $T_1$?",
        "Twins run side by side and are censored at the same age. Show that this leaves the formula intact.",
        "Run with `--set spells=2,4,8`. Which biases shrink? Compare Nickell's bias in dynamic panels.",
        "A Hausman test tells the shared-frailty and stratified estimates apart. What may you conclude?",
    ],
)
