"""A Monte Carlo study: a design for each cell of a grid, and estimators that all see the same samples."""

import inspect
import time
import traceback
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing
from dataclasses import KW_ONLY, dataclass, field
from functools import cached_property, partial
from numbers import Integral
from os import PathLike
from typing import Any

from simlab.capacity import check_capacity
from simlab.errors import InputError
from simlab.study import precision
from simlab.study.cells import Cell, Grid, expand
from simlab.study.frames import check_layout
from simlab.study.gathering import Gathering
from simlab.study.progress import Progress, progress_report
from simlab.study.replicate import Recipe, own_copy
from simlab.study.results import Results, listed
from simlab.study.rows import rows_of
from simlab.study.schedule import Agenda, Finished, run_here, run_on, run_where_faster
from simlab.study.store import Store
from simlab.study.workers import Pool, cluster_at, pack

DEFAULT_REPS = 1000
BATCH_SECONDS = 0.2  # long enough to hide the cost of sending and storing, and little to lose in a crash


@dataclass(frozen=True)
class Replay:
    """One replication again: its sample, each estimator's result, and the traceback of each failure."""

    sample: Any
    fits: Mapping[str, Any]
    tracebacks: Mapping[str, str]

    def __str__(self) -> str:
        return "\n\n".join(f"{name}\n{outcome}" for name, outcome in {**self.fits, **self.tracebacks}.items())


@dataclass(frozen=True, eq=False)
class Study:
    """Samples from `design(**cell)` for each cell of `grid`, each fitted by all the `estimators`.

    A design is anything with `simulate(rng)` and a mapping `truth`. An estimator takes a sample and returns a
    fit, a test, a number, or a mapping from names to numbers, (estimate, se) or (estimate, lower, upper). If
    it has an argument `cell`, that receives the cell's settings; it returns None in cells where it does not
    apply.

    `parameters` keeps only the named ones. `truth` adds true values to the design's, as a mapping or a
    function of the settings. With `common_random_numbers` every cell uses the same streams, so cells differ
    by their settings alone.

    >>> from types import SimpleNamespace
    >>> def design(n):
    ...     return SimpleNamespace(simulate=lambda rng: rng.exponential(size=n), truth={"rate": 1.0})
    >>> study = Study(design, {"n": [5, 50]}, {"ML": lambda times: {"rate": 1 / times.mean()}})
    >>> summary = study.run(reps=1000).summary()
    >>> (abs(summary["bias"] - 1 / (summary["n"] - 1)) < 3 * summary["bias_mcse"]).tolist()
    [True, True]
    """

    design: Any
    grid: Grid = None
    estimators: Mapping[str, Callable[..., Any]] = field(default_factory=dict)
    _: KW_ONLY
    parameters: str | Sequence[str] | None = None
    truth: Mapping[str, float] | Callable[..., Mapping[str, float]] | None = None
    level: float = 0.95
    common_random_numbers: bool = False

    def __post_init__(self) -> None:
        named = self.estimators.items() if isinstance(self.estimators, Mapping) else ()
        if not named or not all(isinstance(name, str) and callable(each) for name, each in named):
            raise InputError(
                "estimators maps names to functions of a sample, such as {'Cox': simlab.fit_cox}."
            )
        check_layout(self.cells[0].labels, self.level)

    @cached_property
    def cells(self) -> tuple[Cell, ...]:
        return expand(self.grid)

    def run(
        self,
        reps: int | None = None,
        seed: int = 1,
        *,
        jobs: int | None = None,
        store: str | PathLike[str] | None = None,
        scheduler: Any = None,
        target_mcse: precision.Target | None = None,
        progress: bool | Progress | None = None,
    ) -> Results:
        """Run `reps` replications of each cell (1,000 by default). The rows do not depend on `jobs`.

        `jobs` is a number of processes, or -1 for all cores; by default workers start once they would save
        time. `scheduler` is a Dask address or client to use instead. In the folder `store`, rows are kept as
        they finish, and those of the same study are used again. With `target_mcse`, a number or a mapping by
        measure, each cell runs until its errors are that small, and `reps` is the most that it may take.
        """
        if target_mcse is not None:
            precision.check_target(target_mcse)
        if reps is None:
            reps = DEFAULT_REPS if target_mcse is None else precision.DEFAULT_CEILING
        first = reps if target_mcse is None else min(reps, precision.FIRST_ROUND)
        self._check_replications(reps, first)
        with ExitStack() as stack:
            execute = _executor(jobs, scheduler, stack)
            opened = None if store is None else stack.enter_context(closing(Store(store)))
            run = self._start(seed, opened, jobs=jobs, cluster=scheduler is not None, target_mcse=target_mcse)
            report = stack.enter_context(progress_report(progress))
            agenda, wanted, short = Agenda(BATCH_SECONDS), [int(first)] * len(self.cells), 0
            while wanted != run.wanted:
                check_capacity("replications", sum(wanted), "Aim at a larger target_mcse.")
                run.extend(wanted, agenda)
                for done, total in run.gather(stack.enter_context(closing(execute(agenda, run.recipes)))):
                    report(done, total)
                if target_mcse is not None:
                    ratios = precision.excess(run.results(), target_mcse)
                    wanted, short = precision.next_round(wanted, ratios, int(reps)), (ratios > 1).sum()
            run.record(finished=True)
        note = (
            f"The target Monte Carlo error was not reached in {short} of the cells by {reps:,} replications."
        )
        return run.results((note,) if short else ())

    def stream(self, reps: int, seed: int = 1, *, every: float = 0.25) -> Iterator[Results]:
        """Run in this process, yielding the results so far about `every` so many seconds, and at the end."""
        self._check_replications(reps, reps)
        run = self._start(seed, None)
        agenda = Agenda(min(every / len(self.cells), BATCH_SECONDS))
        run.extend([int(reps)] * len(self.cells), agenda)
        shown = time.perf_counter()
        for done, total in run.gather(run_here(agenda, run.recipes)):
            if done == total or (done and time.perf_counter() - shown >= every):
                yield run.results()
                shown = time.perf_counter()

    def design_for(self, /, **settings: Any) -> Any:
        """The design of the one cell that has these settings."""
        return self._design(self._cell(settings))

    def truth_for(self, /, **settings: Any) -> dict[str, float]:
        """The true parameters in the one cell that has these settings."""
        return dict(self._recipe(self._cell(settings), seed=0).truth_on(None))

    def sample(self, replication: int = 0, seed: int = 1, **settings: Any) -> Any:
        """The very sample of one replication, in the one cell that has these settings."""
        _check_whole("replication", replication, 0)
        return self._recipe(self._cell(settings), seed).sample(replication)

    def replay(self, replication: int, seed: int = 1, **settings: Any) -> Replay:
        """Draw and fit one replication again, to look into a failure or an outlier."""
        _check_whole("replication", replication, 0)
        recipe = self._recipe(self._cell(settings), seed)
        sample, fits, tracebacks = recipe.sample(replication), {}, {}
        for name, estimator in zip(self.estimators, recipe.estimators, strict=True):
            try:
                fits[name] = estimator(own_copy(sample))
                if fits[name] is not None:
                    rows_of(fits[name], self.level, recipe.truth_on)
            except Exception:
                tracebacks[name] = traceback.format_exc()
        return Replay(sample, fits, tracebacks)

    def _start(self, seed: int, store: Store | None, **options: Any) -> Gathering:
        recipes = [self._recipe(cell, seed) for cell in self.cells]
        options["common_random_numbers"] = self.common_random_numbers
        return Gathering(self.cells, recipes, tuple(self.estimators), int(seed), store, options)

    def _check_replications(self, reps: int, certain: int) -> None:
        _check_whole("reps", reps, 1)
        check_capacity(
            "replications", int(certain) * len(self.cells), "Use fewer replications or fewer cells."
        )

    def _cell(self, settings: Mapping[str, Any]) -> Cell:
        found = [cell for cell in self.cells if cell.matches(settings)]
        if len(found) != 1:
            raise InputError(
                f"{len(found)} cells have {dict(settings)}. Single one out, such as {self.cells[0]}."
            )
        return found[0]

    def _design(self, cell: Cell) -> Any:
        if hasattr(self.design, "simulate") and not isinstance(self.design, type):
            if cell.values and not any(map(_takes_cell, self.estimators.values())):
                raise InputError(
                    "One fixed design ignores the grid. Give a function of the settings instead."
                )
            return self.design
        try:
            inspect.signature(self.design).bind(**cell.values)
        except TypeError as error:
            raise InputError(
                f"The design must be a function of the settings {list(cell.values)}: {error}."
            ) from None
        design = self.design(**cell.values)
        if not hasattr(design, "simulate"):
            raise InputError(
                f"The design function returned a {type(design).__name__}, which cannot simulate(rng)."
            )
        return design

    def _recipe(self, cell: Cell, seed: int) -> Recipe:
        _check_whole("seed", seed, 0)
        return Recipe(
            design=self._design(cell),
            estimators=[_told_of(cell, estimator) for estimator in self.estimators.values()],
            streams=f"{seed:d}" if self.common_random_numbers else f"{seed:d} {cell.key}",
            level=float(self.level),
            parameters=frozenset(listed(self.parameters)) or None,
            extra_truth=cell.evaluate(self.truth) or {},
        )


