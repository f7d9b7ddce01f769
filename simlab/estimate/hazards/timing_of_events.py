"""Timing of events (Abbring and van den Berg 2003): the effect of a treatment that starts during a spell.

    exit:       V_e · λ_e(t) · exp(x'β + δ · 1{t > s})
    treatment:  V_s · λ_s(t) · exp(x'γ),    until the start s or the end of the spell.

Selection on unobservables is the dependence of V_e and V_s, which have joint mass points. It ties exit to
treatment at all times, while the effect δ begins at s, and that tells the two apart. People must not
react before s: there is no anticipation.
"""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from simlab.data.covariates import Formula
from simlab.data.episodes import split_at, with_covariates, with_treatment
from simlab.data.spells import Spells, with_roles
from simlab.errors import InputError, check_choice
from simlab.estimate.fit import Fit
from simlab.estimate.hazards.several_hazards import by_hazard, fit_several, select, with_formulas
from simlab.models.baselines import checked_cuts
from simlab.models.mph import MPH
from simlab.models.treatment import CLOCKS, Effect, TimingOfEvents


def fit_timing_of_events(
    spells: Spells,
    baseline: Any = "exponential",
    frailty: str | None = "points",
    *,
    points: int | str | None = None,
    cuts: Any = None,
    effect: Formula = None,
    effect_by: Mapping[str, ArrayLike] | None = None,
    **roles: Any,
) -> Fit:
    """Fit the hazards "exit" and "treatment" to spells or episodes with `treated_at`. δ is `exit.treated`.

    `baseline`, `cuts` and `formula` hold for both hazards, or are mappings by hazard; `points` is as in
    `fit_mph`. The effect varies with the covariates in the formula `effect` (`exit.treated:x`), and by
    pieces of "elapsed" duration, "start" time or time "since" the start: with ``effect_by={"since": [2]}``,
    `exit.treated:since_2` is the extra effect in the second piece.
    """
    formula = roles.pop("formula", ...)
    spells = with_roles(spells, roles)
    spells.refuse("fit_timing_of_events", "strata")
    spells.require_durations("fit_timing_of_events")
    spells.require_exits("fit_timing_of_events")
    if spells.treated_at is None:
        raise InputError(
            "fit_timing_of_events needs treated_at=, the column that says when treatment starts."
        )
    clocks = {clock: checked_cuts(pieces) for clock, pieces in (effect_by or {}).items()}
    for clock in clocks:
        check_choice("clock for the effect", clock, CLOCKS)
    formulas = by_hazard(spells.formula if formula is ... else formula, ("exit", "treatment"), spells.formula)
    spells, names = with_formulas(spells, formulas | {"effect": effect})

    def at_risk(rows: Spells) -> dict[str, Spells]:
        return {
            "exit": _at_risk_of_exit(rows, names["exit"], names["effect"], clocks),
            "treatment": select(_at_risk_of_treatment(rows), names["treatment"]),
        }

    def assemble(models: list[MPH], joint: Any) -> TimingOfEvents:
        beta = dict(models[0].beta)
        steps: dict[str, Any] = {
            clock: {cut: beta.pop(f"treated:{clock}_{k}") for k, cut in enumerate(pieces.tolist(), start=2)}
            for clock, pieces in clocks.items()
        }
        fitted = Effect(
            beta.pop("treated"), {name: beta.pop(f"treated:{name}") for name in names["effect"]}, **steps
        )
        return TimingOfEvents(
            exit=replace(models[0], beta=beta), treatment=models[1], effect=fitted, frailty=joint
        )

    return fit_several(
        "Timing of events", spells, at_risk, assemble,
        baseline=baseline, default_baseline="exponential", cuts=cuts, frailty=frailty, points=points,
    )  # fmt: skip


def _at_risk_of_treatment(rows: Spells) -> Spells:
    """The rows up to the start of treatment, which is their exit.

    A unit that is treated throughout has no such row. The others keep their codes, which `take` would
    renumber, since those tie them to their weights and to their rows in the exit hazard.
    """
    start, unit = rows.treated_at, rows.cluster
    assert start is not None
    assert unit is not None
    waiting = np.flatnonzero(start > (0.0 if rows.entry is None else rows.entry))
    time, event = np.minimum(rows.time, start), start <= rows.time
    return rows.take(waiting, time=time[waiting], event=event[waiting], cluster=unit[waiting])


def _at_risk_of_exit(
    rows: Spells, names: tuple[str, ...], modifiers: tuple[str, ...], clocks: Mapping[str, np.ndarray]
) -> Spells:
    """The rows, split wherever the effect changes, with a covariate for each of its terms."""
    for clock, pieces in clocks.items():
        for cut in pieces if clock != "start" else ():
            rows = split_at(rows, _turning_point(rows, clock, cut))
    rows = split_at(rows, rows.treated_at)  # type: ignore[arg-type]
    exposed = with_treatment(select(rows, names))
    treated = exposed.x[:, -1]
    terms = {f"treated:{name}": treated * select(rows, [name]).x[:, 0] for name in modifiers}
    for clock, pieces in clocks.items():
        piece = sum(rows.time > _turning_point(rows, clock, cut) for cut in pieces)
        terms |= {f"treated:{clock}_{k + 1}": treated * (piece == k) for k in range(1, len(pieces) + 1)}
    return with_covariates(exposed, **terms)


def _turning_point(rows: Spells, clock: str, cut: float) -> np.ndarray:
    """The duration after which each row is treated and past this cut of the clock."""
    start = rows.treated_at
    assert start is not None
    if clock == "start":
        return np.where(start > cut, start, np.inf)
    return start + cut if clock == "since" else np.maximum(start, cut)
