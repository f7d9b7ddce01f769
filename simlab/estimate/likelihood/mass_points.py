"""The search for mass points (Heckman and Singer 1984).

The likelihood of a mixture has many local maxima, so points are added one at a time. Moving a little mass
to a new point v changes the log-likelihood at the rate

    Σ_units (L_unit(v) / L_unit - 1),

the directional derivative. Where that is nowhere positive, no further point can help (Lindsay 1983).
Each round climbs from a few places where it is large, keeps the best, and then drops points that have
vanished and merges those that have met. Nothing here is random.

An information criterion stops the search at the first point that does not pay its way. The likelihood
alone may never stop it: a Weibull baseline can turn into a spike, with a point for every spell.
"""

from functools import partial
from itertools import pairwise
from math import hypot, log
from typing import NamedTuple

import numpy as np

from simlab.capacity import LIMITS, check_capacity
from simlab.errors import InputError, check_choice
from simlab.estimate.likelihood.likelihood import Likelihood, Outlook
from simlab.estimate.likelihood.mixing import Points
from simlab.estimate.newton import Optimum, maximize, unbounded

CRITERIA = {"aic": "AIC", "bic": "BIC", "hq": "Hannan-Quinn", "likelihood": "the likelihood"}
TRIES = 4  # starting places for each new point
_UNBOUNDED = "beyond that it rises only by steepening the baseline and inflating every coefficient"


class Step(NamedTuple):
    """The best fit found with this many points. Smaller criteria are better."""

    points: int
    loglik: float
    aic: float
    bic: float
    hq: float


def check_points(points: int | str) -> None:
    """Refuse what is neither a number of points nor a criterion."""
    if isinstance(points, str):
        check_choice("criterion for the number of points", points, CRITERIA)
    elif points != int(points) or points < 1:
        raise InputError(f"points must be a whole number from 1 up, or one of {', '.join(CRITERIA)}.")
    else:
        check_capacity("mass points", points)


