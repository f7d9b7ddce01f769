"""The published studies: the papers' designs match their figures, and wrong designs do not."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import optimize, special, stats
from support.experiments import drawn_at, drawn_with, statuses

import simlab as sl

morris, gasparini, heckman, gaure = map(
    sl.load_experiment, ["morris-2019", "gasparini-2019", "heckman-singer-1986", "gaure-2019"]
)
JOURNAL_TABLES = pytest.mark.parametrize(
    ("experiment", "figures", "reps", "few"),
    [pytest.param(morris, 30, 1600, 150, id="morris"), pytest.param(gasparini, 42, 1000, 40, id="gasparini")],
)


def gaps(run):
    (comparison,) = run.experiment.tables.values()
    return comparison(run)["gap"].to_numpy()


@pytest.mark.validate
@JOURNAL_TABLES
def test_every_cell_of_a_journal_table_is_replicated(experiment, figures, reps, few):
    run = experiment.run()
    assert set(run.summary["replications"]) == {reps}
    assert np.count_nonzero(abs(gaps(run)) <= 3.5) == len(gaps(run)) == figures
    assert run.is_established


@JOURNAL_TABLES
def test_a_short_run_agrees_with_the_table_but_settles_nothing(experiment, figures, reps, few):
    run = experiment.run(few, jobs=1)
    assert np.count_nonzero(abs(gaps(run)) <= 3.5) == len(gaps(run)) == figures
    assert run.verdicts[0].status == "undecided"


def test_the_sample_size_in_the_text_of_morris_does_not_give_the_table():
    assert statuses(drawn_at(morris, n=500), 30)[0] == "fails"


def test_a_wrong_setting_shows_its_gaps_and_establishes_nothing():
    run = morris.varied(n=[500, 1000]).run(30, jobs=1)
    assert gaps(run).min() < -20
    assert run.verdicts[0].status == "undecided"


def test_gasparini_is_not_replicated_without_the_floor():
    """Its largest effect is 0.027 on one bias, which is five combined errors at the paper's replications."""
    weibull = {"Weibull": gasparini.estimators["Weibull"]}
    mixture = replace(gasparini.at(frailty="mixture"), estimators=weibull, claims=gasparini.claims[:1])
    assert statuses(drawn_at(mixture, floor=False), 1000) == ["fails"]


def test_the_floor_moves_only_durations_under_a_day():
    day = 1 / 365.242
    floored, exact = (gasparini.design_for(frailty="mixture", floor=f).simulate(1) for f in (True, False))
    short = exact.time < day
    assert short.any()
    assert np.array_equal(floored.time[~short], exact.time[~short])
    assert floored.time[short] == pytest.approx(day, abs=5e-4)  # the floor's noise has SD 1e-4
    assert floored.names == ("x",)


def test_the_sample_of_heckman_and_singer_is_plausible_only_with_their_frailty():
    paper = heckman.at()
    assert statuses(paper, 20)[0] == "holds"
    with_mean_one = sl.MPH(sl.Weibull(), {"x": 1.0}, sl.CustomFrailty(stats.gamma(0.5, scale=2)))
    assert statuses(drawn_with(paper, model=with_mean_one), 20)[0] == "fails"


@pytest.mark.parametrize(
    ("sample", "estimator", "parameter", "limit"),
    [
        ("Weibull stock", "Exponential on residuals", "rate", np.sqrt(2) * special.gamma(0.5)),
        ("exponential stock", "Exponential on totals", "rate", 2 / 2),
        ("exponential stock", "Weibull on elapsed", "shape", 1),
        ("exponential stock", "Weibull on residuals", "shape", 1),
        (
            "exponential stock",
            "Weibull on totals",
            "shape",
            optimize.brentq(lambda a: 1 / a - special.digamma(2 + a) + special.digamma(2), 1, 2),
        ),
    ],
)
def test_the_stock_limits_are_those_of_the_algebra(sample, estimator, parameter, limit):
    found = heckman.limit(estimator, sample=sample)[f"baseline.{parameter}"]
    assert found == pytest.approx(limit, abs=1e-4)  # the quadrature's error


def test_the_stock_limits_hold_for_a_stock_and_not_for_a_flow():
    stocks = replace(heckman, grid=[cell for cell in heckman.cells if cell["sample"] != "flow"])
    assert statuses(stocks, 25)[2:] == ["holds"] * 4
    totals = replace(stocks.varied(sample="exponential stock"), claims=heckman.claims[3:5])
    totals = replace(
        totals, estimators={k: v for k, v in totals.estimators.items() if "totals" in k}, limits={}
    )
    assert statuses(drawn_with(totals, sampling=None), 25) == ["fails"] * 2


def test_the_wrong_sign_in_gaure_needs_frailty():
    naive = replace(gaure, estimators={"One point": gaure.estimators["One point"]}, claims=gaure.claims[:2])
    assert statuses(naive, 20) == ["holds"] * 2
    without = replace(gaure.design_for().model, frailty=None)
    assert statuses(drawn_with(naive, model=without), 20) == ["fails"] * 2


@pytest.mark.validate
@pytest.mark.parametrize("experiment", [heckman, gaure], ids=["heckman-singer", "gaure"])
def test_a_single_published_sample_is_a_plausible_draw(experiment):
    assert [verdict for verdict in experiment.run().verdicts if not verdict.holds] == []
