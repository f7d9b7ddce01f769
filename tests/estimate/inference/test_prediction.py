from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd
import pytest
from scipy import integrate, stats
from support.reference import dataset, recid

import simlab as sl

PEOPLE = {"priors": [0, 8], "age": 300}
LAST_EXIT = 77  # in the recid data, where the last spell is censored at 81
FITS = {
    "aft": lambda spells: sl.fit_aft(spells, "loglogistic"),
    "weibull": lambda spells: sl.fit_ph(spells, baseline="weibull"),
    "piecewise": lambda spells: sl.fit_ph(spells, baseline="piecewise", cuts=[10, 30]),
    "gamma": lambda spells: sl.fit_mph(spells, frailty="gamma"),
    "lognormal": lambda spells: sl.fit_mph(spells, baseline="exponential", frailty="lognormal"),
    "points": lambda spells: sl.fit_mph(spells, frailty="points", points=2),
    "grouped": lambda spells: sl.fit_grouped(spells, width=1),
    "cox": sl.fit_cox,
    "logit": lambda spells: sl.fit_grouped(spells, width=1, link="logit"),
}
SMOOTH = ["aft", "weibull", "piecewise", "gamma", "lognormal", "points"]


@cache
def fitted(kind):
    return FITS[kind](recid())


def assert_hazard_is_the_slope(fit, times, x, **options):
    times = np.array(times, dtype=float)
    before, after = (
        sl.predict_survival(fit, times * step, x, **options).values for step in (1 - 1e-6, 1 + 1e-6)
    )
    slope = np.log(before / after) / (2e-6 * times[:, None])
    np.testing.assert_allclose(sl.predict_hazard(fit, times, x, **options), slope, rtol=1e-5, equal_nan=False)


def test_lognormal_by_hand():
    fit = sl.fit_aft(recid())
    beta, age, intercept, sigma = fit.estimates
    expected = stats.lognorm(sigma, scale=np.exp(intercept + 300 * age + beta * np.array([0, 8])))
    times, shares = np.array([[0.0], [5], [500]]), np.array([[0.001], [0.5], [0.99]])
    np.testing.assert_allclose(sl.predict_survival(fit, times, PEOPLE), expected.sf(times))
    np.testing.assert_allclose(
        sl.predict_hazard(fit, times, PEOPLE), expected.pdf(times) / expected.sf(times)
    )
    np.testing.assert_allclose(sl.predict_quantiles(fit, shares, PEOPLE), expected.ppf(shares))


@pytest.mark.parametrize("kind", SMOOTH)
def test_hazard_survival_and_quantiles_agree(kind):
    fit = fitted(kind)
    assert_hazard_is_the_slope(fit, [0.5, 7, 60], PEOPLE)
    quantiles = sl.predict_quantiles(fit, 0.2, PEOPLE).iloc[0]
    np.testing.assert_allclose(np.diag(sl.predict_survival(fit, quantiles, PEOPLE)), 0.8)


def test_the_population_is_the_average_of_its_individuals():
    fit, person = fitted("gamma"), {"priors": 1, "age": 300}
    theta = fit.params["frailty.variance"]
    one = sl.predict_survival(fit, 20, person, frailty=1).iloc[0, 0]
    assert sl.predict_survival(fit, 20, person).iloc[0, 0] == pytest.approx(
        (1 - theta * np.log(one)) ** (-1 / theta)
    )
    assert sl.predict_survival(fit, 20, person, frailty=3).iloc[0, 0] == pytest.approx(one**3)
    assert_hazard_is_the_slope(fit, [2, 20], PEOPLE, frailty=3)


@pytest.mark.parametrize("kind", ["cox", "piecewise", "grouped", "logit"])
def test_nothing_is_predicted_past_the_last_exit(kind):
    survival = sl.predict_survival(fitted(kind), [LAST_EXIT, LAST_EXIT + 0.01], PEOPLE)
    assert survival.iloc[0].between(0.1, 0.9).all()
    assert survival.iloc[1].isna().all()
    quantiles = sl.predict_quantiles(fitted(kind), [0.1, 0.95], PEOPLE)
    assert quantiles.iloc[0].between(1, LAST_EXIT).all()
    assert quantiles.iloc[1].isna().all()


def test_the_hazard_of_a_logit_fit_is_the_probability_of_exit_in_the_period():
    survival = sl.predict_survival(fitted("logit"), [4, 5], PEOPLE).to_numpy()
    np.testing.assert_allclose(
        sl.predict_hazard(fitted("logit"), 5, PEOPLE).iloc[0], 1 - survival[1] / survival[0]
    )


