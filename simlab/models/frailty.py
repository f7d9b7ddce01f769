"""Frailty: the unobserved factor V that multiplies a hazard.

All that the observed data say about V goes through one expectation, E[V^D exp(-V H)], for D exits and
an integrated hazard H before frailty. With D = 0 it is the population survival, and the ratio of D = 1
to D = 0 is the mean frailty of the survivors.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import gammaincinv, logsumexp, ndtri, poch

from simlab.errors import InputError


class Frailty(Protocol):
    """What a distribution of V supplies."""

    def quantile(self, p: ArrayLike) -> np.ndarray:
        """The inverse of its distribution function."""

    def log_moment(self, h: ArrayLike, exits: int = 0) -> np.ndarray:
        """log E[V^exits exp(-V h)]."""

    def parameters(self) -> dict[str, float]:
        """The parameters under the names that a fit gives them, after ``frailty.``."""


def _check_spread(name: str, value: float) -> None:
    if not 0 <= value < np.inf:
        raise InputError(f"The frailty's {name} must be finite and not negative, not {value}.")


@dataclass(frozen=True)
class GammaFrailty:
    """V is gamma with mean 1 and variance θ, so E[exp(-V H)] = (1 + θ H)^(-1/θ). θ = 0 is no frailty.

    >>> float(np.exp(GammaFrailty(variance=1).log_moment(3)))
    0.25
    """

    variance: float

    def __post_init__(self) -> None:
        _check_spread("variance", self.variance)

    def quantile(self, p: ArrayLike) -> np.ndarray:
        return self.variance * gammaincinv(1 / self.variance, p) if self.variance else np.ones(np.shape(p))

    def log_moment(self, h: ArrayLike, exits: int = 0) -> np.ndarray:
        theta, h = self.variance, np.asarray(h, dtype=float)
        if not theta:
            return -h
        return np.log(poch(1 / theta, exits) * theta**exits) - (1 / theta + exits) * np.log1p(theta * h)

    def parameters(self) -> dict[str, float]:
        return {"variance": self.variance}


@dataclass(frozen=True)
class LogNormalFrailty:
    """log V is normal with standard deviation σ and mean -σ²/2, so that V has mean 1."""

    sigma: float

    def __post_init__(self) -> None:
        _check_spread("sigma", self.sigma)

    def quantile(self, p: ArrayLike) -> np.ndarray:
        return np.exp(self.sigma * ndtri(p) - self.sigma**2 / 2) if self.sigma else np.ones(np.shape(p))

    def log_moment(self, h: ArrayLike, exits: int = 0) -> np.ndarray:
        from simlab.models.expectations import lognormal_expectation

        h = np.asarray(h, dtype=float)
        if not self.sigma:
            return -h
        finite = np.isfinite(h).ravel()
        result = -h.ravel()
        counts = np.full(finite.sum(), float(exits))
        result[finite] = lognormal_expectation(counts, h.ravel()[finite], float(self.sigma) ** 2)[0]
        return result.reshape(h.shape)

    def parameters(self) -> dict[str, float]:
        return {"sigma": self.sigma}


@dataclass(frozen=True)
class MassPoints:
    """V takes each of `values` with the matching probability. A value of 0 is people who never leave.

    For several hazards each value is a tuple with one factor per hazard. Values are used as given; a fit
    reports them rescaled to mean 1, with the baseline making up the difference.
    """

    values: Sequence[Any]
    probabilities: Sequence[float]

    def __post_init__(self) -> None:
        values, masses = np.array(self.values, dtype=float), np.array(self.probabilities, dtype=float)
        if values.shape[:1] != masses.shape or (masses < 0).any() or not np.isclose(masses.sum(), 1):
            raise InputError("Mass points need one probability for each value, adding up to 1.")
        if not (np.isfinite(values).all() and (values >= 0).all() and np.all(masses @ values > 0)):
            raise InputError("Mass points must be finite and not negative, and not all zero.")
        points = values.tolist() if values.ndim == 1 else map(tuple, values.tolist())
        object.__setattr__(self, "values", tuple(points))
        object.__setattr__(self, "probabilities", tuple((masses / masses.sum()).tolist()))

    @property
    def mean(self) -> Any:
        """E[V], one for each hazard if there are several."""
        return np.dot(self.probabilities, self.values)

    def marginal(self, k: int) -> "MassPoints":
        """The distribution of the factor on hazard k alone."""
        return MassPoints([point[k] for point in self.values], self.probabilities)

    def quantile(self, p: ArrayLike) -> np.ndarray:
        """Joint points are ranked by their first factor."""
        values = np.array(self.values)
        order = np.argsort(values.reshape(len(values), -1)[:, 0])
        steps = np.cumsum(np.array(self.probabilities)[order])[:-1]
        return values[order][np.searchsorted(steps, np.asarray(p), side="right")]

    def log_moment(self, h: ArrayLike, exits: int = 0) -> np.ndarray:
        values = np.array(self.values)
        exposure = values * np.where(values > 0, np.asarray(h, dtype=float)[..., None], 0.0)
        return logsumexp(-exposure, b=np.array(self.probabilities) * values**exits, axis=-1)

    def parameters(self) -> dict[str, float]:
        return {"variance": float(np.dot(self.probabilities, np.square(self.values)) / self.mean**2 - 1)}
