"""Competing risks, treatment, changing covariates and repeated spells.

Tests of fit use the 0.1% level, and other tolerances are about four standard errors.
"""

from dataclasses import replace

import numpy as np
import pytest
from scipy import stats
from support.simulation import follows

import simlab as sl

N = 20_000
X = {"x": stats.norm()}
FLAT = sl.MPH(sl.Exponential())
FLAT_X = sl.MPH(sl.Exponential(0.5), {"x": 0.7})


def frame(model, covariates=X, n=N, **options):
    return sl.Design(model, n, covariates, **options).reveal(1).to_frame()


def is_exponential(values):
    return follows(values, stats.expon)


def test_three_competing_exits_with_a_common_gamma_frailty():
    hazards = {name: sl.MPH(sl.Exponential(rate)) for name, rate in {"job": 3, "away": 2, "old": 1}.items()}
    spells = sl.Design(
        sl.CompetingRisks(hazards, sl.GammaFrailty(1)), N, censoring=sl.CensorAt(0.5)
    ).simulate(1)
    shares = spells.to_frame().cause.value_counts(normalize=True)
    expected = {"censored": 1 / 4, "job": 3 / 8, "away": 1 / 4, "old": 1 / 8}  # S(0.5) = 1 / (1 + 3)
    assert shares.to_dict() == pytest.approx(expected, abs=0.014)
    assert spells.using(exit="job").exits == round(shares["job"] * N)


def test_joint_frailties_act_on_their_own_hazards():
    hazards = {"a": FLAT_X, "b": sl.MPH(sl.Weibull(1, 2))}
    data = frame(sl.CompetingRisks(hazards, sl.JointLogNormalFrailty([1, 0.5], -0.6)))
    logs = np.log(data[["a.frailty", "b.frailty"]])
    np.testing.assert_allclose(logs.cov(), [[1, -0.3], [-0.3, 0.25]], atol=0.04)
    np.testing.assert_allclose(logs.mean(), [-0.5, -0.125], atol=0.03)
    used = (
        data["a.frailty"] * 0.5 * np.exp(0.7 * data.x) * data["a.time"],
        data["b.frailty"] * data["b.time"] ** 2,
    )
    assert is_exponential(2 * np.minimum(*used))  # independent, given x and V
    assert ((data["a.time"] < data["b.time"]) == (data.cause == "a")).all()

    model = sl.CompetingRisks(hazards, sl.MassPoints([(3, 1), (1, 6)], [0.25, 0.75]))
    pairs = frame(model).value_counts(["a.frailty", "b.frailty"], normalize=True)
    assert pairs.to_dict() == pytest.approx({(3, 1): 0.25, (1, 6): 0.75}, abs=0.013)
    truth = sl.Design(model, 1, X).truth
    expected = {"x": 0.7, "a.x": 0.7, "b.x": 0, "a.baseline.rate": 0.75, "b.baseline.rate": 4.75}
    assert {name: truth[name] for name in expected} == pytest.approx(expected)


