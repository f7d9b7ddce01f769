"""What the estimators of hazards say about awkward data."""

from functools import partial

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import simlab as sl


def sample(n=600, frailty=sl.GammaFrailty(1.0), shape=1.3, censoring=sl.CensorAt(3.0), **options):  # noqa: B008
    model = sl.MPH(sl.Weibull(shape=shape), {"x": 1.0}, frailty)
    return sl.Design(model, n, {"x": stats.norm()}, censoring, **options).simulate(1)


def with_columns(spells, formula, **columns):
    return sl.Spells.from_frame(spells.to_frame().assign(**columns), formula, time="time", event="event")


def within(fit, name, truth):
    """Whether the fit converged to within 3.5 standard errors of the truth."""
    return fit.converged and abs(fit.params[name] - truth) < 3.5 * fit.se[name]


def test_pitfall_5_times_over_many_powers_of_ten():
    spells = sample(2000, sl.GammaFrailty(4.0), 1.0, None)
    fit, tiny = sl.fit_mph(spells), sl.fit_mph(with_columns(spells, "x", time=spells.time * 1e-9))
    assert within(fit, "x", 1)
    assert within(fit, "frailty.variance", 4)
    assert tiny.params["x"] == pytest.approx(fit.params["x"], rel=1e-9)


@pytest.mark.parametrize("frailty", ["gamma", "lognormal"])
def test_pitfall_6_no_frailty_is_a_fit_on_the_boundary(frailty):
    design = sl.Design(sl.MPH(sl.Weibull(shape=1.3), {"x": 1.0}), 300, {"x": stats.norm()}, sl.CensorAt(3.0))
    samples = [design.simulate(seed) for seed in range(60)]
    fits = [sl.fit_mph(spells, frailty=frailty) for spells in samples]
    assert all(fit.converged and np.isfinite([fit.estimates, *fit.limits()]).all() for fit in fits)
    flagged = [(spells, fit) for spells, fit in zip(samples, fits, strict=True) if fit.details["boundary"]]
    assert 20 <= len(flagged) <= 50  # a little over half, in theory
    for spells, fit in flagged:
        plain = sl.fit_ph(spells)
        np.testing.assert_allclose(fit.estimates, [*plain.estimates, 0])
        np.testing.assert_allclose(fit.standard_errors[:-1], plain.standard_errors)
        assert "boundary" in str(fit)
        assert fit.limits()[0][-1] == 0 < fit.limits()[1][-1] < 1
    test = next(fit.details["frailty_test"] for fit in fits if not fit.details["boundary"])
    assert test.p_value == pytest.approx(stats.chi2.sf(test.statistic, 1) / 2)


def test_pitfall_7_pairs_that_both_survive_to_entry():
    rng = np.random.default_rng(1)
    x, entry = rng.normal(size=(2, 20_000)), rng.uniform(0, 1.5, (2, 20_000))
    time = rng.exponential(size=x.shape) / (rng.gamma(1, 1, 20_000) * np.exp(0.5 * x))
    kept = (time > entry).all(axis=0)
    data = {"x": x, "entry": entry, "time": time, "pair": np.tile(np.arange(20_000), (2, 1))}
    data = {name: values[:, kept].ravel() for name, values in data.items()}
    fit = sl.fit_mph(sl.Spells.from_frame(data, "x", time="time", entry="entry", cluster="pair"))
    assert within(fit, "x", 0.5)
    assert within(fit, "frailty.variance", 1)
    assert within(fit, "baseline.rate", 1)
    assert "all its members survive to entry" in str(fit)


@pytest.mark.parametrize("link", ["cloglog", "logit"])
def test_grouped_model_without_covariates_is_kaplan_meier(link):
    data = {
        "t": [1, 1, 1, 2, 4, 4, 4, 5, 6, 6],
        "d": [1, 1, 0, 0, 1, 0, 1, 1, 1, 1],
        "e": [0] * 7 + [2, 1, 4],
    }
    spells, times = sl.Spells.from_frame(data, time="t", event="d", entry="e"), np.arange(1.0, 7)
    fit = sl.fit_grouped(spells, link=link)
    np.testing.assert_allclose(fit.model.survival(times), sl.kaplan_meier(spells).survival(times), atol=1e-9)
    assert "no one leaves have no parameter: 2, 3" in str(fit)
    assert "everyone leaves have no parameter: 6" in str(fit)


