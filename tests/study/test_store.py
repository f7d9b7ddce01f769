import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace
from math import inf, nan
from pathlib import Path
from types import SimpleNamespace

import pandas as pd
import pytest
from pandas.testing import assert_frame_equal
from support.toy_study import assert_same_rows, fussy, mean, median, shrunk, toy

import simlab as sl
from simlab.study import gathering, store


def query(folder, statement):
    with closing(sqlite3.connect(folder / "results.sqlite")) as database:
        return database.execute(statement).fetchall()


def test_only_new_replications_cells_and_estimators_are_computed(tmp_path):
    toy().run(30, store=tmp_path)
    larger = toy({"n": [5, 10, 40]}, median=median, fussy=fussy, mean=mean)
    results = larger.run(50, store=tmp_path)
    assert (results.manifest["reused"], results.manifest["computed"]) == (120, 450 - 120)
    assert_same_rows(results, larger.run(50))
    fewer = toy().run(10, store=tmp_path)
    assert fewer.manifest["computed"] == 0
    assert_same_rows(fewer, toy().run(10))


@pytest.mark.parametrize(
    ("edit", "seed"),
    [
        ({"estimators": {"mean": shrunk}}, 1),
        ({"design": lambda n: toy().design(n, mu=2)}, 1),
        ({"level": 0.9}, 1),
        ({"truth": {"mu": 3}}, 1),
        ({"common_random_numbers": True}, 1),
        ({}, 2),
    ],
)
def test_an_edit_just_runs_and_the_old_rows_stay(tmp_path, edit, seed):
    original = toy(mean=mean)
    first = original.run(10, store=tmp_path)
    edited = replace(original, **edit)
    results = edited.run(10, seed, store=tmp_path)
    assert results.manifest["reused"] == 0
    assert_same_rows(results, edited.run(10, seed))
    assert_same_rows(sl.Results.load(tmp_path), results)
    assert_same_rows(sl.Results.load(tmp_path, run=1), first)
    assert original.run(10, store=tmp_path).manifest["computed"] == 0


def test_a_change_in_simlab_or_in_a_file_that_the_design_reads_is_an_edit(tmp_path, monkeypatch):
    data = tmp_path / "data.txt"
    study = sl.Study(SimpleNamespace(simulate=lambda rng: data.read_text()), None, {"it": float})
    for text in "12":
        data.write_text(text)
        assert study.run(2, store=tmp_path).summary()["mean"][0] == float(text)
    monkeypatch.setattr(gathering, "SOURCE", "another")
    assert study.run(2, store=tmp_path).manifest["reused"] == 0


def test_pitfall_17_stop_at_37_and_resume_on_two_workers(tmp_path):
    toy().run(37, store=tmp_path, jobs=1)
    resumed = toy().run(100, store=tmp_path, jobs=2)
    assert resumed.manifest["reused"] == 37 * 4
    assert_same_rows(resumed, toy().run(100, jobs=1))


def test_ctrl_c_loses_nothing_that_was_finished(tmp_path):
    seen = []

    def interrupt(done, total):
        seen.append(done)
        if done > 20:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        toy().run(100, store=tmp_path, progress=interrupt)
    assert not sl.Results.load(tmp_path).manifest["finished"]
    resumed = toy().run(100, store=tmp_path)
    assert resumed.manifest["reused"] == seen[-1]
    assert_same_rows(resumed, toy().run(100))


