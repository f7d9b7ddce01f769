"""Estimates against the truth, a row for each estimator: one with its interval, or many in a pile.

As in every figure, the truth is a dashed black line and the theoretical limit a solid one.
"""

import textwrap
from collections.abc import Iterable
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from simlab.classroom.sample_picture import TITLES_STAY
from simlab.experiment.run import Run
from simlab.report.style import TRUTH, color, literal, marker
from simlab.study.performance import known, size_of

Span = tuple[float, float]
Line = dict[str, Any]
DRAWS = ("estimate", "lower", "upper", "p_value")
SIZE = (9.2, 3.7)
BINS, TEST_BINS = 60, 20
PILE_HEIGHT = 0.85  # of a row


def lines_of(run: Run, parameter: str) -> list[Line]:
    """The summary and the `draws` of each estimator that gives this parameter, or has only failed."""
    estimates, summary = run.results.estimates, run.summary
    columns = {name: estimates[name].to_numpy() for name in ("estimator", "parameter", *DRAWS)}
    lines = [dict(zip(summary.columns, values, strict=True)) for values in summary.to_numpy(object)]
    for line in lines:
        own = (columns["estimator"] == line["estimator"]) & (columns["parameter"] == line["parameter"])
        line["draws"] = {name: known(columns[name][own]) for name in DRAWS}
    return [line for line in lines if line["parameter"] in (parameter, "")]


def is_test(lines: list[Line]) -> bool:
    """Whether the lines are those of a test, which is shown by its p-value."""
    return any(len(line["draws"]["p_value"]) and not line["intervals"] for line in lines)


def natural_span(run: Run, parameter: str, landmarks: Iterable[float] = ()) -> Span:
    """An axis that holds the truth, the limits, the `landmarks` and the bulk of the estimates."""
    lines, points = lines_of(run, parameter), [*landmarks]
    if is_test(lines):
        return 0.0, 1.0
    for line in lines:
        points += [line["truth"], line.get("limit", np.nan)]
        if len(values := line["draws"]["estimate"]):
            first, middle, third = np.quantile(values, [0.25, 0.5, 0.75])
            reach = 2.6 * (third - first) if len(values) >= 20 else 0.8 * line["interval_length"]
            points += [middle, middle - reach, middle + reach]
    finite = [point for point in points if np.isfinite(point)] or [0.0, 1.0]
    low, high = min(finite), max(finite)
    margin = 0.06 * (high - low) or 0.5 * abs(high) or 1.0
    return float(f"{low - margin:.6g}"), float(f"{high + margin:.6g}")


@TITLES_STAY
def estimates_figure(run: Run, parameter: str, span: Span | None = None) -> Figure:
    """The estimates of a run in one cell, on an axis from `span[0]` to `span[1]`."""
    figure = Figure(figsize=SIZE)
    ax = figure.add_axes((0.2, 0.16, 0.59, 0.74))  # by hand: a layout engine would double the drawing time
    span, lines = span or natural_span(run, parameter), lines_of(run, parameter)
    testing, single = is_test(lines), run.results.manifest["reps"] == 1
    ax.set(xlim=span, ylim=(max(len(lines), 1) - 0.5, -0.5))
    ax.yaxis.set_visible(False)
    lettering: dict[str, Any] = {"va": "center", "fontsize": 13 if len(lines) < 6 else 10.5}
    draws = [line["draws"]["p_value" if testing else "estimate"] for line in lines]
    piles = _piles(draws, span, run.results.manifest["reps"], testing)
    for row, line in enumerate(lines):
        index = list(run.experiment.estimators).index(line["estimator"])
        values = draws[row]
        if single:
            _draw_interval(ax, row, index, values, line, span)
        else:
            _draw_pile(ax, row, index, piles[row], span)
        _mark_strays(ax, row, values, span)
        ends = [row - 0.5, row + 0.5]
        ax.plot([size_of(run.results.level) if testing else line["truth"]] * 2, ends, zorder=3, **TRUTH)
        ax.plot([np.nan if testing else line.get("limit", np.nan)] * 2, ends, color=color(index), lw=2.5)
        name = literal(textwrap.fill(line["estimator"], 17 if len(lines) < 6 else 22))
        ax.text(-0.02, row, name, ha="right", transform=ax.get_yaxis_transform(), **lettering)
        figures = _one_figure(values, testing) if single else _many_figures(line, testing)
        ax.text(1.03, row, figures, transform=ax.get_yaxis_transform(), **lettering)
    ax.set_xlabel("p-value" if testing else literal(run.label(parameter)), fontsize=13)
    ax.spines["left"].set_visible(False)
    ax.locator_params(axis="x", nbins=7)
    _add_key(ax, lines, f"{size_of(run.results.level):.0%} level" if testing else None)
    return figure


