"""Likelihoods for a stock sample: spells in progress on one date, after a constant inflow for a time W.

With f and S the population density and survival given x, e the elapsed and r the residual duration, and
I(a, b) the integral of S over (a, b), a spell contributes

    both:       f(e + r) / I(0, W)                 censored:  S(e + r) / I(0, W)
    elapsed:    S(e) / I(0, W)                                I(e, W) / I(0, W)
    residual:   (S(r) - S(r + W)) / I(0, W)                   I(r, r + W) / I(0, W)

In the steady state W is infinite and I(0, W) = E[T | x]. The fourth likelihood, of r given e, is plain
delayed entry. Under quadrature every factor above is a sum Σ c_q S(t_q), and each S(t_q) is the
likelihood of a unit censored at t_q. So the one likelihood does the work, and this module adds the sums.
"""

from functools import cache
from typing import NamedTuple

import numpy as np

from simlab.capacity import check_capacity
from simlab.data.spells import Spells
from simlab.estimate.gram import gram, group_sums
from simlab.estimate.likelihood.families import Family, PiecewiseFamily
from simlab.estimate.likelihood.hazard import Hazard
from simlab.estimate.likelihood.likelihood import Likelihood, Outlook
from simlab.estimate.likelihood.mixing import Mixing, Moments, Points, bounded_exp
from simlab.estimate.newton import Derivatives
from simlab.estimate.scaling import Scaled, standardize

FARTHEST = 200.0  # in log time beyond the data: a gamma frailty's tail falls only as a power of t
_gauss_legendre = cache(np.polynomial.legendre.leggauss)


class Terms(NamedTuple):
    """Factors of the likelihood, each a sum over the same number of times. A coefficient may be zero."""

    rows: np.ndarray  # whose covariates each has
    weights: np.ndarray
    times: np.ndarray  # (terms, times)
    coefficients: np.ndarray  # (terms, times)


class StockLikelihood(Likelihood):
    """`spells.time` is the duration that `kind` names. `fineness` multiplies the number of nodes."""

    def __init__(self, spells: Spells, family: Family, kind: str, window: float, fineness: int) -> None:
        groups = _factors(spells, _Quadrature(spells, family, fineness), kind, window)
        used = [group.coefficients != 0 for group in groups]
        lengths = np.concatenate([mask.sum(axis=1) for mask in used])
        self.term = np.repeat(np.arange(len(lengths)), lengths)
        self.starts = np.cumsum(lengths) - lengths
        self.term_weights = np.concatenate([group.weights for group in groups])
        times = np.concatenate([group.times[mask] for group, mask in zip(groups, used, strict=True)])
        signed = np.concatenate([group.coefficients[mask] for group, mask in zip(groups, used, strict=True)])
        self.sign, self.log_coefficient = np.sign(signed), np.log(abs(signed))
        self.beyond_data = times > 2 * spells.time.max()
        self.endless = np.isinf(window)

        event = np.zeros(len(times), dtype=bool)
        if kind == "both":
            event[: len(spells)] = spells.event
        rows = np.concatenate([group.rows for group in groups])[self.term]
        nodes = spells.take(rows, time=times, event=event, entry=None, weights=None)
        weights = self.term_weights[self.term]
        # Standardised over spells, so that the parameters mean the same at any fineness.
        z, to_original = standardize(spells.x)
        scaled = Scaled(z.take(rows, axis=1), to_original)
        super().__init__([Hazard("", nodes, family, event * weights, len(nodes), scaled)], weights)
        self.typical = family.prepare(np.exp(np.log(spells.time).mean(keepdims=True)))

    def start(self) -> np.ndarray:
        """No covariate effects, and an integrated hazard of 1 at a typical duration."""
        hazard = self.hazards[0]
        theta = np.append(np.zeros(hazard.slopes), hazard.family.start)
        theta[0] = -np.log(hazard.family.integral(theta[hazard.slopes :], self.typical)[0, 0])
        return theta

    def __call__(self, mixing: Mixing, theta: np.ndarray) -> Derivatives:
        """A log sum's Hessian is the mean Hessian of its terms plus the variance of their scores."""
        moments, values, shares, _ = self._sums(mixing, theta)
        gradient, weights = self.hazards[0].gradient(), self.weights * shares
        value, score, hessian = self.chain_rule([gradient], moments, weights)
        scores = np.vstack([gradient * moments.slope[0], moments.slope[1:]])
        means = group_sums(scores * shares, self.term, len(values))
        hessian += gram(scores, weights, scores, True) - gram(means, self.term_weights, means, True)
        return value + self.term_weights @ values, score, hessian

    def outlook(self, mixing: Points, theta: np.ndarray) -> Outlook:
        _, values, _, gone = self._sums(mixing, theta)
        h = self.hazards[0].gradient()[:1].copy()
        offset = np.where(gone, -np.inf, self.log_coefficient - values[self.term])

        def ratios(log_v: np.ndarray) -> np.ndarray:
            parts = self.sign * bounded_exp(mixing.given(log_v, self.exits, h) + offset)
            return group_sums(parts, self.term, len(values))

        seen = self.starts[self.term_weights > 0]
        return Outlook(np.ones((1, len(seen))), h[:, seen], self.term_weights, ratios)

    def has_finite_mean(self, mixing: Mixing, theta: np.ndarray) -> bool:
        """Whether every endless integral has died out by its last node."""
        _, _, shares, gone = self._sums(mixing, theta)
        last = np.append(gone[1:] | (np.diff(self.term) > 0), True) & self.beyond_data
        return not self.endless or shares[last].max(initial=0.0) < 1e-4

    def _sums(self, mixing: Mixing, theta: np.ndarray) -> tuple[Moments, np.ndarray, np.ndarray, np.ndarray]:
        """L for each node; the log of each sum; each node's share of it; and where H has overflowed."""
        hazard = self.hazards[0]
        hazard.expose(theta[: self.size])
        gone = ~(hazard.risk * hazard.integral[0] < 1e100)
        hazard.forget(gone)
        moments = mixing.moments(theta[self.size :], self.exits, hazard.risk * hazard.integral[:1])
        logs = np.where(gone, -np.inf, moments.value + self.log_coefficient)
        largest = np.maximum.reduceat(logs, self.starts)
        shares = self.sign * np.exp(logs - largest[self.term])
        shares[abs(shares) < 1e-100] = 0.0  # smaller numbers are slow, and count for nothing
        totals = np.add.reduceat(shares, self.starts)
        return moments, largest + np.log(totals), shares / totals[self.term], gone


