import numpy as np
import pandas as pd
import pytest
from support.reference import case, ids
from support.small_spells import awkward_frame, awkward_spells, plain

import simlab as sl


@pytest.mark.parametrize("id", ids("logrank_", "peto_"))
def test_reference(id):
    reference = case(id)
    weighting = "peto" if reference.spec["rho"] else "logrank"
    test = sl.logrank_test(reference.spells(), by=reference.spec["group"], weighting=weighting)
    reference.check(
        [test.statistic, test.df, test.p_value], [reference.values[key] for key in ("chi2", "df", "p")]
    )
    for key in ("observed", "expected"):
        reference.check(test.details[key], reference.values[key])


@pytest.mark.parametrize("id", ids("weighted_logrank_"))
@pytest.mark.parametrize("key", ["gehan_wilcoxon", "tarone_ware", "peto_prentice"])
def test_weighted_reference(id, key):
    reference, weighting = case(id), key.removesuffix("_wilcoxon").replace("_", "-")
    test = sl.logrank_test(reference.spells(), by=reference.spec["group"], weighting=weighting)
    reference.check({"chi2": test.statistic, "p": test.p_value}, reference.values[key])


def test_by_hand():
    # Group a has 2 of 4, 1 of 3 and then none of those at risk.
    test = sl.logrank_test(plain([1, 2, 3, 4], arm=list("aabb")), by="arm")
    assert test.details["expected"]["a"] == pytest.approx(1 / 2 + 1 / 3)
    assert test.statistic == pytest.approx((2 - 5 / 6) ** 2 / (1 / 4 + 2 / 9))


def textbook(frame, rho, gamma):
    """The double loop: U, its hypergeometric variance, and each row's part of U."""
    member, variance = pd.get_dummies(frame["group"]).to_numpy(float), np.zeros((3, 3))
    parts = np.zeros_like(member)
    for stratum in set(frame["stratum"]):
        weight, survival = (frame["weight"] * (frame["stratum"] == stratum)).to_numpy(), 1.0
        for time in sorted(set(frame["time"][frame["event"] & (weight > 0)])):
            at_risk = weight * ((frame["entry"] < time) & (time <= frame["time"])).to_numpy()
            exits = weight * (frame["event"] & (frame["time"] == time)).to_numpy()
            n, d, w = at_risk.sum(), exits.sum(), survival**rho * (1 - survival) ** gamma
            p = at_risk @ member / n
            parts += w * (member - p) * (exits - at_risk * d / n)[:, None]
            variance += w**2 * d * (n - d) / max(n - 1, 1) * (np.diag(p) - np.outer(p, p))
            survival *= 1 - d / n
    return parts.sum(axis=0)[:2], variance[:2, :2], parts[:, :2]


@pytest.mark.parametrize(("seed", "weighting"), [(0, (0, 0)), (1, (1, 0)), (2, (0.5, 2))])
def test_strata_late_entry_weights_and_clusters_match_the_double_loop(seed, weighting):
    frame = awkward_frame(seed)
    score, variance, parts = textbook(frame, *weighting)
    spells = awkward_spells(frame, strata="stratum")
    test = sl.logrank_test(spells, by="group", weighting=weighting)
    assert test.statistic == pytest.approx(score @ np.linalg.solve(variance, score))
    totals = pd.DataFrame(parts).groupby(frame["family"]).sum().to_numpy()
    robust = sl.logrank_test(spells, by="group", weighting=weighting, cluster="family")
    assert robust.statistic == pytest.approx(score @ np.linalg.solve(totals.T @ totals, score))


@pytest.mark.parametrize("label", ["0", "z"])
def test_a_group_that_is_never_at_risk_costs_its_degree_of_freedom(label):
    test = sl.logrank_test(plain([1, 2, 3, 4, 0.5], [1, 1, 1, 1, 0], arm=[*"aabb", label]), by="arm")
    assert (test.df, test.statistic) == (1, pytest.approx(49 / 17))
    assert "never at risk together" in str(test)


@pytest.mark.parametrize("test", [sl.logrank_test, sl.ranksum_test])
@pytest.mark.parametrize(
    ("formula", "by"),
    [
        ("old", "old"),
        (["old"], "old"),
        ("I(age > 4)", "old"),
        ("arm", "arm"),
        ("C(arm)", "arm"),
        (["arm"], "arm"),
    ],
)
def test_the_only_covariate_names_the_groups(test, formula, by):
    frame = pd.DataFrame({"t": [3, 1, 4, 2, 5, 9, 7, 6], "age": range(1, 9), "arm": list("abcabcab")})
    spells = sl.Spells.from_frame(frame.assign(old=frame["age"] > 4), formula, time="t")
    assert test(spells).statistic == pytest.approx(test(spells, by=by).statistic)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "by="),
        ({"formula": "arm + time"}, "by="),
        ({"formula": "time"}, "fit_cox"),
        ({"by": "one"}, "only one value"),
        ({"by": "arm", "strata": "arm"}, "same stratum"),
        ({"by": "three", "strata": "three"}, "same stratum"),
        ({"by": "arm", "cluster": "arm"}, "more clusters"),
        ({"by": "arm", "weighting": "tarone"}, "tarone-ware"),
        ({"by": "arm", "weighting": (1, -1)}, "two powers"),
        ({"by": "arm", "weighting": 1}, "two powers"),
    ],
)
def test_mistakes_are_named(options, message):
    time = np.arange(1, 31)
    with pytest.raises(sl.InputError, match=message):
        sl.logrank_test(plain(time, arm=time % 2, three=time % 3, one=time * 0), **options)


@pytest.mark.parametrize("formula", ["C(arm, contr.treatment(1))", "C(arm > 0)", "1 + C(arm)"])
def test_the_only_factor_makes_the_groups_however_it_is_written(formula):
    spells = sl.Spells.from_frame({"t": [1, 2, 3, 4, 5], "arm": [0, 1, 0, 1, 1]}, formula, time="t")
    assert sl.logrank_test(spells).statistic == pytest.approx(sl.logrank_test(spells, by="arm").statistic)
