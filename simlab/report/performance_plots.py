"""The standard pictures of a simulation study (Morris, White and Crowther 2019).

Each takes `Results`; narrow them first with `results.select(...)`. A plot on one axis takes `ax=` and returns
the axis. A plot with a panel for each cell takes `figure=` and returns the figure.
"""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from simlab.errors import InputError, check_choice
from simlab.report.panels import Series, add_legend, draw_along, draw_histograms, interval
from simlab.report.style import BAND, TRUTH, color, literal, marker, pyplot_figure, styled
from simlab.study.cells import Cell, as_text, settings_text
from simlab.study.performance import MEASURES, groups, ideal, split
from simlab.study.results import Results
from simlab.study.wording import capitalised, for_parameter, in_words, percent

MOST_PANELS = 48
MOST_LINES = 200
MOST_INTERVALS = 1000  # in one zip; more could not be told apart


@styled()
def plot_performance(
    results: Results,
    measure: str = "bias",
    along: str | None = None,
    parameter: str | None = None,
    ax: Axes | None = None,
) -> Axes:
    """A measure against one setting, with Monte Carlo bands: a line for each estimator and other setting."""
    results = _one_parameter(results, parameter, measure)
    summary, varying = results.summary(), results.varying
    if along is None and not results.settings:
        raise InputError("This study has no settings to draw along. Use plot_lollipop.")
    along = along or (varying or results.settings)[0]
    check_choice("setting", along, results.settings)
    others = [name for name in varying if name != along]
    curves = list(groups(summary, ["estimator", *others]))
    _check_size(len(curves), MOST_PANELS, "lines")
    series = [
        Series(
            ", ".join(filter(None, [name, settings_text(dict(zip(others, rest, strict=True)))])),
            index,
            summary.iloc[rows],
        )
        for index, ((name, *rest), rows) in enumerate(curves)
    ]
    ax = ax or pyplot_figure().add_subplot()
    draw_along(ax, series, along, measure)
    _mark_target(ax.axhline, results, measure)
    ax.set(xlabel=literal(along), ylabel=_axis_name(results, measure))
    add_legend(ax)
    return ax


def plot_power(
    results: Results, along: str | None = None, parameter: str | None = None, ax: Axes | None = None
) -> Axes:
    """Power curves: the rejection rate against a setting, with the nominal size dashed."""
    ax = plot_performance(results, "rejection", along, parameter, ax)
    ax.set_ylim(-0.02, 1.02)
    return ax


@styled()
def plot_lollipop(
    results: Results, measure: str = "bias", parameter: str | None = None, ax: Axes | None = None
) -> Axes:
    """A stick from the ideal value to the measure for each cell and estimator, with its 95% interval."""
    results = _one_parameter(results, parameter, measure)
    summary, varying = results.summary(), results.varying
    _check_size(len(summary), MOST_LINES, "sticks")
    ax = ax or pyplot_figure(8, 1.4 + 0.22 * (len(summary) + len(results.cells))).add_subplot()
    step = len(results.estimators) + 1
    cell = _cell_numbers(results, summary)
    start = _mark_target(ax.axvline, results, measure)
    for index, name, rows in _by_estimator(results, summary):
        y, value = cell[rows.index] * step + index, rows[measure]
        ax.hlines(y, start, value, color(index), linewidth=1.2)
        ax.hlines(y, *interval(rows, measure), color(index), linewidth=7, alpha=0.3)
        ax.plot(value, y, marker(index), color=color(index), label=literal(name))
    middles = np.arange(len(results.cells)) * step + step / 2 - 1
    ax.set_yticks(middles, [_cell_name(each, varying) for each in results.cells])
    ax.set(xlabel=_axis_name(results, measure), ylim=(len(results.cells) * step - 1, -1))
    ax.grid(False)
    ax.legend(loc="upper left", bbox_to_anchor=(1, 1))
    return ax