class _Quadrature:
    """Rules for ∫ S over (a, a + length), with nodes that stay put while the parameters move."""

    def __init__(self, spells: Spells, family: Family, fineness: int) -> None:
        self.spells, self.fineness = spells, fineness
        self.cuts = family.cuts if isinstance(family, PiecewiseFamily) else np.empty(0)
        self.low, self.high = np.log(np.sort(spells.time)[[len(spells) // 10, -1]])

    def integrals(self, rows: np.ndarray, lower: np.ndarray, upper: np.ndarray, sign: float = 1.0) -> Terms:
        """I(lower, upper) for these rows, once for all that have the same covariates and limits."""
        keys = np.vstack([self.spells.x[rows].T, lower])
        order = np.lexsort(keys)
        new = np.append(True, np.diff(keys[:, order]).any(axis=0))[: len(rows)]
        weights = np.bincount(np.cumsum(new) - 1, self.spells.frequency[rows][order])
        rows, lower, upper = rows[order][new], lower[order][new, None], upper[order][new, None]
        check_capacity("person-periods", len(rows) * self.fineness * (50 + 10 * len(self.cuts)), _TOO_MANY)

        # Between cuts S is smooth, which suits Gauss-Legendre; the last piece may be endless.
        edges = np.clip(np.append(0.0, self.cuts), lower, upper)
        points, masses = _gauss_legendre(10 * self.fineness)
        halves = np.diff(edges)[..., None] / 2
        shape = (len(rows), len(self.cuts) * len(points))
        inner = (edges[:, :-1, None] + halves * (points + 1)).reshape(shape)
        offsets, widths = self._log_rule(upper - edges[:, -1:])
        times = np.hstack([inner, edges[:, -1:] + offsets])
        return Terms(rows, sign * weights, times, np.hstack([(halves * masses).reshape(shape), widths]))

    def _log_rule(self, length: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The trapezoidal rule in log time: evenly spaced over the data, and ever wider beyond them."""
        longest = length.max(initial=0.0)
        high = 1 + (self.high if np.isinf(longest) else max(self.high, np.log(longest + 1e-300)))
        step = (0.3 if len(length) > 50 else 0.15) / self.fineness  # a few integrals cost little
        z = np.arange(self.low - 4, high + np.log(FARTHEST if np.isinf(longest) else 30), step)
        below, above = np.exp(self.low - 1 - z), np.exp(z - high)
        stretched = np.exp(z - below + above)
        with np.errstate(divide="ignore"):
            squeeze = 1 / (1 + stretched / length)  # takes (0, ∞) to (0, length)
        return stretched * squeeze, stretched * squeeze**2 * (1 + below + above) * step


_TOO_MANY = "Each distinct row of covariates needs its own integral. Pass likelihood='conditional'."


def _factors(spells: Spells, rule: _Quadrature, kind: str, window: float) -> list[Terms]:
    """The numerators and the denominators of the table above."""
    everyone, t = np.arange(len(spells)), spells.time
    denominators = rule.integrals(everyone, np.zeros(len(t)), np.full(len(t), window), sign=-1.0)
    if kind == "both":
        return [Terms(everyone, spells.frequency, t[:, None], np.ones((len(t), 1))), denominators]
    ended, censored = everyone[spells.event], everyone[~spells.event]
    times, signs = t[ended, None], np.ones((len(ended), 1))
    if kind == "residual" and window < np.inf:
        times, signs = np.hstack([times, times + window]), np.hstack([signs, -signs])
    upper = t[censored] + window if kind == "residual" else np.full(len(censored), window)
    tails = rule.integrals(censored, t[censored], upper)
    return [Terms(ended, spells.frequency[ended], times, signs), tails, denominators]
