"""One likelihood for AFT models and censored regression: y = c + x'β + σW, with y known to lie in a range.

With w = (y - c - x'β) / σ, and H the cumulative hazard of W, a row contributes

    exact                log hazard(w) - H(w) - log σ
    right-censored       -H(w)
    between two bounds   log(F(w_upper) - F(w_lower))

and H(w_entry) more if it was sampled only for having passed an entry value.

In the parameters θ = (-c/σ, -β/σ, 1/σ) of Olsen (1978), w = θ'a is linear in the column a = (1, x, y). Score
and Hessian are then weighted sums of a and aa'. Without delayed entry the log-likelihood is concave in θ,
so its one maximum is found from any start.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import log_expit, log_ndtr

from simlab.compiled import kernel
from simlab.estimate.gram import gram
from simlab.estimate.newton import Derivatives, maximize
from simlab.estimate.regression.linear import Estimates, least_squares, reported
from simlab.estimate.sandwich import sandwich
from simlab.estimate.scaling import standardize
from simlab.models.standard import Standard, extreme_value, logistic, normal

# Across a range this narrow, in units of the residuals' spread, the density is flat to ten digits, while
# F(upper) - F(lower) would be lost to rounding.
NARROW = 1e-5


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


class Ranges(NamedTuple):
    """What is known of y in each row. Equal bounds make it exact, and one of them may be infinite."""

    lower: np.ndarray
    upper: np.ndarray
    weights: np.ndarray
    entry: np.ndarray | None = None  # -inf for a row that was not selected


@np.errstate(invalid="ignore", over="ignore")  # a search that fails may leave an infinite covariance
def fit_location_scale(
    law: Law, ranges: Ranges, x: np.ndarray, names: tuple[str, ...], cluster: np.ndarray | None = None
) -> Estimates:
    """Estimate (β, c, σ), with robust errors if there are clusters."""
    z, to_original = standardize(x)
    # Measuring y from a least-squares line, in units of its residuals, gives a start and a sound scale.
    known = np.where(ranges.upper < np.inf, ranges.upper, ranges.lower)
    line, residuals, spread, _ = least_squares(z, known, ranges.weights, names)
    likelihood = Likelihood.of(law, ranges, z, known - residuals, spread)
    start = np.zeros(len(z) + 1)
    start[-1] = 1.0
    optimum = maximize(likelihood, start)

    theta, covariance = optimum.theta, optimum.covariance
    if cluster is not None and optimum.converged:
        covariance = sandwich(covariance, likelihood.scores(theta), cluster[likelihood.rows])
    # Back from θ to (c, β, σ), with the covariance by the delta method.
    sigma = spread / theta[-1]
    values = -sigma * theta
    jacobian = -sigma * np.eye(len(theta))
    values[-1] = sigma
    jacobian[:, -1] = -values / theta[-1]
    values[:-1] += line
    covariance = jacobian @ covariance @ jacobian.T
    return reported(optimum, values, covariance, to_original, names, "sigma")


@dataclass(frozen=True)
class Instants:
    """Terms exits · log hazard(w) - exposure · H(w). An entry has a negative exposure."""

    law: Law
    a: np.ndarray  # (parameters, terms)
    exits: np.ndarray
    exposure: np.ndarray

    def __call__(self, theta: np.ndarray) -> Derivatives:
        value, first, second = _terms(self.exits, self.exposure, *self.law.at(theta.dot(self.a)))
        return value, self.a.dot(first), gram(self.a, second, self.a, True)

    def scores(self, theta: np.ndarray) -> np.ndarray:
        """Each term's score, with that of -log σ for an exit."""
        scores = self.a * _terms(self.exits, self.exposure, *self.law.at(theta @ self.a))[1]
        scores[-1] += self.exits / theta[-1]
        return scores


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
    total, first, second = 0.0, np.empty(len(exits)), np.empty(len(exits))
    for i in range(len(exits)):
        total += exits[i] * log_hazard[i] - exposure[i] * cumulative_hazard[i]
        first[i] = exits[i] * slope[i] - exposure[i] * hazard[i]
        second[i] = exits[i] * curvature[i] - exposure[i] * hazard[i] * slope[i]
    return total, first, second


