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

from simlab.compiled import ONES, kernel
from simlab.data.spells import Spells
from simlab.estimate.sorting import ascending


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
    first_line: np.ndarray  # (K + 1,) the first line at each exit time, then the number of lines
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
        factor = ONES if values is None else np.asarray(values[self.row], dtype=float)
        sums = np.empty(len(self.time) + 1)
        sum_at_risk(self.weight, factor, self.slot, self.line_bounds, sums)
        return sums[:-1]

    def exiting(self, values: np.ndarray) -> np.ndarray:
        """The weighted sum of `values` (one a row) over the exits at each exit time."""
        return np.bincount(self.slot, self.exit_weight * values[self.row], len(self.time) + 1)[:-1]

    def entry_slots(self) -> np.ndarray:
        """For each line, the slot of its row's entry; K where the row is at risk from the start."""
        is_entry = self.weight < 0
        by_row = np.full(len(self.row), len(self.time))
        by_row[self.row[is_entry]] = self.slot[is_entry]
        return by_row[self.row]


def risk_sets(spells: Spells) -> RiskSets:
    """Sort the spells into risk sets, honouring `entry`, `strata` and `weights`."""
    time, strata, late = spells.time, spells.strata, NO_INDEX
    if spells.entry is not None:
        late = np.flatnonzero(spells.entry >= time.min())  # an earlier entry misses no exit
        time = np.concatenate([time, spells.entry[late]])
    order, ordered = ascending(time)
    if strata is None:
        line_bounds = np.array([0, len(time)])
    else:
        order, line_bounds = _group(order, np.concatenate([strata, strata[late]]) if len(late) else strata)
        ordered = time.take(order)

    numbers, places = np.empty((3, len(order))), np.empty((2, len(order) + 1), np.int64)
    time_bounds = np.empty(len(line_bounds), np.int64)
    weights = ONES if spells.weights is None else spells.weights
    count = _scan(order, ordered, spells.event, weights, late, line_bounds, time_bounds, numbers, places)
    exit_times = ordered[:count], numbers[0, :count], time_bounds, line_bounds, places[0, : count + 1]
    return RiskSets(*exit_times, order, numbers[1], numbers[2], places[1, :-1])


NO_INDEX = np.empty(0, dtype=np.int64)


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
    """Put the sum of weight * factor (both by line) over each risk set in `sums`, of length K + 1.

    An empty `factor` stands for ones.
    """
    for s in range(len(line_bounds) - 1):
        total, lost = 0.0, 0.0
        for line in range(line_bounds[s + 1] - 1, line_bounds[s] - 1, -1):
            i = np.uint64(line)  # an unsigned index is not checked for counting from the end
            total, lost = add_exactly(total, lost, weight[i] * factor[i] if len(factor) else weight[i])
            sums[np.uint64(slot[i])] = total + lost  # the last line to write here completes the sum


@kernel
def sum_while_at_risk(
    values: np.ndarray,
    slot: np.ndarray,
    entry_slot: np.ndarray,
    time_bounds: np.ndarray,
    running: np.ndarray,
    sums: np.ndarray,
) -> None:
    """Put in `sums`, for each line, the sum of `values` over the exit times at which its row is at risk.

    The line at a row's entry gets zero. `entry_slot` may be empty if no row enters late. `running` is
    room to work in, of shape (2, K + 1).
    """
    for s in range(len(time_bounds) - 1):
        total, lost = 0.0, 0.0
        for time in range(time_bounds[s], time_bounds[s + 1]):
            k = np.uint64(time)
            total, lost = add_exactly(total, lost, values[k])
            running[0, k], running[1, k] = total, lost
    running[0, -1] = running[1, -1] = 0.0
    for i in range(len(slot)):
        end, start = np.uint64(slot[i]), np.uint64(entry_slot[i] if len(entry_slot) else time_bounds[-1])
        sums[i] = _difference(running[0, end], running[1, end], running[0, start], running[1, start])


@register_jitable(fastmath=False)
def _difference(total: float, lost: float, earlier_total: float, earlier_lost: float) -> float:
    return (total - earlier_total) + (lost - earlier_lost)


@kernel
def _group(by_time: np.ndarray, strata: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Deal the lines out to their strata, which keeps each in order of time; return them with the bounds."""
    count = 0
    for i in range(len(strata)):
        count = max(count, strata[i] + 1)
    order, next_free = np.empty(len(strata), np.int64), np.zeros(count + 2, np.int64)
    for i in range(len(strata)):
        next_free[strata[i] + 2] += 1
    for s in range(count):
        next_free[s + 2] += next_free[s + 1]
    for i in range(len(order)):
        s = strata[by_time[i]] + 1
        order[next_free[s]] = by_time[i]
        next_free[s] += 1  # it ends where the next stratum begins
    return order, next_free[:-1]


@kernel
def _scan(
    order: np.ndarray,
    time: np.ndarray,
    event: np.ndarray,
    weights: np.ndarray,
    late: np.ndarray,
    line_bounds: np.ndarray,
    time_bounds: np.ndarray,
    out: np.ndarray,
    places: np.ndarray,
) -> int:
    """Find the exit times and return their number. `order` sorts the lines, and `time` is in that order.

    They are turned into RiskSets.row and .time. The rows of `out` receive .exits, .weight and .exit_weight;
    those of `places`, .first_line and .slot.
    """
    for line in range(len(order)):
        is_entry = order[line] >= len(event)
        if is_entry:
            order[line] = late[order[line] - len(event)]
        row = np.uint64(order[line])
        weight = weights[row] if len(weights) else 1.0
        out[1, line] = -weight if is_entry else weight
        out[2, line] = 0.0 if is_entry else weight * event[row]

    count = time_bounds[0] = 0
    for s in range(len(line_bounds) - 1):
        first, exits, end = line_bounds[s], 0.0, line_bounds[s + 1]
        for line in range(first, end):
            i, k = np.uint64(line), np.uint64(count)
            exits += out[2, i]
            if line + 1 == end or time[np.uint64(line + 1)] != time[i]:
                time[k], out[0, k], places[0, k] = time[i], exits, first
                count += exits > 0  # without exits, the next time overwrites this one
                while first <= line:
                    places[1, np.uint64(first)] = count - 1
                    first += 1
                exits = 0.0
        time_bounds[s + 1] = count
    places[0, count] = len(order)
    for s in range(len(line_bounds) - 1):  # the lines before a stratum's first exit
        for line in range(line_bounds[s], min(places[0, time_bounds[s]], line_bounds[s + 1])):
            places[1, line] = count
    return count
