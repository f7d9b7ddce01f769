"""Normal regression of an outcome that is cut off at known limits (Tobin 1958):

    y* = intercept + x'β + σ ε,  ε ~ N(0, 1),  y = min(max(y*, left), right).

A censored row contributes the probability of lying beyond its limit, and any other the density of y. β
describes the latent y*. Least squares, which takes the limits for outcomes, is here for comparison.
"""

from numbers import Real
from typing import Any

import numpy as np

from simlab.data.columns import Columns, stored
from simlab.data.covariates import Formula
from simlab.data.observations import Observations
from simlab.errors import InputError
from simlab.estimate.fit import Fit
from simlab.estimate.newton import Optimum
from simlab.estimate.regression.linear import Estimates, least_squares, regression_data, reported
from simlab.estimate.regression.location_scale import Ranges, fit_location_scale
from simlab.estimate.regression.partial_effects import Limited
from simlab.estimate.regression.terms import NORMAL
from simlab.estimate.sandwich import robust_note, sandwich
from simlab.estimate.scaling import Scaled

CODES = "Code left-censored rows as -1, exact ones as 0 and right-censored ones as 1."
NO_LIMIT = {"left": -np.inf, "right": np.inf}


def fit_censored_regression(
    frame: Columns,
    formula: Formula = None,
    *,
    outcome: str | None = None,
    left: float | str | None = None,
    right: float | str | None = None,
    censored: str | None = None,
    weights: str | None = None,
    cluster: str | None = None,
) -> Fit:
    """Fit "y ~ x" by maximum likelihood. The Tobit model is ``left=0``.

    `left` and `right` are numbers, or columns with each row's limit (missing for none); a y at or beyond a
    limit is censored there. Or `censored` names a column that is -1 where y* ≤ y, 1 where y* ≥ y and 0
    where y is exact.

    >>> fit = fit_censored_regression({"y": [0, 0, 1, 2, 4]}, "y ~ 1", left=0)
    >>> fit.details["left_censored"], fit.estimates.round(2)
    (2.0, array([0.77, 2.28]))
    """
    limits = {"left": left, "right": right}
    if (censored is None) == (left is None and right is None):
        raise InputError("Say which rows are censored, either with left= and right= or with censored=.")
    data = _read(frame, formula, outcome, cluster, weights, censored, limits)
    y, frequency = data.values["outcome"], data.values["weights"]
    if censored is None:
        low, high = _limits(data, limits)
        limited: Limited | None = Limited(data.x, frequency, low, high)
        below, above, y = y <= low, y >= high, np.minimum(np.maximum(y, low), high)
    else:
        code, limited = data.values["censored"], None
        below, above = code == -1, code == 1
        data.reject(~(below | above | (code == 0)), f"Column {censored!r} is not -1, 0 or 1", CODES)
    if below.all() or above.all():
        raise InputError("Every row is censored on the same side, so there is nothing to estimate.")

    ranges = Ranges(np.where(below, -np.inf, y), np.where(above, np.inf, y), frequency)
    found = fit_location_scale(NORMAL, ranges, data.x, data.coding.names, data.values.get("cluster"))
    counts = float(frequency @ below), float(frequency @ above)
    note = "{:,.10g} left-censored and {:,.10g} right-censored.".format(*counts)
    details = {"left_censored": counts[0], "right_censored": counts[1], "limited": limited}
    return _fit("Censored normal regression", found, data, y, counts, (note,), details)


def fit_least_squares(
    frame: Columns,
    formula: Formula = None,
    *,
    outcome: str | None = None,
    weights: str | None = None,
    cluster: str | None = None,
) -> Fit:
    """Fit "y ~ x" by least squares, with σ² = RSS / (n - k). Intervals use the normal distribution, not t.

    >>> fit_least_squares({"y": [0, 2, 1, 3], "x": [0, 0, 1, 1]}, "y ~ x").estimates.round(3)
    array([1.   , 1.   , 1.414])
    """
    data = regression_data(frame, formula, outcome, cluster, weights=weights)
    y, frequency, names = data.values["outcome"], data.values["weights"], data.coding.names
    scaled, n, k = Scaled.of(data.x), frequency.sum(), 1 + len(names)
    if n <= k:
        raise InputError(f"{n:g} observations are too few for {k} coefficients and σ.")
    line, fitted, spread, inverse = least_squares(scaled, y, frequency, names)
    sigma = spread * np.sqrt(n / (n - k))

    covariance = np.zeros((k + 1, k + 1))
    covariance[:k, :k], covariance[k, k] = sigma**2 * inverse, sigma**2 / (2 * (n - k))
    if "cluster" in data.values:
        residuals = y - fitted
        scores = np.vstack([scaled.z() * residuals, (residuals**2 - spread**2) / sigma]) / sigma**2
        covariance = sandwich(covariance, scores, data.values["cluster"], frequency)
    values, loglik = np.append(line, sigma), -n * (np.log(2 * np.pi * spread**2) + 1) / 2
    solved = Optimum(values, loglik, covariance, settled=True, adrift=(), iterations=0)
    found = reported(solved, values, covariance, scaled.to_original, names, "sigma")
    return _fit("Least squares", found, data, y, (0.0, 0.0), (), {})


def _read(
    frame: Columns,
    formula: Formula,
    outcome: str | None,
    cluster: str | None,
    weights: str | None,
    censored: str | None,
    limits: dict[str, Any],
) -> Observations:
    """The rows, with the limits that are columns. A `censored` column of yes and no means right-censored."""
    for side, limit in limits.items():
        if not isinstance(limit, str | Real | None):
            raise InputError(f"{side} must be a number or the name of a column, not {type(limit).__name__}.")
    numbers = {side: limit for side, limit in limits.items() if isinstance(limit, str)}
    words: dict[str, str] = {}
    if censored is not None:
        (numbers if stored(frame, censored).dtype.kind in "biuf" else words)["censored"] = censored
    return regression_data(frame, formula, outcome, cluster, NO_LIMIT, words, weights=weights, **numbers)


def _limits(data: Observations, given: dict[str, Any]) -> tuple[np.ndarray, np.ndarray]:
    """Each row's left and right limit."""
    numbers = NO_LIMIT | {side: limit for side, limit in given.items() if isinstance(limit, Real)}
    low, high = (data.values.get(side, np.full(len(data.x), numbers[side])) for side in ("left", "right"))
    data.reject(~(low < high), "The left limit is not below the right one")
    return low, high


def _fit(
    method: str,
    found: Estimates,
    data: Observations,
    y: np.ndarray,
    censored: tuple[float, float],
    notes: tuple[str, ...],
    details: dict[str, Any],
) -> Fit:
    frequency, cluster = data.values["weights"], data.values.get("cluster")
    sample = (float(frequency @ abs(y)), float(frequency @ y**2), *censored)
    return Fit(
        method,
        *found[:4],
        n=float(frequency.sum()),
        reason=found.reason,
        scale="outcome",
        covariates=data.coding.names,
        positive=("sigma",),
        notes=(*data.notes, *notes, *robust_note(cluster)),
        details=details | {"likelihood": "normal outcome", "sample": sample, "robust": cluster is not None},
        coding=data.coding,
    )
