"""Timing one piece of work in simlab and in its peers, after checking that they agree."""

import os
import shutil
import subprocess
import tempfile
import time
import warnings
from dataclasses import dataclass, field
from importlib.util import find_spec
from pathlib import Path

import numpy as np

RSCRIPT = os.environ.get("RSCRIPT", "Rscript")
ONE_THREAD = dict.fromkeys(("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "RAYON_NUM_THREADS"), "1")


class Missing(Exception):
    """A peer that is not installed."""


def best_time(call, budget=0.5):
    """The result and the least time of repeated calls. The first is a warm-up, unless it is very slow."""
    times, began = [], time.perf_counter()
    while len(times) < 3 or time.perf_counter() - began < budget + times[0]:
        start = time.perf_counter()
        result = call()
        times.append(time.perf_counter() - start)
        if times[-1] > 5:
            break
    return result, min(times)


@dataclass
class Python:
    """`call(prepare(frame))` is timed; `answer` picks the numbers to compare from its result."""

    package: str
    call: object
    answer: object
    prepare: object = lambda frame: frame
    most_rows: float = np.inf  # beyond this it takes minutes

    def run(self, frame):
        if find_spec(self.package) is None:
            raise Missing(self.package)
        prepared = self.prepare(frame)
        with warnings.catch_warnings(action="ignore"):
            result, seconds = best_time(lambda: self.call(prepared))
            return np.ravel(self.answer(result)).astype(float), seconds


@dataclass
class R:
    """A function of that name in peers.R."""

    function: str
    package: str = "survival"
    most_rows: float = np.inf

    def run(self, frame):
        """The answer, and the best time as R measures it, with the data already in memory."""
        with tempfile.TemporaryDirectory() as folder:
            data = Path(folder, "data")
            frame.to_numpy(float).T.tofile(data)
            seconds, *answer = self._script(data, str(len(frame)), *frame.columns)
        return np.array(answer), seconds

    def once(self, file):
        """The answer of a script that reads this CSV file and does the work once."""
        return np.array(self._script(file)[1:])

    def _script(self, data, *layout):
        if shutil.which(RSCRIPT) is None:
            raise Missing("R")
        command = [RSCRIPT, Path(__file__).with_name("peers.R"), self.package, self.function, data, *layout]
        done = subprocess.run(command, capture_output=True, text=True, cwd=data.parent)
        if done.returncode == 3:
            raise Missing(f"R's {self.package}")
        if done.returncode:
            raise RuntimeError(done.stderr)
        return [float(word) for word in done.stdout.splitlines()[-1].split()]


@dataclass
class Race:
    """One piece of work, at several sizes (rows, covariates). `agree` compares our answer with a peer's."""

    name: str
    data: object
    ours: Python
    peers: dict
    sizes: list
    target: float = 2
    agree: object = field(default=lambda ours, theirs: np.allclose(ours, theirs, rtol=1e-3, atol=1e-4))
    grows_to: int = 1_000_000  # the most rows in `growth`; 0 to be left out of it

    def rows(self, most_rows, missing):
        """A table row for each size. Peers that are not installed are added to `missing`."""
        for n, p in (size for size in self.sizes if size[0] <= most_rows):
            frame = self.data(n, p)
            answer, seconds = self.ours.run(frame)
            times = {}
            for name, peer in self.peers.items():
                if n > peer.most_rows:
                    continue
                try:
                    theirs, times[name] = peer.run(frame)
                except Missing as package:
                    missing.add(str(package))
                    continue
                if not self.agree(answer, theirs):
                    raise AssertionError(f"{self.name}, n = {n}: simlab gives {answer}, {name} {theirs}")
            ranked = sorted(times.items(), key=lambda pair: pair[1])
            ratio = ranked[0][1] / seconds if ranked else None
            verdict = "" if ratio is None else f"{ratio:.1f}" if ratio >= self.target else f"**{ratio:.1f}**"
            peers = "; ".join(f"{name} {milliseconds(each)}" for name, each in ranked)
            yield self.name, f"{n:,} × {p}", milliseconds(seconds), peers, verdict, f"{self.target:g}"


def milliseconds(seconds):
    return f"{seconds * 1e3:,.0f}" if seconds > 0.1 else f"{seconds * 1e3:.3g}"
