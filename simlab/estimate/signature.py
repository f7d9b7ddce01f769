"""A few totals that tell one sample from another, so that likelihoods of different data are not compared."""

import numpy as np

from simlab.data.spells import Spells


def signature(spells: Spells) -> tuple[float, float]:
    """The total time at risk and the sum of the exit times.

    Neither changes when rows are reordered, split into episodes or merged by weights.
    """
    at_risk = spells.time if spells.entry is None else spells.time - spells.entry
    exits = spells.event if spells.weights is None else spells.weights * spells.event
    total = np.add.reduce(at_risk) if spells.weights is None else at_risk @ spells.weights
    return float(total), float(spells.time.dot(exits.astype(float)))
