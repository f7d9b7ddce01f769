"""What the nonparametric estimators return: a `Curve`, or `Curves` with one for each group.

A curve is known only as far as somebody was observed. Past the last observation it is NaN.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike

from simlab.data.spells import Spells
from simlab.data.values import spelling
from simlab.estimate.confidence import critical_value, log_limits
from simlab.estimate.fit import Printable

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, eq=False, repr=False)
class Curve(Printable):
    """An estimated function of time. Call it with one time or many."""

    method: ClassVar[str]
    quantity: ClassVar[str]  # the name of its column in a frame

    spells: Spells

    def __call__(self, times: ArrayLike) -> Any:
        return self._within(self._estimate, times)

    def standard_error(self, times: ArrayLike) -> Any:
        """The standard error at these times; cluster-robust if the spells have clusters."""
        return np.sqrt(np.maximum(self._within(self._variance, times), 0))

    def interval(self, times: ArrayLike, level: float = 0.95) -> tuple[Any, Any, Any]:
        """The estimate with its lower and upper pointwise limits; with clusters, from Student's t."""
        cluster = self.spells.cluster
        z = critical_value(level, None if cluster is None else len(np.unique(cluster)) - 1)
        estimate, se = self(times), self.standard_error(times)
        with np.errstate(all="ignore"):
            lower, upper = self._limits(np.asarray(times, float), estimate, se, z)
        return estimate, lower[()], upper[()]

    def at_risk(self, times: ArrayLike) -> Any:
        """The weighted number of rows with entry < t <= time."""
        return number_at_risk(self.spells, times)

    def to_frame(self, times: ArrayLike | None = None, level: float = 0.95) -> pd.DataFrame:
        """The estimate, its standard error and its limits, at these times or at the curve's own."""
        import pandas as pd

        at = self.times if times is None else np.ravel(times).astype(float)
        estimate, lower, upper = self.interval(at, level)
        values = {self.quantity: estimate, "se": self.standard_error(at), "lower": lower, "upper": upper}
        return pd.DataFrame({"time": at} | self._counts(at) | values)

    @property
    def times(self) -> np.ndarray:
        """The times at which the curve is listed and drawn."""
        raise NotImplementedError

    @property
    def start(self) -> float:
        """When the first spell comes under observation."""
        return first_entry(self.spells)

    @property
    def end(self) -> float:
        """The last time at which the curve is known."""
        return float(self.spells.time.max())

    @property
    def notes(self) -> tuple[str, ...]:
        """What a reader should know before trusting the curve."""
        return (*self.spells.notes, *observation_notes(self.spells))

    def __str__(self) -> str:
        table = self.to_frame().to_string(index=False, max_rows=30, min_rows=20, float_format=brief)
        counts = f"{self.method}: n = {self.spells.count:,.10g}, exits = {self.spells.exits:,.10g}"
        return "\n".join([counts, *([table] if len(self.times) else []), *self.notes])

    def _within(self, function: Callable[[np.ndarray], np.ndarray], times: ArrayLike) -> Any:
        at = np.asarray(times, dtype=float)
        known, values = self._known(at), np.full(at.shape, np.nan)
        values[known] = function(at[known])
        return values[()]

    def _known(self, times: np.ndarray) -> np.ndarray:
        return times <= self.end

    def _counts(self, times: np.ndarray) -> dict[str, np.ndarray]:
        return {"at_risk": self.at_risk(times)}

    def _estimate(self, times: np.ndarray) -> np.ndarray:
        raise NotImplementedError

    def _variance(self, times: np.ndarray) -> np.ndarray:
        raise NotImplementedError

    def _limits(self, times: np.ndarray, estimate: np.ndarray, se: np.ndarray, z: float) -> tuple[Any, Any]:
        return log_limits(estimate, se, z)


@dataclass(frozen=True, eq=False, repr=False)
class StepCurve(Curve):
    """A curve that moves only at exit times, where it takes its new value."""

    initial: ClassVar[float] = 0.0

    exit_times: np.ndarray
    exits: np.ndarray
    values: np.ndarray
    variances: np.ndarray

    @property
    def times(self) -> np.ndarray:
        """The distinct exit times."""
        return self.exit_times

    def _counts(self, times: np.ndarray) -> dict[str, np.ndarray]:
        return super()._counts(times) | {"exits": self._at_exits(self.exits, times)}

    def _estimate(self, times: np.ndarray) -> np.ndarray:
        return np.concatenate([[self.initial], self.values])[self.times.searchsorted(times, "right")]

    def _variance(self, times: np.ndarray) -> np.ndarray:
        return np.concatenate([[0.0], self.variances])[self.times.searchsorted(times, "right")]

    def _at_exits(self, values: np.ndarray, times: np.ndarray) -> np.ndarray:
        """`values` at the times that are exit times, and 0 at the others."""
        index = self.times.searchsorted(times)
        return np.where(np.append(self.times, np.nan)[index] == times, np.append(values, 0)[index], 0)


