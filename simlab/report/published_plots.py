"""Pictures of replicated results beside published ones."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from simlab.errors import InputError
from simlab.report.performance_plots import MOST_LINES
from simlab.report.style import color, literal, pyplot_figure, styled
from simlab.study.cells import settings_text
from simlab.study.performance import Z95
from simlab.study.published import PUBLISHED_COLUMNS
from simlab.study.wording import capitalised, in_words

PUBLISHED: dict[str, Any] = {"marker": "D", "color": "black", "mfc": "white", "ms": 6, "ls": "", "zorder": 3}
REPLICATED: dict[str, Any] = {"marker": "o", "color": color(0), "ms": 7, "ls": ""}
# The other columns say what a row is about.
NUMERIC_COLUMNS = PUBLISHED_COLUMNS | {"mean", "lower", "upper", "replications"}


@styled()
def plot_published(
    comparison: pd.DataFrame, figure: Any = None, labels: Mapping[str, str] | None = None
) -> Figure:
    """What `Results.against_published` gives: both figures with 95% Monte Carlo intervals, and their gap.

    There is a panel for each parameter and measure. `labels` renames parameters.
    """
    rows = _replicated(comparison, "gap", "against_published")
    names = _line_names(rows.drop(columns="parameter", errors="ignore"))
    lines = list(dict.fromkeys(names))
    panels = rows.assign(line=[lines.index(name) for name in names]).groupby(
        _panel_names(rows, labels or {}), sort=False
    )
    figure = figure or pyplot_figure(3 + 2.2 * len(panels), 1.8 + 0.4 * len(lines))
    axes = figure.subplots(1, max(len(panels), 1), sharey=True, squeeze=False)[0]
    for ax, (name, panel) in zip(axes, panels, strict=False):
        _draw_pairs(ax, panel)
        ax.set_xlabel(literal(name))
    _name_lines(axes[0], lines)
    handles = [
        Line2D([], [], label="Published", **PUBLISHED),
        Line2D([], [], label="Replicated", **REPLICATED),
    ]
    handles.append(Line2D([], [], color="0.45", label="95% Monte Carlo interval"))
    handles.append(Line2D([], [], ls="", label="Gap: in combined Monte Carlo errors"))
    axes[0].legend(handles=handles, ncols=4, loc="lower left", bbox_to_anchor=(0, 1)).set_in_layout(False)
    axes[0].set_title(" ", pad=26)  # room for the legend, which spans the panels
    return figure


@styled()
def plot_places(
    places: pd.DataFrame, ax: Axes | None = None, labels: Mapping[str, str] | None = None
) -> Axes:
    """What `Results.place_published` gives: each published estimate on the central 95% of its replications.

    Lines share a scale, of standard deviations from the replicated mean. `labels` renames parameters.
    """
    rows = _replicated(places, "percentile", "place_published")
    ax = ax or pyplot_figure(7, 1.5 + 0.4 * len(rows)).add_subplot()
    line = np.arange(len(rows))
    low, high, published = (
        (rows[end] - rows["mean"]) / rows["sd"] for end in ("lower", "upper", "published")
    )
    ax.hlines(line, low, high, color(0), linewidth=8, alpha=0.35)
    ax.plot(published, line, **PUBLISHED)
    for place, value, height in zip(published, rows["published"], line, strict=True):
        ax.annotate(
            f"{value:.{3 if abs(value) < 100 else 0}f}",
            (place, height),
            (0, 6),
            textcoords="offset points",
            ha="center",
            size="small",
        )
    ax.update_datalim([(-3, 0), (3, 0)])
    ax.autoscale_view()
    ax.set_xlabel("SDs from the replicated mean\n(bars: central 95%)")
    _name_lines(ax, _line_names(rows.replace({"parameter": dict(labels or {})})))
    return ax


def _replicated(frame: pd.DataFrame, column: str, method: str) -> pd.DataFrame:
    if column not in getattr(frame, "columns", ()):
        raise InputError(f"This plot takes the frame that results.{method}(table) returns.")
    if len(frame) > MOST_LINES:
        raise InputError(
            f"A plot holds {MOST_LINES} published figures, not {len(frame):,}. Select fewer rows."
        )
    return frame[frame[column].notna()].reset_index(drop=True)


def _line_names(rows: pd.DataFrame) -> list[str]:
    """What tells the rows apart. Words speak for themselves, and numbers come with their setting's name."""
    names = [name for name in rows if name not in NUMERIC_COLUMNS and rows[name].nunique() > 1]
    return [
        ", ".join(
            row[name] if isinstance(row[name], str) else settings_text({name: row[name]}) for name in names
        )
        for row in rows.to_dict("records")
    ]


def _panel_names(rows: pd.DataFrame, labels: Mapping[str, str]) -> pd.Series:
    words = rows["measure"].map(in_words).map(capitalised)
    if "parameter" not in rows or rows.empty:
        return words
    return words + " of " + rows["parameter"].replace(dict(labels))


def _draw_pairs(ax: Axes, rows: pd.DataFrame) -> None:
    for name, shift, look in (("published", -0.17, PUBLISHED), ("replicated", 0.17, REPLICATED)):
        reach, height = Z95 * rows[f"{name}_mcse"], rows["line"] + shift
        ax.hlines(height, rows[name] - reach, rows[name] + reach, look["color"], linewidth=1.2)
        ax.plot(rows[name], height, **look)
    margin = ax.get_yaxis_transform()
    for line, text in [(-0.6, "Gap"), *zip(rows["line"], rows["gap"].map("{:z.1f}".format), strict=True)]:
        ax.text(1.02, line, text.replace("-", "−"), transform=margin, va="center", size="small", color="0.3")
    ax.xaxis.set_major_locator(MaxNLocator(3, steps=[1, 2, 3, 5, 10]))
    ax.tick_params(axis="y", length=0)


def _name_lines(ax: Axes, names: list[str]) -> None:
    if not names:
        ax.text(0.5, 0.5, "Nothing was published\nfor these settings", ha="center", transform=ax.transAxes)
    ax.set_yticks(range(len(names)), list(map(literal, names)))
    ax.set_ylim(max(len(names), 1) - 0.5, -0.7)
    ax.tick_params(axis="y", length=0)
