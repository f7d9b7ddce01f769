"""Grouped time: period k is (edges[k - 1], edges[k]].

A spell counts in every period in which it is at risk at all: from the one in which it enters to the one in
which it ends. A censored spell is taken to survive its last period. Where covariates change within a
period, those at its start hold for all of it.
"""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from simlab.capacity import check_capacity
from simlab.data.episodes import with_treatment
from simlab.data.spells import Spells, with_roles
from simlab.errors import InputError, check_positive
from simlab.models.baselines import checked_cuts
from simlab.models.logit_hazard import SLACK

if TYPE_CHECKING:
    import pandas as pd


class Grouped(NamedTuple):
    """Rows at risk in the periods after `edges[before]` and up to `edges[last]`, where they may exit."""

    rows: Spells
    edges: np.ndarray
    before: np.ndarray
    last: np.ndarray
    notes: tuple[str, ...]

    def totals(self) -> tuple[np.ndarray, np.ndarray]:
        """The weighted number at risk and number of exits in each period."""
        size, weights = len(self.edges), self.rows.frequency
        at_risk = np.cumsum(np.bincount(self.before, weights, size) - np.bincount(self.last, weights, size))
        return at_risk[:-1], np.bincount(self.last, weights * self.rows.event, size)[1:]

    def expand(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """For each person-period: its row, its period (from 1), and whether the spell exits in it."""
        lengths = self.last - self.before
        check_capacity("person-periods", lengths.sum(), "Use wider periods.")
        row = np.repeat(np.arange(len(lengths)), lengths)
        period = np.arange(1, len(row) + 1) - (np.cumsum(lengths) - self.last)[row]
        return row, period, self.rows.event[row] & (period == self.last[row])


def person_periods(
    spells: Spells, width: float | None = None, edges: ArrayLike | None = None, **roles: Any
) -> pd.DataFrame:
    """One line for each spell and period at risk, with its covariates. Periods are as in `fit_grouped`.

    >>> spells = Spells.from_frame({"in": [3], "out": [6]}, entry="in", time="out")
    >>> person_periods(spells, width=1)
       spell  period  start  stop  exit
    0      0       4    3.0   4.0     0
    1      0       5    4.0   5.0     0
    2      0       6    5.0   6.0     1
    """
    import pandas as pd

    grouped = group(with_roles(spells, roles), width, edges)
    rows, (row, period, exit) = grouped.rows, grouped.expand()
    assert rows.id is not None
    times = {"period": period, "start": grouped.edges[period - 1], "stop": grouped.edges[period]}
    kept = {
        role: getattr(rows, role)[row]
        for role in ("cluster", "strata", "weights")
        if getattr(rows, role) is not None
    }
    frame = pd.DataFrame({"spell": rows.id[row], **times, "exit": exit.astype(int), **kept})
    names = [f"{name}_covariate" if name in frame else name for name in rows.names]
    return frame.join(pd.DataFrame(rows.x[row], columns=names))


def group(spells: Spells, width: float | None, edges: ArrayLike | None) -> Grouped:
    """Place the spells in periods. Spells that outlast the final edge are censored there."""
    lower, by_interval = spells.time, spells.upper is not None
    if spells.upper is not None:
        spells = replace(spells, time=np.where(spells.event, spells.upper, lower), upper=None)
    spells.require_durations("A grouped-time model")
    edges = _edges(spells.time, lower if by_interval else None, width, edges)
    if by_interval and (np.searchsorted(edges * (1 + SLACK), spells.time) - _begun(edges, lower) > 1).any():
        raise InputError(
            "Some exits lie in intervals that span several periods. Fit those with fit_ph or fit_mph."
        )

    rows = with_treatment(spells if spells.id is not None else replace(spells, id=np.arange(len(spells))))
    assert rows.id is not None
    if spells.id is not None:  # otherwise each spell's episodes are in order already
        rows = rows.take(np.lexsort([rows.time, rows.id]))
    assert rows.id is not None
    ends = np.searchsorted(edges * (1 + SLACK), rows.time)
    last = np.minimum(ends, len(edges) - 1)
    before = np.zeros_like(last) if rows.entry is None else _begun(edges, rows.entry)
    later = np.flatnonzero(rows.id[1:] == rows.id[:-1]) + 1
    before[later] = np.maximum(before[later], last[later - 1])

    # An episode that holds no period's start is dropped, and the one before it takes its exit.
    kept = np.flatnonzero(last > before)
    if not len(kept):
        raise InputError("No spell is at risk in any of these periods.")
    exits = np.bincount(rows.id, rows.event & (ends == last))[rows.id[kept]] > 0
    final = np.append(np.diff(rows.id[kept]) > 0, True)
    rows = (
        replace(rows, event=exits & final) if len(kept) == len(rows) else rows.take(kept, event=exits & final)
    )
    cut_short = np.count_nonzero(final & ~exits & (rows.time < edges[last[kept]] * (1 - SLACK)))
    notes = (f"{cut_short:,} spells censored inside a period are taken to survive it.",) if cut_short else ()
    return Grouped(rows, edges, before[kept], last[kept], notes)


def _begun(edges: np.ndarray, t: np.ndarray) -> np.ndarray:
    """The index of the last edge at or before t."""
    return np.searchsorted(edges * (1 - SLACK), t, side="right") - 1


def _edges(
    time: np.ndarray, lower: np.ndarray | None, width: float | None, edges: ArrayLike | None
) -> np.ndarray:
    if edges is not None:
        if width is not None:
            raise InputError("Give the periods' width or their edges, not both.")
        given = np.asarray(edges, dtype=float).ravel()
        return np.append(0.0, checked_cuts(given[(given != 0) & (given != np.inf)], "edges"))
    if width is None and lower is not None:
        return np.unique(np.concatenate([[0.0], lower, time]))
    if width is None and (time % 1).any():
        raise InputError("These times are not whole numbers, so state the periods: width= or edges=.")
    width = 1.0 if width is None else width
    check_positive(width=width)
    count = np.ceil(time.max() / width / (1 + SLACK))
    check_capacity("person-periods", count, "Use wider periods.")
    return width * np.arange(count + 1)