def test_only_a_rate_can_be_extrapolated_and_only_when_asked():
    fit = fitted("piecewise")
    assert sl.predict_hazard(fit, 100, PEOPLE).isna().all(axis=None)
    hazard = sl.predict_hazard(fit, [50, 100], PEOPLE, extrapolate=True)
    np.testing.assert_allclose(hazard.loc[100], hazard.loc[50])
    with pytest.raises(sl.InputError, match="no rate to extrapolate"):
        sl.predict_survival(fitted("cox"), 100, PEOPLE, extrapolate=True)


def test_cox_quantiles_are_exit_times_in_each_stratum():
    data = {"t": [1e-9, 2e-9, 3e-9, 5, 7, 9], "d": [1, 1, 0, 1, 1, 1], "s": list("aaabbb")}
    fit = sl.fit_cox(sl.Spells.from_frame(data, time="t", event="d", strata="s"))
    shares = [0.2, 0.5, 0.8]  # S is exp(-1/3), exp(-5/6), then exp(-11/6) where there is a third exit
    np.testing.assert_array_equal(sl.predict_quantiles(fit, shares, stratum="a")[0], [1e-9, 2e-9, np.nan])
    np.testing.assert_array_equal(sl.predict_quantiles(fit, shares, stratum="b")[0], [5, 7, 9])


def test_a_quantile_that_is_never_reached_is_infinite():
    fit = sl.fit_ph(recid(), baseline="gompertz")
    assert fit.params["baseline.slope"] < 0
    assert sl.predict_quantiles(fit, 0.99, PEOPLE).iloc[0, 0] == np.inf


def test_new_data_are_coded_as_the_fit_was():
    frame = dataset("recid").assign(
        group=lambda d: np.where(d.priors > 2, "many", np.where(d.priors, "few", "none"))
    )
    fit = sl.fit_aft(sl.Spells.from_frame(frame, "group + scale(age)", time="durat", censored="cens"))
    everyone = sl.predict_survival(fit, 30, frame)
    pd.testing.assert_frame_equal(sl.predict_survival(fit, 30, frame.loc[[40]]), everyone[[40]])
    alone = sl.predict_survival(fit, 30, dict(frame.loc[40, ["group", "age"]]))
    assert alone.iloc[0, 0] == pytest.approx(everyone.loc[30, 40])
    with pytest.raises(sl.InputError, match="lots"):
        sl.predict_survival(fit, 30, {"group": "lots", "age": 300})


POINTS = sl.MassPoints([(0.4, 0.2), (1.6, 1.8)], [0.5, 0.5])
FIRST, SECOND = sl.MPH(sl.Weibull(1.0, 1.5), {"x": 1.0}), sl.MPH(sl.Exponential(0.5), {"x": -1.0})


def simulated(model):
    return sl.Design(model, n=1000, covariates={"x": stats.norm()}, censoring=sl.CensorAt(3.0)).simulate(1)


@pytest.mark.parametrize("frailty", [POINTS, None])
def test_competing_risks(frailty):
    model = sl.CompetingRisks({"job": FIRST, "dropout": SECOND}, frailty)
    options = {"frailty": "points", "points": 2} if frailty else {"frailty": None}
    fit, x, times = sl.fit_competing_risks(simulated(model), **options), {"x": 0.5}, [0.3, 1.0]
    assert_hazard_is_the_slope(fit, times, x)
    for exit in model.hazards:
        # The population's hazard is a quadrature, good to about three digits.
        expected = sl.population_hazard(fit.model, times, x, exit)
        np.testing.assert_allclose(sl.predict_hazard(fit, times, x, exit=exit)[0], expected, rtol=2e-3)
        latent = fit.model.marginal(exit).survival(times, x)
        np.testing.assert_allclose(sl.predict_survival(fit, times, x, exit=exit)[0], latent)


@pytest.mark.parametrize("estimator", [sl.fit_cox, sl.fit_ph])
@pytest.mark.parametrize("formula", ["x", "scale(x)"])
def test_a_single_hazard_takes_treated_as_a_covariate(estimator, formula):
    fit = estimator(simulated(sl.TimingOfEvents(FIRST, SECOND, 0.5)), formula=formula)
    untreated, treated = np.log(sl.predict_survival(fit, 1, {"x": 0, "treated": [0, 1]}).iloc[0])
    assert treated / untreated == pytest.approx(np.exp(fit.params["treated"]))


