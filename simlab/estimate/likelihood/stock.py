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
from typing import NamedTuple, cast

import numpy as np

from simlab import blocks
from simlab.capacity import check_capacity
from simlab.data.spells import Spells
from simlab.estimate.gram import gram, group_sums
from simlab.estimate.likelihood.blockwise import summed
from simlab.estimate.likelihood.families import Family, PiecewiseFamily
from simlab.estimate.likelihood.hazard import Exposure, Hazard
from simlab.estimate.likelihood.likelihood import Likelihood, Outlook
from simlab.estimate.likelihood.mixing import Mixing, Moments, Points, bounded_exp
from simlab.estimate.newton import Derivatives
from simlab.estimate.scaling import Scaled

FARTHEST = 200.0  # in log time beyond the data: a gamma frailty's tail falls only as a power of t
_gauss_legendre = cache(np.polynomial.legendre.leggauss)


class Terms(NamedTuple):
    """Factors of the likelihood, each a sum over the same number of times. A coefficient may be zero."""

    rows: np.ndarray  # whose covariates each has
    weights: np.ndarray
    exits: np.ndarray  # whether each is a density f, in place of S
    times: np.ndarray  # (terms, times)
    coefficients: np.ndarray  # (terms, times)


class Sample(NamedTuple):
    """What all the terms have in common."""

    spells: Spells
    family: Family
    scaled: Scaled
    typical: np.ndarray  # one duration from the middle of the data
    far: float  # an endless integral should have died out some way beyond this time; inf with a window


def stock_likelihood(spells: Spells, family: Family, kind: str, window: float, fineness: int) -> Likelihood:
    """`spells.time` is the duration that `kind` names. `fineness` multiplies the number of nodes."""
    typical = np.exp(np.log(spells.time).mean(keepdims=True))
    far = 2 * spells.time.max() if np.isinf(window) else np.inf
    sample = Sample(spells, family, Scaled.of(spells.x), typical, far)
    groups = _factors(spells, _Quadrature(spells, family, fineness), kind, window)
    if sum(group.times.size for group in groups) <= blocks.ROWS:
        return StockLikelihood(sample, groups)
    return summed(
        [
            StockLikelihood(sample, [Terms(*(each[part] for each in group))])
            for group in groups
            if len(group.rows)
            for part in blocks.of_groups(len(group.rows), group.times.size)
        ]
    )


def has_finite_mean(likelihood: Likelihood, mixing: Mixing, theta: np.ndarray) -> bool:
    """Whether every endless integral of a stock likelihood has died out by its last node."""
    return all(cast(StockLikelihood, block).last_share(mixing, theta) < 1e-4 for block in likelihood.blocks())


class StockLikelihood(Likelihood):
    """A block of terms. Each time in their sums, a node, is a unit of the one likelihood."""

    def __init__(self, sample: Sample, groups: list[Terms]) -> None:
        used = [group.coefficients != 0 for group in groups]
        lengths = np.concatenate([mask.sum(axis=1) for mask in used])
        self.term = np.repeat(np.arange(len(lengths)), lengths)
        self.starts = np.cumsum(lengths) - lengths
        self.term_weights = np.concatenate([group.weights for group in groups])
        times = np.concatenate([group.times[mask] for group, mask in zip(groups, used, strict=True)])
        signed = np.concatenate([group.coefficients[mask] for group, mask in zip(groups, used, strict=True)])
        self.sign, self.log_coefficient = np.sign(signed), np.log(abs(signed))
        self.far, self.typical = times > sample.far, sample.family.prepare(sample.typical)

        rows = np.concatenate([group.rows for group in groups])[self.term]
        event = np.concatenate([group.exits for group in groups])[self.term]
        nodes = sample.spells.take(rows, time=times, event=event, entry=None, weights=None)
        weights = self.term_weights[self.term]
        super().__init__(
            [Hazard("", nodes, sample.family, weights, sample.scaled._replace(x=nodes.x.T))], weights
        )

    def seen_and_expected(self) -> list[tuple[float, float]]:
        """This starts the level where the integrated hazard is 1 at a typical duration."""
        family = self.hazards[0].family
        return [(1.0, family.integral(np.array(family.start), self.typical)[0, 0])]

    def __call__(self, mixing: Mixing, theta: np.ndarray) -> Derivatives:
        """A log sum's Hessian is the mean Hessian of its terms plus the variance of their scores."""
        at, moments, values, shares, _ = self._sums(mixing, theta)
        gradient, weights = at.gradient, self.weights * shares
        value, score, hessian = self.chain_rule([at], [gradient], moments, weights)
        scores = np.vstack([gradient * moments.slope[0], moments.slope[1:]])
        means = group_sums(scores * shares, self.term, len(values))
        hessian += gram(scores, weights, scores, True) - gram(means, self.term_weights, means, True)
        return value + self.term_weights @ values, score, hessian

    def outlook(self, mixing: Points, theta: np.ndarray) -> Outlook:
        at, _, values, _, gone = self._sums(mixing, theta)
        h = at.gradient[:1].copy()
        offset = np.where(gone, -np.inf, self.log_coefficient - values[self.term])

        def ratios(log_v: np.ndarray) -> np.ndarray:
            parts = self.sign * bounded_exp(mixing.given(log_v, self.exits, h) + offset)
            return group_sums(parts, self.term, len(values))

        seen = self.starts[self.term_weights > 0]
        return Outlook(np.ones((1, len(seen))), h[:, seen], self.term_weights, ratios)

    def last_share(self, mixing: Mixing, theta: np.ndarray) -> float:
        """The largest share of an endless integral that its last node holds."""
        *_, shares, gone = self._sums(mixing, theta)
        last = np.append(gone[1:] | (np.diff(self.term) > 0), True) & self.far
        return shares[last].max(initial=0.0)

    def _sums(
        self, mixing: Mixing, theta: np.ndarray
    ) -> tuple[Exposure, Moments, np.ndarray, np.ndarray, np.ndarray]:
        """The nodes and their L; the log of each sum; each node's share of it; and where H has overflowed."""
        at = self.hazards[0].expose(theta[: self.size])
        gone = ~(at.gradient[0] < 1e100)
        at.integral[:, gone] = at.gradient[:, gone] = at.risk[gone] = 0.0
        moments = mixing.moments(theta[self.size :], self.exits, at.gradient[:1])
        logs = np.where(gone, -np.inf, moments.value + self.log_coefficient)
        largest = np.maximum.reduceat(logs, self.starts)
        shares = self.sign * np.exp(logs - largest[self.term])
        shares[abs(shares) < 1e-100] = 0.0  # smaller numbers are slow, and count for nothing
        totals = np.add.reduceat(shares, self.starts)
        return at, moments, largest + np.log(totals), shares / totals[self.term], gone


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
        coefficients = np.hstack([(halves * masses).reshape(shape), widths])
        return Terms(rows, sign * weights, np.zeros(len(rows), dtype=bool), times, coefficients)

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
        return [
            Terms(everyone, spells.frequency, spells.event, t[:, None], np.ones((len(t), 1))),
            denominators,
        ]
    ended, censored = everyone[spells.event], everyone[~spells.event]
    times, signs = t[ended, None], np.ones((len(ended), 1))
    if kind == "residual" and window < np.inf:
        times, signs = np.hstack([times, times + window]), np.hstack([signs, -signs])
    upper = t[censored] + window if kind == "residual" else np.full(len(censored), window)
    tails = rule.integrals(censored, t[censored], upper)
    survivals = Terms(ended, spells.frequency[ended], np.zeros(len(ended), dtype=bool), times, signs)
    return [survivals, tails, denominators]
