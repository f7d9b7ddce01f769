"""From the cells of a file to columns of numbers, dates or text.

A column becomes numbers only if every cell is a number or missing. Whether 1.234 is about one or about a
thousand is settled by the other numbers in its column, then by those in the file, and else by the user.
"""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import date
from string import ascii_lowercase
from typing import Any

import numpy as np
import pandas as pd

from simlab.data.columns import reject
from simlab.data.values import spelling

MISSING = {"", "NA", "N/A", "n/a", "NaN", "nan", "#N/A", "<NA>", "NaT", "NULL", "."}
MISSING |= {f".{letter}" for letter in ascii_lowercase}  # Stata's kinds of missing
NUMBER = r"[+-]?(?=\{0}?\d)([1-9]\d{{0,2}}([{1} '’]\d{{3}})+|\d*)(\{0}\d*)?([eE][+-]?\d+)?"
NUMBERS = {".": re.compile(NUMBER.format(".", ",")), ",": re.compile(NUMBER.format(",", "."))}
PLAIN = {".": str.maketrans("", "", ", '’"), ",": str.maketrans(",", ".", ". '’")}  # as Python writes it
EXACT = 2**53  # floats hold every whole number below this
STATE_DECIMAL = "State the decimal mark: decimal='.' or ',' in read_table, --decimal on the command line."


@dataclass(frozen=True)
class TextRules:
    """How to read the text of a cell."""

    missing: frozenset[str]  # stated by the user, in lower case
    decimal: str | None  # stated by the user
    as_text: bool
    usual_decimal: str | None = None  # for this kind of file
    parsed_decimal: str = "."  # of the columns that come as numbers already

    @classmethod
    def of(cls, missing: Any, decimal: str | None, as_text: bool) -> TextRules:
        """The rules for the options of `read_table`."""
        listed = [missing] if isinstance(missing, str) or not isinstance(missing, Iterable) else missing
        return cls(frozenset(spelling(each).casefold() for each in listed), decimal, as_text)

    def is_missing(self, cell: Any) -> bool:
        """Whether a cleaned cell means that there is no value."""
        usual = isinstance(cell, str) and (cell == "" if self.as_text else cell in MISSING)
        return usual or bool(self.missing and spelling(cell).casefold() in self.missing)


def clean_text(text: str) -> str:
    """Text without stray spaces, and with accents and the minus sign in their usual form."""
    return (
        text.strip() if text.isascii() else unicodedata.normalize("NFC", text).strip("\ufeff\u200b").strip()
    )


def _as_digits(text: str) -> str:
    return text if text.isascii() else unicodedata.normalize("NFKC", text).replace("\u2212", "-")


def is_number(cell: Any) -> bool:
    """Whether a cell is a number with either decimal mark."""
    return any(form.fullmatch(_as_digits(str(cell).strip())) for form in NUMBERS.values())


def likely_decimal(rows: Iterable[Iterable[str]]) -> str:
    """The mark to parse a file with first. A wrong one costs only time: the numbers then come as text."""
    cells = [cell for row in rows for cell in row]
    return max(NUMBERS, key=lambda mark: sum(bool(NUMBERS[mark].fullmatch(cell)) for cell in cells))


def doubtful_columns(cells: pd.DataFrame, rules: TextRules) -> list[Any]:
    """The columns of floats that may not say what their text did: long ids, and 1.234 for a thousand."""
    floats = {name: values.to_numpy() for name, values in cells.items() if values.dtype.kind == "f"}
    words = (cell for _, values in cells.items() if values.dtype.kind == "O" for cell in values.unique())
    mark_is_open = rules.decimal is None and (
        rules.usual_decimal is None or any("," in str(cell) for cell in words)
    )
    return [
        name
        for name, numbers in floats.items()
        if (np.isfinite(numbers) & (abs(numbers) >= EXACT)).any()
        or (mark_is_open and _could_be_thousands(numbers))
    ]


def _could_be_thousands(numbers: np.ndarray) -> bool:
    fractions = abs(numbers[np.floor(numbers) < numbers])
    return bool(((fractions >= 1) & (fractions < 1000) & (fractions.round(3) == fractions)).all())


