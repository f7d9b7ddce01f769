"""Cox's (1972) proportional hazards model:

    hazard(t | x) = λ_s(t) · exp(x'β),

with a baseline λ_s for each stratum that is left entirely free. Given that someone in a risk set exits at
t, the chance that it is row i is exp(x_i'β) / Σ exp(x_j'β), whatever the baseline. The product of these
chances is the partial likelihood, which depends on the times only through their order.
"""

from itertools import compress
from typing import Any, NamedTuple

import numpy as np

from simlab.compiled import kernel
from simlab.data.episodes import with_treatment
from simlab.data.spells import Spells, with_roles
from simlab.errors import InputError, check_choice
from simlab.estimate.cox.details import CoxDetails
from simlab.estimate.cox.frailty import add_gamma_frailty
from simlab.estimate.cox.head_start import LARGE, head_start
from simlab.estimate.cox.model import CoxModel
from simlab.estimate.cox.partial_likelihood import TIES, PartialLikelihood
from simlab.estimate.fit import Fit
from simlab.estimate.newton import Derivatives, Optimum, maximize
from simlab.estimate.sandwich import clustered, robust_note
from simlab.estimate.scaling import check_collinearity


def fit_cox(spells: Spells, *, ties: str = "efron", frailty: str | None = None, **roles: Any) -> Fit:
    """Maximise the partial likelihood, with `ties` treated as by "efron" or "breslow".

    The fit is stratified if the spells have `strata`. If they have a `cluster`, the standard errors are
    cluster-robust; with `frailty="gamma"` the cluster shares a gamma frailty instead. `fit.model` gives
    Breslow's baseline and survival curves.

    >>> frame = {"t": [1, 1, 6, 6, 8, 9], "d": [1, 0, 1, 1, 0, 1], "x": [1, 1, 1, 0, 0, 0]}
    >>> fit = fit_cox(Spells.from_frame(frame, "x", time="t", event="d"))
    >>> fit.estimates.round(4), round(fit.loglik, 4)
    (array([1.6769]), -3.359)
    """
    spells = with_roles(spells, roles)
    n = spells.count
    spells = cox_spells(spells, "fit_cox")
    cox = solve_cox(spells, ties)
    likelihood, optimum, notes = cox.likelihood, cox.optimum, spells.notes + cox.notes
    covariance, cluster = optimum.covariance, spells.cluster
    robust = cluster is not None and frailty is None and optimum.converged
    if cluster is not None and robust and cox.names:
        covariance = clustered(covariance, likelihood.cluster_scores(cluster))
        notes += robust_note(cluster)
    beta, covariance = _in_own_units(optimum.theta, covariance, likelihood.unit)
    fit = Fit(
        f"Cox proportional hazards, {ties.capitalize()} ties",
        cox.names,
        beta,
        covariance,
        optimum.loglik,
        n,
        spells.exits,
        cox.reason,
        covariates=cox.names,
        notes=notes,
        details=CoxDetails(spells, ties, cox.null, robust),
        model=CoxModel(spells, cox.names, beta),
        coding=spells.coding,
    )
    if frailty is None:
        return fit
    check_choice("Cox frailty", frailty, ("gamma",))
    return add_gamma_frailty(fit, spells, likelihood)


def cox_spells(spells: Spells, estimator: str) -> Spells:
    """The spells, checked for use with risk sets, and with any treatment as a covariate."""
    spells.require_durations(estimator)
    spells.require_exits(estimator)
    return with_treatment(spells)


class CoxSolution(NamedTuple):
    """A maximised partial likelihood, in the units of its standardised covariates."""

    likelihood: PartialLikelihood  # last evaluated at the maximum
    optimum: Optimum
    names: tuple[str, ...]  # the covariates that are identified
    null: Derivatives | None  # at β = 0, if the search started there
    notes: tuple[str, ...]

    @property
    def beta(self) -> np.ndarray:
        """The coefficients in the covariates' own units."""
        return self.optimum.theta * self.likelihood.unit

    @property
    def reason(self) -> str:
        """Why this is not a proper maximum; empty if it is."""
        return self.optimum.reason(self.names)


