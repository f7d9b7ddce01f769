"""Quantiles at normal scores, against scipy's own."""

import numpy as np
import pytest
from scipy import stats
from scipy.special import ndtr

import simlab as sl
from simlab.models.scores import at_scores, unit_exponential

Z = np.linspace(-4.9, 4.9, 402)


@pytest.mark.parametrize(
    "distribution",
    [
        stats.norm(2, 3),
        stats.uniform(-1, 4),
        stats.expon(1, 2),
        stats.beta(2, 5),
        stats.bernoulli(0.3),
        stats.poisson(4, loc=2),
        stats.randint(0, 10**7),
        stats.rv_discrete(values=([0.5, 2.25, 7], [0.2, 0.5, 0.3])),
    ],
)
def test_quantiles_are_scipys(distribution):
    np.testing.assert_allclose(at_scores(distribution, Z), distribution.ppf(ndtr(Z)), rtol=1e-9)


def test_scipys_newer_distributions_work_and_the_upper_tail_is_kept():
    np.testing.assert_allclose(at_scores(stats.Normal(mu=1, sigma=2), np.array([-1.0, 9.0])), [-1, 19])
    np.testing.assert_allclose(unit_exponential(np.array([-9.0, 9.0])), [ndtr(-9), -np.log(ndtr(-9))])


@pytest.mark.parametrize("variance", [1e-6, 0.01, 0.5, 1, 4, 20])
def test_gamma_frailty_has_the_gamma_quantiles(variance):
    exact = stats.gamma(1 / variance, scale=variance).ppf(ndtr(Z))
    np.testing.assert_allclose(at_scores(sl.GammaFrailty(variance), Z), exact, rtol=1e-7)


def test_a_custom_frailty_agrees_with_the_built_in_ones():
    h = np.array([0, 0.1, 1, 30])
    pairs = [
        (sl.CustomFrailty(stats.gamma(2, scale=0.5)), sl.GammaFrailty(0.5)),
        (sl.CustomFrailty(stats.norm(-0.5, 1), log=True), sl.LogNormalFrailty(1)),
    ]
    for custom, built_in in pairs:
        np.testing.assert_allclose(at_scores(custom, Z), at_scores(built_in, Z), rtol=1e-7)
        np.testing.assert_allclose(custom.quantile([0.1, 0.9]), built_in.quantile([0.1, 0.9]))
        for exits in (0, 1):
            np.testing.assert_allclose(custom.log_moment(h, exits), built_in.log_moment(h, exits), atol=1e-5)
    with pytest.raises(sl.InputError, match="cannot be below 0"):
        sl.CustomFrailty(stats.norm())
