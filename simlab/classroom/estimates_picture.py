"""Estimates against the truth, a row for each estimator: one with its interval, or many in a pile.

As in every figure, the truth is a dashed black line and the theoretical limit a solid one.
"""

import textwrap
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from simlab.report.style import TRUTH, color, literal, marker
from simlab.run import Run
from simlab.study.performance import known, size_of

Span = tuple[float, float]
SIZE = (9.2, 3.7)
BINS = 60
PILE_HEIGHT = 0.85  # of a row


def lines_of(run: Run, parameter: str) -> list[dict[str, Any]]:
    """The summary of each estimator that gives this parameter, or that has only failed."""
    return run.summary[run.summary["parameter"].isin([parameter, ""])].to_dict("records")


def is_test(run: Run, parameter: str) -> bool:
    """Whether the parameter is a test, which is shown by its p-value."""
    return bool(_rows(run, parameter)["p_value"].notna().any())


def natural_span(run: Run, parameter: str, landmarks: Iterable[float] = ()) -> Span:
    """An axis that holds the truth, the limits, the `landmarks` and the bulk of the estimates."""
    if is_test(run, parameter):
        return 0.0, 1.0
    rows, points = _rows(run, parameter), [*landmarks]
    for line in lines_of(run, parameter):
        own = rows[rows["estimator"] == line["estimator"]]
        points += [line["truth"], line.get("limit", np.nan)]
        if len(values := known(own["estimate"].to_numpy())):
            first, middle, third = np.quantile(values, [0.25, 0.5, 0.75])
            widths = known((own["upper"] - own["lower"]).to_numpy())
            reach = max(2.2 * (third - first), 0.8 * np.median(widths) if len(widths) else 0)
            points += [middle - reach, middle + reach]
    finite = [point for point in points if np.isfinite(point)] or [0.0, 1.0]
    low, high = min(finite), max(finite)
    margin = 0.06 * (high - low) or 0.5 * abs(high) or 1.0
    return float(f"{low - margin:.6g}"), float(f"{high + margin:.6g}")


def estimates_figure(run: Run, parameter: str, span: Span | None = None) -> Figure:
    """The estimates of a run in one cell, on an axis from `span[0]` to `span[1]`."""
    figure = Figure(figsize=SIZE)
    ax = figure.add_axes((0.2, 0.16, 0.59, 0.74))  # by hand: a layout engine would double the drawing time
    span, lines, rows = span or natural_span(run, parameter), lines_of(run, parameter), _rows(run, parameter)
    testing, single = is_test(run, parameter), run.results.manifest["reps"] == 1
    lettering: dict[str, Any] = {"va": "center", "fontsize": 13 if len(lines) < 6 else 10.5}
    for row, line in enumerate(lines):
        own = rows[rows["estimator"] == line["estimator"]]
        index = list(run.experiment.estimators).index(line["estimator"])
        values = known(own["p_value" if testing else "estimate"].to_numpy())
        if single:
            _draw_interval(ax, row, index, values, own, span)
        else:
            _draw_pile(ax, row, index, values, span, len(values) / run.results.manifest["reps"])
        _mark_strays(ax, row, values, span)
        ends = [row - 0.5, row + 0.5]
        ax.plot([size_of(run.results.level) if testing else line["truth"]] * 2, ends, **TRUTH)
        ax.plot([np.nan if testing else line.get("limit", np.nan)] * 2, ends, color=color(index), lw=2.5)
        name = literal(textwrap.fill(line["estimator"], 17 if len(lines) < 6 else 22))
        ax.text(-0.02, row, name, ha="right", transform=ax.get_yaxis_transform(), **lettering)
        figures = _one_figure(values, testing) if single else _many_figures(line, testing)
        ax.text(1.03, row, figures, transform=ax.get_yaxis_transform(), **lettering)
    ax.set(xlim=span, ylim=(max(len(lines), 1) - 0.5, -0.5), yticks=[])
    ax.set_xlabel("p-value" if testing else literal(run.label(parameter)), fontsize=13)
    ax.spines["left"].set_visible(False)
    ax.locator_params(axis="x", nbins=7)
    _add_key(ax, lines, f"{size_of(run.results.level):.0%} level" if testing else None)
    return figure


def _rows(run: Run, parameter: str) -> pd.DataFrame:
    estimates = run.results.estimates
    return estimates[estimates["parameter"] == parameter]


def _draw_interval(ax: Axes, row: int, index: int, values: np.ndarray, own: pd.DataFrame, span: Span) -> None:
    ends = own[["lower", "upper"]].to_numpy().ravel().clip(*span)
    ax.plot(ends, np.full(len(ends), row), color=color(index), lw=7, alpha=0.4, solid_capstyle="butt")
    ax.plot(values, np.full(len(values), row), marker(index), color=color(index), ms=12, mec="white")


def _draw_pile(ax: Axes, row: int, index: int, values: np.ndarray, span: Span, progress: float) -> None:
    """A histogram that stands on the floor of its row, and grows to its full height as samples come in."""
    counts, edges = np.histogram(values, 20 if span == (0, 1) else BINS, span)
    floor, heights = row + 0.45, PILE_HEIGHT * progress * counts / max(counts.max(), 1)
    ax.stairs(floor - heights, edges, baseline=floor, fill=True, color=color(index), alpha=0.55)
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


def _many_figures(line: Mapping[str, Any], testing: bool) -> str:
    if not line["replications"]:
        return "all failed"
    if testing:
        return f"rejects {line['rejection']:.0%}"
    coverage = f"\ncovers {line['coverage']:.0%}" if np.isfinite(line["coverage"]) else ""
    return f"mean {shown(line['mean'])}{coverage}"


def _add_key(ax: Axes, lines: list[dict[str, Any]], level: str | None) -> None:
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
