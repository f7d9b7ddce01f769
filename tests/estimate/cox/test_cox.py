import pickle

import numpy as np
import pytest
from support.reference import case, ids
from support.textbook_cox import messy_frame, repeated_rows, rows_of, spells_of, split_in_two, textbook

import simlab as sl

ALL_ROLES = {"entry": "entry", "strata": "group", "cluster": "cluster"}
each_ties = pytest.mark.parametrize("ties", ["efron", "breslow"])


def assert_same(fit, other, rtol=1e-6):
    assert fit.reason == other.reason == ""
    np.testing.assert_allclose(fit.estimates, other.estimates, rtol=rtol)
    np.testing.assert_allclose(fit.covariance, other.covariance, rtol=rtol)
    assert fit.loglik == pytest.approx(other.loglik, rel=1e-9)


@pytest.mark.parametrize("id", ids("cox_"))
def test_matches_r(id):
    reference = case(id)
    values, spells, ties = reference.values, reference.spells(), reference.spec["ties"]
    fit = sl.fit_cox(spells, ties=ties, cluster=None)
    assert fit.converged
    assert (fit.n, fit.exits) == (values["n"], values["events"])
    reference.check(fit.params, values["coef"])
    reference.check(fit.se, values["se"])
    reference.check(fit.loglik, values["loglik"])
    reference.check(fit.details["loglik_null"], values["loglik_null"])
    reference.check(fit.details["score_test"].statistic, values["score_chi2"])
    for point in values.get("baseline", []):
        reference.check(
            fit.model.cumulative_hazard(min(point["time"], fit.details["last_exit"])), point["cumhaz"]
        )
    if "se_robust" in values:
        robust = sl.fit_cox(spells, ties=ties)
        reference.check(robust.se, values["se_robust"])
        assert robust.details["clusters"] == values["n_clusters"]


@each_ties
def test_robust_errors_match_the_double_loop(ties):
    spells = spells_of(messy_frame(1), **ALL_ROLES)
    fit = sl.fit_cox(spells, ties=ties)
    _, _, information, residuals = textbook(spells, fit.estimates, ties)
    influence = np.linalg.solve(information, [np.bincount(spells.cluster, r) for r in residuals.T])
    np.testing.assert_allclose(fit.covariance, influence @ influence.T, rtol=1e-6)


@each_ties
@pytest.mark.parametrize("seed", range(3))
class TestInvariance:
    def fit(self, frame, ties, **roles):
        return sl.fit_cox(spells_of(frame, **ALL_ROLES, **roles), ties=ties)

    def test_row_order(self, seed, ties):
        frame = messy_frame(seed)
        shuffled = rows_of(frame, np.random.default_rng(seed).permutation(120))
        assert_same(self.fit(frame, ties), self.fit(shuffled, ties))

    @pytest.mark.parametrize("unit", [1e-9, 1e9])
    def test_pitfall_5_time_unit(self, seed, ties, unit):
        frame = messy_frame(seed)
        scaled = frame | {"time": frame["time"] * unit, "entry": frame["entry"] * unit}
        assert_same(self.fit(frame, ties), self.fit(scaled, ties))

    def test_covariate_shift_and_scale(self, seed, ties):
        frame = messy_frame(seed)
        moved = frame | {"x": 1e6 * frame["x"] + 3e7, "z": frame["z"] + 2020 + 1e4 * frame["group"]}
        fit, other = self.fit(frame, ties), self.fit(moved, ties)
        np.testing.assert_allclose(other.estimates * [1e6, 1], fit.estimates, rtol=1e-7)
        np.testing.assert_allclose(other.standard_errors * [1e6, 1], fit.standard_errors, rtol=1e-7)
        np.testing.assert_allclose(
            other.model.survival([2, 5], {"x": 3e7, "z": 12021}, stratum=1),
            fit.model.survival([2, 5], {"x": 0, "z": 1}, stratum=1),
            equal_nan=False,
        )

    def test_episode_splitting(self, seed, ties):
        frame = messy_frame(seed)
        assert_same(self.fit(frame, ties), self.fit(split_in_two(frame), ties, id="row"))

    def test_weights_equal_repeated_rows(self, seed, ties):
        frame = messy_frame(seed)
        weighted = self.fit(frame, ties, weights="w")
        repeated = self.fit(repeated_rows(frame), ties)
        assert_same(weighted, repeated)
        assert (weighted.n, weighted.exits) == (repeated.n, repeated.exits)
        np.testing.assert_allclose(
            *(fit.model.to_frame()["cumulative_hazard"] for fit in (weighted, repeated)), rtol=1e-6
        )


