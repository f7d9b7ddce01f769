"""The logit hazard model: a logistic regression on person-periods, with a constant for each piece of time.

With p the fitted probability and y the exit, the score is Σ (y - p) z and the information Σ p (1 - p) z z'.
A person-period lies in one piece only, so the constants' part of these is a sum by piece.
"""

from collections.abc import Mapping

import numpy as np

from simlab import blocks
from simlab.capacity import check_capacity
from simlab.estimate.fit import Fit
from simlab.estimate.gram import gram, group_sums
from simlab.estimate.hazards.periods import Grouped
from simlab.estimate.newton import Derivatives, maximize, total
from simlab.estimate.sandwich import clustered, robust_note
from simlab.estimate.scaling import Scaled, check_collinearity
from simlab.models.logit_hazard import LogitHazard
from simlab.models.standard import logistic


def fit_logit(grouped: Grouped, piece_of_period: np.ndarray, known: Mapping[int, float]) -> Fit:
    """`known` holds the pieces in which no one (0) or everyone (above 0) leaves; they have no parameter."""
    rows = grouped.rows
    free = np.setdiff1d(piece_of_period, list(known))
    check_capacity("parameters", len(free) + len(rows.names), "Use wider periods, or cuts.")
    likelihood, count = _Likelihood(grouped, piece_of_period, free), len(rows.names)
    scaled, best = likelihood.scaled, maximize(likelihood, likelihood.start())
    if not best.converged:
        check_collinearity(scaled.take(np.unique(likelihood.row)).z(), rows.names)
    covariance, notes = best.covariance, rows.notes
    if rows.cluster is not None and best.converged:
        scores = likelihood.scores(best.theta, rows.cluster)
        covariance = clustered(covariance, scores)
        notes += robust_note(rows.cluster)

    jacobian = np.eye(count + len(free))
    jacobian[:count, :count] = scaled.to_original[1:, 1:]
    jacobian[count:, :count] = scaled.to_original[0, 1:]
    estimates = jacobian @ best.theta
    alpha = np.empty(piece_of_period.max() + 1)
    alpha[free] = estimates[count:]
    alpha[list(known)] = [np.inf if rate else -np.inf for rate in known.values()]
    beta = dict(zip(rows.names, estimates[:count].tolist(), strict=True))
    cuts = grouped.edges[1:-1][np.diff(piece_of_period) > 0]
    return Fit(
        method="Logit hazard",
        names=(*rows.names, *(f"baseline.logit_{k + 1}" for k in free)),
        estimates=estimates,
        covariance=jacobian @ covariance @ jacobian.T,
        loglik=float(best.loglik),
        n=rows.count,
        reason=best.reason([*rows.names, *["the baseline"] * len(free)]),
        scale="log odds",
        covariates=rows.names,
        notes=notes,
        details={"robust": rows.cluster is not None, "cuts": tuple(cuts.tolist())},
        model=LogitHazard(grouped.edges, alpha[piece_of_period], beta),
    )


class _Likelihood:
    """An objective in the standardised slopes and then the constants of the `free` pieces."""

    def __init__(self, grouped: Grouped, piece_of_period: np.ndarray, free: np.ndarray) -> None:
        row, period, exit = grouped.expand()
        used = np.isin(piece_of_period, free)[period - 1]
        # For each person-period:
        self.row, self.exit = row[used], exit[used]
        self.piece = np.searchsorted(free, piece_of_period)[period[used] - 1]
        self.weights = grouped.rows.frequency[self.row]
        self.scaled, self.slopes, self.pieces = Scaled.of(grouped.rows.x), len(grouped.rows.names), len(free)
        check_capacity("covariate values", len(self.row) * self.slopes)
        self.blocks = blocks.of_groups(len(grouped.rows), len(self.row))

    def start(self) -> np.ndarray:
        """No covariate effects, and each piece's log odds."""
        exits, at_risk = (
            np.bincount(self.piece, self.weights * self.exit),
            np.bincount(self.piece, self.weights),
        )
        return np.append(np.zeros(self.slopes), np.log((exits + 0.1) / (at_risk - exits + 0.1)))

    def __call__(self, theta: np.ndarray) -> Derivatives:
        return total(self._block(theta, rows) for rows in self.blocks)

    def scores(self, theta: np.ndarray, cluster: np.ndarray) -> np.ndarray:
        """Each cluster's score, (parameters, clusters)."""
        z, clusters = self.scaled.z()[1:], cluster.max() + 1
        index = (theta[: self.slopes] @ z)[self.row] + theta[self.slopes :][self.piece]
        residuals = self.weights * (self.exit - logistic(index).hazard)
        by_slope = group_sums(z * np.bincount(self.row, residuals, len(cluster)), cluster, clusters)
        by_piece = np.bincount(self.piece * clusters + cluster[self.row], residuals, self.pieces * clusters)
        return np.vstack([by_slope, by_piece.reshape(-1, clusters)])

    def _block(self, theta: np.ndarray, rows: slice) -> Derivatives:
        own, count = slice(*self.row.searchsorted([rows.start, rows.stop])), self.slopes
        z = self.scaled.z(rows).take(self.row[own] - rows.start, axis=1)
        weights, exit, piece = self.weights[own], self.exit[own], self.piece[own]
        index = theta[:count] @ z[1:] + theta[count:][piece]
        at = logistic(index)
        residuals, variances = weights * (exit - at.hazard), -weights * at.curvature
        by_piece = group_sums(z * variances, piece, self.pieces)
        information = np.diag(np.append(np.zeros(count), by_piece[0]))
        information[:count, :count] = gram(z[1:], variances, z[1:], True)
        information[:count, count:], information[count:, :count] = by_piece[1:], by_piece[1:].T
        score = np.append(z[1:] @ residuals, np.bincount(piece, residuals, self.pieces))
        return weights @ (exit * index - at.cumulative_hazard), score, -information
