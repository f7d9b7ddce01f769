from dataclasses import replace

import pytest
from support.experiments import drawn_at, statuses

import simlab as sl

experiment = sl.load_experiment("stock-sample-bias")
TOTAL, RESIDUAL = "Naive, total length", "Naive, residual"
naive = replace(
    experiment,
    estimators={name: experiment.estimators[name] for name in (TOTAL, RESIDUAL)},
    claims=experiment.claims[:3],
    live=(),
)


def test_naive_fits_to_a_stock_are_biased():
    assert statuses(naive.at(), 30) == ["holds"] * 3


def test_the_claims_do_not_hold_once_the_sample_is_a_flow():
    switched_off = replace(
        drawn_at(naive.at(), sampling="flow"),
        estimators={TOTAL: naive.estimators[TOTAL]},
        limits={},
        claims=naive.claims[:2],
    )
    assert "holds" not in statuses(switched_off, 100)


def test_residual_durations_are_harmless_under_a_flat_hazard():
    assert statuses(naive.at(shape=1), 100)[2] != "holds"


def test_the_limit_for_exponential_spells_is_heckman_and_singers():
    limit = experiment.limit(TOTAL, shape=1, beta=0, date=50)
    assert limit["baseline.shape"] == pytest.approx(1.4825, abs=2e-4)  # rounding and quadrature


def test_every_corrected_likelihood_finds_the_truth():
    rows = experiment.at().run(20, jobs=1).summary.query("estimator not in (@TOTAL, @RESIDUAL)")
    assert len(rows) == 8
    assert (abs(rows["bias"]) < 4 * rows["bias_mcse"]).all()
