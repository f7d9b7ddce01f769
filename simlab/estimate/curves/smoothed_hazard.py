"""The hazard as a moving average of the Nelson-Aalen steps d/n (Ramlau-Hansen's estimator).

    h(t) = (1/b) Σ_u K(z) d/n,        z = (u - t) / b,        K(z) = 0.75 (1 - z²) for |z| <= 1.

The bandwidth b is half the window. Within b of either end of the data, part of the window is empty: at
t = 0 the sum would be half the hazard, and a falling hazard would look like a hump. There K(z) is replaced
by (α + βz) K(z), with α and β such that a constant or straight hazard is reproduced exactly. In the
interior α = 1 and β = 0. A corrected estimate can be negative, and is then reported as 0.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from simlab.compiled import kernel
from simlab.data.spells import Spells, with_roles
from simlab.errors import check_positive
from simlab.estimate.curves.curve import Curve, Curves, first_entry
from simlab.estimate.curves.groups import for_each_group
from simlab.estimate.curves.influence import by_line, clustered_variance
from simlab.estimate.risk_sets import RiskSets, risk_sets

_FEWEST_AT_RISK = 10  # with fewer, one exit moves the curve too much for it to be worth drawing
_LEGENDRE = np.polynomial.legendre.leggauss(8)


def smoothed_hazard(
    spells: Spells,
    *,
    by: str | None = None,
    bandwidth: float | None = None,
    boundary: bool = True,
    **roles: Any,
) -> SmoothedHazard | Curves:
    """The kernel-smoothed hazard; one for each group of the column `by` and each stratum.

    `bandwidth` is half the window, in the unit of time; by default cross-validation chooses it.
    Groups share the geometric mean of their choices, or their shapes would differ by the smoothing alone.
    `boundary=False` leaves out the correction at the ends, to show what it is for.

    >>> exponential = -np.log(np.linspace(0, 1, 2000)[1:-1])
    >>> smoothed_hazard(Spells.from_frame({"t": exponential}, time="t")).hazard([0, 1, 2]).round(2)
    array([1., 1., 1.])
    """
    if bandwidth is not None:
        check_positive(bandwidth=bandwidth)
    spells = with_roles(spells, roles)
    spells.require_durations("smoothed_hazard")

    def estimate(group: Spells) -> SmoothedHazard:
        steps = _Steps.of(group)
        return SmoothedHazard(group, steps, float(bandwidth or _cross_validate(group, steps)), boundary)

    result = for_each_group(spells, by, estimate)
    if isinstance(result, Curves) and bandwidth is None:
        exits = [curve.spells.exits + 1 for curve in result.values()]  # a group may have none
        shared = float(np.exp(np.average(np.log(result.bandwidth), weights=exits)))
        return replace(result, curves={key: replace(each, bandwidth=shared) for key, each in result.items()})
    return result


@dataclass(frozen=True, eq=False)
class _Steps:
    """The Nelson-Aalen steps, and the stretch of time that they cover."""

    sets: RiskSets
    at_risk: np.ndarray
    low: float
    high: float
    resolution: float  # the smallest distance between exit times

    @classmethod
    def of(cls, spells: Spells) -> _Steps:
        sets, end = risk_sets(spells), spells.time.max()
        start = first_entry(spells)
        resolution = np.diff(sets.time, prepend=start).min() if len(sets.time) > 1 else 0.0
        # With times in whole months, the step at month k stands for k ± 1/2, so the steps cover 1/2 onward.
        return cls(sets, sets.at_risk(), start + resolution / 2, end + resolution / 2, resolution)

    def window(self, times: np.ndarray, bandwidth: float) -> np.ndarray:
        """The two ends, in z, of the part of each time's window that the data cover."""
        return np.clip((np.array([[self.low], [self.high]]) - times) / bandwidth, -1, 1)

    def sums(self, mass: np.ndarray, times: np.ndarray, bandwidth: float, degree: int) -> np.ndarray:
        """Σ z^p mass for p = 0 to `degree`, over the exit times in each time's window."""
        order, sums = times.argsort(), np.empty((len(times), degree + 1))
        sums[order] = _slide(self.sets.time, mass, times[order], bandwidth, degree + 1)
        return sums.T


