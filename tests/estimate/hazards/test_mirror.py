"""Each likelihood on its mirror design: no bias worth noting, nominal coverage, and at most 1% failures."""

from functools import partial

import numpy as np
import pytest
from scipy import stats

import simlab as sl

X = {"x": stats.norm(), "z": stats.bernoulli(0.5)}
BETA = {"x": 1.0, "z": -0.5}
TWO = sl.MassPoints([0.25, 1.75], [0.5, 0.5])
JOINT = sl.MassPoints([(0.25, 0.4), (1.75, 1.6)], [0.5, 0.5])
GAMMA, LOGNORMAL, WEIBULL = sl.GammaFrailty(1.0), sl.LogNormalFrailty(1.0), sl.Weibull(shape=1.5)
PAIRS, LATE = {"clusters": sl.Clusters(2)}, {"entry": stats.uniform(0, 0.5)}
WALK = {"changes": [sl.RandomWalk(("x",), gap=1, until=3, sd=0.5)]}
two_points = partial(sl.fit_mph, frailty="points", points=2)


def design(model, n=2000, covariates=X, **options):
    return sl.Design(model, n, covariates, sl.CensorAt(3.0), **options)


def mph(frailty=None, baseline=WEIBULL, **options):
    return design(sl.MPH(baseline, BETA, frailty), **options)


def risks(frailty, **options):
    hazards = {"job": sl.MPH(WEIBULL, BETA), "dropout": sl.MPH(sl.Exponential(0.5), {"x": -0.5, "z": 1.0})}
    return design(sl.CompetingRisks(hazards, frailty), **options)


def treatment(effect=0.4, **options):
    exit, start = sl.MPH(sl.Exponential(0.7), BETA), sl.MPH(sl.Exponential(), {"x": -0.5, "z": 1.0})
    return design(sl.TimingOfEvents(exit, start, effect, JOINT), 4000, **options)


def stock(frailty, n=4000):
    model = sl.MPH(sl.Weibull(shape=2.5), {"z": 1.0}, frailty)
    return design(model, n, {"z": X["z"]}, sampling=sl.Stock())


MIRRORS = {
    "gompertz": (mph(None, sl.Gompertz(0.5, 0.4), **LATE), partial(sl.fit_ph, baseline="gompertz")),
    "log-logistic": (mph(None, sl.LogLogistic(1, 2)), partial(sl.fit_ph, baseline="loglogistic")),
    "log-normal": (mph(None, sl.LogNormal()), partial(sl.fit_ph, baseline="lognormal")),
    "gamma, late entry": (mph(GAMMA, **LATE), sl.fit_mph),
    "gamma, shared, late entry": (mph(GAMMA, **PAIRS, **LATE), sl.fit_mph),
    "log-normal frailty": (mph(LOGNORMAL), partial(sl.fit_mph, frailty="lognormal")),
    "log-normal frailty, clusters of 50": (
        mph(LOGNORMAL, clusters=sl.Clusters(50)),
        partial(sl.fit_mph, frailty="lognormal"),
    ),
    "two points": (mph(TWO), two_points),
    "two points, shared, late entry": (mph(TWO, **PAIRS, **LATE), two_points),
    "two points, piecewise, time-varying": (
        mph(TWO, sl.Piecewise([1, 0.5, 1.5], [0.5, 1.5]), **WALK),
        partial(two_points, baseline="piecewise", cuts=[0.5, 1.5]),
    ),
    "points by AIC, shared": (mph(TWO, **PAIRS), partial(sl.fit_mph, frailty="points")),
    "points by AIC": (mph(TWO), partial(sl.fit_mph, frailty="points")),
    "points by BIC": (mph(TWO), partial(sl.fit_mph, frailty="points", points="bic")),
    "cause-specific": (risks(None), partial(sl.fit_competing_risks, frailty=None)),
    "competing risks": (risks(JOINT), partial(sl.fit_competing_risks, points=2)),
    "competing risks by AIC": (risks(JOINT), sl.fit_competing_risks),
    "competing risks by BIC": (risks(JOINT), partial(sl.fit_competing_risks, points="bic")),
    "timing of events": (treatment(), partial(sl.fit_timing_of_events, points=2)),
    "timing of events by AIC": (treatment(), sl.fit_timing_of_events),
    "timing of events, late entry": (treatment(**LATE), partial(sl.fit_timing_of_events, points=2)),
    "timing of events, varying effect": (
        treatment(sl.Effect(0.4, {"z": 0.3}, since={0.5: -0.3})),
        partial(sl.fit_timing_of_events, points=2, effect="z", effect_by={"since": [0.5]}),
    ),
    "grouped": (mph(grouping=sl.Periods(0.5)), partial(sl.fit_grouped, width=0.5)),
    "grouped, gamma, pairs": (
        mph(GAMMA, n=1000, grouping=sl.Periods(0.5), **PAIRS),
        partial(sl.fit_grouped, width=0.5, frailty="gamma"),
    ),
    "grouped, two points, pairs": (
        mph(TWO, grouping=sl.Periods(0.5), **PAIRS),
        partial(sl.fit_grouped, width=0.5, frailty="points", points=2),
    ),
    "intervals": (mph(grouping=sl.Visits(0.5)), sl.fit_ph),
}
for kind in ("conditional", "both", "elapsed", "residual"):
    MIRRORS[f"stock, {kind}"] = (stock(None), partial(sl.fit_ph, likelihood=kind))
    MIRRORS[f"stock, {kind}, gamma"] = (
        stock(sl.GammaFrailty(0.5), 8000),
        partial(sl.fit_mph, likelihood=kind),
    )

