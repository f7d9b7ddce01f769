"""The panels of which experiments' figures are made. Each draws rows of a study's summary on one axis."""

import textwrap
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from numpy.typing import ArrayLike

from simlab.report.style import BAND, TRUTH, color, literal, marker
from simlab.study.cells import as_text, is_number, settings_text
from simlab.study.performance import Z95

THEORY: dict[str, Any] = {"linewidth": 1.8}


@dataclass(frozen=True)
class Series:
    """Summary rows that share a colour and a marker, and what theory says of them: (setting, value) pairs."""

    label: str
    index: int
    rows: pd.DataFrame
    theory: Sequence[tuple[Any, float]] = ()


def interval(rows: pd.DataFrame, measure: str) -> tuple[np.ndarray, np.ndarray]:
    """The 95% Monte Carlo interval of a measure: Wilson's for a rate, else ± 1.96 MCSE."""
    if f"{measure}_lower" in rows:
        return rows[f"{measure}_lower"].to_numpy(), rows[f"{measure}_upper"].to_numpy()
    reach = Z95 * rows.get(f"{measure}_mcse", 0.0)
    return (rows[measure] - reach).to_numpy(), (rows[measure] + reach).to_numpy()


def draw_simulated(
    ax: Axes, x: ArrayLike, value: ArrayLike, lower: ArrayLike, upper: ArrayLike, index: int, label: str
) -> None:
    """Simulated values as markers, joined by the band of their Monte Carlo intervals."""
    if np.size(x) > 1:
        ax.fill_between(x, lower, upper, color=color(index), **BAND)
    _draw_points(ax, x, value, lower, upper, index, label)


def draw_along(
    ax: Axes, series: Sequence[Series], along: str, measure: str, reference: Sequence[tuple[Any, float]] = ()
) -> None:
    """A measure against a setting, with each series' theory and a dashed `reference` such as the truth."""
    values = list(dict.fromkeys(value for each in series for value in each.rows[along]))
    continuous = len(values) > 1 and all(map(is_number, values))
    if continuous:
        _draw_curves(ax, series, along, measure, reference)
    else:
        _draw_groups(ax, series, along, measure, reference, values)


def draw_ranges(ax: Axes, estimates: Sequence[tuple[Series, np.ndarray]]) -> None:
    """A line for each estimator: the central 95% and 50% of estimates, mean, limit and truth."""
    for line, (each, values) in enumerate(estimates):
        if len(values):
            low, first, third, high = np.quantile(values, [0.025, 0.25, 0.75, 0.975])
            ax.hlines([line, line], [low, first], [high, third], color(each.index), lw=[1.5, 8], alpha=0.45)
            ax.plot(values.mean(), line, marker(each.index), color=color(each.index), markersize=7)
        for _, limit in each.theory:
            # Drawn by plot, since a legend keeps clear of such lines and does not see those of vlines.
            ends = line - 0.3, line + 0.3
            ax.plot([limit, limit], ends, color=color(each.index), solid_capstyle="butt", **THEORY)
        ax.vlines(each.rows["truth"], line - 0.5, line + 0.5, **TRUTH)
    ax.set_yticks(range(len(estimates)), [literal(each.label) for each, _ in estimates])
    ax.set_ylim(max(len(estimates), 1) - 0.5, -0.5)
    ax.tick_params(axis="y", length=0)
    ax.grid(False)


def draw_histograms(ax: Axes, estimates: Sequence[tuple[Series, np.ndarray]]) -> None:
    """Sampling distributions on common bins, with each estimator's limit and the truth."""
    drawn = [(each, values) for each, values in estimates if len(values)]
    if not drawn:
        return
    # A few wild estimates would squeeze all others into one bin, so the axis leaves out the far tails.
    ends = np.array([np.quantile(values, [0.002, 0.998], method="nearest") for _, values in drawn])
    count = int(np.clip(2 * np.sqrt(len(drawn[0][1])), 10, 60))
    edges = np.histogram_bin_edges(ends, bins=count)
    for each, values in drawn:
        density = np.histogram(values, edges)[0] / (len(values) * np.diff(edges))
        ax.stairs(density, edges, fill=True, color=color(each.index), alpha=0.4, label=literal(each.label))
        for _, limit in each.theory:
            ax.axvline(limit, color=color(each.index), **THEORY)
    for truth in {truth for each, _ in drawn for truth in each.rows["truth"].dropna()}:
        ax.axvline(truth, **TRUTH)
    ax.set_ylabel("Density")


