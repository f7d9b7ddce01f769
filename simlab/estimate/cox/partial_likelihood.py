"""Cox's (1972) partial likelihood of a sample: an objective for `maximize`, and the residuals at its maximum.

The formulas, and the arrays named here, are in sums.py.
"""

import numpy as np

from simlab import blocks
from simlab.compiled import kernel
from simlab.data.spells import Spells
from simlab.estimate.cox.efron import efron_means, efron_terms
from simlab.estimate.cox.sums import average, breslow, derivatives, expose
from simlab.estimate.gram import add_by_group, gram
from simlab.estimate.newton import Derivatives
from simlab.estimate.risk_sets import NO_INDEX, risk_sets

TIES = ("efron", "breslow")


class PartialLikelihood:
    """An objective for `maximize`. Its arrays, and its other methods, refer to the point last evaluated.

    The covariates `z` are sorted like the lines of `sets`, centred within strata and scaled to variance 1,
    so that β = γ * `unit`. One that is constant within every stratum has unit 0.
    """

    def __init__(self, spells: Spells, ties: str) -> None:
        self.sets = sets = risk_sets(spells)
        lines, times, count = len(sets.row), len(sets.time), spells.x.shape[1]
        self.entry_slot = sets.entry_slots() if lines > len(spells.time) else NO_INDEX
        may_tie = ties == "efron" and (spells.weights is not None or spells.exits > times)
        self.tied = (sets.exits > 1).nonzero()[0] if may_tie else NO_INDEX

        columns, by_line = times + 1 + len(self.tied), np.empty((count + 2, lines))
        self.z, self.risk, self.expected = by_line[2:], by_line[0], by_line[1]
        self.means, self.mean_weights = np.empty((count, columns)), np.zeros(columns)
        self.by_time, self.by_tie = np.zeros((5, times + 1)), np.empty((3, len(self.tied)))
        self.unit, self.exit_z = np.empty(count), np.empty(count)
        self.mean_weights[:times] = sets.exits
        x = np.ascontiguousarray(spells.x.T)
        _standardize(x, sets.row, sets.line_bounds, sets.exit_weight, self.z, self.unit, self.exit_z)

    def __call__(self, gamma: np.ndarray, offset: np.ndarray | None = None) -> Derivatives:
        """The log-likelihood, score and Hessian. An `offset` (one a line) adds to z'γ."""
        loglik, z = self._expect(gamma, offset), self.z
        self._average(z, self.means)
        score, hessian = np.empty(len(z)), np.empty((len(z), len(z)))
        derivatives(
            z, self.exit_z, self.sets.exits, self.expected, self.means, self.mean_weights, score, hessian
        )
        return loglik, score, hessian

    def score(self, gamma: np.ndarray) -> np.ndarray:
        """The score alone, which needs no means of the risk sets: Σ D_k m_k is also Σ e_i z_i."""
        self._expect(gamma, None)
        return self.exit_z - self.z.dot(self.expected)

    def keep(self, covariates: list[bool]) -> None:
        """Leave out all but these covariates (a mask)."""
        self.z, self.unit, self.means = self.z[covariates], self.unit[covariates], self.means[covariates]
        self.exit_z = self.exit_z[covariates]

    def information(self, g: np.ndarray) -> np.ndarray:
        """The information with the term of exit time k multiplied by g[k]."""
        expected = self._expected(g)
        mean_weights = self.mean_weights * np.concatenate([g, [0.0], g[self.tied]])
        return gram(self.z, expected, self.z, True) - gram(self.means, mean_weights, self.means, True)

    def response(self, values: np.ndarray) -> np.ndarray:
        """How fast each line's expected exits change as the index moves along `values` (variables, lines).

        That is r_i Σ_k hazard_k (value_i - the risk set's mean value), over the times when i is at risk.
        """
        means, changes = np.empty((1, self.means.shape[1])), np.empty_like(values)
        steps = np.zeros(self.by_time.shape)
        for j, change in enumerate(changes):
            self._average(values[j : j + 1], means)
            self._expose_to_mean(means[0], None, steps, change)
            np.subtract(values[j] * self.expected, change, out=change)
        return changes

    def weighted_score(self, g: np.ndarray) -> np.ndarray:
        """The score with the term of exit time k, the sum of its Schoenfeld residuals, multiplied by g[k]."""
        return self.z @ self._exit_weights(g) - self.means[:, : len(g)] @ (g * self.sets.exits)

    def cluster_scores(self, cluster: np.ndarray, g: np.ndarray | None = None) -> np.ndarray:
        """Each cluster's part in the score (Lin and Wei 1989), with exit time k's term multiplied by g[k].

        A line's part is its Schoenfeld residual if it exits, less its `response` to the covariate.
        """
        sets, exited, cluster = self.sets, self._exit_weights(g), cluster[self.sets.row]
        martingale, steps = exited - self._expected(g), np.zeros(self.by_time.shape)
        scores, part = np.zeros((len(self.z), cluster.max() + 1)), np.empty(len(exited))
        for j, (z, mean) in enumerate(zip(self.z, self.means, strict=True)):
            self._expose_to_mean(mean, g, steps, part)
            for rows in blocks.of_rows(len(part)):
                residual = part[rows] + martingale[rows] * z[rows] - exited[rows] * mean.take(sets.slot[rows])
                add_by_group(residual[None], cluster[rows], scores[j : j + 1])
        return scores

    def _expect(self, gamma: np.ndarray, offset: np.ndarray | None) -> float:
        """Fill in the risks, the hazard and the exits expected, and return the log-likelihood."""
        _, exits, _, line_bounds, first_line, _, weight, exit_weight, slot = self.sets
        risk, by_time, tied = self.risk, self.by_time, self.tied
        gamma.dot(self.z, risk)
        if offset is not None:
            risk += offset
        loglik = breslow(weight, exit_weight, slot, line_bounds, exits, risk, by_time)
        if len(tied):
            loglik += efron_terms(tied, first_line, exits, exit_weight, risk, by_time, self.by_tie)
            self.mean_weights[-len(tied) :] = self.by_tie[2]
        self._expose(by_time, self.expected)
        return loglik

    def _exit_weights(self, g: np.ndarray | None) -> np.ndarray:
        return (
            self.sets.exit_weight if g is None else self.sets.exit_weight * np.append(g, 0.0)[self.sets.slot]
        )

    def _expected(self, g: np.ndarray | None) -> np.ndarray:
        if g is None:
            return self.expected
        expected = np.empty_like(self.expected)
        self._expose(self.by_time * np.append(g, 0.0), expected)
        return expected

    def _average(self, values: np.ndarray, means: np.ndarray) -> None:
        sets = self.sets
        average(values, self.risk, sets.slot, sets.line_bounds, self.by_time, means)
        if len(self.tied):
            exits = self.tied, sets.first_line, sets.exits, sets.exit_weight
            efron_means(*exits, self.risk, self.by_time, self.by_tie, values, means)

    def _expose_to_mean(
        self, mean: np.ndarray, g: np.ndarray | None, steps: np.ndarray, out: np.ndarray
    ) -> None:
        """Put r_i Σ_k g_k hazard_k mean_k in `out`. `steps` is room to work in, shaped like `by_time`."""
        total, tied = self.by_time[0, :-1], self.tied
        np.divide(self.sets.exits, total, out=steps[1, :-1])
        steps[1, :-1] *= mean[: len(total)]
        if len(tied):
            share, v1, spread = self.by_tie
            steps[2, tied] = (v1 * mean[tied] + spread * mean[-len(tied) :]) / total[tied]
            steps[1, tied] += share * steps[2, tied]
        if g is not None:
            steps[1:3, :-1] *= g
        self._expose(steps, out)

    def _expose(self, by_time: np.ndarray, out: np.ndarray) -> None:
        sets = self.sets
        expose(by_time, self.risk, sets.exit_weight, sets.slot, self.entry_slot, sets.time_bounds, out)


