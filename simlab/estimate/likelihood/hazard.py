"""One hazard's part in the likelihood.

A row at risk on (entry, time] adds exp(z'γ) (Λ(time) - Λ(entry)) to its unit's integrated hazard H, and
an exit adds z'γ + log λ(time) to the log-likelihood. The parameters are γ, which starts with the level,
and then the baseline's α. However the rest of the likelihood L depends on H, the chain rule gives

    score = Σ exits' slopes + Σ (∂L/∂H) ∇H,
    Hessian = Σ exits' curvatures + Σ (∂L/∂H) ∇²H + terms in ∂²L/∂H², which `likelihood` adds.
"""

from functools import cached_property

import numpy as np

from simlab.capacity import check_capacity
from simlab.compiled import kernel
from simlab.data.spells import Spells
from simlab.estimate.exponential import exponential
from simlab.estimate.gram import BLOCK, add_block, group_sums
from simlab.estimate.likelihood.families import Family
from simlab.estimate.scaling import Scaled, standardize


def exit_weights(rows: Spells, unit_weights: np.ndarray | None) -> np.ndarray:
    """How often each row's exit counts: its own weight times its unit's."""
    weights = rows.event.astype(float) if rows.weights is None else rows.event * rows.weights
    if unit_weights is None:
        return weights
    return weights * (unit_weights if rows.cluster is None else unit_weights[rows.cluster])


class Hazard:
    """Rows at risk of one kind of exit. `rows.cluster` holds their units; without it each row is one."""

    def __init__(
        self,
        name: str,
        rows: Spells,
        family: Family,
        exits: np.ndarray,
        units: int,
        scaled: Scaled | None = None,
    ) -> None:
        self.name, self.family, self.covariates = name, family, rows.names
        self.unit, self.units, self.copies, self.event = rows.cluster, units, rows.frequency, rows.event
        self.slopes = 1 + len(rows.names)  # where α starts
        self.size = self.slopes + len(family.start)
        check_capacity("parameters", self.size)
        self.z, self.to_original = scaled or standardize(rows.x)
        self.at_time = family.prepare(rows.time)
        self.late = None if rows.entry is None else np.flatnonzero(rows.entry)
        self.at_entry = self.at_time if rows.entry is None else family.prepare(rows.entry[self.late])

        self.exit_z = self.z.dot(exits)
        if family.linear:
            self.at_exit, self.exit_weights = self.at_time.dot(exits)[:, None], np.ones(1)
        else:
            self.at_exit, self.exit_weights = self.at_time[:, rows.event], exits[rows.event]
        self.risk = np.empty(len(rows))

    def expose(self, theta: np.ndarray) -> None:
        """Compute every row's risk and integrated baseline. The other methods then work at this `theta`."""
        self.theta = theta
        self.alpha = alpha = theta[self.slopes :]
        self.integral = self.family.integral(alpha, self.at_time)
        if self.late is not None:
            self.integral[:, self.late] -= self.family.integral(alpha, self.at_entry)
        _risks(theta, self.z, self.copies, self.risk)

    def gradient(self) -> np.ndarray:
        """∇H by row, (parameters, rows). Its first line is H itself, which is a multiple of exp(level)."""
        _gradient(self.z, self.risk, self.integral, self._jacobian)
        return self._jacobian

    @cached_property
    def _jacobian(self) -> np.ndarray:
        return np.empty((self.size, len(self.risk)))

    def forget(self, rows: np.ndarray) -> None:
        """Take these rows' hazard as zero, until the next `expose`."""
        self.integral[:, rows] = self.risk[rows] = 0.0

    def by_unit(self, values: np.ndarray) -> np.ndarray:
        """(variables, rows) summed to (variables, units)."""
        return values if self.unit is None else group_sums(values, self.unit, self.units)

    def by_row(self, values: np.ndarray) -> np.ndarray:
        """Each row's copy of its unit's value."""
        return values if self.unit is None else values[self.unit]

    def exits(self) -> np.ndarray:
        """D for each unit."""
        return self.by_unit((self.event * self.copies)[None])[0]

    def add_derivatives(self, slope: np.ndarray, score: np.ndarray, hessian: np.ndarray, first: int) -> float:
        """Write the score and Hessian above, given ∂L/∂H for each row, from parameter `first` on.

        Returns the sum of the exits' log hazards.
        """
        family = self.family
        at_exits = family.log_hazard(self.alpha, self.at_exit).dot(self.exit_weights)
        return _add_derivatives(
            self.theta, self.exit_z, at_exits, family.log_pairs,
            slope, self.z, self.risk, self.integral, family.pairs,
            score, hessian, first,
        )  # fmt: skip

    def scores(self, slope: np.ndarray) -> np.ndarray:
        """Each unit's share of that score, for robust errors."""
        alpha = self.alpha
        log_slopes = np.vstack([self.z, self.family.log_hazard(alpha, self.at_time)[1 : 1 + len(alpha)]])
        return self.by_unit(log_slopes * (self.event * self.copies) + self.gradient() * slope)


