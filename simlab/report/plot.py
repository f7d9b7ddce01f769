"""`plot` draws any result on a matplotlib axis."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from simlab.errors import InputError, check_choice
from simlab.estimate.curves.curve import Curve, Curves, StepCurve, number_at_risk
from simlab.estimate.curves.description import Description
from simlab.estimate.curves.incidence import IncidenceCurve
from simlab.estimate.curves.life_table import LifeTable
from simlab.estimate.curves.nelson_aalen import RawHazard
from simlab.estimate.fit import Fit
from simlab.report import style
from simlab.report.style import BAND, TRUTH, literal, new_figure, pyplot_figure, styled

MOST_BANDS = 4  # more would hide each other
MOST_INSIDE = 6  # a longer legend stands beside the axis
MOST_NAMED = 32  # in a legend or a table of numbers at risk
MOST_STEPS = 1500  # finer ones are smaller than a pixel
LINESTYLES = ("-", "--", ":", "-.")


@styled()
def plot(result: Any, ax: Axes | None = None, **options: Any) -> Axes:
    """Draw a result, on a new pyplot figure unless `ax` is given, and return the axis.

    ====================  ==========================================================================
    a curve, or curves    options: `band`, `level`, `label`, `color`, `at_risk` (numbers under the axis)
    a life table          the same, and `show="survival"` or `"hazard"`
    a fit                 coefficients with their intervals; options: `parameters`, `level`, `color`
    a study's results     bias or power; options as for `plot_performance`, or else `plot_lollipop`
    ====================  ==========================================================================
    """
    if isinstance(result, Description):
        result = result.survival
    if isinstance(result, Curve | Curves | LifeTable):
        return _draw_curves(ax or pyplot_figure().add_subplot(), result, **options)
    if isinstance(result, Fit):
        return _draw_fit(ax or pyplot_figure().add_subplot(), result, **options)
    return _draw_results(ax, result, **options)


@styled()
def plot_description(description: Description, time_label: str = "Duration") -> Figure:
    """Survivor function with numbers at risk, cumulative hazard, smoothed hazard, and any incidence."""
    panels = {
        "Kaplan-Meier": description.survival,
        "Nelson-Aalen, and -ln S dotted": description.cumulative_hazard,
        "Smoothed hazard": description.hazard,
    } | ({} if description.incidence is None else {"Cumulative incidence": description.incidence})
    survival = _named(description.survival, None)
    legend_width = 0 if description.incidence is None else 1.5
    at_risk_height = 0.2 * len(survival) if len(survival) <= MOST_NAMED else 0
    figure = new_figure(0.6 + 4.3 * len(panels) + legend_width, 4.6 + at_risk_height)
    axes = figure.subplots(1, len(panels), sharex=True)
    for ax, (title, curves) in zip(axes, panels.items(), strict=True):
        _draw_curves(ax, curves, at_risk=ax is axes[0]).set(title=title, xlabel=literal(time_label))
    for index, (_, curve) in enumerate(survival):
        times = _steps(curve)
        axes[1].step(
            times, curve.cumulative_hazard(times), ":", where="post", color=style.color(index), lw=1.4
        )
    for ax in axes[1:3]:
        if (legend := ax.get_legend()) is not None:
            legend.remove()
    if (legend := axes[-1].get_legend()) is not None:  # groups times causes would cover the curves
        legend.set_loc("upper left")
        legend.set_bbox_to_anchor((1, 1))
    return figure


def _draw_curves(
    ax: Axes,
    result: Any,
    band: bool | None = None,
    level: float = 0.95,
    label: str | None = None,
    color: Any = None,
    at_risk: bool = False,
    show: str = "survival",
) -> Axes:
    check_choice("column to show", show, ("survival", "hazard"))
    named = _named(result, label)
    band = len(named) <= MOST_BANDS if band is None else band
    # Counting what is there already gives a second call on this axis new colours.
    taken = sum(line.get_gid() == "curve" for line in ax.lines)
    looks = _looks(result, taken, color)
    for (name, curve), own in zip(named, looks, strict=True):
        look = own | {"label": literal(name) if name else None, "gid": "curve"}
        if isinstance(curve, LifeTable):
            _draw_life_table(ax, curve, show, level, band, look)
        else:
            _draw_curve(ax, curve, level, band, look)
    quantity = getattr(named[0][1], "quantity", show)
    ax.set(xlabel="Duration", ylabel=quantity.replace("_", " ").capitalize())
    if len(named) <= MOST_NAMED:
        if named[0][0]:
            title = literal(", ".join(result.names)) if isinstance(result, Curves) else None
            beside: Any = {"loc": "upper left", "bbox_to_anchor": (1, 1), "ncols": 1 + (len(named) > 12)}
            ax.legend(title=title, **(beside if len(named) > MOST_INSIDE else {}))
        if at_risk:
            _write_at_risk(ax, named, [look["color"] for look in looks])
    return ax


def _looks(result: Any, taken: int, color: Any) -> list[dict[str, Any]]:
    """A colour for each group. Dashes tell apart its causes or strata, and groups that share a colour."""
    count = len(result) if isinstance(result, Curves) else 1
    pairs = [(k, k // (1 if color else len(style.COLORS))) for k in range(count)]
    if isinstance(result, Curves) and len(result.names) > 1 and not color:
        groups, rests = (list(dict.fromkeys(key[part] for key in result)) for part in (0, slice(1, None)))
        if len(groups) <= len(style.COLORS) and len(rests) <= len(LINESTYLES):
            pairs = [(groups.index(key[0]), rests.index(key[1:])) for key in result]
    return [
        {"color": color or style.color(taken + shade), "linestyle": LINESTYLES[dashes % len(LINESTYLES)]}
        for shade, dashes in pairs
    ]


def _named(result: Any, label: str | None) -> list[tuple[str, Any]]:
    """Each curve with its name in the legend, which is empty for a lone curve without a label."""
    if not isinstance(result, Curves):
        return [(label or "", result)]
    keys = [key if len(result.names) > 1 else (key,) for key in result]
    names = [", ".join(map(str, [label, *key] if label else key)) for key in keys]
    return list(zip(names, result.values(), strict=True))


def _draw_curve(ax: Axes, curve: Curve, level: float, band: bool, look: dict[str, Any]) -> None:
    stepped = isinstance(curve, StepCurve) and not isinstance(curve, RawHazard)
    times = _steps(curve) if stepped else curve.times
    estimate, lower, upper = curve.interval(times, level) if band else 3 * [curve(times)]
    if isinstance(curve, RawHazard):
        look.update(linestyle="", marker="o", markersize=4)
        (line,) = ax.plot(times, estimate, **look)
        if band:
            ax.vlines(times, lower, upper, look["color"], alpha=0.3, linewidth=1)
    else:
        (line,) = ax.plot(times, estimate, drawstyle="steps-post" if stepped else "default", **look)
        if band:
            _draw_band(ax, times, estimate, lower, upper, look["color"], "post" if stepped else None)
    _start_from_zero(ax, line, curve.start)


def _draw_band(ax: Axes, times: Any, estimate: Any, lower: Any, upper: Any, color: Any, step: Any) -> None:
    """A band flares where few are at risk. It may run off the axis rather than flatten the curve."""
    limits = ax.dataLim.frozen()
    ax.fill_between(times, lower, upper, step=step, color=color, **BAND)
    ax.dataLim.set(limits)
    ax.update_datalim([(times[0], np.fmin(np.fmax.reduce(upper), 1.5 * np.fmax.reduce(estimate)))])


def _draw_life_table(
    ax: Axes, table: LifeTable, show: str, level: float, band: bool, look: dict[str, Any]
) -> None:
    frame, edges = table.to_frame(level), table.edges
    if show == "survival":
        (line,) = ax.plot(edges, [1, *frame["survival"]], marker="o", markersize=4, **look)
        if band:
            ax.fill_between(edges, [1, *frame["lower"]], [1, *frame["upper"]], color=look["color"], **BAND)
    else:
        hazard, lower, upper = (np.append(each, each[-1]) for each in table.hazard_interval(level))
        (line,) = ax.plot(edges, hazard, drawstyle="steps-post", **look)
        if band:
            _draw_band(ax, edges, hazard, lower, upper, look["color"], "post")
    _start_from_zero(ax, line, edges[0])


def _start_from_zero(ax: Axes, line: Any, start: float) -> None:
    """Anchor the axes' corner without fixing their limits, so that more can be drawn later."""
    ax.update_datalim([(start, 0)])
    line.sticky_edges.x.append(start)
    line.sticky_edges.y.append(0)
    ax.autoscale_view()


