"""A roster: who the students are, and a safe folder name for each."""

import hashlib
import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from os import PathLike

import pandas as pd

from simlab.data.columns import find
from simlab.data.files import read_table
from simlab.errors import InputError

NAMING = re.compile(r"name|student|pupil|(^|[\W_])(id|first|last)($|[\W_])", re.IGNORECASE)
RESERVED = re.compile(r"con|prn|aux|nul|(com|lpt)\d", re.IGNORECASE)  # Windows takes these for devices
MOST_STUDENTS = 10_000
LONGEST = 40  # characters of a folder's name


def read_roster(path: str | PathLike[str], columns: Sequence[str] = ()) -> list[str]:
    """The students, each named by these columns: by default, those with a heading such as name or id."""
    table = read_table(path, as_text=True, numbered=True)
    if len(table) > MOST_STUDENTS:
        raise InputError(f"{path} has {len(table):,} rows, and the limit is {MOST_STUDENTS:,} students.")
    chosen = [find(table, name) for name in columns] or [name for name in table if NAMING.search(str(name))]
    if not chosen:
        raise InputError(
            f"No column of {path} is headed name, student or id. Choose with --column from: "
            f"{', '.join(map(str, table.columns[:20]))}. If that is a student, add a row of headings."
        )
    rows: dict[str, int] = {}
    for row, *cells in table[chosen].itertuples():
        words = " ".join(str(cell) for cell in cells if not pd.isna(cell)).split()
        student = unicodedata.normalize("NFC", " ".join(words))
        if not student:
            raise InputError(f"Row {row} of {path} has nothing under {', '.join(chosen)}. Fill it in.")
        if student in rows:
            raise InputError(
                f"Rows {rows[student]} and {row} of {path} are both {student!r}. "
                "Remove one, or give --column for each column that it takes to tell them apart."
            )
        rows[student] = row
    return list(rows)


def folder_names(students: Sequence[str]) -> dict[str, str]:
    """For each student a name of letters, digits and hyphens, distinct also where case does not count.

    >>> list(folder_names(["Zoë O'Neil", "../up", "Al B", "al b"]).values())
    ['Zoë-O-Neil', 'up', 'Al-B-34279406', 'al-b-656f7c2e']
    """
    plain = {student: _plain(student) for student in students}
    taken = Counter(name.casefold() for name in plain.values())

    def distinct(student: str, name: str) -> str:
        if name and taken[name.casefold()] == 1 and not RESERVED.fullmatch(name):
            return name
        return f"{name or 'student'}-{hashlib.sha256(student.encode()).hexdigest()[:8]}"

    return {student: distinct(student, name) for student, name in plain.items()}


def _plain(student: str) -> str:
    kept = (each if unicodedata.category(each)[0] in "LMN" else " " for each in student)
    return "-".join("".join(kept)[:LONGEST].split())
