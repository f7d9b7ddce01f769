"""Cox's model with a gamma frailty V, of mean 1 and variance θ, that the spells of a unit share:

    hazard(t | x, V) = V · λ(t) · exp(x'β).

A unit with D exits and integrated hazard H has expected frailty v = (1 + θD) / (1 + θH). Give the partial
likelihood l an offset log v for each unit, and let E = vH be the exits it then expects. With the baseline
maximised out, the likelihood of (β, θ) is (Therneau, Grambsch and Pankratz 2003)

    l + Σ_units { log E[V^D exp(-V H)] - D log v + E },        where the v solve  θ (D - E) + 1 - v = 0.

Newton's method climbs this profile, and its curvature gives standard errors that allow for estimating both
θ and the baseline. The Jacobian of the equations for log v is M = diag(v) + θ ∂E/∂log v. It has a row for
every unit, but its product with a vector takes one pass over the risk sets, so conjugate gradients solve
with it in linear time.
"""

from dataclasses import replace

import numpy as np

from simlab.data.spells import Spells
from simlab.errors import InputError
from simlab.estimate.cox.model import CoxModel
from simlab.estimate.cox.partial_likelihood import PartialLikelihood
from simlab.estimate.fit import VARIANCE, Fit
from simlab.estimate.gram import group_sums
from simlab.estimate.inference.hypotheses import likelihood_ratio
from simlab.estimate.newton import Derivatives, maximize, unbounded
from simlab.models.expectations import LEAST_VARIANCE, gamma_expectation
from simlab.models.frailty import GammaFrailty


def add_gamma_frailty(plain: Fit, spells: Spells, likelihood: PartialLikelihood) -> Fit:
    """The fit with frailty, climbing from the `plain` Cox fit and its likelihood."""
    units, copies = _units(spells, has_covariates=bool(plain.names))
    names, unit = (*plain.names, VARIANCE), likelihood.unit
    shared = "of each spell" if spells.cluster is None else f"shared within {len(copies):,} clusters"
    without = replace(
        plain,
        method=f"{plain.method}, gamma frailty {shared}",
        names=names,
        estimates=np.append(plain.estimates, 0.0),
        covariance=np.pad(plain.covariance, (0, 1)),
        positive=(VARIANCE,),
    )
    if not plain.converged:
        return without

    profile = _Profile(likelihood, units, copies)
    bounds = unbounded(len(names))
    bounds[0, -1] = np.log1p(LEAST_VARIANCE)
    optimum = maximize(profile, np.append(plain.estimates / unit, np.log1p(0.5)), bounds)
    on_boundary = optimum.converged and (optimum.theta[-1] <= bounds[0, -1] or optimum.loglik <= plain.loglik)
    test = likelihood_ratio(
        0.0 if on_boundary else optimum.loglik - plain.loglik, 1, boundary=True, name="Test of no frailty"
    )
    details = {**plain.details, "frailty_test": test, "boundary": on_boundary}
    if on_boundary:
        without.covariance[-1, -1] = 1 / profile.information_at_zero(plain.estimates / unit)
        note = "The frailty variance is on its boundary, zero, so this is the plain Cox fit."
        return replace(without, details=details, notes=(*plain.notes, note, str(test)))

    variance = float(np.expm1(optimum.theta[-1]))
    slopes, beta = np.append(unit, 1 + variance), optimum.theta[:-1] * unit
    return replace(
        without,
        estimates=np.append(beta, variance),
        covariance=optimum.covariance * np.outer(slopes, slopes),
        loglik=optimum.loglik,
        reason=optimum.reason(names),
        notes=(*plain.notes, str(test)),
        details=details,
        model=CoxModel(spells, plain.names, beta, GammaFrailty(variance), np.exp(profile.log_v)[units]),
    )


def _units(spells: Spells, has_covariates: bool) -> tuple[np.ndarray, np.ndarray]:
    """Each row's unit, and how many independent copies each unit stands for.

    A weight repeats a row within its cluster. Without clusters each repeat has a frailty of its own.
    """
    spell = np.arange(len(spells)) if spells.id is None else spells.id
    if spells.entry is not None and not np.isin(spell, spell[spells.entry <= 0]).all():
        raise InputError(
            "Cox with frailty cannot honour delayed entry: late entrants are selected on frailty, by a "
            "baseline that nobody observes. Use fit_mph. If the rows are episodes of spells, name their id=."
        )
    units = spell if spells.cluster is None else spells.cluster
    count = int(units.max()) + 1
    strata, one_unit = np.zeros_like(units) if spells.strata is None else spells.strata, np.empty_like(units)
    one_unit[strata] = units
    if (units == one_unit[strata]).all():
        raise InputError(
            "Each baseline belongs to a single cluster and absorbs its frailty. "
            "Drop the strata, or use more clusters."
        )
    if spells.cluster is not None and count < spell.max() + 1:
        return units, np.ones(count)
    if not has_covariates:
        raise InputError(
            "With a free baseline, frailty is identified only by covariates or by clusters of spells."
        )
    copies = np.ones(count)
    if spells.cluster is None:
        copies[units] = spells.frequency
    return units, copies


