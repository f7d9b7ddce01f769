"""Factors, transforms and interactions, which formulaic evaluates once the columns have been checked."""

import re
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from math import prod
from typing import Any

import formulaic
import numpy as np
import pandas as pd
from formulaic.errors import DataMismatchWarning
from formulaic.transforms import TRANSFORMS
from formulaic.utils.stateful_transforms import stateful_eval

from simlab.capacity import check_capacity
from simlab.data.columns import Columns, reject, stored
from simlab.data.covariates import Coding, Formula, check_names, check_size, column_list
from simlab.data.terms import factors_of, is_column, listed_terms, parsed_terms, variables_of
from simlab.data.values import WORD_REMEDY, as_groups, as_numbers, label_numbers, spelling
from simlab.errors import InputError

NUMBER_WITH_SIGNS = re.compile(r"[^\w\s]{0,2}\s*\d[\d.,'\s]*(\W*|\s[^\W\d]+)")  # $1,200   12%   3 kg


@dataclass(frozen=True)
class Expansion:
    """A formula with the factor levels and transforms that it had in the fitted data."""

    spec: formulaic.ModelSpec
    variables: tuple[str, ...]
    labelled: frozenset[str]  # the variables that hold labels, not numbers
    levels: Mapping[str, tuple[str, ...]]  # of each factor

    def apply(self, columns: Columns) -> np.ndarray:
        """The covariates of new data."""
        read = {name: _labels if name in self.labelled else as_numbers for name in self.variables}
        frame = pd.DataFrame({name: read[name](columns, name) for name in self.variables})
        for name in frame:
            reject(columns, frame[name].isna().to_numpy(), f"Column {name!r} of the new data is empty")
        for factor in factors_of(self.spec.formula):
            if known := self.levels.get(factor.expr):
                found = np.array([spelling(each) for each in _evaluate(factor, frame)])
                problem, remedy = f"{factor} has a level that the fit never saw", f"It knows {known[:20]}."
                reject(columns, ~np.isin(found, known), problem, remedy, found)
        with _evaluating("the formula"):
            return _covariates(self.spec.get_model_matrix(frame, context=CONTEXT))


def read_variables(columns: Columns, formula: Formula) -> tuple[formulaic.SimpleFormula, dict[str, Any]]:
    """A formula's terms, and the columns it names as floats or as categoricals."""
    names = column_list(columns, formula)
    terms = parsed_terms(str(formula)) if names is None else listed_terms(names)
    declared = variables_of(terms, columns)
    return terms, {name: _variable(columns, name, is_factor) for name, is_factor in declared.items()}


def expand(terms: formulaic.SimpleFormula, variables: dict[str, Any]) -> tuple[np.ndarray, Coding]:
    """The covariates of rows that have no missing value."""
    labelled = frozenset(name for name, values in variables.items() if isinstance(values, pd.Categorical))
    frame = pd.DataFrame(variables | {name: variables[name].remove_unused_categories() for name in labelled})
    widths, levels = {}, {}
    for factor in factors_of(terms):
        values = _evaluate(factor, frame)
        if _is_factor(values):
            levels[factor.expr] = _levels(factor.expr, values)
        widths[factor] = len(levels[factor.expr]) if factor.expr in levels else _width(values)
    check_size(len(frame), sum(prod(widths[each] for each in term.factors) for term in terms if term.degree))
    with _evaluating("the formula"):
        matrix = formulaic.model_matrix(terms, frame, context=CONTEXT, na_action="ignore", output="numpy")
    spec = matrix.model_spec
    names = check_names(tuple(spec.column_names[1:]))
    return _covariates(matrix), Coding(names, Expansion(spec, tuple(variables), labelled, levels))


def _variable(columns: Columns, name: str, is_factor: bool) -> Any:
    """Text is a factor, unless it looks like numbers: then only C(name) makes it one."""
    values = stored(columns, name)
    if isinstance(values, pd.Categorical):
        return _labels(columns, name)
    if values.dtype.kind not in "OUST":
        return _labels(columns, name) if is_factor and values.dtype.kind == "M" else as_numbers(columns, name)
    labels = as_groups(columns, name)[1]
    numbers = ~np.isnan(label_numbers(labels, {}))
    lookalikes = sum(bool(NUMBER_WITH_SIGNS.fullmatch(str(each).strip())) for each in labels)
    if not is_factor and (numbers.any() or 2 * lookalikes > len(labels) or len(labels) == 0):
        return as_numbers(columns, name, f"{WORD_REMEDY} If it is a factor, write C({name}).")
    if not is_factor:
        _check_spellings(name, labels)
    return _labels(columns, name)


def _labels(columns: Columns, name: str) -> pd.Categorical:
    codes, labels = as_groups(columns, name)
    return pd.Categorical.from_codes(codes, labels)


def _check_spellings(name: str, labels: np.ndarray) -> None:
    seen: dict[str, Any] = {}
    for label in labels:
        other = seen.setdefault(spelling(label).casefold(), label)
        if other != label:
            raise InputError(
                f"Column {name!r} holds both {other!r} and {label!r}. Spell them alike, or write C({name}) "
                "to keep them apart."
            )


def _factor(data: Any, *options: Any, **named: Any) -> Any:
    """formulaic's C(), with whole numbers as levels 1, 2, ... rather than 1.0, 2.0, ..."""
    if np.asarray(data).dtype.kind == "f" and (data % 1 == 0).all() and (abs(data) < 2**53).all():
        data = data.astype(np.int64)
    return TRANSFORMS["C"](data, *options, **named)


CONTEXT = {"C": _factor, "sqrt": np.sqrt}


def _evaluate(factor: Any, frame: pd.DataFrame) -> Any:
    """One piece of a formula, before it is turned into columns."""
    if is_column(factor):
        return frame[factor.expr]
    with _evaluating(factor.expr):
        return stateful_eval(factor.expr, TRANSFORMS | CONTEXT | dict(frame.items()), {}, {}, None)


@contextmanager
def _evaluating(what: str) -> Iterator[None]:
    """Values such as log(0) are refused afterwards, with their row, so numpy need not warn of them."""
    with np.errstate(all="ignore"), warnings.catch_warnings():
        warnings.simplefilter("error", DataMismatchWarning)
        try:
            yield
        except Exception as error:  # the user's own code can raise anything
            advice = " Write a power with **." if "^" in what else ""
            raise InputError(f"Cannot evaluate {what}: {str(error).rstrip('.')}.{advice}") from error


def _is_factor(values: Any) -> bool:
    metadata = getattr(values, "__formulaic_metadata__", None)
    declared = metadata is not None and metadata.kind.value == "categorical"
    return declared or (hasattr(values, "dtype") and values.dtype.kind not in "biuf")


def _width(values: Any) -> int:
    return len(values) if isinstance(values, dict) else prod(np.shape(values)[1:])


def _levels(name: str, values: Any) -> tuple[str, ...]:
    levels = pd.unique(np.asarray(values))
    remedy = f"They belong to {name}. To group by it, use cluster= or strata=."
    check_capacity("factor levels", len(levels), remedy)
    if len(levels) == 1:
        raise InputError(f"The factor {name} has the one level {spelling(levels[0])!r}. Leave it out.")
    if len(levels) == len(values) > 20:
        raise InputError(f"The factor {name} has another level in every row, as an id has. Leave it out.")
    return tuple(map(spelling, levels))


def _covariates(matrix: Any) -> np.ndarray:
    """All columns but the constant, which comes first."""
    return np.array(np.asarray(matrix)[:, 1:], dtype=float, order="F")
