"""The fit of one parametric hazard to spells at risk on (entry, time], with exact or interval exits."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from simlab.data.episodes import with_treatment
from simlab.data.spells import Spells
from simlab.estimate.fit import Fit
from simlab.estimate.likelihood.baseline_choice import BASELINES, choose_family
from simlab.estimate.likelihood.blockwise import exact_likelihood, interval_likelihood
from simlab.estimate.likelihood.hazard import exit_weights
from simlab.estimate.likelihood.maximum import FRAILTIES, find_maximum
from simlab.estimate.likelihood.reporting import as_fit
from simlab.estimate.likelihood.units import form_units
from simlab.models.mph import MPH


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
    """The options are those of `fit_mph`. `known` gives piecewise rates that are not to be fitted."""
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
        likelihood = exact_likelihood({"": (rows, family)}, units.weights)
    else:
        likelihood = interval_likelihood(units, family)
        details["likelihood"] = "interval-censored"
    maximum = find_maximum(likelihood, frailty, points, units.total if frailty == "points" else 0)
    if spells.upper is None:
        details["loglik_logtime"] = float(maximum.optimum.loglik + np.log(rows.time).dot(exits))
    if cuts is not None:
        details["last_exit"] = float(
            (spells.time if spells.upper is None else spells.upper)[spells.event].max()
        )
    method = title(spells, baseline, frailty)
    return as_fit(
        method, spells, likelihood, maximum, frailty, one_model, notes=notes + units.notes, **details
    )


def one_model(models: list[MPH], frailty: Any) -> MPH:
    """The fitted model, from its only hazard and the frailty."""
    (model,) = models
    return MPH(model.baseline, model.beta, frailty, model.intercept) if frailty else model


def title(spells: Spells, baseline: str, frailty: str | None) -> str:
    """The heading of the fit's printout."""
    if frailty is None:
        return f"Proportional hazards, {BASELINES[baseline]} baseline"
    shared = "" if spells.cluster is None else "shared "
    return f"Mixed proportional hazards, {BASELINES[baseline]} baseline, {shared}{FRAILTIES[frailty]} frailty"
