"""One hazard's part in the likelihood.

A row at risk on (entry, time] adds exp(z'γ) (Λ(time) - Λ(entry)) to its unit's integrated hazard H, and
an exit adds z'γ + log λ(time) to the log-likelihood. The parameters are γ, which starts with the level,
and then the baseline's α. However the rest of the likelihood L depends on H, the chain rule gives

    score = Σ exits' slopes + Σ (∂L/∂H) ∇H,
    Hessian = Σ exits' curvatures + Σ (∂L/∂H) ∇²H + terms in ∂²L/∂H², which `likelihood` adds.
"""

from typing import NamedTuple

import numpy as np

from simlab.capacity import check_capacity
from simlab.compiled import ONES, kernel
from simlab.data.spells import Spells
from simlab.estimate.exponential import exponential
from simlab.estimate.gram import gram, group_sums
from simlab.estimate.likelihood.families import Family
from simlab.estimate.scaling import Scaled, standardize

_UNWANTED = np.empty((0, 0))


def exit_weights(rows: Spells, unit_weights: np.ndarray | None) -> np.ndarray:
    """How often each row's exit counts: its own weight times its unit's."""
    weights = rows.event.astype(float) if rows.weights is None else rows.event * rows.weights
    if unit_weights is None:
        return weights
    return weights * (unit_weights if rows.cluster is None else unit_weights[rows.cluster])


class Exposure(NamedTuple):
    """A hazard's rows at some parameters. Each array has a column for each row."""

    theta: np.ndarray
    z: np.ndarray  # the standardised covariates
    risk: np.ndarray  # exp(z'γ) times the row's weight
    integral: np.ndarray  # Λ(time) - Λ(entry) and its derivatives, in the lines that `Family` describes
    gradient: np.ndarray  # ∇H. Its first line is H itself, which is a multiple of exp(level)


class Hazard:
    """Rows at risk of one kind of exit. `rows.cluster` holds their units; without it each row is one.

    Their covariates are those of `scaled` from row `first` on.
    """

    def __init__(
        self,
        name: str,
        rows: Spells,
        family: Family,
        unit_weights: np.ndarray,
        scaled: Scaled,
        first: int = 0,
    ) -> None:
        self.name, self.family, self.covariates = name, family, rows.names
        self.scaled, self.rows = scaled, slice(first, first + len(rows.time))
        self.unit, self.units = rows.cluster, len(unit_weights)
        self.copies = ONES if rows.weights is None else rows.weights
        self.row_exits = exit_weights(rows, None)
        self.slopes = 1 + len(self.covariates)  # where α starts
        self.size = self.slopes + len(family.start)
        check_capacity("parameters", self.size)
        self.at_time = family.prepare(rows.time)
        self.late = None if rows.entry is None else np.flatnonzero(rows.entry)
        self.at_entry = self.at_time if rows.entry is None else family.prepare(rows.entry[self.late])

        exits = self.row_exits * self.by_row(unit_weights)
        self.exit_z = scaled.z(self.rows).dot(exits)
        count = self.exit_z.item(0) or 1.0
        if family.linear:  # the exits' mean log hazard is then that at their mean time
            self.at_exit, self.exit_shares = float(self.at_time.dot(exits)) / count, None
        else:
            self.at_exit, self.exit_shares = self.at_time[rows.event], exits[rows.event] / count

    def integral(self, alpha: np.ndarray) -> np.ndarray:
        """Λ(time) - Λ(entry) by row, and its derivatives."""
        integral = self.family.integral(alpha, self.at_time)
        if self.late is not None:
            for line, before in zip(integral, self.family.integral(alpha, self.at_entry), strict=True):
                line[self.late] -= before
        return integral

    def starting_hazard(self) -> np.ndarray:
        """Each row's H with γ = 0 and the family's starting shape."""
        h = self.integral(np.array(self.family.start))[0]
        return h * self.copies if len(self.copies) else h

    def expose(self, theta: np.ndarray, *, gradient: bool = True) -> Exposure:
        """The rows at `theta`. The `gradient` can be spared where nothing but `add_derivatives` follows."""
        rows, integral = len(self.at_time), self.integral(theta[self.slopes :])
        z, risk = np.empty((self.slopes, rows)), np.empty(rows)
        lines = np.empty((self.size, rows)) if gradient else _UNWANTED
        _expose(theta, *self.scaled, self.rows.start, self.copies, integral, z, risk, lines)
        return Exposure(theta, z, risk, integral, lines)

    def by_unit(self, values: np.ndarray) -> np.ndarray:
        """(variables, rows) summed to (variables, units)."""
        return values if self.unit is None else group_sums(values, self.unit, self.units)

    def by_row(self, values: np.ndarray) -> np.ndarray:
        """Each row's copy of its unit's value."""
        return values if self.unit is None else values[self.unit]

    def exits(self) -> np.ndarray:
        """D for each unit."""
        return self.by_unit(self.row_exits[None])[0]

    def add_derivatives(
        self, at: Exposure, slope: np.ndarray, score: np.ndarray, hessian: np.ndarray, first: int
    ) -> float:
        """Write the score and Hessian above, given ∂L/∂H for each row, from parameter `first` on.

        Returns the sum of the exits' log hazards.
        """
        family, (theta, z, risk, integral, _) = self.family, at
        mean_exit = family.log_hazard(theta[self.slopes :], self.at_exit)
        if self.exit_shares is not None:
            mean_exit = mean_exit.dot(self.exit_shares)
        return _add_derivatives(
            theta, self.exit_z, mean_exit, family.log_pairs,
            slope, z, risk, integral, family.pairs,
            score, hessian, first,
        )  # fmt: skip

    def scores(self, at: Exposure, slope: np.ndarray) -> np.ndarray:
        """Each unit's share of that score, for robust errors."""
        alpha = at.theta[self.slopes :]
        log_slopes = np.vstack([at.z, self.family.log_hazard(alpha, self.at_time)[1 : 1 + len(alpha)]])
        return self.by_unit(log_slopes * self.row_exits + at.gradient * slope)


