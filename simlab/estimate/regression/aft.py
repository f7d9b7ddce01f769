"""Accelerated failure time regression (Kalbfleisch and Prentice 2002):

    log T = intercept + x'β + σW.

It is a censored regression of log t, so the likelihood is that of `location_scale`. The log-likelihood of t
is that of log t less the sum of log t over the exact exits.
"""

from typing import Any

import numpy as np

from simlab.data.spells import Spells, with_roles
from simlab.errors import InputError, check_choice
from simlab.estimate.fit import Fit
from simlab.estimate.regression.location_scale import Ranges, fit_location_scale
from simlab.estimate.regression.terms import EXTREME_VALUE, LOGISTIC, NORMAL
from simlab.estimate.sandwich import robust_note
from simlab.estimate.signature import signature
from simlab.models.aft import AFT

LAWS = {
    "weibull": ("Weibull", EXTREME_VALUE),
    "loglogistic": ("Log-logistic", LOGISTIC),
    "lognormal": ("Log-normal", NORMAL),
}


def fit_aft(spells: Spells, distribution: str = "lognormal", **roles: Any) -> Fit:
    """Fit log T = intercept + x'β + σW, where T is "lognormal", "loglogistic" or "weibull".

    Coefficients are log time ratios: a positive one lengthens spells. Rows may be exact or censored on
    either side or both, and may enter late. With `cluster` the errors are robust.

    >>> spells = Spells.from_frame({"t": np.exp([1.0, 3.0])}, time="t")
    >>> fit_aft(spells).estimates.round(6)  # the mean and standard deviation of log t
    array([2., 1.])
    """
    check_choice("distribution", distribution, LAWS)
    spells = with_roles(spells, roles)
    _check(spells)
    n = spells.count
    if spells.upper is not None:  # a row known only to end after 0 says nothing, and has no finite bound
        spells = spells.take(np.flatnonzero((spells.time > 0) | spells.event))
    label, law = LAWS[distribution]
    ranges = _log_ranges(spells)
    found = fit_location_scale(law, ranges, spells.x, spells.names, spells.cluster)
    names, estimates, covariance, loglik_logtime, reason = found
    exact = ranges.lower == ranges.upper
    *beta, intercept, sigma = estimates.tolist()
    beta_by_name = dict(zip(spells.names, beta, strict=True))
    details = {
        "loglik_logtime": loglik_logtime,
        "sample": signature(spells),
        "robust": spells.cluster is not None,
    }
    return Fit(
        f"{label} accelerated failure time model",
        names,
        estimates,
        covariance,
        loglik_logtime - float(ranges.weights @ np.where(exact, ranges.lower, 0.0)),
        n=n,
        exits=spells.exits,
        reason=reason,
        scale="log time",
        covariates=spells.names,
        positive=("sigma",),
        notes=(*spells.notes, *_entry_note(spells), *robust_note(spells.cluster)),
        details=details if spells.upper is None else details | {"likelihood": "interval-censored"},
        model=None if reason else AFT(distribution, beta_by_name, intercept, sigma),
        coding=spells.coding,
    )


def _check(spells: Spells) -> None:
    spells.refuse("fit_aft", "strata")
    spells.require_exits("fit_aft")
    if spells.sampling is not None and spells.sampling.observed != "both":
        spells.require_durations("fit_aft")
    changing = ["treated"] if spells.treated_at is not None else []
    if spells.id is not None:
        one_row = np.empty(spells.id.max() + 1, dtype=np.int64)
        one_row[spells.id] = np.arange(len(spells))
        changes = (spells.x != spells.x[one_row[spells.id]]).any(axis=0)
        changing += [name for name, change in zip(spells.names, changes, strict=True) if change]
    if changing:
        # How far a spell's clock has run depends on the whole path, so episodes are not independent terms.
        raise InputError(
            f"fit_aft needs covariates that stay the same within a spell, and {', '.join(changing)} "
            "does not. Use fit_ph or fit_cox for time-varying covariates."
        )


@np.errstate(divide="ignore")
def _log_ranges(spells: Spells) -> Ranges:
    lower = np.log(spells.time)
    upper = np.where(spells.event, lower if spells.upper is None else np.log(spells.upper), np.inf)
    if spells.entry is None:
        return Ranges(lower, upper, spells.frequency)
    entry = np.log(spells.entry)
    return Ranges(np.maximum(lower, entry), upper, spells.frequency, entry)


def _entry_note(spells: Spells) -> tuple[str, ...]:
    if spells.entry is None or not spells.entry.any():
        return ()
    stock = "Stock sample: the likelihood is that of the residual duration given the elapsed one. "
    return ((stock if spells.sampling else "") + "Covariates are taken to have been the same before entry.",)
