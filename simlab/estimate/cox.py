"""Cox's (1972) proportional hazards model:

    hazard(t | x) = λ_s(t) · exp(x'β),

with a baseline λ_s for each stratum that is left entirely free. Given that someone in a risk set exits at
t, the chance that it is row i is exp(x_i'β) / Σ exp(x_j'β), whatever the baseline. The product of these
chances is the partial likelihood, which depends on the times only through their order.
"""

from typing import Any, NamedTuple

import numpy as np
from scipy.special import chdtrc

from simlab.data.episodes import with_treatment
from simlab.data.spells import Spells
from simlab.errors import InputError, check_choice
from simlab.estimate.cox_frailty import add_gamma_frailty
from simlab.estimate.cox_model import CoxModel
from simlab.estimate.fit import Fit, Test
from simlab.estimate.newton import Optimum, maximize
from simlab.estimate.partial_likelihood import TIES, Derivatives, PartialLikelihood
from simlab.estimate.sandwich import sandwich
from simlab.estimate.scaling import check_collinearity
from simlab.estimate.signature import signature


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
    spells = spells.using(**roles)
    n = len(spells.time) if spells.weights is None else float(spells.weights.sum())
    spells = cox_spells(spells, "fit_cox")
    cox = solve_cox(spells, ties)
    likelihood, beta, covariance = cox.likelihood, cox.beta, cox.optimum.covariance
    notes, details = spells.notes + cox.notes, cox.details(spells, ties)
    if spells.cluster is not None and frailty is None and cox.optimum.converged and cox.names:
        covariance = sandwich(covariance, likelihood.score_residuals(), spells.cluster[likelihood.sets.row])
        details |= {"robust": True, "clusters": int(spells.cluster.max()) + 1}
        notes += (f"Standard errors are robust to dependence within {details['clusters']:,} clusters.",)
    fit = Fit(
        f"Cox proportional hazards, {ties.capitalize()} ties",
        cox.names,
        beta,
        likelihood.unit * covariance * likelihood.unit[:, None],
        cox.optimum.loglik,
        n,
        spells.exits,
        cox.reason,
        covariates=cox.names,
        notes=notes,
        details=details,
        model=CoxModel(spells, cox.names, beta),
        coding=spells.coding,
    )
    if frailty is None:
        return fit
    check_choice("Cox frailty", frailty, ("gamma",))
    return add_gamma_frailty(fit, spells, likelihood)


def cox_score_test(fit: Fit) -> Test:
    """The score test that all of a Cox fit's coefficients are zero: U'I⁻¹U at β = 0.

    With one dummy and no ties it is the log-rank test. It takes the spells as independent.
    """
    if "null" not in fit.details or not fit.covariates:
        raise InputError("cox_score_test needs a fit from fit_cox with at least one covariate.")
    _, score, hessian = fit.details["null"]
    statistic = float(score @ np.linalg.lstsq(-hessian, score, rcond=None)[0])
    return Test("Score test of β = 0", statistic, len(score), float(chdtrc(len(score), statistic)))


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
    null: Derivatives  # at β = 0
    notes: tuple[str, ...]

    @property
    def beta(self) -> np.ndarray:
        """The coefficients in the covariates' own units."""
        return self.optimum.theta * self.likelihood.unit

    @property
    def reason(self) -> str:
        """Why this is not a proper maximum; empty if it is."""
        optimum = self.optimum
        if not optimum.settled and len(self.names) and np.ptp(optimum.theta @ self.likelihood.z) > 100:
            # Relative risks outran floating point: the partial likelihood was still rising.
            runaway = np.flatnonzero(abs(optimum.theta) > abs(optimum.theta).max() / 10)
            optimum = optimum._replace(settled=True, adrift=tuple(runaway))
        return optimum.reason(self.names)

    def details(self, spells: Spells, ties: str) -> dict[str, Any]:
        """What every Cox fit reports beside its estimates."""
        sets = self.likelihood.sets
        strata = len(sets.line_bounds) - 1
        return {
            "likelihood": f"partial, {ties} ties" + (f", {strata} strata" if strata > 1 else ""),
            "loglik_null": self.null[0],
            "null": self.null,
            "last_exit": float(sets.time.max() if strata > 1 else sets.time[-1]),
            "sample": signature(spells),
        }


def solve_cox(spells: Spells, ties: str) -> CoxSolution:
    """Climb the partial likelihood from β = 0, leaving out what the strata absorb."""
    check_choice("treatment of ties", ties, TIES)
    likelihood, names = PartialLikelihood(spells, ties), spells.names
    start = np.zeros(len(names))
    null = likelihood(start)
    notes: tuple[str, ...] = ()
    if spells.strata is not None:
        notes = (_strata_note(likelihood),)
        identified = _varies(likelihood, null)
        if not identified.all():
            absorbed = ", ".join(np.array(names)[~identified])
            if not identified.any():
                raise InputError(
                    f"No covariate varies within a stratum's risk sets, so the effect of {absorbed} is not "
                    "identified. Pass strata=None for a pooled fit."
                )
            notes += (f"Not identified, and left out, as constant within strata: {absorbed}.",)
            names, start = tuple(np.array(names)[identified].tolist()), start[identified]
            likelihood.keep(identified)
            null = likelihood(start)
    optimum = maximize(lambda gamma: null if gamma is start else likelihood(gamma), start)
    if not optimum.converged:
        _check_identified(likelihood, null, names)
    return CoxSolution(likelihood, optimum, names, null, notes)


def _varies(likelihood: PartialLikelihood, null: Derivatives) -> np.ndarray:
    """Which covariates differ within some risk set: their information is more than rounding."""
    products = np.einsum("ji,ji,i->j", likelihood.z, likelihood.z, likelihood.expected)
    return -null[2].diagonal() > 1e-11 * products


def _check_identified(likelihood: PartialLikelihood, null: Derivatives, names: tuple[str, ...]) -> None:
    check_collinearity(np.vstack([np.ones(likelihood.z.shape[1]), likelihood.z]), names)
    likelihood(np.zeros(len(names)))
    for name, varies in zip(names, _varies(likelihood, null), strict=True):
        if not varies:
            raise InputError(
                f"Covariate {name} is the same for everyone at risk at each exit, so the baseline absorbs it "
                "and its effect is not identified. Leave it out."
            )


def _strata_note(likelihood: PartialLikelihood) -> str:
    """A stratum contributes if one of its exits has a rival. The likelihood must stand at β = 0."""
    sets = likelihood.sets
    has_rival = likelihood.by_time[0, :-1] > np.minimum(sets.exits, 1) * (1 + 1e-12)
    rivalries = np.concatenate([[0], has_rival.cumsum()])[sets.time_bounds]
    contributing = np.count_nonzero(rivalries[1:] > rivalries[:-1])
    return f"{contributing:,} of {len(rivalries) - 1:,} strata contribute: they have an exit with another row at risk."
