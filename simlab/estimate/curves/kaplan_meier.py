"""The Kaplan-Meier estimator of the survivor function.

With d exits among n spells at risk at each exit time u,

    S(t) = ∏_{u <= t} (1 - d/n),        Var S(t) = S(t)² Σ_{u <= t} d / (n (n - d))    (Greenwood).

It assumes that censoring and entry say nothing about how much longer a spell would last. Limits are
symmetric in log(-log S), which keeps them between 0 and 1.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from simlab.data.spells import Spells, with_roles
from simlab.errors import InputError
from simlab.estimate.confidence import log_log_limits
from simlab.estimate.curves.curve import Curves, StepCurve
from simlab.estimate.curves.groups import for_each_group
from simlab.estimate.curves.influence import by_line, running_variance
from simlab.estimate.risk_sets import risk_sets

if TYPE_CHECKING:
    import pandas as pd

_ROUNDING = 1e-11  # what a long product of fractions may be off by


def kaplan_meier(spells: Spells, *, by: str | None = None, **roles: Any) -> SurvivalCurve | Curves:
    """The survivor function S(t) = ∏ (1 - d/n); one for each group of the column `by` and each stratum.

    >>> spells = Spells.from_frame({"t": [1, 2, 3, 4], "d": [1, 0, 1, 0]}, time="t", event="d")
    >>> kaplan_meier(spells).survival([0.5, 1, 3, 9])
    array([1.   , 0.75 , 0.375,   nan])
    """
    spells = with_roles(spells, roles)
    spells.require_durations("kaplan_meier")
    return for_each_group(spells, by, _kaplan_meier)


def _kaplan_meier(spells: Spells) -> SurvivalCurve:
    sets = risk_sets(spells)
    at_risk = sets.at_risk()
    survival, per_stayer = product_limit(sets.exits, at_risk)
    if spells.cluster is None:
        variance = survival**2 * (sets.exits / at_risk * per_stayer).cumsum()
    else:
        variance = running_variance(sets, spells.cluster, (survival, by_line(sets, per_stayer)))
    variance[survival == 0] = np.nan
    return SurvivalCurve(spells, sets.time, sets.exits, survival, variance)


@dataclass(frozen=True, eq=False, repr=False)
class SurvivalCurve(StepCurve):
    """A Kaplan-Meier curve, with its quantiles."""

    method = "Kaplan-Meier"
    quantity = "survival"
    initial = 1.0

    def survival(self, times: ArrayLike) -> Any:
        """The share of spells that last longer than each time."""
        return self(times)

    def cumulative_hazard(self, times: ArrayLike) -> Any:
        """-ln S, which lies a little above the Nelson-Aalen estimate."""
        with np.errstate(divide="ignore"):
            return 0.0 - np.log(self(times))

    def quantile(self, p: float, interpolate: bool = False) -> float:
        """The first time by which a share p has left; NaN if the curve never falls that far.

        Where S rests at exactly 1 - p, it is the middle of that stretch. With `interpolate`, it is read
        off the straight line between the two exit times on either side.
        """
        if interpolate:
            return interpolated_quantile(np.append(self.start, self.times), np.append(1.0, self.values), p)
        return self._crossing(self.values, p)

    def quantiles(self, probabilities: ArrayLike = (0.25, 0.5, 0.75), level: float = 0.95) -> pd.DataFrame:
        """Quantiles with their limits, which are where the confidence band crosses 1 - p.

        With few at risk, an edge of the band can rise again. As in R's survival package, the limit is then
        the time at which that edge lies closest below 1 - p.
        """
        import pandas as pd

        curves = self.interval(self.times, level)
        rows = [[p, *(self._crossing(curve, p) for curve in curves)] for p in np.ravel(probabilities)]
        return pd.DataFrame(rows, columns=["p", "time", "lower", "upper"])

    @property
    def median(self) -> float:
        """The time by which half have left."""
        return self.quantile(0.5)

    @property
    def end(self) -> float:
        """The last observation; but a curve that has reached 0 is known for ever."""
        return np.inf if len(self.values) and self.values[-1] == 0 else super().end

    @property
    def notes(self) -> tuple[str, ...]:
        """What a reader should know before trusting the curve."""
        return (*super().notes, *emptied_early(self.times[self.values == 0], self.spells))

    def _limits(self, times: np.ndarray, estimate: np.ndarray, se: np.ndarray, z: float) -> tuple[Any, Any]:
        return log_log_limits(estimate, se, z)

    def _crossing(self, curve: np.ndarray, p: float) -> float:
        reached, passed = _reaching(curve, p, _ROUNDING), _reaching(curve, p, -_ROUNDING)
        if reached is None:
            return np.nan
        return float(self.times[reached] + (super().end if passed is None else self.times[passed])) / 2


def product_limit(exits: np.ndarray, at_risk: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """∏ (1 - d/n), and 1 / (n - d), from which its variance is built; the latter is 0 where all leave."""
    stayers = at_risk - exits
    all_leave = stayers <= 1e-13 * at_risk  # fractional weights need not cancel exactly
    stayers[all_leave] = 0.0
    survival = (stayers / at_risk).cumprod()
    stayers[all_leave] = np.inf
    return survival, 1 / stayers


def interpolated_quantile(times: np.ndarray, survival: np.ndarray, p: float) -> float:
    """Where straight lines through these points of a survivor function, which starts at 1, reach 1 - p."""
    k = _reaching(survival[1:], p, _ROUNDING)
    return np.nan if k is None else float(np.interp(1 - p, survival[[k + 1, k]], times[[k + 1, k]]))


def emptied_early(emptied: np.ndarray, spells: Spells) -> tuple[str, ...]:
    """A note if survival is pinned at 0 before later entrants come. `emptied` are the times when it is 0."""
    return tuple(
        f"Everybody at risk left at {time:g}, so later entrants cannot move the curve. "
        "Raise the earliest entries to a time with more at risk."
        for time in emptied[:1]
        if time < spells.time.max()
    )


def _reaching(survival: np.ndarray, p: float, slack: float) -> int | None:
    """The highest point at or below 1 - p. On a falling curve that is the first; a band may also rise."""
    if not 0 < p < 1:
        raise InputError(f"A quantile needs a share between 0 and 1, such as 0.5, not {p}.")
    found = np.flatnonzero(survival <= 1 - p + slack)
    return int(found[survival[found].argmax()]) if len(found) else None
