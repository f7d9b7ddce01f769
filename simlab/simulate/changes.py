"""Covariates that change during a spell. Each change adds jumps to the covariate's value at time 0.

A change says which covariates it moves (`names`) and how many scores a person needs (`width`). From scores
of shape (width, people), `jumps` gives the times, as (jumps, people) with inf for none, and the sizes.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import ndtr

from simlab.errors import InputError, check_positive
from simlab.models.scores import Distribution, at_scores, check_distribution, unit_exponential

Jumps = tuple[np.ndarray, dict[str, Any]]


@dataclass(frozen=True)
class _OneCovariate:
    name: str

    @property
    def names(self) -> tuple[str, ...]:
        return (self.name,)


@dataclass(frozen=True)
class Jump(_OneCovariate):
    """The covariate changes once, by `by`, at the time `at`. Each is a number or a distribution."""

    at: Distribution
    by: Distribution = 1.0
    width = 2

    def __post_init__(self) -> None:
        check_distribution("The time of a jump", self.at, lowest=0)
        check_distribution("The size of a jump", self.by)

    def jumps(self, z: np.ndarray) -> Jumps:
        return at_scores(self.at, z[:1]), {self.name: at_scores(self.by, z[1:])}


@dataclass(frozen=True, eq=False)
class Steps(_OneCovariate):
    """A given step path: from `times[j]` on, the covariate stands `values[j]` above its value at time 0.

    With a row for each of several paths, every person draws one. Pad shorter rows with times of inf.
    """

    times: Any
    values: Any
    width = 1

    def __post_init__(self) -> None:
        try:
            times, values = np.broadcast_arrays(*np.atleast_2d(self.times, self.values))
        except ValueError:
            raise InputError("Steps need one value for each time, and rows of the same length.") from None
        rising = (times >= 0).all() and (times[:, 1:] >= times[:, :-1]).all()
        if times.ndim > 2 or not (times.size and rising and np.isfinite(values).all()):
            raise InputError("Steps need times that rise from 0 or later, and a finite value for each.")
        object.__setattr__(self, "times", times.astype(float))
        object.__setattr__(self, "values", values.astype(float))

    def jumps(self, z: np.ndarray) -> Jumps:
        path = np.minimum(ndtr(z[0]) * len(self.times), len(self.times) - 1).astype(int)
        return self.times[path].T, {self.name: np.diff(self.values[path], prepend=0).T}


@dataclass(frozen=True)
class RandomWalk:
    """At the ticks of one Poisson clock with mean `gap`, each named covariate takes its own N(0, sd²) step.

    The clock stops at `until`, so set that to the longest follow-up.
    """

    names: Sequence[str]
    gap: float
    until: float
    sd: float = 1.0

    def __post_init__(self) -> None:
        object.__setattr__(self, "names", (self.names,) if isinstance(self.names, str) else tuple(self.names))
        check_positive(gap=self.gap, until=self.until, sd=self.sd)
        if self.until > 1000 * self.gap:
            raise InputError(
                "A random walk may take 1,000 steps on average. Widen its gap or stop it sooner."
            )

    @property
    def width(self) -> int:
        expected = self.until / self.gap
        ticks = int(expected + 7 * np.sqrt(expected) + 8)  # a Poisson count passes this once in 10^11 times
        return ticks * (1 + len(self.names))

    def jumps(self, z: np.ndarray) -> Jumps:
        gaps, *steps = z.reshape(-1, 1 + len(self.names), z.shape[1]).swapaxes(0, 1)
        times = self.gap * unit_exponential(gaps).cumsum(axis=0)
        times[times > self.until] = np.inf
        used = max(1, np.isfinite(times).any(axis=1).sum())
        return times[:used], {
            name: self.sd * step[:used] for name, step in zip(self.names, steps, strict=True)
        }


@dataclass(frozen=True)
class Foresight(_OneCovariate):
    """A covariate that anticipates the exit: for a `share` of people it rises by 1, `lead` before it.

    The exit causes the change, so the covariate cannot have a coefficient. A fit finds one all the same.
    """

    lead: Distribution
    share: float = 1.0
    width = 2

    def __post_init__(self) -> None:
        check_distribution("The lead of a foresight", self.lead, lowest=0)
        if not 0 <= self.share <= 1:
            raise InputError(f"The share with foresight must lie between 0 and 1, not {self.share}.")

    def jumps_before(self, duration: np.ndarray, z: np.ndarray) -> Jumps:
        times = np.maximum(duration - at_scores(self.lead, z[:1]), 0)
        return np.where(ndtr(z[1:]) < self.share, times, np.inf), {self.name: 1.0}


Change = Jump | Steps | RandomWalk | Foresight
