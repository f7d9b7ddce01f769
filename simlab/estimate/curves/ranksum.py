"""The Wilcoxon rank-sum test for complete durations; with more than two groups, Kruskal and Wallis's.

Rank all N durations together, giving ties their middle rank. If the groups do not differ, each one's mean
rank is near (N + 1) / 2, and

    Σ_g n_g (mean rank of g - (N + 1) / 2)² / (the variance of the ranks)

is about chi-squared, with one degree of freedom fewer than there are groups. A censored duration has no
rank, so censored data are refused. Gehan's weighting of the log-rank test extends the idea to them.
"""

from typing import Any

import numpy as np
from scipy.special import chdtrc, ndtr

from simlab.data.spells import Spells, with_roles
from simlab.errors import InputError
from simlab.estimate.curves.groups import groups_to_compare
from simlab.estimate.fit import Test
from simlab.estimate.risk_sets import risk_sets


def ranksum_test(spells: Spells, *, by: str | None = None, **roles: Any) -> Test:
    """Test that no group of the column `by`, or of the only covariate, tends to last longer than another.

    `details` holds each group's `n` and `rank_sum`. With two groups it adds Mann and Whitney's `U` and the
    signed `z` of the first, and `p_continuity`, the p-value with a continuity correction.

    >>> spells = Spells.from_frame({"t": [1, 2, 3, 4], "arm": ["a", "a", "b", "b"]}, time="t")
    >>> ranksum_test(spells, by="arm").details["rank_sum"]
    {'a': 3.0, 'b': 7.0}
    """
    spells = with_roles(spells, roles)
    spells.require_durations("ranksum_test")
    spells.refuse("ranksum_test", "strata", "cluster")
    name, spells, codes, labels = groups = groups_to_compare(spells, by)
    if not has_ranks(spells):
        raise InputError(
            "The rank-sum test needs complete durations, and some of these are censored or enter late. "
            "Use logrank_test; weighting='gehan' is the rank-sum test's extension to such data."
        )
    sets, sizes = risk_sets(spells), np.bincount(codes, spells.weights).astype(float)
    total = sizes.sum()
    if len(sets.time) == 1 or total <= 1:
        raise InputError(
            "There is nothing to rank: the durations are all equal, or weigh less than two spells."
        )
    centred = sets.exits.cumsum() - sets.exits / 2 - total / 2  # the middle rank less (N + 1) / 2
    excess = np.bincount(groups.short_codes[sets.row], sets.weight * centred[sets.slot])
    variance = sets.exits @ centred**2 / (total - 1)
    statistic, df = float(excess**2 @ (1 / sizes) / variance), len(labels) - 1

    details: dict[str, Any] = {
        "n": dict(zip(labels, sizes.tolist(), strict=True)),
        "rank_sum": dict(zip(labels, (excess + sizes * (total + 1) / 2).tolist(), strict=True)),
    }
    if df == 1:
        sd = np.sqrt(variance * sizes.prod() / total)
        details["U"], details["z"] = float(excess[0] + sizes.prod() / 2), float(excess[0] / sd)
        details["p_continuity"] = float(2 * ndtr(-max(abs(excess[0]) - 0.5, 0) / sd))
    return Test(
        f"Rank-sum test by {name}", statistic, df, float(chdtrc(df, statistic)), details, spells.notes
    )


def has_ranks(spells: Spells) -> bool:
    """Whether every row is a whole duration, seen from its start to its exit."""
    return bool(spells.event.all() and (spells.entry is None or not spells.entry.any()))
