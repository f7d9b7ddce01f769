"""From a formula to a matrix of covariates, and the same coding again for new data.

A sum or a list of number columns is stacked as it is. Factors, transforms and interactions go to formulas.py.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np

from simlab.capacity import check_capacity
from simlab.data.columns import Columns, count_rows, find, is_frame, matches, stored
from simlab.data.values import as_numbers
from simlab.errors import InputError

Formula = str | Sequence[str] | None
PARAMETER_PREFIXES = ("baseline.", "frailty.")


@dataclass(frozen=True)
class Coding:
    """How columns became covariates. There is never a constant: the baseline plays that part."""

    names: tuple[str, ...]
    spec: Any = None  # the record of factor levels and transforms; None for plain columns
    added: tuple[str, ...] = ()  # the last names, where they come from no formula, such as `treated`

    @property
    def columns(self) -> tuple[str, ...]:
        """The columns that new data must hold."""
        return self.names if self.spec is None else (*self.spec.variables, *self.added)

    def apply(self, columns: Columns) -> np.ndarray:
        """The covariates of new data, with the fitted data's factor levels and transforms.

        >>> Coding(("age", "prio")).apply({"age": [20, 30], "prio": 1})
        array([[20.,  1.],
               [30.,  1.]])
        """
        if not is_frame(columns):
            if not self.names:
                return np.empty((1, 0))
            if not hasattr(columns, "keys"):
                raise InputError(f"Give covariates as a frame, or by name as in {{{self.columns[0]!r}: 1}}.")
            columns = _broadcast({name: columns[find(columns, name)] for name in self.columns})
        if self.spec is None:
            return stack(columns, self.names, count_rows(columns))
        added = stack(columns, self.added, count_rows(columns))
        return np.vstack([self.spec.apply(columns).T, added.T]).T


def _broadcast(columns: dict[str, Any]) -> dict[str, Any]:
    """Repeat single values, so that new data can hold one covariate fixed while another varies."""
    count = max(map(np.size, columns.values()))
    return {name: np.resize(each, count) if np.size(each) == 1 else each for name, each in columns.items()}


def column_list(columns: Columns, formula: Formula) -> tuple[str, ...] | None:
    """The columns of a formula that only lists them; None for one that does more."""
    if formula is None:
        return ()
    if isinstance(formula, str):
        names = _summands(formula)
        for name in names:
            if name not in columns and not matches(columns, name):
                return None
        return names
    if isinstance(formula, dict):
        raise InputError("A formula for each hazard applies only to a model with several hazards.")
    try:
        return tuple(dict.fromkeys(formula))
    except TypeError:
        raise InputError(f"A formula is text or a list of column names, not {formula!r}.") from None


@lru_cache(maxsize=256)
def _summands(formula: str) -> tuple[str, ...]:
    terms = (term.strip() for term in formula.split("+")) if formula.strip() else ()
    return tuple(dict.fromkeys(term for term in terms if term != "1"))


def plain_covariates(columns: Columns, formula: Formula, rows: int) -> tuple[np.ndarray, Coding] | None:
    """The covariates of a formula that lists number columns, NaN where missing; None for any other."""
    names = column_list(columns, formula)
    if names is None:
        return None
    check_size(rows, len(names))
    x = np.empty((len(names), rows))
    for j, name in enumerate(names):
        values = stored(columns, name)
        if values.dtype.kind not in "biuf":
            return None
        x[j] = values if type(values) is np.ndarray else as_numbers(columns, name)
    return x.T, _plain_coding(names)


@lru_cache(maxsize=256)
def _plain_coding(names: tuple[str, ...]) -> Coding:
    return Coding(check_names(tuple(map(str, names))))


def stack(columns: Columns, names: Sequence[str], rows: int) -> np.ndarray:
    """Number columns side by side, each contiguous."""
    return np.array([as_numbers(columns, name) for name in names]).reshape(len(names), rows).T


def take_rows(x: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Some rows of the covariates, each covariate still contiguous."""
    return x.T.take(rows, axis=1).T


def check_size(rows: int, covariates: int) -> None:
    """Refuse a matrix of covariates that is past the limits."""
    check_capacity("parameters", covariates, "Use fewer covariates, factor levels or interactions.")
    check_capacity("covariate values", rows * covariates, "Use fewer rows or covariates.")


def check_names(names: tuple[str, ...]) -> tuple[str, ...]:
    """Refuse names that a fit could not tell apart from each other or from its other parameters."""
    seen = set()
    for name in names:
        if name in seen or name.startswith(PARAMETER_PREFIXES):
            raise InputError(f"The covariate {name!r} has the name of another parameter. Rename its column.")
        seen.add(name)
    return names
