"""hazard-shapes, logrank-power and competing-risks: the claims hold, and fail with the phenomenon off."""

from dataclasses import replace

import pytest
from support.experiments import drawn_at

import simlab as sl


def status_by_claim(experiment, reps):
    return {verdict.text: verdict.status for verdict in experiment.run(reps=reps, seed=1, jobs=1).verdicts}


@pytest.mark.parametrize(("shape", "status"), [("hump", "holds"), ("flat", "fails")])
def test_a_wide_window_flattens_only_a_peak(shape, status):
    found = status_by_claim(
        sl.load_experiment("hazard-shapes").varied(shape=[shape], bandwidth=[0.1, 1.2]), 60
    )
    assert found["Wide windows flatten the peak"] == status
    assert found["Wider windows are less noisy"] == "holds"


def test_the_logrank_test_is_blind_only_to_hazards_that_cross():
    experiment = sl.load_experiment("logrank-power").varied(pattern=["crossing"], effect=[0.6])
    claim = "The log-rank test mostly misses crossing hazards"
    assert status_by_claim(experiment, 150)[claim] == "holds"
    assert status_by_claim(drawn_at(experiment, pattern="proportional"), 150)[claim] == "fails"


def test_one_minus_kaplan_meier_is_wrong_only_with_a_competing_risk():
    experiment = sl.load_experiment("competing-risks").varied(rival=[0.5], n=[300])
    claim = "1 - Kaplan-Meier is too high"
    assert status_by_claim(experiment, 60)[claim] == "holds"
    alone = replace(drawn_at(experiment, rival=1e-9), truth=lambda variance: experiment.truth(1e-9, variance))
    assert status_by_claim(alone, 60)[claim] == "fails"
