"""Tables for a paper: each figure with its Monte Carlo error, to the decimals that the error supports."""

import html
import re
import unicodedata
from collections.abc import Callable
from dataclasses import dataclass
from numbers import Integral, Real
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from simlab.errors import InputError, check_choice
from simlab.study.cells import as_text, key_of
from simlab.study.comparisons import PAIRED
from simlab.study.performance import COLUMNS, MEASURES, are_tests
from simlab.study.published import PUBLISHED_COLUMNS
from simlab.study.results import Names, Results, listed
from simlab.study.wording import capitalised, in_words, rounded

USUAL_MEASURES = ("bias", "empirical_se", "model_se", "coverage")
OWN_COLUMNS = {
    *("estimator", "parameter", "lower", "upper"),
    *COLUMNS,
    *PUBLISHED_COLUMNS,
    *("limit", "relative_precision", "critical_p", "adjusted_power"),
    *(f"{name}_difference" for name in PAIRED),
}
LATEX = {character: "\\" + character for character in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "|": r"\textbar{}",
    "<": "$<$",
    ">": "$>$",
    "[": "{[}",  # these two would be read as part of the line break before them
    "*": "{*}",
    "−": "$-$",
    "≤": r"$\leq$",
    "≥": r"$\geq$",
    "≈": r"$\approx$",
    "∞": r"$\infty$",
    "√": r"$\surd$",
}
# pdflatex knows no Greek outside mathematics.
LATEX |= {
    letter: rf"$\{name.capitalize() if letter.isupper() else name}$"
    for letter in "αβγδεζηθικλμνξπρστυφχψωΓΔΘΛΞΠΣΦΨΩ"
    for name in [unicodedata.name(letter).split()[-1].lower().replace("lamda", "lambda")]
}


@dataclass(frozen=True)
class Entry:
    """One place in a table."""

    text: str = ""
    error: str = ""
    is_number: bool = True

    def __str__(self) -> str:
        return f"{self.text} ({self.error})" if self.error else self.text


@dataclass(frozen=True, repr=False)
class Table:
    """Headings and rows, ready for any of four formats. Labels stay text in all of them."""

    headings: tuple[str, ...]
    rows: tuple[tuple[Entry, ...], ...]
    error_name: str = "MCSE"

    def to_latex(self) -> str:
        """A `tabular` for the booktabs package."""

        def cell(entry: Entry) -> str:
            if entry.is_number:
                return str(entry).replace("-", "$-$").replace("inf", r"$\infty$")
            return "".join(LATEX.get(character, character) for character in entry.text)

        head, *body = (" & ".join(line) + r" \\" for line in self._lines(cell))
        alignment = "".join("r" if right else "l" for right in self._numeric())
        lines = [rf"\begin{{tabular}}{{{alignment}}}", r"\toprule", head, r"\midrule", *body, r"\bottomrule"]
        return "\n".join([*lines, r"\end{tabular}", ""])

    def to_markdown(self) -> str:
        """A pipe table."""
        head, *body = self._lines(lambda entry: re.sub(r"([\\`*_\[\]<>|$&~])", r"\\\1", str(entry)))
        rule = ["--:" if right else ":--" for right in self._numeric()]
        return "".join(f"| {' | '.join(line)} |\n" for line in (head, rule, *body))

    def to_html(self) -> str:
        """A `table` element."""
        sides = ["right" if right else "left" for right in self._numeric()]

        def row(line: list[str], tag: str) -> str:
            cells = zip(sides, line, strict=True)
            return f"<tr>{''.join(f'<{tag} align={side!r}>{text}</{tag}>' for side, text in cells)}</tr>\n"

        head, *body = self._lines(lambda entry: html.escape(str(entry)))
        rows = "".join(row(line, "td") for line in body)
        return f"<table>\n<thead>\n{row(head, 'th')}</thead>\n<tbody>\n{rows}</tbody>\n</table>\n"

    def to_csv(self) -> str:
        """Comma-separated values, with each error in a column of its own."""
        headings, columns = [], []
        for position, heading in enumerate(self.headings):
            entries = [row[position] for row in self.rows]
            headings.append(heading)
            columns.append([each.text if each.is_number else spreadsheet_text(each.text) for each in entries])
            if any(each.error for each in entries):
                headings.append(f"{heading} {self.error_name}")
                columns.append([each.error for each in entries])
        frame = pd.DataFrame(zip(*columns, strict=True), columns=list(map(spreadsheet_text, headings)))
        return frame.to_csv(index=False, lineterminator="\n")

    def save(self, path: str | PathLike[str]) -> None:
        """Write the format that the file's ending names: .tex, .md, .html or .csv."""
        writers = {".tex": self.to_latex, ".md": self.to_markdown, ".html": self.to_html, ".csv": self.to_csv}
        ending = Path(path).suffix.lower()
        check_choice("table format", ending, writers)
        Path(path).write_text(writers[ending](), encoding="utf-8")

    def __repr__(self) -> str:
        lines = self._lines(str)
        widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
        pads = [str.rjust if right else str.ljust for right in self._numeric()]
        return "\n".join(
            "  ".join(pad(text, width) for pad, text, width in zip(pads, line, widths, strict=True)).rstrip()
            for line in lines
        )

    def _repr_html_(self) -> str:
        return self.to_html()

    def _lines(self, write: Callable[[Entry], str]) -> list[list[str]]:
        return [list(map(write, row)) for row in (map(_label, self.headings), *self.rows)]

    def _numeric(self) -> list[bool]:
        return [all(row[position].is_number for row in self.rows) for position in range(len(self.headings))]


