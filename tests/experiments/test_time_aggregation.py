from dataclasses import replace

import pytest
from support.experiments import drawn_with, statuses

import simlab as sl

experiment = sl.load_experiment("time-aggregation")


def test_wide_periods_bias_cox_and_the_logit():
    assert statuses(experiment.at(width=0.5), 80)[:4] == ["holds"] * 4


def test_there_is_no_bias_once_the_grouping_is_switched_off():
    exact = drawn_with(experiment.at(width=0.5), grouping=None)
    cox = {name: experiment.estimators[name] for name in ("Breslow", "Efron")}
    switched_off = replace(exact, estimators=cox, limits={}, claims=experiment.claims[:2])
    assert "holds" not in statuses(switched_off, 200)


@pytest.mark.parametrize("width", [0.25, 1.5])
def test_the_simulation_lies_on_the_limits(width):
    rows = experiment.at(width=width, n=4000).run(30, jobs=1).summary.dropna(subset="limit")
    assert rows["estimator"].tolist() == ["Breslow", "Efron", "Logit"]
    assert (abs(rows["mean"] - rows["limit"]) < 3.5 * rows["mean_mcse"]).all()
