import numpy as np
import pytest
from scipy import integrate, stats
from support.derivatives import check_derivatives, slopes

from simlab.estimate.regression.location_scale import RangeLikelihood, Ranges
from simlab.estimate.regression.terms import EXTREME_VALUE, LOGISTIC, NORMAL, between
from simlab.estimate.scaling import Scaled

LAWS = [(EXTREME_VALUE, stats.gumbel_l), (LOGISTIC, stats.logistic), (NORMAL, stats.norm)]
INF = np.inf
# Exact, right-censored, left-censored and two intervals; then all kinds again with a delayed entry.
RANGES = Ranges(
    lower=np.array([0.3, 0.8, -INF, -1.0, 1.2, 0.5, 1.0, 0.1]),
    upper=np.array([0.3, INF, -0.4, 0.2, 1.9, 0.5, INF, 0.7]),
    weights=np.array([1.0, 2.0, 0.5, 1.0, 3.0, 1.0, 2.0, 1.5]),
    entry=np.array([-INF] * 5 + [-0.2, 0.4, 0.1]),
)
Z = np.array([np.ones(8), [0.5, -1.0, 2.0, 0.0, 1.0, -0.5, 0.3, 1.5]])
THETA = np.array([0.2, -0.4, 1.3])


def textbook(dist, theta):
    """Each row's weighted log-likelihood, straight from scipy's distribution."""
    y = dist(loc=-theta[:2] @ Z / theta[2], scale=1 / theta[2])
    lower, upper, weights, entry = RANGES
    likelihood = np.where(lower == upper, y.pdf(upper.clip(max=9)), y.cdf(upper) - y.cdf(lower))
    return weights * np.log(likelihood / y.sf(entry))


@pytest.mark.parametrize(("law", "dist"), LAWS)
def test_value_derivatives_and_row_scores(law, dist):
    likelihood = RangeLikelihood.of(law, RANGES, Scaled(Z[1:], np.zeros(1), np.eye(2)), np.zeros(8), 1.0)
    assert likelihood(THETA)[0] == pytest.approx(textbook(dist, THETA).sum(), rel=1e-12)
    check_derivatives(likelihood, THETA)
    rows = np.concatenate(likelihood.rows)
    by_row = np.array([np.bincount(rows, scores) for scores in likelihood.scores(THETA)])
    np.testing.assert_allclose(by_row.T, slopes(lambda theta: textbook(dist, theta), THETA), atol=1e-7)


@pytest.mark.parametrize(("law", "dist"), LAWS)
@pytest.mark.parametrize("lower", [-2000.0, -60.0, -0.05, 8.0])
def test_an_interval_far_in_a_tail_keeps_its_probability(law, dist, lower):
    upper = lower + 0.1
    peak = max(dist.logpdf([lower, upper]))
    area = integrate.quad(lambda w: np.exp(dist.logpdf(w) - peak), lower, upper, epsabs=0, epsrel=1e-8)[0]
    log_p, *derivatives = between(law, np.array([lower]), np.array([upper]))
    assert log_p[0] == pytest.approx(peak + np.log(area), abs=1e-7)
    assert np.isfinite(derivatives).all()


@pytest.mark.parametrize("law", [LOGISTIC, NORMAL])
def test_a_symmetric_law_has_equal_tails(law):
    log_p = between(law, np.array([-801.0, 800.0]), np.array([-800.0, 801.0]))[0]
    assert log_p[0] == pytest.approx(log_p[1], rel=1e-14)
