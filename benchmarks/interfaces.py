"""One fit through each interface: a function on Spells and on a frame, a study, and the command line."""

import json
import subprocess
import sys
import tempfile
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import numpy as np

import simlab as sl
from benchmarks.race import Missing, R, best_time, milliseconds
from benchmarks.samples import CAUSES, FRAIL, LOGS, PERIODS, counts, durations, formula, plus, spells

SIMLAB = Path(sys.executable).with_name("simlab")
SIZES = [(500, 2), (100_000, 10)]
TIMES = {"time": "time", "event": "event"}


@dataclass
class Model:
    """An estimator with its options and roles, which the command line takes under the same words."""

    command: str
    estimator: object
    data: object
    options: dict = field(default_factory=dict)
    roles: dict = field(default_factory=lambda: TIMES)  # none for a regression, which takes the frame
    script: R | None = None  # reads the same file and fits it, in a new R process

    def fit(self, sample, frame):
        return self.estimator(sample, **self.options, **({} if self.roles else {"formula": formula(frame)}))

    def sample(self, frame):
        return spells(frame, **{"event": None} | self.roles) if self.roles else frame

    def rows(self, most_rows, missing):
        """A table row for each size, once all four interfaces have given the same estimates."""
        for n, p in (size for size in SIZES if size[0] <= most_rows):
            frame = self.data(n, p)
            sample, fit = self.sample(frame), partial(self.fit, frame=frame)
            expected, on_spells = best_time(partial(fit, sample))
            on_frame = best_time(lambda frame=frame, fit=fit: fit(self.sample(frame)))[1]
            in_study, a_replication = self.in_study(sample, fit, reps=max(2, int(0.2 / on_spells)))
            with tempfile.TemporaryDirectory() as folder:
                frame.to_csv(file := Path(folder, "data.csv"), index=False)
                printed, as_command = best_time(partial(self.on_command_line, file, frame))
                in_r = self.in_r(file, expected.estimates[:p], missing)
            for found in in_study, printed:
                np.testing.assert_allclose(found, expected.estimates, rtol=1e-6, err_msg=self.command)
            times = [milliseconds(each) for each in (on_spells, on_frame, a_replication, as_command)]
            yield f"`{self.command}`", f"{n:,} × {p}", times[0] if self.roles else "", *times[1:], in_r

    def in_study(self, sample, fit, reps):
        study = sl.Study(SimpleNamespace(simulate=lambda rng: sample), None, {"fit": fit})
        results, seconds = best_time(partial(study.run, reps, jobs=1, progress=False))
        return results.estimates["estimate"][: len(results.estimates) // reps], seconds / reps

    def on_command_line(self, file, frame):
        words = [f"--{key.replace('_', '-')}={value}" for key, value in (self.roles | self.options).items()]
        command = [SIMLAB, "fit", self.command, file, "-x", formula(frame), "--json", *words]
        printed = json.loads(subprocess.run(command, check=True, capture_output=True).stdout)
        return [parameter["estimate"] for parameter in printed["parameters"]]

    def in_r(self, file, slopes, missing):
        if self.script is None:
            return ""
        try:
            theirs, seconds = best_time(partial(self.script.once, file))
        except Missing as package:
            missing.add(str(package))
            return ""
        np.testing.assert_allclose(theirs, slopes, rtol=1e-3, atol=1e-4, err_msg=self.command)
        return milliseconds(seconds)


TREATED = plus(variance=1.0, treated_at=lambda frame, rng: rng.exponential(size=len(frame)))
TWO_POINTS = {"baseline": "exponential", "points": 2}
MODELS = [
    Model("cox", sl.fit_cox, durations, script=R("cox")),
    Model("ph", sl.fit_ph, durations, script=R("weibull")),
    Model("mph", sl.fit_mph, FRAIL),
    Model("aft", sl.fit_aft, durations, script=R("lognormal")),
    Model("grouped", sl.fit_grouped, PERIODS, {"width": 0.25}, script=R("cloglog")),
    Model("competing-risks", sl.fit_competing_risks, CAUSES, TWO_POINTS, {"time": "time", "cause": "cause"}),
    Model(
        "timing-of-events", sl.fit_timing_of_events, TREATED, TWO_POINTS, TIMES | {"treated_at": "treated_at"}
    ),
    Model(
        "censored-regression",
        sl.fit_censored_regression,
        LOGS,
        {"outcome": "y", "censored": "censored"},
        {},
        R("tobit"),
    ),
    Model("counts", sl.fit_counts, counts, {"outcome": "y"}, {}, R("poisson_fit")),
]
