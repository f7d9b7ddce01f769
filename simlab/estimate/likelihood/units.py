"""Units: the rows that share one draw of the frailty, and delayed entry.

Those who survive to a late entry are already selected, since the frail have left. So a unit's hazard is
integrated from time 0, and its likelihood is divided by that of its history up to entry:

    E[V^D exp(-V H(time))] / E[exp(-V H(entry))].

The divisor is itself a unit, made of the same spells censored at entry, with a negative weight. A later
episode of the same `id` is not delayed entry.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from simlab.data.spells import Spells


class Units(NamedTuple):
    """Rows whose `cluster` is their unit (None if each row is one), and a weight for each unit."""

    rows: Spells
    weights: np.ndarray
    notes: tuple[str, ...] = ()

    @property
    def total(self) -> float:
        """The number of spells or clusters, without the divisors."""
        return float(self.weights.clip(0).sum())


def form_units(spells: Spells, frailty: bool, *, explicit: bool = False) -> Units:
    """The units of these spells. Ask for `explicit` codes if the rows are yet to be split or selected."""
    if not frailty:  # rows are then independent factors, and units serve only for robust errors
        unit = np.arange(len(spells)) if explicit and spells.cluster is None else spells.cluster
        rows = spells if unit is spells.cluster else replace(spells, cluster=unit)
        return Units(rows, np.ones(len(spells) if unit is None else unit.max() + 1))
    if spells.cluster is not None:
        units = Units(spells, np.ones(spells.cluster.max() + 1))
    elif spells.id is None and spells.entry is None and not explicit:
        return Units(spells if spells.weights is None else replace(spells, weights=None), spells.frequency)
    else:
        unit = np.arange(len(spells)) if spells.id is None else spells.id
        weights = np.zeros(unit.max() + 1)
        weights[unit] = spells.frequency
        units = Units(replace(spells, cluster=unit, weights=None), weights)
    late = _late_entries(spells)
    return _divided(units, late, shared=spells.cluster is not None) if len(late) else units


def _late_entries(spells: Spells) -> np.ndarray:
    """The rows that open a spell after time 0."""
    if spells.entry is None:
        return np.empty(0, dtype=int)
    if spells.id is None:
        return np.flatnonzero(spells.entry)
    opening = np.full(spells.id.max() + 1, np.inf)
    np.minimum.at(opening, spells.id, spells.entry)
    return np.flatnonzero((spells.entry > 0) & (spells.entry == opening[spells.id]))


def _divided(units: Units, late: np.ndarray, shared: bool) -> Units:
    """Extend the `late` rows back to time 0, and add their past as units of negative weight."""
    count = len(units.rows)
    rows = units.rows.take(np.append(np.arange(count), late))
    assert rows.entry is not None
    assert rows.cluster is not None
    selected, codes = np.unique(rows.cluster[late], return_inverse=True)
    rows.cluster[count:] = len(units.weights) + codes
    rows.time[count:], rows.event[count:] = rows.entry[late], False
    rows.entry[late] = rows.entry[count:] = 0.0
    if rows.cause is not None:
        rows.cause[count:] = 0
    if rows.upper is not None:
        rows.upper[count:] = np.inf
    note = "Frailty is conditioned on survival to entry, with the covariates before entry taken as at entry."
    sampled = "A cluster is assumed to be sampled only if all its members survive to entry."
    return Units(
        rows, np.append(units.weights, -units.weights[selected]), (note, sampled) if shared else (note,)
    )
