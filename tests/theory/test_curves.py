"""Population curves and densities, against closed forms and scipy's quadrature.

Curves that average over people do so at finitely many points, hence tolerances near 1e-3.
"""

import numpy as np
import pytest
from scipy import stats
from scipy.integrate import quad, simpson
from scipy.special import gamma

import simlab as sl

T = np.array([0, 0.3, 1, 4])
MODEL = sl.MPH(sl.Weibull(1, 2), {"x": 1.0}, sl.GammaFrailty(0.5))
DESIGN = sl.Design(MODEL, 10, {"x": stats.norm()})


def test_curves_given_x_are_exact():
    h = np.e * T**2
    for subject in (MODEL, DESIGN):
        np.testing.assert_allclose(sl.population_survival(subject, T, {"x": 1}), (1 + h / 2) ** -2)
        np.testing.assert_allclose(sl.population_hazard(subject, T, {"x": 1}), 2 * T * np.e / (1 + h / 2))
        np.testing.assert_allclose(sl.survivors_frailty(subject, T, {"x": 1}), 1 / (1 + h / 2))
    assert sl.population_survival(MODEL, 1) == pytest.approx(1 / 1.5**2)


def test_marginal_curves_average_over_the_survivors():
    def mean(function):
        return np.array([quad(lambda x, t=t: function(x, t) * stats.norm.pdf(x), -10, 10)[0] for t in T])

    survival = mean(lambda x, t: (1 + np.exp(x) * t**2 / 2) ** -2)
    density = mean(lambda x, t: 2 * t * np.exp(x) * (1 + np.exp(x) * t**2 / 2) ** -3)
    np.testing.assert_allclose(sl.population_survival(DESIGN, T), survival, rtol=1e-3)
    np.testing.assert_allclose(sl.population_hazard(DESIGN, T), density / survival, rtol=1e-3)


def test_a_correlated_log_normal_frailty_and_covariate_are_one_frailty():
    model = sl.MPH(sl.Exponential(), {"x": 0.5}, sl.LogNormalFrailty(0.5))
    design = sl.Design(model, 1, {"x": stats.norm()}, correlation={"x": 0.5})
    same = sl.MPH(sl.Exponential(np.exp(0.25)), {}, sl.LogNormalFrailty(np.sqrt(0.75)))
    np.testing.assert_allclose(sl.population_hazard(design, T), same.hazard(T), rtol=2e-3)
    with pytest.raises(sl.InputError, match="correlated"):
        sl.population_hazard(design, T, {"x": 0})


def test_cluster_baselines_aft_models_and_frames():
    clusters = sl.Clusters(2, baselines=[sl.Exponential(1), sl.Exponential(3)])
    mixture = (np.exp(-T) + np.exp(-3 * T)) / 2
    for design in (
        sl.Design(sl.MPH(sl.Weibull()), 2, clusters=clusters),
        sl.Design(sl.MPH(sl.Exponential(), {"x": np.log(3)}), 2, {"x": [0, 1]}),
    ):
        np.testing.assert_allclose(sl.population_survival(design, T), mixture, atol=1e-3)
    aft = sl.Design(sl.AFT("lognormal", {"x": 1.0}), 1, {"x": stats.norm()})
    np.testing.assert_allclose(sl.population_survival(aft, T), stats.lognorm.sf(T, np.sqrt(2)), atol=1e-3)


def test_competing_risks_with_a_common_gamma_frailty():
    model = sl.CompetingRisks(
        {"a": sl.MPH(sl.Exponential(1)), "b": sl.MPH(sl.Exponential(2))}, sl.GammaFrailty(1)
    )
    np.testing.assert_allclose(sl.population_survival(model, T), 1 / (1 + 3 * T), atol=1e-3)
    np.testing.assert_allclose(sl.population_survival(model, T, exit="a"), 1 / (1 + T), atol=1e-3)
    np.testing.assert_allclose(sl.population_hazard(model, T, exit="b"), 2 / (1 + 3 * T), rtol=2e-3)
    np.testing.assert_allclose(sl.population_incidence(model, T, "b"), 2 * T / (1 + 3 * T), atol=1e-3)


def test_survival_under_treatment():
    model = sl.TimingOfEvents(sl.MPH(sl.Exponential()), sl.Assignment(1, wait=1), np.log(2))
    np.testing.assert_allclose(sl.population_survival(model, T), np.exp(-T - np.maximum(T - 1, 0)), atol=1e-3)
    with pytest.raises(sl.InputError, match="no hazards"):
        sl.population_hazard(model, T)


def test_mean_duration():
    mean = gamma(1.5) * np.sqrt(2) * gamma(1.5) * np.exp(1 / 8)  # E[√E] E[V^(-1/2)] E[exp(-x/2)]
    assert sl.mean_duration(DESIGN) == pytest.approx(mean, rel=1e-4)
    heavy = sl.MPH(sl.Exponential(), {}, sl.GammaFrailty(1))
    assert sl.mean_duration(heavy, window=9) == pytest.approx(np.log(10), rel=1e-4)
    with pytest.raises(sl.InputError, match="no steady state"):
        sl.stock_density(heavy, T)


@pytest.mark.parametrize("window", [np.inf, 1.0])
def test_stock_densities_describe_the_simulated_stock(window):
    design = sl.Design(MODEL, 20_000, {"x": stats.norm()}, sampling=sl.Stock(window))
    data, grid = design.reveal(1).to_frame(), np.linspace(1e-9, 1, 41)
    densities = {of: sl.stock_density(design, grid, of) for of in ("elapsed", "residual")}
    densities |= {"time": sl.stock_density(design, grid), "frailty": sl.stock_frailty_density(design, grid)}
    for name, density in densities.items():
        assert simpson(density, x=grid) == pytest.approx(
            (data[name] < 1).mean(), abs=0.014
        )  # 4 standard errors


def test_gamma_frailty_stays_gamma_among_survivors_and_in_the_stock():
    v = np.array([0.1, 1, 3])
    survivors = stats.gamma.pdf(v, 2, scale=1 / (2 + 4))
    np.testing.assert_allclose(sl.survivors_frailty_density(MODEL, v, t=2), survivors)
    np.testing.assert_allclose(
        sl.stock_frailty_density(DESIGN, v), stats.gamma.pdf(v, 1.5, scale=0.5), rtol=1e-3
    )


def test_mass_points_have_probabilities_for_a_density():
    model = sl.MPH(sl.Exponential(), {}, sl.MassPoints([1, 3], [0.5, 0.5]))
    np.testing.assert_allclose(sl.stock_frailty_density(model, [1, 2, 3]), [0.75, 0, 0.25], atol=1e-3)
    np.testing.assert_allclose(sl.survivors_frailty_density(model, [1, 3], np.log(2)), [0.8, 0.2])


def test_mistakes_are_named():
    with pytest.raises(sl.InputError, match="0 or more"):
        sl.population_survival(MODEL, -1)
    with pytest.raises(sl.InputError, match="Did you mean 'x'"):
        sl.population_survival(DESIGN, 1, {"xx": 1})
    with pytest.raises(sl.InputError, match="one exit"):
        sl.population_hazard(MODEL, 1, exit="job")


def test_stock_densities_with_a_treatment_that_does_nothing():
    model = sl.TimingOfEvents(sl.MPH(sl.Exponential()), sl.MPH(sl.Exponential()), 0.0)
    np.testing.assert_allclose(sl.stock_density(model, T, "residual"), np.exp(-T), atol=1e-3)
