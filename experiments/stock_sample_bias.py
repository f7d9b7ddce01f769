"""A sample of the spells in progress on one date holds too many long spells, and too many slow leavers."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from scipy import stats

import simlab as sl

SHAPE = "baseline.shape"
TYPES = np.arange(-2, 3)  # the values of x, equally common among new spells
CAUGHT = sl.style.color(1)
NAIVE: dict[str, dict[str, Any]] = {
    "Naive, total length": {"sampling": None, "entry": None},
    "Naive, residual": {"sampling": None, "entry": None, "time": "residual"},
}
CORRECTED: dict[str, dict[str, Any]] = {
    "Residual given elapsed": {"likelihood": "conditional"},
    "Both durations": {"likelihood": "both"},
    "Elapsed only": {"likelihood": "elapsed"},
    "Residual only": {"likelihood": "residual"},
}


def design(sampling: str, date: float, shape: float, beta: float, variance: float, n: int) -> sl.Design:
    """Spells have begun at a steady rate since date 0, and are followed to their end."""
    model = sl.MPH(sl.Weibull(shape=shape), {"x": beta}, sl.GammaFrailty(variance) if variance else None)
    stock = sl.Stock(window=date) if sampling == "stock" else None
    return sl.Design(model, n=n, covariates={"x": stats.randint(TYPES[0], TYPES[-1] + 1)}, sampling=stock)


def fit(spells: sl.Spells, cell: Mapping[str, Any], meant_for: str, **options: Any) -> sl.Fit | None:
    """Always the right model, so that only the sampling can be at fault."""
    if cell["sampling"] != meant_for:
        return None
    return (sl.fit_mph if cell["variance"] else sl.fit_ph)(spells, baseline="weibull", **options)


def naive_limit(name: str) -> Callable[..., sl.Fit | None]:
    return lambda design, **cell: sl.limit(design, lambda spells: fit(spells, cell, "stock", **NAIVE[name]))


def draw_lengths(ax: Axes, cell: Mapping[str, Any], sample: sl.Spells) -> None:
    stock = design(**{**cell, "sampling": "stock"})
    times, edges = np.linspace(0.02, 5, 100), np.linspace(0, 5, 26)
    density = sl.population_hazard(stock, times) * sl.population_survival(stock, times)
    ax.plot(times, density, label="All spells", **sl.style.TRUTH)
    ax.plot(times, sl.stock_density(stock, times), color=CAUGHT, label="Spells in progress")
    seen = np.histogram(sample.time, edges)[0] / (len(sample) * np.diff(edges))
    ax.stairs(seen, edges, fill=True, color=CAUGHT, label=f"One {cell['sampling']} sample", **sl.style.BAND)
    ax.set(
        title="How long the spells are", xlabel="Total length", ylabel="Density", xlim=(0, 5), ylim=(0, 0.9)
    )
    ax.legend(loc="upper right")


def draw_types(ax: Axes, cell: Mapping[str, Any], sample: sl.Spells) -> None:
    """People are caught in proportion to the time that they can expect to spend in the spell."""
    stay = np.array([sl.mean_duration(design(**cell), {"x": x}, window=cell["date"]) for x in TYPES])
    ax.bar(TYPES, (sample.column("x") == TYPES[:, None]).mean(axis=1), color=CAUGHT, **sl.style.BAND)
    ax.hlines(stay / stay.sum(), TYPES - 0.4, TYPES + 0.4, CAUGHT)
    ax.axhline(1 / len(TYPES), **sl.style.TRUTH)
    ax.set(title="Who is in them", xlabel="x (with β above 0, slow leavers are on the left)", ylabel="Share")


def figure(fig: Figure, run: sl.Run) -> None:
    fig.set_size_inches(11, 7.6)
    upper, lower = fig.subfigures(2, 1, squeeze=False).flat
    cell, sample = run.cell(), run.sample()
    lengths, types = upper.subplots(1, 2)
    draw_lengths(lengths, cell, sample)
    draw_types(types, cell, sample)
    left, right = lower.subplots(1, 2)
    run.plot_ranges(left, SHAPE, by="sampling")
    run.plot_ranges(right, "x", by="sampling", legend=True)
    right.set_yticklabels([])
    left.set_title("What fits find: mean, central 50% and 95%")


def view(fig: Figure, sample: sl.Spells, cell: Mapping[str, Any]) -> None:
    """Spells on a calendar. They stay where they are, and the sampling date moves across them."""
    left, right = fig.subplots(1, 2, width_ratios=[3, 2])
    length = replace(design(**{**cell, "sampling": "flow"}), n=150).simulate(0).time
    start, line, date = np.linspace(0, 10, 150), np.arange(150) % 50, cell["date"]
    caught = (start <= date) & (date < start + length) if cell["sampling"] == "stock" else start <= date
    left.hlines(line, start, start + length, "0.75", label=f"All: mean length {length.mean():.1f}")
    label = f"Sampled: mean length {length[caught].mean():.1f}" if caught.any() else "None sampled"
    left.hlines(line[caught], start[caught], (start + length)[caught], CAUGHT, lw=3.5, label=label)
    left.vlines(date, -1, 50, "black")
    left.set(title="Spells on a calendar", xlabel="Date", xlim=(0, 12), ylim=(-1, 64), yticks=[])
    left.legend(loc="upper left")
    draw_lengths(right, cell, sample)


experiment = sl.Experiment(
    title="A stock sample catches long spells; the right likelihood undoes the bias",
    question="Are the spells in progress on one date typical of all spells?",
    model=r"h(t \mid x) = a t^{a-1} e^{x\beta} \qquad f_{\text{stock}}(t) = \frac{t \, f(t)}{E[T]}",
    prediction="Take everyone who is unemployed today. Will their spells be longer or shorter than most?",
    order=100,
    settings={
        "sampling": sl.Setting("Sample", "stock", choices=["stock", "flow"]),
        "date": sl.Setting("Sampling date", 8.0, low=0.5, high=10.0, step=0.25),
        "shape": sl.Setting("Weibull shape a", 1.5, low=0.6, high=3.0, step=0.1),
        "beta": sl.Setting("True β", 0.5, low=0.0, high=1.0, step=0.1),
        "variance": sl.Setting("Frailty variance θ", 0.0, low=0.0, high=1.0, step=0.1),
        "n": sl.Setting("Sample size", 1000, low=500, high=10_000, step=500),
    },
    grid={"sampling": ["stock", "flow"], "n": [2000]},
    quick_reps=20,
    presets={"Flow sample": {"sampling": "flow"}, "Flat hazard": {"shape": 1}, "Young stock": {"date": 1}},
    design=design,
    estimators={
        "Flow sample": partial(fit, meant_for="flow"),
        **{name: partial(fit, meant_for="stock", **options) for name, options in (NAIVE | CORRECTED).items()},
    },
    parameters=[SHAPE, "x"],
    focus=SHAPE,
    labels={SHAPE: "Estimate of the Weibull shape", "x": "Estimate of β"},
    limits={name: naive_limit(name) for name in NAIVE},
    figure=figure,
    view=view,
    live=["Flow sample", "Naive, total length", "Residual given elapsed"],
    claims=[
        sl.claim(
            "Total lengths, taken as they come, overstate β",
            "Naive, total length",
            "x",
            lambda beta: beta != 0,
        ).biased("away from zero"),
        sl.claim("They also overstate the shape", "Naive, total length", SHAPE).biased("above"),
        sl.claim(
            "Residual durations, taken as whole spells, miss the shape", "Naive, residual", SHAPE
        ).undercovers(),
        sl.claim("All four stock likelihoods recover β and the shape", list(CORRECTED)).unbiased(within=0.03),
        sl.claim("Their intervals cover at about 95%", list(CORRECTED)).covers(),
        sl.claim("Both durations give a better shape than the elapsed one", "Both durations", SHAPE).beats(
            "Elapsed only"
        ),
        sl.claim("A flow sample needs no correction", "Flow sample").unbiased(within=0.02),
    ],
    lesson=r"""
        A *flow* sample takes spells as they begin. A *stock* sample takes those in progress on one date,
        and a spell twice as long is twice as likely to be caught. Once inflow has gone on for long enough,
        total lengths therefore have density $t f(t) / E[T]$, and each kind of person is weighted by
        $E[T \mid x]$: the slow leavers crowd the sample.

        The cure is the likelihood of what was really observed. With elapsed duration $e$ and residual $r$:

        | Observed | Likelihood, given $x$ |
        |---|---|
        | Residual given elapsed | $f(e + r) / S(e)$ |
        | Both durations | $f(e + r) / E[T]$ |
        | Elapsed only | $S(e) / E[T]$ |
        | Residual only | $S(r) / E[T]$ |

        The last three need a constant inflow, and here also allow for its having begun at date 0. The first
        is delayed entry, and assumes nothing about inflow. One duration alone carries much less information
        about the shape, because $S(t) / E[T]$ falls with $t$ whatever the hazard does.
        """,
    exercises=[
        r"Show that the mean total length in a steady stock is $E[T] + \text{Var}(T) / E[T]$.",
        "Run the experiment with `--set shape=1`. Why does one naive fit now find the truth?",
        "A recession doubled the inflow last year. Which of the four likelihoods can you still trust?",
        "Add frailty with `--set variance=0.5`. Which likelihoods can tell it from duration dependence?",
    ],
)