def test_timing_of_events():
    model = sl.TimingOfEvents(FIRST, SECOND, sl.Effect(0.5, covariates={"x": 0.2}, since={1: -1.0}), POINTS)
    fit = replace(sl.fit_timing_of_events(simulated(model), points=1), model=model)
    x, start = {"x": 0.5}, 0.4

    def hazard(t):
        return 1.5 * t**0.5 * np.exp(0.5 + 0.6 * (t > start) - 1.0 * (t > start + 1))

    for t in 0.3, 1.0, 2.0:
        h = integrate.quad(hazard, 0, t, points=[start, start + 1])[0]
        expected = (np.exp(-0.4 * h) + np.exp(-1.6 * h)) / 2
        assert sl.predict_survival(fit, t, x, treated_at=start).iloc[0, 0] == pytest.approx(expected)
    assert_hazard_is_the_slope(fit, [0.3, 1.0, 2.0], {"x": [0, 1]}, treated_at=start)
    pd.testing.assert_frame_equal(
        sl.predict_quantiles(fit, 0.5, x), sl.predict_quantiles(fit, 0.5, x, treated_at=9)
    )
    waiting = sl.predict_survival(fit, 1, {"x": 0}, exit="treatment").iloc[0, 0]
    assert waiting == pytest.approx((np.exp(-0.1) + np.exp(-0.9)) / 2)


@pytest.mark.parametrize(
    ("predict", "message"),
    [
        (lambda: sl.predict_survival(fitted("cox"), 5), "values of priors, age"),
        (lambda: sl.predict_survival(fitted("cox"), 5, {"priors": 1}), "age"),
        (lambda: sl.predict_survival(fitted("cox"), 5, {"priors": np.nan, "age": 1}), "priors is missing"),
        (lambda: sl.predict_survival(fitted("cox"), -1, PEOPLE), "not negative"),
        (lambda: sl.predict_quantiles(fitted("cox"), 50, PEOPLE), "between 0 and 1"),
        (lambda: sl.predict_hazard(fitted("cox"), 5, PEOPLE), "no hazard rate"),
        (lambda: sl.predict_survival(sl.fit_cox(recid(strata="black")), 5, PEOPLE), "stratum="),
        (lambda: sl.predict_survival(fitted("weibull"), 5, PEOPLE, stratum=1), "no strata"),
        (lambda: sl.predict_survival(fitted("weibull"), 5, PEOPLE, exit="job"), "one hazard"),
        (lambda: sl.predict_survival(fitted("weibull"), 5, PEOPLE, treated_at=1), "timing-of-events"),
        (lambda: sl.predict_survival(fitted("aft"), 5, PEOPLE, frailty=2), "proportional hazard"),
        (lambda: sl.predict_survival(replace(fitted("aft"), reason="Why."), 5, PEOPLE), "converged. Why"),
        (
            lambda: sl.predict_survival(sl.fit_counts(dataset("recid"), "priors ~ 1"), 5),
            "not a duration model",
        ),
        (
            lambda: sl.predict_survival(sl.fit_cox(sl.effects_by_period(recid(), [12])), 5, PEOPLE),
            "change over",
        ),
    ],
)
def test_mistakes_are_named(predict, message):
    with pytest.raises(sl.InputError, match=message):
        predict()


def test_a_logit_fit_predicts_nothing_past_its_last_period():
    fit = sl.fit_grouped(recid(), "exponential", edges=[12, 24], link="logit")
    for extrapolate in (False, True):
        survival = sl.predict_survival(fit, [24, 25], PEOPLE, extrapolate=extrapolate)
        assert survival.isna().to_numpy().tolist() == [[False, False], [True, True]]
    assert sl.predict_quantiles(fit, 0.99, PEOPLE).isna().all(axis=None)


def test_the_end_of_a_logit_period_belongs_to_it_despite_rounding():
    spells = sl.Spells.from_frame({"t": [0.7, 1.4, 2.1, 2.8, 2.8], "d": [1, 1, 1, 1, 0]}, time="t", event="d")
    fit = sl.fit_grouped(spells, width=0.7, link="logit")
    np.testing.assert_allclose(sl.predict_hazard(fit, [2.1, 2.2])[0], [1 / 3, 1 / 2], rtol=1e-6)


@pytest.mark.parametrize(
    ("formulas", "roles"),
    [
        ({"job": "x * g", "out": "x:g"}, {}),
        ({"job": pd.Index(["x", "g"]), "out": ""}, {}),
        ({"job": "x", "out": "g"}, {"treated_at": "start"}),
    ],
)
def test_each_competing_risk_predicts_as_its_own_fit_does(formulas, roles):
    rng = np.random.default_rng(1)
    frame = {"t": rng.exponential(size=300), "start": rng.exponential(size=300), "x": rng.normal(size=300)}
    frame |= {"g": rng.choice(["a", "b", "c"], 300), "to": rng.choice(["job", "out"], 300)}
    spells = sl.Spells.from_frame(frame, time="t", cause="to", **roles)
    fit = sl.fit_competing_risks(spells, frailty=None, formula=formulas)
    people = {"x": [1, -1], "g": ["a", "c"], "treated": [1, 0]}
    for cause, formula in formulas.items():
        own = sl.predict_hazard(sl.fit_ph(spells, formula=formula, exit=cause), [1], people)
        np.testing.assert_allclose(
            sl.predict_hazard(fit, [1], people, exit=cause) / own.to_numpy(), 1, rtol=1e-6
        )
