"""Any distribution as a function of a standard normal score z: its quantile at probability Φ(z).

Drawing everything this way is exact inversion, and it keeps each person's rank when a parameter changes.
A score also reaches far into both tails, where a probability would round to 1.
"""

from collections.abc import Callable
from functools import lru_cache, partial
from numbers import Real
from typing import Any

import numpy as np
from scipy.special import gammainccinv, gammaincinv, gammaln, log_ndtr, ndtr, ndtri

from simlab.errors import InputError
from simlab.models.frailty import GammaFrailty, LogNormalFrailty

Distribution = Any  # a scipy distribution, a frailty, or a number that stands for itself
Quantiles = Callable[[np.ndarray], np.ndarray]

REACH = 37  # Φ(-37) is about the smallest floating-point number
KNOTS_PER_UNIT = 32


def at_scores(distribution: Distribution, z: np.ndarray) -> np.ndarray:
    """The distribution's values at these scores.

    >>> at_scores(GammaFrailty(variance=1), np.array([0.0])).round(6)  # the median, log 2
    array([0.693147])
    """
    return _quantiles(distribution)(z)


def unit_exponential(z: np.ndarray) -> np.ndarray:
    """-log(1 - Φ(z))."""
    return -log_ndtr(-z)


def check_distribution(what: str, distribution: Distribution, lowest: float = -np.inf) -> None:
    """Refuse anything but a number or a distribution of one number, none of it below `lowest`."""
    if not (isinstance(distribution, Real) or any(hasattr(distribution, f) for f in ("ppf", "icdf"))):
        raise InputError(f"{what} must be a number or a scipy distribution such as stats.norm().")
    try:
        extremes = at_scores(distribution, np.array([-8.0, 0.0, 8.0]))
    except (TypeError, ValueError) as error:
        raise InputError(f"{what} needs one value for each parameter of its distribution.") from error
    if np.isnan(extremes).any():
        raise InputError(f"{what} has a value or a parameter that is not valid.")
    if extremes[0] < lowest:
        raise InputError(f"{what} cannot be below {lowest:g}, but it reaches {extremes[0]:.3g}.")


@lru_cache(maxsize=256)
def _quantiles(distribution: Distribution) -> Quantiles:
    """A call to scipy costs more than a whole sample, so the common families get their formulas."""
    if isinstance(distribution, Real):
        return lambda z: np.full(z.shape, distribution, dtype=float)
    if isinstance(distribution, GammaFrailty):
        return _gamma_quantiles(distribution.variance) if distribution.variance else np.ones_like
    if isinstance(distribution, LogNormalFrailty):
        return lambda z: np.exp(distribution.sigma * z - distribution.sigma**2 / 2)
    if hasattr(distribution, "at_scores"):
        return distribution.at_scores
    if hasattr(distribution, "quantile"):
        return lambda z: distribution.quantile(np.minimum(ndtr(z), np.nextafter(1.0, 0.0)))
    family = getattr(getattr(distribution, "dist", None), "name", None)
    if family == "norm":
        mean, sd = float(distribution.mean()), float(distribution.std())
        return lambda z: mean + sd * z
    if family in ("uniform", "expon"):
        low, high = map(float, distribution.support())
        if family == "uniform":
            return lambda z: low + (high - low) * ndtr(z)
        scale = distribution.std()
        return lambda z: low + scale * unit_exponential(z)
    if hasattr(distribution, "ppf") and hasattr(distribution, "pmf"):
        return _discrete_quantiles(distribution)
    return partial(_scipy_quantiles, distribution)


def _scipy_quantiles(distribution: Distribution, z: np.ndarray) -> np.ndarray:
    lower, upper = ("ppf", "isf") if hasattr(distribution, "ppf") else ("icdf", "iccdf")
    values = np.asarray(getattr(distribution, lower)(ndtr(np.minimum(z, 5))), dtype=float)
    if (far := z > 5).any():
        values[far] = getattr(distribution, upper)(ndtr(-z[far]))
    return values


def _discrete_quantiles(distribution: Distribution) -> Quantiles:
    values = getattr(distribution, "xk", None)
    if values is None:
        low, high = distribution.ppf([1e-15, 1 - 1e-15])
        if not high - low < 100_000:
            return partial(_scipy_quantiles, distribution)
        values = np.arange(low, high + 1)
    masses = distribution.pk if hasattr(distribution, "pk") else distribution.pmf(values)
    return discrete_quantiles(np.asarray(values, dtype=float), masses)


def discrete_quantiles(values: np.ndarray, weights: np.ndarray) -> Quantiles:
    """The quantile function of `values` taken in this order, with probabilities proportional to `weights`."""
    total = np.cumsum(weights)
    steps = ndtri(total[:-1] / total[-1])
    return lambda z: values[steps.searchsorted(z)]


def _gamma_quantiles(variance: float) -> Quantiles:
    """log V is very smooth in z: a cubic spline gives seven digits or more, at a fraction of the cost."""
    from scipy.interpolate import CubicSpline

    shape, knots = 1 / variance, np.arange(-REACH * KNOTS_PER_UNIT, REACH * KNOTS_PER_UNIT + 1)
    scores = knots / KNOTS_PER_UNIT
    lower = gammaincinv(shape, ndtr(scores[scores < 0]))
    upper = gammainccinv(shape, ndtr(-scores[scores >= 0]))
    exact = np.append(lower, upper)
    near_zero = (log_ndtr(scores) + gammaln(shape + 1)) / shape  # from P(G < g) = g^shape / Γ(shape + 1)
    log_v = np.log(variance) + np.where(exact > 1e-100, np.log(np.maximum(exact, 1e-100)), near_zero)
    cubics = CubicSpline(knots, log_v).c

    def quantiles(z: np.ndarray) -> np.ndarray:
        position = (z + REACH) * KNOTS_PER_UNIT
        knot = position.astype(np.intp)
        a, b, c, d = cubics.take(knot, axis=1, mode="clip")
        u = position - knot
        return np.exp(((a * u + b) * u + c) * u + d)

    return quantiles
