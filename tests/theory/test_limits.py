"""Limits of estimators, against algebra and independent large simulations.

A limit is a fit to finitely many quadrature points, whose error the tolerances allow for.
"""

from functools import partial

import numpy as np
import pytest
from scipy import stats
from support.simulation import weibull_gamma

import simlab as sl

X = {"x": stats.norm()}


@pytest.mark.parametrize(
    ("variance", "expected"),
    [(0.5, [0.795, 0.751, 0.735]), (1, [0.689, 0.609, 0.596]), (2, [0.589, 0.475, 0.467])],
)
def test_attenuation_matches_two_million_simulated_spells(variance, expected):
    design = sl.Design(weibull_gamma(1.0, variance), 500, X, sl.CensorAt(5))
    weibull, cox = sl.limit(design, sl.fit_ph).params, sl.limit(design, sl.fit_cox).params
    assert [weibull["baseline.shape"], weibull["x"], cox["x"]] == pytest.approx(expected, abs=0.002)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"sampling": sl.Stock()},
        {"clusters": sl.Clusters(4)},
        {"clusters": sl.Clusters(2), "entry": stats.uniform()},
    ],
    ids=["flow", "stock", "shared", "entry"],
)
def test_the_right_model_tends_to_the_truth(options):
    design = sl.Design(weibull_gamma(1.5, 0.5), 100, X, sl.CensorAt(3), **options)
    found = sl.limit(
        design, partial(sl.fit_mph, likelihood="conditional" if design.sampling else None)
    ).params
    assert found.to_dict() == pytest.approx({name: design.truth[name] for name in found.index}, abs=0.01)


def test_heckman_and_singers_stock_limits():
    def naive(shape, baseline, time):
        design = sl.Design(sl.MPH(sl.Weibull(3, shape)), 100, sampling=sl.Stock())
        return sl.limit(
            design, partial(sl.fit_ph, baseline=baseline, time=time, entry=None, sampling=None)
        ).params

    assert naive(2, "exponential", "residual")["baseline.rate"] == pytest.approx(
        np.sqrt(3 * np.pi), rel=0.001
    )
    assert naive(1, "exponential", "time")["baseline.rate"] == pytest.approx(3 / 2, rel=0.001)
    assert naive(1, "weibull", "time")["baseline.shape"] == pytest.approx(1.4825, abs=0.001)
    assert naive(1, "weibull", "elapsed")["baseline.shape"] == pytest.approx(1, abs=0.001)


def test_cox_with_weights_and_with_treatment():
    stock = sl.Design(weibull_gamma(2.0, 0), 100, X, sampling=sl.Stock())
    assert sl.limit(stock, sl.fit_cox).params["x"] == pytest.approx(1, abs=0.003)
    treated = sl.Design(sl.TimingOfEvents(weibull_gamma(1.0, 0), weibull_gamma(1.0, 0), 0.4), 100, X)
    assert sl.limit(treated, sl.fit_cox).params.tolist() == pytest.approx([1, 0.4], abs=0.003)


@pytest.mark.parametrize("spells", [2, 3])
def test_later_spells_are_quadrature_too(spells):
    """The mean of a sample this size would have a standard error of 0.0055."""
    design = sl.Design(sl.MPH(sl.Exponential()), 100, repeats=sl.Repeats(spells))
    times = sl.limit(design, lambda sample: sample.time.reshape(-1, spells))
    assert times.min(axis=1).mean() == pytest.approx(1 / spells, abs=1e-4)
    assert times[:, -1].mean() == pytest.approx(1, abs=2e-4)


def test_kaplan_meier_under_informative_censoring():
    """The cause-specific hazard is 1 / (1 + 3t), so Kaplan-Meier tends to (1 + 3t)^(-1/3)."""
    hazards = {"job": sl.MPH(sl.Exponential(1)), "dropout": sl.MPH(sl.Exponential(2))}
    design = sl.Design(sl.CompetingRisks(hazards, sl.GammaFrailty(1)), 100)
    curve = sl.limit(design, partial(sl.kaplan_meier, exit="job"))
    np.testing.assert_allclose(curve.survival([1, 7 / 3]), [4 ** (-1 / 3), 0.5], atol=0.003)


def test_a_limit_has_no_randomness_and_needs_a_design():
    first, second = (
        sl.limit(sl.Design(weibull_gamma(1.0, 1), n, X), lambda spells: spells.time) for n in (10, 20)
    )
    np.testing.assert_array_equal(first, second)
    with pytest.raises(sl.InputError, match="needs a Design"):
        sl.limit(weibull_gamma(1.0, 1), sl.fit_cox)