def test_a_full_disk_is_named_and_the_same_call_resumes(tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(store, "SCHEMA", store.SCHEMA + "PRAGMA max_page_count = 20;")
        with pytest.raises(sl.InputError, match="disk is full"):
            toy().run(1000, store=tmp_path)
    resumed = toy().run(1000, store=tmp_path)
    assert resumed.manifest["reused"] > 0
    assert_same_rows(resumed, toy().run(1000))


def test_two_runs_on_one_folder(tmp_path):
    with ThreadPoolExecutor(2) as pool:
        both = list(pool.map(lambda reps: toy().run(reps, store=tmp_path, jobs=1), [300, 300]))
    for results in (*both, sl.Results.load(tmp_path)):
        assert_same_rows(results, toy().run(300))
    assert query(tmp_path, "PRAGMA integrity_check") == [("ok",)]


def test_a_target_stops_at_the_same_place_whatever_is_stored(tmp_path):
    toy().run(700, store=tmp_path)
    assert_same_rows(toy().run(target_mcse=0.015, store=tmp_path), toy().run(target_mcse=0.015))


def test_the_manifest_records_the_run(tmp_path):
    toy().run(4, seed=9, store=tmp_path)
    manifest = sl.Results.load(tmp_path).manifest
    assert (manifest["seed"], manifest["cells"], manifest["finished"]) == (9, [{"n": 10}, {"n": 40}], True)
    assert manifest["seconds"] > 0
    assert "numpy" in manifest["versions"]


def test_a_newer_format_a_foreign_file_and_an_empty_folder_are_refused_untouched(tmp_path):
    with pytest.raises(sl.InputError, match="There is no results"):
        sl.Results.load(tmp_path)
    query(tmp_path, "PRAGMA user_version = 2")
    with pytest.raises(sl.InputError, match="format 2"):
        toy().run(1, store=tmp_path)
    (tmp_path / "results.sqlite").write_text("notes " * 50)
    with pytest.raises(sl.InputError, match="not a database"):
        toy().run(1, store=tmp_path)
    assert (tmp_path / "results.sqlite").read_text() == "notes " * 50


def test_another_programs_database_is_refused_untouched(tmp_path):
    query(tmp_path, "CREATE TABLE runs (athlete, seconds)")
    before = (tmp_path / "results.sqlite").read_bytes()
    for use in (sl.Results.load, lambda folder: toy().run(1, store=folder)):
        with pytest.raises(sl.InputError, match="another program's"):
            use(tmp_path)
    assert (tmp_path / "results.sqlite").read_bytes() == before


@pytest.fixture
def released(tmp_path):
    """A folder with a store of format 1, as released."""
    with closing(sqlite3.connect(tmp_path / "results.sqlite")) as database:
        database.executescript(Path(__file__).with_name("store_format_1.sql").read_text(encoding="utf-8"))
    return tmp_path


def released_study():
    def design(law, n):
        return SimpleNamespace(simulate=lambda rng: round(rng.random() * n, 2), truth={"μ": n / 2})

    def every(u):
        return {"μ": (u, 0.5), "bounded": (u, 0, inf), "test": {"estimate": u, "p_value": 0.25}}

    def fussy(u, cell):
        if cell["n"] == 4:
            return None
        if u > 0.9:
            raise ValueError("it's too high")
        return u

    cells = [{"law": "flat", "n": 2}, {"law": None, "n": 4}]
    return sl.Study(design, cells, {"every": every, "fussy": fussy}, level=0.9)


def test_a_released_store_opens_whole(released):
    def every(law, n, replication, u):
        where, reach = (law, n, replication, "every"), 1.6448536 * 0.5
        return [
            (*where, "μ", u, 0.5, u - reach, u + reach, nan, n / 2),
            (*where, "bounded", u, nan, 0.0, inf, nan, nan),
            (*where, "test", u, nan, nan, nan, 0.25, nan),
        ]

    rows = [*every("flat", 2, 0, 0.61), ("flat", 2, 0, "fussy", "value", 0.61, nan, nan, nan, nan, nan)]
    rows += [*every("flat", 2, 1, 0.93), *every(None, 4, 0, 3.62), *every(None, 4, 1, 1.87)]
    columns = ["law", "n", "replication", "estimator", "parameter"]
    columns += ["estimate", "se", "lower", "upper", "p_value", "truth"]
    first, latest = sl.Results.load(released, run=1), sl.Results.load(released)
    assert_frame_equal(first.estimates, pd.DataFrame(rows, columns=columns))
    assert first.failures.to_numpy().tolist() == [["flat", 2, 1, "fussy", "ValueError: it's too high"]]
    assert (first.level, first.estimators, first.manifest["seed"]) == (0.9, ("every", "fussy"), 3)
    assert first.summary()["failures"].tolist() == [0, 0, 0, 1, 0, 0, 0]
    assert (latest.manifest["run"], latest.manifest["seed"]) == (2, 5)
    assert latest.estimates["estimate"].tolist() == 3 * [1.62] + 3 * [2.4]


def test_a_later_simlab_draws_the_released_rows_again_and_keeps_the_old_ones_apart(released):
    old = sl.Results.load(released, run=1)
    again = released_study().run(2, seed=3, store=released)
    assert (again.manifest["reused"], again.manifest["run"]) == (0, 3)
    assert again.manifest["series"] == [[9, 10], [11, 12]]
    assert again.manifest.keys() >= old.manifest.keys()
    assert_same_rows(again, old)
    assert_same_rows(sl.Results.load(released), old)
    assert_same_rows(sl.Results.load(released, run=1), old)
