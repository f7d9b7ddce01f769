"""Cumulative incidence under competing risks: the Aalen-Johansen estimator.

To leave by cause k at time u, a spell must first have escaped every cause. With d_k exits by cause k among
n at risk, and S the Kaplan-Meier curve of all exits together,

    F_k(t) = Σ_{u <= t} S(u-) d_k / n.

The incidences and S add up to 1, and the risks need not be independent. One minus a Kaplan-Meier curve that
censors the other causes is larger, because it counts exits of spells that have already ended otherwise.

By the delta method, with d exits in all and R = F_k(t) - F_k(u) still to come,

    Var F_k(t) = Σ_{u <= t} S(u-)² d_k (n - d_k) / n³ - 2 R S(u-) d_k / n² + R² d / (n (n - d)).
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from simlab.capacity import check_capacity
from simlab.data.spells import Spells, with_roles
from simlab.errors import InputError
from simlab.estimate.confidence import log_log_limits
from simlab.estimate.curves.curve import Curves, StepCurve
from simlab.estimate.curves.groups import for_each_group
from simlab.estimate.curves.influence import by_line, running_variance
from simlab.estimate.curves.kaplan_meier import emptied_early, product_limit
from simlab.estimate.risk_sets import risk_sets


def cumulative_incidence(spells: Spells, *, by: str | None = None, **roles: Any) -> Curves:
    """The share that has left by each cause, F_k(t) = Σ S(u-) d_k/n. Curves are labelled by cause.

    With the column `by` or with strata, the labels are (group, cause).

    >>> spells = Spells.from_frame({"t": [1, 2, 3, 4], "why": [1, 2, 0, 1]}, time="t", cause="why")
    >>> cumulative_incidence(spells)["1"].incidence([1, 3, 4])
    array([0.25, 0.25, 0.75])
    """
    spells = with_roles(spells, roles)
    spells.require_durations("cumulative_incidence")
    if not spells.causes:
        raise InputError(
            "Cumulative incidence needs exits of known causes. "
            "Name the column of causes with cause=, and do not single one out with exit=."
        )
    check_capacity("factor levels", len(spells.causes), "The column of causes has too many values.")
    return for_each_group(spells, by, _aalen_johansen)


def _aalen_johansen(spells: Spells) -> Curves:
    sets, bare = risk_sets(spells), replace(spells, notes=())
    n = sets.at_risk()
    survival, per_stayer = product_limit(sets.exits, n)
    jump = np.append(1.0, survival)[:-1] / n  # what one exit adds to its cause's incidence
    emptied = sets.time[survival == 0][:1]
    greenwood, curves = sets.exits / n * per_stayer, {}
    for k, cause in enumerate(spells.causes, start=1):
        is_cause = np.asarray(spells.cause == k)
        d = sets.exiting(is_cause)
        incidence = np.minimum((jump * d).cumsum(), 1.0)
        moves = np.flatnonzero(d > 0)  # other causes' exits change neither the curve nor its variance
        if spells.cluster is None:
            variance = _variance(incidence, greenwood, moves, jump[moves], d[moves], n[moves])
        else:
            own = by_line(sets, jump) * is_cause[sets.row] + by_line(sets, incidence * per_stayer)
            terms = (np.ones_like(n), own), (-incidence, by_line(sets, per_stayer))
            variance = running_variance(sets, spells.cluster, *terms)[moves]
        curves[cause] = IncidenceCurve(bare, sets.time[moves], d[moves], incidence[moves], variance, emptied)
    return Curves(("cause",), curves, spells.notes)


def _variance(
    incidence: np.ndarray,
    greenwood: np.ndarray,
    moves: np.ndarray,
    jump: np.ndarray,
    d: np.ndarray,
    n: np.ndarray,
) -> np.ndarray:
    """The variance where the curve `moves`; the last three arguments are at those times only.

    R = F(t) - F(u) is multiplied out, which leaves running sums over u.
    """
    f, cross = incidence[moves], jump * d / n
    own = (jump**2 * d * (1 - d / n) + 2 * f * cross).cumsum() - 2 * f * cross.cumsum()
    by_power = [(greenwood * incidence**power).cumsum()[moves] for power in range(3)]
    return own + f**2 * by_power[0] - 2 * f * by_power[1] + by_power[2]


@dataclass(frozen=True, eq=False, repr=False)
class IncidenceCurve(StepCurve):
    """The cumulative incidence of one cause. With a single cause it is one minus Kaplan-Meier."""

    method = "Cumulative incidence"
    quantity = "incidence"

    emptied: np.ndarray  # the time at which everybody at risk left, if there is one

    def incidence(self, times: ArrayLike) -> Any:
        """The share of all spells that has left by this cause up to each time."""
        return self(times)

    @property
    def end(self) -> float:
        """The last observation; but once everybody has left, the curve is known for ever."""
        return np.inf if len(self.emptied) else super().end

    @property
    def notes(self) -> tuple[str, ...]:
        """What a reader should know before trusting the curve."""
        return (*super().notes, *emptied_early(self.emptied, self.spells))

    def _limits(self, times: np.ndarray, estimate: np.ndarray, se: np.ndarray, z: float) -> tuple[Any, Any]:
        lower, upper = log_log_limits(1 - estimate, se, z)
        return 1 - upper, 1 - lower