@kernel
def _risks(theta: np.ndarray, z: np.ndarray, copies: np.ndarray, risk: np.ndarray) -> None:
    """Fill `risk` with exp(z'γ) times the row's weight."""
    for start in range(0, len(risk), BLOCK):
        r, weight = risk[start : start + BLOCK], copies[start : start + BLOCK]
        for i in range(len(r)):
            r[i] = 0.0
        for j in range(len(z)):
            row, gamma = z[j, start : start + BLOCK], theta[j]
            for i in range(len(r)):
                r[i] += gamma * row[i]
        for i in range(len(r)):
            r[i] = weight[i] * exponential(r[i])


@kernel
def _gradient(z: np.ndarray, risk: np.ndarray, integral: np.ndarray, jacobian: np.ndarray) -> None:
    """Fill `jacobian` with the gradient of risk · Λ: H z for γ, and risk · ∇Λ for α."""
    for start in range(0, len(risk), BLOCK):
        for j in range(len(jacobian)):
            if 0 < j < len(z):
                left, right = jacobian[0, start : start + BLOCK], z[j, start : start + BLOCK]
            else:
                left, right = (
                    risk[start : start + BLOCK],
                    integral[max(j + 1 - len(z), 0), start : start + BLOCK],
                )
            out = jacobian[j, start : start + BLOCK]
            for i in range(len(out)):
                out[i] = left[i] * right[i]


@kernel
def _add_derivatives(
    theta: np.ndarray,
    exit_z: np.ndarray,
    at_exits: np.ndarray,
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
    slopes, size, lower = len(z), len(theta), bool(np.bool_(True))  # a literal would compile add_block twice
    products, curvatures, work = np.zeros((size, slopes)), np.zeros(len(pairs)), np.empty((3, BLOCK))
    for start in range(0, len(risk), BLOCK):
        r, s, base = (
            risk[start : start + BLOCK],
            slope[start : start + BLOCK],
            integral[0, start : start + BLOCK],
        )
        by_risk, by_h = work[0, : len(r)], work[1, : len(r)]
        for i in range(len(r)):
            by_risk[i] = s[i] * r[i]
            by_h[i] = by_risk[i] * base[i]
        add_block(products[:slopes], z, by_h, z, lower, start, work[2])
        add_block(products[slopes:], integral[1 : 1 + size - slopes], by_risk, z, not lower, start, work[2])
        for line in range(len(pairs)):
            second, total = integral[pairs[line, 0], start : start + BLOCK], 0.0
            for i in range(len(r)):
                total += by_risk[i] * second[i]
            curvatures[line] += total

    value, alpha = at_exits[0], first + slopes
    for j in range(slopes):
        value += theta[j] * exit_z[j]
    for j in range(size):
        score[first + j] = products[j, 0] + (exit_z[j] if j < slopes else at_exits[1 + j - slopes])
        for k in range(min(j + 1, slopes)):
            hessian[first + j, first + k] = hessian[first + k, first + j] = products[j, k]
    for line in range(len(log_pairs)):
        row, j, k = log_pairs[line, 0], alpha + log_pairs[line, 1], alpha + log_pairs[line, 2]
        hessian[j, k] = hessian[k, j] = at_exits[row]
    for line in range(len(pairs)):
        j, k = alpha + pairs[line, 1], alpha + pairs[line, 2]
        hessian[j, k] = hessian[k, j] = hessian[j, k] + curvatures[line]
    return value
