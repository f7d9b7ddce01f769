import tracemalloc
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal
from scipy import stats
from support.toy_study import Normal, fussy, mean, median, toy

import simlab as sl
from simlab.estimate.fit import Fit, Test


def one(estimator, design=None, **options):
    return sl.Study(design or Normal(), None, {"it": estimator}, **options).run(3, jobs=1)


def fit(**changes):
    return replace(Fit("ML", ("mu", "v"), np.array([1.5, 2.0]), np.diag([0.04, 1.0]), 0.0, 9), **changes)


def test_rows_do_not_depend_on_other_cells_estimators_or_how_the_grid_is_written():
    small = toy({"n": [40], "mu": [1]}, mean=mean).run(30).estimates
    large = toy({"mu": [0.0, 1.0], "n": np.array([10, 40])}, median=median, mean=mean).run(50)
    same = large.select("mean", where={"n": 40, "mu": 1}).estimates.head(30)
    assert small["estimate"].tolist() == same["estimate"].tolist()


def test_streams_differ_by_seed_cell_and_replication_unless_common_numbers_are_asked_for():
    study = toy({"mu": [0, 1]}, mean=mean)
    errors = [study.run(20, seed).estimates.eval("estimate - truth").round(12) for seed in (1, 2)]
    assert pd.concat(errors).nunique() == 80
    common = replace(study, common_random_numbers=True)
    assert common.sample(3, mu=1) - 1 == pytest.approx(common.sample(3, mu=0))


def test_streams_of_neighbouring_replications_and_their_children_are_independent_and_uniform():
    def simulate(rng):
        return {
            name: each.random()
            for name, each in zip("abcd", [rng, *rng.spawn(2), *rng.spawn(1)], strict=True)
        }

    draws = sl.Study(SimpleNamespace(simulate=simulate), None, {"it": dict}).run(2000).estimates["estimate"]
    assert draws.is_unique
    assert stats.kstest(draws, "uniform").pvalue > 0.001
    assert max(abs(draws.autocorr(lag)) for lag in range(1, 9)) < 4 / len(draws) ** 0.5


def test_pitfall_16_failures_are_counted_and_leave_other_estimators_alone():
    def vandal(sample):
        sample += 100
        return fussy(sample - 100)

    alone = toy(mean=mean).run(100)
    for order in ({"vandal": vandal, "mean": mean}, {"mean": mean, "vandal": vandal}):
        results = toy(**order).run(100)
        assert_frame_equal(results.select("mean").estimates, alone.estimates)
        high = alone.estimates.query("estimate > 1.2")
        assert results.failures["replication"].tolist() == high["replication"].tolist()
        assert set(results.failures["reason"]) == {"ValueError: too high"}
        summary = results.select("vandal").summary()
        assert summary["failures"].tolist() == high.groupby("n").size().tolist()
        assert (summary["failures"] + summary["replications"] == 100).all()


def test_an_estimator_that_always_fails_is_shown():
    results = toy(broken=lambda sample: 1 / 0).run(5)
    assert results.summary()[["replications", "failures"]].to_numpy().tolist() == [[0, 5], [0, 5]]
    assert "broken failed 10 times: ZeroDivisionError" in str(results)