class _Text:
    """A column that holds text. Each distinct cell is read once."""

    def __init__(self, values: pd.Series, rules: TextRules) -> None:
        self.name, self.rules = values.name, rules
        self.codes, found = pd.factorize(values.to_numpy(dtype=object))
        cleaned = [clean_text(cell) if isinstance(cell, str) else cell for cell in found]
        self.cells = [None if rules.is_missing(cell) else cell for cell in cleaned]
        self.digits = {k: _as_digits(cell) for k, cell in enumerate(self.cells) if isinstance(cell, str)}
        self.fitting = {
            mark: {k for k, text in self.digits.items() if form.fullmatch(text)}
            for mark, form in NUMBERS.items()
        }

    def own_decimal(self) -> str | None:
        """The decimal mark that more of the column's numbers agree with."""
        point, comma = len(self.fitting["."]), len(self.fitting[","])
        return None if point == comma or not self.is_numeric() else "." if point > comma else ","

    def is_numeric(self) -> bool:
        """Whether most cells are numbers. The rest are then words in a number column."""
        words = len(self.digits) - len(self.fitting["."] | self.fitting[","])
        return 2 * words <= sum(cell is not None for cell in self.cells)

    def typed(self, table: pd.DataFrame, file_marks: set[str]) -> Any:
        """The column as numbers, dates or booleans if all cells allow it, and else as clean text."""
        cells = list(self.cells)
        if self.rules.as_text:
            return self._rows([None if cell is None else spelling(cell) for cell in cells], object)
        if self.is_numeric():
            mark = self.rules.decimal or self.own_decimal() or self._borrowed_decimal(table, file_marks)
            for k in self.fitting[mark]:
                cells[k] = self.digits[k].translate(PLAIN[mark])
            if len(self.fitting[mark]) == len(self.digits) and all(map(_fits_a_float, cells)):
                return self._rows([np.nan if cell is None else float(cell) for cell in cells], float)
        present = [cell for cell in cells if cell is not None]
        if all(isinstance(cell, date) for cell in present):
            return pd.to_datetime(self._rows(cells, object), errors="coerce")
        lowered = {str(cell).lower() for cell in present}
        if lowered <= {"true", "false"}:
            return self._rows(
                [None if cell is None else str(cell).lower() == "true" for cell in cells], float
            )
        if lowered <= {"yes", "no"} and len(set(present)) > len(lowered):
            cells = [cell and cell.lower() for cell in cells]
        return self._rows([spelling(cell) if isinstance(cell, float) else cell for cell in cells], object)

    def _borrowed_decimal(self, table: pd.DataFrame, file_marks: set[str]) -> str:
        """The decimal mark of a column such as 1.234, 5.678 whose own numbers do not tell."""
        if len(file_marks) == 1 and self.rules.usual_decimal in (None, *file_marks):
            return next(iter(file_marks))
        for mark in ".,":
            if mark != self.rules.usual_decimal or file_marks:
                unclear = [k for k in self.fitting["."] & self.fitting[","] if mark in self.digits[k]]
                problem = f"Column {self.name!r} could hold decimals or thousands"
                shown = self._rows(self.cells, object)
                reject(table, np.isin(self.codes, unclear), problem, STATE_DECIMAL, shown)
        return "."

    def _rows(self, by_code: list[Any], dtype: type) -> np.ndarray:
        return np.array([*by_code, None], dtype=dtype)[self.codes]


def _fits_a_float(cell: Any) -> bool:
    """A long id would lose its last digits, and two people would become one."""
    if isinstance(cell, str):
        return not cell.isdigit() or len(cell) < 16
    return cell is None or isinstance(cell, int | float)


def typed_columns(
    cells: pd.DataFrame, rules: TextRules, labels: Mapping[str, Mapping[str, float]]
) -> pd.DataFrame:
    """Each column in its proper type, without the rows that are wholly empty."""
    columns = [values for _, values in cells.items()]
    is_text = [rules.as_text or values.dtype.kind == "O" for values in columns]
    texts = {j: _Text(values, rules) for j, values in enumerate(columns) if is_text[j]}
    marks = {mark for text in texts.values() if (mark := text.own_decimal())}
    if any(values.dtype.kind == "f" and (np.floor(values) < values).any() for values in columns):
        marks.add(rules.parsed_decimal)
    typed = {j: texts[j].typed(cells, marks) if j in texts else values for j, values in enumerate(columns)}
    table = pd.DataFrame(typed, index=cells.index, copy=False)
    if (empty := table.isna().all(axis=1)).any():
        table = table[~empty]
    finished = {j: _finished(table[j], rules, labels.get(name, {})) for j, name in enumerate(cells.columns)}
    return pd.DataFrame(finished, index=table.index).set_axis(cells.columns, axis=1)


def _finished(values: pd.Series, rules: TextRules, labels: Mapping[str, float]) -> Any:
    """Numbers without the codes for missing, as integers if they are whole, as labels if all have one."""
    if values.dtype.kind not in "biuf":
        return values
    codes = [float(each) for each in rules.missing if NUMBERS["."].fullmatch(each) and "," not in each]
    codes += [number for label, number in labels.items() if rules.is_missing(label) and label not in MISSING]
    if codes:
        values = values.mask(values.isin(codes))
    if labels and values.dropna().isin(labels.values()).all():
        place = pd.Index(labels.values()).get_indexer(values)
        return pd.Categorical.from_codes(place, list(labels)).remove_unused_categories()
    whole = values.dtype.kind == "b" or (
        values.dtype.kind == "f" and (np.floor(values) == values).all() and (abs(values) < EXACT).all()
    )
    return values.astype(np.int64) if whole else values
