"""Choosing the cells that a panel shows, out of whichever cells were run."""

from collections.abc import Sequence
from math import inf
from typing import Any

import pandas as pd

from simlab.errors import check_choice
from simlab.study.cells import Values, is_number


def nearest_cells(
    cells: Sequence[Values], defaults: Values, wanted: Values, free: Sequence[str] = ()
) -> list[Values]:
    """A cell for each combination of the `free` settings: nearest to `wanted`, then to the defaults.

    >>> cells = [{"n": n, "beta": beta} for n in (50, 500) for beta in (0, 1)]
    >>> nearest_cells(cells, defaults={"n": 400, "beta": 1}, wanted={}, free=["beta"])
    [{'n': 500, 'beta': 0}, {'n': 500, 'beta': 1}]
    """
    for name in (*wanted, *free):
        check_choice("setting", name, defaults)
    for name in dict.fromkeys([*wanted, *defaults]):
        # A setting that only moves with the free ones, as in a list of cells, need not be held.
        moves_alone = _combinations(cells, [name, *free]) > _combinations(cells, free)
        if name not in free and (name in wanted or moves_alone):
            target = wanted.get(name, defaults[name])
            nearest = min((cell[name] for cell in cells), key=lambda value: _distance(value, target))
            cells = [cell for cell in cells if cell[name] == nearest]
    return list(cells)


def rows_in(frame: pd.DataFrame, cells: Sequence[Values]) -> pd.DataFrame:
    """The rows that agree with any of the cells."""
    columns = list(cells[0])
    if not columns:
        return frame
    return frame[pd.MultiIndex.from_frame(frame[columns]).isin([tuple(cell.values()) for cell in cells])]


def _combinations(cells: Sequence[Values], names: Sequence[str]) -> int:
    return len({tuple(cell[name] for name in names) for cell in cells})


def _distance(value: Any, target: Any) -> float:
    if value == target:
        return 0.0
    return abs(value - target) if is_number(value) and is_number(target) else inf
