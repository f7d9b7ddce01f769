"""exp(x) in plain arithmetic, so that a compiled loop takes several values at once.

A call to the C library's exp takes one value at a time, and would be the slowest part of a likelihood.
Write x = k log 2 + r with a whole k and |r| ≤ log(2) / 2. Then exp(x) = 2^k exp(r), and a short Taylor
series gives exp(r) to the last digit.
"""

from math import factorial

import numpy as np
from numba.extending import register_jitable

_TAYLOR = tuple(1 / factorial(power) for power in range(12, -1, -1))
_ROUNDER = 1.5 * 2.0**52  # adding this leaves a number's nearest integer in the last bits
_LOG_2, _LOG_2_REST = 0.693147180369123816490, 1.90821492927058770002e-10  # k times the first is exact


@register_jitable(fastmath={"contract"})  # reordering these sums would undo the rounding
def exponential(x: float) -> float:
    """exp(x), with 0 below 1e-307 and infinity above 1e307.

    >>> round(float(exponential(1.0)), 12)
    2.718281828459
    """
    rounded = np.float64(x * 1.4426950408889634 + _ROUNDER)
    k = rounded - _ROUNDER
    r, series = (x - k * _LOG_2) - k * _LOG_2_REST, 0.0
    for coefficient in _TAYLOR:
        series = series * r + coefficient
    power_of_two = np.int64((rounded.view(np.int64) + 1023) << 52).view(np.float64)
    return 0.0 if x < -707 else np.inf if x > 707 else series * power_of_two
