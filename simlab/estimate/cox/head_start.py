"""A start close to the maximum of a large sample's partial likelihood.

Most of an evaluation goes to the information matrix, and a small part of the sample estimates that well.
So fit a pilot sample first, and from its estimate take steps

    β ← β + I⁻¹ score,

with the whole sample's score and the pilot's information I, scaled up. Each gains about two digits. Newton's
method then starts where these end, and alone decides whether there is a maximum and where.
"""

import numpy as np

from simlab.data.spells import Spells
from simlab.estimate.cox.partial_likelihood import PartialLikelihood
from simlab.estimate.newton import SETTLED, maximize

LARGE = 250_000  # rows; with fewer, the pilot repays its cost only where covariates are many
ONE_IN = 17  # a prime, so that a pattern in the order of the rows is unlikely to keep step with it


@np.errstate(all="ignore")
def head_start(spells: Spells, ties: str, likelihood: PartialLikelihood) -> np.ndarray | None:
    """A start for γ, or None if the pilot gives no estimate."""
    pilot = _pilot_sample(spells)
    if not spells.names or np.count_nonzero(pilot.event) < 100 * len(spells.names):
        return None
    small = PartialLikelihood(pilot, ties)
    found = maximize(small, np.zeros(len(spells.names)), max_iterations=15)
    if not found.converged:
        return None
    ratio = small.unit / likelihood.unit  # the two standardise the covariates differently
    inverse = found.covariance * np.outer(ratio, ratio) * pilot.exits / spells.exits
    gamma, last_size = found.theta * ratio, 1.0
    while True:
        step = inverse @ likelihood.score(gamma)
        size = abs(step).max()
        if not 0 < size < last_size / 3:  # the pilot misleads, as it does about a rare dummy
            return gamma if last_size < 1 else None
        gamma += step
        if size * size / last_size < SETTLED / 2 and last_size < 1:  # that is about the next step's size
            return gamma
        last_size = size


def _pilot_sample(spells: Spells) -> Spells:
    """Evenly spaced rows; or whole strata, if these are so many that thinning them would leave no rivals."""
    if spells.strata is None or spells.strata.max() < len(spells) / 1000:
        return spells.take(np.arange(0, len(spells), ONE_IN))
    return spells.take(np.flatnonzero(spells.strata % ONE_IN == 0))