class Search:
    """The search from a fit without frailty. Levels stay as fitted there, since the points carry them."""

    def __init__(self, likelihood: Likelihood, plain: Optimum, bounds: np.ndarray, units: float) -> None:
        self.likelihood, self.mixing, self.units = likelihood, Points(len(likelihood.hazards)), units
        self.bounds = bounds.copy()
        for part in likelihood.parts:
            self.bounds[:, part.start] = plain.theta[part.start]
        self.found = {1: plain._replace(theta=np.append(plain.theta, np.zeros(self.mixing.hazards + 1)))}

    def run(self, points: int | str) -> tuple[Optimum, str]:
        """The fit with this many points or the best by this criterion, and how the search ended."""
        most = LIMITS["mass points"] if isinstance(points, str) else points
        chosen = f"chosen by {CRITERIA[points]}" if isinstance(points, str) else "as asked"
        best = self.found[1]
        for _ in range(2 * most):  # a round may replace a point and add none
            if max(self.found) >= most:
                return best, chosen
            better = self._add_point(best)
            if better is None or better.loglik < best.loglik + (0.01 if isinstance(points, str) else 1e-3):
                break
            best, count = better, self._lines(better.theta).shape[1]
            self.found = {m: fit for m, fit in self.found.items() if m < count} | {count: best}
            if points in ("aic", "bic", "hq") and self._best_by(str(points)) < count:
                break
            if (
                points == "likelihood"
                and self._size(best) > 2 * self._size(self.found[self._best_by("bic")]) + 1
            ):
                return self._plateau(), "where the likelihood came nearest to levelling off; " + _UNBOUNDED
        if points in ("aic", "bic", "hq"):
            return self.found[self._best_by(str(points))], chosen
        return best, chosen if isinstance(points, str) else "since further ones vanish or merge with these"

    def path(self) -> tuple[Step, ...]:
        """The fits so far."""
        penalties = 2, log(self.units), 2 * log(log(max(self.units, 16)))
        return tuple(
            Step(
                m,
                fit.loglik,
                *(-2 * fit.loglik + each * (len(fit.theta) - self.mixing.hazards - 1) for each in penalties),
            )
            for m, fit in self.found.items()
        )

    def polish(self, fit: Optimum) -> tuple[Optimum, np.ndarray]:
        """The exact maximum, and a mask of the points' parameters that have run to infinity.

        A point far out has next to no information, which leaves the other standard errors as they would be
        with that point held. So only a coefficient or a shape that runs along with it spoils the fit.
        """
        fit = maximize(partial(self.likelihood, self.mixing), fit.theta, self._bounds(fit.theta))
        infinite = np.isin(np.arange(len(fit.theta)), fit.adrift)
        return fit._replace(adrift=tuple(j for j in fit.adrift if j < self.likelihood.size)), self._lines(
            infinite
        )

    def _best_by(self, criterion: str) -> int:
        return min(self.path(), key=lambda step: getattr(step, criterion)).points

    def _size(self, fit: Optimum) -> float:
        """The length of the vector of coefficients and baseline shapes."""
        return hypot(*(value for part in self.likelihood.parts for value in fit.theta[part][1:]))

    def _plateau(self) -> Optimum:
        """The fit from which one more point gained least."""
        steps = pairwise(self.found.values())
        return min(steps, key=lambda pair: pair[1].loglik - pair[0].loglik)[0]

    def _lines(self, theta: np.ndarray) -> np.ndarray:
        """A line of log V for each hazard, and the line of log masses."""
        return theta[self.likelihood.size :].reshape(self.mixing.hazards + 1, -1)

    def _with_points(self, theta: np.ndarray, log_v: np.ndarray, masses: np.ndarray) -> np.ndarray:
        return np.concatenate([theta[: self.likelihood.size], log_v.ravel(), np.log(masses)])

    def _bounds(self, theta: np.ndarray) -> np.ndarray:
        """Masses count only relative to each other, so the largest is held."""
        bounds = np.hstack([self.bounds, unbounded(len(theta) - self.likelihood.size)])
        log_masses = self._lines(theta)[-1]
        bounds[:, np.argmax(log_masses) - len(log_masses)] = log_masses.max()
        return bounds

    def _climb(self, theta: np.ndarray, tolerance: float) -> Optimum:
        objective = partial(self.likelihood, self.mixing)
        return maximize(objective, theta, self._bounds(theta), tolerance=tolerance, max_iterations=100)

    def _add_point(self, fit: Optimum) -> Optimum | None:
        tries = [self._climb(start, 2e-3) for start in self._starts(fit.theta)]
        best = max((each for each in tries if each.settled), key=lambda each: each.loglik, default=None)
        while best is not None:
            best = self._climb(best.theta, 1e-5)
            tidy = self._tidy(best.theta)
            if len(tidy) == len(best.theta):
                return best if best.settled else None
            best = best._replace(theta=tidy)
        return None

    def _starts(self, theta: np.ndarray) -> list[np.ndarray]:
        log_v, masses = self.mixing.split(theta[self.likelihood.size :])
        outlook = self.likelihood.outlook(self.mixing, theta)
        starts = [
            self._with_points(theta, np.column_stack([log_v, place]), np.append(masses * (1 - mass), mass))
            for place, mass in _promising_places(outlook, log_v)
        ]
        # The derivative holds the baseline still, so it can miss a point that should split.
        if len(starts) < TRIES:
            m = np.argmax(masses)
            log_v, masses = np.column_stack([log_v, log_v[:, m] + 1]), np.append(masses, masses[m] / 2)
            log_v[:, m] -= 1
            masses[m] /= 2
            starts.append(self._with_points(theta, log_v, masses))
        return starts

    def _tidy(self, theta: np.ndarray) -> np.ndarray:
        """The parameters with one vanished point dropped, or one pair merged; unchanged if there is none."""
        log_v, masses = self.mixing.split(theta[self.likelihood.size :])
        h = self.likelihood.outlook(self.mixing, theta).h
        # Values too small to cause any exit are all alike.
        places = np.log(np.exp(log_v) + 0.1 / h.sum(axis=1, keepdims=True))
        gaps = abs(places[:, :, None] - places[:, None]).max(axis=0) + np.diag(np.full(len(masses), np.inf))
        gone, kept = np.unravel_index(np.argmin(gaps), gaps.shape)
        if masses.min() * self.units < 0.01:
            gone = np.argmin(masses)
        elif gaps[gone, kept] < 0.03:
            masses[kept] += masses[gone]
        else:
            return theta
        return self._with_points(theta, np.delete(log_v, gone, axis=1), np.delete(masses, gone))


