"""Gasparini et al. (2019): shared gamma frailty fits with a wrong baseline or frailty distribution."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from scipy import stats

import simlab as sl

THETA, DAY, REPS = "frailty.variance", 1 / 365.242, 1000
PAPER = {"floor": True, "variance": 0.75, "pairs": 750}
BASELINES: dict[str, Any] = {
    "constant": sl.Exponential(rate=0.5),
    "Weibull": sl.Weibull(rate=0.5, shape=0.8),
    "Gompertz": sl.Gompertz(rate=0.5, slope=0.2),
}
# By true frailty, true baseline and fit: (figure, Monte Carlo error).
OF_BETA = {  # bias, empirical SE and coverage: Tables 16, 17, 18, 22 and 27
    ("gamma", "constant", "Exponential"): [(-0.0011, 0.0025), (0.0798, 0.0018), (0.943, 0.0073)],
    ("gamma", "constant", "Weibull"): [(-0.0019, 0.0026), (0.0814, 0.0018), (0.943, 0.0073)],
    ("gamma", "Weibull", "Exponential"): [(-0.0931, 0.0031), (0.0989, 0.0022), (0.781, 0.0131)],
    ("gamma", "Weibull", "Weibull"): [(0.0002, 0.0026), (0.0831, 0.0019), (0.943, 0.0073)],
    ("gamma", "Weibull", "Cox"): [(0.0034, 0.0026), (0.0830, 0.0019), (0.944, 0.0073)],
    ("gamma", "Gompertz", "Exponential"): [(0.0890, 0.0019), (0.0607, 0.0014), (0.768, 0.0133)],
    ("gamma", "Gompertz", "Weibull"): [(0.0329, 0.0022), (0.0695, 0.0016), (0.933, 0.0079)],
    ("lognormal", "Weibull", "Exponential"): [(-0.1016, 0.0031), (0.0969, 0.0022), (0.737, 0.0139)],
    ("lognormal", "Weibull", "Weibull"): [(0.0111, 0.0025), (0.0791, 0.0018), (0.936, 0.0077)],
    ("mixture", "Weibull", "Exponential"): [(-0.1025, 0.0040), (0.1259, 0.0028), (0.829, 0.0119)],
    ("mixture", "Weibull", "Weibull"): [(-0.0473, 0.0037), (0.1156, 0.0026), (0.917, 0.0087)],
}
BIAS_OF_THETA = {  # gamma frailty; exponential, Weibull and Cox fits: Tables 191 to 193
    "constant": [(-0.0044, 0.0025), (-0.0017, 0.0029), (-0.0067, 0.0031)],
    "Weibull": [(0.3699, 0.0036), (0.0133, 0.0032), (0.0007, 0.0034)],
    "Gompertz": [(-0.3115, 0.0018), (-0.1313, 0.0023), (0.0009, 0.0027)],
}
ESTIMATORS: dict[str, Any] = {
    "Exponential": partial(sl.fit_mph, baseline="exponential", frailty="gamma"),
    "Weibull": partial(sl.fit_mph, baseline="weibull", frailty="gamma"),
    "Cox": lambda spells, cell: sl.fit_cox(spells, frailty="gamma") if cell["frailty"] == "gamma" else None,
}


@dataclass(frozen=True)
class Recorded:
    """What the fits get to see of a design: x alone, and with a `floor` no duration much under a day."""

    design: sl.Design
    floor: bool
    truth: dict[str, float]

    def simulate(self, rng: Any = None) -> sl.Spells:
        rng = np.random.default_rng(rng)
        spells = self.design.simulate(rng)
        columns = {name: spells.column(name) for name in ("time", "event", "x", "cluster")}
        short = self.floor & (spells.time < DAY)
        columns["time"][short] = rng.normal(DAY, 0.0001, short.sum())
        return sl.Spells.from_frame(columns, "x", time="time", event="event", cluster="cluster")


def design(frailty: str, baseline: str, floor: bool, variance: float, pairs: int) -> Recorded:
    gamma, sigma = sl.GammaFrailty(variance), variance**0.5
    # The mixture is a normal log V plus an unobserved sign, common to the pair, times 3σ.
    law = gamma if frailty == "gamma" else sl.CustomFrailty(stats.norm(0, sigma), log=True)
    model = sl.MPH(BASELINES[baseline], {"x": -0.5, "sign": 3 * sigma * (frailty == "mixture")}, law)
    covariates = {"x": stats.bernoulli(0.5), "sign": stats.rv_discrete(values=([-1, 1], [0.5, 0.5]))}
    whole = sl.Design(model, 2 * pairs, covariates, sl.CensorAt(5.0), sl.Clusters(2, covariates=("sign",)))
    return Recorded(whole, floor, {"x": -0.5} | ({THETA: variance} if frailty == "gamma" else {}))


def published(**settings: Any) -> list[dict[str, Any]]:
    """The tables, addressed to the cells with these settings."""
    rows = [
        (*key, "x", measure, *figure)
        for key, figures in OF_BETA.items()
        for measure, figure in zip(("bias", "empirical_se", "coverage"), figures, strict=True)
    ] + [
        ("gamma", baseline, estimator, THETA, "bias", *figure)
        for baseline, figures in BIAS_OF_THETA.items()
        for estimator, figure in zip(ESTIMATORS, figures, strict=True)
    ]
    columns = ["frailty", "baseline", "estimator", "parameter", "measure", "published", "published_mcse"]
    return [settings | dict(zip(columns, row, strict=True)) for row in rows]


def comparison(run: sl.Run) -> pd.DataFrame:
    """The run's nearest design stands in for the paper's, so that a wrong one shows its gaps."""
    held = {name: run.cell()[name] for name in PAPER}
    rows = run.results.against_published(published(**held))
    return rows.drop(columns=[name for name in held if name not in run.varying])


def figure(fig: Figure, run: sl.Run) -> None:
    rows = comparison(run).sort_values(["frailty", "baseline"], key=lambda words: words.factorize()[0])
    if not rows["replications"].any():  # a frailty and a baseline that are not in these tables together
        run.plot_ranges(fig.subplots(), legend=True)
        return
    fig.set_size_inches(13, 7.6)
    rows["estimator"] += " fit"
    sl.plot_published(rows, fig, labels={"x": "β", THETA: "θ"})
    fig.axes[0].set_ylabel("True frailty, true baseline, and the baseline fitted")


def sloping(frailty: str, baseline: str) -> bool:
    return frailty == "gamma" and baseline != "constant"


experiment = sl.Experiment(
    title="Gasparini et al. are replicated: a wrong baseline biases both β and θ",
    question="Does simlab reproduce the shared frailty tables of Gasparini et al. (2019)?",
    model=r"h_{ij}(t) = V_i \, \lambda(t) \, e^{-0.5 x_{ij}} \qquad j = 1, 2",
    prediction="Two spells share a frailty. Which is worse to get wrong, its distribution or the baseline?",
    source="Gasparini A, Clements MS, Abrams KR, Crowther MJ (2019). Impact of model misspecification in "
    "shared frailty survival models. Statistics in Medicine. https://doi.org/10.1002/sim.8309. The figures "
    "are from Tables 16 to 18, 22, 27 and 191 to 193 of the supplement, which is with the authors' programs "
    "at https://github.com/ellessenne/frailtymcsim.",
    order=210,
    settings={
        "frailty": sl.Setting("True frailty", "gamma", choices=["gamma", "lognormal", "mixture"]),
        "baseline": sl.Setting("True baseline", "Weibull", choices=list(BASELINES)),
        "floor": sl.Setting("Floor of one day on durations", True),
        "variance": sl.Setting("θ", 0.75, low=0.25, high=1.25, step=0.25),
        "pairs": sl.Setting("Pairs of spells", 750, low=100, high=2000, step=50),
    },
    grid=[*({"baseline": name} for name in BASELINES), {"frailty": "lognormal"}, {"frailty": "mixture"}],
    reps=REPS,
    quick_reps=8,
    presets={"Rising hazard": {"baseline": "Gompertz"}, "Two humps": {"frailty": "mixture"}},
    design=design,
    estimators=ESTIMATORS,
    parameters=["x", THETA],
    focus="x",
    labels={"x": "Estimate of β", THETA: "Estimate of θ"},
    figure=figure,
    tables={"Published and replicated, with the gap in combined Monte Carlo errors": comparison},
    claims=[
        sl.claim("Every figure is within 3.5 combined Monte Carlo errors of the tables").matches(
            published(**PAPER), reps=REPS
        ),
        sl.claim(
            "Fitted to a sloping hazard, the exponential's intervals miss β and θ",
            "Exponential",
            where=sloping,
        ).undercovers(by=0.05),
        sl.claim("With a free baseline, both are recovered", "Cox", where={"frailty": "gamma"}).unbiased(
            within=0.025
        ),
    ],
    lesson=r"""
        There are 750 pairs of spells, censored at $t = 5$, in each of 1,000 replications. The baseline is
        constant, falling (Weibull, $0.4 \, t^{-0.2}$) or rising (Gompertz, $0.5 \, e^{0.2 t}$). The frailty
        is gamma with variance $\theta = 0.75$, or $\log V$ is $N(0, \theta)$, or $\log V$ is an even mixture
        of $N(\pm 3 \sqrt\theta, \theta)$. Every fit assumes a shared gamma frailty. Cox's is the
        slowest, and is run only where that is true.

        Frailty makes the observed hazard fall. So an exponential fit takes a falling baseline for more
        frailty and overstates $\theta$ and $|\beta|$, and under a rising one it understates both. Cox's free
        baseline avoids this at almost no cost in precision. The frailty's distribution matters less: a
        log-normal one hardly moves $\beta$, and it takes the two far-apart humps to bias it by a tenth.

        **The traps.**

        - The authors' simulator replaces a duration under one day (1/365.242) by one day plus a little
          noise. That floor is what makes the *right* model overstate $\theta$ in Table 192: without it the
          Weibull fit's bias there is about zero. It also causes about half of that fit's bias in $\beta$
          under the mixture.
        - The supplement's column "Avg. SE" holds mean variances, such as 0.0067 beside an empirical SE of
          0.0831. It is left out here.
        - Its Gompertz fits are left out too. In Table 18 only 666 of them converged, and they show the
          exponential fit's bias although Gompertz is the true model.
        """,
    exercises=[
        "Run with `--set floor=false`. Which figures move most, and why under that frailty?",
        "The largest of 42 independent gaps is typically above 2. Why is the limit 3.5, and not 1.96?",
        "Copy this page and add a Gompertz fit. Does the true model show the bias that Table 18 reports?",
        "Why do the tables give no bias for θ when the frailty is not gamma?",
    ],
)
