"""The one likelihood.

A unit (a spell, or a cluster of spells) has D_k exits of kind k and integrated hazard H_k, both before
frailty. It contributes

    Σ log hazards at its exits  +  L,    L = log E[∏ V_k^D_k exp(-V_k H_k)].

PH, MPH, shared frailty, dependent competing risks and timing of events differ only in their hazards
(`hazard`), in the distribution of V (`mixing`) and in what makes a unit (`units`). The parameter vector
holds each hazard's parameters in turn, and then the frailty's.
"""

from collections.abc import Callable, Sequence
from functools import cached_property
from itertools import accumulate, pairwise
from typing import NamedTuple

import numpy as np

from simlab.estimate.gram import add_gram
from simlab.estimate.likelihood.hazard import Hazard
from simlab.estimate.likelihood.mixing import Mixing, Moments, NoMixing, Points, bounded_exp
from simlab.estimate.newton import Derivatives


class Outlook(NamedTuple):
    """What the search for mass points needs to know about a fit."""

    exits: np.ndarray  # (hazards, units)
    h: np.ndarray  # (hazards, units)
    weights: np.ndarray  # of the likelihood's terms
    ratios: Callable[[np.ndarray], np.ndarray]  # log V (hazards, points) to L(V) / L, (points, terms)


class Likelihood:
    """The hazards, over units with these weights. A negative weight divides by the unit's likelihood."""

    def __init__(self, hazards: Sequence[Hazard], weights: np.ndarray) -> None:
        self.hazards, self.weights = hazards, weights
        edges = [0, *accumulate(hazard.size for hazard in hazards)]
        self.parts = [slice(*pair) for pair in pairwise(edges)]
        self.size = edges[-1]
        self.slopes = [-hazard.by_row(weights) for hazard in hazards]  # ∂L/∂H by row, without frailty

    @cached_property
    def exits(self) -> np.ndarray:
        """D, (hazards, units)."""
        return np.array([hazard.exits() for hazard in self.hazards])

    def start(self) -> np.ndarray:
        """No covariate effects, and the level at which the exits expected equal those seen."""
        theta = np.zeros(self.size)
        for hazard, part, slope in zip(self.hazards, self.parts, self.slopes, strict=True):
            theta[part][hazard.slopes :] = hazard.family.start
            hazard.expose(theta[part])
            theta[part.start] = np.log(-hazard.exit_z[0] / (hazard.risk * hazard.integral[0]).dot(slope))
        return theta

    def __call__(self, mixing: Mixing, theta: np.ndarray) -> Derivatives:
        """The log-likelihood, score and Hessian."""
        if isinstance(mixing, NoMixing) and len(self.hazards) == 1:
            self.hazards[0].expose(theta)
            score, hessian = np.empty(self.size), np.zeros((self.size, self.size))
            value = self.hazards[0].add_derivatives(self.slopes[0], score, hessian, 0)
            return value + hessian.item(0), score, hessian  # the curvature in the level is -Σ H
        gradients = self.expose(theta)
        moments = mixing.moments(theta[self.size :], self.exits, first_lines(gradients))
        value, score, hessian = self.chain_rule(gradients, moments, self.weights)
        return value + float(self.weights.dot(moments.value)), score, hessian

    def expose(self, theta: np.ndarray) -> list[np.ndarray]:
        """∇H of each hazard, (parameters, units). Its first line is H, a multiple of exp(level)."""
        gradients = []
        for hazard, part in zip(self.hazards, self.parts, strict=True):
            hazard.expose(theta[part])
            gradients.append(hazard.by_unit(hazard.gradient()))
        return gradients

    def chain_rule(self, gradients: list[np.ndarray], moments: Moments, weights: np.ndarray) -> Derivatives:
        """The exits' log hazards, and the score and Hessian of these plus the weighted sum of L."""
        count, phi = len(self.hazards), slice(self.size, None)
        size = self.size + len(moments.slope) - count
        value, score, hessian = 0.0, np.empty(size), np.zeros((size, size))
        for k, (hazard, part) in enumerate(zip(self.hazards, self.parts, strict=True)):
            slope, curvature = hazard.by_row(weights * moments.slope[k]), moments.curvature[k]
            value += hazard.add_derivatives(slope, score, hessian, part.start)
            for j in range(k + 1):
                add_gram(
                    hessian,
                    part.start,
                    self.parts[j].start,
                    gradients[k],
                    weights * curvature[j],
                    gradients[j],
                )
            add_gram(hessian, part.start, self.size, gradients[k], weights, curvature[count:])
        score[phi] = moments.slope[count:].dot(weights)
        hessian[phi, phi] = moments.own(weights)
        return value, score, hessian

    def scores(self, theta: np.ndarray) -> np.ndarray:
        """Each unit's score without frailty, (parameters, units), for robust errors."""
        self.expose(theta)
        return np.vstack(
            [hazard.scores(slope) for hazard, slope in zip(self.hazards, self.slopes, strict=True)]
        )

    def outlook(self, mixing: Points, theta: np.ndarray) -> Outlook:
        """How each unit's likelihood would change if its frailty were some other point."""
        h = first_lines(self.expose(theta)).copy()
        value = mixing.moments(theta[self.size :], self.exits, h).value

        def ratios(log_v: np.ndarray) -> np.ndarray:
            return bounded_exp(mixing.given(log_v, self.exits, h) - value)

        return Outlook(self.exits, h, self.weights, ratios)


def first_lines(gradients: list[np.ndarray]) -> np.ndarray:
    """H, (hazards, units), from the hazards' gradients."""
    return gradients[0][:1] if len(gradients) == 1 else np.array([gradient[0] for gradient in gradients])
