from functools import partial

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from support.derivatives import check_derivatives, slopes
from support.reference import case, ids
from support.regression import assert_same_fit, check_reference

import simlab as sl
from simlab.estimate.regression.counts import Counts
from simlab.estimate.regression.linear import regression_data

KINDS = [
    {},
    {"errors": "quasi"},
    {"errors": "robust"},
    {"cluster": "g"},
    {"distribution": "negbin"},
    {"distribution": "negbin", "errors": "robust"},
    {"distribution": "negbin", "cluster": "g"},
]
negbin = partial(sl.fit_counts, distribution="negbin")


def sample(n=300, variance=0.5, level=2.0):
    rng = np.random.default_rng(1)
    x, t = rng.normal(size=n), rng.uniform(0.5, 2, n)
    v = rng.gamma(1 / variance, variance, n) if variance else 1.0
    y = rng.poisson(level * t * np.exp(0.5 * x) * v)
    return pd.DataFrame({"y": y, "x": x, "t": t, "w": rng.integers(1, 4, n), "g": np.arange(n) // 5})


def row_logliks(frame, values):
    beta, intercept, theta = values
    return stats.nbinom.logpmf(
        frame.y, 1 / theta, 1 / (1 + theta * frame.t * np.exp(intercept + beta * frame.x))
    )


@pytest.mark.parametrize("id", ids("poisson_", "negbin_"))
def test_reference(id):
    reference = case(id)
    values = reference.values
    fit = partial(sl.fit_counts, reference.frame, reference.covariates, outcome=reference.spec["y"])
    found = fit(distribution=id.split("_")[0])
    check_reference(reference, found, values)
    reference.check([found.loglik, found.n], [values["loglik"], values["n"]])
    if id.startswith("poisson"):
        reference.check(found.details, {name: values[name] for name in ("deviance", "dispersion")})
        for errors in "quasi", "robust":
            check_reference(reference, fit(errors=errors), values | {"se": values[f"se_{errors}"]})


def test_derivatives():
    counts = Counts.of(
        regression_data(sample(30), "y ~ x", None, None, exposure="t", weights="w"), whole=True
    )
    check_derivatives(counts.poisson, np.array([0.3, -0.2]))
    check_derivatives(counts.negative_binomial, np.array([0.3, -0.2, 0.4]))


def test_exposure_by_hand():
    fit = sl.fit_counts({"y": [1, 5], "t": [1, 2]}, "y ~ 1", exposure="t")
    np.testing.assert_allclose([*fit.estimates, *fit.standard_errors], [np.log(6 / 3), np.sqrt(1 / 6)])


def test_the_negative_binomial_and_its_robust_errors_against_scipy():
    frame = sample()
    plain, robust = (negbin(frame, "y ~ x", exposure="t", cluster=cluster) for cluster in (None, "g"))
    assert plain.loglik == pytest.approx(row_logliks(frame, plain.estimates).sum())
    scores = pd.DataFrame(slopes(partial(row_logliks, frame), plain.estimates)).groupby(frame.g).sum()
    influence = scores.to_numpy() @ plain.covariance
    np.testing.assert_allclose(robust.covariance, influence.T @ influence, rtol=1e-5)


@pytest.mark.parametrize("options", KINDS)
def test_weights_order_and_units(options):
    frame, fit = sample(), partial(sl.fit_counts, formula="y ~ x", exposure="t", **options)
    expected = fit(frame.loc[frame.index.repeat(frame.w)])
    assert_same_fit(fit(frame.sample(frac=1, random_state=1), weights="w"), expected)
    moved = fit(frame.assign(x=(frame.x + 2000) * 1e6, t=frame.t * 1e-9), weights="w")
    np.testing.assert_allclose(moved.to_frame().z["x"], expected.to_frame().z["x"], rtol=1e-6)
    np.testing.assert_allclose(
        [moved.params["x"] * 1e6, moved.loglik], [expected.params["x"], expected.loglik]
    )


@pytest.mark.parametrize(("variance", "level"), [(20, 2), (0.5, 1e8), (1e-6, 1e7), (0.01, 100), (2, 0.05)])
def test_extreme_variances_and_counts(variance, level):
    fit = negbin(sample(3000, variance, level), "y ~ x", exposure="t")
    assert fit.converged
    assert (abs(fit.estimates - [0.5, np.log(level), variance]) < 4 * fit.standard_errors).all()
    assert fit.se["frailty.variance"] < variance


def test_pitfall_6_underdispersed_counts_give_the_poisson_fit_on_the_boundary():
    frame = sample()
    frame["y"] = np.random.default_rng(1).binomial(4, 0.5, len(frame))
    fit, poisson = negbin(frame, "y ~ x"), sl.fit_counts(frame, "y ~ x")
    assert fit.converged
    assert "boundary" in fit.notes[0]
    np.testing.assert_array_equal(fit.estimates, [*poisson.estimates, 0])
    assert fit.loglik == poisson.loglik
    assert np.isfinite(fit.limits()).all()
    assert fit.details["frailty_test"].p_value == sl.lr_test(poisson, fit).p_value == 1


def test_a_higher_maximum_inside_beats_one_on_the_boundary():
    # Poisson fits the one large count exactly, so the slope at θ = 0 is negative.
    frame = pd.DataFrame({"y": [0] * 8 + [9, 12, 1000], "x": [0] * 10 + [1], "t": 1.0})
    assert ((frame.y - frame.groupby("x").y.transform("mean")) ** 2 - frame.y).sum() < 0
    fit = negbin(frame, "y ~ x")
    assert fit.loglik > sl.fit_counts(frame, "y ~ x").loglik + 5
    np.testing.assert_allclose(
        slopes(lambda values: row_logliks(frame, values).sum(), fit.estimates), 0, atol=1e-5
    )


@pytest.mark.parametrize("options", KINDS)
def test_pitfall_13_separation_and_collinearity_are_named(options):
    frame = sample()
    frame = frame.assign(never=(frame.y == 0) & (frame.g < 30), double=2 * frame.x)
    assert "of never:" in sl.fit_counts(frame, "y ~ x + never", **options).reason
    with pytest.raises(sl.InputError, match="double is collinear with x"):
        sl.fit_counts(frame, "y ~ x + double", **options)


@pytest.mark.parametrize(
    ("changes", "options", "message"),
    [
        ({"y": -1}, {}, "negative"),
        ({"y": 0}, {}, "Every count is zero"),
        ({"y": 1.5}, {}, "whole"),
        ({"t": 0}, {"exposure": "t"}, "exposure is not above zero"),
        ({}, {"errors": "quasi", "cluster": "g"}, "Quasi"),
        ({}, {"errors": "robsut"}, "Did you mean 'robust'"),
        ({"g": 1}, {"cluster": "g"}, "two clusters"),
    ],
)
def test_mistakes_are_named(changes, options, message):
    with pytest.raises(sl.InputError, match=message):
        sl.fit_counts(sample().assign(**changes), "y ~ x", **options)


def test_robust_errors_need_no_whole_counts():
    frame, fit = sample(), partial(sl.fit_counts, formula="y ~ x", errors="robust")
    np.testing.assert_allclose(fit(frame.assign(y=frame.y / 7)).covariance, fit(frame).covariance, rtol=1e-6)


def test_the_overdispersion_test_by_hand_and_with_weights():
    # μ = 2 and h = 1/4, so z = (48 - 8 + 2) / √32.
    test = sl.overdispersion_test({"y": [0, 8], "w": [3, 1]}, "y ~ 1", weights="w")
    assert test.statistic == pytest.approx(42 / np.sqrt(32))
    assert test.p_value == pytest.approx(stats.norm.sf(test.statistic), rel=1e-6, abs=0)


@pytest.mark.parametrize("reps", [100, pytest.param(2000, marks=pytest.mark.validate)])
def test_the_mirror_designs_are_recovered_and_the_tests_hold_their_size(reps):
    def design(variance):
        return sl.CountDesign(
            {"x": 0.5}, 500, {"x": stats.norm()}, variance=variance, exposure=stats.uniform(1, 2)
        )

    model = {"formula": "y ~ x", "exposure": "exposure"}
    estimators = {
        "robust": partial(sl.fit_counts, errors="robust", **model),
        "negbin": partial(negbin, **model),
        "score": partial(sl.overdispersion_test, **model),
    }
    summary = sl.Study(design, {"variance": [0, 0.5]}, estimators).run(reps, jobs=1).summary()
    noise = 3.5 * np.sqrt(0.95 * 0.05 / reps)
    assert not summary.failures.any()
    fits = summary.query("estimator != 'score' and truth != 0 or parameter == 'intercept'")
    assert len(fits) == 9
    assert (fits.bias.abs() < 0.005 + 3.5 * fits.bias_mcse).all()
    assert (abs(fits.coverage - 0.95) < noise + 0.01).all()  # robust errors run a little small at this n
    size, power = summary.query("estimator == 'score'").rejection
    assert abs(size - 0.05) < noise
    assert power > 0.99
