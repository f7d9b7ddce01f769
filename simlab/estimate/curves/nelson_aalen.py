"""The raw hazard, and the Nelson-Aalen estimator that adds it up.

With d exits among n spells at risk at each exit time u, the raw hazard is d/n, and

    H(t) = Σ_{u <= t} d/n,        Var H(t) = Σ_{u <= t} d/n².

The raw hazard is too noisy to read in continuous time, but the slope of H is the hazard: H bends upward
where the hazard rises, and is straight where it is constant.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import digamma, polygamma

from simlab.data.spells import Spells, with_roles
from simlab.errors import InputError, check_choice
from simlab.estimate.confidence import wilson
from simlab.estimate.curves.curve import Curves, StepCurve
from simlab.estimate.curves.groups import for_each_group
from simlab.estimate.curves.influence import by_line, running_variance
from simlab.estimate.risk_sets import risk_sets


def nelson_aalen(
    spells: Spells, *, by: str | None = None, ties: str = "together", **roles: Any
) -> CumulativeHazard | Curves:
    """The cumulative hazard H(t) = Σ d/n; one for each group of the column `by` and each stratum.

    `ties="split"` lets tied exits leave one at a time, 1/n + 1/(n - 1) + ..., which suits rounded times.

    >>> spells = Spells.from_frame({"t": [1, 2, 3, 4], "d": [1, 0, 1, 0]}, time="t", event="d")
    >>> nelson_aalen(spells).cumulative_hazard([0.5, 1, 3])
    array([0.  , 0.25, 0.75])
    """
    check_choice("rule for ties", ties, ("together", "split"))
    spells = with_roles(spells, roles)
    spells.require_durations("nelson_aalen")
    if ties == "split" and (spells.frequency % 1).any():
        raise InputError("Tied exits can be split only under whole weights. Use ties='together'.")
    return for_each_group(spells, by, lambda group: _nelson_aalen(group, ties))


def raw_hazard(spells: Spells, *, by: str | None = None, **roles: Any) -> RawHazard | Curves:
    """The share d/n of those at risk who leave at each exit time: the hazard, if time is discrete.

    >>> raw_hazard(Spells.from_frame({"t": [1, 1, 2, 3]}, time="t")).hazard([1, 1.5, 2])
    array([0.5, 0. , 0.5])
    """
    spells = with_roles(spells, roles)
    spells.require_durations("raw_hazard")
    spells.refuse("raw_hazard", "cluster")
    return for_each_group(spells, by, _raw_hazard)


def _nelson_aalen(spells: Spells, ties: str) -> CumulativeHazard:
    sets = risk_sets(spells)
    d, n = sets.exits, sets.at_risk()
    if ties == "split":  # the sums of 1/k and 1/k² from n - d + 1 to n, in closed form
        hazard, spread = digamma(n + 1) - digamma(n - d + 1), polygamma(1, n - d + 1) - polygamma(1, n + 1)
    else:
        hazard, spread = d / n, d / n**2
    if spells.cluster is None:
        variance = spread.cumsum()
    else:
        variance = running_variance(sets, spells.cluster, (np.ones_like(d), by_line(sets, hazard / d)))
    return CumulativeHazard(spells, sets.time, d, hazard.cumsum(), variance)


def _raw_hazard(spells: Spells) -> RawHazard:
    sets = risk_sets(spells)
    at_risk = sets.at_risk()
    hazard = np.minimum(sets.exits / at_risk, 1.0)
    return RawHazard(spells, sets.time, sets.exits, hazard, hazard * (1 - hazard) / at_risk)


@dataclass(frozen=True, eq=False, repr=False)
class CumulativeHazard(StepCurve):
    """A Nelson-Aalen curve."""

    method = "Nelson-Aalen"
    quantity = "cumulative_hazard"

    def cumulative_hazard(self, times: ArrayLike) -> Any:
        """The hazard summed up to and including each time."""
        return self(times)


@dataclass(frozen=True, eq=False, repr=False)
class RawHazard(StepCurve):
    """Exits over the number at risk, with binomial errors and Wilson's limits."""

    method = "Raw hazard"
    quantity = "hazard"

    def hazard(self, times: ArrayLike) -> Any:
        """The share that leaves at exactly each time, which is 0 between exits."""
        return self(times)

    def _estimate(self, times: np.ndarray) -> np.ndarray:
        return self._at_exits(self.values, times)

    def _variance(self, times: np.ndarray) -> np.ndarray:
        return self._at_exits(self.variances, times)

    def _limits(self, times: np.ndarray, estimate: np.ndarray, se: np.ndarray, z: float) -> tuple[Any, Any]:
        return wilson(estimate, self.at_risk(times), z)
