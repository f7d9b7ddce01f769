"""Durations seen in periods and at visits. Tolerances are about four standard errors."""

import numpy as np
import pytest
from scipy import stats

import simlab as sl
from simlab.models.logit_hazard import LogitHazard

FLAT = sl.MPH(sl.Exponential())


def frame(grouping, n=20_000, **options):
    return sl.Design(FLAT, n, {"x": 0}, grouping=grouping, **options).reveal(1).to_frame()


def test_periods_of_exit_are_geometric_whatever_the_censoring():
    data = frame(sl.Periods(0.5), censoring=sl.CensorRandomly(stats.uniform(0.5, 2)))
    assert data.event.sum() / data.period.sum() == pytest.approx(1 - np.exp(-0.5), abs=0.011)
    assert (data.time == 0.5 * data.period).all()
    assert (data.time <= data.censoring_time).all()


def test_censoring_on_an_edge_keeps_that_period():
    assert frame(sl.Periods(0.1), censoring=sl.CensorAt(0.3)).period.max() == 3


def test_unequal_edges_end_the_follow_up():
    data = frame(sl.Periods(edges=[0, 0.2, 1, 3]))
    shares = data.value_counts(["time", "event"], normalize=True).to_dict()
    s = np.exp(-np.array([0.2, 1, 3]))
    expected = {(0.2, 1): 1 - s[0], (1, 1): s[0] - s[1], (3, 1): s[1] - s[2], (3, 0): s[2]}
    assert shares == pytest.approx(expected, abs=0.014)


def test_entry_and_changes_wait_for_the_next_edge():
    data = frame(sl.Periods(1), 2000, entry=stats.uniform(0.1, 0.5), changes=sl.Jump("x", 1.4))
    assert set(zip(data.entry, data.x, strict=True)) == {(1, 0), (2, 1)}
    assert (data.uncensored_time > 1).all()
    assert data.id.nunique() == 2000


def test_visits_bracket_each_exit():
    design = sl.Design(FLAT, 20_000, censoring=sl.CensorAt(2), grouping=sl.Visits(every=0.5))
    spells = design.reveal(1)
    t = spells.column("uncensored_time")
    assert ((spells.time < t) & (t <= spells.upper)).all()
    later = spells.event & (spells.time > 0)
    np.testing.assert_allclose((spells.upper - spells.time)[later], 0.5)
    # The last visit is uniform on (1.5, 2).
    assert 1 - spells.event.mean() == pytest.approx(2 * (np.exp(-1.5) - np.exp(-2)), abs=0.011)


def test_a_logit_hazard_brings_its_own_periods():
    model = LogitHazard(np.array([0.0, 1, 3]), np.array([0.0, np.log(3)]), {"x": -np.log(3)})
    design = sl.Design(model, 20_000, {"x": 1})
    shares = design.simulate(1).to_frame().value_counts(["time", "event"], normalize=True).to_dict()
    assert shares == pytest.approx({(1, 1): 1 / 4, (3, 1): 3 / 8, (3, 0): 3 / 8}, abs=0.014)
    assert (design.scale, design.truth, design.truth_on("log hazard")) == ("log odds", model.beta, {})


def test_periods_need_a_width_or_edges():
    with pytest.raises(sl.InputError, match="either a width or edges"):
        sl.Periods()
