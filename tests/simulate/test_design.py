"""Flow samples against closed forms.

Tests of fit use the 0.1% level, and other tolerances are about four standard errors.
"""

import pickle
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from support.simulation import follows

import simlab as sl

X = {"x": stats.norm()}
PLAIN = sl.MPH(sl.Exponential(), {"x": 1.0})
GAMMA = sl.MPH(sl.Weibull(0.5, 1.5), {"x": 1.0}, sl.GammaFrailty(1.0))


def frame(model=GAMMA, n=20_000, covariates=X, **options):
    return sl.Design(model, n, covariates, **options).reveal(1).to_frame()


def is_uniform(values):
    return follows(values, stats.uniform)


@pytest.mark.parametrize(
    ("frailty", "laplace"),
    [
        (None, lambda h: np.exp(-h)),
        (sl.GammaFrailty(2), lambda h: (1 + 2 * h) ** -0.5),
        (sl.MassPoints([3, 0.5], [0.2, 0.8]), lambda h: 0.2 * np.exp(-3 * h) + 0.8 * np.exp(-h / 2)),
        (sl.CustomFrailty(stats.uniform(0, 2)), lambda h: -np.expm1(-2 * h) / (2 * h)),
    ],
)
def test_durations_have_the_models_survival(frailty, laplace):
    data = frame(replace(GAMMA, frailty=frailty))
    assert is_uniform(laplace(0.5 * data.time**1.5 * np.exp(data.x)))
    assert is_uniform(np.exp(-data.frailty * 0.5 * data.time**1.5 * np.exp(data.x)))


def test_aft_durations():
    design = sl.Design(sl.AFT("lognormal", {"x": 0.5}, intercept=2, sigma=0.7), 20_000, X)
    data = design.simulate(1).to_frame()
    assert is_uniform(stats.norm.cdf(np.log(data.time), 2 + 0.5 * data.x, 0.7))
    assert (design.scale, design.truth) == ("log time", {"x": 0.5, "intercept": 2, "sigma": 0.7})
    assert design.truth_on("log hazard") == {}


def test_pitfall_11_awkward_hazards_need_no_bracket():
    data = frame(sl.MPH(sl.Weibull(1, 0.2)))
    assert is_uniform(np.exp(-(data.time**0.2)))
    data = frame(sl.MPH(sl.CustomHazard(lambda t: 1 / np.sqrt(t) + 1), {}, sl.GammaFrailty(2)))
    assert is_uniform((1 + 2 * (2 * np.sqrt(data.time) + data.time)) ** -0.5)


def test_pitfall_11_endless_spells_are_censored_or_refused():
    dying = sl.MPH(sl.Gompertz(1, -1))
    assert 1 - frame(dying, censoring=sl.CensorAt(50)).event.mean() == pytest.approx(np.exp(-1), abs=0.014)
    with pytest.raises(sl.InputError, match="never end"):
        frame(dying)
    with pytest.raises(sl.InputError, match=r"36\.8% of spells never end"):
        frame(dying, censoring=sl.CensorShare(0.2))


def test_settings_change_without_reshuffling_people():
    def with_frailty(frailty, n=500):
        data = frame(replace(PLAIN, frailty=frailty), n, censoring=sl.CensorAt(3))
        return data.assign(e=data.uncensored_time * data.frailty * np.exp(data.x))[:500]

    none, low = with_frailty(None), with_frailty(sl.GammaFrailty(0.2))
    high = with_frailty(sl.GammaFrailty(3), n=800)
    np.testing.assert_allclose(none[["x", "e"]], high[["x", "e"]])
    assert low.frailty.rank().equals(high.frailty.rank())


def test_revealing_adds_columns_and_changes_nothing():
    design = sl.Design(GAMMA, 200, X, sl.CensorRandomly(stats.expon(), at=1))
    hidden, shown = design.simulate(3).to_frame(), design.reveal(3).to_frame()
    assert list(hidden) == ["time", "event", "x"]
    assert hidden.equals(shown[list(hidden)])
    assert shown.time.equals(np.minimum(shown.uncensored_time, shown.censoring_time))
    assert shown.censoring_time.max() == 1


