"""The fit of one parametric hazard to a stock sample. `likelihood/stock.py` states the likelihoods."""

from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from simlab.data.spells import Spells
from simlab.errors import InputError, check_choice
from simlab.estimate.fit import Fit
from simlab.estimate.hazards.one_hazard import fit_one_hazard, one_model, title
from simlab.estimate.likelihood.baseline_choice import choose_family
from simlab.estimate.likelihood.hazard import exit_weights
from simlab.estimate.likelihood.maximum import NO_MIXING, find_maximum
from simlab.estimate.likelihood.reporting import as_fit
from simlab.estimate.likelihood.stock import has_finite_mean, stock_likelihood

KINDS = {
    "conditional": "the residual duration given the elapsed one",
    "both": "the elapsed and residual durations",
    "elapsed": "the elapsed duration alone",
    "residual": "the residual duration alone",
}


@np.errstate(all="ignore")  # the farthest nodes overflow, and are then left out
def fit_stock(
    spells: Spells,
    baseline: str,
    cuts: ArrayLike | None,
    frailty: str | None,
    points: int | str | None,
    asked: str | None,
) -> Fit:
    """The options are those of `fit_mph`; `asked` is its choice of likelihood."""
    kind = _kind(spells, asked)
    note = f"Stock sample: the likelihood is that of {KINDS[kind]}."
    if kind == "conditional":  # this is plain delayed entry
        return fit_one_hazard(spells, baseline, cuts, frailty, points, notes=(note,))
    window = spells.sampling.window if spells.sampling else np.inf
    spells = _durations(spells, kind, window)
    family = choose_family(baseline, cuts, spells, exit_weights(spells, None))
    n, reason = spells.count, "The integrals over the duration could not be made accurate."
    finer = stock_likelihood(spells, family, kind, window, 1)
    for fineness in (2, 4, 8):  # a fit stands once twice the nodes leave its likelihood unchanged
        likelihood, finer = finer, stock_likelihood(spells, family, kind, window, fineness)
        maximum = find_maximum(likelihood, frailty, points, n)
        mixing, optimum = NO_MIXING if maximum.details.get("boundary") else maximum.mixing, maximum.optimum
        if not has_finite_mean(likelihood, mixing, optimum.theta):
            reason = (
                "The fitted mean duration is infinite, so no steady state exists. State an inflow window."
            )
            break
        if not optimum.converged or abs(finer(mixing, optimum.theta)[0] - optimum.loglik) < 1e-7 * n:
            reason = ""
            break
    since = f" over the last {window:g}" if window < np.inf else ", in a steady state"
    return as_fit(
        title(spells, baseline, frailty), spells, likelihood, maximum, frailty, one_model,
        notes=(note, f"Inflow is assumed constant{since}."), reason=reason, likelihood=f"stock, {kind}",
    )  # fmt: skip


def _kind(spells: Spells, asked: str | None) -> str:
    """Which of the four likelihoods to use: the one asked for, or else all that was observed."""
    observed = spells.sampling.observed if spells.sampling else "both" if spells.entry is not None else asked
    # All but the conditional one integrate over a spell's whole course, for one spell with fixed covariates.
    obstacles = [
        role for role in ("cluster", "id", "treated_at", "upper") if getattr(spells, role) is not None
    ]
    if observed == "both" and spells.sampling and "exit" in spells.roles and asked is None:
        return "conditional"  # the other causes also decide who is in the stock
    kind = asked or ("conditional" if obstacles and observed == "both" else str(observed))
    check_choice("stock likelihood", kind, KINDS)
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


def _durations(spells: Spells, kind: str, window: float) -> Spells:
    """The spells with `time` as the duration that `kind` names."""
    elapsed = spells.time if spells.entry is None and kind == "elapsed" else spells.entry
    if elapsed is not None and elapsed.max() > window:
        raise InputError(
            f"An elapsed duration of {elapsed.max():g} is longer than the inflow window, {window:g}."
        )
    if spells.entry is None or kind == "both":
        return spells
    if kind == "residual":
        return replace(spells, time=spells.time - spells.entry, entry=None)
    if not spells.entry.all():
        raise InputError("An elapsed duration is 0. The likelihood 'elapsed' needs them above zero.")
    return replace(spells, time=spells.entry, event=np.ones_like(spells.event), entry=None)
