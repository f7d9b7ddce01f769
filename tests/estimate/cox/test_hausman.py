from dataclasses import replace

import numpy as np
import pytest
from support.reference import case, ids
from support.textbook_cox import (
    clustered,
    messy_frame,
    repeated_rows,
    restatements,
    spells_of,
)

import simlab as sl
from simlab.estimate.cox.cox import solve_cox
from simlab.estimate.cox.draws import CoxDraws
from simlab.estimate.cox.hausman import _within
from simlab.estimate.risk_sets import risk_sets

NULL_DESIGNS = [(4, 50), (10, 20), (50, 4), (250, 2)]


def rejection_rates(reps, clusters, size, **options):
    """Of the default and the textbook test, at 5%."""
    rng = np.random.default_rng([clusters, size])
    tests = [sl.hausman_test(clustered(rng, clusters, size, **options)) for _ in range(reps)]
    return np.mean(
        [[test.p_value <= 0.05, test.details["textbook"].p_value <= 0.05] for test in tests], axis=0
    )


@pytest.mark.parametrize("id", ids("hausman_"))
def test_textbook_statistic_matches_r(id):
    reference = case(id)
    values, test = reference.values, sl.hausman_test(reference.spells(), ties="breslow")
    textbook = test.details["textbook"]
    reference.check(
        [textbook.statistic, textbook.df, textbook.p_value], [values["chi2"], values["df"], values["p"]]
    )
    assert bool(textbook.notes) == (values["min_eigenvalue"] < 0)
    for kind, roles in (("stratified", {}), ("pooled", {"strata": None})):
        fit = sl.fit_cox(reference.spells(**roles), ties="breslow")
        reference.check(test.details[kind], values[kind]["coef"])
        reference.check(fit.se, values[kind]["se"])
        reference.check(fit.loglik, values[kind]["loglik"])


def test_information_within_clusters_follows_its_definition():
    spells = spells_of(messy_frame(1), entry="entry", strata="cluster", weights="w")
    pooled = solve_cox(replace(spells, strata=None), "breslow")
    pooled.likelihood(pooled.optimum.theta)
    z, expected = spells.x * pooled.likelihood.unit, 0.0
    for t, weight in zip(spells.time[spells.event], spells.weights[spells.event], strict=True):
        risk = spells.weights * np.exp(spells.x @ pooled.beta) * ((spells.entry < t) & (t <= spells.time))
        for cluster in np.unique(spells.strata[risk > 0]):
            own = risk * (spells.strata == cluster)
            gap = z - own @ z / own.sum()
            expected += weight * (gap.T * own) @ gap / risk.sum()
    np.testing.assert_allclose(_within(spells.x, pooled.likelihood, risk_sets(spells)), expected, rtol=1e-9)


def test_agrees_with_the_textbook_test_in_a_large_sample():
    test = sl.hausman_test(clustered(np.random.default_rng(1), 50_000, 2))
    # The two estimate the contrast's variance differently, and so agree only in the limit.
    assert test.statistic == pytest.approx(test.details["textbook"].statistic, rel=0.05)


@pytest.mark.parametrize("seed", range(2))
def test_invariances(seed):
    def statistic(frame, **roles):
        return sl.hausman_test(spells_of(frame, entry="entry", cluster="cluster", **roles), draws=0).statistic

    frame = messy_frame(seed)
    for changed in restatements(frame, seed):
        assert statistic(changed) == pytest.approx(statistic(frame), rel=1e-5)
    repeated = repeated_rows(frame)
    assert statistic(frame, weights="w") == pytest.approx(statistic(repeated), rel=1e-5)


def test_pitfall_9_a_covariate_constant_within_clusters_is_left_out_of_the_contrast():
    frame = messy_frame(9)
    spells = spells_of(frame | {"size": np.sqrt(frame["cluster"])}, "size + x + z", cluster="cluster")
    test, without = sl.hausman_test(spells, draws=0), sl.hausman_test(spells, formula="x + z", draws=0)
    assert test.df == test.details["textbook"].df == 2
    assert "constant within strata: size" in str(test)
    assert test.details["stratified"] == pytest.approx(without.details["stratified"])
    assert "size" in test.details["pooled"]


def test_strata_come_before_clusters():
    spells = spells_of(messy_frame(1), strata="group", cluster="cluster")
    assert "3 of 3 strata" in str(sl.hausman_test(spells, draws=0))


