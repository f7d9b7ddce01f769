"""The log-rank test that several groups have the same hazard, and its weighted forms.

At each exit time, n are at risk, a share p_g of them in group g, and d leave. If the groups do not differ,
the exits fall on them like draws from an urn. With a weight w for each exit time,

    U_g = Σ w (d_g - d p_g),        V_gh = Σ w² d (n - d) / (n - 1) p_g (1{g = h} - p_h),

and U' V⁻¹ U is chi-squared with one degree of freedom fewer than there are groups. With strata, the sums
run over the risk sets of every stratum. With clusters, V is the sum of squares of the clusters' parts of U.

=================  ==============================  ===============================================
weighting          w                               most alert to
=================  ==============================  ===============================================
"logrank"          1                               proportional hazards
"gehan"            n                               early differences; depends on the censoring
"tarone-ware"      √n                              something between those two
"peto"             S(u-), the pooled Kaplan-Meier  early differences
"peto-prentice"    ∏ (1 - d / (n + 1)) up to u     early differences
(rho, gamma)       S(u-)^rho (1 - S(u-))^gamma     late ones if gamma > rho (Fleming-Harrington)
=================  ==============================  ===============================================
"""

from typing import Any

import numpy as np
from scipy.special import chdtrc

from simlab.capacity import check_capacity
from simlab.data.spells import Spells, with_roles
from simlab.errors import InputError, check_choice
from simlab.estimate.curves.groups import Groups, groups_to_compare
from simlab.estimate.curves.influence import by_line
from simlab.estimate.fit import Test
from simlab.estimate.risk_sets import RiskSets, risk_sets, sum_while_at_risk

WEIGHTINGS = {
    "logrank": "Log-rank",
    "gehan": "Gehan-Wilcoxon",
    "tarone-ware": "Tarone-Ware",
    "peto": "Peto-Peto",
    "peto-prentice": "Peto-Prentice",
}
Weighting = str | tuple[float, float]


def logrank_test(
    spells: Spells, *, by: str | None = None, weighting: Weighting = "logrank", **roles: Any
) -> Test:
    """Test that the groups of the column `by`, or of the only covariate, have the same hazard.

    `details` holds each group's weighted `observed` and `expected` exits.

    >>> spells = Spells.from_frame({"t": [1, 2, 3, 4], "arm": ["a", "a", "b", "b"]}, time="t")
    >>> print(logrank_test(spells, by="arm"))
    Log-rank test by arm: statistic = 2.8824, df = 1, p = 0.08956
    """
    name = weighting_name(weighting)
    spells = with_roles(spells, roles)
    spells.require_durations("logrank_test")
    groups = groups_to_compare(spells, by)
    spells = groups.spells
    spells.require_exits("logrank_test")
    sets = risk_sets(spells)
    n = sets.at_risk()
    w = _weights(weighting, sets, n)

    observed, expected, variance = _compare(groups, sets, n, w)
    statistic, df = _quadratic_form((observed - expected)[:-1], variance)
    if df == 0:
        raise InputError(
            f"The groups of {groups.name!r} cannot be compared: no exit singles out one of them while "
            "another is at risk" + ("." if spells.strata is None else " in the same stratum.")
        )
    details = {
        "observed": dict(zip(groups.labels, observed.tolist(), strict=True)),
        "expected": dict(zip(groups.labels, expected.tolist(), strict=True)),
    }
    notes = _notes(groups, df)
    return Test(f"{name} test by {groups.name}", statistic, df, float(chdtrc(df, statistic)), details, notes)


def weighting_name(weighting: Weighting) -> str:
    """What the test with this weighting is called. An unknown weighting is refused."""
    if isinstance(weighting, str):
        check_choice("weighting", weighting, WEIGHTINGS)
        return WEIGHTINGS[weighting]
    if np.shape(weighting) != (2,) or not all(0 <= power < np.inf for power in weighting):
        raise InputError(
            f"A weighting is a name, or two powers (rho, gamma) of 0 or more, not {weighting!r}."
        )
    return "Fleming-Harrington ({:g}, {:g})".format(*weighting)


def _weights(weighting: Weighting, sets: RiskSets, n: np.ndarray) -> np.ndarray:
    if weighting == "logrank":
        return np.ones(len(n))
    if weighting in ("gehan", "tarone-ware"):
        return n if weighting == "gehan" else np.sqrt(n)
    if weighting == "peto-prentice":
        return np.exp(_running_sum(sets, np.log1p(-sets.exits / (n + 1))))
    rho, gamma = (1, 0) if isinstance(weighting, str) else weighting
    earlier = np.roll(np.log(np.maximum(1 - sets.exits / n, 1e-300)), 1)  # the floor keeps log 0 finite
    earlier[sets.time_bounds[sets.time_bounds < len(n)]] = 0  # each stratum starts at S = 1
    survival = np.exp(_running_sum(sets, earlier))
    return survival**rho * (1 - survival) ** gamma


