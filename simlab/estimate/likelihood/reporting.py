"""From the likelihood's own parameters to a `Fit` in the textbook's.

Inside, covariates are standardised, time is rescaled and mass points are free. Outside, baselines stand
at x = 0 in the data's unit of time, and frailty has mean 1. Covariances follow by the delta method.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from math import exp, sqrt
from typing import Any

import numpy as np

from simlab.data.spells import Spells
from simlab.estimate.fit import VARIANCE, Fit
from simlab.estimate.likelihood.families import HumpFamily
from simlab.estimate.likelihood.hazard import Hazard
from simlab.estimate.likelihood.likelihood import Likelihood
from simlab.estimate.likelihood.maximum import Maximum, level_is_fixed
from simlab.estimate.likelihood.mixing import GAMMA, Continuous, Points
from simlab.estimate.sandwich import clustered, robust_note
from simlab.estimate.signature import signature
from simlab.models.frailty import Frailty, GammaFrailty, LogNormalFrailty, MassPoints
from simlab.models.mph import MPH

LARGEST_LOG = 300.0  # beyond this a number's square, and so its variance, overflows

Assemble = Callable[[list[MPH], Any], Any]
"""Each hazard's model without frailty, and the frailty, to the fitted model."""


@dataclass
class _Table:
    """The reported parameters so far, each with its gradient in the likelihood's own."""

    jacobian: np.ndarray
    names: list[str] = field(default_factory=list)
    values: list[float] = field(default_factory=list)
    covariates: list[str] = field(default_factory=list)
    positive: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def add(self, name: str, value: float, positive: bool) -> np.ndarray:
        """Add a parameter, and return its line of the Jacobian to be filled."""
        self.names.append(name)
        self.values.append(value)
        if positive:
            self.positive.append(name)
        return self.jacobian[len(self.names) - 1]


def as_fit(
    method: str,
    spells: Spells,
    likelihood: Likelihood,
    maximum: Maximum,
    frailty: str | None,
    assemble: Assemble,
    /,
    *,
    notes: Sequence[str] = (),
    reason: str = "",
    **details: Any,
) -> Fit:
    """The fit at this maximum. Without frailty, clusters give robust errors."""
    optimum, hazards = maximum.optimum, likelihood.hazards
    reason = reason or ("" if optimum.converged else _reason(likelihood, maximum))
    covariance, theta = optimum.covariance, optimum.theta
    table = _Table(np.zeros((len(theta) + len(hazards), len(theta))), notes=[*spells.notes, *notes])
    if frailty is None and spells.cluster is not None and not reason:
        scores = likelihood.scores(theta)
        covariance = clustered(covariance, scores)
        table.notes += robust_note(spells.cluster)
        details["robust"] = True

    means = _log_means(maximum.mixing, theta, likelihood.size) if isinstance(maximum.mixing, Points) else None
    builders = [
        _add_hazard(
            table, hazard, theta, part, None if means is None else means[k], level_is_fixed(hazard, frailty)
        )
        for k, (hazard, part) in enumerate(zip(hazards, likelihood.parts, strict=True))
    ]
    table.notes += maximum.notes
    fitted_frailty = _add_frailty(table, likelihood, maximum, not reason)
    jacobian = table.jacobian[: len(table.names)]
    covariance = jacobian.dot(covariance).dot(jacobian.T)
    if not reason and not sum(covariance.diagonal().tolist()) < np.inf:
        reason = "The estimates are too extreme to have standard errors."
    if means is not None:
        details["df"] = len(theta) - len(hazards) - 1
    return Fit(
        method=method,
        names=tuple(table.names),
        estimates=np.array(table.values),
        covariance=covariance,
        loglik=float(optimum.loglik),
        n=spells.count,
        exits=spells.exits,
        reason=reason,
        covariates=tuple(table.covariates),
        positive=tuple(table.positive),
        notes=tuple(table.notes),
        details={"sample": signature(spells), **maximum.details, **details},
        model=None if reason else assemble([build() for build in builders], fitted_frailty),
        coding=spells.coding,
    )


def _prefix(hazard: Hazard) -> str:
    return hazard.name + "." if hazard.name else ""


def _reason(likelihood: Likelihood, maximum: Maximum) -> str:
    """A covariate that runs away drags the level with it, so only the covariate is then named."""
    names: list[str] = []
    slopes: set[int] = set()
    for hazard, part in zip(likelihood.hazards, likelihood.parts, strict=True):
        baseline = f"the {hazard.name} baseline" if hazard.name else "the baseline"
        names += [baseline, *(_prefix(hazard) + name for name in hazard.covariates)]
        names += [baseline] * (hazard.size - hazard.slopes)
        slopes.update(range(part.start + 1, part.start + hazard.slopes))
    optimum = maximum.optimum
    names += ["the frailty"] * (len(optimum.theta) - likelihood.size)
    beyond_levels = set(optimum.adrift) - {part.start for part in likelihood.parts}
    return optimum._replace(adrift=tuple(sorted(beyond_levels)) or optimum.adrift).reason(names)


