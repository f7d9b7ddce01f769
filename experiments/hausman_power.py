"""How often the Hausman test of stratified against pooled Cox rejects, with and without cause."""

from functools import lru_cache

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from scipy import stats

import simlab as sl

COVARIATES = ("x1", "x2", "x3")
LAYOUTS = [(4, 50), (10, 20), (50, 4), (250, 2)]  # clusters, and spells in each


def design(variance: float, clusters: int, size: int, beta: float) -> sl.Design:
    model = sl.MPH(sl.Exponential(), beta=dict.fromkeys(COVARIATES, beta), frailty=sl.GammaFrailty(variance))
    covariates = dict.fromkeys(COVARIATES, stats.norm())
    return sl.Design(
        model, clusters * size, covariates, censoring=sl.CensorAt(3.0), clusters=sl.Clusters(size)
    )


@lru_cache(maxsize=1)  # both tests come from one pair of fits
def default(spells: sl.Spells) -> sl.Test:
    return sl.hausman_test(spells)


def textbook(spells: sl.Spells) -> sl.Test:
    return default(spells).details["textbook"]


def draw_size(ax: Axes, run: sl.Run) -> None:
    least = run.summary["variance"].min()
    rows = run.summary[(run.summary["variance"] == least) & (run.summary["beta"] == run.cell()["beta"])]
    for i, (name, own) in enumerate(rows.groupby("estimator", sort=False)):
        rate, place = own["rejection"], np.arange(len(own))
        errors = abs(own[["rejection_lower", "rejection_upper"]].to_numpy().T - rate.to_numpy())
        ax.errorbar(
            place + 0.2 * i - 0.1, rate, errors, fmt=sl.style.marker(i), color=sl.style.color(i), label=name
        )
        ax.set_xticks(place, [f"{g} × {m}" for g, m in zip(own["clusters"], own["size"], strict=True)])
    ax.axhline(0.05, label="Nominal 5%", **sl.style.TRUTH)
    ax.set(title=f"Rejections at θ = {least:g}", xlabel="Clusters × spells in each", ylabel="Rejection rate")
    ax.set_ylim(bottom=0)
    ax.yaxis.set_major_formatter("{x:.0%}")
    ax.legend()


def figure(fig: Figure, run: sl.Run) -> None:
    layouts = list(dict.fromkeys((cell["clusters"], cell["size"]) for cell in run.cells))[:4]
    fig.set_size_inches(12, 6.6)
    columns = (len(layouts) + 1) // 2
    grid = fig.add_gridspec(min(len(layouts), 2), 1 + columns)
    draw_size(fig.add_subplot(grid[:, 0]), run)
    for k, (clusters, size) in enumerate(layouts):
        ax = fig.add_subplot(grid[k // columns, 1 + k % columns])
        run.plot_measure(ax, "rejection", "variance", at={"clusters": clusters, "size": size}, legend=False)
        ax.set(
            title=f"Power, {clusters} clusters of {size}",
            xlabel="Variance θ of the cluster effect",
            ylim=(0, 1),
        )


def few_large_clusters(variance: float, clusters: int, size: int) -> bool:
    return variance == 0 and clusters <= 10 and size >= 10


experiment = sl.Experiment(
    title="With few clusters the textbook Hausman test rejects far too often",
    question="Can comparing stratified with pooled Cox detect differences between clusters?",
    model=r"h(t \mid x, V) = V e^{x'\beta} \qquad V \text{ shared in a cluster, with variance } \theta",
    prediction="Four clusters of 50 spells do not differ at all. How often does a 5% test say that they do?",
    order=110,
    settings={
        "variance": sl.Setting("Variance θ of the cluster effect", 0.5, low=0.0, high=2.0, step=0.05),
        "clusters": sl.Setting("Clusters", 50, low=4, high=500, step=1),
        "size": sl.Setting("Spells in a cluster", 4, low=2, high=100, step=1),
        "beta": sl.Setting("Each of the three β", 0.5, low=-1.0, high=1.0, step=0.1),
    },
    grid=[
        {"clusters": clusters, "size": size, "variance": variance}
        for clusters, size in LAYOUTS
        for variance in (0, 0.1, 0.25, 0.5, 1)
    ],
    quick_settings={"variance": [0, 0.5]},
    presets={
        "Few clusters, all alike": {"clusters": 4, "size": 50, "variance": 0},
        "Few clusters that differ": {"clusters": 4, "size": 50},
        "Pairs": {"clusters": 250, "size": 2},
        "Covariates without effect": {"clusters": 250, "size": 2, "beta": 0},
    },
    design=design,
    estimators={"Default": default, "Textbook": textbook},
    focus="test",
    figure=figure,
    claims=[
        sl.claim("The default test holds its size", "Default", "test", {"variance": 0}).between(
            "rejection", 0.025, 0.085
        ),
        sl.claim(
            "With few large clusters the textbook test rejects too often",
            "Textbook",
            "test",
            few_large_clusters,
        ).above("rejection", 0.07),
        sl.claim("Power rises with the clusters' differences", "Default", "test").rises(
            "rejection", along="variance"
        ),
        sl.claim(
            "The default test is the more powerful", "Default", "test", lambda variance: variance >= 0.5
        ).beats("Textbook", "rejection"),
    ],
    lesson=r"""
        Stratifying by cluster compares each exit only with the spells of its own cluster, so whatever they
        share drops out. The pooled fit is more precise, but a cluster effect $V$ pulls it toward zero.
        Hausman's test asks whether the gap $d$ between the two estimates is more than noise.

        The textbook statistic is $d'(V_s - V_p)^{-1} d$, from the two fits' covariance matrices. With a few
        large clusters, stratifying costs almost no precision. Then $V_s - V_p$ is a small difference
        between two noisy matrices: the statistic is sometimes negative and sometimes huge, and a 5% test
        rejects a true model far more than one time in twenty. The default test of `sl.hausman_test`
        estimates the variance of the gap directly, from the spread of the clusters' mean covariates in each
        risk set.

        The test sees only what moves the coefficients. With many small clusters that is the attenuation of
        $\beta$, which is slight beside the noise of the stratified fit. So pairs give the least power, and
        failing to reject does not show that clusters are alike.
        """,
    exercises=[
        r"Run with `--set beta=0`. Why does the power vanish for pairs, however large $\theta$ is?",
        r"Show that $\text{Var}(d) = V_s - V_p$ when the pooled estimator is efficient.",
        "Count how often the textbook statistic is negative with 4 clusters of 50 that do not differ.",
        'Compare the power with that of the test of no frailty in `sl.fit_cox(spells, frailty="gamma")`. '
        "What does that test assume that Hausman's does not?",
    ],
)
