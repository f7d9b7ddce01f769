from functools import partial

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from support.reference import CASES, case, ids
from support.regression import assert_same_fit, check_reference

import simlab as sl

DISTRIBUTIONS = ["weibull", "loglogistic", "lognormal"]
each_distribution = pytest.mark.parametrize("distribution", DISTRIBUTIONS)


def sample():
    rng, n = np.random.default_rng(1), 200
    x, entry = rng.normal(size=n), rng.uniform(0, 0.5, n) * rng.integers(0, 2, n)
    t, limit = entry + np.exp(0.5 * x + 0.8 * rng.normal(size=n)), entry + rng.exponential(3, n)
    columns = {"t": np.minimum(t, limit), "d": t < limit, "entry": entry, "x": x}
    return pd.DataFrame(columns | {"w": rng.integers(1, 4, n), "g": np.arange(n) // 4, "id": np.arange(n)})


def fit(frame, distribution="lognormal", formula="x", **roles):
    roles = {"time": "t", "event": "d", "entry": "entry"} | roles
    return sl.fit_aft(sl.Spells.from_frame(frame, formula, **roles), distribution)


def fit_bounds(frame, distribution, **roles):
    return fit(frame, distribution, time=None, event=None, lower="lower", upper="upper", **roles)


@pytest.mark.parametrize(
    "id",
    [*ids("loglogistic_", "lognormal_"), *(id for id in ids("weibull_") if "aft" in CASES[id]["values"])],
)
def test_reference(id):
    reference, distribution = case(id), id.split("_")[0]
    values, spells = reference.values, reference.spells()
    found = sl.fit_aft(spells, distribution)
    check_reference(reference, found, values.get("aft", values))
    reference.check([found.loglik, found.n], [values["loglik"], values["n"]])
    if "lr_chi2" in values:
        reference.check(found.details["loglik_logtime"], values["loglik_logtime"])
        reference.check(
            sl.lr_test(sl.fit_aft(spells, distribution, formula=None), found).statistic, values["lr_chi2"]
        )
    if distribution == "weibull":
        ph = found.model.to_ph()
        forms = {**ph.beta, "const": np.log(ph.baseline.rate), "log_shape": np.log(ph.baseline.shape)}
        reference.check(forms, values["coef"])


@each_distribution
def test_row_order_weights_and_episodes_change_nothing(distribution):
    frame = sample()
    for roles in {}, {"cluster": "g"}:
        expected = fit(frame.loc[frame.index.repeat(frame.w)], distribution, **roles)
        assert_same_fit(
            fit(frame.sample(frac=1, random_state=1), distribution, weights="w", **roles), expected
        )
        middle = (frame.entry + frame.t) / 2
        episodes = pd.concat([frame.assign(t=middle, d=False), frame.assign(entry=middle)])
        assert_same_fit(fit(episodes, distribution, weights="w", id="id", **roles), expected)


@each_distribution
@pytest.mark.parametrize("unit", [1e-9, 1e9])
def test_units_and_origins_only_move_the_intercept(distribution, unit):
    frame = sample()
    plain = fit(frame, distribution)
    moved = fit(
        frame.assign(t=frame.t * unit, entry=frame.entry * unit, x=(frame.x + 2000) * unit), distribution
    )
    beta, intercept, sigma = plain.estimates
    np.testing.assert_allclose(moved.estimates, [beta / unit, intercept + np.log(unit) - 2000 * beta, sigma])
    np.testing.assert_allclose(
        moved.standard_errors[[0, 2]] * [unit, 1], plain.standard_errors[[0, 2]], rtol=1e-6
    )
    assert moved.loglik == pytest.approx(plain.loglik - plain.exits * np.log(unit))


@each_distribution
def test_the_loglik_of_mixed_rows_is_that_of_the_fitted_model(distribution):
    frame = sample()
    kind = frame.id % 3  # exact, rounded to whole periods (left-censored in the first), and right-censored
    frame["lower"] = np.where(kind == 1, np.floor(frame.t), frame.t)
    frame["upper"] = np.choose(kind, [frame.t, np.ceil(frame.t), np.nan])
    found = fit_bounds(frame, distribution)
    survival = partial(found.model.survival, x=frame)
    between = survival(np.maximum(frame.lower, frame.entry)) - survival(frame.upper.fillna(np.inf))
    likelihood = np.where(kind == 0, survival(frame.t) * found.model.hazard(frame.t, frame), between)
    assert found.loglik == pytest.approx(np.log(likelihood / survival(frame.entry)).sum(), rel=1e-10)


@each_distribution
@pytest.mark.parametrize("width", [1e-4, 2e-5, 1e-8, 1e-12])
def test_narrow_intervals_give_the_fit_of_exact_times(distribution, width):
    frame = sample().assign(d=True)
    frame = frame.assign(lower=frame.t * (1 - width), upper=frame.t * (1 + width))
    exact, found = fit(frame, distribution, entry=None), fit_bounds(frame, distribution, entry=None)
    assert found.converged
    np.testing.assert_allclose(found.estimates, exact.estimates, atol=1e-6)
    # Rounding leaves the narrowest widths about four digits.
    assert found.loglik == pytest.approx(exact.loglik + np.log(frame.upper - frame.lower).sum(), rel=1e-4)


def test_weibull_with_entry_and_clusters_is_fit_ph_in_other_terms():
    spells = sl.Spells.from_frame(sample(), "x", time="t", event="d", entry="entry", cluster="g")
    aft, ph = sl.fit_aft(spells, "weibull"), sl.fit_ph(spells, baseline="weibull")
    assert aft.loglik == pytest.approx(ph.loglik)
    assert aft.model.to_ph().beta["x"] == pytest.approx(ph.params["x"])
    assert aft.se["sigma"] / aft.params["sigma"] ** 2 == pytest.approx(ph.se["baseline.shape"], rel=1e-5)


def test_cluster_errors_match_survreg():
    # survreg(Surv(time, status) ~ age + I(sex == 2), kidney, dist = "loglogistic", cluster = id), R survival
    found = sl.fit_aft(case("weibull_kidney").spells(cluster="id"), "loglogistic")
    errors = found.standard_errors / [1, 1, 1, found.params["sigma"]]
    np.testing.assert_allclose(errors, [0.00822137, 0.3725979, 0.3906428, 0.09769949], rtol=1e-6)


@each_distribution
def test_pitfall_13_separation_and_collinearity_are_named(distribution):
    frame = sample()
    frame = frame.assign(stayer=~frame.d & (frame.id < 100), double=2 * frame.x + 1, one=1.0)
    found = fit(frame, distribution, "x + stayer", entry=None)
    assert not found.converged
    assert "of stayer:" in found.reason
    with pytest.raises(sl.InputError, match="double is collinear with x"):
        fit(frame, distribution, "x + double")
    with pytest.raises(sl.InputError, match="one is constant"):
        fit(frame, distribution, "x + one")


@each_distribution
def test_one_exit_after_all_censoring_has_no_sigma(distribution):
    found = fit({"t": [1.0, 2, 3, 4], "d": [0, 0, 0, 1]}, distribution, None, entry=None)
    assert not found.converged


def test_what_cannot_be_honoured_is_refused():
    frame = sample()
    for roles, message in [
        ({"strata": "g"}, "strata"),
        ({"treated_at": "x2"}, "treated does not"),
        ({"sampling": sl.Stock(observed="elapsed"), "entry": None, "event": None}, "only the elapsed"),
    ]:
        with pytest.raises(sl.InputError, match=message):
            fit(frame.assign(x2=frame.x**2), **roles)
    middle = (frame.entry + frame.t) / 2
    with pytest.raises(sl.InputError, match="x does not"):
        fit(pd.concat([frame.assign(t=middle, d=False), frame.assign(entry=middle, x=0.0)]), id="id")
    with pytest.raises(sl.InputError, match="Did you mean 'lognormal'"):
        fit(frame, "log-normal")
    with pytest.raises(sl.InputError, match="constant"):
        fit(frame.assign(t=2.0))
    with pytest.raises(sl.InputError, match="called 'sigma'"):
        fit(frame.assign(sigma=frame.x), formula="sigma")


OBSERVATIONS = {
    "censored": {"censoring": sl.CensorShare(0.4)},
    "late": {"entry": stats.uniform(0, 1)},
    "stock": {"sampling": sl.Stock()},
    "visits": {"grouping": sl.Visits(every=1.0), "censoring": sl.CensorAt(6.0)},
}


def mirror(distribution, observation, n):
    model = sl.AFT(distribution, {"x": 0.5}, intercept=0.3, sigma=0.4)
    return sl.Design(model, n=n, covariates={"x": stats.norm()}, **OBSERVATIONS[observation])


@each_distribution
@pytest.mark.parametrize("observation", OBSERVATIONS)
def test_the_mirror_design_is_recovered(distribution, observation):
    design = mirror(distribution, observation, 5000)
    found = sl.fit_aft(design.simulate(1), distribution)
    truth = pd.Series(design.truth)[list(found.names)]
    assert (abs(found.params - truth) < 4 * found.se).all()
    assert (found.se < 0.05).all()


@pytest.mark.validate
@each_distribution
@pytest.mark.parametrize("observation", OBSERVATIONS)
def test_no_bias_and_nominal_coverage(distribution, observation):
    estimators = {"AFT": partial(sl.fit_aft, distribution=distribution)}
    summary = (
        sl.Study(mirror(distribution, observation, 500), estimators=estimators).run(1000, jobs=1).summary()
    )
    assert len(summary) == 3
    assert (summary.failures <= 10).all()
    assert (summary.bias.abs() < 0.25 * summary.empirical_se).all()
    assert summary.coverage.between(0.92, 0.975).all()  # 3.6 Monte Carlo errors and more, for 36 checks
