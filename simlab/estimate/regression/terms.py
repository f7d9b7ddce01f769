"""The two kinds of term in the likelihood of `location_scale`, as functions of w = θ'a.

An instant is a value that W takes or passes, and needs only its hazard. An interval needs the probability
between two bounds. Each kind gives its sum over a block of terms, with the score and Hessian in θ.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import log_expit, log_ndtr

from simlab.compiled import kernel
from simlab.estimate.gram import gram
from simlab.estimate.newton import Derivatives
from simlab.estimate.scaling import Scaled
from simlab.models.standard import Standard, extreme_value, logistic, normal


class Law(NamedTuple):
    """The distribution of W."""

    at: Callable[[np.ndarray], Standard]
    log_cdf: Callable[[np.ndarray], np.ndarray]
    symmetric: bool


def _extreme_log_cdf(w: np.ndarray) -> np.ndarray:
    """log(1 - exp(-e^w)), which is w to the last digit long before e^w underflows."""
    return np.where(w < -40, w, np.log(-np.expm1(-np.exp(w))))


EXTREME_VALUE = Law(extreme_value, _extreme_log_cdf, symmetric=False)
LOGISTIC = Law(logistic, log_expit, symmetric=True)
NORMAL = Law(normal, log_ndtr, symmetric=True)


class Regressors(NamedTuple):
    """The columns a = (1, z, y) of some terms."""

    scaled: Scaled
    y: np.ndarray

    def block(self, rows: slice) -> np.ndarray:
        """(parameters, terms)."""
        a = self.scaled.z(rows, spare=1)
        a[-1] = self.y[rows]
        return a


@dataclass(frozen=True)
class Instants:
    """Terms exits · log hazard(w) - exposure · H(w). An entry has a negative exposure."""

    law: Law
    regressors: Regressors
    exits: np.ndarray
    exposure: np.ndarray
    signs: np.ndarray | None = None  # -1 for a column that is negated

    def __call__(self, theta: np.ndarray, rows: slice) -> Derivatives:
        a, value, first, second = self._parts(theta, rows)
        return value, a.dot(first), gram(a, second, a, True)

    def scores(self, theta: np.ndarray, rows: slice) -> np.ndarray:
        """Each term's score, with that of -log σ for an exit."""
        a, _, first, _ = self._parts(theta, rows)
        scores = a * first
        scores[-1] += self.exits[rows] / theta[-1]
        return scores

    def _parts(self, theta: np.ndarray, rows: slice) -> tuple[np.ndarray, float, np.ndarray, np.ndarray]:
        a = self.regressors.block(rows)
        if self.signs is not None:
            a *= self.signs[rows]
        return a, *_terms(self.exits[rows], self.exposure[rows], *self.law.at(theta.dot(a)))


@kernel
def _terms(
    exits: np.ndarray,
    exposure: np.ndarray,
    cumulative_hazard: np.ndarray,
    hazard: np.ndarray,
    log_hazard: np.ndarray,
    slope: np.ndarray,
    curvature: np.ndarray,
) -> tuple[float, np.ndarray, np.ndarray]:
    """The sum of the terms of `Instants`, and each one's first and second derivative in w."""
    value, first, second = 0.0, np.empty(len(exits)), np.empty(len(exits))
    for i in range(len(exits)):
        value += exits[i] * log_hazard[i] - exposure[i] * cumulative_hazard[i]
        first[i] = exits[i] * slope[i] - exposure[i] * hazard[i]
        second[i] = exits[i] * curvature[i] - exposure[i] * hazard[i] * slope[i]
    return value, first, second


@dataclass(frozen=True)
class Intervals:
    """Terms log P with P = F(w_upper) - F(w_lower). Their Hessian is P''/P less the score's square."""

    law: Law
    lower: Regressors
    upper: Regressors
    open_below: np.ndarray  # left-censored: the column in `lower` is only a placeholder
    weights: np.ndarray

    def __call__(self, theta: np.ndarray, rows: slice) -> Derivatives:
        lower, upper, weights = self.lower.block(rows), self.upper.block(rows), self.weights[rows]
        log_p, scores, bend_lower, bend_upper = self._parts(theta, rows, lower, upper)
        bends = gram(upper, weights * bend_upper, upper, True) - gram(
            lower, weights * bend_lower, lower, True
        )
        return weights @ log_p, scores @ weights, bends - gram(scores, weights, scores, True)

    def scores(self, theta: np.ndarray, rows: slice) -> np.ndarray:
        """Each term's score."""
        return (
            self._parts(theta, rows, self.lower.block(rows), self.upper.block(rows))[1] * self.weights[rows]
        )

    def _parts(
        self, theta: np.ndarray, rows: slice, lower: np.ndarray, upper: np.ndarray
    ) -> tuple[np.ndarray, ...]:
        w_lower = np.where(self.open_below[rows], -np.inf, theta @ lower)
        log_p, density_lower, density_upper, *bends = between(self.law, w_lower, theta @ upper)
        return log_p, upper * density_upper - lower * density_lower, *bends


@np.errstate(all="ignore")
def between(law: Law, lower: np.ndarray, upper: np.ndarray) -> tuple[np.ndarray, ...]:
    """log P for P = F(upper) - F(lower); then f / P at both bounds; then f' / P at both."""
    at_lower, at_upper = law.at(lower), law.at(upper)
    # Subtract within the nearer tail, and in logs, so that P keeps its digits however small it is.
    right = lower > 0
    larger = np.where(right, -at_lower.cumulative_hazard, law.log_cdf(upper))
    smaller = np.where(right, -at_upper.cumulative_hazard, law.log_cdf(lower))
    log_p = larger + np.log(-np.expm1(smaller - larger))
    density_lower, bend_lower = _density_over(log_p, at_lower)
    density_upper, bend_upper = _density_over(log_p, at_upper)
    return log_p, density_lower, density_upper, bend_lower, bend_upper


def _density_over(log_p: np.ndarray, at: Standard) -> tuple[np.ndarray, np.ndarray]:
    """f(w) / P and f'(w) / P."""
    density = np.exp(at.log_hazard - at.cumulative_hazard - log_p)
    inside = density > 0  # at an infinite bound the terms above are not numbers, and their limit is 0
    return np.where(inside, density, 0.0), np.where(inside, density * (at.slope - at.hazard), 0.0)
