"""Delayed entry and stock samples, against closed forms and a calendar simulated naively."""

import numpy as np
import pytest
from scipy import stats
from support.simulation import follows, weibull_gamma

import simlab as sl

X = {"x": stats.norm()}


def test_pitfall_7_whole_clusters_survive_to_entry():
    design = sl.Design(weibull_gamma(1, 1, beta=0), 20_000, X, clusters=sl.Clusters(2), entry=1.5)
    data = design.reveal(1).to_frame()
    assert len(data) == 20_000
    assert (data.groupby("cluster").frailty.nunique() == 1).all()
    assert follows(data.frailty[::2], stats.expon(scale=1 / (1 + 2 * 1.5)))
    assert follows((data.time - 1.5) * data.frailty, stats.expon())


def test_early_entrants_are_over_represented_and_follow_up_counts_from_entry():
    design = sl.Design(sl.MPH(sl.Exponential()), 20_000, censoring=sl.CensorAt(1), entry=stats.uniform(0, 2))
    spells = design.simulate(1)
    assert follows(spells.entry, stats.truncexpon(2))
    np.testing.assert_allclose((spells.time - spells.entry)[~spells.event], 1)


def test_entry_that_nobody_reaches_is_refused():
    with pytest.raises(sl.InputError, match="last long enough"):
        sl.Design(sl.MPH(sl.Exponential()), 100, entry=50).simulate(1)


@pytest.mark.parametrize(("shape", "variance"), [(2, 0.5), (0.7, 0.3), (1, 0.8), (1, 0.93)])
def test_steady_state_tilts_each_factor_of_the_duration(shape, variance):
    """T = (E / (V e^x))^(1/a), so weighting by T shifts x and changes the gamma shapes of V and E."""
    data = sl.Design(weibull_gamma(shape, variance), 20_000, X, sampling=sl.Stock()).reveal(1).to_frame()
    assert follows(data.x, stats.norm(-1 / shape))
    assert follows(data.frailty, stats.gamma(1 / variance - 1 / shape, scale=variance))
    assert follows(data.frailty * np.exp(data.x) * data.time**shape, stats.gamma(1 + 1 / shape))
    assert follows(data.elapsed / data.time, stats.uniform())
    assert data.time.is_unique


@pytest.mark.validate
@pytest.mark.parametrize("variance", [0.3, 0.8, 0.93])
def test_steady_state_in_two_million_spells(variance):
    spells = sl.Design(weibull_gamma(1, variance), 2_000_000, X, sampling=sl.Stock()).reveal(1)
    assert follows(spells.column("frailty"), stats.gamma(1 / variance - 1, scale=variance))
    assert follows(spells.column("x"), stats.norm(-1))


def test_steady_state_with_many_covariates():
    names = [f"x{k}" for k in range(12)]
    model = sl.MPH(sl.Exponential(), dict.fromkeys(names, 0.4))
    spells = sl.Design(model, 5000, dict.fromkeys(names, stats.norm()), sampling=sl.Stock()).simulate(1)
    assert follows(spells.x.ravel(), stats.norm(-0.4))


@pytest.mark.parametrize("window", [0.01, 4, 50])
def test_a_window_matches_a_calendar_of_start_dates(window):
    rng, n = np.random.default_rng(2), 300_000
    x, elapsed = rng.normal(size=n), rng.uniform(0, window, n)
    total = rng.exponential(size=n) / (rng.gamma(0.5, 2, n) * np.exp(x))  # a mean that is infinite
    data = sl.Design(weibull_gamma(1, 2), 20_000, X, sampling=sl.Stock(window)).simulate(1).to_frame()
    for name, naive in {"x": x, "time": total, "elapsed": elapsed, "residual": total - elapsed}.items():
        assert stats.ks_2samp(data[name], naive[total > elapsed]).pvalue > 0.001


@pytest.mark.parametrize(
    "model",
    [
        weibull_gamma(1, 1),
        weibull_gamma(1.5, 2),
        sl.MPH(sl.Gompertz(5, -0.1)),
        sl.MPH(sl.Exponential(), {}, sl.MassPoints([0, 1], [1e-6, 1 - 1e-6])),
        sl.MPH(sl.LogLogistic(1, 0.9)),
        sl.MPH(sl.LogLogistic(1, 3), {"x": 0.5}),
        sl.MPH(sl.LogNormal(), {}, sl.GammaFrailty(0.3)),
    ],
    ids=repr,
)
def test_no_steady_state_without_a_finite_mean(model):
    with pytest.raises(sl.InputError, match=r"no steady state.*window"):
        sl.Design(model, 10, X, sampling=sl.Stock())
    assert len(sl.Design(model, 10, X, sl.CensorAt(1), sampling=sl.Stock(10)).simulate(1)) == 10


def test_steady_states_of_other_models():
    def stock(model):
        return sl.Design(model, 20_000, sampling=sl.Stock()).simulate(1)

    assert follows(np.log(stock(sl.AFT("lognormal", sigma=1.5)).time), stats.norm(1.5**2, 1.5))
    assert follows(stock(sl.MPH(sl.LogLogistic(1, 2))).entry, stats.halfcauchy())  # S(t) = 1 / (1 + t²)
    risks = sl.CompetingRisks({"a": sl.MPH(sl.Exponential(1)), "b": sl.MPH(sl.Exponential(3))})
    assert follows(stock(risks).time, stats.gamma(2, scale=1 / 4))


def test_roles_follow_what_is_observed():
    def sample(observed):
        design = sl.Design(
            weibull_gamma(2, 0.5), 300, X, sl.CensorAt(0.5), sampling=sl.Stock(observed=observed)
        )
        return design.simulate(1)

    both, elapsed, residual = map(sample, ["both", "elapsed", "residual"])
    np.testing.assert_allclose(both.time, elapsed.time + residual.time)
    np.testing.assert_array_equal(both.entry, elapsed.time)
    np.testing.assert_allclose(residual.time[~residual.event], 0.5)
    assert elapsed.event.all()
    assert elapsed.entry is residual.entry is None
    assert residual.sampling == sl.Stock(observed="residual")
