import pytest
from support.experiments import drawn_at, statuses

import simlab as sl

experiment = sl.load_experiment("beta-attenuation")


def test_frailty_attenuates_beta():
    assert statuses(experiment.at(variance=1), 60)[:2] == ["holds", "holds"]


def test_the_claims_do_not_hold_once_frailty_is_switched_off():
    switched_off = drawn_at(experiment.at(variance=1), variance=0.0)
    assert "holds" not in statuses(switched_off, 200)[:2]


@pytest.mark.parametrize("censored", [0.0, 0.6])
def test_the_simulation_lies_on_the_limits(censored):
    rows = experiment.at(censored=censored, n=2000).run(40, jobs=1).summary.dropna(subset="limit")
    assert rows["estimator"].tolist() == ["Cox", "Weibull"]
    assert (abs(rows["mean"] - rows["limit"]) < 3.5 * rows["mean_mcse"]).all()