def test_treatment_matches_a_naive_simulation_in_small_steps():
    effect = sl.Effect(0.5, {"x": -0.4}, elapsed={1: 0.6}, start={0.5: -0.7}, since={0.3: 0.5}, frailty=0.5)
    points = sl.MassPoints([(0.5, 0.5), (2, 3)], [0.6, 0.4])
    model = sl.TimingOfEvents(sl.MPH(sl.Weibull(0.5, 2), {"x": 0.5}), FLAT_X, effect, points)
    data = frame(model, censoring=sl.CensorAt(1.5), changes=sl.Jump("x", stats.expon())).groupby("id").last()

    rng, step = np.random.default_rng(2), 0.004
    x0, jump, frail = rng.normal(size=N), rng.exponential(size=N), rng.random(N) < 0.4
    v, start, end = np.where(frail, 2, 0.5), np.full(N, 9.0), np.full(N, 1.5)
    for t in np.arange(step / 2, 1.5, step):
        x, going = x0 + (t > jump), end == 1.5
        delta = (
            0.5 - 0.4 * x + 0.6 * (t > 1) - 0.7 * (start > 0.5) + 0.5 * (t - start > 0.3) + 0.5 * np.log(v)
        )
        leaves = rng.exponential(size=N) < step * v * t * np.exp(0.5 * x + delta * (start < t))
        starts = rng.exponential(size=N) < step * np.where(frail, 3, 0.5) * 0.5 * np.exp(0.7 * x)
        end[going & leaves] = t
        start[going & ~leaves & starts & (start == 9)] = t
    bins = [0, 0.3, 0.6, 0.9, 1.2, 1.4999, 10]
    exact = np.histogram2d(data.time, data.treated_at.fillna(9), [bins, bins])[0].ravel()
    naive = np.histogram2d(end, start, [bins, bins])[0].ravel()
    assert stats.chi2_contingency([exact[exact > 0], naive[exact > 0]]).pvalue > 0.001


def test_anticipation_acts_during_the_notice():
    data = frame(sl.TimingOfEvents(FLAT, FLAT, sl.Effect(np.log(3), anticipation=np.log(0.2), notice=0.5)))
    start, t = data.uncensored_treated_at, data.time
    warned, treated = np.minimum(t, np.maximum(start - 0.5, 0)), np.minimum(t, start)
    assert is_exponential(start)
    assert is_exponential(warned + 0.2 * (treated - warned) + 3 * (t - treated))
    assert data.treated_at.isna().equals(start >= t)


def test_a_waiting_list_changes_exits_before_anyone_is_treated():
    effect = sl.Effect(np.log(3), ex_ante=np.log(0.5))
    data = frame(sl.TimingOfEvents(FLAT, sl.Assignment(0.3, wait=1), effect))
    listed = data.time[data.assigned == 1]
    assert data.assigned.mean() == pytest.approx(0.3, abs=0.013)
    assert is_exponential(data.time[data.assigned == 0])
    assert is_exponential(0.5 * np.minimum(listed, 1) + 3 * np.maximum(listed - 1, 0))


def test_static_treatment_and_its_truth():
    model = sl.TimingOfEvents(FLAT, sl.Assignment(), sl.Effect(1.0, {"x": 0.5}))
    data = frame(model)
    assert (data.treated_at == 0).equals(data.assigned == 1)
    assert is_exponential(data.time * np.exp(data.assigned * (1 + 0.5 * data.x)))
    truth = sl.Design(model, 1, X).truth
    assert (truth["treated"], truth["exit.treated"], truth["exit.treated:x"]) == (1, 1, 0.5)


@pytest.mark.parametrize(
    "changes",
    [
        sl.Jump("x", stats.expon(), stats.norm()),
        sl.Steps("x", [0, 0.5, 2], [1, -1, 2]),
        sl.Steps("x", [[1, np.inf], [0.2, 0.4]], [[2, 0], [-1, 1]]),
        [sl.RandomWalk("x", gap=0.5, until=3, sd=0.5), sl.Jump("x", 1)],
    ],
    ids=["jump", "steps", "paths", "walk"],
)
@pytest.mark.parametrize(
    "options", [{}, {"entry": stats.uniform()}, {"sampling": sl.Stock(2)}], ids=["flow", "entry", "stock"]
)
def test_the_hazard_integrated_over_a_spells_rows_is_a_unit_exponential(changes, options):
    data = frame(
        sl.MPH(sl.Weibull(1, 1.5), {"x": 0.7}, sl.GammaFrailty(0.5)), n=5000, changes=changes, **options
    )
    used = data.frailty * np.exp(0.7 * data.x) * (data.time**1.5 - data.entry**1.5)
    assert is_exponential(used.groupby(data.id).sum())
    assert (data.groupby("id").event.sum() == 1).all()
    assert (data.entry == data.groupby("id").time.shift().fillna(data.entry)).all()
    assert len(data) > data.id.nunique() == 5000