@pytest.mark.parametrize(
    "fit", [partial(sl.fit_ph, baseline="piecewise"), partial(sl.fit_grouped, width=0.5, link="logit")]
)
def test_pitfall_12_a_piece_without_exits(fit):
    with pytest.raises(sl.InputError, match=r"no exit in the interval \(3, 4\]"):
        fit(sample(), cuts=[1, 3, 4])


FITS = [sl.fit_ph, sl.fit_mph, partial(sl.fit_mph, frailty="points")]
FITS += [partial(sl.fit_grouped, width=0.5, link=link) for link in ("cloglog", "logit")]


@pytest.mark.parametrize("fit", FITS)
def test_pitfall_13_separation_and_collinearity(fit):
    spells = sample()
    result = fit(with_columns(spells, "x + never", never=~spells.event & (np.arange(len(spells)) % 2 == 0)))
    assert not result.converged
    assert "never" in result.reason
    assert " x" not in result.reason
    with pytest.raises(sl.InputError, match="twice is collinear with x"):
        fit(with_columns(spells, "x + twice", twice=2 * spells.x[:, 0] + 1))


def test_a_covariate_far_from_zero_gives_the_log_rate():
    spells = sample()
    near, far = sl.fit_mph(spells), sl.fit_mph(with_columns(spells, "x", x=spells.x[:, 0] + 2000))
    assert far.params["baseline.log_rate"] == pytest.approx(
        np.log(near.params["baseline.rate"]) - 2000 * near.params["x"]
    )
    assert far.model.survival(1.0, {"x": 2001}) == pytest.approx(near.model.survival(1.0, {"x": 1}))


def test_variance_of_twenty():
    assert within(
        sl.fit_mph(sample(5000, sl.GammaFrailty(20.0), 2.0, sl.CensorAt(1e9))), "frailty.variance", 20
    )


@pytest.mark.parametrize("frailty", ["gamma", "lognormal", "points"])
def test_clusters_of_ten_thousand(frailty):
    fit = sl.fit_mph(sample(60_000, clusters=sl.Clusters(10_000)), frailty=frailty)
    assert within(fit, "x", 1)
    assert within(fit, "baseline.shape", 1.3)


def test_people_who_never_leave_are_a_point_at_zero():
    design = sl.Design(
        sl.MPH(sl.Exponential(), {"x": 0.5}, sl.MassPoints([0, 1], [0.3, 0.7])),
        500,
        {"x": stats.norm()},
        sl.CensorAt(30.0),
    )
    fits = [sl.fit_mph(design.simulate(seed), "exponential", "points", points=2) for seed in range(8)]
    assert all(within(fit, "x", 0.5) and fit.se["x"] < 0.08 for fit in fits)
    at_zero = [fit for fit in fits if fit.model.frailty.values[0] == 0]
    assert at_zero
    assert all("never leaves" in str(fit) for fit in at_zero)


def test_points_that_the_data_have_no_room_for_are_reported():
    fit = sl.fit_mph(sample(200), "exponential", "points", points=12)
    assert fit.converged
    assert fit.details["points"] < 12
    assert "vanish or merge" in str(fit)


def test_each_criterion_picks_its_best_step_and_the_search_repeats():
    spells = sample(1500, sl.GammaFrailty(2.0))
    fits = {
        word: sl.fit_mph(spells, frailty="points", points=word) for word in ("bic", "hq", "aic", "likelihood")
    }
    for word in ("bic", "hq", "aic"):
        path = pd.DataFrame(fits[word].details["path"]).set_index("points")
        assert fits[word].details["points"] == path[word].idxmin()
    assert fits["likelihood"].params["x"] < 2  # the likelihood itself has no maximum here
    counts = [fit.details["points"] for fit in fits.values()]
    assert counts == sorted(counts)
    assert -2 * fits["aic"].loglik + 2 * fits["aic"].df == pytest.approx(path["aic"].min(), abs=1e-3)
    np.testing.assert_array_equal(sl.fit_mph(spells, frailty="points").estimates, fits["aic"].estimates)


def test_robust_errors_match_the_sandwich_worked_by_hand():
    spells = sample(clusters=sl.Clusters(4))
    fit = sl.fit_ph(spells, "exponential")
    z = np.column_stack([spells.x, np.ones(len(spells))])
    expected = spells.time * fit.params["baseline.rate"] * np.exp(fit.params["x"] * spells.x[:, 0])
    scores = (z * (spells.event - expected)[:, None]).reshape(-1, 4, 2).sum(axis=1)
    bread = np.linalg.inv(z.T * expected @ z)
    assert fit.se["x"] == pytest.approx((bread @ scores.T @ scores @ bread)[0, 0] ** 0.5, rel=1e-5)