@dataclass(frozen=True, eq=False, repr=False)
class SmoothedHazard(Curve):
    """A smoothed hazard. Its limits allow for noise, not for what the smoothing flattens."""

    method = "Smoothed hazard"
    quantity = "hazard"

    steps: _Steps
    bandwidth: float
    boundary: bool = True

    def hazard(self, times: ArrayLike) -> Any:
        """The rate of exit per unit of time; NaN where nobody was under observation."""
        return self(times)

    @property
    def times(self) -> np.ndarray:
        """An even grid over the stretch with at least ten at risk."""
        ends = np.sort(self.spells.time)
        marks = np.append(np.nextafter(self.start, np.inf), ends)
        at_risk = self.at_risk(marks)
        enough = marks[at_risk >= min(_FEWEST_AT_RISK, at_risk.max() / 2)]
        return np.linspace(self.start if enough[0] == marks[0] else enough[0], enough[-1], 201)

    @property
    def notes(self) -> tuple[str, ...]:
        """The bandwidth, and what a reader should know before trusting the curve."""
        return (f"Each value averages the exits within {self.bandwidth:.4g} of it.", *super().notes)

    def _known(self, times: np.ndarray) -> np.ndarray:
        if self.spells.entry is None:
            return (times >= 0) & (times <= self.end)
        return self._observed(times) > 0

    def _estimate(self, times: np.ndarray) -> np.ndarray:
        return np.maximum(self._average(times)[0], 0)

    def _average(self, times: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The moving average, and the weight in it of a step at the very middle of the window."""
        alpha, beta = self._correction(times)
        raw_hazard = self.steps.sets.exits / self.steps.at_risk
        k = _with_kernel(self.steps.sums(raw_hazard, times, self.bandwidth, 3))
        return (alpha * k[0] + beta * k[1]) / self.bandwidth, alpha * 0.75 / self.bandwidth

    def _variance(self, times: np.ndarray) -> np.ndarray:
        sets, at_risk = self.steps.sets, self.steps.at_risk
        alpha, beta = self._correction(times)
        if self.spells.cluster is None:
            sums = self.steps.sums(sets.exits / at_risk**2, times, self.bandwidth, 6)
            k = _with_kernel(_with_kernel(sums))
            return (alpha**2 * k[0] + 2 * alpha * beta * k[1] + beta**2 * k[2]) / self.bandwidth**2
        variance = np.empty(len(times))
        for i, time in enumerate(times):
            jump = self._weight((sets.time - time) / self.bandwidth, alpha[i], beta[i]) / at_risk
            variance[i] = clustered_variance(sets, self.spells.cluster, by_line(sets, jump))
        return variance

    def _limits(self, times: np.ndarray, estimate: np.ndarray, se: np.ndarray, z: float) -> tuple[Any, Any]:
        """Score limits, as for a Poisson count: a window without exits still has an upper limit above 0.

        The variance is about c h, with c = ∫ weight² / n du. The limits solve (estimate - h)² = z² c h.
        """
        at, (nodes, masses) = times.ravel(), _LEGENDRE
        low, high = self.steps.window(at, self.bandwidth)
        points = low + (high - low) * (nodes[:, None] + 1) / 2
        at_risk = self._observed(at + self.bandwidth * points)
        terms = self._weight(points, *self._correction(at)) ** 2 / at_risk
        c = masses @ np.nan_to_num(terms) * self.bandwidth * (high - low) / 2
        shift = z**2 * c.reshape(times.shape) / 2
        above = shift + np.hypot(z * se, shift)
        return np.maximum(estimate - np.where(se == 0, 0, (z * se) ** 2 / above), 0), estimate + above

    def _correction(self, times: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """α and β such that (α + βz) K(z) has area 1 and mean 0 over the covered part of the window."""
        if not self.boundary or self.bandwidth <= self.steps.resolution:
            return np.ones(len(times)), np.zeros(len(times))
        powers = np.broadcast_to(self.steps.window(times, self.bandwidth), (5, 2, len(times))).cumprod(axis=0)
        area, first, second = _with_kernel((powers[:, 1] - powers[:, 0]) / np.arange(1, 6)[:, None])
        determinant = area * second - first**2
        return second / determinant, -first / determinant

    def _weight(self, z: np.ndarray, alpha: np.ndarray, beta: np.ndarray) -> np.ndarray:
        return (alpha + beta * z) * 0.75 * np.maximum(1 - z**2, 0) / self.bandwidth

    def _observed(self, times: np.ndarray) -> np.ndarray:
        """The number at risk, where those who enter first count at the start too; NaN for nobody."""
        at_risk = self.at_risk(np.where(times == self.start, np.nextafter(self.start, np.inf), times))
        return np.where(at_risk > 0, at_risk, np.nan)


def _with_kernel(sums: np.ndarray) -> np.ndarray:
    """From sums of z^p, the sums of z^p K(z)."""
    return 0.75 * (sums[:-2] - sums[2:])


def _cross_validate(spells: Spells, steps: _Steps) -> float:
    """The bandwidth that best predicts each exit from the others.

    Up to a constant, ∫ (estimate - h)² n dt is estimated by ∫ estimate² n dt - 2 Σ estimate(u), where the
    sum is over exits and leaves each one's own step out. Narrow windows often win by luck, so the search
    comes down from the widest and stops at the first minimum.
    """
    time, exits = steps.sets.time, steps.sets.exits
    widest = max((steps.high - steps.low) / 2, 2 * steps.resolution)
    if len(time) < 5:
        return widest
    most = max(exits.cumsum().searchsorted(0.9 * exits.sum()), 4)  # the long tail would call for a vast grid
    grid, spacing = np.linspace(steps.low, time[most], 200, retstep=True)
    widest, narrowest = min(widest, time[most] - steps.low), max(4 * spacing, 2 * steps.resolution)
    at_risk = np.interp(grid, time, steps.at_risk)
    time, exits, own = time[: most + 1], exits[: most + 1], np.minimum(exits, 1) / steps.at_risk

    best, lowest = max(widest, narrowest), np.inf
    for bandwidth in best / 1.3 ** np.arange(1 + int(np.log(best / narrowest) / np.log(1.3))):
        hazard, middle = SmoothedHazard(spells, steps, bandwidth)._average(grid)
        left_out = np.interp(time, grid, hazard) - np.interp(time, grid, middle) * own[: most + 1]
        loss = np.trapezoid(hazard**2 * at_risk, grid) - 2 * exits @ left_out
        if loss > lowest:
            break
        best, lowest = bandwidth, loss
    return best


@kernel
def _slide(time: np.ndarray, mass: np.ndarray, at: np.ndarray, bandwidth: float, powers: int) -> np.ndarray:
    """Σ z^p mass over |z| < 1 for each of `at`, as (len(at), powers). `time` and `at` are ascending.

    The window slides: exits come in on the right and drop out on the left, and the binomial theorem moves
    the sums to the new centre. They start afresh after each bandwidth, before rounding can build up.
    """
    out, sums = np.empty((len(at), powers)), np.zeros(powers)
    left, right, fresh = 0, 0, -np.inf
    for i in range(len(at)):
        t = at[i]
        if t - fresh > bandwidth or left == right or time[right - 1] <= t - bandwidth:
            while left < len(time) and time[left] <= t - bandwidth:
                left += 1
            right, fresh = left, t
            for p in range(powers):
                sums[p] = 0.0
        else:
            for low in range(1, powers):
                for p in range(powers - 1, low - 1, -1):
                    sums[p] += (at[i - 1] - t) / bandwidth * sums[p - 1]
        while True:
            if right < len(time) and time[right] < t + bandwidth:
                z, term = (time[right] - t) / bandwidth, mass[right]
                right += 1
            elif left < right and time[left] <= t - bandwidth:
                z, term = (time[left] - t) / bandwidth, -mass[left]
                left += 1
            else:
                break
            for p in range(powers):
                sums[p] += term
                term *= z
        for p in range(powers):
            out[i, p] = sums[p]
    return out
