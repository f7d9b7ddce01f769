"""A picture of one sample: the experiment's own `view`, or one that suits any sample."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import AutoLocator

from simlab.data.frames import as_frame
from simlab.data.spells import Spells
from simlab.estimate.curves.kaplan_meier import kaplan_meier
from simlab.experiment.declaration import Experiment
from simlab.report.style import color, literal, marker, new_figure

SIZE = (9.2, 4.3)  # inches: small, so that the lettering is large once the page has stretched it
SPELLS_SHOWN = 24
LEGEND_LINES = 4.5  # left free above the spells
POINTS_SHOWN = 500
GREY = "0.6"
# Searching for the place of a title, even an empty one, takes a fifth of the drawing time.
TITLES_STAY = rc_context({"axes.titley": 1.0})


@TITLES_STAY
def sample_figure(experiment: Experiment, sample: Any, revealed: bool = True) -> Figure:
    """The sample of an experiment that has one cell. Until the answer is `revealed`, only the raw data."""
    figure = new_figure(*SIZE) if revealed else new_figure(SIZE[0], 3.7)
    if revealed and experiment.view:
        experiment.view(figure, sample, experiment.cells[0])
    elif isinstance(sample, Spells):
        axes = figure.subplots(1, 2 if revealed else 1, squeeze=False)[0]
        draw_spells(axes[0], sample)
        if revealed:
            draw_survival(axes[1], sample)
    else:
        draw_frame(figure, as_frame(sample).select_dtypes("number"))
    for axis in (axis for ax in figure.axes for axis in (ax.xaxis, ax.yaxis)):
        if isinstance(ticks := axis.get_major_locator(), AutoLocator):
            ticks.set_params(nbins=6, steps=[1, 2, 5, 10])  # few ticks are quicker to read and to draw
    return figure


def draw_spells(ax: Axes, spells: Spells) -> None:
    """The first few spells as lines, with what is known of their entry, treatment and end."""
    line = np.arange(len(spells)) if spells.id is None else spells.id
    few = spells.take(line < SPELLS_SHOWN)
    line, end = line[line < SPELLS_SHOWN], _horizon(spells)
    entry = np.zeros(len(few)) if few.entry is None else few.entry
    last = np.array([time == few.time[line == own].max() for own, time in zip(line, few.time, strict=True)])

    if few.cluster is not None:
        ax.barh(line[last & (few.cluster % 2 == 0)], 2 * end, 1, color="0.93", label="One cluster")
    if few.entry is not None and few.id is None:
        ax.hlines(line, 0, entry, GREY, ":", linewidth=1.5, label="Before entry")
    ax.hlines(line, entry, few.time, GREY)
    if few.treated_at is not None:
        start = np.clip(few.treated_at, entry, few.time)
        ax.hlines(line, start, few.time, color(2), linewidth=4.5, label="Treated")
    if few.upper is not None:
        seen = few.event
        ax.hlines(line[seen], few.time[seen], few.upper[seen], color(0), linewidth=4.5, label="Exit in here")
    else:
        for code, name in enumerate(few.causes or ["Exit"]):
            own = few.event if few.cause is None else few.cause == code + 1
            ax.plot(few.time[own], line[own], marker(code), color=color(code), label=literal(name))
    censored = last & ~few.event
    if not spells.event.all():
        ax.plot(few.time[censored], line[censored], "o", color="0.3", mfc="white", label="Censored")
    ax.set(xlim=(0, end), ylim=(SPELLS_SHOWN - 0.4, -LEGEND_LINES), yticks=[], xlabel="Duration")
    ax.set_title(f"The first {line.max() + 1} spells")
    ax.legend(loc="upper left", ncols=3, handlelength=1.2, columnspacing=1, borderaxespad=0, frameon=False)


def draw_survival(ax: Axes, spells: Spells) -> None:
    """Kaplan-Meier curves, for low and high values of the first covariate where there is one."""
    times = np.linspace(0, _horizon(spells), 400)
    exit_by = spells.time if spells.upper is None else np.where(spells.event, spells.upper, spells.time)
    columns = {"time": exit_by, "event": spells.event, "entry": spells.entry, "weights": spells.weights}
    given = {role: values for role, values in columns.items() if values is not None}
    for index, (label, rows) in enumerate(_halves(spells)):
        if rows.sum() > 1 and spells.event[rows].any():
            part = {role: values[rows] for role, values in given.items()}
            curve = kaplan_meier(Spells.from_frame(part, **{role: role for role in given}))
            ax.step(times, curve.survival(times), where="post", color=color(index + 3), label=literal(label))
    ax.set(xlim=times[[0, -1]], ylim=(0, 1.02), xlabel="Duration", ylabel="Share still in the spell")
    ax.set_title("Kaplan-Meier")
    if ax.lines:
        ax.legend(loc="upper right")


def draw_frame(figure: Figure, frame: pd.DataFrame) -> None:
    """The outcome (`y`, or else the first column) against the first covariate, and its distribution."""
    outcome = "y" if "y" in frame else frame.columns[0]
    y, others = frame[outcome].to_numpy(float), frame.columns.difference([outcome], sort=False)
    covariates = [name for name in others if name not in ("censored", "left", "right", "exposure")]
    x = frame[covariates[0]].to_numpy(float) if covariates else np.arange(len(y))
    censored = frame["censored"].to_numpy() != 0 if "censored" in frame else np.zeros(len(y), bool)
    points, counts = figure.subplots(1, 2, sharey=True, width_ratios=[2, 1])
    edges = _edges(y[np.isfinite(y)])
    heights = np.histogram(y, edges)[0] / len(y)
    counts.stairs(heights, edges, orientation="horizontal", fill=True, color=color(0), alpha=0.6)
    counts.set(xlabel="Share of the sample", xlim=(0, min(1, 2 * heights.max())))
    for index, (label, rows) in enumerate({"Observed": ~censored, "Censored": censored}.items()):
        shown = rows & (np.arange(len(y)) < POINTS_SHOWN)
        points.plot(x[shown], y[shown], marker(index), color=color(index), ms=4, alpha=0.6, label=label)
    points.set(xlabel=literal(covariates[0]) if covariates else "Row", ylabel=literal(outcome))
    points.set_title(f"The first {min(len(y), POINTS_SHOWN)} observations")
    if "censored" in frame:
        points.legend(loc="upper left")


def _horizon(spells: Spells) -> float:
    """Where the time axis ends: past most spells, however long the tail."""
    return 1.25 * float(np.quantile(spells.time, 0.85)) or float(spells.time.max()) or 1.0


def _halves(spells: Spells) -> Iterator[tuple[str, np.ndarray]]:
    if not spells.names or np.ptp(spells.x[:, 0]) == 0:
        yield "All", np.ones(len(spells), bool)
        return
    x = spells.x[:, 0]
    high = x > np.median(x) if np.median(x) < x.max() else x == x.max()
    yield f"Low {spells.names[0]}", ~high
    yield f"High {spells.names[0]}", high


def _edges(values: np.ndarray) -> np.ndarray:
    """Bins for a histogram; counts get whole bins."""
    if np.array_equal(values, values.round()):
        width = max(1, np.ceil(np.ptp(values) / 40))
        return np.arange(values.min() - 0.5, values.max() + width, width)
    return np.histogram_bin_edges(values, 25)
