"""Replications: each draws a sample, and gives it to every estimator.

A failed fit is recorded and never redrawn, since redrawing would select the samples.
"""

import copy
import sys
import time
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, lru_cache
from typing import Any

import numpy as np
import pandas as pd
from threadpoolctl import ThreadpoolController

from simlab.errors import InputError
from simlab.study.rows import NUMBERS, FailedFit, Parcel, Row, rows_of
from simlab.study.streams import stream

MUTABLE = (np.ndarray, pd.DataFrame, pd.Series, dict, list, tuple)
STREAMS_AT_ONCE = 64


@dataclass(frozen=True)
class Batch:
    """Some replications of one cell, for the estimators (by position) that still lack them."""

    cell: int
    replications: range
    estimators: tuple[int, ...]


@dataclass(frozen=True)
class Recipe:
    """All that a worker needs to replicate one cell."""

    design: Any
    estimators: Sequence[Callable[[Any], Any]]
    streams: str  # the start of the names of its random streams
    level: float
    parameters: Collection[str] | None
    extra_truth: Mapping[str, float]

    def rng(self, replication: int) -> np.random.Generator:
        return stream(f"{self.streams} {replication:d}")

    def sample(self, replication: int) -> Any:
        return self.design.simulate(self.rng(replication))

    def truth_on(self, scale: str | None) -> Mapping[str, float]:
        """The truth on a fit's scale: a log hazard ratio is no yardstick for a log odds ratio."""
        if scale in (None, getattr(self.design, "scale", "log hazard")):
            return {**getattr(self.design, "truth", {}), **self.extra_truth}
        return self.design.truth_on(scale) if hasattr(self.design, "truth_on") else {}


def replicate(recipe: Recipe, batch: Batch) -> tuple[list[Parcel], float]:
    """A parcel of rows for each estimator of the batch, and the seconds that they took."""
    started = time.perf_counter()
    truth_on = cache(recipe.truth_on)
    truth_on(None)  # a design that cannot state its truth stops the study; it is not a failed fit
    loglik = "loglik" in (recipe.parameters or ())
    ledgers = {position: _Ledger(recipe.parameters) for position in batch.estimators}
    # Threads inside a fit would compete with other workers, and their sums depend on how many there are.
    with _thread_pools(len(sys.modules)).limit(limits=1):
        for replication, rng in _streams_ahead(recipe, batch.replications):
            try:
                sample = recipe.design.simulate(rng)
            except Exception as error:
                for ledger in ledgers.values():
                    ledger.failures.append((replication, f"no sample: {reason_for(error)}"))
                continue
            for position, ledger in ledgers.items():
                try:
                    result = recipe.estimators[position](own_copy(sample))
                    ledger.add(replication, rows_of(result, recipe.level, truth_on, loglik))
                except Exception as error:
                    ledger.failures.append((replication, reason_for(error)))
    parcels = [ledger.parcel(batch.cell, position) for position, ledger in ledgers.items()]
    return parcels, time.perf_counter() - started


def own_copy(sample: Any) -> Any:
    """An estimator that sorts or edits its sample must not change what the next one sees."""
    return copy.deepcopy(sample) if isinstance(sample, MUTABLE) else sample


def reason_for(error: Exception) -> str:
    """An error on one line. One that is the machine's, not the sample's, stops the study instead."""
    if isinstance(error, MemoryError | ImportError):
        raise error
    message = " ".join(str(error).split())[:300]
    return sys.intern(message if isinstance(error, FailedFit) else f"{type(error).__name__}: {message}")


def _streams_ahead(recipe: Recipe, replications: range) -> Iterator[tuple[int, np.random.Generator]]:
    """Streams are far cheaper made in a row than between fits, which push their code out of the cache."""
    for first in range(0, len(replications), STREAMS_AT_ONCE):
        yield from [(each, recipe.rng(each)) for each in replications[first : first + STREAMS_AT_ONCE]]


@lru_cache(maxsize=1)
def _thread_pools(modules_loaded: int) -> ThreadpoolController:
    """Finding the numerical libraries takes milliseconds, so look again only after an import."""
    return ThreadpoolController()


@dataclass
class _Ledger:
    """One estimator's rows and failures as they arrive."""

    wanted: Collection[str] | None
    replication: list[int] = field(default_factory=list)
    rows: list[Row] = field(default_factory=list)
    failures: list[tuple[int, str]] = field(default_factory=list)

    def add(self, replication: int, rows: list[Row]) -> None:
        kept = rows if self.wanted is None else [row for row in rows if row[0] in self.wanted]
        if not kept:
            raise FailedFit(f"none of the study's parameters is among {[row[0] for row in rows]}")
        self.rows += kept
        self.replication += [replication] * len(kept)

    def parcel(self, cell: int, estimator: int) -> Parcel:
        names, *columns = zip(*self.rows, strict=True) if self.rows else [()] * (1 + len(NUMBERS))
        try:
            numbers = np.array(columns, float).T  # a truth of None becomes NaN
        except (TypeError, ValueError) as error:
            truth = dict(zip(names, columns[-1], strict=True))
            raise InputError(f"Each true value must be one number, but the truth is {truth}.") from error
        parameter = list(map(sys.intern, names))
        return Parcel(cell, estimator, np.array(self.replication, int), parameter, numbers, self.failures)
