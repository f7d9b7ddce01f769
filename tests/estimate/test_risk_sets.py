import numpy as np
import pytest

import simlab as sl
from simlab.estimate.risk_sets import risk_sets


@pytest.mark.parametrize("seed", range(5))
def test_sums_follow_the_definition(seed):
    rng = np.random.default_rng(seed)
    entry, stratum, values = rng.integers(0, 6, 60), rng.integers(0, 4, 60), rng.normal(size=60)
    time, event, weight = entry + rng.integers(1, 6, 60), rng.random(60) < 0.5, rng.random(60)
    frame = {"a": entry, "t": time, "d": event, "s": stratum, "w": weight}
    sets = risk_sets(sl.Spells.from_frame(frame, entry="a", time="t", event="d", strata="s", weights="w"))
    pairs = sorted(set(zip(stratum[event], time[event], strict=True)))
    assert list(zip(sets.stratum, sets.time, strict=True)) == pairs
    at_risk = np.array([(stratum == s) & (entry < t) & (t <= time) for s, t in pairs])
    exiting = np.array([(stratum == s) & (t == time) & event for s, t in pairs])
    np.testing.assert_allclose(sets.at_risk(), at_risk @ weight)
    np.testing.assert_allclose(sets.at_risk(values), at_risk @ (weight * values))
    np.testing.assert_allclose(sets.exits, exiting @ weight)
    np.testing.assert_allclose(sets.exiting(values), exiting @ (weight * values))


def test_pitfall_3_a_row_is_not_at_risk_at_its_entry():
    sets = risk_sets(sl.Spells.from_frame({"a": [0, 2, 0], "t": [2, 4, 4]}, entry="a", time="t"))
    assert sets.at_risk().tolist() == [2, 2]


def test_a_huge_value_leaves_no_trace_outside_its_own_risk_sets():
    sets = risk_sets(sl.Spells.from_frame({"a": [0, 0, 2], "t": [1, 4, 3]}, entry="a", time="t"))
    assert sets.at_risk(np.array([0.1, 0.2, 1e20]))[0] == pytest.approx(0.3, rel=1e-14, abs=0)