class _Profile:
    """An objective for `maximize` in (γ, log(1 + θ)), a scale on which it is close to quadratic.

    D, E and M are totals over a unit's copies.
    """

    def __init__(self, likelihood: PartialLikelihood, units: np.ndarray, copies: np.ndarray) -> None:
        self.likelihood, self.units, self.copies = likelihood, units[likelihood.sets.row], copies
        self.exits = self._by_unit(likelihood.sets.exit_weight)
        # The last solution, where it was found, and how it moves with the parameters.
        self.log_v, self.point = np.zeros(len(copies)), np.zeros(len(likelihood.z) + 1)
        self.slopes = np.zeros((len(self.point), len(copies)))

    def __call__(self, point: np.ndarray) -> Derivatives:
        gamma, theta, copies = point[:-1], float(np.expm1(point[-1])), self.copies
        log_v = self.log_v + np.clip((point - self.point) @ self.slopes, -1, 1)
        for _ in range(100):
            log_v -= np.log(copies @ np.exp(log_v) / copies.sum())  # as at the solution, where ΣD = ΣE
            loglik, score, hessian = self.likelihood(gamma, log_v[self.units])
            v, expected = np.exp(log_v), self._by_unit(self.likelihood.expected)
            diagonal = copies * v + theta * expected
            gap = theta * (self.exits - expected) + copies * (1 - v)
            if not abs(gap / diagonal).max() > 1e-9:
                break
            step = self._solve(gap[None], v, theta, diagonal, 1e-4)[0]
            log_v += np.log1p(np.maximum(step, -0.9))  # a step in v is safer than one in log v
        else:
            loglik = np.nan
        if not np.isfinite(loglik + gap.sum()):
            return -np.inf, np.append(score, 0.0), np.pad(hessian, (0, 1))

        h, residual = expected / (copies * v), self.exits - expected
        value, _, by_theta, _, by_h_theta, by_theta_theta = gamma_expectation(self.exits / copies, h, theta)
        # The equations for log v change by -θ ∂E/∂γ with γ, and by D - E with θ.
        by_gamma = group_sums(self.likelihood.response(self.likelihood.z), self.units, len(v))
        slopes = self._solve(np.vstack([-theta * by_gamma, residual]), v, theta, diagonal, 1e-8)
        h_slope = (self._response(slopes[-1:])[0] - expected * slopes[-1]) / v
        full = np.empty((len(point), len(point)))
        full[:-1] = np.column_stack([hessian, np.zeros(len(gamma))]) - by_gamma @ slopes.T
        full[-1] = np.append(full[:-1, -1], copies @ by_theta_theta + by_h_theta @ h_slope)

        chain = np.append(np.ones(len(gamma)), 1 + theta)
        score, full = np.append(score, copies @ by_theta) * chain, full * np.outer(chain, chain)
        full[-1, -1] += score[-1]
        self.log_v, self.point, self.slopes = log_v, point, slopes * chain[:, None]
        return loglik + copies @ value - self.exits @ log_v + expected.sum(), score, full

    def information_at_zero(self, gamma: np.ndarray) -> float:
        """The information on θ at zero: the curvature, or the squared scores where that is not concave."""
        _, score, hessian = self(np.append(gamma, np.log1p(LEAST_VARIANCE)))
        curvature = (
            score[-1]
            - hessian[-1, -1]
            + hessian[-1, :-1] @ np.linalg.solve(hessian[:-1, :-1], hessian[-1, :-1])
        )
        exits, h = self.exits / self.copies, self._by_unit(self.likelihood.expected) / self.copies
        return curvature if curvature > 0 else self.copies @ ((exits - h) ** 2 - exits) ** 2 / 4

    def _by_unit(self, by_line: np.ndarray) -> np.ndarray:
        return np.bincount(self.units, by_line, len(self.copies))

    def _response(self, directions: np.ndarray) -> np.ndarray:
        """∂E/∂log v times each direction."""
        by_line = self.likelihood.response(directions.take(self.units, axis=1))
        return group_sums(by_line, self.units, len(self.copies))

    def _solve(
        self, targets: np.ndarray, v: np.ndarray, theta: float, diagonal: np.ndarray, tolerance: float
    ) -> np.ndarray:
        """M⁻¹ times each row of `targets`, by conjugate gradients with `diagonal` as a rough M."""
        solution, left, direction = np.zeros_like(targets), targets.copy(), targets / diagonal
        size, own = np.vecdot(left, direction), self.copies * v
        enough = size * tolerance**2 + 1e-200
        for _ in range(500):
            image = own * direction + theta * self._response(direction)
            length = (size / (np.vecdot(direction, image) + 1e-300))[:, None]
            solution += length * direction
            left -= length * image
            scaled, last_size = left / diagonal, size
            size = np.vecdot(left, scaled)
            if not (size > enough).any():
                break
            direction = scaled + (size / (last_size + 1e-300))[:, None] * direction
        return solution