def _told_of(cell: Cell, estimator: Callable[..., Any]) -> Callable[[Any], Any]:
    return partial(estimator, cell=dict(cell.values)) if _takes_cell(estimator) else estimator


def _takes_cell(estimator: Callable[..., Any]) -> bool:
    try:
        return "cell" in inspect.signature(estimator).parameters
    except ValueError:  # some built-in functions have no signature
        return False


def _executor(
    jobs: int | None, scheduler: Any, stack: ExitStack
) -> Callable[[Agenda, list[Recipe]], Finished]:
    """The way to run an agenda that `jobs` and `scheduler` ask for."""
    if scheduler is not None:
        cluster = stack.enter_context(cluster_at(scheduler))
        return lambda agenda, recipes: run_on(agenda, pack(recipes), cluster)
    if jobs not in (None, -1):
        _check_whole("jobs (or -1 for all cores)", jobs, 1)
    if jobs == 1:
        return run_here
    from joblib import cpu_count

    pool = Pool(cpu_count() if jobs is None or jobs == -1 else min(jobs, 4 * cpu_count()))
    if pool.count() == 1:
        return run_here
    if jobs is None:
        return partial(run_where_faster, pool=pool)
    return lambda agenda, recipes: run_on(agenda, pack(recipes), pool)


def _check_whole(name: str, value: Any, least: int) -> None:
    if not isinstance(value, Integral) or int(value) < least:
        raise InputError(f"{name} must be a whole number of at least {least}, not {value!r}.")