@dataclass(frozen=True, eq=False, repr=False)
class Curves(Printable, Mapping[Any, Any]):
    """A curve for each group, by label. Labels are text, and `curves[1]` finds "1".

    With several keys, such as group and cause, a label is a tuple.

    Whatever one curve offers is offered for all at once: `curves.survival([1, 2])` is a frame with a
    column for each group, and `curves.median` a series.
    """

    names: tuple[str, ...]  # the columns that the labels come from
    curves: Mapping[Any, Any]
    notes: tuple[str, ...] = ()

    def __call__(self, times: ArrayLike) -> Any:
        return self.gather([curve(times) for curve in self.values()], times)

    def __getitem__(self, label: Any) -> Any:
        return self.curves[tuple(map(spelling, label)) if isinstance(label, tuple) else spelling(label)]

    def __iter__(self) -> Iterator[Any]:
        return iter(self.curves)

    def __len__(self) -> int:
        return len(self.curves)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        found = [getattr(curve, name) for curve in self.values()]
        if not callable(found[0]):
            return self.gather(found)

        def for_all(*arguments: Any, **options: Any) -> Any:
            times = arguments[0] if arguments else options.get("times")
            return self.gather([method(*arguments, **options) for method in found], times)

        return for_all

    def __str__(self) -> str:
        return "\n\n".join([*(f"{self.title(label)}\n{curve}" for label, curve in self.items()), *self.notes])

    def title(self, label: Any) -> str:
        """A label in words, such as "sex = female"."""
        parts = label if len(self.names) > 1 else (label,)
        return ", ".join(f"{name} = {part}" for name, part in zip(self.names, parts, strict=True))

    def gather(self, results: list[Any], times: Any = None) -> Any:
        """One result for each curve, as a single frame or series under the labels."""
        import pandas as pd

        labels = pd.Index(list(self))
        labels.names = list(self.names)
        if isinstance(results[0], pd.DataFrame):
            names = [f"{name}_group" if name in results[0] else name for name in self.names]
            stacked = pd.concat(results, keys=list(self), names=names)
            return stacked.reset_index(list(range(len(names))), allow_duplicates=True).reset_index(drop=True)
        if np.ndim(times) == 1 and isinstance(results[0], np.ndarray):
            return pd.DataFrame(np.column_stack(results), pd.Index(times, name="time"), labels)
        return pd.Series(results, index=labels)


def all_notes(result: Any) -> list[str]:
    """A result's notes, and those of each group under its label."""
    groups = result.items() if isinstance(result, Curves) else ()
    return [*result.notes, *(f"{result.title(key)}: {note}" for key, each in groups for note in each.notes)]


def first_entry(spells: Spells) -> float:
    """When observation starts."""
    return 0.0 if spells.entry is None else float(spells.entry.min())


def number_at_risk(spells: Spells, times: ArrayLike) -> Any:
    """The weighted number of rows with entry < t <= time, at any times."""

    def from_then_on(moments: np.ndarray, weights: np.ndarray) -> np.ndarray:
        order = moments.argsort()
        return np.append(weights[order[::-1]].cumsum()[::-1], 0)[moments[order].searchsorted(at)]

    at = np.asarray(times, dtype=float)
    if spells.entry is None:
        return from_then_on(spells.time, spells.frequency) * (at > 0)
    moments, sign = np.append(spells.time, spells.entry), np.repeat([1.0, -1.0], len(spells))
    if spells.weights is None:
        return from_then_on(moments, sign)
    anybody = from_then_on(moments, sign) > 0  # fractional weights need not cancel exactly
    return from_then_on(moments, sign * np.tile(spells.weights, 2)) * anybody + 0.0


def brief(number: float) -> str:
    """A number for a table: whole numbers in full, others to five digits."""
    return f"{number:.0f}" if abs(number) < 1e15 and number % 1 == 0 else f"{number:.5g}"


def observation_notes(spells: Spells) -> Iterator[str]:
    """What the way the spells were observed means for their curve."""
    if not spells.event.any():
        yield "There are no exits."
    if spells.cluster is not None:
        clusters = len(np.unique(spells.cluster))
        yield (
            f"Errors are robust to {clusters:,} clusters." if clusters > 1 else "One cluster gives no errors."
        )
    if spells.entry is not None:
        entries, ends = np.sort(spells.entry), np.sort(spells.time)
        if entries[0] > 0:
            yield f"Observation starts at {entries[0]:g}, so the curve describes spells that last that long."
        for k in np.flatnonzero(ends[:-1] < entries[1:])[:1]:
            yield f"Nobody is at risk from {ends[k]:g} to {entries[k + 1]:g}, so any hazard there is missed."