@dataclass(frozen=True)
class Intervals:
    """Terms log P with P = F(w_upper) - F(w_lower). Their Hessian is P''/P less the score's square."""

    law: Law
    lower: np.ndarray  # (parameters, terms)
    upper: np.ndarray
    open_below: np.ndarray  # left-censored: the column in `lower` is only a placeholder
    weights: np.ndarray

    def __call__(self, theta: np.ndarray) -> Derivatives:
        log_p, scores, bend_lower, bend_upper = self._parts(theta)
        parts = (self.upper, bend_upper), (self.lower, -bend_lower), (scores, -1.0)
        hessian = np.sum([gram(a, self.weights * factor, a, True) for a, factor in parts], axis=0)
        return self.weights @ log_p, scores @ self.weights, hessian

    def scores(self, theta: np.ndarray) -> np.ndarray:
        """Each term's score."""
        return self._parts(theta)[1] * self.weights

    def _parts(self, theta: np.ndarray) -> tuple[np.ndarray, ...]:
        w_lower = np.where(self.open_below, -np.inf, theta @ self.lower)
        log_p, density_lower, density_upper, *bends = between(self.law, w_lower, theta @ self.upper)
        return log_p, self.upper * density_upper - self.lower * density_lower, *bends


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


@dataclass(frozen=True)
class Likelihood:
    """The sum of all terms, as an objective in θ."""

    parts: list[Instants | Intervals]
    rows: np.ndarray  # the row that each term comes from, part after part
    exact: float  # the weighted count of exact rows
    constant: float

    @classmethod
    def of(cls, law: Law, ranges: Ranges, z: np.ndarray, origin: np.ndarray, unit: float) -> "Likelihood":
        """Sort the rows into terms, with y measured from `origin` (one for each row) in `unit`."""

        def columns(y: np.ndarray, rows: np.ndarray) -> np.ndarray:
            a = np.empty((len(z) + 1, len(rows)))
            z.take(rows, axis=1, out=a[:-1], mode="clip")
            a[-1] = (y - origin)[rows] / unit
            return a

        lower, upper, weights, entry = ranges
        width, open_below = upper - lower, lower == -np.inf
        exact, y = width <= NARROW * unit, np.where(open_below, upper, lower)
        narrow = (exact & (width > 0)).nonzero()[0]
        y[narrow] += width[narrow] / 2
        exits, count = weights * exact, float(weights.dot(exact))
        constant = weights[narrow].dot(np.log(width[narrow])) - count * np.log(unit)

        # Where F(w) = S(-w), a left-censored row is a right-censored one with its column negated.
        mirrored = open_below & law.symmetric
        is_point = exact | mirrored | (upper == np.inf)
        rows = is_point.nonzero()[0]
        a = columns(y, rows)
        if np.count_nonzero(mirrored):
            a *= np.where(mirrored[rows], -1.0, 1.0)
        parts: list[Instants | Intervals] = [Instants(law, a, exits[rows], weights[rows])]
        if len(wide := (~is_point).nonzero()[0]):
            parts.append(
                Intervals(law, columns(y, wide), columns(upper, wide), open_below[wide], weights[wide])
            )
            rows = np.append(rows, wide)
        if entry is not None:
            late = np.flatnonzero(entry > -np.inf)
            parts.append(Instants(law, columns(entry, late), np.zeros(len(late)), -weights[late]))
            rows = np.append(rows, late)
        return cls(parts, rows, count, constant)

    def __call__(self, theta: np.ndarray) -> Derivatives:
        value, score, hessian = self.parts[0](theta)
        for part in self.parts[1:]:
            more = part(theta)
            value, score, hessian = value + more[0], score + more[1], hessian + more[2]
        precision = theta[-1]  # at zero or below, the log makes this an impossible point
        score[-1] += self.exact / precision
        hessian[-1, -1] -= self.exact / precision**2
        return value + self.exact * np.log(precision) + self.constant, score, hessian

    def scores(self, theta: np.ndarray) -> np.ndarray:
        """The weighted score of each term, (parameters, terms)."""
        return np.hstack([part.scores(theta) for part in self.parts])
