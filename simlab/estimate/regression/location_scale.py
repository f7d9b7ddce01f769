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
from typing import Any, NamedTuple

import numpy as np
from scipy.special import log_expit, log_ndtr

from simlab import blocks
from simlab.compiled import kernel
from simlab.estimate.gram import gram
from simlab.estimate.newton import Derivatives, maximize, total
from simlab.estimate.regression.linear import Estimates, least_squares, reported
from simlab.estimate.sandwich import sandwich
from simlab.estimate.scaling import Scaled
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
    scaled = Scaled.of(x)
    # Measuring y from a least-squares line, in units of its residuals, gives a start and a sound scale.
    known = np.where(ranges.upper < np.inf, ranges.upper, ranges.lower)
    line, fitted, spread, _ = least_squares(scaled, known, ranges.weights, names)
    likelihood = Likelihood.of(law, ranges, scaled, fitted, spread)
    start = np.zeros(len(line) + 1)
    start[-1] = 1.0
    optimum = maximize(likelihood, start)

    theta, covariance = optimum.theta, optimum.covariance
    if cluster is not None and optimum.converged:
        covariance = sandwich(covariance, likelihood.scores(theta), cluster[np.concatenate(likelihood.rows)])
    # Back from θ to (c, β, σ), with the covariance by the delta method.
    sigma = spread / theta[-1]
    values = -sigma * theta
    jacobian = -sigma * np.eye(len(theta))
    values[-1] = sigma
    jacobian[:, -1] = -values / theta[-1]
    values[:-1] += line
    covariance = jacobian @ covariance @ jacobian.T
    return reported(optimum, values, covariance, scaled.to_original, names, "sigma")


class Columns(NamedTuple):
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
    columns: Columns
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
        a = self.columns.block(rows)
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
    lower: Columns
    upper: Columns
    open_below: np.ndarray  # left-censored: the column in `lower` is only a placeholder
    weights: np.ndarray

    def __call__(self, theta: np.ndarray, rows: slice) -> Derivatives:
        log_p, scores, bends = self._parts(theta, rows)
        weights = self.weights[rows]
        hessian = sum(gram(a, weights * factor, a, True) for a, factor in bends)
        return weights @ log_p, scores @ weights, hessian - gram(scores, weights, scores, True)

    def scores(self, theta: np.ndarray, rows: slice) -> np.ndarray:
        """Each term's score."""
        return self._parts(theta, rows)[1] * self.weights[rows]

    def _parts(self, theta: np.ndarray, rows: slice) -> tuple[np.ndarray, np.ndarray, list[Any]]:
        """log P, its scores, and each bound's columns with their factor in P''/P."""
        lower, upper = self.lower.block(rows), self.upper.block(rows)
        w_lower = np.where(self.open_below[rows], -np.inf, theta @ lower)
        log_p, density_lower, density_upper, bend_lower, bend_upper = between(
            self.law, w_lower, theta @ upper
        )
        return (
            log_p,
            upper * density_upper - lower * density_lower,
            [(upper, bend_upper), (lower, -bend_lower)],
        )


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

    parts: list[tuple[Instants | Intervals, slice]]  # each kind of term, with each of its blocks
    rows: list[np.ndarray]  # the row that each term comes from, kind after kind
    exact: float  # the weighted count of exact rows
    constant: float

    @classmethod
    def of(cls, law: Law, ranges: Ranges, scaled: Scaled, origin: np.ndarray, unit: float) -> "Likelihood":
        """Sort the rows into terms, with y measured from `origin` (one for each row) in `unit`."""

        def pick(values: np.ndarray, rows: np.ndarray) -> np.ndarray:
            return values if len(rows) == len(values) else values[rows]

        def columns(y: np.ndarray, rows: np.ndarray) -> Columns:
            return Columns(
                scaled if len(rows) == len(y) else scaled.take(rows), pick(y - origin, rows) / unit
            )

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
        points, wide = is_point.nonzero()[0], (~is_point).nonzero()[0]
        signs = np.where(mirrored[points], -1.0, 1.0) if np.count_nonzero(mirrored) else None
        kinds: list[tuple[Instants | Intervals, np.ndarray]] = [
            (Instants(law, columns(y, points), pick(exits, points), pick(weights, points), signs), points)
        ]
        if len(wide):
            bounds = columns(y, wide), columns(upper, wide)
            kinds.append((Intervals(law, *bounds, open_below[wide], weights[wide]), wide))
        if entry is not None:
            late = np.flatnonzero(entry > -np.inf)
            kinds.append((Instants(law, columns(entry, late), np.zeros(len(late)), -weights[late]), late))
        parts = [(terms, block) for terms, rows in kinds for block in blocks.of_rows(len(rows))]
        return cls(parts, [rows for _, rows in kinds], count, constant)

    def __call__(self, theta: np.ndarray) -> Derivatives:
        value, score, hessian = total([terms(theta, block) for terms, block in self.parts])
        precision = theta[-1]  # at zero or below, the log makes this an impossible point
        score[-1] += self.exact / precision
        hessian[-1, -1] -= self.exact / precision**2
        return value + self.exact * np.log(precision) + self.constant, score, hessian

    def scores(self, theta: np.ndarray) -> np.ndarray:
        """The weighted score of each term, (parameters, terms)."""
        return np.hstack([terms.scores(theta, block) for terms, block in self.parts])
