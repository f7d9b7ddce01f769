"""What has a budget rather than a peer. Each function yields (what, measured, unit, budget or None)."""

import os
import subprocess
import sys
import tempfile
import time
import tracemalloc
from functools import partial
from pathlib import Path
from types import SimpleNamespace

from scipy import stats

import simlab as sl
from benchmarks import classroom as live
from benchmarks.interfaces import SIMLAB
from benchmarks.race import best_time
from benchmarks.samples import PERIODS, STUDY, durations, spells

RECID = ["recid", "--time", "durat", "--censored", "cens"]


def run(*command, **environment):
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run(command, check=True, capture_output=True, cwd=folder, env=os.environ | environment)


def command_line():
    yield "`simlab --help`", best_time(partial(run, SIMLAB, "--help"))[1], "s", 0.3
    for model in ("cox", "mph"):
        fit = partial(run, SIMLAB, "fit", model, *RECID, "-x", "priors + age")
        yield f"`simlab fit {model} recid`", best_time(fit)[1], "s", 2
    describe = partial(run, SIMLAB, "describe", *RECID, "--by", "black")
    yield "`simlab describe recid`, with its figure", best_time(describe)[1], "s", None
    catalogue = partial(run, SIMLAB, "run", "--all", "--quick")
    warm = best_time(catalogue)[1]
    yield "`simlab run --all --quick`", warm, "s", 60


def compilation():
    program = "from benchmarks.budgets import use_every_kernel; use_every_kernel()"
    with tempfile.TemporaryDirectory() as cache:
        times = []
        for _ in range(2):
            start = time.perf_counter()
            run(
                sys.executable,
                "-c",
                program,
                NUMBA_CACHE_DIR=cache,
                PYTHONPATH=str(Path(__file__).parents[1]),
            )
            times.append(time.perf_counter() - start)
    yield "Compiling every inner loop, once", times[0] - times[1], "s", 20


def use_every_kernel():
    frame = durations(200, 2, variance=1.0, group=lambda n: 2)
    sample = spells(frame.assign(entry=frame["time"] / 3), cluster="group")
    for estimator in (
        sl.fit_cox,
        sl.fit_aft,
        sl.fit_mph,
        sl.kaplan_meier,
        sl.hausman_test,
        sl.proportional_hazards_test,
    ):
        estimator(sample)
    sl.fit_cox(sample, frailty="gamma")
    sl.fit_cox(sample, entry="entry")
    sl.fit_cox(spells(PERIODS(200, 2)))
    sl.fit_mph(sample, frailty="lognormal")
    sl.fit_mph(sample, frailty="points")
    sl.logrank_test(sample, by="event", cluster=None)
    sl.smoothed_hazard(sample, cluster=None).hazard([1.0])
    STUDY.run(2, jobs=1, progress=False)


def runner():
    fit = sl.fit_mph(STUDY.sample(variance=1))
    nothing = SimpleNamespace(simulate=lambda rng: None, truth={"x": 1.0})
    study = sl.Study(nothing, None, {"ready": lambda sample: fit})

    def stored():
        with tempfile.TemporaryDirectory() as folder:
            study.run(20_000, jobs=1, store=folder, progress=False)

    yield "The runner's own cost a fit, with storage", best_time(stored)[1] / 20_000 * 1e6, "µs", 50
    STUDY.run(500, jobs=2, progress=False)
    one, two = (best_time(partial(STUDY.run, 10_000, jobs=jobs, progress=False))[1] for jobs in (1, 2))
    yield "Time on two workers, as a share of one (20,000 samples)", two / one, "", 1 / 1.8


def peak_bytes(call):
    tracemalloc.start()
    call()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def memory():
    large = spells(durations(1_000_000, 10))
    data = large.x.nbytes + large.time.nbytes + large.event.nbytes
    yield "Cox: peak memory over its data", peak_bytes(partial(sl.fit_cox, large)) / data, "", 4

    hazard = sl.MPH(sl.Exponential(), {"x": 1.0, "z": -0.5})
    model = sl.TimingOfEvents(hazard, hazard, 0.2, sl.JointLogNormalFrailty((1, 1), 0.5))
    sample = sl.Design(model, 500_000, {"x": stats.norm(), "z": stats.norm()}, sl.CensorAt(5.0)).simulate(1)
    peak = peak_bytes(partial(sl.fit_timing_of_events, sample, points=4))
    yield "Timing of events, 500,000 spells and 4 points: peak memory", peak / 1e9, "GB", 2


def classroom():
    for what, seconds, budget in live.rows():
        yield f"Classroom: {what}", seconds, "s", budget


BUDGETS = [command_line, compilation, runner, memory, classroom]
