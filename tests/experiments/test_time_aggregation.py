from dataclasses import replace

import pytest

import simlab as sl

experiment = sl.load_experiment("time-aggregation")


def statuses(experiment, reps):
    return [verdict.status for verdict in experiment.at(width=0.5).run(reps, jobs=1).verdicts]


def test_wide_periods_bias_cox_and_the_logit():
    assert statuses(experiment, 80)[:4] == ["holds"] * 4


def test_there_is_no_bias_once_the_grouping_is_switched_off():
    def exact(**cell):
        return replace(experiment.design(**cell), grouping=None)

    cox = {name: experiment.estimators[name] for name in ("Breslow", "Efron")}
    switched_off = replace(experiment, design=exact, estimators=cox, limits={}, claims=experiment.claims[:2])
    assert "holds" not in statuses(switched_off, 200)


@pytest.mark.parametrize("width", [0.25, 1.5])
def test_the_simulation_lies_on_the_limits(width):
    rows = experiment.at(width=width, n=4000).run(30, jobs=1).summary.dropna(subset="limit")
    assert rows["estimator"].tolist() == ["Breslow", "Efron", "Logit"]
    assert (abs(rows["mean"] - rows["limit"]) < 3.5 * rows["mean_mcse"]).all()
