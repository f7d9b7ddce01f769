"""One run of a study: what is wanted, what is stored already, and what has been computed since."""

import platform
import time
from collections.abc import Iterator, Mapping, Sequence
from datetime import UTC, datetime
from functools import cache
from importlib.metadata import version
from typing import Any

import numpy as np

from simlab.study.cells import Cell
from simlab.study.fingerprint import SOURCE, fingerprint
from simlab.study.frames import frames_of_parcels
from simlab.study.replicate import Recipe
from simlab.study.results import Results
from simlab.study.rows import Parcel
from simlab.study.schedule import Agenda, Finished
from simlab.study.store import FORMAT, Store

TRIAL_SAMPLES = 10


class Gathering:
    """Gathers the parcels of a run, and keeps the store, if there is one, up to date with them."""

    def __init__(
        self,
        cells: tuple[Cell, ...],
        recipes: list[Recipe],
        estimators: tuple[str, ...],
        seed: int,
        store: Store | None,
        options: Mapping[str, Any],
    ) -> None:
        self.cells, self.recipes, self.estimators, self.store = cells, recipes, estimators, store
        self.wanted = [0] * len(cells)
        self._parcels: list[Parcel] = []
        self._computed = self._reused = 0
        self._id: int | None = None
        self._started = time.perf_counter()
        self._facts = {"seed": seed, **options, "started": datetime.now(UTC).isoformat(timespec="seconds")}
        if store:
            self._series = self._identify(store, seed)
        else:
            for recipe in recipes:
                _trial_sample(recipe)

    def extend(self, wanted: Sequence[int], agenda: Agenda) -> None:
        """Raise each cell's replications to `wanted`: from the store, or else through the agenda."""
        for cell, (first, stop) in enumerate(zip(self.wanted, wanted, strict=True)):
            if stop <= first:
                continue
            missing = np.ones((len(self.estimators), stop - first), bool)
            for parcel in self._stored(cell, range(first, stop)):
                missing[parcel.estimator, parcel.replication - first] = False
                missing[parcel.estimator, [replication - first for replication, _ in parcel.failures]] = False
                self._parcels.append(parcel)
            self._reused += int(np.count_nonzero(~missing))
            agenda.add_missing(cell, first, missing)
        self.wanted = list(wanted)
        self.record(finished=False)

    def gather(self, finished: Finished) -> Iterator[tuple[int, int]]:
        """Keep each batch as it arrives. Yields the number of fits done, and the number wanted."""
        total = sum(self.wanted) * len(self.estimators)
        yield self._computed + self._reused, total
        for batch, parcels in finished:
            if self.store:
                self.store.add([(self._series[parcel.cell][parcel.estimator], parcel) for parcel in parcels])
            self._parcels += parcels
            self._computed += len(batch.replications) * len(batch.estimators)
            yield self._computed + self._reused, total

    def record(self, finished: bool) -> None:
        if self.store:
            self._id = self.store.record(self._manifest(finished), self._id)

    def results(self, notes: tuple[str, ...] = ()) -> Results:
        level = self.recipes[0].level
        finished = self._computed + self._reused == sum(self.wanted) * len(self.estimators)
        frames = frames_of_parcels(self._parcels, self.cells, self.estimators, level)
        return Results(*frames, self.cells, self.estimators, level, self._manifest(finished), notes)

    def _manifest(self, finished: bool) -> dict[str, Any]:
        return {
            "format": FORMAT,
            **self._facts,
            "level": self.recipes[0].level,
            "cells": [dict(cell.labels) for cell in self.cells],
            "estimators": list(self.estimators),
            "reps": max(self.wanted),
            "replications": self.wanted,
            "computed": self._computed,
            "reused": self._reused,
            "seconds": round(time.perf_counter() - self._started, 3),
            "finished": finished,
            "versions": _versions(),
            **({"series": self._series, "source": SOURCE, "run": self._id} if self.store else {}),
        }

    def _stored(self, cell: int, replications: range) -> Iterator[Parcel]:
        if self.store:
            for estimator, series in enumerate(self._series[cell]):
                yield from self.store.read(series, replications, cell, estimator)

    def _identify(self, store: Store, seed: int) -> list[list[int]]:
        """The series of each cell and estimator.

        A sample is part of the fingerprint, because it shows changes that no code does, as in a file that is
        read.
        """
        described = []
        for cell, recipe in zip(self.cells, self.recipes, strict=True):
            sample = _trial_sample(recipe)
            options = recipe.streams, recipe.level, recipe.parameters, dict(recipe.extra_truth)
            shared = fingerprint(SOURCE, _versions(), cell.key, recipe.design, sample, options)
            for name, estimator in zip(self.estimators, recipe.estimators, strict=True):
                described.append((fingerprint(shared, name, estimator), str(seed), cell.key, name))
        return np.reshape(store.series(described), (len(self.cells), -1)).tolist()


def _trial_sample(recipe: Recipe) -> Any:
    """The first sample that can be drawn. If none can, the design's error stops the study."""
    for replication in range(TRIAL_SAMPLES - 1):
        try:
            return recipe.sample(replication)
        except Exception:
            continue
    return recipe.sample(TRIAL_SAMPLES - 1)


@cache
def _versions() -> dict[str, str]:
    packages = ("simlab", "numpy", "scipy", "pandas", "numba")
    return {"python": platform.python_version()} | {name: version(name) for name in packages}
