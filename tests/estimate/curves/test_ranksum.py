import pytest
from scipy import stats
from support.reference import case
from support.small_spells import awkward_frame, awkward_spells, plain

import simlab as sl


def test_reference():
    reference = case("ranksum_strikes")
    test = sl.ranksum_test(sl.Spells.from_frame(reference.frame, "boom", time="duration"))
    found = {**test.details, "p": test.p_value, "rank_sum": test.details["rank_sum"]["0"]}
    reference.check(
        found, {key: reference.values[key] for key in ("U", "rank_sum", "z", "p", "p_continuity")}
    )


def test_three_weighted_groups_give_kruskal_wallis():
    frame = awkward_frame(3)
    repeated = frame.loc[frame.index.repeat(frame["weight"])]
    expected = stats.kruskal(*(times for _, times in repeated.groupby("group")["time"]))
    test = sl.ranksum_test(awkward_spells(frame, entry=None, cause=None), by="group")
    assert (test.statistic, test.p_value) == pytest.approx(tuple(expected))


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"event": [1, 1, 0, 1]}, "gehan"),
        ({"entry": [0, 1, 0, 0]}, "enter late"),
        ({"strata": [0, 1, 0, 1]}, "strata=None"),
        ({"cluster": [0, 1, 2, 3]}, "cluster=None"),
        ({"time": [2, 2, 2, 2]}, "all equal"),
    ],
)
def test_what_has_no_ranks_is_refused(columns, message):
    with pytest.raises(sl.InputError, match=message):
        sl.ranksum_test(plain(**{"time": [1, 2, 3, 4], "arm": list("aabb")} | columns), by="arm")
