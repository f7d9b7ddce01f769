"""The experiments on selection: a claim holds with its cause in place, and not once that is switched off."""

from dataclasses import replace

import numpy as np
import pytest
from support.experiments import drawn_at

import simlab as sl


def claim_opening_with(words, experiment):
    (claim,) = [claim for claim in experiment.claims if claim.text.startswith(words)]
    return claim


def status(name, opening, estimator, reps, cell, instead=None):
    """The verdict on the claim that opens with these words, in a cell whose data are drawn at `instead`."""
    experiment = sl.load_experiment(name)
    claim = claim_opening_with(opening, experiment)
    drawn = drawn_at(experiment.at(**cell), **instead or {})
    study = drawn.study(estimators={estimator: experiment.estimators[estimator]})
    return claim.judge(study.run(reps, jobs=1)).status


# experiment, claim, estimator, replications, cell, and the settings that switch the phenomenon off
PHENOMENA = [
    ("informative-censoring", "If the employable", "Kaplan-Meier", 30, {"dependence": 1}, {"dependence": 0}),
    ("informative-censoring", "If the others", "Kaplan-Meier", 30, {"dependence": -1}, {"dependence": 0}),
    ("dynamic-treatment", "Cox flatters", "Time-varying Cox", 30, {"selection": 1}, {"selection": 0}),
    ("dynamic-treatment", "Cox understates", "Time-varying Cox", 30, {"selection": -1}, {"sigma": 0}),
    ("anticipation", "Notice", "Timing of events", 20, {"reaction": 0.8}, {"reaction": 0}),
    (
        "anticipation",
        "A covariate",
        "Timing of events",
        20,
        {"channel": "covariate", "n": 400},
        {"reaction": 0},
    ),
    ("anticipation", "The list", "Wald", 50, {"channel": "waiting list"}, {"reaction": 0}),
    ("anticipation", "As an instrument", "Wald", 50, {"channel": "waiting list"}, {"reaction": 0}),
    ("static-treatment", "With gamma", "Cox, by period", 20, {"law": "gamma"}, {"variance": 0}),
    ("static-treatment", "With two types", "Cox, by period", 20, {"law": "two types"}, {"law": "gamma"}),
    ("frailty-misspecification", "With little", "Gamma", 30, {"censored": 0}, {"law": "gamma"}),
    ("multiple-spells", "Pooling", "Pooled Cox", 30, {"correlation": 0}, {"variance": 0}),
    (
        "multiple-spells",
        "Shared frailty credits",
        "Shared frailty",
        30,
        {"correlation": 0.5},
        {"correlation": 0},
    ),
    (
        "multiple-spells",
        "A fixed window",
        "Stratified Cox",
        100,
        {"correlation": 0, "closing": 0.5},
        {"closing": 0},
    ),
    ("multiple-spells", "So does", "Stratified Cox", 50, {"correlation": 0, "response": 2}, {"response": 0}),
]


@pytest.mark.parametrize("case", PHENOMENA, ids=lambda case: f"{case[0]}: {case[1]}")
def test_a_claim_holds_only_with_its_cause(case):
    assert status(*case[:-1]) == "holds"
    assert status(*case) != "holds"


def test_cox_drifts_only_with_dependent_drop_out():
    experiment = sl.load_experiment("informative-censoring")
    claim = claim_opening_with("Cox", experiment)
    study = experiment.varied(dependence=[-1, 1]).study(estimators={"Cox": experiment.estimators["Cox"]})
    independent = replace(study, design=lambda **cell: experiment.design(**cell | {"dependence": 0}))
    assert claim.judge(study.run(30, jobs=1)).holds
    assert not claim.judge(independent.run(30, jobs=1)).holds


def test_there_is_no_immortal_time_when_treatment_starts_at_once():
    experiment = sl.load_experiment("dynamic-treatment")
    study = experiment.at(sigma=0).study(estimators={"Ever treated": experiment.estimators["Ever treated"]})
    waiting = experiment.design_for(sigma=0)
    at_once = replace(waiting, model=sl.TimingOfEvents(waiting.model.exit, sl.Assignment(0.5), effect=0.5))
    assert experiment.claims[0].judge(study.run(30, jobs=1)).holds
    assert (
        experiment.claims[0].judge(replace(study, design=lambda **_: at_once).run(30, jobs=1)).status
        == "fails"
    )


def test_two_points_are_too_few_only_for_three_types():
    experiment = sl.load_experiment("frailty-misspecification")
    claim = claim_opening_with("Too few", experiment)
    study = experiment.at(points="2", n=500).study()
    three = experiment.design_for(n=500)
    two = replace(three, model=replace(three.model, frailty=sl.MassPoints([0.1, 1.9], [0.5, 0.5])))
    assert claim.judge(study.run(20, jobs=1)).holds
    assert claim.judge(replace(study, design=lambda **_: two).run(20, jobs=1)).status == "fails"


@pytest.mark.parametrize(
    ("name", "estimator", "cell", "parameter"),
    [
        ("informative-censoring", "Joint model", {"dependence": -1}, "survival"),
        ("informative-censoring", "Joint model", {"beta": 0.5}, "x"),
        ("dynamic-treatment", "Timing of events", {"selection": 1}, "treated"),
        ("frailty-misspecification", "Mass points", {"points": "3"}, "x"),
    ],
)
def test_the_repair_converges_to_the_truth(name, estimator, cell, parameter):
    experiment = sl.load_experiment(name)
    study = replace(
        experiment.at(**cell).study(),
        design=lambda **cell: Population(experiment.design(**cell)),
        estimators={estimator: experiment.estimators[estimator]},
    )
    (row,) = study.run(1, jobs=1).select(parameter=parameter).estimates.itertuples()
    assert row.estimate == pytest.approx(row.truth, abs=0.02)  # the error of so few quadrature points


class Population:
    """A design whose one sample stands for the whole population."""

    def __init__(self, design):
        self.truth, self.simulate = design.truth, lambda rng: sl.limit(design, lambda spells: spells, 2**14)


def test_kaplan_meier_converges_to_the_integral_of_the_observed_hazard():
    experiment, t = sl.load_experiment("informative-censoring"), np.linspace(0, 2, 201)
    hazard = sl.population_hazard(experiment.design_for(), t, exit="job")
    survival = np.exp(-np.trapezoid(hazard, t))
    # A limit in a flow design is good to about 0.001.
    assert experiment.limit("Kaplan-Meier")["survival"] == pytest.approx(survival, abs=0.001)


def test_the_waiting_list_truth_is_the_effect_on_those_who_start():
    """Common random numbers give each winner's duration with and without the treatment."""
    experiment = sl.load_experiment("anticipation")
    cell = {"channel": "waiting list", "reaction": 0.8, "n": 200_000}
    treated, untreated = (experiment.design_for(**cell, effect=effect).simulate(1) for effect in (0.5, 0))
    start = (treated.column("assigned") == 1) & (treated.time > 1)
    extra = treated.event[start].mean() - untreated.event[start].mean()
    # The tolerance is four standard errors of this mean.
    assert extra == pytest.approx(experiment.truth("waiting list", 0.8, 0.5)["effect"], abs=0.005)