# With one spell a person and a free shape, AIC's spurious points steepen the baseline and inflate β.
OVERFITTED = ("points by AIC", "competing risks by AIC")

# About 90 coefficients are checked twice each. At 3.7 standard errors, any false alarm has a chance of 4%.
Z = 3.7


def errors_in_se(name, reps):
    """(estimate - truth) and the standard error, by replication and coefficient."""
    design, estimator = MIRRORS[name]
    fits = [estimator(design.simulate(seed)) for seed in range(reps)]
    good = [fit for fit in fits if fit.converged]
    assert len(good) >= 0.99 * reps, [fit.reason for fit in fits if not fit.converged][:3]
    names = list(good[0].covariates)
    truth = np.array([design.truth[each] for each in names])
    return np.array([fit.params[names] - truth for fit in good]), np.array([fit.se[names] for fit in good])


@pytest.mark.parametrize("name", MIRRORS)
def test_one_sample_is_near_the_truth(name):
    error, se = errors_in_se(name, 1)
    assert (abs(error) < Z * se).all()


def calibration(name):
    """Each coefficient's bias in standard deviations, its coverage, and the number of fits."""
    error, se = errors_in_se(name, 500)
    bias, coverage = error.mean(axis=0) / error.std(axis=0), (abs(error) < 1.96 * se).mean(axis=0)
    print(f"{name}: bias / sd {bias.round(2)}, coverage {coverage.round(3)}, {len(error)} fits")
    return bias, coverage, len(error)


@pytest.mark.validate
@pytest.mark.parametrize("name", [name for name in MIRRORS if name not in OVERFITTED])
def test_bias_and_coverage(name):
    bias, coverage, fits = calibration(name)
    # A bias of a tenth of a standard deviation moves coverage by a tenth of a point.
    assert (abs(bias) < 0.1 + Z / np.sqrt(fits)).all()
    assert (abs(coverage - 0.95) < Z * np.sqrt(0.95 * 0.05 / fits)).all()


@pytest.mark.validate
@pytest.mark.parametrize("name", OVERFITTED)
def test_aic_falls_as_short_as_the_manual_says(name):
    bias, coverage, _ = calibration(name)
    assert 0.2 < abs(bias).max() < 0.5
    assert 0.82 < coverage.min() < 0.93