def table(source: Results | pd.DataFrame, measures: Names = None, across: str | None = None) -> Table:
    """A table of a study's `measures`, or of any frame, in which columns `x` and `x_mcse` become "x (error)".

    With `across`, usually "estimator", that column's values become columns and the measures become rows.
    Failed fits are always shown where there are any.

    >>> table(pd.DataFrame({"estimator": ["Cox"], "bias": [-0.04871], "bias_mcse": [0.00342]}))
    Estimator            Bias
    Cox        -0.049 (0.003)
    """
    frame = source.summary() if isinstance(source, Results) else source.rename(columns=str)
    labels, figures = _layout(frame, listed(measures))
    records = frame.to_dict("records")
    if across is not None:
        check_choice("column", across, labels)
        return _across(records, [name for name in labels if name != across], figures, across)
    names = [*labels, *figures]
    rows = tuple(tuple(_entry(record, name) for name in names) for record in records)
    return Table(tuple(map(_heading, names)), rows)


def spreadsheet_text(text: str) -> str:
    """Text that a spreadsheet will not run as a formula."""
    return "'" + text if text.lstrip().startswith(("=", "+", "-", "@")) else text


def _layout(frame: pd.DataFrame, measures: list[str]) -> tuple[list[str], list[str]]:
    """The columns that say what a row is about, and those that hold its figures."""
    columns = list(frame.columns)
    for name in measures:
        check_choice("measure", name, columns)
    if not set(COLUMNS) <= set(columns):
        shown = [name for name in columns if not (name.endswith("_mcse") and name[:-5] in columns)]
        figures = [name for name in shown if f"{name}_mcse" in columns or name in measures]
        return ([name for name in shown if name not in figures], measures) if measures else (shown, [])
    # A study's summary: leave out the settings that do not vary.
    labels = columns[: columns.index("truth")]
    labels = [name for name in labels if name == "estimator" or frame[name].nunique(dropna=False) > 1]
    is_test = are_tests(frame)
    usual = [name for name in USUAL_MEASURES if frame[name].notna().any()]
    if frame["bias"].isna().all():
        usual = ["rejection"] if is_test.all() else ["mean", *usual]
    if is_test.any() and not is_test.all():
        usual.append("rejection")
    failures = ["failures"] if frame["failures"].any() and "failures" not in measures else []
    return labels, [*(measures or usual), *failures]


def _across(records: list[Any], labels: list[str], figures: list[str], across: str) -> Table:
    if not figures:
        raise InputError("Say which columns hold the figures, with measures=.")
    heads = list(dict.fromkeys(as_text(record[across]) for record in records))
    lines: dict[str, dict[str, Any]] = {}
    for record in records:
        line = lines.setdefault(key_of({name: record[name] for name in labels}), {})
        line[as_text(record[across])] = record
    rows = tuple(
        (
            _label(_heading(figure)),
            *(_entry(next(iter(line.values())), name) for name in labels),
            *(_entry(line[head], figure) if head in line else Entry() for head in heads),
        )
        for figure in figures
        for line in lines.values()
    )
    titles = heads if across in ("estimator", "parameter") else [f"{across} = {head}" for head in heads]
    return Table(("Measure", *map(_heading, labels), *titles), rows)


def _entry(record: Any, name: str) -> Entry:
    value, error = record[name], record.get(f"{name}_mcse")
    if name == "measure" and value in MEASURES:
        return _label(_heading(value))
    if isinstance(value, bool) or not isinstance(value, Real):
        return _label(as_text(value))
    number = float(value)
    if pd.isna(number):
        return Entry()
    if isinstance(value, Integral):
        return Entry(str(value))
    if name == "gap":
        return Entry(f"{number:z.1f}")
    quoted = as_text(number) if name == "published" else ""  # a paper's figure stays as it was printed
    if pd.isna(error):
        return Entry(quoted or _plain(number))
    if quoted and len(as_text(error)) < 10:  # printed too, since a computed error has endless digits
        decimals = max(len(np.format_float_positional(each).partition(".")[2]) for each in (number, error))
        return Entry(f"{number:.{decimals}f}", f"{error:.{decimals}f}")
    return Entry(quoted or rounded(number, error), rounded(error, error))


def _plain(number: float) -> str:
    return f"{number:.0f}" if 1e4 <= abs(number) < 1e12 else f"{number:z.4g}"


def _label(text: str) -> Entry:
    return Entry(" ".join(text.split()), is_number=False)


def _heading(name: str) -> str:
    """simlab's own column names in words. The user's stay as they are."""
    return capitalised(in_words(name)) if name in OWN_COLUMNS else name