def test_draws_are_reproducible_and_used_only_where_needed():
    rng = np.random.default_rng(1)
    spells = clustered(rng, 50, 4)
    assert sl.hausman_test(spells).details["draws"] == 0
    assert sl.hausman_test(clustered(rng, 15, 2)).details["draws"] == 199
    assert sl.hausman_test(clustered(rng, 50, 4, width=0.5)).details["draws"] == 199
    assert len({sl.hausman_test(spells, draws=49).p_value for _ in range(2)}) == 1
    assert len({sl.hausman_test(spells, draws=49, rng=seed).p_value for seed in range(4)}) > 1
    # A p-value from 399 draws has a standard error of up to 0.025.
    assert sl.hausman_test(spells, draws=399).p_value == pytest.approx(
        sl.hausman_test(spells).p_value, abs=0.08
    )


def test_draws_reproduce_the_fit_the_entry_and_the_censoring():
    rng = np.random.default_rng(1)
    entry, x, end = rng.random(20_000), rng.normal(size=20_000), rng.exponential(size=20_000)
    length = rng.exponential(size=20_000) / np.exp(x)
    frame = {"entry": entry, "time": entry + np.minimum(length, end), "event": length < end, "x": x}
    spells = spells_of(frame, "x", entry="entry")
    drawn = CoxDraws.from_fit(spells, solve_cox(spells, "efron").likelihood).draw(rng)
    assert (drawn.time > entry).all()
    assert np.corrcoef(drawn.time - entry, spells.time - entry)[0, 1] < 0.7
    # The tolerances are about four standard errors.
    assert drawn.event.mean() == pytest.approx(0.5, abs=0.02)
    assert (drawn.time - entry).mean() == pytest.approx(0.5, abs=0.02)
    assert sl.fit_cox(drawn).estimates[0] == pytest.approx(1, abs=0.07)


def test_a_stratified_fit_that_separates_still_gives_a_test():
    frame = messy_frame(1)
    frame["time"] = frame["time"] + np.arange(120) / 120
    spells = spells_of(frame | {"x": 5 * frame["cluster"] - np.log(frame["time"])}, "x", cluster="cluster")
    test = sl.hausman_test(spells, draws=0)
    assert test.p_value < 0.001
    assert "did not converge" in str(test)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"cluster": None}, "two groups or more"),
        ({"formula": None}, "needs a covariate"),
        ({"draws": -1}, "whole number"),
        ({"draws": 9, "weights": "fraction"}, "fractional weights"),
        ({"cluster": "row"}, "not identified"),
    ],
)
def test_refusals(options, message):
    frame = messy_frame(1)
    with pytest.raises(sl.InputError, match=message):
        sl.hausman_test(spells_of(frame | {"fraction": frame["w"] / 2}, cluster="cluster"), **options)


def test_size_and_power_in_brief():
    assert rejection_rates(400, 4, 50)[0] < 0.085  # 5% and three standard errors; the textbook test has 14%
    default, textbook = rejection_rates(200, 50, 4, variance=0.5)
    assert default > textbook > 0.15


@pytest.mark.validate
@pytest.mark.parametrize(
    "options", [{}, {"entry": 2.0}, {"follow_up": 0.5}], ids=["plain", "late", "censored"]
)
@pytest.mark.parametrize(("clusters", "size"), NULL_DESIGNS)
def test_size(clusters, size, options):
    assert 0.03 <= rejection_rates(2000, clusters, size, **options)[0] <= 0.07  # four standard errors


@pytest.mark.validate
@pytest.mark.parametrize(("clusters", "size"), [(50, 4), (250, 2)])
def test_power_is_no_less_than_the_textbook_tests(clusters, size):
    default, textbook = rejection_rates(2000, clusters, size, variance=0.5)
    assert default >= textbook


@pytest.mark.validate
@pytest.mark.parametrize(
    ("clusters", "size", "width"), [(20, 2, 0), (50, 4, 0.5)], ids=["few exits", "coarse times"]
)
def test_size_by_resampling_where_chi_squared_fails(clusters, size, width):
    rng = np.random.default_rng(1)
    p_values = [
        sl.hausman_test(clustered(rng, clusters, size, width=width), draws=19).p_value for _ in range(1500)
    ]
    assert 0.03 <= np.mean(np.array(p_values) <= 0.05) <= 0.07
