"""The one likelihood against things that cannot share its bugs: finite differences and direct integration."""

from functools import partial
from itertools import pairwise

import numpy as np
import pytest
from scipy import integrate, stats
from scipy.special import gammaln, logsumexp
from support.derivatives import slopes
from support.forms import FORMS, columns

import simlab as sl
from simlab.estimate.hazards import one_hazard, several_hazards, stock_sample
from simlab.estimate.likelihood.mixing import GAMMA, LOGNORMAL, NoMixing, Points
from simlab.models.expectations import gamma_expectation, lognormal_expectation

BASELINES = ["exponential", "weibull", "gompertz", "loglogistic", "lognormal", "piecewise"]
MIXINGS = {None: NoMixing(), "gamma": GAMMA, "lognormal": LOGNORMAL, "points": Points(1)}


class Built(Exception):
    """Carries a likelihood out of the estimator that built it."""


def likelihood_of(monkeypatch, fit):
    def interrupt(likelihood, *_):
        raise Built(likelihood)

    for module in (one_hazard, several_hazards, stock_sample):
        monkeypatch.setattr(module, "find_maximum", interrupt)
    with pytest.raises(Built) as caught:
        fit()
    return caught.value.args[0]


def check_score_and_hessian(likelihood, mixing):
    rng, objective = np.random.default_rng(2), partial(likelihood, mixing)
    if isinstance(mixing, Points):
        phi = rng.normal(size=3 * mixing.hazards + 3)
    else:
        phi = [] if mixing == NoMixing() else [0.6]
    with np.errstate(all="ignore"):
        theta = np.append(likelihood.start() + rng.normal(0, 0.1, likelihood.size), phi)
        _, score, hessian = objective(theta)
        # Central differences are good to about 1e-8 of the terms' size, which is near 100.
        np.testing.assert_allclose(score, slopes(lambda p: objective(p)[0], theta), atol=2e-5)
        np.testing.assert_allclose(hessian, slopes(lambda p: objective(p)[1], theta), atol=2e-5)


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("frailty", MIXINGS)
@pytest.mark.parametrize("baseline", BASELINES)
def test_score_and_hessian(monkeypatch, baseline, frailty, form):
    spells = sl.Spells.from_frame(columns(), "x", **FORMS[form])
    cuts = [0.6, 1.1] if baseline == "piecewise" else None
    likelihood = likelihood_of(monkeypatch, lambda: sl.fit_mph(spells, baseline, frailty, cuts=cuts))
    check_score_and_hessian(likelihood, MIXINGS[frailty])


@pytest.mark.parametrize("frailty", [None, "points"])
@pytest.mark.parametrize(
    ("estimator", "roles"),
    [
        (
            partial(sl.fit_timing_of_events, effect="x", effect_by={"since": [0.3]}),
            {"event": "d", "treated_at": "s"},
        ),
        (sl.fit_competing_risks, {"cause": "cause", "cluster": "g"}),
    ],
)
def test_score_and_hessian_of_two_hazards(monkeypatch, estimator, roles, frailty):
    spells = sl.Spells.from_frame(columns(), "x", time="t", entry="e", weights="w", **roles)
    likelihood = likelihood_of(monkeypatch, lambda: estimator(spells, "weibull", frailty))
    check_score_and_hessian(likelihood, Points(2) if frailty else NoMixing())


def atoms(frailty):
    """The frailty as a plain fine sum, with nothing adaptive about it."""
    if frailty is None:
        return np.ones(1), np.ones(1)
    if isinstance(frailty, sl.MassPoints):
        return np.array(frailty.values), np.array(frailty.probabilities)
    v = np.exp(np.arange(-80, 12, 0.02))
    if isinstance(frailty, sl.GammaFrailty):
        law = stats.gamma(1 / frailty.variance, scale=frailty.variance)
    else:
        law = stats.lognorm(frailty.sigma, scale=np.exp(-(frailty.sigma**2) / 2))
    return v, law.pdf(v) * v * 0.02


def textbook_loglik(model, spells):
    """Row by row, given V; then averaged over V for each unit."""
    v, mass = atoms(model.frailty)
    x = {"x": spells.x}

    def survival(t):
        return np.exp(-v * model.integrated_hazard(t[:, None], x))

    t = spells.time
    upper = np.where(spells.event, t, np.inf) if spells.upper is None else spells.upper
    exact = model.individual_hazard(t[:, None], x, v) * survival(t)
    ended = survival(np.where(spells.event, upper, t)) * spells.event[:, None]
    rows = np.where((upper == t)[:, None], exact, survival(t) - ended)
    entered = survival(0 * t if spells.entry is None else spells.entry)
    if spells.cluster is None:
        return spells.frequency @ np.log(rows @ mass / (entered @ mass))
    rows, entered = (each ** spells.frequency[:, None] for each in (rows, entered))
    units = [spells.cluster == g for g in np.unique(spells.cluster)]
    return sum(np.log(rows[unit].prod(axis=0) @ mass / (entered[unit].prod(axis=0) @ mass)) for unit in units)


@pytest.mark.parametrize("form", [form for form in FORMS if not form.startswith("stock")])
@pytest.mark.parametrize(
    ("baseline", "frailty"),
    [(each, None) for each in BASELINES] + [("weibull", each) for each in list(MIXINGS)[1:]],
)
def test_the_fitted_model_has_the_reported_likelihood(baseline, frailty, form):
    spells = sl.Spells.from_frame(columns(300), "x", **FORMS[form])
    fit = sl.fit_mph(spells, baseline, frailty, cuts=[0.6, 1.1] if baseline == "piecewise" else None)
    assert fit.converged, fit.reason
    assert fit.loglik == pytest.approx(textbook_loglik(fit.model, spells), abs=1e-5)


