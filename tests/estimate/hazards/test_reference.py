"""The one likelihood against results from R on real data."""

import numpy as np
import pytest
from support.reference import case, ids, in_reference_terms

import simlab as sl


def check_fit(reference, fit):
    assert fit.converged, fit.reason
    coef, se = in_reference_terms(fit)
    reference.check(coef, reference.values["coef"])
    reference.check(se, reference.values["se"])
    reference.check(fit.loglik, reference.values["loglik"])
    if "loglik_logtime" in reference.values:
        reference.check(fit.details["loglik_logtime"], reference.values["loglik_logtime"])


PLAIN = [
    id
    for id in ids("exponential", "weibull", "gompertz", "piecewise")
    if "_gamma" not in id and "mass" not in id
]


@pytest.mark.parametrize("id", PLAIN)
def test_proportional_hazards(id):
    reference = case(id)
    options = {"baseline": id.split("_")[0], "cuts": reference.spec.get("cuts")}
    check_fit(reference, sl.fit_ph(reference.spells(), **options))
    if "loglik_null" in reference.values:
        null = sl.fit_ph(reference.spells(), formula=None, **options)
        reference.check(null.loglik, reference.values["loglik_null"])


@pytest.mark.parametrize("id", ids("loglogistic", "lognormal"))
def test_hump_baselines_without_covariates_are_the_plain_distributions(id):
    reference = case(id)
    fit = sl.fit_ph(reference.spells(), id.split("_")[0], formula=None)
    reference.check(fit.loglik, reference.values["loglik_null"])
    assert len(fit.names) == 2


@pytest.mark.parametrize("id", ids("weibull_gamma"))
def test_gamma_frailty(id):
    reference = case(id)
    fit = sl.fit_mph(reference.spells())
    check_fit(reference, fit)
    test = fit.details["frailty_test"]
    reference.check(test.statistic, reference.values["lr_chi2"])
    assert test.p_value == pytest.approx(reference.values["lr_p"], rel=1e-4, abs=0)


@pytest.mark.parametrize("id", ids("weibull_masspoints", "piecewise_masspoints"))
def test_two_mass_points(id):
    reference = case(id)
    fit = sl.fit_mph(
        reference.spells(), id.split("_")[0], "points", points=2, cuts=reference.spec.get("cuts")
    )
    (low, high), (_, p_high) = fit.model.frailty.values, fit.model.frailty.probabilities
    coef, se = in_reference_terms(fit)
    # The reference gives its baseline for the low type, and simlab for the mean.
    levels = [name for name in coef if name.startswith(("const", "log_lambda"))]
    coef |= {name: coef[name] + np.log(low) for name in levels}
    coef |= {"log_ratio": np.log(high / low), "logit_p_high": np.log(p_high / (1 - p_high))}
    reference.check(coef, reference.values["coef"])
    reference.check(
        se,
        {name: value for name, value in reference.values["se"].items() if name in se and name not in levels},
    )
    reference.check(fit.loglik, reference.values["loglik"])


@pytest.mark.parametrize("id", ids("cloglog", "logit"))
def test_grouped_time(id):
    reference = case(id)
    spec, width = reference.spec, reference.spec["width"]
    edges, cuts = width * np.arange(spec["periods"] + 1), width * np.array(spec["cuts"])
    fit = sl.fit_grouped(reference.spells(), edges=edges, cuts=cuts, link=spec["link"])
    coef, se = in_reference_terms(fit)
    for k in range(1, len(cuts) + 2):
        name, shift = (
            (f"log_lambda_{k}", np.log(width)) if spec["link"] == "cloglog" else (f"baseline.logit_{k}", 0)
        )
        coef[f"alpha_{k}"], se[f"alpha_{k}"] = coef[name] + shift, se[name]
    reference.check(coef, reference.values["coef"])
    reference.check(se, reference.values["se"])
    reference.check(fit.loglik, reference.values["loglik"])
    assert fit.exits == reference.values["events_in_window"]
    assert len(sl.person_periods(reference.spells(), edges=edges)) == reference.values["n_person_periods"]


def test_timing_of_events_reaches_durmod_at_every_number_of_points():
    reference = case("timing_of_events_programme")
    fit = sl.fit_timing_of_events(reference.spells(), points=11)
    assert fit.converged, fit.reason
    assert [step.points for step in fit.details["path"]] == list(range(1, 12))
    reached = np.array([step.loglik for step in fit.details["path"]])
    assert (reached >= np.array(reference.values["loglik_by_points"]) - 0.01).all(), reached
    assert fit.loglik >= reached[-1] - 1e-6
    assert 0 < fit.se["exit.treated"] < 0.1
