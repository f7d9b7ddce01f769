"""Time seen coarsely: in common periods, or at each person's own visits.

An exit, a change in a covariate and a start of treatment are noticed at the next edge. Follow-up ends at the
last edge that it reaches, and an exit after that edge is never seen.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr

from simlab.errors import InputError, check_positive
from simlab.models.baselines import checked_cuts

SLACK = 1e-12  # so that 0.3 counts as three whole periods of 0.1


@dataclass(frozen=True)
class Periods:
    """Periods of one `width`, or between `edges` of which the last ends follow-up. Entry waits for one."""

    width: float | None = None
    edges: Sequence[float] | None = None

    def __post_init__(self) -> None:
        if (self.width is None) == (self.edges is None):
            raise InputError("Periods need either a width or edges.")
        if self.width is not None:
            check_positive(width=self.width)
        else:
            edges = checked_cuts(np.trim_zeros(np.array(self.edges, dtype=float), "f"), "edges").tolist()
            if not edges:
                raise InputError("Periods need an edge above zero.")
            object.__setattr__(self, "edges", (0.0, *edges))

    def first_seen(self, entry: np.ndarray) -> np.ndarray:
        """When observation begins for someone who arrives at `entry`."""
        return self.noticed(entry, 0.0)

    def noticed(self, t: np.ndarray, origin: np.ndarray | float) -> np.ndarray:
        """The time of the first edge at or after t."""
        return origin + self.edge(self.next_edge(t - origin))

    def origin(self, entry: np.ndarray, z: np.ndarray) -> np.ndarray:
        """The time of each person's edge 0."""
        return np.zeros(len(z))

    def edge(self, k: np.ndarray) -> np.ndarray:
        """How long after the origin edge k comes."""
        if self.edges is None:
            return k * self.width
        return np.append(self.edges, np.inf).take(np.asarray(k, dtype=int), mode="clip")

    @np.errstate(over="ignore")
    def next_edge(self, t: np.ndarray) -> np.ndarray:
        """The number of the first edge at or after t."""
        t = t * (1 - SLACK)
        return np.ceil(t / self.width) if self.edges is None else np.searchsorted(self.edges, t)

    def last_edge(self, t: np.ndarray) -> np.ndarray:
        """The number of the last edge at or before t."""
        t = t * (1 + SLACK)
        return np.floor(t / self.width) if self.edges is None else np.searchsorted(self.edges, t, "right") - 1


@dataclass(frozen=True, init=False)
class Visits(Periods):
    """Each person is seen `every` so long, from a random first visit on: interval-censored durations."""

    def __init__(self, every: float) -> None:
        super().__init__(width=every)

    def first_seen(self, entry: np.ndarray) -> np.ndarray:
        """At once."""
        return entry

    def origin(self, entry: np.ndarray, z: np.ndarray) -> np.ndarray:
        """One gap before the first visit."""
        return entry - ndtr(z) * self.width