def test_tuned_censoring_is_a_property_of_the_design():
    def tuned(kind):
        return sl.Design(sl.MPH(sl.Exponential(2)), 10, censoring=sl.CensorShare(0.25, kind)).tuned_censoring

    assert tuned("fixed").time == pytest.approx(np.log(4) / 2, rel=1e-3)
    assert tuned("exponential").distribution.mean() == pytest.approx(1.5, rel=3e-3)  # c / (c + 2) = 1/4
    design = sl.Design(GAMMA, 100, X, sl.CensorShare(0.3))
    assert len({design.simulate(seed).exits for seed in range(10)}) > 3


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"sampling": sl.Stock()},
        {"entry": stats.uniform(), "clusters": sl.Clusters(2)},
        {"grouping": sl.Visits(1)},
    ],
    ids=["flow", "stock", "entry", "visits"],
)
def test_tuned_censoring_reaches_its_share_in_the_sample_as_selected(options):
    data = frame(censoring=sl.CensorShare(0.4, "uniform"), **options)
    assert data.event.sum() / 20_000 == pytest.approx(0.6, abs=0.02)


def test_rows_of_a_frame_are_resampled_whole():
    source = pd.DataFrame({"x": [0, 1, 2], "z": [10, 11, 12], "c": [5, 6, 7]})
    data = frame(covariates={**source, "w": stats.bernoulli(0.5)}, clusters=sl.Clusters(4, covariates="c"))
    assert (data.z - data.x == 10).all()
    assert (data.groupby("cluster").c.nunique() == 1).all()
    assert data.groupby("cluster").x.nunique().mean() > 2
    weighted = frame(covariates=sl.Resample(source, weights=[0, 1, 3]))
    np.testing.assert_allclose(np.bincount(weighted.x.astype(int)) / 20_000, [0, 0.25, 0.75], atol=0.013)


def test_jointly_normal_covariates():
    covariance = [[1, -0.6], [-0.6, 2]]
    data = frame(covariates={("x", "z"): stats.multivariate_normal([0, 3], covariance)})
    np.testing.assert_allclose(data[["x", "z"]].cov(), covariance, atol=0.08)
    assert data.z.mean() == pytest.approx(3, abs=0.04)


@pytest.mark.parametrize("clusters", [None, sl.Clusters(2), sl.Clusters(2, covariates=["x"])])
def test_correlation_leaves_both_marginals_alone(clusters):
    data = frame(correlation={"x": -0.6}, clusters=clusters)[::2]
    assert is_uniform(stats.norm.cdf(data.x))
    assert is_uniform(np.exp(-data.frailty))
    assert np.corrcoef(data.x, stats.norm.isf(np.exp(-data.frailty)))[0, 1] == pytest.approx(-0.6, abs=0.03)


