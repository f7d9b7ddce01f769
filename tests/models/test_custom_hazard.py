"""A user's own hazard, against hazards whose integrals are known."""

import math

import numpy as np
import pytest
from scipy import stats

import simlab as sl

KNOWN = [
    sl.Weibull(2, 0.2),
    sl.Weibull(1e-18, 2),
    sl.Exponential(1e9),
    sl.Gompertz(0.5, 0.3),
    sl.Gompertz(0.5, -1),
    sl.LogLogistic(1, 3),
    sl.Piecewise([0, 2, 0, 0.5], [0.3, 1.7, np.pi]),
]


@pytest.mark.parametrize("known", KNOWN, ids=repr)
def test_integral_and_inverse_match_the_closed_forms(known):
    custom = sl.CustomHazard(known.hazard)
    h = np.geomspace(1e-6, 100, 50)
    t = known.inverse(h)
    np.testing.assert_allclose(custom.inverse(h), t, rtol=1e-7)
    np.testing.assert_allclose(custom.cumulative_hazard(t), known.cumulative_hazard(t), rtol=1e-7, atol=1e-12)
    assert custom.cumulative_hazard(0) == custom.inverse(0) == 0


def test_a_seasonal_hazard():
    t = np.linspace(0.01, 500, 200)
    seasonal = sl.CustomHazard(lambda t: 1 + np.sin(t))
    np.testing.assert_allclose(seasonal.cumulative_hazard(t), t + 1 - np.cos(t), rtol=1e-8)
    found = seasonal.inverse(t)
    np.testing.assert_allclose(found + 1 - np.cos(found), t, rtol=1e-8)


def test_a_narrow_spike_between_given_breaks():
    spike = sl.CustomHazard(lambda t: np.where((t > 26) & (t < 26.001), 1000, 0.01), breaks=[26, 26.001])
    assert spike.cumulative_hazard(30) == pytest.approx(1.3 - 1e-5)


def test_a_formula_that_overflows_late_and_a_constant():
    ratio = sl.CustomHazard(lambda t: stats.lognorm.pdf(t, 1) / stats.lognorm.sf(t, 1))
    np.testing.assert_allclose(ratio.inverse([0.1, 5, 300]), sl.LogNormal().inverse([0.1, 5, 300]), rtol=1e-7)
    assert sl.CustomHazard(lambda t: 2).inverse(3) == pytest.approx(1.5)


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda t: 1 - t / 10, r"negative or not finite near t = (10|9\.9)"),
        (lambda t: np.sqrt(2 - t), "negative or not finite"),
        (lambda t: 1 / t, "no finite integral"),
        (lambda t: 1 if t < 1 else 2, "np.where"),
        (math.exp, "np.vectorize"),
    ],
)
def test_an_impossible_hazard_is_named(function, message):
    with pytest.raises(sl.InputError, match=message):
        sl.CustomHazard(function)
