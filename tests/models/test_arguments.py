"""A model refuses a part of the wrong kind when it is declared, and names that part."""

import numpy as np
import pytest
from scipy import stats

import simlab as sl

HAZARD = sl.MPH(sl.Weibull())
MISTAKES = {
    "a word for a baseline": (lambda: sl.MPH("weibull"), "baseline must"),
    "a class for a baseline": (lambda: sl.MPH(sl.Weibull), "baseline must"),
    "a function for a baseline": (lambda: sl.MPH(np.exp), "CustomHazard"),
    "unnamed coefficients": (lambda: sl.MPH(sl.Weibull(), [1.0]), "beta must"),
    "a frailty in beta's place": (lambda: sl.MPH(sl.Weibull(), sl.GammaFrailty(1)), "beta must"),
    "a word for a frailty": (lambda: sl.MPH(sl.Weibull(), frailty="gamma"), "frailty must"),
    "a distribution for a frailty": (lambda: sl.MPH(sl.Weibull(), frailty=stats.gamma(1)), "CustomFrailty"),
    "unnamed time ratios": (lambda: sl.AFT("weibull", [1.0]), "beta must"),
    "unnamed exits": (lambda: sl.CompetingRisks([HAZARD, HAZARD]), "hazards must"),
    "a word for a joint frailty": (lambda: sl.CompetingRisks({"job": HAZARD}, "gamma"), "frailty must"),
    "a word for an effect": (lambda: sl.TimingOfEvents(HAZARD, HAZARD, "large"), "finite number"),
    "cuts without effects": (lambda: sl.Effect(0.5, since=[1, 2]), "since must"),
    "a baseline for a model": (lambda: sl.population_survival(sl.Weibull(), 1), "not Weibull"),
}


@pytest.mark.parametrize("mistake", MISTAKES)
def test_a_part_of_the_wrong_kind_is_refused(mistake):
    declare, message = MISTAKES[mistake]
    with pytest.raises(sl.InputError, match=message):
        declare()
