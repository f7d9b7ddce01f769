"""Where the table lies in a file that people have typed in: below a title, among empty rows."""

import re
from collections.abc import Iterable, Sequence
from itertools import islice, pairwise
from pathlib import Path
from statistics import median_high
from typing import Any

import numpy as np
import pandas as pd

from simlab.data.cells import MISSING, TextRules, clean_text, is_number, typed_columns
from simlab.data.columns import reject, row_name
from simlab.data.values import spelling
from simlab.errors import InputError

TOP_ROWS = 100  # the header is looked for among these
TITLE = re.compile(r"#|.*:$|\S+ \S+ \S")  # a comment, a caption, or three words
DATE = re.compile(r"\d[-\d./: T+Z]*")
TOTALS = ("total", "totals", "grand total", "sum", "average", "mean", "summe", "gesamt", "totaal", "totale")


def find_header(rows: Sequence[Sequence[Any]], stated: int | None, last: int | None, path: Path) -> int:
    """The number of the row of names: the first row of words that is as wide as the data below it.

    >>> find_header([["Spells, 2020"], [], ["weeks", "exit"], ["3", "1"]], None, None, Path("a.csv"))
    3
    """
    filled = {
        number: [j for j, cell in enumerate(row) if str(cell).strip()] for number, row in enumerate(rows, 1)
    }
    filled = {number: places for number, places in filled.items() if places}
    if not filled:
        raise InputError(f"{path} is empty.")
    header = _first_row_of_names(rows, filled) if stated is None else stated
    if header not in filled:
        raise InputError(f"Row {header} of {path} holds no names. Rows count from 1, as in a spreadsheet.")
    if last is not None and last <= header:
        raise InputError(f"The last row must come after the names, which are in row {header}.")
    return header


def _first_row_of_names(rows: Sequence[Sequence[Any]], filled: dict[int, list[int]]) -> int:
    data = list(filled.values())[len(filled) // 2 :]
    width, left = median_high(map(len, data)), min(places[0] for places in data)

    def likeness(number: int) -> tuple[bool, int]:
        places = filled[number]
        has_words = not all(is_number(rows[number - 1][j]) for j in places)
        # R and pandas write row labels under an empty name, or under none.
        unnamed = places[0] == left + 1 or (len(places) > 1 and _heads_numbers(rows[number - 1 : number + 1]))
        return has_words, min(len(places) + unnamed, width)

    first = max(filled, key=likeness)
    if not likeness(first)[0]:
        raise InputError("The file has no row of column names. Add one, or state header_row (--header-row).")
    # A title with commas is as wide as the names, which then follow it, just above the first numbers.
    for number, below in pairwise(each for each in filled if each >= first):
        if len(filled[below]) >= width and any(map(is_number, rows[below - 1])):
            is_title = first + 1 not in filled or TITLE.match(str(rows[first - 1][filled[first][0]]))
            has_gaps = any(str(rows[number - 1][j]).strip() in MISSING for j in filled[number])
            return number if is_title and not has_gaps and likeness(number) >= likeness(first) else first
    return first


def _heads_numbers(pair: Sequence[Sequence[Any]]) -> bool:
    """Whether a row of words is followed at once by a longer row with numbers."""
    return len(pair[0]) < len(pair[-1]) and not any(map(is_number, pair[0])) and any(map(is_number, pair[-1]))


def name_columns(cells: pd.DataFrame, names: list[str]) -> pd.DataFrame:
    """The cells under their names. A value beyond the last name means that its row is out of line."""
    beyond, first = cells.iloc[:, len(names) :].notna().any(axis=1), cells.iloc[:, 0]
    if cells.shape[1] == len(names) + 1 and beyond.mean() > 0.5 and len(names) > 1:
        counted = first.tolist() == list(range(1, len(first) + 1))
        if counted or (first.dtype.kind == "O" and first.is_unique):  # the row labels of R's write.table
            return cells.set_axis(["", *names], axis=1)
    remedy = "Name every column, quote any value that holds the separator, or state the separator."
    reject(cells, beyond, "There are more values than names", remedy)
    return cells.iloc[:, : len(names)].set_axis(names, axis=1)


def refuse_short_rows(cells: pd.DataFrame, rows: Iterable[list[str]]) -> None:
    """A row that lost a separator has its values in the wrong columns, and one cut off may look censored.

    `rows` are the cells as they were written. One with no number or date is a remark, and may be short.
    """
    width = max(j for j, name in enumerate(cells.columns, 1) if name.strip())
    ends_empty = np.flatnonzero(cells.iloc[:, width - 1].isna())
    if len(ends_empty):
        short = [
            len(row) < width and any(is_number(cell) or DATE.fullmatch(cell) for cell in row)
            for row in islice(rows, ends_empty[-1] + 1)
        ]
        remedy = (
            "Look for a lost separator, or a file that was cut off. If such rows only leave out empty cells "
            "at their end, say so: pad_rows=True in read_table, --pad-rows on the command line."
        )
        reject(cells, np.array(short), "There are fewer values than names", remedy)


def tidy(cells: pd.DataFrame, rules: TextRules) -> pd.DataFrame:
    """The table with clean names and typed columns, and without empty rows or empty, unnamed columns."""
    labels = cells.attrs.pop("value labels", {})
    names = [" ".join(clean_text(spelling(name)).split()) for name in cells.columns]
    cells = cells if rules.as_text else _without_footnotes(cells)
    table = typed_columns(cells.set_axis(names, axis=1), rules, labels)
    used = [j for j, name in enumerate(names) if name or table.iloc[:, j].notna().any()]
    table = table.iloc[:, used].set_axis([names[j] or f"column {j + 1}" for j in used], axis=1)
    if labels:
        table.attrs["value labels"] = labels
    return table


def _without_footnotes(cells: pd.DataFrame) -> pd.DataFrame:
    """Footnotes are lines of text, one cell wide, that follow an empty row at the end of a wider table."""
    end = len(cells)
    for position in range(len(cells) - 1, max(len(cells) - 20, 0), -1) if cells.shape[1] > 1 else ():
        filled = [cell for cell in cells.iloc[position].dropna() if str(cell).strip()]
        if not filled:
            end = position
        elif len(filled) > 1 or " " not in str(filled[0]).strip() or is_number(filled[0]):
            break
    return cells.iloc[:end]


def refuse_totals(table: pd.DataFrame) -> None:
    """A row of totals would pass for one very long spell."""
    for position in range(max(len(table) - 5, 2), len(table)):
        if _is_labelled_total(table, position) or (position == len(table) - 1 and _ends_in_sums(table)):
            raise InputError(
                f"There are totals in {row_name(table, position)}. Delete the row, or state where the data "
                "end: last_row= in read_table, --last-row on the command line."
            )


def _is_labelled_total(table: pd.DataFrame, position: int) -> bool:
    return any(
        str(cell).casefold().rstrip(":") in TOTALS and (table.iloc[:, j] == cell).sum() == 1
        for j, cell in enumerate(table.iloc[position])
    )


def _ends_in_sums(table: pd.DataFrame) -> bool:
    """Whether each of two or more numbers in the last row is the sum of those above it."""
    telling = 0
    for _, values in table.items():
        if values.dtype.kind in "iuf" and not np.isnan(last := values.iloc[-1]):
            above = values.to_numpy(dtype=float)[:-1]
            with np.errstate(all="ignore"):
                if not np.isclose(last, np.nansum(above), rtol=1e-9):
                    return False
            telling += int(np.count_nonzero(above > 0) > 2)  # with fewer terms it may well be chance
    return telling > 1
