"""Life tables: exits counted in intervals [start, end).

Of the n spells in progress at the start of an interval, d leave and c are censored, while e more enter.
The chance of leaving is q = d / n', survival is the product of 1 - q, and its variance is Greenwood's.

===========  =================  ======================  =====================================================
method       n'                 hazard                  assumes that
===========  =================  ======================  =====================================================
"actuarial"  n + e/2 - c/2      q / (width (1 - q/2))   entries, censoring and exits are spread evenly
"discrete"   n + e              q / width               everybody is at risk for the whole interval
===========  =================  ======================  =====================================================
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from simlab.capacity import check_capacity
from simlab.data.spells import Spells, with_roles
from simlab.errors import InputError, check_choice, check_positive
from simlab.estimate.confidence import critical_value, log_limits, log_log_limits
from simlab.estimate.curves.curve import Curves, brief, first_entry, observation_notes
from simlab.estimate.curves.groups import for_each_group
from simlab.estimate.curves.kaplan_meier import emptied_early, interpolated_quantile, product_limit
from simlab.estimate.fit import Printable

if TYPE_CHECKING:
    import pandas as pd


def life_table(
    spells: Spells,
    *,
    by: str | None = None,
    width: float | None = None,
    edges: ArrayLike | None = None,
    method: str = "actuarial",
    **roles: Any,
) -> LifeTable | Curves:
    """A life table on intervals of one `width`, or between `edges`; by default up to twenty round ones.

    There is one table for each group of the column `by` and each stratum. It ends where the data do.

    >>> spells = Spells.from_frame({"t": [0.5, 0.7, 1.5, 2.5], "d": [1, 0, 1, 0]}, time="t", event="d")
    >>> life_table(spells, width=1, method="discrete").survival([1, 2])
    array([0.75 , 0.375])
    """
    check_choice("life-table method", method, ("actuarial", "discrete"))
    spells = with_roles(spells, roles)
    spells.require_durations("life_table")
    spells.refuse("life_table", "cluster")
    if width is not None and edges is not None:
        raise InputError("Give the intervals by width= or by edges=, not both.")
    bounds = even_edges(spells, width) if edges is None else np.array(edges, dtype=float)
    if bounds.ndim != 1 or len(bounds) < 2 or not (bounds[0] >= 0 and (np.diff(bounds) > 0).all()):
        raise InputError("The edges must be two or more increasing times from 0 on, such as [0, 6, 12, 24].")
    if not np.isfinite(bounds[-1]):
        raise InputError("The last edge must be finite, since a hazard needs the width of its interval.")
    return for_each_group(spells, by, lambda group: _life_table(group, bounds, method))


def even_edges(spells: Spells, width: float | None = None, most: int = 20) -> np.ndarray:
    """Multiples of `width` that span the spells; by default, about `most` or fewer round ones."""
    start, end = first_entry(spells), spells.time.max()
    if width is None:
        round_widths = np.array([1, 2, 5, 10, 20]) * 10 ** np.floor(np.log10((end - start) / most))
        width = float(round_widths[round_widths.searchsorted((end - start) / most)])
    check_positive(width=width)
    check_capacity("grid cells", (end - start) / width, "Choose wider intervals.")
    edges = width * np.arange(start // width, end // width + 3)
    # 3 x 0.1 comes out above 0.3, so an edge that is an observed time but for rounding becomes that time.
    times = spells.time if spells.entry is None else np.append(spells.time, spells.entry)
    nearest = np.rint((times - edges[0]) / width).astype(int)
    on_edge = abs(times - edges[nearest]) <= 1e-15 * times
    edges[nearest[on_edge]] = np.inf
    np.minimum.at(edges, nearest[on_edge], times[on_edge])
    return edges


def _life_table(spells: Spells, edges: np.ndarray, method: str) -> LifeTable:
    start = first_entry(spells)
    first, last = edges.searchsorted([start, spells.time.max()], "right")
    edges = edges[max(first - 1, 0) : last + 1]
    if len(edges) < 2:
        raise InputError(
            f"No spell is observed between the edges. Times run from {start:g} to {spells.time.max():g}."
        )

    of_ends = edges.searchsorted(spells.time, "right")

    def count(times: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """The weight before the first edge, in each interval, and after the last edge."""
        interval = of_ends if times is spells.time else edges.searchsorted(times, "right")
        return np.bincount(interval, weights, len(edges) + 1)

    (entry_times, entering), (censor_times, leaving) = _entries_and_censorings(spells)
    exits, censored = count(spells.time, spells.frequency * spells.event), count(censor_times, leaving)
    entered = count(entry_times, entering)
    on_edge = edges.take(edges.searchsorted(entry_times), mode="clip") == entry_times
    punctual = count(entry_times, entering * on_edge)  # these miss none of their interval
    at_start = np.cumsum((exits + censored - entered)[::-1])[::-1] + punctual
    at_start, entered, censored, exits = (
        each[1:-1] for each in (at_start, entered - punctual, censored, exits)
    )
    effective = at_start + ((entered - censored) / 2 if method == "actuarial" else entered)
    # Late entrants who leave at once could otherwise make the chance of leaving exceed 1.
    return LifeTable(spells, method, edges, at_start, entered, censored, exits, np.maximum(effective, exits))


def _entries_and_censorings(spells: Spells) -> tuple[tuple[np.ndarray, np.ndarray], ...]:
    """The times and weights of each. A row that enters as another is censored is one spell going on."""
    censored = spells.frequency * ~spells.event
    if spells.entry is None:
        return (np.zeros(1), spells.frequency.sum(keepdims=True)), (spells.time, censored)
    times, index = np.unique(np.append(spells.entry, spells.time), return_inverse=True)
    inflow = np.bincount(index, np.append(spells.frequency, -censored))
    return (times, np.maximum(inflow, 0)), (times, np.maximum(-inflow, 0))


@dataclass(frozen=True, eq=False, repr=False)
class LifeTable(Printable):
    """Weighted counts in each interval, and the survival and hazard that follow from them."""

    spells: Spells
    method: str
    edges: np.ndarray
    at_start: np.ndarray
    entered: np.ndarray
    censored: np.ndarray
    exits: np.ndarray
    effective: np.ndarray  # n'

    def survival(self, times: ArrayLike) -> Any:
        """Survival, on straight lines between the edges; NaN outside the table or the data."""
        return np.interp(self._observed(times), self.edges, self._survival()[0], np.nan, np.nan)

    def hazard(self, times: ArrayLike) -> Any:
        """The hazard in the interval that holds each time; NaN outside the table or the data."""
        interval = self.edges.searchsorted(self._observed(times), "right")
        return np.pad(self._hazard()[0], 1, constant_values=np.nan)[interval]

    def hazard_interval(self, level: float = 0.95) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The hazard in each interval, with limits that are symmetric on the log scale."""
        hazard, se = self._hazard()
        with np.errstate(all="ignore"):
            return hazard, *log_limits(hazard, se, critical_value(level))

    def quantile(self, p: float) -> float:
        """The time by which a share p has left, interpolated within its interval."""
        return interpolated_quantile(self.edges, self._survival()[0], p)

    @property
    def median(self) -> float:
        """The time by which half have left."""
        return self.quantile(0.5)

    @property
    def notes(self) -> tuple[str, ...]:
        """What a reader should know before trusting the table."""
        notes = [*self.spells.notes, *observation_notes(self.spells)]
        if self.spells.time.min() < self.edges[0]:
            notes.append(f"The table describes the spells that last until its first edge, {self.edges[0]:g}.")
        if np.isnan(self._observed(self.edges[-1])):
            notes.append(f"The last interval is observed only up to {self.spells.time.max():g}.")
        return (*notes, *emptied_early(self.edges[self._survival()[0] == 0], self.spells))

    def to_frame(self, level: float = 0.95) -> pd.DataFrame:
        """A row for each interval. `survival`, with its error and limits, is at the interval's end."""
        import pandas as pd

        (survival, se), (hazard, hazard_se) = self._survival(), self._hazard()
        with np.errstate(all="ignore"):
            lower, upper = log_log_limits(survival, se, critical_value(level))
        counts = ["at_start", *(["entered"] if self.entered.any() else []), "censored", "exits", "effective"]
        return pd.DataFrame(
            {"start": self.edges[:-1], "end": self.edges[1:]}
            | {name: getattr(self, name) for name in counts}
            | {"survival": survival[1:], "se": se[1:], "lower": lower[1:], "upper": upper[1:]}
            | {"hazard": hazard, "hazard_se": hazard_se}
        )

    def __str__(self) -> str:
        counts = f"n = {self.spells.count:,.10g}, exits = {self.spells.exits:,.10g}"
        table = self.to_frame().to_string(index=False, max_rows=100, float_format=brief)
        return "\n".join([f"Life table ({self.method}): {counts}", table, *self.notes])

    def _observed(self, times: ArrayLike) -> np.ndarray:
        """The times, with NaN past the last observation unless everybody has left."""
        at = np.asarray(times, dtype=float)
        return np.where(at > self.spells.time.max(), np.nan, at) if self._survival()[0][-1] else at

    def _survival(self) -> tuple[np.ndarray, np.ndarray]:
        """Survival and its standard error at every edge. With nobody at risk, neither changes."""
        at_risk = np.where(self.effective > 0, self.effective, 1.0)
        survival, per_stayer = product_limit(self.exits, at_risk)
        se = np.where(survival > 0, survival * np.sqrt(np.cumsum(self.exits / at_risk * per_stayer)), np.nan)
        return np.append(1.0, survival), np.append(0.0, se)

    def _hazard(self) -> tuple[np.ndarray, np.ndarray]:
        """The hazard in each interval, and its standard error by the delta method."""
        at_risk, width = np.where(self.effective > 0, self.effective, np.nan), np.diff(self.edges)
        q = self.exits / at_risk
        exposed = 1 - q / 2 if self.method == "actuarial" else 1.0
        return q / (width * exposed), np.sqrt(q * (1 - q) / at_risk) / (width * exposed**2)
