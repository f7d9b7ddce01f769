"""Competing risks: a spell ends by the first of several causes, each with its own hazard

    hazard_k(t | x, V) = V_k · λ_k(t) · exp(x'β_k).

Given V the causes are independent. They are dependent in the data because (V_1, ..., V_K) has joint mass
points; covariates are what identifies that dependence (Heckman and Honoré 1989). Informative censoring
is the case where drop-out is one of the causes.
"""

from dataclasses import replace
from typing import Any

import numpy as np

from simlab.data.episodes import with_treatment
from simlab.data.spells import Spells, with_roles
from simlab.errors import InputError
from simlab.estimate.fit import Fit
from simlab.estimate.hazards.several_hazards import by_hazard, fit_several, select, with_formulas
from simlab.models.competing_risks import CompetingRisks
from simlab.models.mph import MPH


def fit_competing_risks(
    spells: Spells,
    baseline: Any = "weibull",
    frailty: str | None = "points",
    *,
    points: int | str | None = None,
    cuts: Any = None,
    **roles: Any,
) -> Fit:
    """Fit a hazard for each `cause` of the spells. Parameters are named `<cause>.<parameter>`.

    `baseline`, `cuts` and `formula` hold for all causes, or are mappings by cause. `points` is as in
    `fit_mph`. With `frailty=None` the result is the cause-specific PH fits, side by side.
    """
    formula = roles.pop("formula", ...)
    spells = with_roles(spells, roles)
    spells.refuse("fit_competing_risks", "strata")
    spells.require_durations("fit_competing_risks")
    spells.require_exits("fit_competing_risks")
    causes = spells.causes
    if len(causes) < 2:
        raise InputError("fit_competing_risks needs a cause= column with two or more kinds of exit.")
    spells, names = with_formulas(
        spells, by_hazard(spells.formula if formula is ... else formula, causes, spells.formula)
    )

    def at_risk(rows: Spells) -> dict[str, Spells]:
        return {
            cause: with_treatment(select(replace(rows, event=np.asarray(rows.cause == k)), names[cause]))
            for k, cause in enumerate(spells.causes, start=1)
        }

    def assemble(models: list[MPH], joint: Any) -> CompetingRisks:
        return CompetingRisks(dict(zip(spells.causes, models, strict=True)), joint)

    return fit_several(
        "Competing risks", spells, at_risk, assemble,
        baseline=baseline, default_baseline="weibull", cuts=cuts, frailty=frailty, points=points,
    )  # fmt: skip
