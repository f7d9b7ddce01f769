"""One column as numbers, as yes or no, or as groups. Each function returns an array of its own."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from simlab.data.columns import Columns, find, reject, stored
from simlab.errors import InputError, check_choice

YES, NO = ("1", "yes", "y", "true", "t"), ("0", "no", "n", "false", "f")
WORD_REMEDY = "Correct it, or declare it missing: missing=[...] in read_table, --missing on the command line."


def as_numbers(columns: Columns, name: str, remedy: str = WORD_REMEDY) -> np.ndarray:
    """A column as floats, NaN where a value is missing."""
    values = stored(columns, name)
    if type(values) is np.ndarray and values.dtype.kind in "biuf":
        return values.astype(float)
    if values.dtype.kind in "mMc":
        kind, advice = {
            "M": ("dates", "Give a spell's dates as start= and end=; turn any other date into a number."),
            "m": ("time spans", "Divide it by a unit, such as pd.Timedelta(days=1)."),
            "c": ("complex numbers", ""),
        }[values.dtype.kind]
        raise InputError(f"Column {name!r} holds {kind}, where numbers are needed. {advice}".strip())
    if values.dtype.kind in "biuf":
        return np.array(values.to_numpy(dtype=float, na_value=np.nan))
    codes, labels = as_groups(columns, name)
    numbers = label_numbers(labels, value_labels(columns, name))
    words = per_row(np.isnan(numbers), codes, False)
    reject(columns, words, f"Column {name!r} must hold numbers, and holds a word", remedy, values)
    return per_row(numbers, codes, np.nan)


def label_numbers(labels: Iterable[Any], known: dict[str, float]) -> np.ndarray:
    """The number that each label stands for, NaN for a word."""
    import pandas as pd

    cells = np.fromiter((known.get(each, each) for each in labels), dtype=object)
    is_number = pd.notna(pd.to_numeric(cells, "coerce"))  # its own values can be off in the last digit
    return np.where(is_number, cells, np.nan).astype(float)


def value_labels(columns: Columns, name: str) -> dict[str, float]:
    """The numbers behind a Stata column's value labels, which `read_table` keeps with the frame."""
    return getattr(columns, "attrs", {}).get("value labels", {}).get(find(columns, name), {})


def as_groups(columns: Columns, name: str) -> tuple[np.ndarray, np.ndarray]:
    """A column as codes 0, 1, ... (-1 where missing) and their labels, sorted or in category order."""
    values = stored(columns, name)
    if type(values) is np.ndarray and values.dtype.kind in "iu":
        return renumber(values)
    import pandas as pd

    try:
        codes, found = pd.factorize(values, sort=True)
    except TypeError:  # values that cannot be compared, such as dates among words
        codes, found = pd.factorize(pd.Series(values).map(str, na_action="ignore"), sort=True)
    codes, labels = codes.astype(np.int64, copy=False), np.asarray(found)
    if labels.dtype.kind in "OU":
        blank = np.array([isinstance(each, str) and not each.strip() for each in labels], dtype=bool)
        if blank.any():
            return per_row(np.where(blank, -1, np.cumsum(~blank) - 1), codes, -1), labels[~blank]
    return codes, labels


def renumber(numbers: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Integers as codes 0, 1, ... with no gaps, and the integer behind each code.

    >>> renumber(np.array([7, 2, 7]))
    (array([1, 0, 1]), array([2, 7]))
    """
    if len(numbers) == 0 or numbers.min() < 0 or numbers.max() > 4 * len(numbers):
        labels, codes = np.unique(numbers, return_inverse=True)
        return codes.astype(np.int64, copy=False), labels
    codes = numbers.astype(np.int64)
    labels = np.bincount(codes).nonzero()[0]  # counting needs no sort
    if labels[-1] >= len(labels):
        code_of = np.empty(labels[-1] + 1, dtype=np.int64)
        code_of[labels] = np.arange(len(labels))
        codes = code_of[codes]
    return codes, labels


def per_row(by_label: Any, codes: np.ndarray, missing: Any) -> np.ndarray:
    """Spread one value for each label over the rows."""
    return np.append(by_label, missing).astype(np.result_type(np.asarray(by_label), missing))[codes]


def spelling(label: Any) -> str:
    """A label as people write it: 2 rather than 2.0."""
    if isinstance(label, float | np.floating) and float(label).is_integer():
        return str(int(label))
    return str(label).strip()


def stated(columns: Columns, name: str, labels: Iterable[Any], values: Any) -> np.ndarray:
    """Which labels, and in last place the empty cell, are among the values that the user stated."""
    wanted = [values] if isinstance(values, str) or not isinstance(values, Iterable) else values
    numbers = {spelling(number): label for label, number in value_labels(columns, name).items()}
    present = [*(spelling(each).casefold() for each in labels), ""]
    chosen = []
    for value in map(spelling, wanted):
        chosen.append((value if value.casefold() in present else numbers.get(value, value)).casefold())
        check_choice(f"{name!r} value", chosen[-1], present if chosen[-1] == "" else present[:-1])
    return np.isin(present, chosen)


def as_indicator(columns: Columns, name: str, yes: Any = None, no: Any = None, how: str = "") -> np.ndarray:
    """A column of 1/0, yes/no or true/false as booleans; as 1.0, 0.0 and NaN if some are missing.

    `yes` and `no` state another coding. Given one of them, every other value means the opposite.
    `how` tells the user how to state them.
    """
    values, how = stored(columns, name), how or "Code it as 0 and 1."
    if yes is None and no is None and type(values) is np.ndarray and values.dtype.kind in "biuf":
        flags = values.astype(bool)
        if values.dtype == bool or not np.count_nonzero(flags != values):
            return flags
    codes, labels = as_groups(columns, name)
    if yes is not None or no is not None:
        meaning = _stated_meaning(columns, name, labels, yes, no)
    else:
        meaning = _usual_meaning(columns, name, labels)
        if codes.min() < 0 and meaning[:-1].tolist() == [1]:  # the empty cells may well mean no
            problem = f"Column {name!r} holds only {spelling(labels[0])} and empty cells."
            raise InputError(f"{problem} {how}")
    listed = ", ".join(map(spelling, labels[:6])) + (", ..." if len(labels) > 6 else "")
    problem = f"Column {name!r} holds {listed}, and the meaning is not clear"
    reject(columns, np.isnan(meaning[codes]) & (codes >= 0), problem, how, values)
    return meaning[codes]


def _stated_meaning(columns: Columns, name: str, labels: np.ndarray, yes: Any, no: Any) -> np.ndarray:
    """1, 0 or NaN for each label and, in last place, for the empty cell."""
    says_yes, says_no = (stated(columns, name, labels, () if each is None else each) for each in (yes, no))
    if (says_yes & says_no).any():
        raise InputError(f"One value of column {name!r} cannot have both meanings.")
    others = 1.0 if yes is None else 0.0 if no is None else np.nan
    return np.select([says_yes, says_no], [1.0, 0.0], np.append(np.full(len(labels), others), np.nan))


def _usual_meaning(columns: Columns, name: str, labels: np.ndarray) -> np.ndarray:
    """1, 0 or NaN for each label, and a last NaN for the empty cell."""
    words = dict.fromkeys(YES, 1.0) | dict.fromkeys(NO, 0.0)
    numbers = label_numbers(labels, value_labels(columns, name))
    numbers = np.where((numbers == 0) | (numbers == 1), numbers, np.nan)
    pairs = zip(labels, numbers, strict=True)
    return np.array([*(words.get(spelling(label).casefold(), number) for label, number in pairs), np.nan])
