"""Proportional hazards with a parametric baseline, with and without frailty:

    hazard(t | x, V) = V · λ(t) · exp(x'β).

The frailty is integrated out of the likelihood (see `likelihood`). It belongs to one spell, or is shared
by the spells of a `cluster`. The data decide the form of the likelihood: exact exits, exits within
intervals, delayed entry, or a stock sample.
"""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from simlab.data.episodes import with_treatment
from simlab.data.spells import Spells, with_roles
from simlab.errors import InputError, check_choice
from simlab.estimate.fit import Fit
from simlab.estimate.likelihood.baseline_choice import BASELINES, choose_family
from simlab.estimate.likelihood.hazard import Hazard, exit_weights
from simlab.estimate.likelihood.intervals import IntervalLikelihood
from simlab.estimate.likelihood.likelihood import Likelihood
from simlab.estimate.likelihood.maximum import FRAILTIES, NO_MIXING, check_frailty, find_maximum
from simlab.estimate.likelihood.reporting import as_fit
from simlab.estimate.likelihood.stock import StockLikelihood
from simlab.estimate.likelihood.units import form_units
from simlab.models.mph import MPH

STOCK_LIKELIHOODS = {
    "conditional": "the residual duration given the elapsed one",
    "both": "the elapsed and residual durations",
    "elapsed": "the elapsed duration alone",
    "residual": "the residual duration alone",
}


def fit_ph(
    spells: Spells,
    baseline: str = "weibull",
    *,
    cuts: ArrayLike | None = None,
    likelihood: str | None = None,
    **roles: Any,
) -> Fit:
    """Fit the hazard λ(t) exp(x'β) by maximum likelihood. A `cluster` gives robust standard errors.

    `baseline` is "exponential", "weibull", "gompertz", "loglogistic", "lognormal", or "piecewise" with
    its inner `cuts`. For a stock sample, `likelihood` is "conditional", "both", "elapsed" or "residual";
    the default uses all that was observed. `formula` and the other roles override those of the spells.

    >>> spells = Spells.from_frame({"t": [1, 2, 3, 4], "d": [1, 1, 0, 0]}, time="t", event="d")
    >>> print(fit_ph(spells, "exponential").params["baseline.rate"].round(6))  # exits per time at risk
    0.2
    """
    if "frailty" in roles:
        raise InputError("fit_ph has no frailty. Use fit_mph, which takes the same options and frailty=.")
    return fit_mph(spells, baseline, None, cuts=cuts, likelihood=likelihood, **roles)


def fit_mph(
    spells: Spells,
    baseline: str = "weibull",
    frailty: str | None = "gamma",
    *,
    points: int | str | None = None,
    cuts: ArrayLike | None = None,
    likelihood: str | None = None,
    **roles: Any,
) -> Fit:
    """Fit the hazard V λ(t) exp(x'β), with V shared within a `cluster` if there is one.

    `frailty` is "gamma", "lognormal" or "points". `points` is their number, or the criterion that chooses
    it: "aic" (the default), "bic", "hq" or "likelihood". The other options are those of `fit_ph`.
    """
    spells, estimator = with_roles(spells, roles), "fit_mph" if frailty else "fit_ph"
    check_frailty(frailty, points)
    spells.refuse(estimator, "strata")
    spells.require_exits(estimator)
    kind = _stock_kind(spells, likelihood)
    if kind in (None, "conditional"):
        return fit_one_hazard(
            spells, baseline, cuts, frailty, points, notes=(_stock_note(kind),) if kind else ()
        )
    assert kind is not None
    return _fit_stock(spells, baseline, cuts, frailty, points, kind)


def fit_one_hazard(
    spells: Spells,
    baseline: str,
    cuts: ArrayLike | None,
    frailty: str | None,
    points: int | str | None,
    *,
    known: Mapping[int, float] | None = None,
    notes: tuple[str, ...] = (),
) -> Fit:
    """The fit to spells at risk on (entry, time]. `known` gives piecewise rates that are not to be fitted."""
    if spells.upper is not None:
        spells.refuse("A fit to interval-censored spells", "treated_at")
    units = form_units(
        spells, frailty is not None, explicit=spells.upper is not None or spells.treated_at is not None
    )
    rows = with_treatment(units.rows)
    exits = exit_weights(rows, units.weights if frailty else None)
    family = choose_family(baseline, cuts, rows, exits, known)
    details: dict[str, Any] = {}
    if spells.upper is None:
        likelihood = Likelihood([Hazard("", rows, family, exits, len(units.weights))], units.weights)
    else:
        likelihood = IntervalLikelihood(units, family)
        details["likelihood"] = "interval-censored"
    maximum = find_maximum(likelihood, frailty, points, units.total if frailty == "points" else 0)
    if spells.upper is None:
        details["loglik_logtime"] = float(maximum.optimum.loglik + np.log(rows.time).dot(exits))
    if cuts is not None:
        details["last_exit"] = float(
            (spells.time if spells.upper is None else spells.upper)[spells.event].max()
        )
    method = _method(spells, baseline, frailty)
    return as_fit(
        method, spells, likelihood, maximum, frailty, _one_model, notes=notes + units.notes, **details
    )


