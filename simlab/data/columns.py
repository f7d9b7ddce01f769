"""Finding a column of a table, and pointing at one of its rows in a message.

A table is a pandas data frame, or a mapping from names to arrays. A frame is turned into such a mapping
at once, since asking pandas for a column takes longer than checking 500 values.
"""

import sys
from collections.abc import Mapping
from typing import Any

import numpy as np

from simlab.capacity import check_capacity
from simlab.errors import InputError, unknown

Columns = Any  # a data frame, or a mapping from column names to arrays
FILE_ROW = "row of the file"  # the name of an index that holds row numbers as an editor shows them


class FrameColumns(dict[Any, Any]):
    """A data frame's columns as arrays, with its row labels and its `attrs`."""

    def __init__(self, arrays: Any, index: Any, attrs: Any) -> None:
        super().__init__(arrays)
        self.index, self.attrs = index, attrs

    def copy(self) -> "FrameColumns":
        return FrameColumns(self, self.index, self.attrs)


def as_arrays(columns: Columns) -> Columns:
    """A table as a mapping of arrays. Nothing is copied."""
    if not is_frame(columns):
        return columns
    names = columns.columns.tolist()
    if len(set(names)) < len(names):  # as different spellings of one name, they are refused only if used
        names = [name if names.count(name) == 1 else f"{name}{' ' * j} " for j, name in enumerate(names)]
    arrays = (_from_sequence(values) for _, values in columns.items())
    return FrameColumns(zip(names, arrays, strict=True), columns.index, dict(columns.attrs))


def is_frame(columns: Columns) -> bool:
    """Whether this is a pandas data frame, without importing pandas to find out."""
    pandas = sys.modules.get("pandas")
    return pandas is not None and isinstance(columns, pandas.DataFrame)


def count_rows(columns: Columns) -> int:
    """The number of rows of a table. Anything that is not a table, or is too large, is refused."""
    if isinstance(columns, (dict, Mapping)):
        try:
            lengths = set(map(len, columns.values()))
        except TypeError:
            raise InputError("Every column of the data must be an array or a list.") from None
    elif is_frame(columns):
        lengths = {len(columns)}
    else:
        raise InputError(
            f"The data must be a pandas data frame or a mapping of arrays, not {type(columns).__name__}. "
            "To read a file or an example, call read_table first."
        )
    if len(lengths) > 1:
        listed = ", ".join(f"{name!r} has {len(values)}" for name, values in columns.items())
        raise InputError(f"The columns differ in length: {listed}.")
    count = lengths.pop() if lengths else 0
    if count == 0:
        raise InputError("The data have no rows.")
    check_capacity("rows", count)
    return count


def matches(columns: Columns, name: Any) -> list[Any]:
    """The column of this name, or else those that differ from it only by letter case or stray spaces."""
    if name in columns:
        return [name]
    folded = _fold(name)
    return [each for each in columns if _fold(each) == folded]


def _fold(name: Any) -> str:
    return " ".join(str(name).split()).casefold()


def find(columns: Columns, name: Any) -> Any:
    """The table's own spelling of a column's name."""
    if not isinstance(name, str | int):
        raise InputError(f"A column is given by its name, not as {type(name).__name__}.")
    found = matches(columns, name)
    if not found:
        raise unknown("column", name, columns.keys())
    if len(found) > 1:
        raise InputError(f"Several columns are called {name!r}, apart from letter case. Rename all but one.")
    return found[0]


def stored(columns: Columns, name: Any) -> Any:
    """A column as it is stored, with no copy: a numpy array, or a pandas array such as a categorical."""
    values = columns[name if type(name) is str and name in columns else find(columns, name)]
    if type(values) is not np.ndarray:
        values = _from_sequence(values)
    if values.ndim != 1:
        raise InputError(f"Column {name!r} must have one value in each row, and its shape is {values.shape}.")
    return values


def _from_sequence(values: Any) -> Any:
    if hasattr(type(values), "array"):  # a Series; `values` alone would drop a time zone
        return values.values if isinstance(values.dtype, np.dtype) else values.array
    if hasattr(values, "isna"):  # a pandas array
        return values
    if np.ma.isMaskedArray(values):
        return np.where(np.ma.getmaskarray(values), None, values.data)  # type: ignore[call-overload]
    array = np.asarray(values)
    return np.asarray(values, dtype=object) if array.dtype.kind == "U" else array  # keeps NaN among words


def column(columns: Columns, name: Any) -> np.ndarray:
    """One column as a numpy array."""
    return np.asarray(stored(columns, name))


def snapshot(columns: Columns, copies: Mapping[str, np.ndarray]) -> Columns:
    """Arrays that are safe from their owner's later changes. `copies` are float columns copied already."""
    kept = {}
    for name, values in columns.items():
        if type(values) is not np.ndarray:
            kept[name] = _from_sequence(values).copy()
        else:
            kept[name] = copies[name] if name in copies and values.dtype == float else values.copy()
    return FrameColumns(kept, columns.index, columns.attrs) if type(columns) is FrameColumns else kept


def select_rows(columns: Columns, rows: np.ndarray | None) -> Columns:
    """A mapping of arrays with only these rows, given as positions."""
    if rows is None:
        return columns
    kept = {name: values[rows] for name, values in columns.items()}
    return FrameColumns(kept, columns.index[rows], columns.attrs) if type(columns) is FrameColumns else kept


def row_name(columns: Columns, position: int) -> str:
    """How a message points at a row, so that its reader can find it."""
    if not hasattr(columns, "index"):
        return f"row {position + 1}"
    label = columns.index[position : position + 1].tolist()[0]
    if columns.index.name == FILE_ROW:
        return f"row {label} of the file"
    return f"row {position + 1} (index {label!r})"


def reject(columns: Columns, wrong: np.ndarray, problem: str, remedy: str = "", values: Any = None) -> None:
    """Raise if any row is `wrong`, naming the first and showing what `values` hold there."""
    count = np.count_nonzero(wrong)
    if count:
        first = int(np.argmax(wrong))
        shown = "" if values is None else f": {_show(values[first])}"
        others = "" if count == 1 else f", and in {count - 1:,} more"
        raise InputError(f"{problem} in {row_name(columns, first)}{shown}{others}. {remedy}".strip())


def _show(value: Any) -> str:
    if isinstance(value, float):
        return f"{value:.12g}"
    return repr(str(value)[:40]) if isinstance(value, str) else str(value)