@kernel
def _standardize(
    x: np.ndarray,
    row: np.ndarray,
    line_bounds: np.ndarray,
    exit_weight: np.ndarray,
    z: np.ndarray,
    unit: np.ndarray,
    exit_z: np.ndarray,
) -> None:
    """Fill `z` (covariates, lines), its `unit` and its sum over the exits from `x` (covariates, rows)."""
    for j in range(len(x)):
        size, squares, exited = 0.0, 0.0, 0.0
        for i in range(x.shape[1]):  # reading in order also fetches the column for the jumps that follow
            size += x[j, i] ** 2
        for i in range(len(row)):
            z[j, i] = x[j, np.uint64(row[i])]
        for s in range(len(line_bounds) - 1):
            stratum, total = z[j, line_bounds[s] : line_bounds[s + 1]], 0.0
            for i in range(len(stratum)):
                total += stratum[i]
            mean = total / len(stratum)
            for i in range(len(stratum)):
                stratum[i] -= mean
                squares += stratum[i] ** 2
        inverse = np.sqrt(len(row) / squares) if squares > 1e-24 * size else 0.0  # less is rounding
        for i in range(len(row)):
            z[j, i] *= inverse
            exited += exit_weight[i] * z[j, i]
        unit[j], exit_z[j] = inverse, exited