def test_quadrature_weights_give_breslows_fit():
    frame = messy_frame(1)
    small = sl.fit_cox(spells_of(frame | {"w": frame["w"] / frame["w"].sum()}, weights="w"))
    whole = sl.fit_cox(spells_of(frame, weights="w"), ties="breslow")
    np.testing.assert_allclose(small.estimates, whole.estimates, rtol=1e-7)


def test_treatment_is_a_time_varying_covariate():
    frame = messy_frame(1)
    treated = frame["z"] == 1
    fit = sl.fit_cox(
        spells_of(
            frame | {"at": np.where(treated, frame["entry"] + 1, np.nan)}, "x", entry="entry", treated_at="at"
        )
    )
    episodes = split_in_two(frame)
    episodes["treated"] = episodes["z"] * (episodes["entry"] > frame["entry"][episodes["row"]])
    assert fit.names == ("x", "treated")
    assert fit.n == 120
    assert_same(fit, sl.fit_cox(spells_of(episodes, "x + treated", entry="entry")))


def test_without_covariates_the_baseline_is_nelson_aalen():
    fit = sl.fit_cox(sl.Spells.from_frame({"t": [1, 2, 2, 4]}, time="t"))
    assert fit.converged
    assert fit.loglik == pytest.approx(-np.log(24))
    np.testing.assert_allclose(fit.model.cumulative_hazard([0.5, 1, 3, 5]), [0, 1 / 4, 1 / 4 + 2 / 3, np.nan])


def test_each_stratum_has_its_own_baseline():
    frame = {"t": [1, 2, 1, 3, 4], "s": ["a", "a", "b", "b", "b"]}
    model = pickle.loads(pickle.dumps(sl.fit_cox(sl.Spells.from_frame(frame, time="t", strata="s")))).model
    assert [model.cumulative_hazard(1, stratum=s) for s in model.strata] == pytest.approx([1 / 2, 1 / 3])
    assert model.to_frame()["stratum"].tolist() == frame["s"]
    with pytest.raises(sl.InputError, match="stratum='a'"):
        model.survival(1)


def test_pitfall_2_the_baseline_honours_delayed_entry():
    rng = np.random.default_rng(2)
    entry, x = rng.uniform(0, 2, 4000), rng.normal(size=4000)
    frame = {"entry": entry, "time": entry + rng.exponential(size=4000) / np.exp(0.5 * x), "x": x}
    model = sl.fit_cox(spells_of(frame, "x", entry="entry", event=None)).model
    np.testing.assert_allclose(model.cumulative_hazard([1, 2]), [1, 2], atol=0.25)  # three standard errors


def test_pitfall_3_a_row_is_not_at_risk_at_its_entry():
    frame = {"entry": [0, 0, 2], "time": [2, 3, 4], "event": [1, 0, 0]}
    assert sl.fit_cox(spells_of(frame, None, entry="entry")).loglik == pytest.approx(-np.log(2))


def test_pitfall_5_times_over_many_powers_of_ten_are_not_merged():
    rng = np.random.default_rng(5)
    x = rng.normal(size=500)
    time = rng.exponential(size=500) / rng.gamma(0.25, 4, 500) / np.exp(x)
    assert time.max() / time.min() > 1e10
    fit, ranked = (
        sl.fit_cox(spells_of({"time": t, "x": x}, "x", event=None))
        for t in (time, time.argsort().argsort() + 1)
    )
    assert_same(fit, ranked, rtol=1e-12)