@styled()
def plot_nested_loop(
    results: Results, measure: str = "bias", parameter: str | None = None, ax: Axes | None = None
) -> Axes:
    """A whole factorial study in one picture: the cells side by side, above steps for their settings."""
    results = _one_parameter(results, parameter, measure)
    summary, varying = results.summary(), results.varying
    levels = {name: list(dict.fromkeys(cell.labels[name] for cell in results.cells)) for name in varying}
    codes = np.array([[levels[name].index(cell.labels[name]) for cell in results.cells] for name in varying])
    order = np.lexsort(codes[::-1]) if varying else np.zeros(1, int)
    edges, cell = np.arange(len(order) + 1) + 0.5, _cell_numbers(results, summary)
    ax = ax or pyplot_figure(10, 4 + 0.5 * len(varying)).add_subplot()
    for index, name, rows in _by_estimator(results, summary):
        heights = np.full((3, len(order)), np.nan)
        heights[:, cell[rows.index]] = rows[measure], *interval(rows, measure)
        value, lower, upper = np.repeat(heights[:, order], 2, axis=1)
        x = np.repeat(edges, 2)[1:-1]
        ax.fill_between(x, lower, upper, color=color(index), **BAND)
        ax.plot(x, value, color=color(index), linewidth=1.6, label=literal(name))
    _mark_target(ax.axhline, results, measure)
    bottom, top = ax.get_ylim()
    ax.set_yticks([tick for tick in ax.get_yticks() if bottom <= tick <= top])
    lane = 0.17 * (top - bottom)
    for position, name in enumerate(varying, start=1):
        floor = bottom - position * lane
        steps = floor + 0.45 * lane * codes[position - 1, order] / (len(levels[name]) - 1)
        ax.stairs(steps, edges, baseline=None, color="0.4", linewidth=1.2)
        title = f"{name}: {', '.join(map(as_text, levels[name]))}"
        ax.text(edges[0], floor + 0.55 * lane, literal(title), fontsize=10, color="0.25", clip_on=True)
    ax.set(xticks=[], xlabel="Cells", ylabel=_axis_name(results, measure))
    ax.set_ylim(bottom - (len(varying) + 0.2) * lane, top)
    ax.legend(loc="upper left", bbox_to_anchor=(1, 1))
    return ax


@styled()
def plot_zip(results: Results, parameter: str | None = None, figure: Figure | None = None) -> Figure:
    """Every confidence interval, ranked by how far it is from missing the truth.

    With right coverage the colour changes at the dashed level. A lopsided top shows bias, and a symmetric one
    that starts too low shows standard errors that are too small.
    """
    results = _one_parameter(results, parameter, "coverage")
    estimates = results.estimates.dropna(subset=["lower", "upper", "truth"])
    names, varying = list(estimates["estimator"].unique()), results.varying
    _check_size(len(results.cells) * len(names), MOST_PANELS, "panels")
    figure = figure or pyplot_figure(1.2 + 3 * len(names), 1.2 + 2.3 * len(results.cells))
    axes = figure.subplots(len(results.cells), len(names), squeeze=False, sharex="row", sharey=True)
    for (*labels, name), draws in split(estimates, [*results.settings, "estimator"]):
        cell = results.cell_of(dict(zip(results.settings, labels, strict=True)))
        ax = axes[results.cells.index(cell), names.index(name)]
        _draw_zip(ax, draws.estimate, draws.lower, draws.upper, draws.truth, results.level)
        heading = f"{literal(name)}: {draws.covers(draws.truth).mean():.1%}"
        ax.set_title(f"{heading}\n{_cell_name(cell, varying)}".strip(), fontsize=11)
    figure.supxlabel(f"{percent(results.level)} intervals{_for_parameter(results)}, less the truth")
    figure.supylabel("Centile of distance from the truth")
    keys = [Line2D([], [], color=color(index), label=text) for index, text in enumerate(("Covers", "Misses"))]
    figure.legend(handles=keys, loc="outside upper right", ncols=2)
    return figure