def test_steps_are_levels_above_the_starting_value():
    never = sl.MPH(sl.Exponential(1e-9))
    data = frame(never, {"x": 10}, 1, censoring=sl.CensorAt(5), changes=sl.Steps("x", [1, 2, 7], [3, -1, 9]))
    assert data[["entry", "time", "x"]].to_numpy().tolist() == [[0, 1, 10], [1, 2, 13], [2, 5, 9]]


def test_random_walks_share_a_poisson_clock_and_step_independently():
    walk = sl.RandomWalk(["a", "b"], gap=35, until=400)
    data = frame(
        sl.MPH(sl.Exponential(1e-12)), {"a": 0, "b": 0}, 4000, censoring=sl.CensorAt(900), changes=walk
    )
    ticks = data.groupby("id").size() - 1
    assert [ticks.mean(), ticks.var()] == pytest.approx([400 / 35] * 2, rel=0.09)
    np.testing.assert_allclose(data.groupby("id")[["a", "b"]].diff().cov(), np.eye(2), atol=0.03)


def test_foresight_precedes_the_exit_and_leaves_it_alone():
    data = frame(FLAT, {"x": 0}, changes=sl.Foresight("x", lead=0.5, share=0.4))
    last = data[data.event == 1]
    assert is_exponential(last.time)
    assert last.x.mean() == pytest.approx(0.4, abs=0.014)
    warned = last[last.x == 1]
    np.testing.assert_allclose(warned.entry, np.maximum(warned.time - 0.5, 0))


def test_exits_in_a_window_are_negative_binomial():
    data = frame(
        replace(FLAT, frailty=sl.GammaFrailty(1)), n=5000, repeats=sl.Repeats(window=2, covariates="x")
    )
    people = data.groupby("cluster")
    counts = np.bincount(people.event.sum().clip(upper=8))
    chances = np.diff([0, *stats.nbinom.cdf(range(8), 1, 1 / 3), 1])
    assert stats.chisquare(counts, 5000 * chances).pvalue > 0.001
    np.testing.assert_allclose(people.time.sum(), 2)
    assert (people[["x", "frailty"]].nunique() == 1).all(axis=None)
    assert (data.spell == people.cumcount() + 1).all()


def test_a_window_with_too_many_spells_is_refused_at_once():
    with pytest.raises(sl.InputError, match="Too many rows"):
        frame(FLAT, n=1000, repeats=sl.Repeats(window=1e6))


def test_someone_who_never_leaves_has_one_censored_spell():
    model = replace(FLAT, frailty=sl.MassPoints([0, 1], [0.5, 0.5]))
    data = frame(model, n=100, censoring=sl.CensorAt(50), repeats=sl.Repeats(spells=2))
    people = data.groupby("person")
    assert (people.size() == 1 + people.frailty.first()).all()


def test_a_covariate_responds_to_the_spell_before():
    repeats = sl.Repeats(spells=3, responding="x", shift=2, within=0.8)
    data = frame(FLAT_X, {"x": 0}, 5000, repeats=repeats, clusters=sl.Clusters(2))
    assert (data.x == 2 * (data.groupby("person").time.shift() < 0.8)).all()
    assert is_exponential(0.5 * np.exp(0.7 * data.x) * data.time)
    assert (data.groupby("cluster").size() == 6).all()


def test_repeated_spells_with_episodes_and_causes():
    model = sl.CompetingRisks({"a": FLAT, "b": FLAT_X})
    spells = sl.Design(
        model, 300, X, sl.CensorAt(1), changes=sl.Jump("x", 0.2), repeats=sl.Repeats(4)
    ).simulate(1)
    data = spells.to_frame()
    assert data.id.nunique() == len(data.value_counts(["person", "spell"])) < len(data)
    assert (data.cause == "censored").equals(data.event == 0)
    ends = data.groupby("id").last()
    assert (ends.spell == ends.groupby("person").spell.transform("max"))[ends.event == 0].all()
