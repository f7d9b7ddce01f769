"""Ways to see a hazard's shape in a sample, and what each one's window costs in bias and in noise."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from scipy import stats

import simlab as sl

SHAPES: dict[str, Any] = {
    "hump": sl.LogLogistic(shape=4.0),
    "flat": sl.Exponential(),
    "rising": sl.Weibull(shape=2.0),
    "falling": sl.Gompertz(rate=2.0, slope=-1.0),
}
AT = 1.2  # the duration at which estimates are scored; the hump peaks near it
END = 3.0  # of follow-up


def design(shape: str, bandwidth: float, n: int) -> sl.Design:
    return sl.Design(sl.MPH(SHAPES[shape]), n=n, censoring=sl.CensorRandomly(stats.expon(scale=3), at=END))


def truth(shape: str) -> dict[str, float]:
    return {"hazard": float(SHAPES[shape].hazard(AT)), "survival": float(sl.MPH(SHAPES[shape]).survival(AT))}


def kernel(spells: sl.Spells, cell: dict[str, Any]) -> dict[str, Any]:
    return {"hazard": sl.smoothed_hazard(spells, bandwidth=cell["bandwidth"]).interval(AT)}


def kaplan_meier(spells: sl.Spells) -> dict[str, Any]:
    return {"survival": sl.kaplan_meier(spells).interval(AT)}


def life_table(spells: sl.Spells, cell: dict[str, Any], method: str) -> dict[str, float]:
    """The table's intervals are as near the bandwidth as they can be with an edge at `AT`."""
    width = AT / max(round(AT / cell["bandwidth"]), 1)
    return {"survival": sl.life_table(spells, width=width, method=method).survival(AT)}


def kernel_limit(shape: str, bandwidth: float) -> dict[str, float]:
    """The true hazard averaged over the window; past an end of the data, by a weighted straight line."""
    t = np.linspace(max(AT - bandwidth, 0), min(AT + bandwidth, END), 2001)
    weight = np.maximum(1 - ((t - AT) / bandwidth) ** 2, 0)
    return {"hazard": np.polyfit(t - AT, SHAPES[shape].hazard(t), 1, w=np.sqrt(weight))[1]}


def draw_truth(ax: Axes, function: Any, top: float) -> None:
    t = np.linspace(0, 2, 200)
    ax.plot(t, function(t), label="Truth", **sl.style.TRUTH)
    ax.set(xlim=(0, 2), ylim=(0, top))
    ax.legend(loc="upper left")


def draw_cumulative(ax: Axes, sample: sl.Spells, shape: str) -> None:
    sl.plot(sl.nelson_aalen(sample), ax, label="Nelson-Aalen")
    draw_truth(ax, SHAPES[shape].cumulative_hazard, 4)
    ax.set_title("The slope is the hazard")


def draw_hazard(ax: Axes, sample: sl.Spells, shape: str, bandwidths: list[float]) -> None:
    for bandwidth in bandwidths:
        curve = sl.smoothed_hazard(sample, bandwidth=bandwidth)
        sl.plot(curve, ax, label=f"Bandwidth {bandwidth:g}", band=len(bandwidths) == 1)
    draw_truth(ax, SHAPES[shape].hazard, 4.5)
    ax.set_title("Smoothed, in one sample")


def view(fig: Figure, sample: sl.Spells, cell: Mapping[str, Any]) -> None:
    left, right = fig.subplots(1, 2)
    draw_cumulative(left, sample, cell["shape"])
    table = sl.life_table(sample, width=cell["bandwidth"])
    sl.plot(table, right, show="hazard", label="Life table", band=False, color="0.65")
    draw_hazard(right, sample, cell["shape"], [cell["bandwidth"]])


