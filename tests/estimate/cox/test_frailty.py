from functools import partial

import numpy as np
import pytest
from scipy.special import gammaln
from support.derivatives import slopes
from support.reference import case
from support.textbook_cox import clustered, messy_frame, repeated_rows, rows_of, spells_of, split_in_two

import simlab as sl

# From R survival 3.5-3: coxph(... + frailty(id, theta = θ, sparse = FALSE), eps = 1e-13), with its marginal
# log-likelihood history[[1]]$c.loglik maximised over θ by optimize(). The standard error of θ is from that
# profile's second difference at a step of 0.001, which sets the tolerance.
FROM_R = [  # case, formula, ties, (β₁, β₂, θ), log-likelihood, standard error of θ
    ("cox_kidney_cluster", "age + female", "breslow",
        (0.005463502902, -1.556392547, 0.3973133742), -182.0533589, 0.2347433474),
    ("cox_kidney_cluster", "age + female", "efron",
        (0.005222320356, -1.583233802, 0.4077695984), -181.6386265, 0.2380606648),
    ("cox_retinopathy_cluster", "trt + risk", "efron",
        (-0.9057056653, 0.1669973045, 0.7978992028), -847.9088842, 0.3062653923),
]  # fmt: skip


def fit_frailty(frame, **roles):
    return sl.fit_cox(spells_of(frame, **roles), frailty="gamma")


def from_the_start(seed):
    frame = messy_frame(seed)
    return frame | {"time": frame["length"], "entry": np.zeros(120)}


def assert_same(fit, other, units=1.0):
    assert fit.reason == other.reason == ""
    assert not fit.details["boundary"]
    np.testing.assert_allclose(fit.estimates, other.estimates * units, rtol=1e-5)
    np.testing.assert_allclose(fit.standard_errors, other.standard_errors * units, rtol=1e-5)
    assert fit.loglik == pytest.approx(other.loglik)


@pytest.mark.parametrize(("id", "formula", "ties", "estimates", "loglik", "se"), FROM_R)
def test_matches_r(id, formula, ties, estimates, loglik, se):
    fit = sl.fit_cox(case(id).spells(), formula=formula, ties=ties, frailty="gamma")
    np.testing.assert_allclose(fit.estimates, estimates, rtol=1e-6)
    assert fit.loglik == pytest.approx(loglik, abs=1e-6)
    assert fit.se["frailty.variance"] == pytest.approx(se, rel=1e-5)


def test_is_the_maximum_of_the_full_likelihood_and_has_its_standard_errors():
    spells = clustered(np.random.default_rng(1), 12, 3, variance=2.0, beta=[0.5])
    fit = sl.fit_cox(spells, frailty="gamma")
    baseline, x = fit.model.to_frame(), spells.x[:, 0]
    at_risk = baseline["time"].to_numpy() <= spells.time[:, None]
    exits = np.bincount(spells.cluster, spells.event)

    def loglik(point):  # β, θ and the log of every step of the baseline
        beta, theta, steps = point[0], point[1], point[2:]
        h = np.bincount(spells.cluster, np.exp(beta * x) * (at_risk @ np.exp(steps)))
        frailty = gammaln(1 / theta + exits) - gammaln(1 / theta) + exits * np.log(theta)
        return (
            steps.sum()
            + beta * x @ spells.event
            + (frailty - (1 / theta + exits) * np.log1p(theta * h)).sum()
        )

    point = np.append(fit.estimates, np.log(np.diff(baseline["cumulative_hazard"], prepend=0)))
    score = partial(slopes, loglik, step=1e-3)  # second differences need a wide step, and are good to 1e-3
    np.testing.assert_allclose(score(point), 0, atol=1e-5)
    hessian = slopes(score, point, step=1e-3)
    np.testing.assert_allclose(fit.covariance, np.linalg.inv(-hessian)[:2, :2], rtol=1e-3)
    assert fit.loglik == pytest.approx(loglik(point) + exits.sum())  # a partial likelihood omits -Σ D
    h = baseline["cumulative_hazard"][3] * np.exp(point[0])
    assert fit.model.survival(baseline["time"][3], {"x1": 1}) == pytest.approx(
        (1 + point[1] * h) ** (-1 / point[1])
    )


