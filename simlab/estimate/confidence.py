"""Two-sided confidence limits: the critical value z, and limits that respect a quantity's range."""

from functools import lru_cache
from typing import Any

import numpy as np
from scipy.special import ndtri, stdtrit

from simlab.errors import check_level


@lru_cache
def critical_value(level: float, df: float | None = None) -> float:
    """The normal quantile that leaves (1 - level) / 2 above it, or Student's with `df` degrees of freedom.

    >>> round(critical_value(0.95), 2), round(critical_value(0.95, df=9), 2)
    (1.96, 2.26)
    """
    check_level(level)
    return float(ndtri((1 + level) / 2) if df is None else stdtrit(df, (1 + level) / 2))


def log_limits(estimate: np.ndarray, se: np.ndarray, z: float) -> tuple[np.ndarray, np.ndarray]:
    """Limits that are symmetric on the log scale, which suits a positive quantity."""
    factor = np.exp(np.where(estimate > 0, z * se / estimate, 0))
    return estimate / factor, estimate * factor


def log_log_limits(survival: np.ndarray, se: np.ndarray, z: float) -> tuple[np.ndarray, np.ndarray]:
    """Limits for a probability that are symmetric in log(-log S). At S = 0 there is no upper one."""
    log = np.log(survival)
    power = np.where(log == 0, 1.0, np.exp(-z * se / (survival * log)))
    return np.where(survival == 0, 0.0, np.exp(log * power)), np.exp(log / power)


def wilson(share: Any, n: Any, z: float) -> tuple[Any, Any]:
    """Wilson's limits: the p for which |share - p| ≤ z √(p (1 - p) / n). They take numbers or arrays.

    The roots of that quadratic are written so that a share of 0 or 1 is exactly its own limit.

    >>> [round(limit, 4) for limit in wilson(0.0, 200, 1.96)]
    [0.0, 0.0188]
    """
    rest = 1 - share
    reach = z**2 / 2 + z * (n * share * rest + z**2 / 4) ** 0.5
    return n * share**2 / (n * share + reach), 1 - n * rest**2 / (n * rest + reach)
