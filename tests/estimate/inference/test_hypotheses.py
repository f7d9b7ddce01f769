from dataclasses import replace
from functools import partial

import numpy as np
import pytest
from scipy import stats
from support.reference import dataset, recid

import simlab as sl

weibull = partial(sl.fit_ph, baseline="weibull")
exponential = partial(sl.fit_ph, baseline="exponential")
piecewise = partial(sl.fit_ph, baseline="piecewise")


@pytest.mark.parametrize(
    ("small", "large", "df"),
    [
        (partial(sl.fit_cox, formula=None), sl.fit_cox, 2),
        (exponential, weibull, 1),
        (exponential, partial(sl.fit_aft, distribution="weibull"), 1),
        (exponential, partial(piecewise, cuts=[10, 30]), 2),
        (partial(piecewise, cuts=[10]), partial(piecewise, cuts=[10, 30]), 1),
        (partial(sl.fit_mph, formula="age"), sl.fit_mph, 1),
        (partial(weibull, formula="age"), partial(sl.fit_mph, frailty="points", points=1), 1),
        (
            partial(sl.fit_grouped, baseline="weibull", formula="age"),
            partial(sl.fit_grouped, baseline="weibull"),
            1,
        ),
        (partial(sl.fit_grouped, baseline="weibull"), sl.fit_grouped, 72),  # 74 months have an exit
    ],
)
def test_nested_fits_in_either_order(small, large, df):
    small, large = small(recid()), large(recid())
    test = sl.lr_test(large, small)
    assert test.df == df
    assert test.statistic == pytest.approx(2 * (large.loglik - small.loglik))
    assert test.p_value == pytest.approx(stats.chi2.sf(test.statistic, test.df), rel=1e-6, abs=0)
    assert str(sl.lr_test(small, large)) == str(test)


@pytest.mark.parametrize("frailty", ["gamma", "lognormal"])
def test_a_frailty_variance_is_tested_on_its_boundary(frailty):
    full = sl.fit_mph(recid(), baseline="exponential", frailty=frailty)
    alone, with_priors = (sl.lr_test(exponential(spells), full) for spells in (recid(), recid("age")))
    assert alone.p_value == pytest.approx(stats.chi2.sf(alone.statistic, 1) / 2, rel=1e-6, abs=0)
    assert alone.p_value == pytest.approx(full.details["frailty_test"].p_value, rel=1e-5, abs=0)
    assert with_priors.p_value == pytest.approx(
        stats.chi2.sf(with_priors.statistic, [1, 2]).mean(), rel=1e-6, abs=0
    )


def test_nesting_that_does_not_show_must_be_vouched_for():
    constant, by_period = sl.fit_cox(recid()), sl.fit_cox(sl.effects_by_period(recid(), [12]))
    with pytest.raises(sl.InputError, match="lacks priors, age"):
        sl.lr_test(constant, by_period)
    assert sl.lr_test(constant, by_period, nested=True).df == 2


@pytest.mark.parametrize(
    ("first", "second", "message"),
    [
        (sl.fit_cox, weibull, "different likelihoods"),
        (sl.fit_cox, partial(sl.fit_cox, formula="age", strata="black"), "different likelihoods"),
        (sl.fit_cox, partial(sl.fit_cox, formula="age", ties="breslow"), "different likelihoods"),
        (exponential, partial(sl.fit_grouped, baseline="weibull"), "different likelihoods"),
        (weibull, partial(weibull, formula="priors + age + gaps"), "different data"),
        (exponential, partial(weibull, time="years"), "different data"),
        (partial(exponential, cluster="follow"), partial(weibull, cluster="follow"), "robust"),
        (weibull, partial(sl.fit_mph, frailty="points", points=2), "mass points"),
        (weibull, sl.fit_aft, "Both fits have 4"),
        (exponential, sl.fit_aft, "baseline"),
        (partial(piecewise, cuts=[20]), partial(piecewise, cuts=[10, 30]), "baseline"),
        (
            partial(sl.fit_mph, baseline="exponential", formula="age"),
            partial(sl.fit_mph, baseline="exponential", frailty="lognormal"),
            "lacks frailty.variance",
        ),
        (partial(sl.fit_mph, formula="age"), partial(sl.fit_mph, cluster="follow"), "shared in one"),
        (partial(sl.fit_grouped, formula="age", link="logit"), sl.fit_grouped, "baseline"),
        (exponential, lambda spells: replace(weibull(spells), reason="Why."), "converged"),
        (exponential, lambda spells: replace(weibull(spells), loglik=-1e4), "lower likelihood"),
    ],
)
def test_pairs_that_are_refused(first, second, message):
    fits = first(recid()), second(recid())
    with pytest.raises(sl.InputError, match=message):
        sl.lr_test(*fits)


