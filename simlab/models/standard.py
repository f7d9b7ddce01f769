"""The three standard distributions of W in log T = μ + σW.

An extreme-value W makes T Weibull, a logistic W log-logistic, and a normal W log-normal. Each function
gives the cumulative hazard H(w) and the log hazard, with two derivatives of each. From these,
log S = -H and log f = log hazard - H.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import log_ndtr


class Standard(NamedTuple):
    """A standard distribution at some points w."""

    cumulative_hazard: np.ndarray
    hazard: np.ndarray  # the first derivative of H; the second is hazard * slope
    log_hazard: np.ndarray
    slope: np.ndarray  # the first derivative of the log hazard
    curvature: np.ndarray  # its second


def extreme_value(w: np.ndarray) -> Standard:
    """S(w) = exp(-e^w)."""
    hazard, zeros = np.exp(w), np.zeros(w.shape)
    return Standard(hazard, hazard, w, zeros + 1, zeros)


def logistic(w: np.ndarray) -> Standard:
    """S(w) = 1 / (1 + e^w)."""
    odds = np.exp(-np.abs(w))  # of the less likely side, so that it cannot overflow
    shared, likely = np.log1p(odds), 1 / (1 + odds)
    unlikely, above = odds * likely, w > 0
    hazard, survival = np.where(above, likely, unlikely), np.where(above, unlikely, likely)
    return Standard(
        np.maximum(w, 0) + shared, hazard, np.minimum(w, 0) - shared, survival, -likely * unlikely
    )


def normal(w: np.ndarray) -> Standard:
    """S(w) = Φ(-w)."""
    cumulative_hazard = -log_ndtr(-w)
    log_hazard = cumulative_hazard - (w * w + np.log(2 * np.pi)) / 2
    hazard = np.exp(log_hazard)
    return Standard(cumulative_hazard, hazard, log_hazard, hazard - w, hazard * (hazard - w) - 1)
