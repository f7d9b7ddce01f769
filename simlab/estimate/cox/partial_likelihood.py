"""Cox's (1972) partial likelihood of a sample: an objective for `maximize`, and the residuals at its maximum.

The formulas, and the arrays named here, are in sums.py.
"""

import numpy as np

from simlab.compiled import kernel
from simlab.data.spells import Spells
from simlab.estimate.cox.efron import efron_means, efron_terms
from simlab.estimate.cox.sums import average, breslow, derivatives, expose
from simlab.estimate.gram import gram
from simlab.estimate.newton import Derivatives
from simlab.estimate.risk_sets import risk_sets

TIES = ("efron", "breslow")
_NO_INDEX, _NO_OFFSET = np.empty(0, dtype=np.int64), np.empty(0)


class PartialLikelihood:
    """An objective for `maximize`. Its arrays, and its other methods, refer to the point last evaluated.

    The covariates `z` are sorted like the lines of `sets`, centred within strata and scaled to variance 1,
    so that β = γ * `unit`. One that is constant within every stratum has unit 0.
    """

    def __init__(self, spells: Spells, ties: str) -> None:
        self.sets = sets = risk_sets(spells)
        lines, times, count = len(sets.row), len(sets.time), spells.x.shape[1]
        self.entry_slot = sets.entry_slots() if lines > len(spells.time) else _NO_INDEX
        may_tie = ties == "efron" and (spells.weights is not None or spells.exits > times)
        self.tied = (sets.exits > 1).nonzero()[0] if may_tie else _NO_INDEX

        # One block: the allocator keeps that for the next fit, but returns many small ones to the system.
        columns = times + 1 + len(self.tied)
        first, second = (count + 2) * lines, (count + 1) * columns
        block = np.zeros(first + second + 5 * (times + 1))
        by_line, by_column = (
            block[:first].reshape(-1, lines),
            block[first : first + second].reshape(-1, columns),
        )
        self.z, self.risk, self.expected = by_line[2:], by_line[0], by_line[1]
        self.means, self.mean_weights = by_column[1:], by_column[0]
        self.by_time = block[first + second :].reshape(5, -1)
        self.by_tie, self.unit = np.empty((3, len(self.tied))), np.empty(count)
        self.mean_weights[:times] = sets.exits
        _standardize(np.ascontiguousarray(spells.x.T), sets.row, sets.line_bounds, self.z, self.unit)

    def __call__(self, gamma: np.ndarray, offset: np.ndarray = _NO_OFFSET) -> Derivatives:
        """The log-likelihood, score and Hessian. An `offset` (one a line) adds to z'γ."""
        _, exits, _, line_bounds, first_line, _, weight, exit_weight, slot = self.sets
        z, risk, by_time, tied = self.z, self.risk, self.by_time, self.tied
        loglik = breslow(gamma, z, offset, weight, exit_weight, slot, line_bounds, exits, risk, by_time)
        if len(tied):
            loglik += efron_terms(tied, first_line, exits, exit_weight, risk, by_time, self.by_tie)
            self.mean_weights[-len(tied) :] = self.by_tie[2]
        self._average(z, self.means)
        self._expose(by_time, self.expected)
        return loglik, *derivatives(z, exit_weight, self.expected, self.means, self.mean_weights)

    def keep(self, covariates: list[bool]) -> None:
        """Leave out all but these covariates (a mask)."""
        self.z, self.unit, self.means = self.z[covariates], self.unit[covariates], self.means[covariates]

    def information(self, g: np.ndarray) -> np.ndarray:
        """The information with the term of exit time k multiplied by g[k]."""
        expected = self._expected(g)
        mean_weights = self.mean_weights * np.concatenate([g, [0.0], g[self.tied]])
        return gram(self.z, expected, self.z, True) - gram(self.means, mean_weights, self.means, True)

    def response(self, values: np.ndarray, g: np.ndarray | None = None) -> np.ndarray:
        """How fast each line's expected exits change as the index moves along `values` (variables, lines).

        That is r_i Σ_k g_k hazard_k (value_i - the risk set's mean value), over the times when i is at risk.
        """
        means, changes = np.empty((len(values), self.means.shape[1])), np.empty_like(values)
        self._average(values, means)
        total, tied, steps = self.by_time[0, :-1], self.tied, np.zeros(self.by_time.shape)
        hazard = self.sets.exits / total
        for mean, out in zip(means, changes, strict=True):
            np.multiply(hazard, mean[: len(total)], out=steps[1, :-1])
            if len(tied):
                share, v1, spread = self.by_tie
                steps[2, tied] = (v1 * mean[tied] + spread * mean[-len(tied) :]) / total[tied]
                steps[1, tied] += share * steps[2, tied]
            self._expose(steps if g is None else steps * np.append(g, 0.0), out)
        return values * self._expected(g) - changes

    def schoenfeld_residuals(self) -> np.ndarray:
        """Each exit's weight times its covariates less the mean of its risk set, (covariates, lines)."""
        return self.sets.exit_weight * (self.z - self.means.take(self.sets.slot, axis=1))

    def score_residuals(self, g: np.ndarray | None = None) -> np.ndarray:
        """Each line's part in the score (Lin and Wei 1989), with exit time k's term multiplied by g[k]."""
        factor = 1.0 if g is None else np.append(g, 0.0)[self.sets.slot]
        return factor * self.schoenfeld_residuals() - self.response(self.z, g)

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

    def _expose(self, by_time: np.ndarray, out: np.ndarray) -> None:
        sets = self.sets
        expose(by_time, self.risk, sets.exit_weight, sets.slot, self.entry_slot, sets.time_bounds, out)


@kernel
def _standardize(
    x: np.ndarray, row: np.ndarray, line_bounds: np.ndarray, z: np.ndarray, unit: np.ndarray
) -> None:
    """Fill `z` (covariates, lines) and `unit` from `x` (covariates, rows)."""
    for j in range(len(x)):
        for i in range(len(row)):
            z[j, i] = x[j, np.uint64(row[i])]
        size, squares = 0.0, 0.0
        for s in range(len(line_bounds) - 1):
            stratum, total = z[j, line_bounds[s] : line_bounds[s + 1]], 0.0
            for i in range(len(stratum)):
                total += stratum[i]
            mean = total / len(stratum)
            for i in range(len(stratum)):
                size += stratum[i] ** 2
                stratum[i] -= mean
        for i in range(len(row)):
            squares += z[j, i] ** 2
        inverse = np.sqrt(len(row) / squares) if squares > 1e-24 * size else 0.0  # less is rounding
        for i in range(len(row)):
            z[j, i] *= inverse
        unit[j] = inverse
