"""An experiment: one declaration from which the command line, the course pages and the classroom are made."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from numbers import Real
from typing import TYPE_CHECKING, Any

from simlab.capacity import check_capacity
from simlab.errors import InputError, check_choice
from simlab.experiment.setting import Setting
from simlab.study.cells import Cell, Values, expand

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from simlab.experiment.run import Run
    from simlab.study.claims import Claim
    from simlab.study.study import Study


@dataclass(frozen=True, kw_only=True, eq=False)
class Experiment:
    """A question, the study that answers it, and the lesson around it.

    Every cell of the study holds every setting: those outside the `grid` stay at their defaults.
    `docs/writing-experiments.md` describes each field.

    >>> experiment = Experiment(
    ...     title="Larger samples are more precise", question="Does n matter?",
    ...     settings={"n": Setting("Sample size", 100, 10, 1000), "beta": Setting("β", 1.0, 0, 2)},
    ...     grid={"n": [50, 500]}, design=lambda n, beta: ..., estimators={}, focus="x")
    >>> experiment.varied(beta="0.5").cells
    [{'n': 50, 'beta': 0.5}, {'n': 500, 'beta': 0.5}]
    """

    # What is taught
    title: str  # the finding; shown only while every claim holds
    question: str
    model: str = ""  # LaTeX
    prediction: str = ""  # for the class to make before seeing the answer
    lesson: str = ""  # Markdown with $mathematics$, as are the exercises
    exercises: Sequence[str] = ()
    source: str = ""
    order: float = 1000  # its place in the course

    # What is simulated
    settings: Mapping[str, Setting] = field(default_factory=dict)
    grid: Values | Sequence[Values] = field(default_factory=dict)
    presets: Mapping[str, Values] = field(default_factory=dict)
    design: Callable[..., Any]
    estimators: Mapping[str, Callable[..., Any]]
    parameters: Sequence[str] | None = None  # those to keep; all by default
    truth: Values | Callable[..., Values] | None = None  # truths that the design does not state
    reps: int = 1000
    quick_reps: int = 30
    quick_settings: Values = field(default_factory=dict)

    # What is shown
    focus: str  # the parameter that figures and the classroom show unless told otherwise
    labels: Mapping[str, str] = field(default_factory=dict)  # parameters as an axis names them
    limits: Mapping[str, Callable[..., Any]] = field(default_factory=dict)  # by estimator
    claims: Sequence[Claim] = ()
    figure: Callable[[Figure, Run], object] | None = None
    view: Callable[[Figure, Any, Values], object] | None = None  # draws one sample, given its cell
    live: Sequence[str] = ()  # the estimators that the classroom starts with; all by default
    measures: Sequence[str] | None = None  # the columns of the summary table
    tables: Mapping[str, Callable[[Run], Any]] = field(default_factory=dict)  # by caption

    name: str = "experiment"  # taken from the file's name when the file is loaded

    def __post_init__(self) -> None:
        for name, setting in self.settings.items():
            if not isinstance(setting, Setting):
                raise InputError(
                    f"settings[{name!r}] must be a Setting, such as sl.Setting('Size', 50, 10, 99)."
                )
        for values in self.presets.values():
            self.cell(**values)
        for estimator in (*self.limits, *self.live):
            check_choice("estimator", estimator, self.estimators)

    def cell(self, /, **values: Any) -> dict[str, Any]:
        """Every setting: these values in their own types, and the defaults for the rest."""
        for name in values:
            check_choice("setting", name, self.settings)
        return {name: each.convert(values.get(name, each.default)) for name, each in self.settings.items()}

    @property
    def cells(self) -> list[dict[str, Any]]:
        """The cells of the grid, each with every setting."""
        partial = [cell.values for cell in expand(self.grid)] if isinstance(self.grid, Mapping) else self.grid
        return [self.cell(**values) for values in partial]

    def varied(self, /, **values: Any) -> Experiment:
        """The same experiment with a value, or a list, in place of the grid's for each setting named."""
        axes = {
            name: list(dict.fromkeys(self.cell(**{name: value})[name] for value in _listed(each)))
            for name, each in values.items()
        }
        changes = [cell.values for cell in expand(axes)]
        kept = {tuple((k, v) for k, v in cell.items() if k not in axes): None for cell in self.cells}
        check_capacity("grid cells", len(kept) * len(changes), "Use fewer values.")
        return replace(self, grid=[self.cell(**dict(cell), **change) for cell in kept for change in changes])

    def at(self, /, **values: Any) -> Experiment:
        """The same experiment in a single cell: these values, and the defaults for the rest."""
        return replace(self, grid=[self.cell(**values)])

    def quick(self) -> Experiment:
        """The same experiment, small enough for a first look."""
        return replace(self.varied(**self.quick_settings), reps=min(self.reps, self.quick_reps))

    def design_for(self, /, **values: Any) -> Any:
        """The design at these settings."""
        return self.design(**self.cell(**values))

    def limit(self, estimator: str, /, **values: Any) -> dict[str, float]:
        """By parameter, what theory says the estimator converges to. Empty where theory is silent."""
        if estimator not in self.limits:
            return {}
        cell = self.cell(**values)
        answer = Cell(cell, {**cell, "design": self.design(**cell)}).evaluate(self.limits[estimator])
        if answer is None or not getattr(answer, "converged", True):
            return {}
        by_parameter = {self.focus: answer} if isinstance(answer, Real) else getattr(answer, "params", answer)
        return {name: float(value) for name, value in by_parameter.items()}

    def study(self, **options: Any) -> Study:
        """The Monte Carlo study; `options` go to `Study`."""
        from simlab.study.study import Study

        own: dict[str, Any] = {"grid": self.cells, "parameters": self.parameters, "truth": self.truth}
        return Study(self.design, **{"estimators": self.estimators, **own, **options})

    def run(self, reps: int | None = None, **options: Any) -> Run:
        """Run the study; `options` go to `Study.run`."""
        from simlab.experiment.run import Run

        if reps is None and options.get("target_mcse") is None:
            reps = self.reps
        results = self.study().run(reps, **options)
        if results.failures.empty:  # otherwise it may be missing only because fits failed
            check_choice(
                "parameter", self.focus, list(results.estimates["parameter"].unique()) or [self.focus]
            )
        return Run(self, results)


def _listed(values: Any) -> Iterable[Any]:
    return values if isinstance(values, Iterable) and not isinstance(values, str) else [values]