def figure(fig: Figure, run: sl.Run) -> None:
    fig.set_size_inches(11, 8.4)
    (cumulative, smoothed), (hazard, survival) = fig.subplots(2, 2)
    shape, sample, tried = run.cell()["shape"], run.sample(), sorted(run.values("bandwidth"))
    draw_cumulative(cumulative, sample, shape)
    draw_hazard(smoothed, sample, shape, sorted({tried[0], tried[len(tried) // 2], tried[-1]}))

    run.plot_estimates(hazard, "bandwidth", "hazard", smooth=True, legend=False)
    rows = run.results.select("Kernel", where={"shape": shape, "n": run.cell()["n"]}).summary()
    spread = 1.96 * rows["empirical_se"]
    reach = rows["bandwidth"], rows["mean"] - spread, rows["mean"] + spread
    hazard.vlines(*reach, sl.style.color(0), lw=9, alpha=0.25, label="Mean ± 1.96 SD of the estimates")
    hazard.set_title("Noise and bias, in all samples")
    hazard.plot([], [], label="Truth", **sl.style.TRUTH)
    hazard.plot([], [], label="Theory", color=sl.style.color(0))
    hazard.legend()
    run.plot_estimates(survival, "bandwidth", "survival")
    survival.set_title("Life tables against Kaplan-Meier")


def wide(bandwidth: float) -> bool:
    return bandwidth >= 0.6


experiment = sl.Experiment(
    title="A narrow window gives a noisy hazard, and a wide one flattens its peak",
    question="How much should a hazard be smoothed?",
    model=r"\hat H(t) = \sum_{u \le t} \frac{d_u}{n_u} \qquad "
    r"\hat h(t) = \frac{1}{b} \sum_u K\left(\frac{u - t}{b}\right) \frac{d_u}{n_u}",
    prediction="The true hazard rises and then falls. What shape has its cumulative hazard?",
    order=10,
    settings={
        "shape": sl.Setting("True hazard", "hump", choices=list(SHAPES)),
        "bandwidth": sl.Setting("Bandwidth, or width of an interval", 0.3, low=0.05, high=1.2, step=0.05),
        "n": sl.Setting("Sample size", 500, low=100, high=5000, step=100),
    },
    grid={"bandwidth": [0.05, 0.1, 0.2, 0.3, 0.4, 0.6, 1.2]},
    quick_settings={"bandwidth": [0.05, 0.3, 1.2]},
    presets={"Too narrow": {"bandwidth": 0.05}, "Too wide": {"bandwidth": 1.2}, "Flat": {"shape": "flat"}},
    design=design,
    truth=truth,
    estimators={
        "Kernel": kernel,
        "Kaplan-Meier": kaplan_meier,
        "Actuarial table": lambda spells, cell: life_table(spells, cell, "actuarial"),
        "Discrete-time table": lambda spells, cell: life_table(spells, cell, "discrete"),
    },
    focus="hazard",
    labels={"hazard": f"Hazard at t = {AT}", "survival": f"Survival at t = {AT}"},
    measures=["truth", "mean", "empirical_se", "rmse", "coverage"],
    limits={"Kernel": kernel_limit},
    figure=figure,
    view=view,
    claims=[
        sl.claim("Wider windows are less noisy", "Kernel", "hazard").falls("empirical_se", "bandwidth"),
        sl.claim("Wide windows flatten the peak", "Kernel", "hazard", wide).biased("below", by=0.05),
        sl.claim("Their bands then miss the truth", "Kernel", "hazard", wide).undercovers(),
        sl.claim("Kaplan-Meier is unbiased", "Kaplan-Meier", "survival").unbiased(within=0.005),
        sl.claim(
            "A coarse discrete-time table overstates survival", "Discrete-time table", "survival", wide
        ).biased("above"),
        sl.claim("The actuarial table does better", "Actuarial table", "survival", wide).beats(
            "Discrete-time table"
        ),
    ],
    lesson=r"""
        In continuous time the raw hazard, exits $d$ over the number at risk $n$, is mostly noise. Its
        running sum, the Nelson-Aalen curve, is not, and the hazard is that curve's slope: it bends upward
        while the hazard rises, runs straight while it is constant, and bends over while it falls.

        A kernel estimate measures the slope over a window of half-width $b$. Its variance is about
        $0.6\,h(t) / (b\,n_t)$ and its bias about $b^2 h''(t) / 10$. A narrow window therefore shows bumps
        that are not there, and a wide one cuts off the peaks that are. The band allows only for the noise.

        A life table pays for wide intervals too. The discrete-time table counts somebody who is censored in
        an interval as at risk for all of it, which understates the hazard. The actuarial table counts half.
        Kaplan-Meier is the limit of both as the intervals shrink, and has nothing to tune.
        """,
    exercises=[
        "Sketch the cumulative hazard of each shape, then check with `--set shape=rising` and so on.",
        "Why does a wide window cause no bias when the hazard is flat, or rises in a straight line?",
        r"Minimise variance plus squared bias, and show that the best $b$ shrinks like $n^{-1/5}$.",
    ],
)
