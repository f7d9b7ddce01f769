"""Baseline hazards λ(t), each with its integral Λ(t) and the inverse of that integral.

Since Λ(T) is a unit exponential, T = Λ⁻¹(E) draws a duration exactly. Where Λ never reaches E the inverse
is infinite: the spell never ends.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import exprel, log_ndtr, ndtri_exp

from simlab.errors import InputError, check_positive, check_rising
from simlab.models.standard import normal


class Baseline(Protocol):
    """What a baseline supplies. The three functions work on arrays of any shape."""

    def hazard(self, t: ArrayLike) -> np.ndarray:
        """λ(t)."""

    def cumulative_hazard(self, t: ArrayLike) -> np.ndarray:
        """Λ(t)."""

    def inverse(self, h: ArrayLike) -> np.ndarray:
        """The t at which Λ(t) = h."""

    def parameters(self) -> dict[str, float]:
        """The parameters under the names that a fit gives them, after ``baseline.``."""


# Zero and infinity are proper times here, and their limits come out right.
_at_limits = np.errstate(divide="ignore", over="ignore", invalid="ignore")


def _floats(values: ArrayLike) -> np.ndarray:
    return np.asarray(values, dtype=float)


@dataclass(frozen=True)
class Weibull:
    """λ(t) = rate · shape · t^(shape - 1).

    >>> float(Weibull(rate=0.5, shape=2).cumulative_hazard(3))
    4.5
    """

    rate: float = 1.0
    shape: float = 1.0

    def __post_init__(self) -> None:
        check_positive(rate=self.rate, shape=self.shape)

    @_at_limits
    def hazard(self, t: ArrayLike) -> np.ndarray:
        return self.rate * self.shape * _floats(t) ** (self.shape - 1)

    @_at_limits
    def cumulative_hazard(self, t: ArrayLike) -> np.ndarray:
        return self.rate * _floats(t) ** self.shape

    @_at_limits
    def inverse(self, h: ArrayLike) -> np.ndarray:
        return (_floats(h) / self.rate) ** (1 / self.shape)

    def parameters(self) -> dict[str, float]:
        return {"rate": self.rate, "shape": self.shape}


@dataclass(frozen=True)
class Exponential:
    """λ(t) = rate."""

    rate: float = 1.0

    def __post_init__(self) -> None:
        check_positive(rate=self.rate)

    def hazard(self, t: ArrayLike) -> np.ndarray:
        return np.full(np.shape(t), float(self.rate))

    @_at_limits
    def cumulative_hazard(self, t: ArrayLike) -> np.ndarray:
        return self.rate * _floats(t)

    @_at_limits
    def inverse(self, h: ArrayLike) -> np.ndarray:
        return _floats(h) / self.rate

    def parameters(self) -> dict[str, float]:
        return {"rate": self.rate}


@dataclass(frozen=True)
class Gompertz:
    """λ(t) = rate · exp(slope · t). With a negative slope the hazard dies out, and some never leave."""

    rate: float = 1.0
    slope: float = 0.0

    def __post_init__(self) -> None:
        check_positive(rate=self.rate)
        if not np.isfinite(self.slope):
            raise InputError(f"slope must be a finite number, not {self.slope}.")

    @_at_limits
    def hazard(self, t: ArrayLike) -> np.ndarray:
        return self.rate * np.exp(self.slope * _floats(t))

    @_at_limits
    def cumulative_hazard(self, t: ArrayLike) -> np.ndarray:
        t = _floats(t)
        endless = -1 / self.slope if self.slope < 0 else np.inf
        return self.rate * np.where(np.isinf(t), endless, t * exprel(self.slope * t))

    @_at_limits
    def inverse(self, h: ArrayLike) -> np.ndarray:
        t = _floats(h) / self.rate
        return np.log1p(np.maximum(self.slope * t, -1)) / self.slope if self.slope else t

    def parameters(self) -> dict[str, float]:
        return {"rate": self.rate, "slope": self.slope}


@dataclass(frozen=True)
class LogLogistic:
    """λ(t) = level · rate · shape · t^(shape - 1) / (1 + rate · t^shape), a hump if shape > 1.

    A multiple of a log-logistic hazard is not log-logistic. `level` is that multiple; without it a
    proportional-hazards fit would depend on where each covariate has its zero.
    """

    rate: float = 1.0
    shape: float = 1.0
    level: float = 1.0

    def __post_init__(self) -> None:
        check_positive(rate=self.rate, shape=self.shape, level=self.level)

    @_at_limits
    def hazard(self, t: ArrayLike) -> np.ndarray:
        t = _floats(t)
        return self.level * self.shape / (t ** (1 - self.shape) / self.rate + t)

    @_at_limits
    def cumulative_hazard(self, t: ArrayLike) -> np.ndarray:
        return self.level * np.logaddexp(0, np.log(self.rate) + self.shape * np.log(_floats(t)))

    @_at_limits
    def inverse(self, h: ArrayLike) -> np.ndarray:
        h = _floats(h) / self.level
        return np.exp((h + np.log(-np.expm1(-h) / self.rate)) / self.shape)

    def parameters(self) -> dict[str, float]:
        return {"rate": self.rate, "shape": self.shape, "level": self.level}


@dataclass(frozen=True)
class LogNormal:
    """`level` times the hazard of a T whose log is N(mu, sigma²); see `LogLogistic` for the level."""

    mu: float = 0.0
    sigma: float = 1.0
    level: float = 1.0

    def __post_init__(self) -> None:
        check_positive(sigma=self.sigma, level=self.level)
        if not np.isfinite(self.mu):
            raise InputError(f"mu must be a finite number, not {self.mu}.")

    @_at_limits
    def hazard(self, t: ArrayLike) -> np.ndarray:
        t = _floats(t)
        hazard = normal((np.log(t) - self.mu) / self.sigma).hazard / (self.sigma * t)
        return self.level * np.where((t == 0) | np.isinf(t), 0.0, hazard)

    @_at_limits
    def cumulative_hazard(self, t: ArrayLike) -> np.ndarray:
        return -self.level * log_ndtr((self.mu - np.log(_floats(t))) / self.sigma)

    @_at_limits
    def inverse(self, h: ArrayLike) -> np.ndarray:
        return np.exp(self.mu - self.sigma * ndtri_exp(-_floats(h) / self.level))

    def parameters(self) -> dict[str, float]:
        return {"mu": self.mu, "sigma": self.sigma, "level": self.level}


@dataclass(frozen=True)
class Piecewise:
    """λ(t) = rates[k] on (cuts[k - 1], cuts[k]]. The first piece starts at 0 and the last never ends.

    >>> float(Piecewise(rates=[1, 3], cuts=[2]).cumulative_hazard(4))
    8.0
    """

    rates: Sequence[float]
    cuts: Sequence[float]

    def __post_init__(self) -> None:
        object.__setattr__(self, "rates", tuple(map(float, self.rates)))
        object.__setattr__(self, "cuts", tuple(checked_cuts(self.cuts).tolist()))
        if len(self.rates) != len(self.cuts) + 1:
            raise InputError(f"{len(self.cuts)} cuts need {len(self.cuts) + 1} rates, not {len(self.rates)}.")
        if not all(0 <= rate < np.inf for rate in self.rates):
            raise InputError(f"rates must be finite and not negative, not {self.rates}.")

    def hazard(self, t: ArrayLike) -> np.ndarray:
        return np.array(self.rates)[np.searchsorted(self.cuts, _floats(t))]

    @_at_limits
    def cumulative_hazard(self, t: ArrayLike) -> np.ndarray:
        starts, rates, reached = self._pieces()
        k = np.searchsorted(self.cuts, _floats(t))
        return reached[k] + np.where(rates[k] > 0, rates[k] * (t - starts[k]), 0.0)

    @_at_limits
    def inverse(self, h: ArrayLike) -> np.ndarray:
        starts, rates, reached = self._pieces()
        k = np.searchsorted(reached[1:], _floats(h))
        return starts[k] + np.where(h > reached[k], (h - reached[k]) / rates[k], 0.0)

    def parameters(self) -> dict[str, float]:
        return {f"rate_{k}": rate for k, rate in enumerate(self.rates, start=1)}

    def _pieces(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each piece's start, its rate, and Λ at its start."""
        starts, rates = np.array([0.0, *self.cuts]), np.array(self.rates)
        return starts, rates, np.append(0.0, np.cumsum(rates[:-1] * np.diff(starts)))


def checked_cuts(cuts: ArrayLike, name: str = "cuts") -> np.ndarray:
    """Inner cut points as an array, if they are finite, above zero and rising."""
    points = _floats(cuts).ravel()
    check_rising(name, points.tolist())
    return points
