"""Cluster-robust variances of curves, by the infinitesimal jackknife.

To first order, the error of a curve is a weighted sum of the errors in the hazards d/n at the exit times.
Say that an exit at time u would move the curve by jump(u). A row's influence is then its own jump if it
exits, less the jumps expected of it while it is at risk:

    U = jump(time) event - Σ_{entry < u <= time} jump(u) d(u) / n(u).

The variance is the sum over clusters of their squared total influence. Jumps are given by line of the
`RiskSets`, since with competing risks they depend on the cause as well as the time.
"""

import numpy as np

from simlab.estimate.risk_sets import RiskSets


def by_line(sets: RiskSets, values: np.ndarray) -> np.ndarray:
    """Give each line the value at its exit time, or at the latest one before it; 0 if there is none."""
    return np.concatenate([values, [0.0]])[sets.slot]


def clustered_variance(sets: RiskSets, cluster: np.ndarray, jump: np.ndarray) -> float:
    """The variance of one value of a curve."""
    influence, _ = _influence(sets, jump)
    totals = np.bincount(cluster[sets.row], influence)
    return float(totals @ totals) if cluster.min() < cluster.max() else np.nan


def running_variance(
    sets: RiskSets, cluster: np.ndarray, *terms: tuple[np.ndarray, np.ndarray]
) -> np.ndarray:
    """The variance at every exit time t of Σ factor(t) Σ_{u <= t} jump(u), over the (factor, jump) `terms`.

    A cluster's influence at t is b(t)·s. The state s holds the influence of its lines that have ended,
    for each term, and the weight of those that go on. It changes only when one of its own lines ends, so
    the sum of s s' over clusters can be carried along, and all times together cost one sort.
    """
    count = len(sets.time)
    if cluster.min() == cluster.max():
        return np.full(count, np.nan)
    ended, expected = zip(*(_influence(sets, jump) for _, jump in terms), strict=True)
    factors = [factor for factor, _ in terms]
    b = np.array([*factors, -np.sum(np.multiply(factors, expected), axis=0)])

    # Each line changes its cluster's state twice: it adds its weight at the start, and then it ends.
    weight = np.where(sets.slot < count, sets.weight, 0)
    change = np.hstack([[*np.zeros_like(ended), weight], [*ended, -weight]])
    when, whose = np.append(np.zeros_like(sets.slot), sets.slot), np.tile(cluster[sets.row], 2)
    order = np.lexsort((when, whose))
    change, when, whose = change[:, order], when[order], whose[order]
    before = change.cumsum(axis=1) - change
    before -= before[:, whose.searchsorted(whose)]
    after = before + change

    variance = np.zeros(count)
    for j, k in np.ndindex(len(b), len(b)):
        growth = after[j] * after[k] - before[j] * before[k]
        variance += b[j] * b[k] * np.bincount(when, growth, count + 1)[:count].cumsum()
    return variance


def _influence(sets: RiskSets, jump: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each line's whole influence, and the jumps expected of a row at risk up to each exit time."""
    own = sets.exit_weight * jump
    expected = np.cumsum(np.bincount(sets.slot, own, len(sets.time) + 1)[:-1] / sets.at_risk())
    return own - sets.weight * by_line(sets, expected), expected
