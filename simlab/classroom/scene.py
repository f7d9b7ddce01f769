"""A scene: one experiment at the settings and choices that the page shows, and all that follows from them.

Every scene of a seed uses the same random numbers, so two scenes differ by their settings alone.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from simlab.errors import InputError, check_choice
from simlab.experiment.declaration import Experiment, Values
from simlab.experiment.run import Run
from simlab.study.study import Study

SECONDS_BETWEEN_FRAMES = 0.35


@dataclass(frozen=True, eq=False)
class Scene:
    """What a page asks for. It comes from a browser, so `checked` is the way to make one."""

    declared: Experiment
    cell: Mapping[str, Any]
    estimators: tuple[str, ...]
    parameter: str
    seed: int = 1

    @classmethod
    def checked(
        cls,
        experiment: Experiment,
        values: Mapping[str, Any],
        estimators: Sequence[str] | None = None,
        parameter: str | None = None,
        seed: int = 1,
    ) -> "Scene":
        """The scene, if the experiment's own controls could have asked for it."""
        cell = experiment.cell(**values)
        for name, setting in experiment.settings.items():
            if not setting.offers(cell[name]):
                raise InputError(f"{setting.label} goes from {setting.range}, not to {cell[name]:g}.")
        wanted = first_estimators(experiment) if estimators is None else estimators
        for name in wanted:
            check_choice("estimator", name, list(experiment.estimators))
        check_choice("parameter", parameter or experiment.focus, parameters(experiment))
        chosen = tuple(name for name in experiment.estimators if name in wanted)
        return cls(experiment, cell, chosen, parameter or experiment.focus, int(seed))

    @cached_property
    def experiment(self) -> Experiment:
        """The experiment in this one cell."""
        return self.declared.at(**self.cell)

    @cached_property
    def sample(self) -> Any:
        """The first sample."""
        return self.experiment.study(common_random_numbers=True).sample(0, self.seed)

    def runs(self, reps: int) -> Iterator[Run]:
        """The results so far, a few times a second, until there are `reps` samples."""
        run = None
        for results in self._study().stream(reps, self.seed, every=SECONDS_BETWEEN_FRAMES):
            run = replace(run, results=results) if run else Run(self.experiment, results)  # keeps the limits
            yield run

    def _study(self) -> Study:
        if not self.estimators:
            raise InputError("Tick at least one estimator.")
        estimators = {name: self.declared.estimators[name] for name in self.estimators}
        return replace(self.experiment.study(common_random_numbers=True), estimators=estimators)


def first_estimators(experiment: Experiment) -> list[str]:
    """The estimators that a demonstration starts with."""
    return list(experiment.live or experiment.estimators)


def parameters(experiment: Experiment) -> list[str]:
    """The parameters that a demonstration can show: the focus, and those with a label."""
    return list(dict.fromkeys([experiment.focus, *experiment.labels]))


def extremes(experiment: Experiment) -> list[Values]:
    """Each setting in turn at each of its choices, or at both ends of its slider."""
    return [
        {name: value}
        for name, setting in experiment.settings.items()
        for value in setting.choices or (setting.low, setting.high)
    ]


def truth_at(experiment: Experiment, values: Values) -> dict[str, float]:
    """The true parameters at these settings."""
    return experiment.at(**values).study().truth_for()


def file_stem(experiment: Experiment) -> str:
    """The start of the names of files saved from the page. A user's experiment goes by its file's name."""
    return experiment.name.removesuffix(".py")