def _one_model(models: list[MPH], frailty: Any) -> MPH:
    return replace(models[0], frailty=frailty) if frailty else models[0]


def _method(spells: Spells, baseline: str, frailty: str | None) -> str:
    if frailty is None:
        return f"Proportional hazards, {BASELINES[baseline]} baseline"
    shared = "" if spells.cluster is None else "shared "
    return f"Mixed proportional hazards, {BASELINES[baseline]} baseline, {shared}{FRAILTIES[frailty]} frailty"


def _stock_note(kind: str) -> str:
    return f"Stock sample: the likelihood is that of {STOCK_LIKELIHOODS[kind]}."


def _stock_kind(spells: Spells, likelihood: str | None) -> str | None:
    """Which of the four likelihoods to use, or None for a flow sample."""
    if likelihood is None and spells.sampling is None:
        return None
    observed = (
        spells.sampling.observed if spells.sampling else "both" if spells.entry is not None else likelihood
    )
    # The other three integrate over a spell's whole course, for one spell with fixed covariates.
    obstacles = [
        role for role in ("cluster", "id", "treated_at", "upper") if getattr(spells, role) is not None
    ]
    if observed == "both" and spells.sampling and ("exit" in spells.roles) and likelihood is None:
        return "conditional"  # the other causes also decide who is in the stock
    kind = likelihood or ("conditional" if obstacles and observed == "both" else observed)
    check_choice("stock likelihood", kind, STOCK_LIKELIHOODS)
    if observed in ("elapsed", "residual") and kind != observed:
        raise InputError(
            f"These spells hold only {observed} durations, so likelihood={kind!r} cannot be used."
        )
    if observed in ("both", "conditional") and spells.entry is None:
        raise InputError(
            "A stock sample needs its elapsed durations as entry=. Pass sampling=None for a flow sample."
        )
    if kind != "conditional":
        spells.refuse(
            f"The stock likelihood {kind!r}", *obstacles, *(["entry"] if observed != "both" else [])
        )
    return kind


@np.errstate(all="ignore")  # the farthest nodes overflow, and are then left out
def _fit_stock(
    spells: Spells,
    baseline: str,
    cuts: ArrayLike | None,
    frailty: str | None,
    points: int | str | None,
    kind: str,
) -> Fit:
    window = spells.sampling.window if spells.sampling else np.inf
    elapsed = spells.time if spells.entry is None and kind == "elapsed" else spells.entry
    if elapsed is not None and elapsed.max() > window:
        raise InputError(
            f"An elapsed duration of {elapsed.max():g} is longer than the inflow window, {window:g}."
        )
    if spells.entry is not None and kind == "elapsed":
        if not spells.entry.all():
            raise InputError("An elapsed duration is 0. The likelihood 'elapsed' needs them above zero.")
        spells = replace(spells, time=spells.entry, event=np.ones_like(spells.event), entry=None)
    elif spells.entry is not None and kind == "residual":
        spells = replace(spells, time=spells.time - spells.entry, entry=None)
    family = choose_family(baseline, cuts, spells, exit_weights(spells, None))
    n, reason = spells.count, "The integrals over the duration could not be made accurate."
    finer = StockLikelihood(spells, family, kind, window, 1)
    for fineness in (2, 4, 8):  # a fit stands once twice the nodes leave its likelihood unchanged
        likelihood, finer = finer, StockLikelihood(spells, family, kind, window, fineness)
        maximum = find_maximum(likelihood, frailty, points, n)
        mixing, optimum = NO_MIXING if maximum.details.get("boundary") else maximum.mixing, maximum.optimum
        if not likelihood.has_finite_mean(mixing, optimum.theta):
            reason = (
                "The fitted mean duration is infinite, so no steady state exists. State an inflow window."
            )
            break
        if not optimum.converged or abs(finer(mixing, optimum.theta)[0] - optimum.loglik) < 1e-7 * n:
            reason = ""
            break
    inflow = "Inflow is assumed constant" + (
        f" over the last {window:g}." if window < np.inf else ", in a steady state."
    )
    method, notes = _method(spells, baseline, frailty), (_stock_note(kind), inflow)
    return as_fit(
        method,
        spells,
        likelihood,
        maximum,
        frailty,
        _one_model,
        notes=notes,
        reason=reason,
        likelihood=f"stock, {kind}",
    )
