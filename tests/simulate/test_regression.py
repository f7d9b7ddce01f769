"""Designs for censored regression and counts."""

import numpy as np
import pytest
from scipy import stats
from support.simulation import follows

import simlab as sl

X = {"x": stats.norm()}


def test_errors_are_standardised_and_limits_are_recorded():
    design = sl.CensoredRegressionDesign(
        {"x": 2},
        20_000,
        X,
        intercept=1,
        sigma=3,
        errors=stats.expon(5, 7),
        left=0,
        right=stats.uniform(4, 2),
        latent=True,
    )
    data = design.simulate(1)
    assert follows((data.uncensored_y - 1 - 2 * data.x) / 3 + 1, stats.expon)
    assert data.y.equals(data.uncensored_y.clip(0, data.right))
    assert (data.censored == np.sign(data.uncensored_y - data.y)).all()
    assert design.truth == {"x": 2, "intercept": 1, "sigma": 3}


def test_least_squares_under_top_coding_shrinks_by_the_uncensored_share():
    design = sl.CensoredRegressionDesign({"x": 1}, 10, X, right=0.5)
    slope = sl.limit(design, lambda data: np.polyfit(data.x, data.y, 1)[0])
    assert slope == pytest.approx(stats.norm.cdf(0.5 / np.sqrt(2)), abs=0.001)  # Greene (1981)


def test_counts_are_negative_binomial():
    design = sl.CountDesign({"x": 0.5}, 20_000, {"x": 2}, intercept=-1, variance=0.5, exposure=3)
    chances = np.diff([0, *stats.nbinom.cdf(range(10), 2, 2 / 5), 1])
    assert stats.chisquare(np.bincount(design.simulate(1).y.clip(upper=10)), 20_000 * chances).pvalue > 0.001
    assert sl.limit(design, lambda data: data.y.var()) == pytest.approx(3 + 0.5 * 9, rel=0.005)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: sl.CensoredRegressionDesign({}, 10, errors=stats.cauchy()), "finite variance"),
        (lambda: sl.CensoredRegressionDesign({}, 10, left=1, right=0).simulate(), "left limit"),
        (lambda: sl.CountDesign({"z": 1}, 10, X), "'z' has a coefficient"),
        (lambda: sl.CountDesign({}, 10, {"y": 1}), "own column"),
        (lambda: sl.CountDesign({}, 10, intercept=900).simulate(), "expected counts"),
    ],
)
def test_mistakes_are_named(make, message):
    with pytest.raises(sl.InputError, match=message):
        make()
