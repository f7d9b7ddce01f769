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


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: sl.CompetingRisks({"a": A}, sl.JointLogNormalFrailty([1, 1])), "2 factors, for 1"),
        (lambda: sl.CompetingRisks({"censored": A}), "mean no exit"),
        (lambda: sl.CompetingRisks({"a": sl.Weibull()}), "must be an MPH"),
        (lambda: sl.JointLogNormalFrailty([1, 1, 1], -0.9), "not a possible correlation"),
    ],
)
def test_mistakes_are_named(make, message):
    with pytest.raises(sl.InputError, match=message):
        make()
