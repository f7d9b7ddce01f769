"""Censoring that is independent of everything else. Follow-up counts from entry, or from the sampling date.

Informative censoring is a competing risk: see `CompetingRisks`.
"""

from dataclasses import dataclass
from math import inf

import numpy as np

from simlab.errors import InputError, check_choice
from simlab.models.scores import Distribution, at_scores, check_distribution


@dataclass(frozen=True)
class CensorAt:
    """Everyone is followed for `time`."""

    time: float

    def __post_init__(self) -> None:
        if not self.time > 0:
            raise InputError(f"The censoring time must be above zero, not {self.time}.")

    def follow_up(self, z: np.ndarray) -> np.ndarray:
        """How long each person is followed, from a score for each."""
        return np.full(len(z), float(self.time))


@dataclass(frozen=True)
class CensorRandomly:
    """Follow-up is drawn from a distribution, and ends `at` the latest."""

    distribution: Distribution
    at: float = inf

    def __post_init__(self) -> None:
        check_distribution("A censoring time", self.distribution, lowest=0)
        CensorAt(self.at)

    def follow_up(self, z: np.ndarray) -> np.ndarray:
        """How long each person is followed, from a score for each."""
        return np.minimum(at_scores(self.distribution, z), self.at)


@dataclass(frozen=True)
class CensorShare:
    """Follow-up that is "fixed", "exponential" or "uniform", scaled to censor this share of the population.

    The scale is found once for the design, so the share in a sample varies as it would in real data.
    """

    share: float
    kind: str = "fixed"

    def __post_init__(self) -> None:
        check_choice("kind of censoring", self.kind, ("fixed", "exponential", "uniform"))
        if not 0 <= self.share < 1:
            raise InputError(f"The censored share must be at least 0 and below 1, not {self.share}.")

    @np.errstate(over="ignore")
    def tuned(self, remaining: np.ndarray, z: np.ndarray, weights: np.ndarray) -> CensorAt | CensorRandomly:
        """The rule for a weighted population with these durations from entry, and these censoring scores.

        Follow-up c · W censors those with remaining / W > c, so c is a quantile of that ratio.
        """
        ratio = remaining / self._scaled(1.0).follow_up(z)
        scale = float(np.quantile(ratio, 1 - self.share, weights=weights, method="inverted_cdf"))
        if scale == inf:
            endless = np.average(np.isinf(ratio), weights=weights)
            raise InputError(f"{endless:.1%} of spells never end, so the censored share must be above that.")
        return self._scaled(scale)

    def _scaled(self, scale: float) -> CensorAt | CensorRandomly:
        if self.kind == "fixed":
            return CensorAt(scale)
        from scipy import stats

        return CensorRandomly((stats.uniform if self.kind == "uniform" else stats.expon)(scale=scale))


Censoring = CensorAt | CensorRandomly | CensorShare
