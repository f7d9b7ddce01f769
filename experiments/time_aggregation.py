"""Durations recorded in whole periods: which estimators still find the hazard ratio as periods widen."""

from dataclasses import replace
from functools import partial

from matplotlib.figure import Figure
from scipy import stats

import simlab as sl

breslow = partial(sl.fit_cox, ties="breslow")
efron = partial(sl.fit_cox, ties="efron")
grouped = partial(sl.fit_grouped, time=None, event=None, lower="lower", upper="upper")


def logit(spells: sl.Spells) -> dict[str, tuple[float, float]]:
    """The log odds ratio, misread on purpose as a log hazard ratio."""
    fit = grouped(spells, link="logit")
    if not fit.converged:
        raise sl.InputError(fit.reason)
    j = fit.names.index("x")
    return {"x": (fit.estimates[j], fit.standard_errors[j])}


def design(width: float, beta: float, n: int) -> sl.Design:
    model = sl.MPH(sl.Exponential(), beta={"x": beta})
    return sl.Design(
        model, n, {"x": stats.norm()}, censoring=sl.CensorAt(1.5), grouping=sl.Periods(width=width)
    )


def efron_limit(design: sl.Design) -> float:
    # Efron's correction counts tied exits, so the population must weigh as much as a huge sample.
    return sl.limit(design, lambda spells: efron(replace(spells, weights=1e9 * spells.frequency))).params["x"]


def logit_limit(design: sl.Design) -> float:
    return sl.limit(design, logit, nodes=2**12)["x"][0]


def figure(fig: Figure, run: sl.Run) -> None:
    left, right = fig.subplots(1, 2)
    run.plot_estimates(left, along="width", legend=False)
    left.set_title("Mean estimate, and limit (solid line)")
    run.plot_measure(right, "coverage", along="width")
    right.set_title("Coverage of 95% intervals")


def wide(width: float, beta: float) -> bool:
    """Wide periods rescale β, and so do nothing to a β of zero."""
    return width >= 0.25 and beta != 0


experiment = sl.Experiment(
    title="As periods widen, only the complementary log-log stays on β",
    question="What happens to β when durations are recorded in ever wider periods?",
    model=r"h(t \mid x) = e^{x\beta} \qquad P(\text{exit in a period of width } w) = 1 - \exp(-w e^{x\beta})",
    prediction="Rounding makes many exits tie. Does Cox's estimate grow, shrink, or just get noisier?",
    order=50,
    settings={
        "width": sl.Setting("Width of a period", 0.5, low=0.1, high=1.5, step=0.05),
        "beta": sl.Setting("True β", 1.0, low=-2.0, high=2.0, step=0.1),
        "n": sl.Setting("Sample size", 500, low=200, high=5000, step=100),
    },
    grid={"width": [0.15, 0.25, 0.5, 0.75, 1.5]},
    quick_reps=20,
    quick_settings={"width": [0.25, 0.5, 1.5]},
    presets={"Narrow periods": {"width": 0.1}, "One period": {"width": 1.5}, "Weak effect": {"beta": 0.2}},
    design=design,
    estimators={"Breslow": breslow, "Efron": efron, "Logit": logit, "Complementary log-log": grouped},
    parameters=["x"],
    focus="x",
    labels={"x": "Estimate of β"},
    limits={"Breslow": lambda design: sl.limit(design, breslow), "Efron": efron_limit, "Logit": logit_limit},
    figure=figure,
    claims=[
        sl.claim("With wide periods Cox is biased toward zero", ["Breslow", "Efron"], "x", wide).biased(
            "toward zero"
        ),
        sl.claim("Efron's bias is smaller than Breslow's", "Efron", "x", wide).beats(
            "Breslow", "absolute_bias"
        ),
        sl.claim("The logit overstates the hazard ratio", "Logit", "x", wide).biased("away from zero"),
        sl.claim("The complementary log-log recovers β", "Complementary log-log", "x").unbiased(within=0.04),
        sl.claim("Its intervals cover at about 95%", "Complementary log-log", "x").covers(within=0.04),
    ],
    lesson=r"""
        Spells run in continuous time, but the data say only in which period each one ended. At $x = 0$ the
        mean duration is 1, and follow-up ends at 1.5. The chance $p$ of leaving in a period, having reached
        it, satisfies

        $$\log(-\log(1 - p)) = \log w + x\beta.$$

        So a binary model with the complementary log-log link has the same $\beta$ at every width. Wide
        periods cost it precision and nothing else.

        Cox's partial likelihood needs the order of the exits, which the ties hide. Breslow's approximation
        keeps all tied spells at risk to the end of the period. It in effect compares the chances $p$, which
        cannot exceed 1, and so understates $\beta$. Efron's lets the tied spells leave gradually, which
        removes most of the bias while periods are narrow.

        The logit compares the odds $p / (1 - p)$, which grow faster than the hazard. Its coefficient is a
        log odds ratio; read as a log hazard ratio, as here, it is too large. All four agree when $p$ is
        small.
        """,
    exercises=[
        r"Derive the complementary log-log form from $S(t \mid x) = \exp(-t e^{x\beta})$.",
        r"With $\beta = 1$ and $w = 0.5$, compare $x = 1$ with $x = 0$ by the ratio of $p$ and of the odds.",
        "Run with `--set n=200,5000`. What happens to Efron's bias, and what to its coverage?",
        "How much precision does the complementary log-log lose from the narrowest period to the widest?",
    ],
)
