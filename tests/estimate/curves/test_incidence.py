import numpy as np
import pytest
from numpy.testing import assert_allclose
from support.reference import case, ids
from support.small_spells import awkward_frame, awkward_spells, plain

import simlab as sl


@pytest.mark.parametrize("id", ids("incidence_"))
def test_reference(id):
    reference = case(id)
    spells, times = reference.spells(), reference.spec["times"]
    curves = sl.cumulative_incidence(spells)
    for cause, rows in reference.values["causes"].items():
        reference.check(curves[cause].incidence(times), [row["incidence"] for row in rows])
        reference.check(curves[cause].standard_error(times), [row["se"] for row in rows])
        reference.check(1 - sl.kaplan_meier(spells, exit=cause)(times), [row["one_minus_km"] for row in rows])


def test_without_censoring_it_is_a_share_with_binomial_errors():
    curves = sl.cumulative_incidence(plain([1, 2, 2, 3, 4], cause=["job", "job", "study", "job", "study"]))
    assert curves.incidence([2, 99]).to_numpy() == pytest.approx(np.array([[0.4, 0.2], [0.6, 0.4]]))
    assert_allclose(curves["job"].standard_error([2, 99]), np.sqrt(0.24 / 5))


def test_the_incidences_and_survival_add_up_to_one():
    spells, times = awkward_spells(awkward_frame(1)), np.linspace(0, 8, 9)
    total = sl.cumulative_incidence(spells).incidence(times).sum(axis=1) + sl.kaplan_meier(spells)(times)
    assert_allclose(total, 1)


def test_a_single_cause_mirrors_kaplan_meier_with_its_limits():
    frame = awkward_frame(2)
    spells = awkward_spells(frame.assign(cause=frame["event"] * 1))
    estimate, lower, upper = sl.kaplan_meier(spells).interval([0.1, 2, 5])
    assert_allclose(
        sl.cumulative_incidence(spells)[1].interval([0.1, 2, 5]), 1 - np.array([estimate, upper, lower])
    )


def test_a_group_without_some_cause_has_none_of_it():
    curves = sl.cumulative_incidence(plain([1, 2, 3, 4], cause=[1, 0, 2, 1], arm=list("aabb")), by="arm")
    assert curves.incidence(2).to_dict() == {("a", "1"): 0.5, ("a", "2"): 0, ("b", "1"): 0, ("b", "2"): 0}
    assert np.isnan(curves["a", 1].incidence(3))
    assert list(curves.to_frame().columns[:3]) == ["arm", "cause", "time"]


def test_causes_are_required():
    with pytest.raises(sl.InputError, match="cause="):
        sl.cumulative_incidence(plain([1, 2]))