@styled()
def plot_sampling_distribution(
    results: Results, parameter: str | None = None, figure: Figure | None = None
) -> Figure:
    """Histograms of the estimates against the truth, a panel for each cell."""
    results = _one_parameter(results, parameter, "mean")
    _check_size(len(results.cells), MOST_PANELS, "panels")
    columns = min(len(results.cells), 3)
    rows = -(-len(results.cells) // columns)
    figure = figure or pyplot_figure(1.5 + 3.5 * columns, 0.8 + 2.8 * rows)
    keys: dict[Any, Any] = {}
    for position, cell in enumerate(results.cells, start=1):
        ax = figure.add_subplot(rows, columns, position)
        estimates = results.select(where=cell.labels).estimates
        estimates = estimates[np.isfinite(estimates["estimate"])]
        drawn = _by_estimator(results, estimates)
        draw_histograms(ax, [(Series(name, i, each), each["estimate"].to_numpy()) for i, name, each in drawn])
        ax.set_title(_cell_name(cell, results.varying), fontsize=11)
        keys |= {handle.get_label(): handle for handle in ax.get_legend_handles_labels()[0]}
    truth = [Line2D([], [], label="Truth", **TRUTH)] if results.estimates["truth"].notna().any() else []
    figure.legend(handles=[*keys.values(), *truth], loc="outside upper right", ncols=min(len(keys) + 1, 5))
    figure.supxlabel(f"Estimates{_for_parameter(results)}")
    return figure


def _draw_zip(
    ax: Axes, estimate: np.ndarray, lower: np.ndarray, upper: np.ndarray, truth: np.ndarray, level: float
) -> None:
    # In units of the interval's reach on that side: |z| / 1.96 for a Wald interval, but it needs no SE.
    with np.errstate(all="ignore"):
        distance = (truth - estimate) / (np.where(truth > estimate, upper, lower) - estimate)
    ranks = np.unique(np.linspace(0, len(estimate) - 1, MOST_INTERVALS).round().astype(int))
    shown = np.argsort(np.nan_to_num(np.abs(distance)))[ranks]
    low, high = (lower - truth)[shown], (upper - truth)[shown]
    colors = [color(int(missed)) for missed in (low > 0) | (high < 0)]
    ax.hlines(100 * (ranks + 1) / len(estimate), low, high, colors, linewidth=0.6)
    ax.axvline(0, color="white", linewidth=1)
    ax.axhline(100 * level, **TRUTH)
    ax.grid(False)


def _one_parameter(results: Results, parameter: str | None, measure: str) -> Results:
    """The results for the named parameter, or for the first that has the measure."""
    check_choice("measure", measure, MEASURES)
    summary = results.select(parameter=parameter).summary().dropna(subset=measure)
    if summary.empty:
        raise InputError(f"These results give no {in_words(measure)}. See results.summary() and .failures.")
    chosen = summary["parameter"].iloc[0]
    return results.select(list(summary.loc[summary["parameter"] == chosen, "estimator"].unique()), chosen)


def _mark_target(line: Any, results: Results, measure: str) -> float:
    """Draw the value that a perfect estimator would have, where there is one, and return it."""
    if (target := ideal(measure, results.level)) is not None:
        line(target, **TRUTH)
    return target or 0.0


def _by_estimator(results: Results, frame: pd.DataFrame) -> Iterator[tuple[int, str, pd.DataFrame]]:
    return ((index, name, frame[frame["estimator"] == name]) for index, name in enumerate(results.estimators))


def _cell_numbers(results: Results, summary: pd.DataFrame) -> np.ndarray:
    numbers = {cell.key: number for number, cell in enumerate(results.cells)}
    return np.array([numbers[results.cell_of(row).key] for row in summary.to_dict("records")])


def _cell_name(cell: Cell, settings: Sequence[str]) -> str:
    return literal(settings_text({name: cell.labels[name] for name in settings}))


def _axis_name(results: Results, measure: str) -> str:
    return capitalised(in_words(measure)) + _for_parameter(results)


def _for_parameter(results: Results) -> str:
    return literal(for_parameter(results.estimates["parameter"].iloc[0]))


def _check_size(count: int, most: int, what: str) -> None:
    if count > most:
        raise InputError(
            f"That would be {count:,} {what}, and {most} can be read. "
            "Narrow the results with .select(where=...), or use plot_nested_loop."
        )
