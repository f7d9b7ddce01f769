"""Designs from fits: data drawn from one should look like the data that were fitted."""

from functools import partial

import numpy as np
import pytest
from scipy import stats

import simlab as sl

X = {"x": stats.norm()}
PH = sl.MPH(sl.Weibull(1, 1.5), {"x": 1.0})
MIXED = sl.MPH(sl.Weibull(1, 1.5), {"x": 1.0}, sl.GammaFrailty(0.5))
RANDOM = sl.CensorRandomly(stats.expon(scale=2), at=2)


@pytest.mark.parametrize(
    ("model", "options", "estimator"),
    [
        (PH, {}, sl.fit_ph),
        (PH, {}, partial(sl.fit_aft, distribution="weibull")),
        (PH, {"entry": stats.uniform()}, sl.fit_ph),
        (PH, {"sampling": sl.Stock(3)}, sl.fit_ph),
        (PH, {"grouping": sl.Periods(0.25)}, partial(sl.fit_grouped, width=0.25)),
        (PH, {"grouping": sl.Periods(0.25)}, partial(sl.fit_grouped, width=0.25, link="logit")),
        (PH, {"grouping": sl.Visits(0.25)}, sl.fit_ph),
        (MIXED, {"clusters": sl.Clusters(2, covariates="x")}, sl.fit_mph),
        (
            sl.CompetingRisks({"a": PH, "b": PH}),
            {},
            partial(sl.fit_competing_risks, baseline="weibull", frailty=None),
        ),
        (sl.TimingOfEvents(PH, PH, 0.5), {}, partial(sl.fit_timing_of_events, baseline="weibull", points=1)),
    ],
    ids=["ph", "aft", "entry", "stock", "grouped", "logit", "interval", "shared", "risks", "treatment"],
)
def test_a_calibrated_design_reproduces_the_data(model, options, estimator):
    original = sl.Design(model, 10_000, X, RANDOM, **options)
    spells = original.simulate(1)
    fit = estimator(spells)
    design = sl.Design.from_fit(fit, spells)
    assert design.clusters == original.clusters
    shared = [name for name in fit.names if name in design.truth]
    assert set(fit.covariates) <= set(shared)
    assert [design.truth[name] for name in shared] == pytest.approx(fit.params[shared].tolist())
    again = design.simulate(2)
    # Between two samples of 10,000, chance gives gaps of 0.03 less than once in a thousand.
    assert again.event.mean() == pytest.approx(spells.event.mean(), abs=0.03)
    for name in ("time", "x", "entry"):
        if getattr(spells, name) is not None:
            assert (
                stats.ks_2samp(getattr(again, name).ravel(), getattr(spells, name).ravel()).statistic < 0.03
            )


def test_censoring_by_hand_with_weights_and_a_factor():
    data = {"t": [1, 2, 2, 3, 4, 5], "d": [1, 0, 1, 1, 0, 1], "w": [1, 1, 2, 1, 1, 1], "g": list("ababba")}
    spells = sl.Spells.from_frame(data, "C(g)", time="t", event="d", weights="w")
    design = sl.Design.from_fit(sl.fit_ph(spells, baseline="exponential"), spells)
    np.testing.assert_allclose(design.censoring.distribution.pmf([2, 4, 5]), [1 / 4, 3 / 8, 3 / 8])
    assert design.n == 7
    assert design.simulate(1).names == spells.names
    assert sl.limit(design, lambda sample: sample.x.mean()) == pytest.approx(3 / 7, abs=0.001)


def test_regression_fits():
    data = sl.CensoredRegressionDesign({"x": 1}, 300, X, right=1).simulate(1)
    fit = sl.fit_censored_regression(data, "y ~ x", right=1)
    design = sl.Design.from_fit(fit, data, n=50)
    assert (design.truth, design.right, len(design.simulate(1))) == (fit.params.to_dict(), 1, 50)
    with pytest.raises(sl.InputError, match="left= or right="):
        sl.Design.from_fit(sl.fit_censored_regression(data, "y ~ x", censored="censored"), data)
    data = sl.CountDesign({"x": 1}, 300, X, variance=1).simulate(1)
    fit = sl.fit_counts(data, "y ~ x", distribution="negbin")
    assert sl.Design.from_fit(fit, data).truth == fit.params.to_dict()


def test_what_a_fit_does_not_determine_is_refused():
    spells = sl.Design(MIXED, 600, X, RANDOM, clusters=sl.Clusters(3)).simulate(1)
    with pytest.raises(sl.InputError, match="no parametric model"):
        sl.Design.from_fit(sl.fit_cox(spells), spells)
    with pytest.raises(sl.InputError, match="spells that were fitted"):
        sl.Design.from_fit(sl.fit_ph(spells), spells.take(np.arange(100)))
    uneven = spells.take(np.arange(599))
    with pytest.raises(sl.InputError, match="2 to 3 spells"):
        sl.Design.from_fit(sl.fit_mph(uneven), uneven)
    episodes = sl.Design(PH, 200, X, changes=sl.Jump("x", 0.5)).simulate(1)
    with pytest.raises(sl.InputError, match="changes during spells"):
        sl.Design.from_fit(sl.fit_ph(episodes), episodes)
    assert sl.Design.from_fit(sl.fit_ph(episodes), episodes, changes=sl.Jump("x", 0.5)).n == 200
