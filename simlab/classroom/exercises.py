"""A set of exercises: for each student a sample from settings of their own, and its answers.

The catalogue is public, and so is the truth at an experiment's defaults. The settings that decide the truth
are therefore drawn anew for each student, off the sliders' steps. A student's random numbers depend on the
lecturer's seed, the experiment and the student's name alone, so a late enrolment changes nobody else's data.
"""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from simlab.classroom.scene import extremes, parameters, truth_at
from simlab.data.frames import as_frame
from simlab.errors import InputError
from simlab.experiment.declaration import Experiment, Values
from simlab.experiment.setting import Setting
from simlab.study.results import Results
from simlab.study.streams import stream

SPREAD = 0.2  # a secret setting lies within this share of its slider's range from its default
ATTEMPTS = 20  # at drawing settings that the design accepts
LATENT = re.compile(r"(.+\.)?frailty|.+\.time|uncensored_.+|censoring_time")
# By the one duration that is observed.
UNSEEN_IN_A_STOCK = {"elapsed": ["time", "residual", "event", "cause"], "residual": ["time", "elapsed"]}


@dataclass(frozen=True, eq=False)
class Exercise:
    """One student's part. Only `student` and `data` may be handed out."""

    student: str
    data: pd.DataFrame
    sample: Any
    cell: Values
    scale: str  # of the coefficients, such as "log hazard"
    results: Results


@dataclass(frozen=True, eq=False)
class ExerciseSet:
    """`given` lists, by setting, the values that the lecturer allows; each student gets one of them."""

    experiment: Experiment
    seed: int
    given: Mapping[str, Sequence[Any]] = field(default_factory=dict)

    @cached_property
    def secret(self) -> list[str]:
        """The settings to draw: those that move the truth or, if none does (as for a test), the sample.

        One that rests at an end of its slider switches off a complication for which the estimators may not
        allow. It stays there, unless it decides something that students are asked for.
        """
        moving = self._moves_truth() or {name for name, _, changes in self._variations if changes}
        deciding = self._moves_truth(parameters(self.experiment))
        return [
            name
            for name, each in self.experiment.settings.items()
            if name in (deciding if each.default in (each.low, each.high) else moving)
            and name not in self.given
            and not each.is_count
        ]

    @cached_property
    def disclosed(self) -> list[str]:
        """The settings that never change the sample, such as a bandwidth. Students need them."""
        idle = [name for name, _, changes in self._variations if not changes and name not in self.secret]
        tried = [name for values in extremes(self.experiment) for name in values]
        return [name for name in self.experiment.settings if idle.count(name) == tried.count(name)]

    def exercise(self, student: str) -> Exercise:
        """This student's data, and what the experiment's estimators make of them."""
        rng = stream(f"assign {self.seed:d} {self.experiment.name} {student}")
        seed = int.from_bytes(rng.bytes(16))
        for attempt in range(ATTEMPTS):
            try:
                experiment = self.experiment.at(**self._draw_settings(rng))
                study = experiment.study()
                sample = study.sample(0, seed)
                break
            except InputError:
                if attempt == ATTEMPTS - 1:
                    raise
        cell, results = experiment.cells[0], study.run(1, seed, jobs=1, progress=False)
        scale = getattr(study.design_for(), "scale", "log hazard")
        return Exercise(student, observed(sample), sample, cell, scale, results)

    @cached_property
    def _base(self) -> dict[str, Any]:
        for name, values in self.given.items():
            for value in values:
                self.experiment.cell(**{name: value})
        return self.experiment.cell(**{name: values[0] for name, values in self.given.items()})

    @cached_property
    def _variations(self) -> list[tuple[str, Any, bool]]:
        """Each setting with each of its choices or ends, and whether that changes the sample.

        Left out are those that the design refuses, or that give other columns and so another task.
        """

        def frame(values: Values) -> pd.DataFrame:
            experiment = self.experiment.at(**{**self._base, **values})
            return observed(experiment.study(common_random_numbers=True).sample())

        base, variations = frame({}), []
        for values in extremes(self.experiment):
            with suppress(InputError):
                if set(other := frame(values)) == set(base):
                    variations += [(name, value, not other.equals(base)) for name, value in values.items()]
        return variations

    def _moves_truth(self, among: Sequence[str] | None = None) -> set[str]:
        base = truth_at(self.experiment, self._base)
        kept = {name: value for name, value in base.items() if among is None or name in among}
        return {
            name
            for name, value, _ in self._variations
            if _differ(kept, truth_at(self.experiment, {**self._base, name: value}))
        }

    def _draw_settings(self, rng: np.random.Generator) -> dict[str, Any]:
        drawn = {}
        for name in self.secret:
            setting = self.experiment.settings[name]
            choices = [value for each, value, _ in self._variations if each == name]
            drawn[name] = _pick(choices, rng) if setting.choices else _near_default(setting, rng)
        return drawn | {name: _pick(values, rng) for name, values in self.given.items()}


def observed(sample: Any) -> pd.DataFrame:
    """A sample without what no researcher could see: frailty, uncensored values, the unobserved duration."""
    frame = as_frame(sample)
    hidden = [name for name in frame if LATENT.fullmatch(str(name))]
    seen = getattr(getattr(sample, "sampling", None), "observed", "both")
    hidden += UNSEEN_IN_A_STOCK.get(seen, [])
    needed = {*getattr(sample, "roles", {}).values(), *getattr(sample, "names", ())}
    return frame.drop(columns=[name for name in hidden if name not in needed], errors="ignore")


def _near_default(setting: Setting, rng: np.random.Generator) -> float:
    low, high = setting.low or 0.0, setting.high or 0.0
    reach = SPREAD * (high - low)
    return float(f"{rng.uniform(max(low, setting.default - reach), min(high, setting.default + reach)):.4g}")


def _pick(values: Sequence[Any], rng: np.random.Generator) -> Any:
    return values[int(rng.integers(len(values)))]


def _differ(one: Mapping[str, float], other: Mapping[str, float]) -> bool:
    return any(not np.isclose(one[name], other[name], equal_nan=True) for name in one.keys() & other.keys())
