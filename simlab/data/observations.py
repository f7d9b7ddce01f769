"""The rows of a table that a model can use, and an account of the others.

A row is left out if it misses a value that the model needs, and never for a column that the model does not
use. Spells, censored regression and counts are all cleaned here.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from simlab.data.columns import Columns, as_arrays, count_rows, reject
from simlab.data.covariates import Coding, Formula, plain_covariates, take_rows
from simlab.data.values import as_groups, as_indicator, as_numbers, renumber
from simlab.errors import InputError


class Observations(NamedTuple):
    """Complete rows: their covariates, and an array for each role."""

    x: np.ndarray  # (rows, covariates), each covariate contiguous
    coding: Coding
    values: dict[str, np.ndarray]
    rows: np.ndarray | None  # each row's position in `source`; None if they are the same
    notes: tuple[str, ...]  # what was left out
    source: Columns

    def reject(self, wrong: np.ndarray, problem: str, remedy: str = "") -> None:
        """Raise if any of these rows is `wrong`, naming the first by its place in the source."""
        if np.count_nonzero(wrong):
            positions = np.flatnonzero(wrong) if self.rows is None else self.rows[np.flatnonzero(wrong)]
            reject(self.source, np.bincount(positions) > 0, problem, remedy)


class Reading:
    """A table while its columns are being read, with the rows found unusable so far."""

    def __init__(self, columns: Columns) -> None:
        self.columns = as_arrays(columns)
        self.count = count_rows(self.columns)
        self.missing: dict[str, np.ndarray] = {}  # by column
        self.useless: dict[str, np.ndarray] = {}  # by reason, such as "zero weight"
        self.notes: list[str] = []

    def numbers(self, name: str, blank: float | None = None) -> np.ndarray:
        """A column of finite numbers. An empty cell stands for `blank`, or else its row is left out."""
        values = as_numbers(self.columns, name)
        self._check_finite(name, values, blank)
        return values

    def indicator(self, name: str, yes: Any = None, no: Any = None, how: str = "") -> np.ndarray:
        """A column that says yes or no."""
        values = as_indicator(self.columns, name, yes, no, how)
        if values.dtype == bool:
            return values
        self.note_missing(name, np.isnan(values))
        return values == 1

    def groups(self, name: str) -> np.ndarray:
        """A column of labels, as codes."""
        codes = as_groups(self.columns, name)[0]
        self.note_missing(name, codes < 0)
        return codes

    def weights(self, name: str) -> np.ndarray:
        """A column of frequency weights. A row of weight zero is left out."""
        values = self.numbers(name)
        reject(self.columns, values < 0, f"Column {name!r} holds a negative weight", values=values)
        self.note_useless("zero weight", values == 0)
        return values

    def note_missing(self, name: str, rows: np.ndarray) -> None:
        """Leave out the rows where this column is empty."""
        if np.count_nonzero(rows):
            self.missing[name] = rows

    def note_useless(self, reason: str, rows: np.ndarray) -> None:
        """Leave out rows that carry no information."""
        if np.count_nonzero(rows):
            self.useless[reason] = rows

    def finish(self, formula: Formula, values: dict[str, np.ndarray], groups: Any = ()) -> Observations:
        """Add the covariates, and keep the complete rows. `groups` are the roles that hold codes."""
        plain = plain_covariates(self.columns, formula, self.count)
        x, coding, rows = self._expanded(formula) if plain is None else self._plain(*plain)
        if rows is not None:
            values = select_values(values, rows, groups)
        return Observations(x, coding, values, rows, tuple(self.notes), self.columns)

    def _plain(self, x: np.ndarray, coding: Coding) -> tuple[np.ndarray, Coding, np.ndarray | None]:
        if np.count_nonzero(np.isfinite(x.T)) < x.size:
            for name, values in zip(coding.names, x.T, strict=True):
                self._check_finite(name, values)
        rows = self._usable_rows()
        return x if rows is None else take_rows(x, rows), coding, rows

    def _expanded(self, formula: Formula) -> tuple[np.ndarray, Coding, np.ndarray | None]:
        """Rows are dropped first, so that factor levels and transforms are those of the rows that stay."""
        from simlab.data.formulas import expand, read_variables

        terms, variables = read_variables(self.columns, formula)
        for name, values in variables.items():
            if isinstance(values, np.ndarray):
                self._check_finite(name, values)
            else:
                self.note_missing(name, values.isna())
        rows = self._usable_rows()
        x, coding = expand(terms, variables if rows is None else select_values(variables, rows))
        found = Observations(x, coding, {}, rows, (), self.columns)
        for name, values in zip(coding.names, x.T, strict=True):
            found.reject(~np.isfinite(values), f"The covariate {name} is not finite", "Check its formula.")
        return x, coding, rows

    def _check_finite(self, name: str, values: np.ndarray, blank: float | None = None) -> None:
        if np.count_nonzero(np.isfinite(values)) == len(values):
            return
        infinite = np.isinf(values) & (values != blank)
        reject(
            self.columns, infinite, f"Column {name!r} is infinite", "Correct the value, or empty the cell."
        )
        if blank is None:
            self.note_missing(name, np.isnan(values))
        else:
            values[np.isnan(values)] = blank

    def _usable_rows(self) -> np.ndarray | None:
        if not self.missing and not self.useless:
            return None
        unusable = np.zeros(self.count, dtype=bool)
        account = []
        if self.missing:
            unusable = np.logical_or.reduce(list(self.missing.values()))
            counts = ", ".join(f"{name}: {np.count_nonzero(rows):,}" for name, rows in self.missing.items())
            account.append(f"{self._share(unusable)} left out for missing values ({counts}).")
        for reason, rows in self.useless.items():
            if (rows & ~unusable).any():
                account.append(f"{self._share(rows & ~unusable)} left out for {reason}.")
            unusable = unusable | rows
        if unusable.all():
            raise InputError(" ".join(["No row is left.", *account]))
        self.notes += account
        return np.flatnonzero(~unusable)

    def _share(self, rows: np.ndarray) -> str:
        return f"{np.count_nonzero(rows):,} of {self.count:,} rows"


def select_values(values: Mapping[str, Any], rows: np.ndarray, groups: Any = ()) -> dict[str, Any]:
    """Some rows of each array, with the codes of `groups` renumbered to leave no gaps."""
    return {role: renumber(each[rows])[0] if role in groups else each[rows] for role, each in values.items()}


def observations(
    frame: Columns,
    formula: Formula,
    *,
    numbers: Mapping[str, str | None],
    indicators: Mapping[str, str | None] | None = None,
    groups: Mapping[str, str | None] | None = None,
    blanks: Mapping[str, float] | None = None,
) -> Observations:
    """The complete rows of a frame. Each mapping goes from a role to its column, or to None.

    `blanks` says what an empty cell stands for in a role that has such a meaning.

    >>> found = observations({"y": [1, None, 3], "x": [2, 4, 6]}, "x", numbers={"outcome": "y"})
    >>> found.values["outcome"], found.notes
    (array([1., 3.]), ('1 of 3 rows left out for missing values (y: 1).',))
    """
    reading, values = Reading(frame), {}
    for role, name in numbers.items():
        if name is not None:
            blank = (blanks or {}).get(role)
            values[role] = reading.weights(name) if role == "weights" else reading.numbers(name, blank)
    values |= {role: reading.indicator(name) for role, name in (indicators or {}).items() if name is not None}
    values |= {role: reading.groups(name) for role, name in (groups or {}).items() if name is not None}
    return reading.finish(formula, values, groups or ())


def computed_column(frame: Columns, expression: str) -> np.ndarray:
    """A formula's term, such as log(wage), for every row of a frame: NaN where it misses a value."""
    reading = Reading(frame)
    found = reading.finish(expression, {})
    if found.x.shape[1] != 1:
        raise InputError(f"{expression} must give one column of numbers.")
    values = np.full(reading.count, np.nan)
    values[slice(None) if found.rows is None else found.rows] = found.x[:, 0]
    return values
