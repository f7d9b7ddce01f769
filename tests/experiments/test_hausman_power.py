from dataclasses import replace

from support.experiments import drawn_at, statuses

import simlab as sl

experiment = sl.load_experiment("hausman-power")


def test_the_textbook_test_rejects_too_often_and_has_less_power():
    assert statuses(experiment.varied(clusters=4, size=50, variance=[0, 1]), 400)[1:] == ["holds"] * 3


def test_there_is_no_power_once_the_cluster_effect_is_switched_off():
    switched_off = drawn_at(experiment.varied(clusters=50, size=4, variance=[0, 1]), variance=0.0)
    assert "holds" not in statuses(switched_off, 200)[2:]


def test_the_claim_on_size_fails_for_the_textbook_test():
    swapped = replace(
        experiment, estimators=dict.fromkeys(["Default", "Textbook"], experiment.estimators["Textbook"])
    )
    assert statuses(swapped.varied(clusters=10, size=20, variance=0), 600)[0] == "fails"
