"""The cells of a file, by the library for its format. Each frame is indexed by row number in the file."""

import csv
import io
import warnings
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

import pandas as pd

from simlab.capacity import check_capacity
from simlab.data.cells import MISSING, TextRules, doubtful_columns, likely_decimal
from simlab.data.columns import FILE_ROW
from simlab.data.layout import TOP_ROWS, find_header, name_columns, refuse_short_rows
from simlab.errors import InputError, check_choice

# Other code pages cannot be told from cp1252 by the few words in a table of numbers, so they are stated.
ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"]
SEPARATORS = [",", ";", "\t", "|"]


def read_delimited(
    path: Path,
    rules: TextRules,
    separator: str | None,
    encoding: str | None,
    header: int | None,
    last: int | None,
    pad_rows: bool,
) -> tuple[pd.DataFrame, TextRules]:
    """The cells of a CSV or TSV file, and the rules for its numbers."""
    data = _as_utf8(path, encoding)
    check_capacity("rows", data.count(b"\n") - TOP_ROWS)
    separator = _separator(data, separator)
    try:
        top = list(islice(_rows(data, separator), TOP_ROWS + (header or 0)))
        header = find_header(top, header, last, path)
        width = max(map(len, top[header - 1 :]))
        check_capacity("columns", width)
        if separator == ",":
            rules = replace(rules, usual_decimal=".", parsed_decimal=rules.decimal or ".")
        else:
            rules = replace(rules, parsed_decimal=rules.decimal or likely_decimal(top[header:]))
        count = last and last - header
        cells = _parse(data, rules, sep=separator, skiprows=header, nrows=count, names=range(width))
        cells.index = pd.Index(range(header + 1, header + 1 + len(cells)), name=FILE_ROW)
        cells = name_columns(cells, top[header - 1])
        if not pad_rows:
            refuse_short_rows(cells, islice(_rows(data, separator), header, None))
    except (csv.Error, pd.errors.ParserError) as error:
        reason = str(error).strip().removeprefix("Error tokenizing data. C error: ")
        raise InputError(f"Cannot read {path}: {reason}. Look for a stray quote or separator.") from None
    return cells, rules


def _as_utf8(path: Path, encoding: str | None) -> bytes:
    """The text of a file, with one kind of line end."""
    import chardet

    data = path.read_bytes()
    if not encoding:
        encoding = chardet.detect(data, max_bytes=len(data) + 1, include_encodings=ENCODINGS)["encoding"]
    if encoding is None:
        raise InputError(f"{path} is not a text file. Name a workbook .xlsx and a Stata file .dta.")
    try:
        text = io.TextIOWrapper(io.BytesIO(data), encoding).read()
    except (UnicodeError, LookupError) as error:
        remedy = "Save it as UTF-8, or state encoding= in read_table, --encoding on the command line."
        raise InputError(f"Cannot read {path} as text: {error}. {remedy}") from None
    return text.replace("\0", "").encode()  # fixed-width exports pad cells with it


def _rows(data: bytes, separator: str) -> Iterator[list[str]]:
    return csv.reader(map(bytes.decode, io.BytesIO(data)), delimiter=separator, skipinitialspace=True)


def _separator(data: bytes, stated: str | None) -> str:
    if stated is not None:
        stated = "\t" if stated in ("tab", r"\t") else stated
        if len(stated.encode()) != 1 or stated in '"\r\n':
            raise InputError(f"A separator is one character, such as ';', or the word tab, not {stated!r}.")
        return stated
    sample = b"".join(islice(io.BytesIO(data), TOP_ROWS))[:100_000].decode(errors="ignore")
    if set(SEPARATORS).intersection(sample) <= {","}:  # nothing to choose from, and clevercsv loads slowly
        return ","
    from clevercsv import Detector

    dialect = Detector().detect(sample, delimiters=SEPARATORS)
    return dialect.delimiter if dialect and dialect.delimiter in SEPARATORS else ","


def _parse(data: bytes, rules: TextRules, **layout: Any) -> pd.DataFrame:
    """Plain numbers are parsed at once, which is fast. Columns that need a closer look come as text."""
    read = partial(
        pd.read_csv,
        **layout,
        header=None,
        skip_blank_lines=False,
        skipinitialspace=True,
        low_memory=False,
        keep_default_na=False,
        na_values=[""] if rules.as_text else MISSING | rules.missing,
        decimal=rules.parsed_decimal,
    )
    with warnings.catch_warnings():  # pandas 3.1 keeps every digit unasked, and says so
        warnings.filterwarnings("ignore", "The 'float_precision' argument")
        cells = read(io.BytesIO(data), dtype=object if rules.as_text else None, float_precision="round_trip")
    if doubtful := doubtful_columns(cells, rules):
        cells[doubtful] = read(io.BytesIO(data), dtype=dict.fromkeys(doubtful, object))[doubtful]
    return cells


def read_sheet(path: Path, sheet: str | None, header: int | None, last: int | None) -> pd.DataFrame:
    """The cells of one sheet of a workbook: the first that holds a table, unless one is named."""
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    try:
        with path.open("rb") as file:
            book = CalamineWorkbook.from_filelike(file)
        if sheet is not None:
            check_choice("sheet", sheet, book.sheet_names)
        shown = [each.name for each in book.sheets_metadata if each.visible == SheetVisibleEnum.Visible]
        names = [sheet] if sheet else shown or book.sheet_names
        sheets = [book.get_sheet_by_name(name, load_merged_cells=False) for name in names]
    except CalamineError as error:
        raise InputError(
            f"Cannot read {path} as a workbook: {error}. Save it again as .xlsx or CSV."
        ) from None
    chosen = next(filter(_holds_a_table, sheets), sheets[0])
    rows = chosen.to_python(skip_empty_area=False, nrows=last)
    header = find_header(rows[:TOP_ROWS] if header is None else rows, header, last, path)
    index = range(header + 1, len(rows) + 1)
    return pd.DataFrame(rows[header:], index=index, columns=rows[header - 1], dtype=object)


def _holds_a_table(sheet: Any) -> bool:
    """A sheet of notes has one column, or no numbers."""
    rows = sheet.to_python(nrows=TOP_ROWS)
    return sheet.width > 1 and sum(any(not isinstance(cell, str) for cell in row) for row in rows) > 1


def read_stata(path: Path, encoding: str | None, with_labels: bool) -> pd.DataFrame:
    """The cells of a .dta file, with its value labels in `attrs`."""
    import pyreadstat

    try:
        check_capacity(
            "rows", pyreadstat.read_dta(path, metadataonly=True, encoding=encoding)[1].number_rows or 0
        )
        cells, about = pyreadstat.read_dta(path, encoding=encoding, dates_as_pandas_datetime=True)
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, UnicodeError) as error:
        raise InputError(f"Cannot read {path} as a Stata file: {error}.") from None
    cells.index += 1
    if with_labels:
        cells.attrs["value labels"] = {
            name: _label_numbers(labels) for name, labels in about.variable_value_labels.items()
        }
    return cells


def _label_numbers(labels: dict[Any, str]) -> dict[str, float]:
    """The number behind each label. A label that two numbers share is kept apart by its number."""
    numbered = sorted((number, label) for number, label in labels.items() if not isinstance(number, str))
    shared = pd.Series([label for _, label in numbered], dtype=object).duplicated(keep=False)
    pairs = zip(numbered, shared, strict=True)
    return {f"{label} ({number})" if twice else label: float(number) for (number, label), twice in pairs}
