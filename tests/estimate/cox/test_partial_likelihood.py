import numpy as np
import pytest
from scipy.special import gammaln
from support.derivatives import slopes
from support.textbook_cox import messy_frame, spells_of, textbook

from simlab.estimate.cox.partial_likelihood import PartialLikelihood

# A tie between an exit and a censored row, a tie between two exits, and an exit that is alone at risk.
SIX = {"time": [1, 1, 6, 6, 8, 9], "event": [1, 0, 1, 1, 0, 1], "x": [1, 1, 1, 0, 0, 0]}


def evaluate(spells, beta, ties="efron"):
    """Log-likelihood, score and information in the covariates' own units."""
    likelihood = PartialLikelihood(spells, ties)
    loglik, score, hessian = likelihood(np.array(beta) / likelihood.unit)
    return loglik, score / likelihood.unit, -hessian / np.outer(likelihood.unit, likelihood.unit)


@pytest.mark.parametrize("beta", [-1.0, 0.0, 0.7, 3.0])
@pytest.mark.parametrize(("ties", "rivals"), [("breslow", 3), ("efron", 5)])
def test_six_rows_worked_by_hand(beta, ties, rivals):
    # With r = exp(β), the totals at risk are 3r + 3 at time 1, and r + 3 for the first exit at time 6.
    # The second faces r + 3 again (Breslow), or that less half of r + 1, which is (r + 5) / 2 (Efron).
    r = np.exp(beta)
    second = r + 3 if ties == "breslow" else (r + 5) / 2
    means = np.array([r / (r + 1), r / (r + 3), r / (r + rivals)])
    loglik, score, information = evaluate(spells_of(SIX, "x"), [beta], ties)
    assert loglik == pytest.approx(2 * beta - np.log((3 * r + 3) * (r + 3) * second))
    assert score[0] == pytest.approx(2 - means.sum())
    assert information[0, 0] == pytest.approx(means @ (1 - means))


@pytest.mark.parametrize("ties", ["efron", "breslow"])
@pytest.mark.parametrize("roles", [{}, {"entry": "entry"}, {"entry": "entry", "strata": "group"}])
def test_agrees_with_the_double_loop(ties, roles):
    spells, beta = spells_of(messy_frame(1), **roles), np.array([0.8, -0.3])
    *expected, residuals = textbook(spells, beta, ties)
    for found, wanted in zip(evaluate(spells, beta, ties), expected, strict=True):
        np.testing.assert_allclose(found, wanted, rtol=1e-11)
    likelihood = PartialLikelihood(spells, ties)
    likelihood(beta / likelihood.unit)
    by_row = likelihood.cluster_scores(np.arange(len(spells)))
    np.testing.assert_allclose(by_row.T / likelihood.unit, residuals, atol=1e-11)


@pytest.mark.parametrize("ties", ["efron", "breslow"])
def test_derivatives_match_finite_differences_under_fractional_weights(ties):
    frame = messy_frame(2)
    spells = spells_of(frame | {"w": frame["w"] * 0.37}, entry="entry", strata="group", weights="w")
    beta = np.array([0.4, -0.6])
    _, score, information = evaluate(spells, beta, ties)
    np.testing.assert_allclose(score, slopes(lambda b: evaluate(spells, b, ties)[0], beta), rtol=1e-6)
    np.testing.assert_allclose(information, -slopes(lambda b: evaluate(spells, b, ties)[1], beta), rtol=1e-6)


@pytest.mark.parametrize("weight", [1_000, 10**9])
def test_efron_with_very_many_ties_matches_the_closed_form(weight):
    # At β = 0 the risk set shrinks by one at each exit, so the likelihood is 1 / n!.
    frame = {"time": [1, 2, 2], "event": [1, 1, 1], "x": [0, 1, 0], "w": [weight] * 3}
    loglik = evaluate(spells_of(frame, "x", weights="w"), [0.0])[0]
    assert loglik == pytest.approx(-gammaln(3 * weight + 1), rel=1e-12)


def test_efron_by_runs_agrees_with_the_double_loop():
    rng = np.random.default_rng(3)
    spells = spells_of({"time": rng.integers(1, 3, 1600), "x": rng.normal(size=1600)}, "x", event=None)
    for found, wanted in zip(evaluate(spells, [1.0]), textbook(spells, np.ones(1)), strict=False):
        np.testing.assert_allclose(found, wanted, rtol=1e-10)


@pytest.mark.parametrize("trend", [-3.5, 3.5])
def test_start_stop_sums_stay_accurate_when_relative_risks_span_1e17(trend):
    rng = np.random.default_rng(4)
    entry = rng.uniform(0, 11, 400)
    frame = {"entry": entry, "time": entry + rng.random(400), "x": trend * entry + rng.normal(size=400)}
    spells = spells_of(frame, "x", entry="entry", event=None)
    for found, wanted in zip(evaluate(spells, [1.0]), textbook(spells, np.ones(1)), strict=False):
        np.testing.assert_allclose(found, wanted, rtol=1e-10)
