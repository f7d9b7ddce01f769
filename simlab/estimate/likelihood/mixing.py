"""Frailty distributions as an optimiser needs them.

For a unit with D_k exits of kind k and integrated hazard H_k, each supplies

    L = log E[∏ V_k^D_k exp(-V_k H_k)]

with its derivatives in H and in the distribution's own parameters φ. Exits seen only in intervals have no
such closed form, so each also supplies its density or its points, over which `intervals` sums.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import digamma, gammaln, zeta

from simlab.compiled import kernel
from simlab.estimate.exponential import exponential
from simlab.estimate.gram import gram
from simlab.models.expectations import gamma_expectation, lognormal_expectation


class Moments(NamedTuple):
    """L and its derivatives for each unit; K hazards come first, then φ."""

    value: np.ndarray  # (units,)
    slope: np.ndarray  # (K + φ, units)
    curvature: np.ndarray  # (K, K + φ, units)
    own: Callable[[np.ndarray], np.ndarray]  # unit weights to the weighted sum of ∂²L/∂φ²


class Density(NamedTuple):
    """The log density of u = log V, with derivatives in u and in its parameter θ."""

    value: np.ndarray
    du: np.ndarray
    du2: np.ndarray
    dtheta: np.ndarray
    dtheta2: np.ndarray


@dataclass(frozen=True)
class NoMixing:
    """V = 1, so L = -Σ H_k."""

    def moments(self, phi: np.ndarray, exits: np.ndarray, h: np.ndarray) -> Moments:
        return Moments(
            -h.sum(axis=0), -np.ones_like(h), np.zeros((len(h), *h.shape)), lambda _: np.empty((0, 0))
        )


@dataclass(frozen=True)
class Continuous:
    """One hazard, and a V with mean 1 whose spread is φ = (θ,)."""

    title: str
    expectation: Callable[[np.ndarray, np.ndarray, float], np.ndarray]
    density: Callable[[np.ndarray, float], Density]

    def moments(self, phi: np.ndarray, exits: np.ndarray, h: np.ndarray) -> Moments:
        rows = self.expectation(exits[0], h[0], phi[0])
        return Moments(rows[0], rows[1:3], rows[None, 3:5], rows[5].dot)


def _gamma_density(u: np.ndarray, theta: float) -> Density:
    k, excess = 1 / theta, np.expm1(u)
    dk = np.log(k) - digamma(k) + u - excess
    value = k * (np.log(k) - 1 + u - excess) - gammaln(k)
    return Density(value, -k * excess, -k * (1 + excess), -(k**2) * dk, k**3 * (2 * dk + 1 - k * zeta(2, k)))


def _lognormal_density(u: np.ndarray, theta: float) -> Density:
    value = -((u + theta / 2) ** 2 / theta + np.log(2 * np.pi * theta)) / 2
    dtheta = (u * u / theta - 1) / (2 * theta) - 1 / 8
    return Density(
        value, -u / theta - 0.5, np.full_like(u, -1 / theta), dtheta, (0.5 - u * u / theta) / theta**2
    )


GAMMA = Continuous("gamma", gamma_expectation, _gamma_density)
LOGNORMAL = Continuous("log-normal", lognormal_expectation, _lognormal_density)


@dataclass(frozen=True)
class Points:
    """Joint mass points. φ is a line of log V_k for each hazard, then a line of unnormalised log masses.

    Given the posterior π over points, the slope of L is the posterior mean of each point's slope, and its
    curvature is the mean curvature plus the covariance of the slopes (Louis 1982).
    """

    hazards: int

    def split(self, phi: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """log V, (hazards, points), and the masses."""
        lines = phi.reshape(self.hazards + 1, -1)
        masses = np.exp(lines[-1] - lines[-1].max())
        return lines[:-1], masses / masses.sum()

    def moments(self, phi: np.ndarray, exits: np.ndarray, h: np.ndarray) -> Moments:
        log_v, masses = self.split(phi)
        v, (hazards, points), units = np.exp(log_v), log_v.shape, h.shape[1]
        value, posterior = normalise(self.given(log_v, exits, h) + np.log(masses)[:, None])
        slope = np.empty((hazards + len(phi), units))
        curvature = np.empty((hazards, hazards + len(phi), units))
        _point_moments(v, masses, posterior, exits, h, slope, curvature)

        def own(weights: np.ndarray) -> np.ndarray:
            shares = slope[hazards:]
            total = _point_curvature(v, posterior, weights, exits, h) - gram(shares, weights, shares, True)
            # The masses must add up to 1, which ties each to all the others.
            tie = shares.dot(weights)[:, None] * masses
            total[:, -points:] -= tie
            total[-points:] -= tie.T
            total.ravel()[:: len(total) + 1][-points:] -= weights.sum() * masses  # the end of its diagonal
            return total

        return Moments(value, slope, curvature, own)

    @staticmethod
    def given(log_v: np.ndarray, exits: np.ndarray, h: np.ndarray) -> np.ndarray:
        """Σ_k D_k log V_k - V_k H_k at each of these points, (points, units)."""
        return np.concatenate([log_v, -np.exp(log_v)]).T @ np.concatenate([exits, h])


@kernel
def _point_moments(
    v: np.ndarray,
    masses: np.ndarray,
    posterior: np.ndarray,
    exits: np.ndarray,
    h: np.ndarray,
    slope: np.ndarray,
    curvature: np.ndarray,
) -> None:
    """Fill the arrays of `Moments`. Point m's slope is D_k - v_km H_k in its log V_k, and 1 in its mass."""
    (hazards, points), units = v.shape, h.shape[1]
    for k in range(hazards):
        for i in range(units):
            slope[k, i] = 0.0
        for j in range(hazards):
            for i in range(units):
                curvature[k, j, i] = 0.0
    for m in range(points):
        for k in range(hazards):
            for i in range(units):
                slope[k, i] -= posterior[m, i] * v[k, m]
    for m in range(points):
        pi = posterior[m]
        for j in range(hazards + 1):
            line = hazards + j * points + m
            share = slope[line]
            for i in range(units):
                share[i] = pi[i] * (exits[j, i] - v[j, m] * h[j, i]) if j < hazards else pi[i]
            for k in range(hazards):
                value, minus_mean, cross = v[k, m], slope[k], curvature[k, line]
                own = value if j == k else 0.0
                for i in range(units):
                    cross[i] = -share[i] * (value + minus_mean[i]) - own * pi[i]
                for i in range(units if j < hazards else 0):
                    curvature[k, j, i] += pi[i] * v[j, m] * (value + minus_mean[i])
        for i in range(units):
            share[i] -= masses[m]