@pytest.mark.parametrize(
    ("returned", "expected"),
    [
        (0.5, {"parameter": "value", "estimate": 0.5}),
        ({"mu": 2}, {"estimate": 2, "truth": 1}),
        (pd.Series({"mu": 2.0}), {"estimate": 2, "truth": 1}),
        ({"mu": (2, 1)}, {"se": 1, "lower": 0.040036, "upper": 3.959964}),
        ({"mu": (2, 1, 4)}, {"lower": 1, "upper": 4}),
        ({"mu": {"p_value": 0.2}}, {"p_value": 0.2}),
        (Test("t", 3.0, 1, 0.08), {"parameter": "test", "estimate": 3, "p_value": 0.08}),
        ({"first": Test("t", 3.0, 1, 0.08)}, {"parameter": "first", "p_value": 0.08}),
        (stats.ttest_1samp([-1, 1], 0), {"parameter": "test", "p_value": 1}),
        (fit(), {"parameter": "mu", "estimate": 1.5, "se": 0.2, "lower": 1.108007, "truth": 1}),
    ],
)
def test_every_form_of_result_becomes_a_row(returned, expected):
    row = one(lambda sample: returned).estimates.iloc[0]
    assert row[list(expected)].to_dict() == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize(
    ("returned", "reason"),
    [
        (fit(reason="flat"), "not converged: flat"),
        ({"mu": np.nan}, "no finite estimate"),
        ({"mu": (1, -0.1)}, "negative standard error"),
        ({"mu": (1, 0.2, 0.01)}, "wrong order"),
        ("text", "returned a str"),
        ({"mu": {"std": 1}}, "Choose from: estimate, se"),
    ],
)
def test_a_useless_result_is_a_failure_with_its_reason(returned, reason):
    results = one(lambda sample: returned)
    assert results.estimates.empty
    assert results.failures["reason"].str.contains(reason).sum() == 3


def test_the_truth_is_that_of_the_fits_scale():
    on_time = fit(scale="log time")
    assert one(lambda sample: on_time).estimates["truth"].isna().all()
    both = SimpleNamespace(simulate=lambda rng: 0, truth={"mu": 1}, truth_on=lambda scale: {"mu": -2})
    assert one(lambda sample: on_time, both).estimates["truth"][0] == -2


def test_the_loglik_is_a_row_only_when_it_is_named():
    study = sl.Study(sl.Design(sl.MPH(sl.Weibull()), n=30), estimators={"Weibull": sl.fit_ph})
    assert "loglik" not in set(study.run(1).estimates["parameter"])
    rows = replace(study, parameters=["loglik"]).run(1).estimates
    assert rows["estimate"].tolist() == [sl.fit_ph(study.sample()).loglik]


def test_parameters_extra_truth_and_level():
    rows = one(lambda sample: fit(), parameters="v", truth={"v": 7}, level=0.5).estimates
    assert rows[["parameter", "truth"]].to_numpy().tolist() == [["v", 7]] * 3
    assert rows["upper"][0] == pytest.approx(2.67449)
    assert "['mu', 'v']" in one(lambda sample: fit(), parameters="typo").failures["reason"][0]


def test_none_throughout_a_cell_is_no_failure_but_none_now_and_then_is():
    results = toy(
        some=lambda sample, cell: mean(sample) if cell["n"] == 40 else None,
        picky=lambda sample: mean(sample) if sample.mean() < 1 else None,
    ).run(30)
    assert results.select("some").summary()[["n", "failures"]].to_numpy().tolist() == [[40, 0]]
    assert (results.select("picky").summary()["failures"] > 5).all()


def test_a_design_that_sometimes_fails_is_counted_and_one_that_always_fails_stops_the_study():
    shaky = SimpleNamespace(simulate=lambda rng: 1 / int(rng.integers(2)), truth={})
    results = sl.Study(shaky, None, {"it": float}).run(40)
    assert 5 < results.failures["reason"].str.startswith("no sample").sum() == 40 - len(results.estimates)
    with pytest.raises(ZeroDivisionError):
        one(float, SimpleNamespace(simulate=lambda rng: 1 / 0))


def test_a_missing_package_stops_the_study_instead_of_being_stored_as_failures():
    with pytest.raises(ImportError):
        one(lambda sample: __import__("no_such_package"))


def test_replay_gives_the_sample_and_the_traceback():
    study = toy()
    results = study.run(30, seed=4)
    failure = results.failures.iloc[0]
    replay = study.replay(failure["replication"], seed=4, n=failure["n"])
    row = results.estimates.query("n == @failure.n and replication == @failure.replication")
    assert row["estimate"].tolist() == [replay.sample.mean()]
    assert 'raise ValueError("too high")' in replay.tracebacks["fussy"]
    assert list(replay.fits) == ["mean"]


def test_a_stream_advances_all_cells_and_ends_with_the_rows_of_a_run():
    parts = list(toy().stream(40, every=0))
    assert [len(part.summary().groupby("n")) for part in parts[:2]] == [1, 2]
    assert [part.manifest["finished"] for part in parts[-2:]] == [False, True]
    assert_frame_equal(parts[-1].estimates, toy().run(40).estimates)