def _compare(groups: Groups, sets: RiskSets, n: np.ndarray, w: np.ndarray) -> tuple[np.ndarray, ...]:
    """Observed and expected exits by group, and V for all groups but the last, which the others determine.

    One group is held in memory at a time. Its covariances with all the others come from one pass over the
    lines, since a sum over the times at which a line is at risk is a running sum read at its slot.
    """
    d, free, codes = sets.exits, len(groups.labels) - 1, groups.short_codes
    group, cluster = codes[sets.row], groups.spells.cluster
    observed = np.bincount(group, sets.exit_weight * by_line(sets, w), free + 1)
    weighted_exits = w * d
    # The factor for ties is (n - d) / (n - 1), and 1 for a lone exit of a fractional weight.
    spread = w * weighted_exits * np.maximum(n - d, 0) / np.maximum(n - np.minimum(d, 1), 1e-13 * n)
    expected, variance = np.empty(free + 1), np.zeros((free, free))
    for g in range(free):
        share = sets.at_risk(codes == g) / n
        expected[g] = weighted_exits @ share
        variance[g, g] = spread @ (share * (1 - share))
        if g > 0:
            shared = np.bincount(group, _while_at_risk(sets, spread * share / n))[:g]
            variance[g, :g] = variance[:g, g] = -shared
    expected[free] = observed.sum() - expected[:free].sum()
    if cluster is not None and variance.any():
        variance = _clustered_variance(groups, sets, cluster[sets.row], n, w)
    return observed, expected, variance


def _clustered_variance(
    groups: Groups, sets: RiskSets, cluster: np.ndarray, n: np.ndarray, w: np.ndarray
) -> np.ndarray:
    """A row's part of U_g is Σ w (1{in g} - p_g) (its exit - d/n), over the times when it is at risk."""
    free = len(groups.labels) - 1
    if len(np.unique(cluster)) <= free + 1:
        raise InputError(
            f"Comparing {free + 1} groups takes more clusters than that. "
            "Pass cluster=None if the spells of a cluster are independent."
        )
    check_capacity("covariate values", free * (cluster.max() + 1), "Compare fewer groups.")

    def residual(values: np.ndarray) -> np.ndarray:
        return sets.exit_weight * by_line(sets, values) - _while_at_risk(sets, values * sets.exits / n)

    own, group, parts = residual(w), groups.codes[sets.row], np.empty((free, cluster.max() + 1))
    for g in range(free):
        parts[g] = np.bincount(
            cluster, own * (group == g) - residual(w * sets.at_risk(groups.codes == g) / n)
        )
    return parts @ parts.T


def _quadratic_form(score: np.ndarray, variance: np.ndarray) -> tuple[float, int]:
    """U' V⁻¹ U and its degrees of freedom, which are fewer if some groups are never at risk together."""
    largest = max(variance.diagonal().tolist())
    if not largest > 0:
        return 0.0, 0
    if len(score) == 1:
        return float(score[0] ** 2 / largest), 1
    sizes, directions = np.linalg.eigh(variance)
    informative = sizes > 1e-11 * largest
    return float((score @ directions)[informative] ** 2 @ (1 / sizes[informative])), int(informative.sum())


def _notes(groups: Groups, df: int) -> tuple[str, ...]:
    spells, notes = groups.spells, list(groups.spells.notes)
    if spells.strata is not None:
        notes.append(f"Groups are compared within each stratum of {spells.roles['strata']}.")
    if spells.cluster is not None:
        notes.append(f"The variance is robust to clusters of {spells.roles['cluster']}.")
    if df < len(groups.labels) - 1:
        notes.append("Some groups are never at risk together at an exit, which costs degrees of freedom.")
    return tuple(notes)


def _while_at_risk(sets: RiskSets, values: np.ndarray) -> np.ndarray:
    """For each line, its weight times the sum of `values` over the exit times that it reaches."""
    return sets.weight * by_line(sets, _running_sum(sets, values))


def _running_sum(sets: RiskSets, values: np.ndarray) -> np.ndarray:
    """The cumulative sum over the exit times, started afresh in each stratum."""
    every, sums = np.arange(len(values)), np.empty(len(values))
    sum_while_at_risk(values, every, every[:0], sets.time_bounds, np.empty((2, len(values) + 1)), sums)
    return sums
