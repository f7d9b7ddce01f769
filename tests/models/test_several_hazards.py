"""The records for competing risks and treatment."""

import numpy as np
import pytest

import simlab as sl

A, B = sl.MPH(sl.Exponential(2), {"x": 1.0}), sl.MPH(sl.Exponential(1))


def test_survival_under_each_kind_of_frailty():
    def survival(frailty):
        return sl.CompetingRisks({"a": A, "b": B}, frailty).survival([1, np.inf], {"x": 0})

    np.testing.assert_allclose(survival(None), [np.exp(-3), 0])
    points = sl.MassPoints([(0, 0), (1, 2)], [0.25, 0.75])
    np.testing.assert_allclose(survival(points), [0.25 + 0.75 * np.exp(-4), 0.25])
    common = survival(sl.LogNormalFrailty(0.8))
    np.testing.assert_allclose(survival(sl.JointLogNormalFrailty([0.8, 0.8], 1)), common, rtol=1e-4)


def test_each_extra_effect_is_measured_from_the_first_piece():
    effect = sl.Effect(1, {"x": 10}, elapsed={4: 0.1, 6: 0.3}, start={1: 0.01, 2: 0.02}, since={3: 100})
    ratios = effect.log_ratio([1, 3, 4.5, 5.5, 7], start=2.0, x={"x": 1})
    np.testing.assert_allclose(ratios, [0, 11.01, 11.11, 111.11, 111.31])
    assert effect.parameters()["treated:elapsed_3"] == 0.3


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: sl.CompetingRisks({"a": A}, sl.JointLogNormalFrailty([1, 1])), "2 factors, for 1"),
        (lambda: sl.CompetingRisks({"censored": A}), "mean no exit"),
        (lambda: sl.CompetingRisks({"a": sl.Weibull()}), "must be an MPH"),
        (lambda: sl.JointLogNormalFrailty([1, 1, 1], -0.9), "not a possible correlation"),
        (lambda: sl.TimingOfEvents(A, B, sl.Effect(ex_ante=1)), "needs treatment=Assignment"),
        (
            lambda: sl.TimingOfEvents(sl.MPH(sl.Weibull(), {}, sl.GammaFrailty(1)), B, 0, sl.GammaFrailty(1)),
            "not both",
        ),
        (lambda: sl.Effect(since={2: 0, 1: 0}), "rising"),
        (lambda: sl.Effect(anticipation=np.nan), "finite"),
        (lambda: sl.Assignment(share=2), "between 0 and 1"),
    ],
)
def test_mistakes_are_named(make, message):
    with pytest.raises(sl.InputError, match=message):
        make()
