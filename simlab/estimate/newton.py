"""The one optimiser: Newton's method, damped to stay inside a trust region.

Each step solves (I + λ) step = score, where I is the observed information. The damping λ is zero near a
maximum, so convergence is quadratic there. Elsewhere it is raised until I + λ is positive definite and
the step is no longer than a radius that grows after a success and shrinks after a failure. Parameters
should be scaled so that a change of 1 in any of them is sizeable.
"""

from collections.abc import Callable, Iterable, Sequence
from functools import reduce
from math import inf
from typing import NamedTuple

import numpy as np

from simlab.compiled import kernel

Derivatives = tuple[float, np.ndarray, np.ndarray]
Objective = Callable[[np.ndarray], Derivatives]
"""Parameters to log-likelihood, score and Hessian. An impossible point has a value of -inf or NaN."""

SETTLED = 2e-7  # a step this small leaves the standard errors right to six digits
ROUNDING = 1e-11  # the relative error of a log-likelihood summed over many rows
NO_BOUNDS = np.empty((2, 0))


class Optimum(NamedTuple):
    """Where the search stopped."""

    theta: np.ndarray
    loglik: float
    covariance: np.ndarray  # inverse information; zero for a parameter held at a bound
    settled: bool  # the likelihood can rise no further
    adrift: tuple[int, ...]  # parameters that run to infinity, or that the likelihood leaves open
    iterations: int

    @property
    def converged(self) -> bool:
        """Whether this is a proper maximum."""
        return self.settled and not self.adrift

    def reason(self, names: Sequence[str]) -> str:
        """Why it is not, given the parameters' names."""
        if self.settled and self.adrift:
            return (
                f"No finite estimate of {', '.join(dict.fromkeys(names[j] for j in self.adrift))}: the "
                "likelihood is flat or keeps rising, as when a covariate separates the outcomes or the "
                "model is not identified."
            )
        return "" if self.settled else f"No maximum of the likelihood was found in {self.iterations} steps."


@np.errstate(all="ignore")  # a trial step may overflow; it is then rejected
def maximize(
    objective: Objective,
    start: np.ndarray,
    bounds: np.ndarray = NO_BOUNDS,
    *,
    tolerance: float = -1.0,
    max_iterations: int = 200,
) -> Optimum:
    """Climb from `start`, within `bounds` (2, parameters); equal bounds hold a parameter fixed.

    A `tolerance` stops the search early, once a step promises less than that gain.

    >>> def parabola(theta):
    ...     return -((theta[0] - 3) ** 2), -2 * (theta - 3), np.array([[-2.0]])
    >>> maximize(parabola, np.zeros(1)).theta
    array([3.])
    """
    theta, radius, last_size, covariance = start, 4.0, inf, np.empty((len(start), len(start)))
    loglik, score, hessian = objective(theta)
    for iteration in range(1, max_iterations + 1):
        trial = np.empty(len(theta))
        gain, size, bent = _step(theta, score, hessian, bounds, radius, trial, covariance)
        noise = ROUNDING * (1 + abs(loglik))
        if not -inf < loglik + gain < inf or radius < 10 * SETTLED:
            break
        if gain < tolerance:
            return Optimum(theta, loglik, covariance, True, (), iteration)
        # Near a maximum steps shrink fast. If they do not, though nothing is gained, there is none.
        if size < SETTLED or (gain < noise and size > last_size / 2):
            adrift = tuple(_adrift(theta, trial, size, covariance, hessian).tolist())
            return Optimum(trial, loglik + gain, covariance, not bent, adrift, iteration)
        found = objective(trial)
        if loglik - noise <= found[0] < inf:
            theta, (loglik, score, hessian) = trial, found
            radius, last_size = max(radius, 2 * size), size
        else:
            radius = size / 4
    return Optimum(theta, loglik, covariance, False, (), iteration)


def total(terms: Iterable[Derivatives]) -> Derivatives:
    """The sum of log-likelihoods, with its score and Hessian."""
    return reduce(lambda a, b: (a[0] + b[0], a[1] + b[1], a[2] + b[2]), terms)


def unbounded(size: int) -> np.ndarray:
    """Bounds that hold none of `size` parameters, for a caller to tighten."""
    return np.array([[-inf] * size, [inf] * size])


@kernel
def _adrift(
    theta: np.ndarray, trial: np.ndarray, size: float, covariance: np.ndarray, hessian: np.ndarray
) -> np.ndarray:
    """The parameters that are still moving, or about which there is next to no information."""
    most, moving = 0.0, max(size / 10, 100 * SETTLED)
    for j in range(len(theta)):
        most = max(most, -hessian[j, j])
    found, count = np.empty(len(theta), np.int64), 0
    for j in range(len(theta)):
        if abs(trial[j] - theta[j]) > moving or covariance[j, j] * most > 1e10:
            found[count], count = j, count + 1
    return found[:count]


@kernel
def _step(
    theta: np.ndarray,
    score: np.ndarray,
    hessian: np.ndarray,
    bounds: np.ndarray,
    radius: float,
    trial: np.ndarray,
    inverse: np.ndarray,
) -> tuple[float, float, bool]:
    """Put the next point in `trial` and (I + λ)⁻¹ in `inverse`.

    Returns the gain promised, the step's size, and whether λ was more than slight.
    """
    count = len(theta)
    held = np.zeros(count, np.bool_)
    for j in range(bounds.shape[1]):
        held[j] = (theta[j] <= bounds[0, j] and score[j] <= 0) or (theta[j] >= bounds[1, j] and score[j] >= 0)
    scale = 1e-30
    for j in range(count):
        scale = max(scale, abs(hessian[j, j]), abs(score[j]))

    damping, gain, size = 0.0, np.nan, np.nan
    while damping < 1e12 * scale:
        if _invert(hessian, damping, held, inverse):
            gain, size = 0.0, 0.0
            for j in range(count):
                change = 0.0
                for k in range(count):
                    change += inverse[j, k] * score[k]
                trial[j] = theta[j] + change
                gain += change * score[j] / 2
                size = max(size, abs(change))
            if size <= radius:
                break
        damping = max(4 * damping, 1e-13 * scale)
    for j in range(bounds.shape[1]):
        trial[j] = min(max(trial[j], bounds[0, j]), bounds[1, j])
    return gain, size, damping > 1e-6 * scale


@kernel
def _invert(hessian: np.ndarray, damping: float, held: np.ndarray, inverse: np.ndarray) -> bool:
    """Put (damping - hessian)⁻¹ over the free parameters in `inverse`, if that is positive definite.

    Gauss-Jordan elimination needs no pivoting for such a matrix, and its pivots are all positive.
    """
    count = len(held)
    for j in range(count):
        for k in range(count):
            inverse[j, k] = 0.0 if held[j] or held[k] else (damping if j == k else 0.0) - hessian[j, k]
    for j in range(count):
        if held[j]:
            continue
        pivot, inverse[j, j] = inverse[j, j], 1.0
        if not pivot > 1e-14 * abs(hessian[j, j]):
            return False
        for k in range(count):
            inverse[j, k] /= pivot
        for i in range(count):
            if i != j:
                factor, inverse[i, j] = inverse[i, j], 0.0
                for k in range(count):
                    inverse[i, k] -= factor * inverse[j, k]
    return True
