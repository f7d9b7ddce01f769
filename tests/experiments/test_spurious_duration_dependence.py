import pytest
from support.experiments import drawn_at, statuses

import simlab as sl

experiment = sl.load_experiment("spurious-duration-dependence")


def test_frailty_makes_a_flat_hazard_fall():
    assert statuses(experiment.at(variance=1), 60)[:2] == ["holds", "holds"]


def test_the_claims_do_not_hold_once_frailty_is_switched_off():
    switched_off = drawn_at(experiment.at(variance=1), variance=0.0)
    assert "holds" not in statuses(switched_off, 200)[:2]


@pytest.mark.parametrize(("variance", "shape"), [(0.5, 0.795), (1, 0.689), (2, 0.589)])
def test_the_limit_is_that_of_two_million_spells(variance, shape):
    # The independent figures carry a sampling error of about 0.002.
    assert experiment.limit("Weibull", variance=variance)["baseline.shape"] == pytest.approx(shape, abs=0.004)
