"""The likelihood where exits are known only to lie in intervals.

An exit in (lower, upper] contributes 1 - exp(-V h) in place of V times a hazard, where h is the hazard
integrated over the interval and H runs up to `lower`. A unit then has the likelihood

    E[V^D exp(-V H) ∏ (1 - exp(-V h_j))].

Multiplying that product out would cancel catastrophically. Instead the frailty supplies nodes and masses,
and the sum over them is taken in logs. Derivatives are posterior moments, as in `mixing.Points`.
"""

from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple

import numpy as np

from simlab.data.spells import Spells
from simlab.estimate.gram import gram, group_sums
from simlab.estimate.likelihood.families import Family
from simlab.estimate.likelihood.hazard import Hazard
from simlab.estimate.likelihood.likelihood import Likelihood, Outlook
from simlab.estimate.likelihood.mixing import Continuous, Mixing, Points, bounded_exp, normalise
from simlab.estimate.newton import Derivatives
from simlab.estimate.scaling import Scaled
from simlab.models.expectations import NEGLIGIBLE


class Nodes(NamedTuple):
    """A frailty distribution as a finite sum. A last axis of length 1 stands for all units."""

    log_v: np.ndarray  # (nodes, units)
    log_mass: np.ndarray  # (nodes, units)
    slope: np.ndarray  # of the log mass in φ: (nodes, φ, units)
    curvature: Callable[[np.ndarray], np.ndarray]  # weighted posterior to the sum of its second derivatives


_ONE_NODE = Nodes(np.zeros((1, 1)), np.zeros((1, 1)), np.empty((1, 0, 1)), np.zeros_like)  # V = 1


class Given(NamedTuple):
    """The log-likelihood ℓ at given values of u = log V, one line for each node."""

    value: np.ndarray  # by unit
    du: np.ndarray
    du2: np.ndarray
    slope: np.ndarray  # ∂ℓ/∂H for each unit, then ∂ℓ/∂h for each interval
    curvature: np.ndarray  # ∂²ℓ/∂h² for each interval


