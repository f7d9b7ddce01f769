"""What regressions on an index c + x'β share: their data, a least-squares line, and the order of results."""

from math import sqrt
from typing import Any, NamedTuple

import numpy as np

from simlab.data.columns import Columns, is_frame
from simlab.data.covariates import Formula
from simlab.data.observations import Observations, computed_column, observations
from simlab.errors import InputError
from simlab.estimate.gram import gram
from simlab.estimate.newton import Optimum
from simlab.estimate.scaling import Scaled, check_collinearity


class Estimates(NamedTuple):
    """The fields of a `Fit` that follow its `method`, and the reason if it did not converge."""

    names: tuple[str, ...]
    estimates: np.ndarray
    covariance: np.ndarray
    loglik: float
    reason: str


def regression_data(
    frame: Columns,
    formula: Formula,
    outcome: str | None,
    cluster: str | None,
    blanks: dict[str, float] | None = None,
    indicators: dict[str, str] | None = None,
    **numbers: Any,
) -> Observations:
    """The usable rows for "y ~ x", or for covariates and an `outcome`; `numbers` name more columns."""
    if isinstance(formula, str) and "~" in formula:
        if outcome is not None:
            raise InputError("Name the outcome once: left of the ~ or with outcome=, not both.")
        outcome, formula = (side.strip() for side in formula.split("~", 1))
        if outcome and not outcome.isidentifier() and outcome not in frame:
            computed = {outcome: computed_column(frame, outcome)}
            frame = frame.assign(**computed) if is_frame(frame) else {**frame, **computed}
    if not outcome:
        raise InputError('Name the outcome, with a formula such as "y ~ x1 + x2" or with outcome="y".')
    numbers["outcome"] = outcome
    data = observations(
        frame, formula, numbers=numbers, indicators=indicators, groups={"cluster": cluster}, blanks=blanks
    )
    data.values.setdefault("weights", np.ones(len(data.x)))
    if len(data.x) < 2:
        raise InputError(f"A regression needs two rows or more, and there are {len(data.x)} to use.")
    return data


class Line(NamedTuple):
    """A least-squares fit on standardised covariates."""

    coefficients: np.ndarray
    fitted: np.ndarray
    spread: float  # the residuals' root mean square
    inverse: np.ndarray  # (Σ weight · z z')⁻¹


def least_squares(scaled: Scaled, y: np.ndarray, weights: np.ndarray, names: tuple[str, ...]) -> Line:
    """Solve the normal equations. A collinear covariate is refused by name."""
    products = np.zeros((len(names) + 2, len(names) + 2))
    for rows, a in scaled.blocks(spare=1):
        a[-1] = y[rows]
        products += gram(a, weights[rows], a, True)
    inverse = _inverse(products[:-1, :-1], scaled, names)
    coefficients = inverse.dot(products[-1, :-1])
    fitted = np.concatenate([coefficients.dot(z) for _, z in scaled.blocks()])
    spread = sqrt(weights.dot(np.square(y - fitted)) / products[0, 0])
    if not spread > 1e-12 * abs(coefficients).max():
        raise InputError("The outcome is constant, or the covariates fit it exactly, so σ has no estimate.")
    return Line(coefficients, fitted, spread, inverse)


def _inverse(products: np.ndarray, scaled: Scaled, names: tuple[str, ...]) -> np.ndarray:
    try:
        inverse = np.linalg.inv(products)
    except np.linalg.LinAlgError:
        inverse = np.full_like(products, np.inf)
    inflation = abs(inverse).max() * products[0, 0]
    if inflation > 1e8:
        check_collinearity(scaled.z(), names)
    if not inflation < 1e15:
        raise InputError("The covariates are collinear in the rows that carry the weight. Leave one out.")
    return inverse


def reported(
    optimum: Optimum,
    values: np.ndarray,
    covariance: np.ndarray,
    to_original: np.ndarray,
    covariates: tuple[str, ...],
    *others: str,
) -> Estimates:
    """From (constant, slopes, others) on standardised covariates to (β, intercept, others)."""
    names, k = (*covariates, "intercept", *others), len(to_original)
    if len(set(names)) < len(names):
        clash = next(name for name in names[k - 1 :] if name in covariates)
        raise InputError(f"A covariate cannot be called {clash!r}, as a parameter is. Rename the column.")
    change = np.eye(len(names))
    change[: k - 1, :k], change[k - 1, :k] = to_original[1:], to_original[0]
    reason = ""
    if not optimum.converged:
        # The constant drifts along with any covariate that does, and naming it would mislead.
        culprits = tuple(j for j in optimum.adrift if j) or optimum.adrift
        reason = optimum._replace(adrift=culprits).reason(("intercept", *covariates, *others))
    return Estimates(names, change @ values, change @ covariance @ change.T, float(optimum.loglik), reason)
