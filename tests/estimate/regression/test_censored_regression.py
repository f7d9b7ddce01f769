from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from support.derivatives import slopes
from support.reference import case, in_reference_terms
from support.regression import assert_same_fit, check_reference

import simlab as sl

LIMITS = {"left": "low", "right": "high"}


def sample(n=300):
    """Limits that differ by row, and are missing for some."""
    rng = np.random.default_rng(1)
    x, z = rng.normal(size=(2, n))
    low = np.where(rng.random(n) < 0.2, np.nan, rng.uniform(-1, 0, n))
    high = np.where(rng.random(n) < 0.2, np.nan, rng.uniform(1, 2, n))
    y = np.fmin(np.fmax(0.5 + x - 0.5 * z + rng.normal(size=n), low), high)
    columns = {"y": y, "x": x, "z": z, "low": low, "high": high, "code": 1 * (y == high) - 1 * (y == low)}
    return pd.DataFrame(columns | {"w": rng.integers(1, 4, n), "g": np.arange(n) // 5})


@pytest.mark.parametrize(
    ("id", "options"), [("censored_normal_recid", {"censored": "cens"}), ("tobit_mroz", {"left": 0})]
)
def test_reference(id, options):
    reference = case(id)
    values, formula = reference.values, f"{reference.spec['y']} ~ {' + '.join(reference.covariates)}"
    fit = sl.fit_censored_regression(reference.frame, formula, **options)
    check_reference(reference, fit, values)
    found = fit.loglik, fit.n, fit.details["left_censored"], fit.details["right_censored"]
    reference.check(found, [values[name] for name in ("loglik", "n", "n_left_censored", "n_right_censored")])
    reference.check(in_reference_terms(sl.fit_least_squares(reference.frame, formula))[0], values["ols_coef"])


def test_the_outcome_may_be_an_expression():
    reference = case("censored_normal_recid")
    formula = "np.log(durat) ~ " + " + ".join(reference.covariates)
    assert round(sl.fit_censored_regression(reference.frame, formula, censored="cens").loglik, 3) == -1597.059


def test_two_limits_by_row_give_the_textbook_likelihood():
    frame = sample()
    fit = sl.fit_censored_regression(frame, "y ~ x + z", **LIMITS)

    def loglik(values):
        y = stats.norm(frame[["x", "z"]] @ values[:2] + values[2], values[3])
        return np.choose(frame.code + 1, [y.logcdf(frame.y), y.logpdf(frame.y), y.logsf(frame.y)]).sum()

    assert fit.loglik == pytest.approx(loglik(fit.estimates))
    np.testing.assert_allclose(slopes(loglik, fit.estimates), 0, atol=1e-5)
    information = -slopes(lambda values: slopes(loglik, values, 1e-4), fit.estimates, 1e-4)
    np.testing.assert_allclose(fit.covariance @ information, np.eye(4), atol=1e-5)
    assert_same_fit(sl.fit_censored_regression(frame, "y ~ x + z", censored="code"), fit)


def test_censoring_may_be_written_yes_and_no():
    frame = sample().assign(word=lambda d: np.where(d.code == 1, "yes", "no"))
    expected = sl.fit_censored_regression(frame, "y ~ x", right="high")
    assert_same_fit(sl.fit_censored_regression(frame, "y ~ x", censored="word"), expected)


def test_values_beyond_a_limit_are_censored_at_it():
    frame = sample()
    clipped = sl.fit_censored_regression(frame.assign(y=frame.y.clip(0, 1)), "y ~ x", left=0, right=1)
    assert_same_fit(sl.fit_censored_regression(frame, "y ~ x", left=0, right=1), clipped)


@pytest.mark.parametrize("cluster", [None, "g"])
@pytest.mark.parametrize("estimator", [partial(sl.fit_censored_regression, **LIMITS), sl.fit_least_squares])
def test_weights_order_and_units(estimator, cluster):
    frame, fit = sample(), partial(estimator, formula="y ~ x + z", cluster=cluster)
    expected = fit(frame.loc[frame.index.repeat(frame.w)])
    assert_same_fit(fit(frame.sample(frac=1, random_state=1), weights="w"), expected)
    frame[["y", "low", "high"]] = 1e6 * frame[["y", "low", "high"]] + 1e9
    moved, units = fit(frame.assign(x=frame.x * 1e4 + 1e7), weights="w"), [1e2, 1e6, 1e6]
    np.testing.assert_allclose(moved.estimates[[0, 1, 3]] / units, expected.estimates[[0, 1, 3]])
    np.testing.assert_allclose(
        moved.standard_errors[[0, 1, 3]] / units, expected.standard_errors[[0, 1, 3]], rtol=1e-6
    )


def test_least_squares_matches_statsmodels():
    from statsmodels.api import OLS

    frame = sample()
    model = OLS(frame.y, frame[["x", "z"]].assign(intercept=1.0))
    clustered = {"cov_type": "cluster", "cov_kwds": {"groups": frame.g, "use_correction": False}}
    for cluster, expected in [(None, model.fit()), ("g", model.fit(**clustered))]:
        fit = sl.fit_least_squares(frame, "y ~ x + z", cluster=cluster)
        np.testing.assert_allclose(fit.covariance[:3, :3], expected.cov_params())
        np.testing.assert_allclose([fit.loglik, fit.params["sigma"] ** 2], [expected.llf, expected.scale])


def test_a_censored_row_sixty_sigmas_out_is_no_trouble():
    rng = np.random.default_rng(1)
    y, code = np.append(rng.normal(size=20_000), -70.0), np.append(np.zeros(20_000), -1)
    fit = sl.fit_censored_regression({"y": y, "code": code}, "y ~ 1", censored="code")
    assert fit.converged
    normal = stats.norm(*fit.estimates)
    assert fit.loglik == pytest.approx(normal.logpdf(y[:-1]).sum() + normal.logcdf(-70))


def test_rows_with_missing_values_are_counted_and_shown():
    frame = sample()
    frame.loc[:6, "x"] = frame.loc[10, "y"] = np.nan
    fit = sl.fit_censored_regression(frame, "y ~ x", **LIMITS)
    assert fit.n == 292
    assert "8 " in fit.notes[0]
    assert fit.notes[0] in str(fit)


def test_pitfall_13_a_wholly_censored_group_is_named():
    frame = sample()
    fit = sl.fit_censored_regression(frame.assign(top=frame.code == 1), "y ~ x + top", **LIMITS)
    assert "of top:" in fit.reason


def test_a_probit_in_disguise_has_no_sigma():
    frame = sample()
    frame = frame.assign(code=np.sign(frame.y), y=frame.z * 1e-3 + 5)
    with pytest.raises(sl.InputError, match="σ has no estimate"):
        sl.fit_censored_regression(frame, "y ~ x + z", censored="code")


@pytest.mark.parametrize(
    ("formula", "options", "message"),
    [
        ("y ~ x", {}, "Say which rows"),
        ("y ~ x", {"left": 0, "censored": "code"}, "Say which rows"),
        ("y ~ x", {"left": 1, "right": 0}, "left limit is not below"),
        ("y ~ x", {"left": np.nan}, "left limit is not below"),
        ("y ~ x", {"left": [0, 1]}, "number or the name of a column"),
        ("y ~ x", {"left": 100}, "Every row is censored"),
        ("y ~ x", {"censored": "w"}, "'w' is not -1"),
        ("y ~ x", {"right": "hihg"}, "Did you mean 'high'"),
        ("x + z", {"left": 0}, "Name the outcome"),
        ("y ~ x", {"left": 0, "outcome": "y"}, "not both"),
        ("y ~ x - 1", {"left": 0}, "intercept|constant"),
        ("y ~ x + z + I(x - z)", {"left": 0}, "collinear with x, z"),
    ],
)
def test_mistakes_are_named(formula, options, message):
    with pytest.raises(sl.InputError, match=message):
        sl.fit_censored_regression(sample(), formula, **options)


def test_the_tobit_scale_factor_matches_the_reference():
    reference = case("tobit_mroz")
    fit = sl.fit_censored_regression(reference.frame, reference.covariates, outcome="hours", left=0)
    reference.check(sl.partial_effects(fit).params, dict(fit.params[:-2] * reference.values["ape_scale"]))


@pytest.mark.parametrize("at_means", [False, True])
@pytest.mark.parametrize("on", ["observed", "probability", "uncensored"])
def test_partial_effects_are_slopes_with_delta_method_errors(on, at_means):
    frame = sample(60)
    fit = sl.fit_censored_regression(frame, "y ~ x + z", weights="w", **LIMITS)
    low, high, x = frame.low.fillna(-50), frame.high.fillna(50), frame[["x", "z"]].to_numpy()
    x = np.average(x, axis=0, weights=frame.w) if at_means else x

    def target(shift):
        mean, sigma = (x + shift) @ fit.estimates[:2] + fit.estimates[2], fit.estimates[3]
        a, b = (low - mean) / sigma, (high - mean) / sigma
        below, above, inner = stats.norm.cdf(a), stats.norm.sf(b), stats.truncnorm(a, b, mean, sigma).mean()
        observed = low * below + high * above + inner * (1 - below - above)
        values = {"observed": observed, "probability": 1 - below - above, "uncensored": inner}
        return np.average(values[on], weights=frame.w)

    def effects(estimates):
        return sl.partial_effects(replace(fit, estimates=estimates), on, at_means=at_means)

    found, jacobian = effects(fit.estimates), slopes(lambda values: effects(values).estimates, fit.estimates)
    np.testing.assert_allclose(found.estimates, slopes(target, np.zeros(2)), rtol=1e-6)
    np.testing.assert_allclose(found.covariance, jacobian @ fit.covariance @ jacobian.T, rtol=1e-5)


def test_partial_effects_need_the_limits():
    with pytest.raises(sl.InputError, match="left= or right="):
        sl.partial_effects(sl.fit_censored_regression(sample(), "y ~ x", censored="code"))


@pytest.mark.parametrize("reps", [100, pytest.param(2000, marks=pytest.mark.validate)])
def test_the_mirror_design_is_recovered(reps):
    limits = {"left": stats.uniform(-1, 1), "right": 1.5}
    design = sl.CensoredRegressionDesign({"x": 1.0}, 500, {"x": stats.norm()}, intercept=0.5, **limits)
    estimator = partial(sl.fit_censored_regression, formula="y ~ x", left="left", right="right")
    summary = sl.Study(design, estimators={"Tobit": estimator}).run(reps, jobs=1).summary()
    assert list(summary.failures) == [0, 0, 0]
    assert (summary.bias.abs() < 0.005 + 3.5 * summary.bias_mcse).all()
    assert (abs(summary.coverage - 0.95) < 3.5 * np.sqrt(0.95 * 0.05 / reps)).all()