def test_each_cell_runs_until_the_target_error():
    results = toy(mean=mean).run(target_mcse=0.01)
    summary = results.summary()
    assert (summary["bias_mcse"] <= 0.01).all()
    assert summary["replications"].tolist() == pytest.approx([1000, 250], rel=0.35)  # 1 / (n 0.01²)
    assert not results.notes
    capped = toy(mean=mean).run(150, target_mcse={"coverage": 0.001})
    assert capped.summary()["replications"].tolist() == [150, 150]
    assert "not reached in 2" in str(capped)


def test_objects_and_none_as_settings():
    def design(law, cap):
        return SimpleNamespace(simulate=lambda rng: min(law.rvs(random_state=rng), cap or 9), truth={})

    grid = {"law": {"normal": stats.norm(), "flat": stats.uniform()}, "cap": [None, -20.0]}
    results = sl.Study(design, grid, {"it": float}).run(3)
    assert results.summary()["cap"].tolist() == [None, -20, None, -20]
    assert results.select(where={"cap": None, "law": "flat"}).estimates["estimate"].between(0, 1).sum() == 3
    with pytest.raises(sl.InputError, match="needs a name"):
        sl.Study(design, {"law": [stats.norm()], "cap": [1]}, {"it": float})


def test_progress_reaches_the_total():
    seen = []
    toy().run(20, progress=lambda done, total: seen.append((done, total)))
    assert (seen[0], seen[-1]) == ((0, 80), (80, 80))


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: toy({"n": []}), "no cells"),
        (lambda: toy({"n": [1, 1.0]}), "twice"),
        (lambda: toy([{"n": 1}, {"mu": 1}]), "same settings"),
        (lambda: toy({"bias": [1]}), "Rename"),
        (lambda: toy({"n": range(10**6), "mu": range(10**6)}), "Too many grid cells"),
        (lambda: toy().run(10**9), "Too many replications"),
        (lambda: toy().run(0), "reps must be"),
        (lambda: toy().run(5, seed=None), "seed must be"),
        (lambda: toy().run(5, jobs=0), "jobs"),
        (lambda: toy().run(target_mcse={"covrage": 0.1}), "Did you mean 'coverage'"),
        (lambda: toy(median=median).run(target_mcse={"coverage": 0.1}), "No estimator gives"),
        (lambda: toy({"size": [3]}).run(5), "function of the settings"),
        (lambda: sl.Study(Normal(), {"n": [1, 2]}, {"mean": mean}).run(1), "ignores the grid"),
        (lambda: toy().sample(), "2 cells"),
        (lambda: sl.Study(Normal, None, [mean]), "maps names"),
        (lambda: sl.Study(Normal, None, {"mean": mean}, level=95), "0.95"),
    ],
)
def test_mistakes_are_named(mistake, message):
    with pytest.raises(sl.InputError, match=message):
        mistake()


@pytest.mark.parametrize("reps", [5_000, pytest.param(300_000, marks=pytest.mark.validate)])
def test_memory_follows_the_rows_and_not_the_samples(reps):
    study = sl.Study(SimpleNamespace(simulate=lambda rng: bytes(80_000)), None, {"size": len})
    study.run(1)
    tracemalloc.start()
    try:
        results = study.run(reps, jobs=1)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 4 * results.estimates.memory_usage().sum() + 500_000


def test_every_replication_of_a_long_batch_has_the_sample_of_its_number():
    study = toy({}, first=lambda sample: sample[0])
    firsts = [study.sample(replication)[0] for replication in range(400)]
    assert study.run(400, jobs=1).estimates["estimate"].tolist() == firsts


def test_a_true_value_may_be_none_but_not_several_numbers():
    def both(sample):
        return {"mu": sample[0], "other": sample[1]}

    assert one(both, truth={"other": None}).summary()["truth"].isna().tolist() == [False, True]
    with pytest.raises(sl.InputError, match="must be one number"):
        one(both, truth={"other": [1, 2]})
