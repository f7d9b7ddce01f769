"""New samples from a fitted Cox model, for p-values by resampling.

Each row keeps its covariates and its entry. Its exit is drawn by inversion: the first exit time t at which
exp(x'β) [Λ(t) - Λ(entry)] passes a unit exponential. A censored row keeps its censoring time. For a row
that exited we know only that censoring would have come later, so its censoring time is drawn in the same
way from the estimated hazard of censoring, starting at the exit.
"""

from dataclasses import dataclass, replace

import numpy as np

from simlab.capacity import check_capacity
from simlab.data.spells import Spells
from simlab.errors import InputError
from simlab.estimate.cox.partial_likelihood import PartialLikelihood
from simlab.estimate.risk_sets import risk_sets


@dataclass(frozen=True)
class _Steps:
    """A cumulative hazard that rises at `time`, and where on it each row starts."""

    time: np.ndarray
    cumulative: np.ndarray  # with a leading zero
    passed: np.ndarray  # how many of the times each row has behind it

    def draw(self, exposure: np.ndarray) -> np.ndarray:
        """When each row's hazard first passes its `exposure`; infinite if it never does."""
        step = np.searchsorted(self.cumulative[1:], self.cumulative[self.passed] + exposure, side="right")
        return np.append(self.time, np.inf)[step]


@dataclass(frozen=True)
class CoxDraws:
    """Spells without weights, and the hazards from which their times are drawn again."""

    spells: Spells
    risk: np.ndarray
    exit: _Steps
    censoring: _Steps

    @classmethod
    def from_fit(cls, spells: Spells, fitted: PartialLikelihood) -> "CoxDraws":
        """From the spells and their unstratified likelihood, last evaluated at the estimate."""
        if (spells.frequency % 1).any():
            raise InputError("Samples cannot be drawn under fractional weights. Pass draws=0.")
        check_capacity(
            "rows", spells.frequency.sum(), "Each draw repeats rows by their weights. Pass draws=0."
        )
        sets, risk = fitted.sets, np.empty(len(spells))
        risk[sets.row] = fitted.risk / sets.weight
        rows = np.repeat(np.arange(len(spells)), spells.frequency.astype(int))
        spells = spells.take(rows, weights=None)
        entry = np.zeros(len(spells)) if spells.entry is None else spells.entry
        exit = _Steps(
            sets.time, np.append(0.0, fitted.by_time[1, :-1].cumsum()), sets.time.searchsorted(entry, "right")
        )
        ends = risk_sets(replace(spells, event=~spells.event, strata=None))
        hazard = np.append(0.0, (ends.exits / ends.at_risk()).cumsum())
        return cls(spells, risk[rows], exit, _Steps(ends.time, hazard, ends.time.searchsorted(spells.time)))

    def draw(self, rng: np.random.Generator) -> Spells:
        """The same rows with new times and events."""
        spells, (for_exit, for_censoring) = self.spells, rng.exponential(size=(2, len(self.risk)))
        with np.errstate(divide="ignore", over="ignore"):  # a row without risk never exits
            exit = self.exit.draw(for_exit / self.risk)
        end = np.minimum(self.censoring.draw(for_censoring), spells.time.max())
        end = np.where(spells.event, end, spells.time)
        return replace(spells, time=np.minimum(exit, end), event=exit <= end)