@pytest.mark.parametrize("seed", range(2))
def test_invariances(seed):
    frame, roles = from_the_start(seed), {"cluster": "cluster", "strata": "group"}
    fit = fit_frailty(frame, **roles)
    assert_same(fit, fit_frailty(rows_of(frame, np.random.default_rng(seed).permutation(120)), **roles))
    assert_same(fit, fit_frailty(frame | {"time": frame["time"] * 1e-9}, **roles))
    assert_same(
        fit, fit_frailty(frame | {"x": 1e6 * frame["x"], "z": frame["z"] + 2020}, **roles), [1e6, 1, 1]
    )
    assert_same(fit, fit_frailty(split_in_two(frame), entry="entry", id="row", **roles))


@pytest.mark.parametrize("cluster", ["cluster", None])
def test_weights_equal_repeated_rows(cluster):
    rng = np.random.default_rng(1)
    frame = clustered(rng, 150, 2, variance=2.0, beta=[1.5]).source | {"w": rng.integers(1, 4, 300)}
    repeated = repeated_rows(frame)
    options = {"formula": "x1", "cluster": cluster}
    assert_same(fit_frailty(frame, weights="w", **options), fit_frailty(repeated, **options))


def test_pitfall_6_without_frailty_the_fit_is_plain_cox_on_the_boundary():
    rng = np.random.default_rng(6)
    samples = [clustered(rng, 100, 2) for _ in range(20)]
    fits = [(sl.fit_cox(spells, frailty="gamma"), sl.fit_cox(spells, cluster=None)) for spells in samples]
    assert all(fit.converged and np.isfinite(fit.limits()).all() for fit, _ in fits)
    on_boundary = [(fit, plain) for fit, plain in fits if fit.details["boundary"]]
    assert 5 <= len(on_boundary) <= 18  # a little over half
    for fit, plain in on_boundary:
        assert fit.estimates.tolist() == [*plain.estimates, 0]
        assert fit.loglik == plain.loglik
        assert fit.se["frailty.variance"] > 0
        assert fit.details["frailty_test"].p_value >= 0.5
        assert "on its boundary" in str(fit)


@pytest.mark.parametrize(("clusters", "size", "variance"), [(500, 2, 20.0), (8, 10_000, 1.0), (1000, 1, 1.0)])
def test_hard_samples(clusters, size, variance):
    spells = clustered(np.random.default_rng(1), clusters, size, variance, beta=[1.0])
    fit = sl.fit_cox(spells, frailty="gamma")
    assert fit.converged
    assert (abs(fit.estimates - [1.0, variance]) < 3.5 * fit.standard_errors).all()


@pytest.mark.parametrize(
    ("roles", "message"),
    [
        ({"entry": "entry", "cluster": "cluster"}, "delayed entry"),
        ({"strata": "cluster", "cluster": "cluster"}, "absorbs its frailty"),
        ({"formula": None}, "identified only by"),
    ],
)
def test_refusals(roles, message):
    with pytest.raises(sl.InputError, match=message):
        fit_frailty(messy_frame(1), **roles)


@pytest.mark.parametrize("reps", [30, pytest.param(500, marks=pytest.mark.validate)])
def test_recovers_the_truth_on_its_mirror_design(reps):
    rng, truth = np.random.default_rng(1), np.array([1.0, -0.5, 1.0])
    fits = [sl.fit_cox(clustered(rng, 750, 2, 1.0, beta=truth[:2]), frailty="gamma") for _ in range(reps)]
    assert np.mean([fit.converged for fit in fits]) >= 0.99
    estimates, (lower, upper) = (
        np.array([fit.estimates for fit in fits]),
        np.stack([fit.limits() for fit in fits], 1),
    )
    assert (abs(estimates.mean(axis=0) - truth) < 3 * estimates.std(axis=0) / np.sqrt(reps)).all()
    coverage = ((lower < truth) & (truth < upper)).mean(axis=0)
    assert (abs(coverage - 0.95) < 3 * np.sqrt(0.95 * 0.05 / reps)).all()