def test_wald_by_hand():
    fit = weibull(recid())
    b, v = fit.params, fit.cov
    assert sl.wald_test(fit, "age").p_value == pytest.approx(fit.to_frame().p_value["age"], rel=1e-6, abs=0)
    assert sl.wald_test(fit, "baseline.shape = 1").statistic == pytest.approx(
        ((b["baseline.shape"] - 1) / fit.se["baseline.shape"]) ** 2
    )
    contrast = np.array([1, 24, 0, 0])
    expected = (contrast @ b - 0.05) ** 2 / (contrast @ v @ contrast)
    assert sl.wald_test(fit, "priors = 0.05 - 24*age").statistic == pytest.approx(expected)
    joint = sl.wald_test(fit)
    assert (joint.df, joint.statistic) == (2, pytest.approx(b[:2] @ np.linalg.solve(v.iloc[:2, :2], b[:2])))
    assert sl.wald_test(fit, "priors + age", "priors = age").statistic == pytest.approx(joint.statistic)


def test_a_factor_stands_for_its_levels_and_odd_names_can_be_used():
    fit = sl.fit_cox(recid("C(follow) + I(age / 1e9)"))
    levels = [name for name in fit.names if "follow" in name]
    assert sl.wald_test(fit, "follow").statistic == sl.wald_test(fit, *levels).statistic
    assert sl.wald_test(fit, "C(follow)").df == len(levels) > 2
    assert sl.wald_test(fit, f"{levels[0]} = {levels[1]}", fit.names[-1]).df == 2


@pytest.mark.parametrize(
    ("restrictions", "message"),
    [
        (["prior"], "Did you mean 'priors'"),
        (["frailty.variance"], "boundary"),
        (["frailty.variance = 0"], "boundary"),
        (["age", "2*age = 0"], "follows from the others"),
        (["age * priors = 1"], "not a linear restriction"),
        (["age > 0"], "not a linear restriction"),
        (["age / 0 = 1"], "not a linear restriction"),
        ([""], "restricts no parameter"),
    ],
)
def test_restrictions_that_are_refused(restrictions, message):
    with pytest.raises(sl.InputError, match=message):
        sl.wald_test(sl.fit_mph(recid()), *restrictions)


def test_fits_to_as_many_but_other_periods_are_not_compared():
    small = sl.fit_grouped(recid("age"), edges=[12, 24, 72])
    large = sl.fit_grouped(recid(), edges=[6, 24, 72])
    with pytest.raises(sl.InputError, match="different periods"):
        sl.lr_test(small, large)
    assert "Comparable AIC" in str(sl.compare_fits({"small": small, "large": large}))
    assert sl.lr_test(small, sl.fit_grouped(recid(), edges=[12, 24, 72])).df == 1


def test_a_logit_baseline_is_nested_only_in_one_with_all_its_cuts():
    logit = partial(sl.fit_grouped, recid(), width=12, link="logit")
    assert sl.lr_test(logit(cuts=[12]), logit(cuts=[12, 48])).df == 1
    assert sl.lr_test(logit("exponential"), logit()).df == 6
    with pytest.raises(sl.InputError, match="do not look nested"):
        sl.lr_test(logit(cuts=[60]), logit(cuts=[12, 48]))


def test_interval_censored_fits_are_compared_across_the_aft_and_hazard_forms():
    frame = dataset("recid").assign(low=lambda d: d.durat - 1, high=lambda d: d.durat.where(d.cens == 0))
    spells = sl.Spells.from_frame(frame, "priors", lower="low", upper="high")
    as_aft, as_ph = (
        sl.lr_test(exponential(spells), fit(spells, "weibull")) for fit in (sl.fit_aft, sl.fit_ph)
    )
    assert as_aft.statistic == pytest.approx(as_ph.statistic)


@pytest.mark.parametrize("factor", ["C(felon)", "C(felon, contr.treatment(0))"])
def test_a_factor_stands_for_its_levels_and_not_its_interactions(factor):
    fit = weibull(recid(f"{factor} * C(alcohol, contr.treatment(0))"))
    test = sl.wald_test(fit, "felon")
    assert (test.df, test.statistic) == (1, pytest.approx(fit.to_frame()["z"].iloc[0] ** 2))
