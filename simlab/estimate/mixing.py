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

    def posterior(self, phi: np.ndarray, exits: np.ndarray, h: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """L for each unit, and π, (points, units)."""
        log_v, masses = self.split(phi)
        return normalise(log_v.T @ exits - np.exp(log_v).T @ h + np.log(masses)[:, None])

    def moments(self, phi: np.ndarray, exits: np.ndarray, h: np.ndarray) -> Moments:
        (log_v, masses), (value, posterior) = self.split(phi), self.posterior(phi, exits, h)
        v, (hazards, points), units = np.exp(log_v), log_v.shape, len(value)
        mean = v @ posterior
        residuals = np.ones((hazards + 1, points, units))  # each point's slope in its own parameters
        residuals[:-1] = exits[:, None] - v[:, :, None] * h[:, None]

        slope = np.empty((hazards + len(phi), units))
        slope[:hazards] = -mean
        shares = np.multiply(residuals, posterior, out=slope[hazards:].reshape(residuals.shape))
        curvature = np.empty((hazards, *slope.shape))
        for k in range(hazards):
            below = mean[k] - v[k, :, None]
            curvature[k, :hazards] = -v @ (posterior * below)
            cross = np.multiply(shares, below, out=curvature[k, hazards:].reshape(residuals.shape))
            cross[k] -= posterior * v[k, :, None]
        shares[-1] -= masses[:, None]

        def own(weights: np.ndarray) -> np.ndarray:
            flat, weighted = shares.reshape(len(phi), units), posterior * weights
            total = -gram(flat, weights, flat, True)
            blocks = total.reshape(hazards + 1, points, hazards + 1, points)
            each = np.arange(points)
            by_point = residuals.transpose(1, 0, 2)
            blocks[:, each, :, each] += (by_point * weighted[:, None]) @ by_point.transpose(0, 2, 1)
            total[np.diag_indices(hazards * points)] -= (v * (h @ weighted.T)).ravel()
            # The masses must add up to 1, which ties each to all the others.
            tie = np.outer(flat @ weights, masses)
            total[:, -points:] -= tie
            total[-points:] -= tie.T
            total[-points:, -points:] -= weights.sum() * np.diag(masses)
            return total

        return Moments(value, slope, curvature, own)


Mixing = NoMixing | Continuous | Points


def normalise(log_terms: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The log of each column's sum, and each term's share of that sum."""
    largest = log_terms.max(axis=0)
    shares = np.exp(
        np.maximum(log_terms - largest, -300.0)
    )  # smaller numbers are slow, and count for nothing
    total = shares.sum(axis=0)
    shares /= total
    return largest + np.log(total), shares
