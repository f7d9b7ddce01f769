"""Each phenomenon shows in a short run, and its claims stop holding once it is switched off."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import stats
from support.experiments import statuses

import simlab as sl


def chosen_statuses(name, claims, switch_off=None, **values):
    experiment = sl.load_experiment(name)
    if switch_off is not None:
        design = experiment.design
        experiment = replace(experiment, design=lambda **cell: switch_off(design(**cell)))
    found = statuses(experiment.at(**values), 60)
    return [found[k] for k in claims]


def with_model(**changes):
    return lambda design: replace(design, model=replace(design.model, **changes))


@pytest.mark.parametrize(
    ("name", "values", "claims", "switch_off"),
    [
        ("censored-regression", {}, [0, 1], lambda design: replace(design, right=100.0)),
        ("censored-regression", {"errors": "heavy-tailed"}, [4], lambda design: replace(design, errors=None)),
        ("censored-regression", {"errors": "skewed"}, [5], lambda design: replace(design, errors=None)),
        ("baseline-misspecification", {}, [0, 1, 2], with_model(baseline=sl.Exponential())),
        ("overdispersion", {}, [1, 2, 6], lambda design: replace(design, variance=0.0)),
        ("recidivism", {}, [0, 1, 2], with_model(frailty=sl.GammaFrailty(0.0))),
    ],
)
def test_the_claims_hold_only_with_the_phenomenon(name, values, claims, switch_off):
    assert set(chosen_statuses(name, claims, **values)) == {"holds"}
    assert "holds" not in chosen_statuses(name, claims, switch_off, **values)


@pytest.mark.parametrize("top", [-0.5, 1.0])
def test_least_squares_tends_to_beta_times_the_share_uncensored(top):
    limit = sl.load_experiment("censored-regression").limit("OLS, all rows", top=top)["x"]
    assert limit == pytest.approx(stats.norm.cdf(top / np.sqrt(2)), abs=2e-4)  # the quadrature's error


def test_the_coverage_curve_of_poisson_follows_from_the_sandwich():
    from simlab.experiments.overdispersion import design, poisson, poisson_coverage

    sample = design(variance=0.5, count=2.0, beta=0.5, n=200).quadrature(2**19)
    ratio = poisson(sample).se["x"] / poisson(sample, errors="robust").se["x"]
    # The sandwich weights the far tail of x heavily, which the quadrature gives to about 0.001.
    assert poisson_coverage(0.5, 2.0, 0.5) == pytest.approx(2 * stats.norm.cdf(1.96 * ratio) - 1, abs=0.002)