class IntervalLikelihood(Likelihood):
    """One hazard. Each interval's h is integrated as if it were a further unit, numbered after the rest."""

    def __init__(self, rows: Spells, weights: np.ndarray, family: Family, scaled: Scaled) -> None:
        count = len(weights)
        assert rows.upper is not None
        assert rows.cluster is not None
        entry = np.zeros(len(rows)) if rows.entry is None else rows.entry
        vague = rows.event & (rows.upper > rows.time)
        before, during = np.flatnonzero(rows.time > entry), np.flatnonzero(vague)
        segments = rows.take(
            np.append(before, during),
            entry=np.append(entry[before], rows.time[during]),
            time=np.append(rows.time[before], rows.upper[during]),
            event=np.append((rows.event & ~vague)[before], np.zeros(len(during), dtype=bool)),
            cluster=np.append(rows.cluster[before], count + np.arange(len(during))),
            weights=np.append(rows.frequency[before], np.ones(len(during))),
            id=None,
        )
        self.count, self.owner, self.copies = count, rows.cluster[during], rows.frequency[during]
        self.unit = np.append(np.arange(count), self.owner)  # of every H and h
        self.hazard = Hazard("", segments, family, weights[self.unit], scaled._replace(x=segments.x.T))
        super().__init__([self.hazard], weights[self.unit])
        self.weights = weights

    @cached_property
    def exits(self) -> np.ndarray:
        return self.hazard.exits()[None, : self.count]

    def seen_and_expected(self) -> list[tuple[float, float]]:
        exits, h = self._as_if_exact(self.hazard.by_unit(self.hazard.starting_hazard()[None])[0])
        return [(exits @ self.weights, h @ self.weights)]

    def __call__(self, mixing: Mixing, theta: np.ndarray) -> Derivatives:
        hazard, phi = self.hazard, theta[self.size :]
        (at,), (gradient,), _ = self.expose(theta)
        nodes = self._nodes(mixing, phi, gradient[0])
        given = self._given(nodes.log_v, gradient[0])
        values, posterior = normalise(given.value + nodes.log_mass)
        weighted = posterior * self.weights
        spread = weighted.take(self.unit, axis=1)

        score, hessian, own = np.empty(len(theta)), np.zeros((len(theta), len(theta))), slice(self.size)
        value = hazard.add_derivatives(at, hazard.by_row((spread * given.slope).sum(0)), score, hessian, 0)
        bend = np.concatenate([np.zeros(self.count), (spread[:, self.count :] * given.curvature).sum(0)])
        hessian[own, own] += gram(gradient, bend, gradient, True)
        if not len(phi):
            return value + self.weights @ values, score, hessian

        hessian[self.size :, self.size :] = nodes.curvature(weighted)
        mean = np.zeros((len(theta), self.count))
        for q in range(len(posterior)):
            scores = np.empty_like(mean)
            scores[own] = group_sums(gradient * given.slope[q], self.unit, self.count)
            scores[self.size :] = nodes.slope[q]
            if isinstance(mixing, Points):  # the node's place is a parameter too
                j = self.size + q
                scores[j] = given.du[q]
                moved = given.slope[q] + np.append(np.zeros(self.count), given.curvature[q]) * gradient[0]
                hessian[own, j] += gradient @ (spread[q] * moved)
                hessian[j, own] = hessian[own, j]
                hessian[j, j] += weighted[q] @ given.du2[q]
            hessian += gram(scores, weighted[q], scores, True)
            mean += scores * posterior[q]
        hessian -= gram(mean, self.weights, mean, True)
        score[self.size :] = mean[self.size :] @ self.weights
        return value + self.weights @ values, score, hessian

    def scores(self, theta: np.ndarray) -> np.ndarray:
        (at,), _, (h,) = self.expose(theta)
        slope = self.hazard.by_row(self._given(np.zeros((1, 1)), h).slope[0])
        return group_sums(self.hazard.scores(at, slope), self.unit, self.count)

    def outlook(self, mixing: Points, theta: np.ndarray) -> Outlook:
        h = self.expose(theta)[2][0].copy()
        nodes = self._nodes(mixing, theta[self.size :], h)
        values, _ = normalise(self._given(nodes.log_v, h).value + nodes.log_mass)
        exits, rough = self._as_if_exact(h)
        return Outlook(
            exits[None],
            rough[None],
            self.weights,
            lambda u: bounded_exp(np.ascontiguousarray(self._given(u.T, h).value - values)),
        )

    def _as_if_exact(self, h: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """D and H if every exit fell in the middle of its interval."""
        exits, halves = self._by_unit(np.array([self.copies, self.copies * h[self.count :] / 2]))
        return self.exits[0] + exits, h[: self.count] + halves

    def _by_unit(self, values: np.ndarray) -> np.ndarray:
        return group_sums(values, self.owner, self.count)

    def _given(self, log_v: np.ndarray, h: np.ndarray) -> Given:
        v = np.exp(log_v) + np.zeros(self.count)
        exposure, within = v * h[: self.count], h[self.count :]
        y = np.minimum(v.take(self.owner, axis=1) * within + 1e-300, 300)
        odds = np.expm1(y)  # of an exit in the interval
        first = y / odds  # y f'(y) and y² f''(y), for f = log(1 - exp(-y))
        second = -first * (first + y) * self.copies
        first *= self.copies
        return Given(
            value=self.exits * log_v - exposure - self._by_unit(self.copies * np.log1p(1 / odds)),
            du=self.exits - exposure + self._by_unit(first),
            du2=self._by_unit(first + second) - exposure,
            slope=np.concatenate([-v, first / within], axis=1),
            curvature=second / within**2,
        )

    def _nodes(self, mixing: Mixing, phi: np.ndarray, h: np.ndarray) -> Nodes:
        if isinstance(mixing, Continuous):
            log_v, widths = self._place_nodes(mixing, phi[0], h)
            density = mixing.density(log_v, phi[0])
            log_mass = density.value + np.log(widths)
            return Nodes(log_v, log_mass, density.dtheta[:, None], lambda w: np.sum(w * density.dtheta2))
        if not isinstance(mixing, Points):
            return _ONE_NODE
        log_v, masses = mixing.split(phi)
        slope = np.hstack([np.zeros((len(masses), len(masses))), np.eye(len(masses)) - masses])
        return Nodes(
            log_v.T,
            np.log(masses)[:, None],
            slope[..., None],
            lambda w: -w.sum() * (slope.T * masses) @ slope,
        )

    def _place_nodes(self, mixing: Continuous, theta: float, h: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """A trapezoidal rule for each unit's log-concave posterior: dense at its peak, sparse beyond."""
        exits, rough = self._as_if_exact(h)
        peak = np.log((1 + theta * exits) / (1 + theta * rough))[None]
        for _ in range(100):
            given, density = self._given(peak, h), mixing.density(peak, theta)
            width = 1 / np.sqrt(-given.du2 - density.du2)
            change = np.clip((given.du + density.du) * width**2, -1.5, 1.5)
            if not (abs(change) > 0.1 * np.minimum(width, 1)).any():
                break
            peak = peak + change
        scale = 2 * np.minimum(width, 1)
        reach, floor = np.array([[-4.5], [4.5]]) * scale, given.value + density.value - NEGLIGIBLE
        for _ in range(30):
            short = self._given(peak + reach, h).value + mixing.density(peak + reach, theta).value > floor
            if not short.any():
                break
            reach[short] *= 1.5
        # A wide posterior can bend sharply far from its peak, so it needs the finer step.
        ends, most = np.arcsinh(reach / scale), np.clip(1 / abs(reach).max(axis=0), 0.06, 0.18)
        count = int(np.nan_to_num((ends[1] - ends[0]) / most).max().clip(24, 300))
        z, step = np.linspace(ends[0], ends[1], count, retstep=True)
        return peak + scale * np.sinh(z), scale * np.cosh(z) * step
