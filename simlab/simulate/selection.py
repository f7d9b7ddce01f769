"""Who gets into the sample. Each scheme gives a person with duration T a weight, and draws in proportion.

- A flow sample takes everyone.
- Delayed entry takes the clusters whose members all survive to their entry times.
- A stock sample after an inflow of length W takes a person with weight min(T, W): the number of start dates
  from which the spell is still in progress. The elapsed duration is then uniform on (0, min(T, W)).

Draws are by rejection. For a stock the candidates come from scores tilted toward long spells, since
otherwise the steady state, where W is infinite, would have no bound to reject against.
"""

from collections.abc import Callable
from functools import cached_property
from itertools import combinations, product
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr, ndtri

from simlab.capacity import check_capacity
from simlab.errors import InputError
from simlab.models.scores import at_scores
from simlab.simulate.population import Population

BATCH = 2**21  # scores drawn at a time, which bounds the memory in use
RAREST = 1e-4  # the smallest share of candidates that a scheme may keep


class Tilt(NamedTuple):
    """The change of variable z = centre + spread · 4 sinh(w / 4), for the first few scores.

    From normal w it gives tails heavier than any normal's, so the ratio of densities stays bounded.
    """

    centre: np.ndarray  # (scores, 1)
    spread: np.ndarray

    def apply(self, w: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The tilted scores, and the weights that make them stand for standard normal ones."""
        z, count = w.copy(), len(self.centre)
        stretch = np.sinh(w[:count] / 4)
        z[:count] = self.centre + self.spread * 4 * stretch
        log_ratio = (w[:count] ** 2 - z[:count] ** 2 + np.log1p(stretch**2)).sum(axis=0) / 2
        return z, np.exp(log_ratio + np.log(self.spread).sum())


def even_scores(width: int, count: int) -> np.ndarray:
    """Scores of shape (width, at least count) that fill the space evenly: always the same Sobol' points."""
    from scipy.stats import qmc

    if width > qmc.Sobol.MAXDIM:
        return np.random.default_rng(0).standard_normal((width, count))
    points = qmc.Sobol(width, rng=0).random_base2(int(np.ceil(np.log2(count))))
    return ndtri(points.T + 2.0**-31)


def _side_by_side(z: np.ndarray, size: int) -> np.ndarray:
    """From a column for each cluster to a column for each of its members."""
    return z.reshape(size, -1, z.shape[1]).transpose(1, 2, 0).reshape(len(z) // size, -1)


class Selection:
    """A design's sampling scheme, over its population."""

    def __init__(self, population: Population) -> None:
        self.population, self.design = population, population.design
        self.deciding = population.rows["exits"].stop  # the scores that decide how long a spell is

    def entry(self, z: np.ndarray, duration: np.ndarray) -> np.ndarray | None:
        """When each person comes under observation; None in a flow sample."""
        design, scores = self.design, z[self.population.rows["entry"]]
        if design.sampling is not None:
            return ndtr(scores[0]) * np.minimum(duration, design.sampling.window)
        if design.entry is None:
            return None
        entry = at_scores(design.entry, scores[0])
        return entry if design.grouping is None else design.grouping.first_seen(entry)

    def weigh(self, w: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Candidates made from the standard scores w, and their weights in the sampled population."""
        if self.design.sampling is not None:
            return self._weigh_stock(self.tilt, w)
        if self.design.entry is None:
            return w, np.ones(w.shape[1])
        duration, size = self.population.lives(w).duration, self.population.size
        return w, (duration > self.entry(w, duration)).reshape(-1, size).all(axis=1).repeat(size).astype(
            float
        )

    def draw(self, rng: np.random.Generator, people: int, first: int) -> np.ndarray:
        """The scores of a random sample, in whole clusters."""
        population = self.population
        if self.design.sampling is None and self.design.entry is None:
            return population.draw_scores(rng, people, first)
        lottery = np.random.default_rng(rng.integers(2**63))
        kept, found, tried = [], 0, 0
        while found < people:
            wanted = min(1.2 * (people - found) * (tried + 2) / (found + 1) + 32, BATCH / population.width)
            count = population.size * int(np.ceil(wanted / population.size))
            z, weights = self.weigh(population.draw_scores(rng, count, first + tried))
            # Rounding at random keeps a candidate weight / bound times on average, even one above the bound.
            copies = (weights / self.bound + lottery.random(count)).astype(int)
            kept.append(z.repeat(np.minimum(copies, people), axis=1))
            found, tried = found + kept[-1].shape[1], tried + count
            if found < min(people, RAREST * tried - 20 * population.size):
                raise InputError(
                    f"Fewer than 1 in {1 / RAREST:,.0f} spells or clusters last long enough to be sampled. "
                    "Use earlier entry, a shorter inflow window or smaller clusters."
                )
        return np.hstack(kept)[:, :people]

    def nodes(self, count: int, whole_clusters: bool = True) -> tuple[np.ndarray, np.ndarray]:
        """At least `count` or so people whose scores and weights are a quadrature rule for those sampled.

        A cluster is one node, so clusters get more people, and so does a scheme that turns many away.
        """
        size = self.population.size if whole_clusters else 1
        units = max(count * min(size, 4) // size, 64)
        z, weights = self._even_candidates(units, size)
        if (kept := np.count_nonzero(weights) / len(weights)) < 0.75:
            z, weights = self._even_candidates(int(units / max(kept, 1 / 8)), size)
        if np.count_nonzero(weights) < size * min(256, units / 2):
            raise InputError(
                "Too few spells or clusters last until entry to compute a limit or a censored share. "
                "Use earlier entry or smaller clusters."
            )
        return z[:, weights > 0], weights[weights > 0] / weights.max()

    def draw_later(self, rng: np.random.Generator, spell: int, people: np.ndarray) -> np.ndarray:
        """Random scores for the next spell of these people."""
        return rng.standard_normal((self.population.width, len(people)))

    def later_nodes(self, count: int) -> Callable[[int, np.ndarray], np.ndarray]:
        """Scores for the next spell of some of `count` nodes: at first, more Sobol' coordinates."""
        width, size, rng = self.population.width, self.population.size, np.random.default_rng(0)

        def scores(spell: int, people: np.ndarray) -> np.ndarray:
            if spell > 3:
                return self.draw_later(rng, spell, people)
            further = even_scores((spell + 1) * width * size, count // size)[-width * size :]
            return _side_by_side(further, size)[:, people]

        return scores

    def _even_candidates(self, units: int, size: int) -> tuple[np.ndarray, np.ndarray]:
        width = self.population.width
        check_capacity("covariate values", units * size * width, "Use fewer nodes.")
        z = _side_by_side(even_scores(width * size, units), size)
        return self.weigh(self.population.share(z) if size > 1 else z)

    @cached_property
    def tilt(self) -> Tilt:
        """A tilt with about the stock's mean and spread of scores, found in a few rounds."""
        w = self._trial_scores(2**12)
        tilt = Tilt(np.zeros((self.deciding, 1)), np.full((self.deciding, 1), 1 + 1 / self.deciding))
        for _ in range(4):
            z, weights = self._weigh_stock(tilt, w)
            centre = np.average(z[: self.deciding], axis=1, weights=weights, keepdims=True)
            variance = np.average((z[: self.deciding] - centre) ** 2, axis=1, weights=weights, keepdims=True)
            tilt = Tilt(centre, np.sqrt(np.maximum(variance, 0.8)))
        return tilt

    @cached_property
    def bound(self) -> float:
        """The weight at which a candidate is certain to be kept."""
        return 1.0 if self.design.sampling is None else 1.2 * self.weigh(self._trial_scores(2**15))[1].max()

    def require_finite_mean(self) -> None:
        """Refuse a population with no finite E[T]: in every direction, T must lose to the normal density."""
        axes = np.eye(self.deciding)
        pairs = [a * s + b * t for a, b in combinations(axes[-12:], 2) for s, t in product((1, -1), repeat=2)]
        up, down = np.split(self._durations(np.hstack([axes, -axes])).clip(max=1e300), 2)
        steepest = np.sign(up - down)
        rays = np.array([*axes, *-axes, *pairs, steepest + axes[-1] / 2]).T
        radii = np.arange(31.0)
        z = (rays / np.linalg.norm(rays, axis=0))[:, :, None] * radii
        with np.errstate(divide="ignore", invalid="ignore"):
            log_mass = (
                np.log(self._durations(z.reshape(self.deciding, -1))).reshape(z.shape[1:]) - radii**2 / 2
            )
            peak = np.maximum.accumulate(log_mass, axis=1)
            faded = (log_mass < peak - 9) & (peak < np.inf) & (radii >= 10)
        if not faded.any(axis=1).all():
            raise InputError(
                "This model has no steady state: its mean duration is infinite, or all but so. (A Weibull "
                "hazard with gamma frailty needs a variance below its shape.) Give the inflow a finite "
                "length, as in Stock(window=10)."
            )

    def _durations(self, deciding: np.ndarray) -> np.ndarray:
        z = np.zeros((self.population.width, deciding.shape[1]))
        z[: self.deciding] = deciding
        with np.errstate(all="ignore"):
            return self.population.lives(z).duration

    def _trial_scores(self, count: int) -> np.ndarray:
        width = self.population.width
        return np.random.default_rng(0).standard_normal((width, min(count, 4 * BATCH // width)))

    def _weigh_stock(self, tilt: Tilt, w: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        assert self.design.sampling is not None
        z, weights = tilt.apply(w)
        exposure = np.minimum(self.population.lives(z).duration, self.design.sampling.window)
        # A duration that overflows in a steady state lies so far out that its share of the stock is nil.
        return z, weights * np.where(np.isfinite(exposure), exposure, 0.0)