def solve_cox(spells: Spells, ties: str) -> CoxSolution:
    """Climb the partial likelihood, leaving out what the strata absorb."""
    check_choice("treatment of ties", ties, TIES)
    likelihood, names = PartialLikelihood(spells, ties), spells.names
    near = head_start(spells, ties, likelihood) if len(spells.time) >= LARGE else None
    start = np.zeros(len(names)) if near is None else near
    first, rounding = likelihood(start), 1e-12 * spells.exits  # less information than this is none
    notes: tuple[str, ...] = ()
    if spells.strata is not None:
        sets, identified = likelihood.sets, _varies(first, rounding)
        at_risk = likelihood.by_time[0] if near is None else sets.at_risk()  # at β = 0 every risk is 1
        count, strata = _contributing(sets.exits, at_risk, sets.time_bounds), len(sets.time_bounds) - 1
        notes = (f"{count:,} of {strata:,} strata contribute: they have an exit with another row at risk.",)
        if not all(identified):
            absorbed = ", ".join(name for name, varies in zip(names, identified, strict=True) if not varies)
            if not any(identified):
                raise InputError(
                    f"No covariate varies within a stratum's risk sets, so the effect of {absorbed} is not "
                    "identified. Pass strata=None for a pooled fit."
                )
            notes += (f"Not identified, and left out, as constant within strata: {absorbed}.",)
            names, start = tuple(compress(names, identified)), start[identified]
            likelihood.keep(identified)
            first = likelihood(start)
    optimum = maximize(lambda gamma: first if gamma is start else likelihood(gamma), start)
    if not optimum.converged or max(optimum.covariance.diagonal().tolist(), default=0) * rounding > 1:
        _check_identified(likelihood, _varies(first, rounding), names)
        optimum = _with_culprits(optimum, likelihood.z, rounding)
    return CoxSolution(likelihood, optimum, names, first if near is None else None, notes)


def _varies(derivatives: Derivatives, rounding: float) -> list[bool]:
    """Which covariates differ within some risk set."""
    return [-curvature > rounding for curvature in derivatives[2].diagonal().tolist()]


def _check_identified(likelihood: PartialLikelihood, varies: list[bool], names: tuple[str, ...]) -> None:
    check_collinearity(np.vstack([np.ones(likelihood.z.shape[1]), likelihood.z]), names)
    if not all(varies):
        raise InputError(
            f"Covariate {names[varies.index(False)]} is the same for everyone at risk at each exit, so the "
            "baseline absorbs it and its effect is not identified. Leave it out."
        )


def _with_culprits(optimum: Optimum, z: np.ndarray, rounding: float) -> Optimum:
    """Name the covariates that have no finite estimate, where the optimiser could not tell."""
    if optimum.converged:
        culprits = optimum.covariance.diagonal() * rounding > 1
    elif not optimum.settled and np.ptp(optimum.theta @ z) > 30:  # relative risks outran floating point
        culprits = abs(optimum.theta) > abs(optimum.theta).max() / 10
    else:
        return optimum
    return optimum._replace(settled=True, adrift=tuple(np.flatnonzero(culprits)))


@kernel
def _contributing(exits: np.ndarray, at_risk: np.ndarray, time_bounds: np.ndarray) -> int:
    """The number of strata in which some exit has a rival."""
    count = 0
    for s in range(len(time_bounds) - 1):
        for k in range(time_bounds[s], time_bounds[s + 1]):
            if at_risk[k] > min(exits[k], 1.0) * (1 + 1e-12):
                count += 1
                break
    return count


@kernel
def _in_own_units(
    gamma: np.ndarray, covariance: np.ndarray, unit: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """β and its covariance, from those of γ. On so few numbers a loop is far quicker than broadcasting."""
    beta, scaled = np.empty(len(unit)), np.empty((len(unit), len(unit)))
    for j in range(len(unit)):
        beta[j] = gamma[j] * unit[j]
        for k in range(len(unit)):
            scaled[j, k] = covariance[j, k] * unit[j] * unit[k]
    return beta, scaled
