"""Proportional hazards for durations that are known only by period (Prentice and Gloeckler 1978).

Integrating the hazard V λ(t) exp(x'β) over period k gives

    P(exit in period k | at risk, x, V) = 1 - exp(-V exp(α_k + x'β)),    α_k = log ∫_k λ,

the complementary log-log model, whose β is that of continuous time however wide the periods. With free α_k
it is also the model of Han and Hausman (1990). An exit in a period is an exit in an interval, so the
likelihood is that of `likelihood/intervals.py`, and no person-periods need be formed.
"""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from simlab.capacity import check_capacity
from simlab.data.spells import Spells, with_roles
from simlab.errors import InputError, check_choice
from simlab.estimate.fit import Fit
from simlab.estimate.hazards.one_hazard import fit_one_hazard
from simlab.estimate.hazards.periods import Grouped, group
from simlab.estimate.likelihood.baseline_choice import BASELINES, no_exit_in
from simlab.estimate.likelihood.maximum import FRAILTIES, check_frailty
from simlab.estimate.signature import signature
from simlab.models.baselines import checked_cuts
from simlab.models.logit_hazard import SLACK

CERTAIN = 1e100  # the rate of a period that no one survives


def fit_grouped(
    spells: Spells,
    baseline: str = "free",
    frailty: str | None = None,
    *,
    width: float | None = None,
    edges: ArrayLike | None = None,
    link: str = "cloglog",
    cuts: ArrayLike | None = None,
    points: int | str | None = None,
    **roles: Any,
) -> Fit:
    """Fit a grouped-time model, with periods of equal `width` or between `edges`.

    With neither, the periods are the spells' own intervals, or whole units of time. `baseline` is "free",
    with a rate for each period or for each stretch between `cuts`, or any baseline of `fit_ph`. `frailty`
    and `points` are as in `fit_mph`. ``link="logit"`` fits the logit hazard model instead.

    >>> spells = Spells.from_frame({"t": [1, 1, 2, 3], "d": [1, 0, 1, 0]}, time="t", event="d")
    >>> fit_grouped(spells).model.survival([1, 2]).round(4)  # Kaplan-Meier
    array([0.75 , 0.375])
    """
    spells = with_roles(spells, roles)
    check_choice("link", link, ("cloglog", "logit"))
    check_choice("baseline", baseline, ("free", *BASELINES))
    check_frailty(frailty, points)
    spells.refuse("fit_grouped", "strata")
    grouped = group(spells, width, edges)
    if not grouped.rows.event.any():
        raise InputError("fit_grouped needs at least one exit, and there are no exits in these periods.")
    spells.require_exits("fit_grouped")
    known: dict[int, float] = {}
    if baseline == "free" and cuts is None:
        cuts, known = grouped.edges[1:-1], _known_rates(grouped)
    if link == "logit":
        fit = _logit(grouped, baseline, cuts, known, frailty)
    else:
        word = "piecewise" if baseline == "free" else baseline
        fit = fit_one_hazard(_as_intervals(grouped, known), word, cuts, frailty, points, known=known)
        shared = "shared " if frailty and spells.cluster is not None else ""
        title = f"{BASELINES.get(baseline, baseline)} baseline, {shared}{FRAILTIES[frailty]} frailty"
        fit = replace(fit, method=f"Grouped-time proportional hazards, {title}")
    at_risk, exits = grouped.totals()
    details = {**fit.details, "sample": signature(spells), "edges": grouped.edges}
    details |= {"likelihood": f"grouped into {len(exits)} periods", "person_periods": float(at_risk.sum())}
    if baseline in ("free", "piecewise"):
        details["last_exit"] = float(grouped.edges[np.flatnonzero(exits)[-1] + 1])
    notes = (*fit.notes, *grouped.notes, *_describe(known))
    return replace(fit, exits=float(exits.sum()), details=details, notes=notes, coding=spells.coding)


def _known_rates(grouped: Grouped) -> dict[int, float]:
    """The periods in which no one or everyone leaves. Their rates are 0 and infinity, whatever β is."""
    at_risk, exits = grouped.totals()
    check_capacity("parameters", len(exits), "Use wider periods, cuts or a parametric baseline.")
    known = {
        int(k): CERTAIN if exits[k] else 0.0
        for k in np.flatnonzero((exits == 0) | (exits > at_risk * (1 - 1e-12)))
    }
    if len(known) == len(exits):
        raise InputError(
            "In every period either no one leaves or everyone does, so there is nothing to estimate."
        )
    return known


def _describe(known: dict[int, float]) -> list[str]:
    notes = []
    for rate, who in ((0.0, "no one"), (CERTAIN, "everyone")):
        periods = [str(k + 1) for k, value in known.items() if value == rate]
        listed = ", ".join(periods[:12]) + (", ..." if len(periods) > 12 else "")
        notes += [f"Periods in which {who} leaves have no parameter: {listed}."] if periods else []
    return notes


def _as_intervals(grouped: Grouped, known: dict[int, float]) -> Spells:
    """An exit in a period that no one survives says only that the spell reached that period."""
    rows, edges, last = grouped.rows, grouped.edges, grouped.last
    event = rows.event & ~np.isin(last - 1, list(known))
    upper = np.where(event, edges[last], np.inf)
    return replace(rows, entry=edges[grouped.before], time=edges[last - rows.event], upper=upper, event=event)


def _logit(
    grouped: Grouped, baseline: str, cuts: ArrayLike | None, known: dict[int, float], frailty: str | None
) -> Fit:
    from simlab.estimate.hazards.logit import fit_logit

    if frailty is not None or baseline not in ("free", "piecewise", "exponential"):
        raise InputError(
            "link='logit' takes a free, piecewise or exponential (constant) baseline and no frailty."
        )
    if (cuts is None) != (baseline == "exponential"):
        raise InputError("cuts go with a free or piecewise baseline, and a piecewise one needs them.")
    cuts, edges = checked_cuts([] if cuts is None else cuts), grouped.edges
    piece = np.searchsorted(cuts * (1 + SLACK), edges[1:])
    if (piece != np.searchsorted(cuts * (1 - SLACK), edges[:-1])).any():
        raise InputError("With link='logit', every cut must be the edge of a period.")
    bounds = np.concatenate([[0.0], cuts, [np.inf]])
    for k in np.flatnonzero(np.bincount(piece, grouped.totals()[1], len(cuts) + 1) == 0):
        if k not in known:
            raise no_exit_in(bounds[k], bounds[k + 1])
    return fit_logit(grouped, piece, known)
