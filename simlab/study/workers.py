"""Other processes to run batches on: a pool on this machine, or a Dask cluster.

The user's own code travels with each batch. So designs written in a notebook or a script work on spawned
workers, and a worker that stays warm between studies cannot run yesterday's version of an edited module.
"""

import functools
import io
import os
import pickle
import signal
import sys
import threading
import time
import uuid
from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import ExitStack, contextmanager
from typing import Any, Protocol

import cloudpickle

from simlab.errors import InputError
from simlab.study.fingerprint import SOURCE, is_users
from simlab.study.replicate import Batch, Recipe, replicate
from simlab.study.rows import Parcel

ONE_THREAD = dict.fromkeys(
    ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"), "1"
)
IDLE_SECONDS = 300


class Workers(Protocol):
    def count(self) -> int: ...
    def submit(self, recipe: bytes, batch: Batch) -> Future: ...
    def abandon(self) -> None: ...


class Pool:
    """Processes on this machine. They stay warm for the next study, and leave when idle or orphaned."""

    _executors: dict[tuple[Any, ...], Any] = {}  # noqa: RUF012  (at most one, shared on purpose)

    def __init__(self, jobs: int) -> None:
        self._jobs = jobs
        self._key = (jobs, os.getcwd(), *sys.path)  # a worker keeps those it was started with
        self._run = uuid.uuid4()

    def count(self) -> int:
        return self._jobs

    def is_warm(self) -> bool:
        return self._key in self._executors

    def submit(self, recipe: bytes, batch: Batch) -> Future:
        if not self.is_warm():
            from joblib.externals.loky import ProcessPoolExecutor

            self._executors.clear()
            self._executors[self._key] = ProcessPoolExecutor(
                self._jobs, timeout=IDLE_SECONDS, env=ONE_THREAD, initializer=_serve, initargs=(os.getpid(),)
            )
        return self._executors[self._key].submit(_work_in_pool, recipe, batch, SOURCE, self._run)

    def abandon(self) -> None:
        """Stop whatever is still running. The next batch starts new workers."""
        if executor := self._executors.pop(self._key, None):
            executor.shutdown(kill_workers=True)


class Cluster:
    """The workers of a Dask scheduler, which itself reruns the batches of a worker that is lost."""

    def __init__(self, client: Any) -> None:
        self._client = client
        self._executor = client.get_executor(pure=False)

    def count(self) -> int:
        return max(1, sum(self._client.nthreads().values()))

    def submit(self, recipe: bytes, batch: Batch) -> Future:
        return self._executor.submit(_work, recipe, batch, SOURCE)

    def abandon(self) -> None:
        self._executor.shutdown(wait=False)


@contextmanager
def cluster_at(scheduler: Any) -> Iterator[Cluster]:
    """A cluster from the address of its scheduler, a Dask cluster object or a client."""
    try:
        from distributed import Client
    except ImportError as error:
        raise InputError("A scheduler needs Dask. Install simlab with its extra: simlab[cluster].") from error
    with ExitStack() as stack:
        try:
            own = not isinstance(scheduler, Client)
            client = stack.enter_context(Client(scheduler, set_as_default=False)) if own else scheduler
        except (OSError, ValueError) as error:
            raise InputError(
                f"No Dask scheduler answers at {scheduler}. Start one with `dask scheduler`."
            ) from error
        yield Cluster(client)


def pack(recipes: list[Recipe]) -> list[bytes]:
    """Each recipe as bytes that hold the user's code itself, and only the names of installed code."""
    registered = cloudpickle.list_registry_pickle_by_value()
    own = [
        module
        for name, module in list(sys.modules.items())
        if name not in registered and is_users(name) and getattr(module, "__name__", None) == name
    ]
    with ExitStack() as stack:
        for module in own:
            cloudpickle.register_pickle_by_value(module)
            stack.callback(cloudpickle.unregister_pickle_by_value, module)
        try:
            return [_dumps(recipe) for recipe in recipes]
        except (TypeError, ValueError, pickle.PicklingError) as error:
            raise InputError(
                f"The design or an estimator cannot be sent to workers: {error}. "
                "Make that object inside the function that uses it, or run with one job."
            ) from error


class _Pickler(cloudpickle.Pickler):
    def reducer_override(self, thing: Any) -> Any:
        """A cached function would go by name alone, which means nothing in another process."""
        if isinstance(thing, functools._lru_cache_wrapper) and is_users(thing.__module__):
            return functools.cache, (thing.__wrapped__,)
        return super().reducer_override(thing)


def _dumps(recipe: Recipe) -> bytes:
    file = io.BytesIO()
    _Pickler(file).dump(recipe)
    return file.getvalue()


_unpack = functools.lru_cache(maxsize=16)(pickle.loads)


def _work(recipe: bytes, batch: Batch, source: str) -> tuple[list[Parcel], float]:
    if source != SOURCE:  # its rows would pass for those of the caller's simlab
        raise InputError(
            "A worker has another version of simlab. Restart Python after changing simlab, "
            "and on a cluster install the same one on every machine."
        )
    return replicate(_unpack(recipe), batch)


def _work_in_pool(recipe: bytes, batch: Batch, source: str, run: uuid.UUID) -> tuple[list[Parcel], float]:
    _forget_users_modules(run)
    return _work(recipe, batch, source)


@functools.lru_cache(maxsize=1)
def _forget_users_modules(run: uuid.UUID) -> None:
    """Once a run, so that an import inside an estimator finds the module as it is now."""
    _unpack.cache_clear()
    for name in [name for name in list(sys.modules) if is_users(name) and not name.startswith("__")]:
        del sys.modules[name]


def _serve(parent: int) -> None:
    """Leave Ctrl-C to the parent, and do not outlive it if it is killed."""

    def watch(original: int) -> None:
        while os.getppid() == original:
            time.sleep(1)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(
        target=watch, args=(parent if os.name == "posix" else os.getppid(),), daemon=True
    ).start()