def test_pitfall_8_the_output_counts_the_strata_that_contribute():
    rng = np.random.default_rng(8)
    pair = np.arange(200) // 2
    frame = {"time": rng.random(200), "event": pair >= 60, "x": rng.normal(size=200), "pair": pair}
    assert "40 of 100 strata contribute" in str(sl.fit_cox(spells_of(frame, "x", strata="pair")))


def test_pitfall_9_a_covariate_constant_within_strata_is_named_and_left_out():
    frame = messy_frame(9)
    spells = spells_of(frame | {"size": 0.1 * frame["group"] + 0.7}, "x + size + z", strata="group")
    fit = sl.fit_cox(spells)
    assert fit.names == ("x", "z")
    assert "constant within strata: size" in str(fit)
    assert_same(fit, sl.fit_cox(spells, formula="x + z"), rtol=1e-12)
    with pytest.raises(sl.InputError, match="size is not identified"):
        sl.fit_cox(spells, formula="size")


def test_pitfall_9_variation_in_a_stratum_without_exits_does_not_count():
    frame = messy_frame(9)
    frame |= {"event": frame["event"] & (frame["group"] > 0), "z": frame["z"] * (frame["group"] == 0)}
    assert sl.fit_cox(spells_of(frame, strata="group")).names == ("x",)


@pytest.mark.parametrize("separating", [lambda f: ~f["event"] * f["z"], lambda f: -f["time"]])
def test_pitfall_13_separation_is_named(separating):
    frame = messy_frame(13)
    frame["time"] = frame["time"] + np.arange(120) / 120
    fit = sl.fit_cox(spells_of(frame | {"culprit": separating(frame)}, "x + culprit"))
    assert not fit.converged
    assert "No finite estimate of culprit:" in fit.reason


@pytest.mark.parametrize(
    ("column", "message"),
    [
        (lambda f: 2 * f["x"] - f["z"] + 1, "culprit is collinear with x, z"),
        (lambda f: 0 * f["x"] + 0.1, "culprit is constant"),
    ],
)
def test_pitfall_13_collinearity_is_named(column, message):
    frame = messy_frame(13)
    with pytest.raises(sl.InputError, match=message):
        sl.fit_cox(spells_of(frame | {"culprit": column(frame)}, "x + z + culprit"))


@pytest.mark.parametrize("formula", ["late", "x + late"])
def test_a_function_of_time_alone_is_refused(formula):
    frame = messy_frame(1)
    episodes = split_in_two(frame | {"entry": 0 * frame["entry"]})
    with pytest.raises(sl.InputError, match="late is the same for everyone at risk"):
        sl.fit_cox(spells_of(episodes | {"late": episodes["entry"]}, formula, entry="entry"))


@pytest.mark.parametrize("x", [[5, 1, 1], [1, 1, 1]])
def test_a_flat_likelihood_is_not_a_fit(x):
    # The first row, the only one that may differ, is censored before the first exit.
    with pytest.raises(sl.InputError, match="not identified"):
        sl.fit_cox(spells_of({"time": [1, 2, 3], "event": [0, 1, 1], "x": x}, "x"))


def test_bad_options_and_data_are_refused():
    frame = messy_frame(1)
    with pytest.raises(sl.InputError, match="Did you mean 'efron'"):
        sl.fit_cox(spells_of(frame), ties="effron")
    with pytest.raises(sl.InputError, match="no exits"):
        sl.fit_cox(spells_of(frame | {"event": np.zeros(120)}))
    with pytest.raises(sl.InputError, match="exact times"):
        sl.fit_cox(sl.Spells.from_frame(frame, "x", lower="entry", upper="time"))
