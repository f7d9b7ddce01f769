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
from simlab.estimate.sandwich import robust_note, sandwich
from simlab.estimate.scaling import Scaled, check_collinearity
from simlab.models.logit_hazard import LogitHazard
from simlab.models.standard import logistic


def fit_logit(grouped: Grouped, piece_of_period: np.ndarray, known: Mapping[int, float]) -> Fit:
    """`known` holds the pieces in which no one (0) or everyone (above 0) leaves; they have no parameter."""
    rows = grouped.rows
    free = np.setdiff1d(piece_of_period, list(known))
    check_capacity("parameters", len(free) + len(rows.names), "Use wider periods, or cuts.")
    row, period, exit = grouped.expand()
    used = np.isin(piece_of_period, free)[period - 1]
    row, exit, piece = row[used], exit[used], np.searchsorted(free, piece_of_period)[period[used] - 1]
    scaled, weights, count = Scaled.of(rows.x), rows.frequency[row], len(rows.names)

    def expanded(some: slice) -> tuple[slice, np.ndarray]:
        """The person-periods of some rows, and their covariates."""
        own = slice(*row.searchsorted([some.start, some.stop]))
        return own, scaled.z(some).take(row[own] - some.start, axis=1)

    def block(theta: np.ndarray, own: slice, z: np.ndarray) -> Derivatives:
        w, y, pieces = weights[own], exit[own], piece[own]
        index = theta[:count] @ z[1:] + theta[count:][pieces]
        at = logistic(index)
        residuals, variances = w * (y - at.hazard), -w * at.curvature
        by_piece = group_sums(z * variances, pieces, len(free))
        information = np.diag(np.append(np.zeros(count), by_piece[0]))
        information[:count, :count] = gram(z[1:], variances, z[1:], True)
        information[:count, count:], information[count:, :count] = by_piece[1:], by_piece[1:].T
        score = np.append(z[1:] @ residuals, np.bincount(pieces, residuals, len(free)))
        return w @ (y * index - at.cumulative_hazard), score, -information

    def objective(theta: np.ndarray) -> Derivatives:
        return total(block(theta, *expanded(some)) for some in blocks.of_groups(len(rows), len(row)))

    exits, at_risk = np.bincount(piece, weights * exit), np.bincount(piece, weights)
    best = maximize(objective, np.append(np.zeros(count), np.log((exits + 0.1) / (at_risk - exits + 0.1))))
    if not best.converged:
        check_collinearity(scaled.take(np.unique(row)).z(), rows.names)
    covariance, notes = best.covariance, rows.notes
    if rows.cluster is not None and best.converged:
        z = scaled.z()[1:]
        residuals = weights * (
            exit - logistic((best.theta[:count] @ z)[row] + best.theta[count:][piece]).hazard
        )
        clusters, cluster = rows.cluster.max() + 1, rows.cluster[row]
        by_piece = np.bincount(piece * clusters + cluster, residuals, len(free) * clusters)
        by_row = z * np.bincount(row, residuals, len(rows))
        scores = np.vstack([group_sums(by_row, rows.cluster, clusters), by_piece.reshape(-1, clusters)])
        covariance = sandwich(covariance, scores, np.arange(clusters))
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