def test_clusters_share_frailty_and_take_baselines_in_turn():
    baselines = [sl.Weibull(1, 0.5), sl.Weibull(1, 2), sl.Weibull(1, 4)]
    design = sl.Design(GAMMA, 60_000, X, clusters=sl.Clusters(5, baselines=baselines))  # more than one batch
    data = design.reveal(1).to_frame()
    assert data.cluster.equals(pd.Series(np.arange(60_000) // 5 + 1))
    assert (data.groupby("cluster").frailty.nunique() == 1).all()
    shape = np.array([0.5, 2, 4])[(data.cluster - 1) % 3]
    assert is_uniform(np.exp(-data.frailty * np.exp(data.x) * data.time**shape))
    assert design.truth == {"x": 1, "frailty.variance": 1}
    assert frame(n=10, clusters=sl.Clusters(5, shared_frailty=False)).frailty.nunique() == 10


def test_truth_is_normalised_as_a_fit_would_be():
    points = sl.MassPoints([1, 3], [0.5, 0.5])
    truth = sl.Design(sl.MPH(sl.Weibull(0.5, 2), {"x": 1.0}, points), 1, {**X, "z": stats.norm()}).truth
    assert truth == {"x": 1, "z": 0, "baseline.rate": 1, "baseline.shape": 2, "frailty.variance": 0.25}
    assert sl.Design(sl.MPH(sl.LogLogistic(0.5, 2), {}, points), 1).truth["baseline.level"] == 2
    assert sl.Design(GAMMA, 1, X).truth_on("log time") == {"x": pytest.approx(-1 / 1.5)}
    assert sl.Design(GAMMA, 1, X).truth_on("log odds") == {}
    on_log_time = sl.Design(sl.MPH(sl.Weibull(np.exp(-4), 2)), 1).truth_on("log time")
    assert on_log_time == pytest.approx({"intercept": 2, "sigma": 0.5})


def test_a_design_pickles_and_prints_the_same_everywhere():
    code = (
        "sl.Design(sl.MPH(sl.CustomHazard(np.sqrt)), 50, {'x': stats.norm(), 'a': np.arange(20)}, "
        "sl.CensorRandomly(stats.expon()), sampling=sl.Stock(3))"
    )
    design = eval(code)
    before, sample = pickle.dumps(design), design.simulate(1)
    assert pickle.dumps(design) == before
    np.testing.assert_array_equal(pickle.loads(before).simulate(1).time, sample.time)
    script = f"import numpy as np, simlab as sl; from scipy import stats; print({code})"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == repr(design)


def test_a_design_keeps_the_data_it_was_given():
    source = pd.DataFrame({"x": [0.0, 1.0]})
    design = sl.Design(PLAIN, 20, source)
    source["x"] = 50.0
    assert pickle.loads(pickle.dumps(design)).simulate(1).x.max() == 1


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"n": 0}, "whole number"),
        ({"n": 2.5}, "whole number"),
        ({"n": 10**9}, "Too many rows"),
        ({"model": sl.Weibull()}, "model must be something like"),
        ({"model": sl.MPH(sl.Weibull(), {"x": np.nan})}, "must be finite"),
        ({"covariates": {}}, "'x' has a coefficient but"),
        ({"covariates": ["x"]}, "a frame, or a mapping"),
        ({"covariates": {"x": "normal"}}, "scipy distribution"),
        ({"covariates": {"x": stats.gamma}}, "parameter"),
        ({"covariates": {"x": stats.norm(0, -1)}}, "not valid"),
        ({"covariates": {"x": stats.bernoulli(2)}}, "not valid"),
        ({"covariates": {"x": ["a", "b"]}}, "not numeric"),
        ({"covariates": {"x": [1, np.nan]}}, "missing"),
        ({"covariates": {"x": [1, 2], "z": [1, 2, 3]}}, "same length"),
        ({"covariates": {**X, "time": stats.norm()}}, "own column 'time'"),
        ({"censoring": 5}, "CensorAt"),
        ({"clusters": sl.Clusters(3)}, "whole clusters"),
        ({"clusters": sl.Clusters(2, covariates=["xx"])}, "Did you mean 'x'"),
        ({"correlation": {"x": 2}}, "must lie in"),
        ({"covariates": {"x": [1, 2], "z": [1, 2]}, "correlation": {"x": 0.5}}, "jointly with others"),
        ({"correlation": 0.5}, "correlation must be something like"),
        ({"entry": stats.norm()}, "cannot be below 0"),
        ({"entry": 1, "sampling": sl.Stock()}, "cannot also have entry"),
        ({"clusters": sl.Clusters(2), "sampling": sl.Stock()}, "one by one"),
        ({"grouping": sl.Periods(1), "sampling": sl.Stock()}, "edges"),
        ({"changes": sl.Jump("x", 1), "sampling": sl.Stock(3, "residual")}, "observed='both'"),
        ({"repeats": sl.Repeats(2), "entry": 1}, "start of the first"),
        ({"repeats": sl.Repeats(2), "censoring": sl.CensorShare(0.1)}, "Replace CensorShare"),
        ({"changes": sl.Foresight("x", 1)}, "cannot also cause"),
        ({"model": sl.AFT(), "changes": sl.Jump("x", 1)}, "cannot have changes"),
    ],
)
def test_mistakes_are_named(options, message):
    with pytest.raises(sl.InputError, match=message):
        sl.Design(**{"model": PLAIN, "n": 10, "covariates": X} | options)