def name_panel(ax: Axes, series: Sequence[Series], label: str, settings: Sequence[str]) -> None:
    """Label the horizontal axis, adding those of the `settings` that this panel holds at one value."""
    if not series:
        ax.text(0.5, 0.5, "Nothing to show\nat these settings", ha="center", transform=ax.transAxes)
    values = {name: {value for each in series for value in each.rows[name]} for name in settings}
    held = settings_text({name: each.pop() for name, each in values.items() if len(each) == 1})
    ax.set_xlabel(literal(label + ("\n" + textwrap.fill(f"({held})", 40) if held else "")))


def add_legend(ax: Axes, *, reference: str | None = None, theory: bool = False) -> None:
    """Name the series, then the dashed line and the theory if they were drawn."""
    handles = ax.get_legend_handles_labels()[0]
    if reference:
        handles.append(Line2D([], [], label=reference, **TRUTH))
    if theory:
        handles.append(Line2D([], [], label="Theory", color="0.45", **THEORY))
    if handles:
        ax.legend(handles=handles)


def _draw_points(
    ax: Axes, x: Any, value: ArrayLike, lower: ArrayLike, upper: ArrayLike, index: int, label: str
) -> None:
    ax.vlines(x, lower, upper, color(index), linewidth=1.2)
    size = {"o": 9, "s": 6}.get(marker(index), 7.5)  # so that a circle still shows behind a square
    ax.plot(x, value, marker(index), color=color(index), mec="white", mew=0.5, ms=size, label=literal(label))


def _draw_curves(
    ax: Axes, series: Sequence[Series], along: str, measure: str, reference: Sequence[tuple[Any, float]]
) -> None:
    if reference:
        ax.plot(*zip(*sorted(reference), strict=True), **TRUTH)
    for each in series:
        rows = each.rows.sort_values(along)
        x, (lower, upper) = rows[along].to_numpy(float), interval(rows, measure)
        if each.theory:
            fine, curve = np.transpose(sorted(each.theory))
            ax.plot(fine, curve, color=color(each.index), **THEORY)
            # Between the cells the band bends with the curve, where a straight one would suggest a misfit.
            ends = [curve + np.interp(fine, x, end - np.interp(x, fine, curve)) for end in (lower, upper)]
            ax.fill_between(fine, ends[0], ends[1], color=color(each.index), **BAND)
            _draw_points(ax, x, rows[measure], lower, upper, each.index, each.label)
        else:  # dotted, since a solid line means theory
            ax.plot(x, rows[measure], ":", color=color(each.index), linewidth=1.2)
            draw_simulated(ax, x, rows[measure], lower, upper, each.index, each.label)


def _draw_groups(
    ax: Axes,
    series: Sequence[Series],
    along: str,
    measure: str,
    reference: Sequence[tuple[Any, float]],
    values: list[Any],
) -> None:
    """Words, or a single number, have no curve through them: the series stand side by side at each."""
    width = 0.7 / max(len(series), 1)
    for value, height in reference:
        ax.hlines(height, values.index(value) - 0.5, values.index(value) + 0.5, **TRUTH)
    for position, each in enumerate(series):
        shift = (position - (len(series) - 1) / 2) * width
        for value, limit in each.theory:
            middle = values.index(value) + shift
            ax.hlines(limit, middle - width / 2, middle + width / 2, color(each.index), **THEORY)
        x = np.array([values.index(value) for value in each.rows[along]]) + shift
        _draw_points(ax, x, each.rows[measure], *interval(each.rows, measure), each.index, each.label)
    ax.set_xticks(range(len(values)), [literal(as_text(value)) for value in values])
    ax.set_xlim(-0.5, max(len(values), 1) - 0.5)
