"""Estimators against each other, and tests on an equal footing.

Two estimators that saw the same samples err together, so the difference in a measure is far better known than
either measure. Each measure is, to first order, a mean of one term a replication (its influence), and the
MCSE of a difference is sd(term of one - term of the other) / √n.
"""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtr

from simlab.errors import InputError, check_choice
from simlab.study.cells import Cell, key_of
from simlab.study.performance import Draws, known, mean_and_error, rate, size_of, split
from simlab.study.rows import NAN

PAIRED = ("mean", "absolute_bias", "empirical_se", "mse", "rmse", "coverage", "rejection")


def compare(estimates: pd.DataFrame, settings: Sequence[str], reference: str, level: float) -> pd.DataFrame:
    """Each estimator less the reference, over the replications in which both succeeded."""
    by = [*settings, "estimator", "parameter"]
    groups = [(labels, draws.usable()) for labels, draws in split(estimates, by)]

    def place(labels: tuple[Any, ...]) -> tuple[str, str]:
        return key_of(dict(zip(settings, labels, strict=False))), labels[-1]

    references = {place(labels): draws for labels, draws in groups if labels[-2] == reference}
    rows = [
        dict(zip(by, labels, strict=True)) | _paired(draws, references[place(labels)], level)
        for labels, draws in groups
        if labels[-2] != reference and place(labels) in references
    ]
    names = [*(f"{name}_difference" for name in PAIRED), "relative_precision"]
    return pd.DataFrame(
        rows, columns=[*by, "replications", *(n + end for n in names for end in ("", "_mcse"))]
    )


def size_adjusted_power(
    estimates: pd.DataFrame, settings: Sequence[str], null: Mapping[str, Any], level: float
) -> pd.DataFrame:
    """Rejection rates at the critical value that gives each test its nominal size in the matching null cell.

    A test that rejects a true null too often looks powerful for that reason alone. The MCSE includes the
    error of the simulated critical value.
    """
    for name in null:
        check_choice("setting", name, settings)
    by = [*settings, "estimator", "parameter"]
    groups = [
        (dict(zip(by, labels, strict=True)), _p_values(draws)) for labels, draws in split(estimates, by)
    ]

    def family(labels: Mapping[str, Any]) -> str:
        return key_of({name: label for name, label in labels.items() if name not in null})

    nulls = {
        family(labels): np.sort(p) for labels, p in groups if Cell(labels, labels).matches(null) and len(p)
    }
    if not nulls:
        raise InputError(f"No cell with {dict(null)} has p-values or standard errors to adjust the size by.")
    rows = [
        labels | _adjusted(p, nulls.get(family(labels)), size_of(level)) for labels, p in groups if len(p)
    ]
    return pd.DataFrame(rows)


def _paired(own: Draws, other: Draws, level: float) -> dict[str, float]:
    _, own_rows, other_rows = np.intersect1d(own.replication, other.replication, return_indices=True)
    own, other, n = own.take(own_rows), other.take(other_rows), len(own_rows)
    found: dict[str, float] = {"replications": n}
    if n < 2:
        return found
    with np.errstate(all="ignore"):
        first, second = _influences(own, level), _influences(other, level)
        for name in PAIRED:
            difference, error = mean_and_error(known(first[name] - second[name]))
            found |= {f"{name}_difference": difference, f"{name}_difference_mcse": error}
        ratio = other.estimate.var() / own.estimate.var()
        correlation = np.corrcoef(own.estimate, other.estimate)[0, 1]
        error = 2 * ratio * np.sqrt((1 - correlation**2) / (n - 1))
    return found | {"relative_precision": ratio - 1, "relative_precision_mcse": error}


def _influences(draws: Draws, level: float) -> dict[str, np.ndarray]:
    """For each measure, terms whose mean is the measure and whose spread gives its error."""
    n, error = len(draws.estimate), draws.estimate - draws.truth
    return {
        "mean": draws.estimate,
        "absolute_bias": error * np.sign(error.mean()),
        "empirical_se": _root((draws.estimate - draws.estimate.mean()) ** 2 * n / (n - 1)),
        "mse": error**2,
        "rmse": _root(error**2),
        "coverage": draws.covers(draws.truth),
        "rejection": draws.rejects(level),
    }


def _root(squares: np.ndarray) -> np.ndarray:
    """The delta method for the root of a mean."""
    root = np.sqrt(squares.mean())
    return (root + squares / root) / 2 if root else squares


def _p_values(draws: Draws) -> np.ndarray:
    with np.errstate(all="ignore"):
        wald = 2 * ndtr(-np.abs(draws.estimate / draws.se))
    return known(np.where(np.isnan(draws.p_value), wald, draws.p_value))


def _adjusted(p_values: np.ndarray, null: np.ndarray | None, size: float) -> dict[str, float]:
    found = {"replications": len(p_values), **rate("rejection", 1.0 * (p_values <= size))}
    if null is None:
        return found | {"critical_p": NAN, "adjusted_power": NAN, "adjusted_power_mcse": NAN}
    reach = math.sqrt(size * (1 - size) / len(null))
    ranks = np.floor(np.array([size - reach, size, size + reach]) * len(null) + 1e-9).astype(int)
    # Rejecting strictly below this null p-value keeps the size even where p-values tie.
    low, critical, high = null[ranks.clip(0, len(null) - 1)]
    power = rate("power", 1.0 * (p_values < critical))
    shift = ((p_values < high).mean() - (p_values < low).mean()) / 2
    error = math.hypot(power["power_mcse"], shift)
    return found | {"critical_p": critical, "adjusted_power": power["power"], "adjusted_power_mcse": error}