def _steps(curve: Curve) -> np.ndarray:
    """The exit times, thinned where there are too many to see, from the start to the last observation."""
    times = curve.times
    if len(times) > MOST_STEPS:
        evenly = times.searchsorted(np.linspace(times[0], times[-1], MOST_STEPS // 2))
        times = np.union1d(times[evenly], times[:: 2 * len(times) // MOST_STEPS])
    return np.concatenate([[curve.start], times, [curve.spells.time.max()]])


def _write_at_risk(ax: Axes, named: list[tuple[str, Any]], colors: list[Any]) -> None:
    low, high = ax.get_xlim()
    ticks = [
        tick for tick in MaxNLocator(5, steps=[1, 2, 5, 10]).tick_values(low, high) if low <= tick <= high
    ]
    ax.set_xticks(ticks)

    def write(text: str, x: float, line: int, **look: Any) -> None:
        place: Any = {"xycoords": ax.get_xaxis_transform(), "textcoords": "offset points"}
        offset = (-28 * (look["ha"] == "right"), -46 - 14 * line)
        ax.annotate(text, (x, 0), offset, fontsize=10, annotation_clip=False, **place | look)

    write("At risk", low, 0, ha="right", weight="bold")
    rows: dict[int, tuple[str, Any, Any]] = {}
    for (name, curve), color in zip(named, colors, strict=True):
        shared = isinstance(curve, IncidenceCurve)  # all causes have one risk set
        rows[id(curve.spells)] = (name.rpartition(", ")[0] if shared else name, curve, color)
    for line, (name, curve, color) in enumerate(rows.values(), start=int(len(rows) > 1)):
        if len(rows) > 1:
            write(literal(name if len(name) < 25 else name[:23] + "…"), low, line, ha="right", color=color)
        counts = number_at_risk(curve.spells, np.maximum(ticks, np.nextafter(0, 1)))  # at 0: just after it
        for tick, count in zip(ticks, counts, strict=True):
            write(f"{count:,.0f}", tick, line, ha="center", color=color if len(rows) > 1 else "0.2")


def _draw_fit(
    ax: Axes, fit: Fit, parameters: list[str] | None = None, level: float = 0.95, color: Any = None
) -> Axes:
    names = list(parameters or fit.covariates or fit.names)
    for name in names:
        check_choice("parameter", name, fit.names)
    chosen, lines = [fit.names.index(name) for name in names], range(len(names))
    color = color or style.color(0)
    lower, upper = fit.limits(level)
    ax.axvline(0, **TRUTH)
    ax.hlines(lines, lower[chosen], upper[chosen], color)
    ax.plot(fit.estimates[chosen], lines, "o", color=color)
    ax.set_yticks(lines, map(literal, names))
    scale = f" ({fit.scale})" if set(names) <= set(fit.covariates) else ""
    ax.set(ylim=(max(len(names), 1) - 0.5, -0.5), xlabel=f"Estimate{scale} and {100 * level:g}% interval")
    ax.set_title(literal(fit.method) + ("" if fit.converged else ": NOT CONVERGED"))
    return ax


def _draw_results(ax: Axes | None, results: Any, **options: Any) -> Axes:
    from simlab.report.performance_plots import plot_lollipop, plot_performance
    from simlab.study.results import Results

    if not isinstance(results, Results):
        raise InputError(
            f"plot draws curves, life tables, fits and a study's results, not a {type(results).__name__}."
        )
    if "measure" not in options:
        summary = results.select(parameter=options.get("parameter")).summary()
        options["measure"] = next(
            (name for name in ("bias", "rejection") if summary[name].notna().any()), "mean"
        )
    return (plot_performance if len(results.cells) > 1 else plot_lollipop)(results, ax=ax, **options)
