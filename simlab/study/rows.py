"""What an estimator returns, turned into rows: one for each parameter."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from itertools import repeat
from typing import Any

import numpy as np

from simlab.errors import check_choice
from simlab.estimate.fit import Fit

NUMBERS = ("estimate", "se", "lower", "upper", "p_value", "truth")
NAN = math.nan
NOT_APPLICABLE = "the estimator returned None"

Row = tuple[str, float, float, float, float, float, float | None]  # a parameter's name, then its NUMBERS


class FailedFit(Exception):
    """An estimator returned, but with nothing to use."""


@dataclass(frozen=True)
class Parcel:
    """The rows of one estimator over some replications of one cell, both given by position in the study."""

    cell: int
    estimator: int
    replication: np.ndarray  # (rows,)
    parameter: list[str]  # (rows,)
    numbers: np.ndarray  # (rows, NUMBERS)
    failures: list[tuple[int, str]]  # replication and reason


def rows_of(
    result: Any, level: float, truth_on: Callable[[str | None], Mapping[str, float]], loglik: bool = False
) -> list[Row]:
    """The rows of a fit, a test, a number or a mapping.

    With `loglik`, a fit's log-likelihood is one more row.

    >>> rows_of({"x": (0.9, 0.1)}, 0.95, lambda scale: {"x": 1.0})
    [('x', 0.9, 0.1, nan, nan, nan, 1.0)]
    """
    if result is None:
        raise FailedFit(NOT_APPLICABLE)
    if isinstance(result, Fit):
        rows = _rows_of_fit(result, level, truth_on(result.scale))
        return [*rows, ("loglik", *_numbers(result.loglik), None)] if loglik else rows
    if not hasattr(result, "items"):
        result = {"value" if _p_value(result) is None else "test": result}
    truth = truth_on(None)
    rows = [(str(name), *_numbers(entry), truth.get(name)) for name, entry in result.items()]
    if not any(
        math.isfinite(estimate) or math.isfinite(p_value) for _, estimate, _, _, _, p_value, _ in rows
    ):
        raise FailedFit("no finite estimate")
    return rows


def _rows_of_fit(fit: Fit, level: float, truth: Mapping[str, float]) -> list[Row]:
    if not fit.converged:
        raise FailedFit(f"not converged: {fit.reason}")
    lower, upper = fit.limits(level)
    columns = fit.estimates.tolist(), fit.standard_errors.tolist(), lower.tolist(), upper.tolist()
    no_p_values = repeat(NAN, len(fit.names))
    return list(zip(fit.names, *columns, no_p_values, map(truth.get, fit.names), strict=True))


def _p_value(test: Any) -> float | None:
    """By simlab's name or by scipy's, whose results would otherwise pass for (estimate, se)."""
    return getattr(test, "p_value", getattr(test, "pvalue", None)) if hasattr(test, "statistic") else None


def _numbers(entry: Any) -> tuple[float, float, float, float, float]:
    """Estimate, standard error, limits and p-value, from any of the short ways to write them."""
    if (p_value := _p_value(entry)) is not None:
        return float(entry.statistic), NAN, NAN, NAN, float(p_value)
    match entry:
        case float() | int() | np.number() | np.bool_():
            return float(entry), NAN, NAN, NAN, NAN
        case (_, se) if se < 0:
            raise FailedFit("a negative standard error; a pair stands for (estimate, se)")
        case (_, lower, upper) if lower > upper:
            raise FailedFit("limits in the wrong order; a triple stands for (estimate, lower, upper)")
        case (estimate, se):
            return float(estimate), float(se), NAN, NAN, NAN
        case (estimate, lower, upper):
            return float(estimate), NAN, float(lower), float(upper), NAN
        case Mapping():
            for name in entry:
                check_choice("part of an estimate", name, NUMBERS[:5])
            estimate, se, lower, upper, p_value = (float(entry.get(name, NAN)) for name in NUMBERS[:5])
            return estimate, se, lower, upper, p_value
        case np.ndarray() if entry.size == 1:
            return _numbers(entry.item())
    raise FailedFit(
        f"the estimator returned a {type(entry).__name__}; return a Fit, a Test, or a mapping from names to "
        "numbers, (estimate, se) or (estimate, lower, upper)"
    )
