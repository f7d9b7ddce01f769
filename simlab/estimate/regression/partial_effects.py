"""What a covariate does to the outcome that is observed in a Tobit model (McDonald and Moffitt 1980).

With the limits at a = (left - μ) / σ and b = (right - μ) / σ for μ = intercept + x'β, a row is uncensored
with probability P = Φ(b) - Φ(a). Each slope is β times a factor:

    observed       E[y | x]                 P
    probability    P                        (φ(a) - φ(b)) / σ
    uncensored     E[y | x, uncensored]     the variance of a standard normal truncated to (a, b)
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from simlab.errors import InputError, check_choice
from simlab.estimate.fit import Fit
from simlab.estimate.inference.checks import require_converged
from simlab.estimate.regression.terms import NORMAL, between

TARGETS = {
    "observed": "the mean of the observed outcome",
    "probability": "the probability of being uncensored",
    "uncensored": "the mean of the uncensored outcomes",
}


class Limited(NamedTuple):
    """The rows of a censored regression with their limits."""

    x: np.ndarray
    weights: np.ndarray
    left: np.ndarray
    right: np.ndarray


def partial_effects(fit: Fit, on: str = "observed", *, at_means: bool = False) -> Fit:
    """Slopes averaged over the sample, or taken at its mean covariates, with delta-method errors.

    `on` is "observed", "probability" or "uncensored". Each column of covariates is moved on its own, as if
    continuous: the square of a covariate, or a dummy, gets a slope like any other.

    >>> from simlab import fit_censored_regression
    >>> data = {"y": [0, 0, 1, 0, 2, 4], "x": [0, 0, 0, 1, 1, 1]}
    >>> fit = fit_censored_regression(data, "y ~ x", left=0)
    >>> print(fit.params["x"].round(2), partial_effects(fit).params["x"].round(2))
    2.66 1.45
    """
    check_choice("partial effect", on, TARGETS)
    rows: Limited | None = fit.details.get("limited")
    if rows is None:
        raise InputError("Partial effects need a fit_censored_regression with its limits in left= or right=.")
    require_converged(fit, "partial_effects")
    if at_means:
        rows = rows._replace(x=np.average(rows.x, axis=0, weights=rows.weights)[None, :])

    beta, intercept, sigma = fit.estimates[:-2], *fit.estimates[-2:]
    mean, share = intercept + rows.x @ beta, rows.weights / rows.weights.sum()

    def factors(shift: float = 0.0, stretch: float = 0.0) -> np.ndarray:
        return share * _factor(on, rows, mean + shift, sigma + stretch)

    factor, step = factors().sum(), 1e-5 * sigma
    by_mean = (factors(shift=step) - factors(shift=-step)) / (2 * step)
    by_sigma = (factors(stretch=step) - factors(stretch=-step)).sum() / (2 * step)
    gradient = np.append((by_mean[:, None] * rows.x).sum(axis=0), [by_mean.sum(), by_sigma])
    jacobian = factor * np.eye(len(beta), len(gradient)) + np.outer(beta, gradient)
    kind = "Partial effects at the means" if at_means else "Average partial effects"
    return replace(
        fit,
        method=f"{kind} on {TARGETS[on]}",
        names=fit.covariates,
        estimates=factor * beta,
        covariance=jacobian @ fit.covariance @ jacobian.T,
        scale=f"{on} effect",
        positive=(),
        notes=(*fit.notes, f"Each effect is its coefficient times {factor:.6g}."),
        details={"factor": float(factor), "df": fit.df},
    )


@np.errstate(all="ignore")
def _factor(on: str, rows: Limited, mean: np.ndarray, sigma: float) -> np.ndarray:
    log_p, density_a, density_b, bend_a, bend_b = between(
        NORMAL, (rows.left - mean) / sigma, (rows.right - mean) / sigma
    )
    if on == "uncensored":
        return 1 + bend_b - bend_a - (density_a - density_b) ** 2
    return np.exp(log_p) * (1.0 if on == "observed" else (density_a - density_b) / sigma)