@kernel
def _point_curvature(
    v: np.ndarray, posterior: np.ndarray, weights: np.ndarray, exits: np.ndarray, h: np.ndarray
) -> np.ndarray:
    """The weighted posterior sum of each point's curvature and squared slope, in its own parameters."""
    (hazards, points), units = v.shape, h.shape[1]
    total = np.zeros(((hazards + 1) * points, (hazards + 1) * points))
    slopes, weighted = np.ones((hazards + 1, units)), np.empty(units)
    for m in range(points):
        for i in range(units):
            weighted[i] = weights[i] * posterior[m, i]
        for k in range(hazards):
            expected = 0.0
            for i in range(units):
                slopes[k, i] = exits[k, i] - v[k, m] * h[k, i]
                expected += weighted[i] * h[k, i]
            total[k * points + m, k * points + m] = -v[k, m] * expected
        products = gram(slopes, weighted, slopes, hazards > 0)
        for j in range(hazards + 1):
            for k in range(hazards + 1):
                total[j * points + m, k * points + m] += products[j, k]
    return total


Mixing = NoMixing | Continuous | Points


def normalise(log_terms: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The log of each column's sum, and each term's share of that sum."""
    largest = log_terms.max(axis=0)
    shares = bounded_exp(np.subtract(log_terms, largest, order="C"))
    total = shares.sum(axis=0)
    shares /= total
    return largest + np.log(total), shares


@kernel
def bounded_exp(logs: np.ndarray) -> np.ndarray:
    """exp of a matrix, in place. Tiny numbers are slow, so they become 0; huge ones stop at e^100."""
    for j in range(len(logs)):
        line = logs[j]
        for i in range(len(line)):
            line[i] = exponential(-800.0 if line[i] < -100 else 100.0 if line[i] > 100 else line[i])
    return logs
