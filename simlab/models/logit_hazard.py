"""The logit hazard model for discrete time (Cox 1972):

    P(exit in period k | at risk, x) = 1 / (1 + exp(-(α_k + x'β))).

Its β is a log odds ratio. It nears the log hazard ratio as periods shorten.
"""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import expit, log_expit

from simlab.models.mph import Covariates, linear_index

SLACK = 1e-9  # 3 * 0.7 is not quite 2.1, yet a time of 2.1 ends the third period


@dataclass(frozen=True, eq=False)
class LogitHazard:
    """Period k is (edges[k - 1], edges[k]], and `alpha` has one log odds for each."""

    edges: np.ndarray
    alpha: np.ndarray
    beta: Mapping[str, float]

    def hazard(self, t: ArrayLike, x: Covariates = None) -> np.ndarray:
        """The probability of an exit in the period that holds t."""
        period = np.searchsorted(self.edges[1:-1] * (1 + SLACK), t)
        return expit(self.alpha[period] + linear_index(self.beta, x))

    def survival(self, t: ArrayLike, x: Covariates = None) -> np.ndarray:
        """The probability of surviving the periods that have ended by t."""
        ended = self.edges[1:] <= np.asarray(t, dtype=float)[..., None] * (1 + SLACK)
        log_staying = log_expit(-self.alpha - linear_index(self.beta, x)[..., None])
        return np.exp(np.where(ended, log_staying, 0.0).sum(axis=-1))
