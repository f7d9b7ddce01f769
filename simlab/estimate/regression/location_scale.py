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

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from simlab import blocks
from simlab.estimate.newton import Derivatives, maximize, total
from simlab.estimate.regression.linear import Estimates, least_squares, reported
from simlab.estimate.regression.terms import Instants, Intervals, Law, Regressors
from simlab.estimate.sandwich import sandwich
from simlab.estimate.scaling import Scaled

# Across a range this narrow, in units of the residuals' spread, the density is flat to ten digits, while
# F(upper) - F(lower) would be lost to rounding.
NARROW = 1e-5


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
    likelihood = RangeLikelihood.of(law, ranges, scaled, fitted, spread)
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


@dataclass(frozen=True)
class RangeLikelihood:
    """The sum of all terms, as an objective in θ."""

    parts: list[tuple[Instants | Intervals, slice]]  # each kind of term, with each of its blocks
    rows: list[np.ndarray]  # the row that each term comes from, kind after kind
    exact: float  # the weighted count of exact rows
    constant: float

    @classmethod
    def of(
        cls, law: Law, ranges: Ranges, scaled: Scaled, origin: np.ndarray, unit: float
    ) -> "RangeLikelihood":
        """Sort the rows into terms, with y measured from `origin` (one for each row) in `unit`."""

        def columns(y: np.ndarray, rows: np.ndarray) -> Regressors:
            every = len(rows) == len(y)  # then the covariates need no copy
            return Regressors(scaled if every else scaled.take(rows), (y - origin)[rows] / unit)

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
            (Instants(law, columns(y, points), exits[points], weights[points], signs), points)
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
