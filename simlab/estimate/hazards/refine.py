"""A piecewise-constant baseline whose cuts the data choose.

Start from one piece. Try splitting each piece at its median exit, keep the split that raises the likelihood
most, and go on while an information criterion improves.
"""

from dataclasses import replace
from itertools import pairwise
from math import log
from typing import Any

import numpy as np

from simlab.data.spells import Spells, with_roles
from simlab.errors import check_choice
from simlab.estimate.fit import Fit
from simlab.estimate.hazards.mph import fit_mph


def refine_piecewise(
    spells: Spells,
    frailty: str | None = None,
    *,
    points: int | str | None = None,
    criterion: str = "aic",
    least_exits: int = 10,
    **roles: Any,
) -> Fit:
    """The piecewise fit at which no split improves the `criterion`, "aic" or "bic".

    Every piece keeps `least_exits` exits. The cuts are in ``details["cuts"]``.
    """
    spells = with_roles(spells, roles)
    check_choice("criterion", criterion, ("aic", "bic"))
    spells.require_durations("refine_piecewise")
    spells.require_exits("refine_piecewise")
    penalty = 2.0 if criterion == "aic" else log(spells.exits)

    def fit_at(cuts: list[float]) -> tuple[float, list[float], Fit]:
        fit = fit_mph(spells, "piecewise", frailty, points=points, cuts=cuts)
        return -2 * fit.loglik + penalty * fit.df if fit.converged else np.inf, cuts, fit

    score, cuts, fit = fit_at([])
    while splits := _splits(spells, cuts, max(least_exits, 1)):
        best = min((fit_at(sorted([*cuts, split])) for split in splits), key=lambda tried: tried[0])
        if not best[0] < score:
            break
        score, cuts, fit = best
    listed = ", ".join(f"{cut:g}" for cut in cuts) or "none"
    note = f"Cuts chosen by {criterion.upper()}: {listed}. Standard errors take them as given."
    return replace(fit, notes=(*fit.notes, note), details={**fit.details, "cuts": tuple(cuts)})


def _splits(spells: Spells, cuts: list[float], least_exits: int) -> list[float]:
    """For each piece, the exit time that divides its exits most evenly, if both halves keep enough."""
    times, tie = np.unique(spells.time[spells.event], return_inverse=True)
    exits, splits = np.bincount(tie, spells.frequency[spells.event]), []
    for lower, upper in pairwise([0.0, *cuts, np.inf]):
        inside = (lower < times) & (times <= upper)
        before = np.cumsum(exits[inside])
        smaller_half = np.minimum(before, before[-1] - before)
        if smaller_half.max() >= least_exits:
            splits.append(float(times[inside][np.argmax(smaller_half)]))
    return splits
