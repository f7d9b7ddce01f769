"""A wrong mixing distribution biases β. Mass points need none, but their number matters."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from scipy import stats

import simlab as sl

LAWS: dict[str, Any] = {
    "three types": sl.MassPoints(np.array([0.05, 1, 20]) / 6.415, [0.3, 0.4, 0.3]),  # scaled to mean 1
    "gamma": sl.GammaFrailty(2.0),
    "lognormal": sl.LogNormalFrailty(1.5),
}
CHOICES = ["1", "2", "3", "4", "5", "AIC", "BIC", "likelihood"]


def design(law: str, censored: float, points: str, beta: float, n: int) -> sl.Design:
    model = sl.MPH(sl.Weibull(shape=1.0), beta={"x": beta}, frailty=LAWS[law])
    return sl.Design(model, n=n, covariates={"x": stats.norm()}, censoring=sl.CensorShare(censored))


def gamma(spells: sl.Spells) -> sl.Fit:
    return sl.fit_mph(spells, baseline="weibull", frailty="gamma")


def mass_points(spells: sl.Spells, cell: Mapping[str, Any]) -> sl.Fit:
    points = int(cell["points"]) if cell["points"].isdigit() else cell["points"].lower()
    return sl.fit_mph(spells, baseline="weibull", frailty="points", points=points)


def too_few_limit(design: sl.Design, points: str) -> sl.Fit | None:
    """With enough points the limit is the truth."""
    if points not in ("1", "2"):
        return None
    return sl.limit(design, lambda spells: mass_points(spells, {"points": points}), nodes=2**12)


def draw_laws(ax: Axes, sample: sl.Spells, cell: Mapping[str, Any]) -> None:
    p = np.linspace(0.001, 0.999, 999)
    fits = {"Gamma": gamma(sample), "Mass points": mass_points(sample, cell)}
    for index, (name, fit) in enumerate(fits.items()):
        if fit.converged:
            values = fit.model.frailty.quantile(p) if fit.model.frailty else np.ones_like(p)
            ax.plot(np.log10(np.maximum(values, 1e-9)), p, color=sl.style.color(index), label=name)
    ax.plot(np.log10(LAWS[cell["law"]].quantile(p)), p, label="Truth", **sl.style.TRUTH)
    ax.set_xticks(range(-3, 2), ["0.001", "0.01", "0.1", "1", "10"])
    ax.set(xlim=(-3.3, 1.5), ylim=(0, 1), xlabel="Frailty V", ylabel="Distribution function")
    ax.set_title("Fitted to one sample")
    ax.legend(loc="upper left")


def figure(fig: Figure, run: sl.Run) -> None:
    fig.set_size_inches(11, 8.5)
    (laws, censoring), (number, coverage) = fig.subplots(2, 2)
    draw_laws(laws, run.sample(), run.cell())
    run.plot_estimates(censoring, "censored", smooth=True)
    censoring.set_title("By censoring")
    run.plot_estimates(number, "points", estimators="Mass points", legend=False)
    number.set_title("By number of points")
    run.plot_measure(coverage, "coverage", "points", estimators="Mass points", legend=False)
    coverage.set_title("Coverage of 95% intervals")


def fitting(*choices: str) -> Any:
    return lambda law, points: law == "three types" and points in choices


experiment = sl.Experiment(
    title="A wrong frailty distribution biases β, and so does a wrong number of points",
    question="Does it matter which distribution we assume for what we cannot see?",
    model=r"h(t \mid x, V) = V \lambda a t^{a - 1} e^{x\beta} \qquad V \propto 0.05,\ 1 \text{ or } 20",
    prediction="People are of three types. Is a gamma frailty close enough? Can spare mass points hurt?",
    source="After Heckman and Singer (1984) and Baker and Melino (2000).",
    order=80,
    settings={
        "law": sl.Setting("True distribution of V", "three types", choices=list(LAWS)),
        "censored": sl.Setting("Share censored", 0.0, low=0.0, high=0.8, step=0.05),
        "points": sl.Setting("Mass points fitted", "AIC", choices=CHOICES),
        "beta": sl.Setting("True β", 1.0, low=0.2, high=2.0, step=0.1),
        "n": sl.Setting("Sample size", 1000, low=300, high=5000, step=100),
    },
    grid=[
        *({"points": points} for points in ("1", "2", "3", "5")),
        *({"censored": c} for c in (0, 0.3, 0.6)),
    ],
    reps=350,
    quick_reps=2,
    quick_settings={"n": 400},
    presets={
        "Gamma is right": {"law": "gamma"},
        "Too few points": {"points": "2"},
        "As many as will fit": {"points": "likelihood"},
        "Short follow-up": {"censored": 0.6},
    },
    design=design,
    estimators={"Gamma": gamma, "Mass points": mass_points},
    parameters=["x", "baseline.shape"],
    focus="x",
    labels={"x": "Estimate of β", "baseline.shape": "Estimate of the Weibull shape"},
    limits={"Gamma": lambda design: sl.limit(design, gamma, nodes=2**13), "Mass points": too_few_limit},
    figure=figure,
    view=lambda fig, sample, cell: draw_laws(fig.subplots(), sample, cell),
    claims=[
        sl.claim(
            "With little censoring the gamma fit is biased toward zero",
            "Gamma",
            "x",
            lambda law, censored: law == "three types" and censored <= 0.3,
        ).biased("toward zero", by=0.05),
        sl.claim("Too few points bias β toward zero", "Mass points", "x", fitting("1", "2")).biased(
            "toward zero", by=0.2
        ),
        sl.claim("Too many bias it away from zero", "Mass points", "x", fitting("5", "likelihood")).biased(
            "away from zero", by=0.05
        ),
        sl.claim("The right number recovers β", "Mass points", "x", fitting("3")).unbiased(within=0.03),
        sl.claim("AIC comes close at every share censored", "Mass points", "x", fitting("AIC")).unbiased(
            within=0.1
        ),
        sl.claim(
            "With heavy censoring its intervals cover too rarely",
            "Mass points",
            "x",
            lambda points, censored: points == "AIC" and censored >= 0.6,
        ).undercovers(),
    ],
    lesson=r"""
        There are three types of people here, whose hazards differ by factors of 20. A **gamma** frailty
        cannot take that shape, so the baseline and $\beta$ bend to make up for it. The size of the bias, and
        even its sign, depend on how much of the duration distribution is seen. Without censoring the fit must
        explain the slowest type's long tail, which it does with a falling hazard and a small $\beta$. With
        heavy censoring it sees mostly the fast type leave, and overshoots.

        **Mass points** assume no shape, but need a number. With too few, part of the heterogeneity is ignored
        and $\beta$ shrinks, as in `beta-attenuation`. With too many it swells. The reason is that

        $$a \log T = -\log \lambda - x\beta - \log V + \text{an extreme-value error},$$

        so the data fix $\beta / a$ well, and the scale only through the shape of the errors. Spare points
        soak up noise, and the fit answers with a larger $a$ and a larger $\beta$.

        AIC steers between the two and removes most of the bias. It sometimes takes a point too many, and the
        standard errors treat its choice as known, so its intervals are too short, above all under heavy
        censoring. Show how the estimate moves with the number of points, and trust the fitted distribution of
        $V$ much less than $\beta$.
        """,
    exercises=[
        "Run with `--set law=gamma`. What do mass points cost, in bias and spread, when gamma is right?",
        "The summary table also shows the Weibull shape. Why does it err in the same direction as β?",
        "Compare `--set points=AIC,BIC,likelihood`, at `n=500` and `n=2000`. Which criterion would you use?",
    ],
)
