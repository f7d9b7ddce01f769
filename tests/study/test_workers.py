import importlib.util
import os
import sqlite3
import subprocess
import sys
import threading
import time
from contextlib import closing

import pandas as pd
import pytest
from support.toy_study import assert_same_rows, mean, toy
from threadpoolctl import threadpool_info

import simlab as sl
from simlab.study import schedule, workers

SCRIPT = """
import functools, os, signal, sys, time
from types import SimpleNamespace
from scipy import stats
import simlab as sl

@functools.cache
def weight(): return 2.0

def design(n):
    law = stats.norm()
    return SimpleNamespace(simulate=lambda rng: law.rvs(n, random_state=rng), truth={}, words={"a", "b", "c"})

def estimator(sample):
    return weight() * sample.mean()

def progress(done, total):
    if sys.argv[1] == "kill" and done > 60:
        os.kill(os.getpid(), signal.SIGKILL)

study = sl.Study(design, {"n": [3, 5]}, {"it": estimator})
results = study.run(600, store="rows", jobs=int(sys.argv[2]), progress=progress)
print(results.manifest["reused"], results.estimates.equals(study.run(600, jobs=1).estimates))
"""


def process_id(sample):
    return os.getpid()


def test_two_workers_give_the_rows_of_one_and_stay_warm():
    assert_same_rows(toy().run(200, jobs=2), toy().run(200, jobs=1))
    ids = pd.concat(toy(id=process_id).run(20, jobs=2).estimates["estimate"] for _ in range(3))
    assert os.getpid() not in set(ids)
    assert ids.nunique() <= 2


@pytest.mark.parametrize("jobs", [1, 2])
def test_fits_run_on_one_thread(jobs):
    results = toy(threads=lambda sample: max(pool["num_threads"] for pool in threadpool_info())).run(
        2, jobs=jobs
    )
    assert set(results.estimates["estimate"]) == {1}


def test_by_default_a_short_study_stays_here_and_a_long_one_moves(monkeypatch):
    def slow(sample):
        time.sleep(0.01)
        return os.getpid()

    assert set(toy(id=process_id).run(100).estimates["estimate"]) == {os.getpid()}
    monkeypatch.setattr("joblib.cpu_count", lambda: 2)
    monkeypatch.setattr(schedule, "WORTH_COLD_WORKERS", 0.5)
    assert toy(id=slow).run(60).estimates["estimate"].nunique() > 1


def test_a_study_that_cannot_travel_says_so_or_by_default_stays_here(monkeypatch):
    lock = threading.Lock()
    study = toy(it=lambda sample: float(lock.locked()))
    with pytest.raises(sl.InputError, match="cannot be sent to workers"):
        study.run(5, jobs=2)
    monkeypatch.setattr(schedule.Agenda, "seconds_left", lambda agenda: 1e9)
    assert len(study.run(5).estimates) == 10


def test_warm_workers_run_the_edited_module_and_not_the_one_they_saw_before(tmp_path, monkeypatch):
    for value in (1, 22):
        (tmp_path / "edited.py").write_text(f"def estimator(sample): return {value}")
        spec = importlib.util.spec_from_file_location("edited", tmp_path / "edited.py")
        module = importlib.util.module_from_spec(spec)
        monkeypatch.setitem(sys.modules, "edited", module)
        spec.loader.exec_module(module)
        assert set(toy(it=module.estimator).run(5, jobs=2).estimates["estimate"]) == {value}


def test_warm_workers_import_an_edited_module_afresh(tmp_path, monkeypatch):
    def estimator(sample):
        import edited_constants

        return edited_constants.VALUE

    monkeypatch.syspath_prepend(tmp_path)
    for value in (1, 22):
        (tmp_path / "edited_constants.py").write_text(f"VALUE = {value}")
        assert set(toy(it=estimator).run(5, jobs=2).estimates["estimate"]) == {value}


def test_workers_that_started_after_simlab_was_edited_add_no_rows(tmp_path, monkeypatch):
    toy().run(3, store=tmp_path, jobs=1)
    monkeypatch.setattr(workers, "SOURCE", "as it was before the edit")
    with pytest.raises(sl.InputError, match="Restart Python"):
        toy().run(6, store=tmp_path, jobs=2)
    assert_same_rows(sl.Results.load(tmp_path), toy().run(3, jobs=1))


def dying_once(flag):
    def estimator(sample):
        if sample.mean() > 1.5 and not flag.exists():
            flag.touch()
            os._exit(1)
        return mean(sample)

    return estimator


def test_a_dead_worker_is_replaced(tmp_path):
    results = toy(mean=dying_once(tmp_path / "died")).run(200, jobs=2)
    assert (tmp_path / "died").exists()
    assert_same_rows(results, toy(mean=mean).run(200))


def test_workers_that_keep_dying_end_the_run_with_a_message(monkeypatch):
    monkeypatch.setattr(schedule, "RESTARTS", 0)
    with pytest.raises(sl.InputError, match="Workers died"):
        toy(crash=lambda sample: os._exit(1)).run(5, jobs=2)


@pytest.mark.skipif(os.name != "posix", reason="needs SIGKILL")
def test_a_script_killed_with_sigkill_resumes_on_workers_with_the_same_rows(tmp_path):
    def launch(*arguments):
        command = [sys.executable, "study.py", *arguments]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=120)

    (tmp_path / "study.py").write_text(SCRIPT)
    assert launch("kill", "1").returncode == -9
    with closing(sqlite3.connect(tmp_path / "rows" / "results.sqlite")) as database:
        (stored,) = database.execute("SELECT count(*) FROM estimates").fetchone()
    assert 60 < stored < 1200
    resumed = launch("finish", "2")
    assert (resumed.stdout.split(), resumed.stderr) == ([str(stored), "True"], "")


def test_a_dask_cluster_that_loses_a_worker_gives_the_same_rows(tmp_path):
    distributed = pytest.importorskip("distributed")
    local = {"host": "127.0.0.1", "dashboard_address": None, "silence_logs": 60}
    local["scheduler_kwargs"] = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    with distributed.LocalCluster(n_workers=2, threads_per_worker=1, **local) as cluster:
        study = toy(mean=dying_once(tmp_path / "died"))
        results = study.run(200, scheduler=cluster.scheduler_address)
    assert (tmp_path / "died").exists()
    assert_same_rows(results, toy(mean=mean).run(200))
