"""Who is at risk at each exit time: the one definition that Kaplan-Meier, log-rank and Cox share.

A row is at risk at t if entry < t <= time. Since 1{entry < t <= time} = 1{t <= time} - 1{t <= entry},
a row that enters late counts as two *lines*: one at its time, and one at its entry with the opposite
weight. Sort the lines by stratum and time, and the sum over the risk set at t is the sum over the lines
from t to the end of the stratum. One sort and one running sum give all such sums.

Times are compared exactly; near-equal times are never merged.
"""

from typing import NamedTuple

import numpy as np
from numba.extending import register_jitable

from simlab.compiled import kernel
from simlab.data.spells import Spells


class RiskSets(NamedTuple):
    """The K distinct exit times, by stratum and then ascending, and the sorted lines.

    >>> spells = Spells.from_frame({"t": [2, 5, 3], "from": [0, 2, 0]}, time="t", entry="from")
    >>> sets = risk_sets(spells)
    >>> sets.time, sets.at_risk()
    (array([2., 3., 5.]), array([2., 2., 1.]))
    """

    time: np.ndarray  # (K,)
    exits: np.ndarray  # (K,) weighted
    time_bounds: np.ndarray  # stratum s has the exit times from time_bounds[s] up to time_bounds[s + 1]
    line_bounds: np.ndarray  # and likewise the lines
    row: np.ndarray  # (lines,) the row of the spells that each line comes from
    weight: np.ndarray  # (lines,) that row's weight, negative for the line at its entry
    exit_weight: np.ndarray  # (lines,) the weight if the line is an exit, else 0
    slot: np.ndarray  # (lines,) the latest exit time of its stratum at or before the line; K if none

    @property
    def stratum(self) -> np.ndarray:
        """The stratum of each exit time."""
        return np.repeat(np.arange(len(self.time_bounds) - 1), np.diff(self.time_bounds))

    def at_risk(self, values: np.ndarray | None = None) -> np.ndarray:
        """The weighted number at risk at each exit time, or the weighted sum of `values` (one a row)."""
        factor = np.ones(len(self.row)) if values is None else np.asarray(values, dtype=float)[self.row]
        sums = np.empty(len(self.time) + 1)
        sum_at_risk(self.weight, factor, self.slot, self.line_bounds, sums)
        return sums[:-1]

    def exiting(self, values: np.ndarray) -> np.ndarray:
        """The weighted sum of `values` (one a row) over the exits at each exit time."""
        return np.bincount(self.slot, self.exit_weight * values[self.row], len(self.time) + 1)[:-1]


def risk_sets(spells: Spells) -> RiskSets:
    """Sort the spells into risk sets, honouring `entry`, `strata` and `weights`."""
    time, strata, late = spells.time, spells.strata, _NO_INDEX
    if spells.entry is not None:
        late = np.flatnonzero(spells.entry >= time.min())  # an earlier entry misses no exit
        time = np.concatenate([time, spells.entry[late]])
    order = time.argsort()
    line_bounds = np.array([0, len(time)])
    if strata is not None:
        strata = np.concatenate([strata, strata[late]])
        line_bounds = np.concatenate([[0], np.bincount(strata).cumsum()])
        by_time, order = order, np.empty_like(order)
        _group(by_time, strata[by_time], line_bounds[:-1].copy(), order)

    lines, slot, time_bounds = np.empty((4, len(order))), np.empty_like(order), np.empty_like(line_bounds)
    weights = _NO_WEIGHTS if spells.weights is None else spells.weights
    count = _scan(order, time[order], spells.event, weights, late, line_bounds, time_bounds, slot, lines)
    return RiskSets(
        lines[0, :count], lines[1, :count], time_bounds, line_bounds, order, lines[2], lines[3], slot
    )


_NO_INDEX, _NO_WEIGHTS = np.empty(0, dtype=np.int64), np.empty(0)


@register_jitable(fastmath=False)  # reordering these sums would cancel the correction
def add_exactly(total: float, lost: float, term: float) -> tuple[float, float]:
    """Add `term` to `total`, and what rounding drops to `lost` (Knuth's two-sum).

    A running sum kept this way has 32 digits, so a huge term that is added and later taken away again
    does not wipe out the small ones.
    """
    new = total + term
    taken = new - total
    return new, lost + ((total - (new - taken)) + (term - taken))


@kernel
def sum_at_risk(
    weight: np.ndarray, factor: np.ndarray, slot: np.ndarray, line_bounds: np.ndarray, sums: np.ndarray
) -> None:
    """Put the sum of weight * factor (both by line) over each risk set in `sums`, of length K + 1."""
    for s in range(len(line_bounds) - 1):
        total, lost = 0.0, 0.0
        for line in range(line_bounds[s + 1] - 1, line_bounds[s] - 1, -1):
            i = np.uint64(line)  # an unsigned index is not checked for counting from the end
            total, lost = add_exactly(total, lost, weight[i] * factor[i])
            sums[np.uint64(slot[i])] = total + lost  # the last line to write here completes the sum


@kernel
def _group(by_time: np.ndarray, strata: np.ndarray, next_free: np.ndarray, order: np.ndarray) -> None:
    """Deal the lines out to their strata, which keeps each stratum in order of time."""
    for i in range(len(order)):
        order[next_free[strata[i]]] = by_time[i]
        next_free[strata[i]] += 1


@kernel
def _scan(
    order: np.ndarray,
    time: np.ndarray,
    event: np.ndarray,
    weights: np.ndarray,
    late: np.ndarray,
    line_bounds: np.ndarray,
    time_bounds: np.ndarray,
    slot: np.ndarray,
    out: np.ndarray,
) -> int:
    """Find the exit times and return their number. `time` is sorted, and `order` is turned into rows.

    The rows of `out` receive RiskSets.time, .exits, .weight and .exit_weight.
    """
    for i in range(len(order)):
        is_entry = order[i] >= len(event)
        if is_entry:
            order[i] = late[order[i] - len(event)]
        weight = weights[order[i]] if len(weights) else 1.0
        out[2, i] = -weight if is_entry else weight
        out[3, i] = 0.0 if is_entry else weight * event[order[i]]

    count = time_bounds[0] = 0
    for s in range(len(line_bounds) - 1):
        first, exits, end = line_bounds[s], 0.0, line_bounds[s + 1]
        for i in range(first, end):
            exits += out[3, i]
            if i + 1 == end or time[i + 1] != time[i]:
                out[0, count], out[1, count] = time[i], exits  # kept only if there were exits
                count += exits > 0
                latest = count - 1 if count > time_bounds[s] else -1
                while first <= i:
                    slot[first] = latest
                    first += 1
                exits = 0.0
        time_bounds[s + 1] = count
    for i in range(len(slot)):
        slot[i] = count if slot[i] < 0 else slot[i]
    return count
