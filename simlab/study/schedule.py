"""Cutting the missing replications into batches, and running those here or on workers."""

from collections import deque
from collections.abc import Generator
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Future, wait
from dataclasses import replace
from itertools import pairwise

import numpy as np

from simlab.errors import InputError
from simlab.study.replicate import Batch, Recipe, replicate
from simlab.study.rows import Parcel
from simlab.study.workers import Pool, Workers, pack

Finished = Generator[tuple[Batch, list[Parcel]], None, None]

# Seconds of work left at which workers repay their cost: they must first start, and import numpy and numba.
WORTH_COLD_WORKERS = 6.0
WORTH_WARM_WORKERS = 0.5
RESTARTS = 3


class Agenda:
    """The work still to do. Cells take turns, so that a partial result shows all of them."""

    def __init__(self, batch_seconds: float) -> None:
        self.batch_seconds = batch_seconds
        self._queue: deque[Batch] = deque()
        self._left = 0
        self._sizes: dict[int, int] = {}  # the next batch size, by cell
        self._paces: deque[tuple[float, int]] = deque(maxlen=50)  # seconds and replications of recent batches
        self._warmed_up = False

    def __bool__(self) -> bool:
        return bool(self._queue)

    def add_missing(self, cell: int, first: int, missing: np.ndarray) -> None:
        """Queue what `missing` (estimators by replications, counted from `first`) marks."""
        changes = np.flatnonzero((missing[:, 1:] != missing[:, :-1]).any(axis=0)) + 1
        edges = [0, *changes.tolist(), missing.shape[1]]
        for start, stop in pairwise(edges):
            if estimators := tuple(np.flatnonzero(missing[:, start]).tolist()):
                self.add(Batch(cell, range(first + start, first + stop), estimators))

    def add(self, batch: Batch) -> None:
        self._queue.append(batch)
        self._left += len(batch.replications)

    def take(self) -> Batch:
        whole = self._queue.popleft()
        self._left -= len(whole.replications)
        size = self._sizes.get(whole.cell, 1)
        if rest := whole.replications[size:]:
            self.add(replace(whole, replications=rest))
        return replace(whole, replications=whole.replications[:size])

    def timed(self, batch: Batch, seconds: float) -> None:
        """Size the cell's next batch by this one. It grows by steps, in case this one was quick by luck."""
        count = len(batch.replications)
        self._sizes[batch.cell] = max(1, int(count * min(self.batch_seconds / max(seconds, 1e-9), 16)))
        if self._warmed_up:  # the first batch also imports and compiles
            self._paces.append((seconds, count))
        self._warmed_up = True

    def seconds_left(self) -> float:
        """A forecast, or zero until enough has been timed to make one."""
        seconds = sum(each[0] for each in self._paces)
        return self._left * seconds / sum(each[1] for each in self._paces) if seconds > 0.05 else 0.0


def run_here(agenda: Agenda, recipes: list[Recipe], until: float = np.inf) -> Finished:
    """Run batches in this process, until none is left or the rest would take more than `until` seconds."""
    while agenda and agenda.seconds_left() <= until:
        batch = agenda.take()
        parcels, seconds = replicate(recipes[batch.cell], batch)
        agenda.timed(batch, seconds)
        yield batch, parcels


def run_where_faster(agenda: Agenda, recipes: list[Recipe], pool: Pool) -> Finished:
    """Begin here, and move to the pool only if that will save time."""
    yield from run_here(agenda, recipes, WORTH_WARM_WORKERS if pool.is_warm() else WORTH_COLD_WORKERS)
    try:
        packed = pack(recipes) if agenda else []
    except InputError:  # nobody asked for workers, so a study that cannot travel stays here
        yield from run_here(agenda, recipes)
    else:
        yield from run_on(agenda, packed, pool)


def run_on(agenda: Agenda, recipes: list[bytes], workers: Workers) -> Finished:
    """Run all batches on workers. If one of a pool dies, restart it with the batches under way."""
    for _ in range(RESTARTS + 1):
        running: dict[Future, Batch] = {}
        try:
            yield from _keep_busy(agenda, recipes, workers, running)
            return
        except BrokenExecutor:
            for batch in running.values():
                agenda.add(batch)
            workers.abandon()
        except BaseException:
            workers.abandon()
            raise
    raise InputError(
        f"Workers died {RESTARTS + 1} times, perhaps for lack of memory or in an estimator that crashes. "
        "Stored rows are safe. Try fewer jobs: the same command resumes."
    )


def _keep_busy(
    agenda: Agenda, recipes: list[bytes], workers: Workers, running: dict[Future, Batch]
) -> Finished:
    while agenda or running:
        slots = 2 * workers.count()  # one batch in hand and one waiting, so that no worker is ever idle
        while agenda and len(running) < slots:
            batch = agenda.take()
            try:
                running[workers.submit(recipes[batch.cell], batch)] = batch
            except BrokenExecutor:
                agenda.add(batch)
                raise
        for future in wait(running, timeout=5, return_when=FIRST_COMPLETED).done:
            parcels, seconds = future.result()
            batch = running.pop(future)
            agenda.timed(batch, seconds)
            yield batch, parcels
