"""Cox's (1972) partial likelihood and its derivatives, in time linear in the number of rows.

Write r_i = exp(z_i'γ). At exit time k there are D_k exits, the risk set has total risk S_k = Σ r_i,
and its mean covariate is m_k = Σ r_i z_i / S_k. With Breslow's treatment of ties,

    log-likelihood = Σ_exits z_i'γ - Σ_k D_k log S_k.

The hazard rises by D_k / S_k at time k. Call e_i the exits expected of row i: r_i times the hazard
summed over the times when it is at risk. Changing the order of summation in the derivatives gives

    score = Σ_i (exit_i - e_i) z_i,        information = Σ_i e_i z_i z_i' - Σ_k D_k m_k m_k',

so no matrix is carried along the risk sets. Efron's treatment changes the terms of tied times only.
"""

import numpy as np

from simlab.compiled import kernel
from simlab.data.spells import Spells
from simlab.estimate.efron import efron_means, efron_terms
from simlab.estimate.gram import gram
from simlab.estimate.risk_sets import risk_sets, sum_at_risk, sum_while_at_risk

Derivatives = tuple[float, np.ndarray, np.ndarray]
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
        self.tied = (sets.exits > 1).nonzero()[0] if ties == "efron" else _NO_INDEX
        self.z, self.unit = np.empty((count, lines)), np.empty(count)
        _standardize(np.ascontiguousarray(spells.x.T), sets.row, sets.line_bounds, self.z, self.unit)

        self.risk, self.expected = np.empty(lines), np.empty(lines)  # r and e, times the line's weight
        self.by_time = np.zeros((5, times + 1))  # S, hazard, hazard that exits are spared, two to work in
        self.by_tie = np.empty((3, len(self.tied)))  # see efron_terms
        self.means = np.empty((count, times + 1 + len(self.tied)))  # m, a spare column, Efron's δ
        self.mean_weights = np.zeros(times + 1 + len(self.tied))

    def __call__(self, gamma: np.ndarray, offset: np.ndarray = _NO_OFFSET) -> Derivatives:
        """The log-likelihood, score and Hessian. An `offset` (one a line) adds to z'γ."""
        sets, z, risk, by_time, means = self.sets, self.z, self.risk, self.by_time, self.means
        loglik = _risks(gamma, z, offset, sets.weight, sets.exit_weight, risk)
        loglik -= _breslow(risk, sets.slot, sets.line_bounds, sets.exits, by_time, self.mean_weights)
        if len(self.tied):
            loglik += efron_terms(
                self.tied, sets.first_line, sets.exits, sets.exit_weight, risk, by_time, self.by_tie
            )
            self.mean_weights[-len(self.tied) :] = self.by_tie[2]
        self._average(z, means)
        self._integrate(by_time, self.expected)
        return loglik, *_derivatives(z, sets.exit_weight, self.expected, means, self.mean_weights)

    def keep(self, covariates: np.ndarray) -> None:
        """Leave out all but these covariates (a mask)."""
        self.z, self.unit, self.means = self.z[covariates], self.unit[covariates], self.means[covariates]

    def information(self, g: np.ndarray) -> np.ndarray:
        """The information with the term of exit time k multiplied by g[k]."""
        expected, mean_weights = (
            self._expected(g),
            self.mean_weights * np.concatenate([g, [0.0], g[self.tied]]),
        )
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
            self._integrate(steps if g is None else steps * np.append(g, 0.0), out)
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
        self._integrate(self.by_time * np.append(g, 0.0), expected)
        return expected

    def _average(self, values: np.ndarray, means: np.ndarray) -> None:
        sets = self.sets
        _means(values, self.risk, sets.slot, sets.line_bounds, self.by_time, means)
        if len(self.tied):
            exits = self.tied, sets.first_line, sets.exits, sets.exit_weight
            efron_means(*exits, self.risk, self.by_time, self.by_tie, values, means)

    def _integrate(self, by_time: np.ndarray, out: np.ndarray) -> None:
        sets = self.sets
        _expose(by_time, self.risk, sets.exit_weight, sets.slot, self.entry_slot, sets.time_bounds, out)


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


@kernel
def _risks(
    gamma: np.ndarray,
    z: np.ndarray,
    offset: np.ndarray,
    weight: np.ndarray,
    exit_weight: np.ndarray,
    risk: np.ndarray,
) -> float:
    """Fill `risk`, and return the sum of the index over the exits."""
    for i in range(len(risk)):
        risk[i] = offset[i] if len(offset) else 0.0
    for j in range(len(z)):
        slope = gamma[j]
        for i in range(len(risk)):
            risk[i] += slope * z[j, i]
    total = 0.0
    for i in range(len(risk)):
        total += exit_weight[i] * risk[i]
    for i in range(len(risk)):
        risk[i] = weight[i] * np.exp(risk[i]) if risk[i] != 0 else weight[i]  # the search starts at zero
    return total


@kernel
def _breslow(
    risk: np.ndarray,
    slot: np.ndarray,
    line_bounds: np.ndarray,
    exits: np.ndarray,
    by_time: np.ndarray,
    mean_weights: np.ndarray,
) -> float:
    """Fill in S, the hazard and the weights of the means, and return Σ D log S."""
    total, hazard = by_time[0], by_time[1]
    sum_at_risk(risk, risk[:0], slot, line_bounds, total)
    for k in range(len(exits)):
        hazard[k], mean_weights[k] = exits[k] / total[k], exits[k]
    logs, product = 0.0, 1.0
    for k in range(len(exits)):
        if exits[k] == 1 and 1e-150 < product < 1e150:  # one logarithm serves many single exits
            product *= total[k]
        else:
            logs, product = (
                logs + exits[k] * np.log(total[k]) + (np.log(product) if product != 1 else 0.0),
                1.0,
            )
    return logs + np.log(product)


@kernel
def _means(
    values: np.ndarray,
    risk: np.ndarray,
    slot: np.ndarray,
    line_bounds: np.ndarray,
    by_time: np.ndarray,
    means: np.ndarray,
) -> None:
    """Each variable's mean over each risk set, weighted by risk."""
    times = by_time.shape[1] - 1
    for j in range(len(values)):
        sum_at_risk(risk, values[j], slot, line_bounds, means[j])
        for k in range(times):
            means[j, k] /= by_time[0, k]
        means[j, times] = 0.0


@kernel
def _expose(
    by_time: np.ndarray,
    risk: np.ndarray,
    exit_weight: np.ndarray,
    slot: np.ndarray,
    entry_slot: np.ndarray,
    time_bounds: np.ndarray,
    out: np.ndarray,
) -> None:
    """Each line's risk times the hazard it is exposed to."""
    sum_while_at_risk(by_time[1], slot, entry_slot, time_bounds, by_time[3:], out)
    for i in range(len(out)):
        out[i] = risk[i] * (out[i] - (exit_weight[i] > 0) * by_time[2, np.uint64(slot[i])])


@kernel
def _derivatives(
    z: np.ndarray, exit_weight: np.ndarray, expected: np.ndarray, means: np.ndarray, mean_weights: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The score and the Hessian."""
    score, hessian = np.empty(len(z)), gram(means, mean_weights, means, True)
    products = gram(z, expected, z, True)
    for j in range(len(z)):
        total = 0.0
        for i in range(len(expected)):
            total += z[j, i] * (exit_weight[i] - expected[i])
        score[j] = total
        for k in range(len(z)):
            hessian[j, k] -= products[j, k]
    return score, hessian
