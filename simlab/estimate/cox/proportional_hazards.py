"""A test of proportional hazards (Grambsch and Therneau 1994).

Let each coefficient drift with time, β(t) = β + δ g(t), and take the score test of δ = 0 at the Cox
estimate. Write s_k for the exits' covariates less the risk set's mean at exit time k (the Schoenfeld
residual), and V_k for that time's information. With I_q = Σ g_k^q V_k,

    score = Σ g_k s_k,        its variance = I_2 - I_1 I_0⁻¹ I_1.

This is R's cox.zph. The approximate form, Stata's estat phtest, replaces each V_k by the average.
"""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy.special import chdtrc

from simlab.data.spells import Spells, with_roles
from simlab.errors import InputError, check_choice
from simlab.estimate.cox.cox import cox_spells, solve_cox
from simlab.estimate.fit import Test
from simlab.estimate.risk_sets import risk_sets
from simlab.estimate.sandwich import clustered

TRANSFORMS = ("km", "rank", "identity", "log")


def proportional_hazards_test(
    spells: Spells, *, transform: str = "km", approximate: bool = False, ties: str = "efron", **roles: Any
) -> Test:
    """Test that no coefficient of the Cox model drifts with g(t); `details` has a test for each by name.

    The `transform` g is "km" (one minus Kaplan-Meier, just before t), "rank", "identity" or "log". If the
    spells have a `cluster`, the score's variance is cluster-robust.

    >>> x = np.arange(200) % 2
    >>> t = np.random.default_rng(1).weibull(1 + 2 * x)  # hazards that cross
    >>> proportional_hazards_test(Spells.from_frame({"t": t, "x": x}, "x", time="t")).p_value < 0.001
    True
    """
    check_choice("transform", transform, TRANSFORMS)
    spells = cox_spells(with_roles(spells, roles), "proportional_hazards_test")
    if approximate:
        spells.refuse("The approximate test of proportional hazards", "cluster")
    cox = solve_cox(spells, ties)
    if cox.reason or not cox.names:
        raise InputError(
            f"proportional_hazards_test needs a covariate and a Cox fit that converges. {cox.reason}".strip()
        )
    likelihood = cox.likelihood
    information = -likelihood(cox.optimum.theta)[2]
    inverse = np.linalg.inv(information)
    exits = likelihood.sets.exits
    g = _transformed(spells, likelihood.sets.time, transform)
    g = g - np.average(g, weights=exits)  # the exact test does not depend on g's origin or unit
    spread = np.sqrt(np.average(g * g, weights=exits))
    g = g / spread if np.ptp(g) > 0 else 0 * g
    score = likelihood.weighted_score(g)

    first, second = likelihood.information(g), likelihood.information(g * g)
    variance, notes = second - first @ inverse @ first, (*spells.notes, *cox.notes)
    if spells.cluster is not None:
        # Each cluster's part in the score for δ, less what estimating β takes out of it.
        for_delta, for_beta = (likelihood.cluster_scores(spells.cluster, each) for each in (g, None))
        variance = clustered(np.eye(len(score)), for_delta - first @ inverse @ for_beta)
        notes += ("The variance is cluster-robust.",)
    if np.linalg.eigvalsh(variance)[0] <= 1e-10 * np.trace(information):
        raise InputError("A drift over time is not identified: there are too few exit times or clusters.")
    if approximate:  # from the residuals scaled by the inverse information, which estimate δ itself
        score, variance = inverse @ score, inverse

    each = {name: _test(name, score[j] ** 2 / variance[j, j], 1) for j, name in enumerate(cox.names)}
    name = f"Test of proportional hazards ({transform} time{', approximate' if approximate else ''})"
    overall = _test(name, score @ np.linalg.solve(variance, score), len(score))
    return replace(overall, details=each, notes=(*(f"  {test}" for test in each.values()), *notes))


def _test(name: str, statistic: float, df: int) -> Test:
    return Test(name, float(statistic), df, float(chdtrc(df, statistic)))


def _transformed(spells: Spells, time: np.ndarray, transform: str) -> np.ndarray:
    """g at each of these exit times. Ranks and Kaplan-Meier pool the strata."""
    if transform in ("identity", "log"):
        return np.log(time) if transform == "log" else time
    ends = _ends_spell(spells) if transform == "rank" else spells.event
    sets = risk_sets(replace(spells, strata=None, event=ends))
    if transform == "rank":
        g = sets.exits.cumsum() - sets.exits / 2
    else:
        g = 1 - np.append(1.0, np.cumprod(1 - sets.exits / sets.at_risk()))
    return g[sets.time.searchsorted(time)]


def _ends_spell(spells: Spells) -> np.ndarray:
    """The rows that a rank counts: those that end a spell, by an exit or by censoring."""
    if spells.id is None:
        return np.ones(len(spells), dtype=bool)
    last = np.zeros(len(spells))
    np.maximum.at(last, spells.id, spells.time)
    return spells.event | (spells.time == last[spells.id])