def _draw_interval(ax: Axes, row: int, index: int, values: np.ndarray, line: Line, span: Span) -> None:
    ends = np.append(line["draws"]["lower"], line["draws"]["upper"]).clip(*span)
    ax.plot(ends, np.full(len(ends), row), color=color(index), lw=7, alpha=0.4, solid_capstyle="butt")
    ax.plot(values, np.full(len(values), row), marker(index), color=color(index), ms=12, mec="white")


def _piles(draws: list[np.ndarray], span: Span, reps: int, testing: bool) -> list[np.ndarray]:
    """Histograms that grow to a height of 1 as samples come in. Those of tests share one scale."""
    counts = [np.histogram(values, TEST_BINS if testing else BINS, span)[0] for values in draws]
    tops = [max(each.max(), 1) for each in counts]
    return [
        each / (max(tops) if testing else top) * len(values) / reps
        for each, top, values in zip(counts, tops, draws, strict=True)
    ]


def _draw_pile(ax: Axes, row: int, index: int, heights: np.ndarray, span: Span) -> None:
    floor, edges = row + 0.45, np.linspace(*span, len(heights) + 1)
    outline = floor - PILE_HEIGHT * np.append(heights, 0)
    ax.fill_between(edges, outline, floor, step="post", color=color(index), alpha=0.55, linewidth=0)
    ax.plot(span, [floor, floor], color="0.8", lw=0.8)


def _mark_strays(ax: Axes, row: int, values: np.ndarray, span: Span) -> None:
    """The axis stays put, so estimates beyond it are counted at its ends."""
    below, above = (values < span[0]).sum(), (values > span[1]).sum()
    for count, text, end, side in ((below, "← {}", 0, "left"), (above, "{} →", 1, "right")):
        if count:
            ax.text(span[end], row, text.format(count if len(values) > 1 else ""), ha=side, va="center")


def _one_figure(values: np.ndarray, testing: bool) -> str:
    if not len(values):
        return "failed"
    if testing:
        return "p < 0.001" if values[0] < 0.001 else f"p = {values[0]:.3f}"
    return shown(values[0])


def _many_figures(line: Line, testing: bool) -> str:
    if not line["replications"]:
        return "all failed"
    if testing:
        return f"rejects {line['rejection']:.0%}"
    coverage = f"\ncovers {line['coverage']:.0%}" if np.isfinite(line["coverage"]) else ""
    return f"mean {shown(line['mean'])}{coverage}"


def _add_key(ax: Axes, lines: list[Line], level: str | None) -> None:
    handles = []
    if level or any(np.isfinite(line["truth"]) for line in lines):
        handles.append(Line2D([], [], label=level or "Truth", **TRUTH))
    if not level and any(np.isfinite(line.get("limit", np.nan)) for line in lines):
        handles.append(Line2D([], [], label="Limit in theory", color="0.45", lw=2.5))
    if handles:
        ax.legend(handles=handles, loc="lower center", bbox_to_anchor=(0.5, 0.99), ncols=2, fontsize=12)


def shown(number: float) -> str:
    """A number as a class can take it in.

    >>> shown(0.61234), shown(-0.0004), shown(0.0312), shown(12345.6)
    ('0.61', '-0.0004', '0.031', '1.23e+04')
    """
    return f"{number:.2g}" if abs(number) < 0.1 else f"{number:.2f}" if abs(number) < 100 else f"{number:.3g}"
