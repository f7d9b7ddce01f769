"""A fit that takes its rows in many blocks is the fit that takes them in one."""

from functools import partial

import numpy as np
import pytest
from support.forms import EXACT, FORMS, VAGUE, columns

import simlab as sl
from simlab import blocks

DATA = columns(300)
DATA["g"] = np.random.default_rng(1).permutation(100)[DATA["g"]]  # clusters out of order
DATA["y"] = np.ceil(3 * DATA["t"] * (1 + DATA["g"] % 3)) - 1


def spells(**roles):
    return sl.Spells.from_frame(DATA, "x", **roles)


FITS = {
    **{
        f"{form}, {frailty} frailty": partial(sl.fit_mph, spells(**roles), frailty=frailty)
        for form, roles in FORMS.items()
        for frailty in (None, "gamma")
        if frailty is None or form not in ("stock, elapsed", "stock, residual")  # these do not identify it
    },
    "mass points": partial(sl.fit_mph, spells(**EXACT, cluster="g"), frailty="points", points=2),
    "piecewise": partial(sl.fit_ph, spells(**EXACT, entry="e"), "piecewise", cuts=[0.6, 1.1]),
    "log-logistic": partial(sl.fit_ph, spells(**EXACT), "loglogistic"),
    "timing of events": partial(sl.fit_timing_of_events, spells(**EXACT, treated_at="s"), frailty=None),
    "competing risks": partial(
        sl.fit_competing_risks, spells(time="t", cause="cause", cluster="g"), points=2
    ),
    **{
        f"grouped, {link}": partial(sl.fit_grouped, spells(**EXACT, cluster="g"), width=0.5, link=link)
        for link in ("cloglog", "logit")
    },
    "AFT": partial(sl.fit_aft, spells(**VAGUE, entry="e", cluster="g", weights="w")),
    "Cox": partial(sl.fit_cox, spells(**EXACT, entry="e", cluster="g")),
    "Tobit": partial(sl.fit_censored_regression, DATA, "t ~ x", left=0.5, right=1.5, cluster="g"),
    "least squares": partial(sl.fit_least_squares, DATA, "t ~ x", weights="w", cluster="g"),
    "Poisson": partial(sl.fit_counts, DATA, "y ~ x", exposure="w", cluster="g"),
    "negative binomial": partial(sl.fit_counts, DATA, "y ~ x", distribution="negbin", weights="w"),
}


@pytest.mark.parametrize("name", FITS)
def test_blocks_change_no_fit(monkeypatch, name):
    monkeypatch.setattr(blocks, "ROWS", 10**9)
    whole = FITS[name]()
    monkeypatch.setattr(blocks, "ROWS", 1000 if "stock" in name else 37)
    split = FITS[name]()
    assert whole.converged, whole.reason
    assert split.loglik == pytest.approx(whole.loglik, rel=1e-9)
    # Two searches stop within 2e-7 of the maximum, and interval likelihoods place their nodes by block.
    np.testing.assert_allclose(split.estimates, whole.estimates, rtol=1e-5)
    np.testing.assert_allclose(split.standard_errors, whole.standard_errors, rtol=1e-5)


def test_blocks_change_no_hausman_test(monkeypatch):
    sample = spells(**EXACT, entry="e", strata="g")
    whole = sl.hausman_test(sample, draws=0)
    monkeypatch.setattr(blocks, "ROWS", 37)
    assert sl.hausman_test(sample, draws=0).statistic == pytest.approx(whole.statistic, rel=1e-9)


def test_a_block_may_hold_no_exit_and_no_row_of_some_hazard(monkeypatch):
    data = {name: values[np.argsort(DATA["d"], kind="stable")] for name, values in DATA.items()}
    data["s"][:100] = 0.0  # treated from the start, so never at risk of treatment
    fit = partial(
        sl.fit_timing_of_events, sl.Spells.from_frame(data, "x", **EXACT, treated_at="s"), "weibull", None
    )
    whole = fit()
    monkeypatch.setattr(blocks, "ROWS", 10)
    assert whole.converged, whole.reason
    np.testing.assert_allclose(fit().estimates, whole.estimates, rtol=1e-6)


def test_collinearity_is_judged_on_all_blocks(monkeypatch):
    monkeypatch.setattr(blocks, "ROWS", 37)
    data = DATA | {"late": np.arange(300) > 200, "twice": 2 * DATA["x"]}
    with pytest.raises(sl.InputError, match="twice is collinear with x"):
        sl.fit_ph(sl.Spells.from_frame(data, "late + x + twice", **EXACT))


@pytest.mark.parametrize(("groups", "rows"), [(0, 0), (1, 10**6), (7, 40_001), (100_001, 100_001)])
def test_blocks_cover_every_group_once(groups, rows):
    covered = np.concatenate([np.arange(groups)[part] for part in blocks.of_groups(groups, rows)])
    np.testing.assert_array_equal(covered, np.arange(groups))
