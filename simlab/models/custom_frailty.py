"""A frailty from any scipy distribution, to see what a wrong mixing distribution does to a fit."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtri

from simlab.models.frailty import MassPoints
from simlab.models.scores import REACH, Distribution, at_scores, check_distribution


@dataclass(frozen=True)
class CustomFrailty:
    """V, or with `log` its logarithm, has this distribution. As with mass points, V is not rescaled.

    >>> from scipy import stats
    >>> round(CustomFrailty(stats.uniform(0, 2)).parameters()["variance"], 6)
    0.333333
    """

    distribution: Distribution
    log: bool = False

    def __post_init__(self) -> None:
        check_distribution("A frailty", self.distribution, lowest=-np.inf if self.log else 0)

    def __getstate__(self) -> dict[str, object]:
        return {"distribution": self.distribution, "log": self.log}

    @property
    def mean(self) -> float:
        """E[V]."""
        return float(self._nodes.mean)

    def quantile(self, p: ArrayLike) -> np.ndarray:
        return self.at_scores(ndtri(np.ravel(p)).clip(-REACH, REACH)).reshape(np.shape(p))

    def at_scores(self, z: np.ndarray) -> np.ndarray:
        """V at these normal scores."""
        values = at_scores(self.distribution, z)
        return np.exp(values) if self.log else values

    def log_moment(self, h: ArrayLike, exits: int = 0) -> np.ndarray:
        rows = np.array_split(np.ravel(h), 1 + np.size(h) // 4096)  # each value meets every node
        return np.concatenate([self._nodes.log_moment(row, exits) for row in rows]).reshape(np.shape(h))

    def parameters(self) -> dict[str, float]:
        return self._nodes.parameters()

    @cached_property
    def _nodes(self) -> MassPoints:
        """The midpoint rule over the score."""
        z = (np.arange(-256, 256) + 0.5) / 32
        density = np.exp(-z * z / 2)
        return MassPoints(self.at_scores(z).tolist(), density / density.sum())
