from dataclasses import replace

from scipy import stats

import simlab as sl
from simlab.classroom.exercises import ExerciseSet, observed


def test_latent_and_unobserved_columns_stay_behind():
    flat = sl.MPH(sl.Exponential(), frailty=sl.GammaFrailty(0.5))
    design = sl.Design(flat, 20, {"x": stats.norm()}, latent=True)
    cases = [
        (design, {"time", "event", "x"}),
        (replace(design, model=sl.CompetingRisks({"a": flat, "b": flat})), {"time", "event", "cause", "x"}),
        (replace(design, model=sl.TimingOfEvents(flat, flat, 0.3)), {"time", "event", "treated_at", "x"}),
        (replace(design, sampling=sl.Stock(5, "elapsed")), {"elapsed", "x"}),
        (replace(design, sampling=sl.Stock(5, "residual")), {"residual", "event", "x"}),
    ]
    for each, columns in cases:
        assert set(observed(each.simulate(1))) == columns
    assert "uncensored_y" not in observed(sl.CensoredRegressionDesign({}, 9, left=0, latent=True).simulate(1))


def test_a_complication_that_is_switched_off_stays_off():
    experiment = sl.load_experiment("beta-attenuation")
    settings = {**experiment.settings, "variance": replace(experiment.settings["variance"], default=0.0)}
    assert ExerciseSet(experiment, 1).secret == ["variance", "beta"]
    assert ExerciseSet(replace(experiment, settings=settings), 1).secret == ["beta"]