@pytest.mark.parametrize("window", [3.0, np.inf])
@pytest.mark.parametrize("kind", ["both", "elapsed", "residual"])
@pytest.mark.parametrize(
    ("baseline", "frailty"), [("weibull", None), ("weibull", "gamma"), ("piecewise", None)]
)
def test_stock_likelihoods_are_the_stated_integrals(baseline, frailty, kind, window):
    model = sl.MPH(sl.Weibull(shape=2.5), {"x": 0.7}, sl.GammaFrailty(0.6))
    design = sl.Design(model, 2000, {"x": stats.bernoulli(0.5)}, sl.CensorAt(1.5), sampling=sl.Stock(window))
    spells = design.simulate(1)
    fit = sl.fit_mph(
        spells, baseline, frailty, likelihood=kind, cuts=[0.5, 1] if baseline == "piecewise" else None
    )
    assert fit.converged, fit.reason
    total = 0.0
    for value in (0, 1):
        rows, survival = spells.x[:, 0] == value, partial(fit.model.survival, x={"x": value})

        def integral(a, b, survival=survival):
            edges = np.clip([a, 0.5, 1, 5, b], a, b)
            return sum(integrate.quad(survival, *pair)[0] for pair in pairwise(edges))

        t, e, d = spells.time[rows], spells.entry[rows], spells.event[rows]
        numerators = {
            "both": survival(t) * fit.model.hazard(t, {"x": value}) ** d,
            "elapsed": survival(e),
            "residual": np.where(d, survival(t - e) - survival(t - e + window), integral(1.5, 1.5 + window)),
        }
        total += np.log(numerators[kind] / integral(0, window)).sum()
    assert fit.loglik == pytest.approx(total, abs=2e-4)  # the fit promises 1e-7 a spell


def test_timing_of_events_has_the_reported_likelihood():
    hazard, joint = sl.MPH(sl.Exponential(), {"x": 1.0}), sl.MassPoints([(0.4, 0.4), (1.6, 1.6)], [0.5, 0.5])
    model = sl.TimingOfEvents(hazard, hazard, 0.3, joint)
    spells = sl.Design(model, 1000, {"x": stats.norm()}, sl.CensorAt(3.0)).simulate(1)
    clocks = {"since": [0.3], "elapsed": [0.8], "start": [0.2]}
    fit = sl.fit_timing_of_events(spells, points=2, effect="x", effect_by=clocks)
    b, (v, mass) = fit.params, atoms(fit.model.frailty)
    t, x, s = spells.time, spells.x[:, 0], spells.treated_at

    def exit_hazard(u):
        effect = b["exit.treated"] + b["exit.treated:x"] * x + b["exit.treated:start_2"] * (s > 0.2)
        effect = effect + b["exit.treated:since_2"] * (u > s + 0.3) + b["exit.treated:elapsed_2"] * (u > 0.8)
        return b["exit.baseline.rate"] * np.exp(b["exit.x"] * x + (u > s) * effect)

    edges = np.sort(np.minimum([0 * t, s, s + 0.3, 0.8 + 0 * t, t], t), axis=0)
    h = (np.diff(edges, axis=0) * exit_hazard((edges[1:] + edges[:-1]) / 2)).sum(axis=0)
    rate = b["treatment.baseline.rate"] * np.exp(b["treatment.x"] * x)
    given = (v[:, :1] * exit_hazard(t)) ** spells.event * np.exp(-v[:, :1] * h)
    given *= (v[:, 1:] * rate) ** (s <= t) * np.exp(-v[:, 1:] * rate * np.minimum(s, t))
    assert fit.loglik == pytest.approx(np.log(mass @ given).sum(), abs=1e-5)


def test_an_effect_that_runs_away_with_a_point_is_no_estimate():
    """These data are best told by one type that is never treated and one that leaves only once treated."""
    spells = sl.Spells.from_frame(columns(600), "x", time="t", event="d", treated_at="s")
    fit = sl.fit_timing_of_events(spells, points=2, effect_by={"since": [0.3], "elapsed": [0.8]})
    assert "No finite estimate of exit.treated" in fit.reason


EXITS, HAZARDS = np.array([0, 1, 2, 0.3, 50, 1e4, 0]), np.array([0.5, 2, 1e-3, 3, 70, 9e3, 1e8])


@pytest.mark.parametrize("theta", [0.01, 0.3, 2.0, 20.0])
def test_expectations_from_one_spell_to_ten_thousand(theta):
    k, u = 1 / theta, np.arange(-60, 30, 0.001)[:, None]
    gamma = gammaln(k + EXITS) - gammaln(k) + EXITS * np.log(theta) - (k + EXITS) * np.log1p(theta * HAZARDS)
    density = stats.norm.logpdf(u, -theta / 2, theta**0.5) + np.log(0.001)
    lognormal = logsumexp(EXITS * u - HAZARDS * np.exp(u) + density, axis=0)
    np.testing.assert_allclose(gamma_expectation(EXITS, HAZARDS, theta)[0], gamma, atol=1e-8)
    np.testing.assert_allclose(lognormal_expectation(EXITS, HAZARDS, theta)[0], lognormal, atol=1e-8)