@kernel
def _expose(
    theta: np.ndarray,
    x: np.ndarray,
    means: np.ndarray,
    to_original: np.ndarray,
    first: int,
    copies: np.ndarray,
    integral: np.ndarray,
    z: np.ndarray,
    risk: np.ndarray,
    gradient: np.ndarray,
) -> None:
    """Fill the last three. The gradient is H z in γ, and risk · ∇Λ in α."""
    standardize(x, means, to_original, first, z)
    for i in range(len(risk)):
        risk[i] = theta[0]
    for j in range(1, len(z)):
        gamma = theta[j]
        for i in range(len(risk)):
            risk[i] += gamma * z[j, i]
    for i in range(len(risk)):
        risk[i] = exponential(risk[i])
    for i in range(len(copies)):
        risk[i] *= copies[i]
    for j in range(len(gradient)):
        left, right = (gradient[0], z[j]) if 0 < j < len(z) else (risk, integral[max(j + 1 - len(z), 0)])
        for i in range(len(risk)):
            gradient[j, i] = left[i] * right[i]


@kernel
def _add_derivatives(
    theta: np.ndarray,
    exit_z: np.ndarray,
    mean_exit: np.ndarray,
    log_pairs: np.ndarray,
    slope: np.ndarray,
    z: np.ndarray,
    risk: np.ndarray,
    integral: np.ndarray,
    pairs: np.ndarray,
    score: np.ndarray,
    hessian: np.ndarray,
    first: int,
) -> float:
    """Since ∂H/∂γ = H z, the one product Σ slope ∇H z' holds the score and all curvatures that involve γ."""
    slopes, size, symmetric = len(z), len(theta), len(z) > 0  # a literal True would compile gram twice
    by_risk, by_h = np.empty(len(risk)), np.empty(len(risk))
    for i in range(len(risk)):
        by_risk[i] = slope[i] * risk[i]
        by_h[i] = by_risk[i] * integral[0, i]
    in_gamma = gram(z, by_h, z, symmetric)
    in_alpha = gram(integral[1 : 1 + size - slopes], by_risk, z, not symmetric)

    exits, alpha = exit_z[0], first + slopes
    value = exits * mean_exit[0]
    for j in range(slopes):
        value += theta[j] * exit_z[j]
    for j in range(size):
        products = in_gamma[j] if j < slopes else in_alpha[j - slopes]
        score[first + j] = products[0] + (exit_z[j] if j < slopes else exits * mean_exit[1 + j - slopes])
        for k in range(slopes):
            hessian[first + j, first + k] = hessian[first + k, first + j] = products[k]
    for pair in range(len(log_pairs)):
        line, j, k = log_pairs[pair, 0], alpha + log_pairs[pair, 1], alpha + log_pairs[pair, 2]
        hessian[j, k] = hessian[k, j] = exits * mean_exit[line]
    for pair in range(len(pairs)):
        line, j, k = pairs[pair, 0], alpha + pairs[pair, 1], alpha + pairs[pair, 2]
        total = hessian[j, k]
        for i in range(len(risk)):
            total += by_risk[i] * integral[line, i]
        hessian[j, k] = hessian[k, j] = total
    return value