def _promising_places(outlook: Outlook, log_v: np.ndarray) -> list[tuple[np.ndarray, float]]:
    """Well separated places with a positive directional derivative, each with a mass to start from.

    The steepest place often suits just one unit. Places are therefore ranked by the gain that a quadratic
    in the new mass promises once the old points have moved to make room, which takes from its curvature
    the part that moving them can imitate.
    """
    grid, weights, root = _grid(outlook, log_v), outlook.weights, np.sqrt(abs(outlook.weights))
    nudged = [log_v + 0.01 * direction[:, None] for direction in np.eye(len(log_v))]
    moves = (outlook.ratios(np.hstack([log_v, *nudged])) - 1) * root
    lengths, axes = np.linalg.eigh(moves @ moves.T)
    real = lengths > 1e-10 * lengths.max()
    basis = (axes[:, real] / np.sqrt(lengths[real])).T @ moves * root

    slope, bend = np.empty((2, grid.shape[1]))
    chunk = max(1, 50_000 // len(weights))
    for start in range(0, grid.shape[1], chunk):
        some = slice(start, start + chunk)
        excess = outlook.ratios(grid[:, some]) - 1
        slope[some] = excess @ weights
        bend[some] = excess**2 @ abs(weights) - np.square(excess @ basis.T).sum(axis=1)
    mass = np.clip(slope / np.maximum(bend, 1e-12), 0.0, 0.2)
    gain, least = mass * (slope - mass * bend / 2), min(1 / weights.clip(0).sum(), 0.1)
    open_places, chosen = slope > 1e-3, []
    for score in [gain] * (TRIES - 1) + [slope]:
        if open_places.any():
            j = np.flatnonzero(open_places)[np.argmax(score[open_places])]
            chosen.append((grid[:, j], max(mass[j], least)))
            open_places &= abs(grid - grid[:, j, None]).max(axis=0) > 1.2
    return chosen


def _grid(outlook: Outlook, log_v: np.ndarray) -> np.ndarray:
    """Places for log V, (hazards, places): an even spread over its range, and some units' own best values."""
    exits, h = outlook.exits, np.maximum(outlook.h, 1e-300)
    best = np.log(np.maximum(exits, 0.1) / h)
    low = np.minimum(-np.log(h.max(axis=1)), log_v.mean(axis=1) - 3)
    high = np.array([line[seen > 0].max(initial=-np.inf) for line, seen in zip(best, exits, strict=True)])
    high = np.maximum(high, log_v.max(axis=1) + 1)
    hazards = len(h)
    count = 40 if hazards == 1 else 150 * hazards
    # Multiples of these irrational numbers fill a cube evenly, in any dimension (Roberts' sequence).
    root = np.roots([1, *[0] * (hazards - 1), -1, -1]).real.max()
    cube = np.outer(root ** -np.arange(1.0, hazards + 1), np.arange(count)) % 1
    grid = low[:, None] + (high - low)[:, None] * cube
    if exits.max() < 10:
        return grid
    large = np.argsort(-exits.sum(axis=0), kind="stable")[:100]  # their likelihoods are too narrow for a grid
    return np.hstack([grid, np.clip(best[:, large], low[:, None], high[:, None])])