@pytest.mark.parametrize("link", ["cloglog", "logit"])
def test_grouped_robust_errors_match_statsmodels(link):
    import statsmodels.api as sm

    spells = sample(clusters=sl.Clusters(4))
    fit, rows = sl.fit_grouped(spells, width=1, link=link), sl.person_periods(spells, width=1)
    family = sm.families.Binomial(
        {"cloglog": sm.families.links.CLogLog, "logit": sm.families.links.Logit}[link]()
    )
    model = sm.GLM(rows["exit"], rows[["x"]].join(pd.get_dummies(rows["period"], dtype=float)), family)
    peer = model.fit(
        method="newton", cov_type="cluster", cov_kwds={"groups": rows["cluster"], "use_correction": False}
    )
    assert (fit.params["x"], fit.se["x"]) == pytest.approx((peer.params["x"], peer.bse["x"]), rel=1e-5)


def test_cause_specific_fits_are_separate_ph_fits():
    hazards = {"a": sl.MPH(sl.Weibull(shape=1.5), {"x": 1.0}), "b": sl.MPH(sl.Exponential(), {"z": -1.0})}
    spells = sl.Design(sl.CompetingRisks(hazards), 500, {"x": stats.norm(), "z": stats.norm()}).simulate(1)
    joint = sl.fit_competing_risks(spells, {"b": "exponential"}, None, formula={"a": "x", "b": "z + I(z**2)"})
    a, b = (
        sl.fit_ph(spells, exit="a", formula="x"),
        sl.fit_ph(spells, "exponential", exit="b", formula="z + I(z**2)"),
    )
    np.testing.assert_allclose(joint.estimates, [*a.estimates, *b.estimates], rtol=1e-6)
    np.testing.assert_allclose(joint.standard_errors, [*a.standard_errors, *b.standard_errors], rtol=1e-5)
    assert joint.names[:3] == ("a.x", "a.baseline.rate", "a.baseline.shape")


def test_refining_finds_a_step_and_leaves_a_flat_hazard_alone():
    step, flat = (
        sl.Design(sl.MPH(sl.Piecewise(rates, [1.0])), 3000).simulate(1) for rates in ([0.5, 3], [1, 1])
    )
    assert min(abs(np.array(sl.refine_piecewise(step, criterion="bic").details["cuts"]) - 1)) < 0.05
    assert sl.refine_piecewise(flat, criterion="bic").details["cuts"] == ()


def test_a_stock_fit_can_end_on_the_boundary():
    design = sl.Design(sl.MPH(sl.Weibull(shape=2)), 300, sampling=sl.Stock())
    fits = [sl.fit_mph(design.simulate(seed)) for seed in range(8)]
    assert all(fit.converged for fit in fits)
    assert any(fit.details["boundary"] for fit in fits)


def test_a_stock_whose_mean_is_infinite_is_not_passed_off_as_a_steady_state():
    elapsed = np.random.default_rng(1).pareto(0.02, 400)
    fit = sl.fit_mph(
        sl.Spells.from_frame({"e": elapsed}, time="e", sampling=sl.Stock(observed="elapsed")), "exponential"
    )
    assert not fit.converged or fit.params["frailty.variance"] < 1


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (partial(sl.fit_ph, baseline="weibul"), "Did you mean 'weibull'"),
        (partial(sl.fit_ph, baseline="piecewise"), "needs its inner cut points"),
        (partial(sl.fit_ph, cuts=[1]), "belong to a piecewise baseline"),
        (partial(sl.fit_ph, baseline="piecewise", cuts=[2, 1]), "rising"),
        (partial(sl.fit_ph, strata="event"), "cannot honour the role 'strata'"),
        (partial(sl.fit_ph, likelihood="both"), "needs its elapsed durations"),
        (partial(sl.fit_mph, points=2), "only to frailty='points'"),
        (partial(sl.fit_mph, frailty="points", points=0), "whole number"),
        (partial(sl.fit_mph, frailty="points", points=1000), "Too many mass points"),
        (sl.fit_grouped, "state the periods"),
        (partial(sl.fit_grouped, width=1e-12), "Too many person-periods"),
        (partial(sl.fit_grouped, width=1, link="logit", frailty="gamma"), "no frailty"),
        (sl.fit_competing_risks, "two or more kinds of exit"),
        (sl.fit_timing_of_events, "needs treated_at"),
    ],
)
def test_mistakes_are_named(call, message):
    with pytest.raises(sl.InputError, match=message):
        call(sample(50))