def _add_hazard(
    table: _Table,
    hazard: Hazard,
    theta: np.ndarray,
    part: slice,
    log_mean: tuple[float, np.ndarray] | None,
    fixed_level: bool,
) -> Callable[[], MPH]:
    """Report one hazard. Its model is built only later, since a failed fit may have none."""
    prefix, family, first = _prefix(hazard), hazard.family, len(table.names)
    slopes, shapes = (
        slice(part.start, part.start + hazard.slopes),
        slice(part.start + hazard.slopes, part.stop),
    )
    (level, *beta), alpha = hazard.scaled.to_original.dot(theta[slopes]).tolist(), theta[shapes].tolist()
    names = [prefix + name for name in hazard.covariates]
    table.names += names
    table.covariates += names
    table.values += beta
    table.jacobian[first : first + len(beta), slopes] = hazard.scaled.to_original[1:]

    inner = np.zeros((1 + len(alpha), len(theta)))  # the gradients of the level and of α
    inner[0, slopes] = hazard.scaled.to_original[0]
    for j in range(len(alpha)):
        inner[1 + j, shapes.start + j] = 1.0
    if log_mean is not None:
        level, inner[0] = level + log_mean[0], inner[0] + log_mean[1]
    parameters = family.report(level, alpha)[: 2 if fixed_level else None]
    excess = 0.0
    for name, kind, value, gradient in parameters:
        if kind == "log" and not abs(value) < LARGEST_LOG:
            table.notes.append(
                f"{prefix}baseline.{name} at x = 0 is out of a number's range, so its log is given."
            )
            name, kind, excess = "log_" + name, "real", value if gradient[0] else excess
        scale = exp(value) if kind == "log" else 1.0
        line = table.add(f"{prefix}baseline.{name}", scale if kind == "log" else value, kind != "real")
        np.array([scale * each for each in gradient]).dot(inner, line)
    if isinstance(family, HumpFamily) and not fixed_level and alpha[1] <= family.least_location:
        table.notes.append(f"The {prefix}baseline is at its Weibull limit: the data show no hump.")

    def build() -> MPH:
        ranged = family.report(level - excess, alpha) if excess else parameters
        values = [
            exp(min(max(each.value, -700), 700)) if each.kind == "log" else each.value for each in ranged
        ]
        return MPH(family.baseline(*values), dict(zip(hazard.covariates, beta, strict=True)), None, excess)

    return build


def _log_moment(mixing: Points, theta: np.ndarray, size: int, k: int, power: int) -> tuple[float, np.ndarray]:
    """log E[V_k^power] and its gradient."""
    log_v, masses = mixing.split(theta[size:])
    top = log_v[k].max()
    terms = masses * np.exp(power * (log_v[k] - top))
    gradient = np.zeros(len(theta))
    lines = gradient[size:].reshape(-1, len(masses))
    lines[k], lines[-1] = power * terms / terms.sum(), terms / terms.sum() - masses
    return float(power * top + np.log(terms.sum())), gradient


def _log_means(mixing: Points, theta: np.ndarray, size: int) -> list[tuple[float, np.ndarray]]:
    return [_log_moment(mixing, theta, size, k, 1) for k in range(mixing.hazards)]


def _add_frailty(table: _Table, likelihood: Likelihood, maximum: Maximum, converged: bool) -> Frailty | None:
    mixing, theta = maximum.mixing, maximum.optimum.theta
    if isinstance(mixing, Points):
        return _add_points(table, likelihood, maximum, mixing, converged)
    if not isinstance(mixing, Continuous):
        return None
    variance = float(theta[-1])
    if mixing is GAMMA:
        table.add(VARIANCE, variance, True)[-1] = 1.0
        return GammaFrailty(variance) if converged else None
    # At 0 the slope of a square root is infinite, so the chord to the upper limit is taken.
    chord = 1 / sqrt(1.96 * sqrt(maximum.optimum.covariance[-1, -1])) if not variance else 0.0
    table.add("frailty.sigma", sqrt(variance), True)[-1] = chord or 1 / (2 * sqrt(variance))
    return LogNormalFrailty(sqrt(variance)) if converged else None


def _add_points(
    table: _Table, likelihood: Likelihood, maximum: Maximum, mixing: Points, converged: bool
) -> MassPoints | None:
    theta, size, infinite = maximum.optimum.theta, likelihood.size, maximum.infinite
    assert infinite is not None
    log_v, masses = mixing.split(theta[size:])
    values = np.empty_like(log_v)
    for k, hazard in enumerate(likelihood.hazards):
        (first, slope), (second, bend) = (_log_moment(mixing, theta, size, k, power) for power in (1, 2))
        ratio = exp(second - 2 * first)
        table.add(_prefix(hazard) + VARIANCE, max(ratio - 1, 0.0), True)[:] = ratio * (bend - 2 * slope)
        never, at_once = infinite[k] & (log_v[k] < -8), infinite[k] & (log_v[k] > 0)
        values[k] = np.where(never, 0.0, np.exp(log_v[k] - first))
        route = f" by {hazard.name}" if hazard.name else ""
        if never.any():
            table.notes.append(f"A share of {masses[never].sum():.3g} never leaves{route}: its frailty is 0.")
        if at_once.any() or (infinite[-1].any() and k == 0):
            table.notes.append(
                f"A point has run to infinity: its people leave{route} at once, or before entry. The "
                "baseline's level and the frailty's variance then mean nothing; the other estimates stand."
            )
    order = np.argsort(values[0], kind="stable")
    heading = "".join(f"{_prefix(hazard) + 'V':>16}" for hazard in likelihood.hazards)
    table.notes.append(f"{'probability':>12}{heading}")
    table.notes += [f"{masses[m]:12.4g}" + "".join(f"{v:16.4g}" for v in values[:, m]) for m in order]
    points = values[0, order] if len(values) == 1 else values[:, order].T
    return MassPoints(points.tolist(), masses[order].tolist()) if converged else None
