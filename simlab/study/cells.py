"""The cells of a study: one combination of settings each."""

import inspect
import itertools
import json
import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from numbers import Real
from typing import Any

import numpy as np

from simlab.capacity import check_capacity
from simlab.errors import InputError, check_choice

Values = Mapping[str, Any]  # by setting
Grid = Mapping[str, Any] | Sequence[Mapping[str, Any]] | None
Where = Mapping[str, Any] | Callable[..., Any] | None


@dataclass(frozen=True)
class Cell:
    """The `values` go to the design; the `labels` stand for them in tables."""

    labels: Mapping[str, Any]
    values: Mapping[str, Any]

    @cached_property
    def key(self) -> str:
        return key_of(self.labels)

    def __str__(self) -> str:
        return settings_text(self.labels)

    def evaluate(self, value: Any) -> Any:
        """Call a function with the settings that it names. Anything else is a constant."""
        if not callable(value):
            return value
        arguments = inspect.signature(value).parameters
        if any(each.kind is each.VAR_KEYWORD for each in arguments.values()):
            return value(**self.values)
        for name, each in arguments.items():
            if each.default is each.empty:
                check_choice("setting", name, self.values)
        return value(**{name: self.values[name] for name in arguments if name in self.values})

    def matches(self, where: Where) -> bool:
        """Whether `where` selects the cell: by a value or a list of values for each setting, or by a test."""
        if where is None or callable(where):
            return where is None or bool(self.evaluate(where))
        for name in where:
            check_choice("setting", name, self.labels)
        return all(self._has(name, wanted) for name, wanted in where.items())

    def _has(self, name: str, wanted: Any) -> bool:
        several = list(wanted) if isinstance(wanted, list | tuple | set | range | np.ndarray) else []
        own = _canonical(self.labels[name])
        return any(each is self.values[name] or _canonical(each) == own for each in [wanted, *several])


def expand(grid: Grid) -> tuple[Cell, ...]:
    """Every combination of a mapping's values, or the cells of a list as they stand.

    >>> [str(cell) for cell in expand({"n": [50, 100], "cuts": {"none": [], "two": [1, 2]}})]
    ['n = 50, cuts = none', 'n = 50, cuts = two', 'n = 100, cuts = none', 'n = 100, cuts = two']
    """
    cells = _factorial(grid or {}) if grid is None or isinstance(grid, Mapping) else _listed(grid)
    if not cells:
        raise InputError("The grid has no cells. Give each setting at least one value.")
    seen = set()
    for cell in cells:
        if cell.labels.keys() != cells[0].labels.keys():
            raise InputError(
                f"Every cell needs the same settings, but one has {cells[0]} and another {cell}."
            )
        if cell.key in seen:
            raise InputError(f"The grid holds the cell {cell} twice. Remove one, or name the values apart.")
        seen.add(cell.key)
    return cells


def key_of(labels: Mapping[str, Any]) -> str:
    """One text for equal cells, whatever the order of the settings and whether 1 is written 1.0."""
    return json.dumps({name: _canonical(label) for name, label in labels.items()}, sort_keys=True)


def settings_text(labels: Mapping[str, Any]) -> str:
    """Settings as a reader would write them."""
    return ", ".join(f"{name} = {as_text(label)}" for name, label in labels.items())


def as_text(label: Any) -> str:
    """A label without the trailing digits of its binary form."""
    return f"{label:.10g}" if isinstance(label, float) else str(label)


def is_number(label: Any) -> bool:
    """Whether a label has a place on a numeric axis, as words, switches, None and infinity do not."""
    return isinstance(label, Real) and not isinstance(label, bool) and math.isfinite(label)


def _factorial(grid: Mapping[str, Any]) -> tuple[Cell, ...]:
    axes: list[Any] = [
        [axis] if isinstance(axis, str) or not isinstance(axis, Iterable) else axis for axis in grid.values()
    ]
    axes = [axis if hasattr(axis, "__len__") else list(axis) for axis in axes]
    check_capacity("grid cells", math.prod(map(len, axes)), "List the cells you need, or use fewer values.")
    named = [axis.items() if isinstance(axis, Mapping) else [(each, each) for each in axis] for axis in axes]
    labelled = [[(_label(name), value) for name, value in axis] for axis in named]
    return tuple(
        Cell(
            labels={name: label for name, (label, _) in zip(grid, pairs, strict=True)},
            values={name: value for name, (_, value) in zip(grid, pairs, strict=True)},
        )
        for pairs in itertools.product(*labelled)
    )


def _listed(grid: Sequence[Mapping[str, Any]]) -> tuple[Cell, ...]:
    check_capacity("grid cells", len(grid))
    if not all(isinstance(cell, Mapping) for cell in grid):
        raise InputError(
            "A grid is a mapping such as {'n': [50, 100]} or a list of cells such as [{'n': 50}]."
        )
    return tuple(Cell({name: _label(value) for name, value in cell.items()}, dict(cell)) for cell in grid)


def _label(value: Any) -> Any:
    if isinstance(value, np.generic):
        return value.item()
    if value is None or isinstance(value, str | int | float):
        return value
    text = getattr(value, "__name__", None) or str(value)
    if " at 0x" in text:  # an address changes from run to run, and the random numbers would change with it
        raise InputError(
            f"The grid value {text} needs a name. Write the setting's values as {{'name': value}}."
        )
    return text


def _canonical(value: Any) -> Any:
    if isinstance(value, Real | np.bool_):
        # Fifteen digits, so that 0.1 + 0.2 from a computed grid is the cell 0.3.
        number = float(f"{float(value):.15g}") + 0.0
        return None if math.isnan(number) else number
    return value if value is None else getattr(value, "__name__", None) or str(value)
