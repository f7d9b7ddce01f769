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
from typing import NamedTuple

import numpy as np

from simlab.compiled import ONES, kernel
from simlab.estimate.gram import gram
from simlab.estimate.likelihood.hazard import Exposure, Hazard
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
        self.hazards, self.weights, self.size = hazards, weights, 0
        self.parts: list[slice] = []  # where each hazard's parameters are
        for hazard in hazards:
            self.parts.append(slice(self.size, self.size + hazard.size))
            self.size += hazard.size
        self.slopes = [-hazard.by_row(weights) for hazard in hazards]  # ∂L/∂H by row, without frailty

    @cached_property
    def exits(self) -> np.ndarray:
        """D, (hazards, units)."""
        return np.array([hazard.exits() for hazard in self.hazards])

    def blocks(self) -> Sequence["Likelihood"]:
        """The likelihoods of which this is the sum: see `blockwise`."""
        return [self]

    def start(self) -> np.ndarray:
        """No covariate effects, and the level at which the exits expected equal those seen."""
        theta: list[float] = []
        for hazard, (seen, expected) in zip(self.hazards, self.seen_and_expected(), strict=True):
            theta += [np.log(seen / expected), *[0.0] * (hazard.slopes - 1), *hazard.family.start]
        return np.array(theta)

    def seen_and_expected(self) -> list[tuple[float, float]]:
        """Each hazard's exits, and those expected at level 0."""
        pairs = zip(self.hazards, self.slopes, strict=True)
        return [(hazard.exit_z[0], -hazard.starting_hazard().dot(slope)) for hazard, slope in pairs]

    def __call__(self, mixing: Mixing, theta: np.ndarray) -> Derivatives:
        """The log-likelihood, score and Hessian."""
        if isinstance(mixing, NoMixing) and len(self.hazards) == 1:
            hazard, score, hessian = self.hazards[0], np.empty(self.size), np.zeros((self.size, self.size))
            at = hazard.expose(theta, gradient=False)
            value = hazard.add_derivatives(at, self.slopes[0], score, hessian, 0)
            return value + hessian.item(0), score, hessian  # the curvature in the level is -Σ H
        exposures, gradients, h = self.expose(theta)
        moments = mixing.moments(theta[self.size :], self.exits, h)
        value, score, hessian = self.chain_rule(exposures, gradients, moments, self.weights)
        return value + float(moments.value.dot(self.weights)), score, hessian

    def expose(self, theta: np.ndarray) -> tuple[list[Exposure], list[np.ndarray], np.ndarray]:
        """Each hazard's rows; its ∇H, (parameters, units); and H, (hazards, units)."""
        exposures, gradients = [], []
        for hazard, part in zip(self.hazards, self.parts, strict=True):
            exposures.append(at := hazard.expose(theta[part]))
            gradients.append(hazard.by_unit(at.gradient))
        h = gradients[0][:1] if len(gradients) == 1 else np.array([gradient[0] for gradient in gradients])
        return exposures, gradients, h

    def chain_rule(
        self, exposures: list[Exposure], gradients: list[np.ndarray], moments: Moments, weights: np.ndarray
    ) -> Derivatives:
        """The exits' log hazards, and the score and Hessian of these plus the weighted sum of L."""
        count, parts = len(self.hazards), self.parts
        size = self.size + len(moments.slope) - count
        value, score, hessian = 0.0, np.empty(size), np.zeros((size, size))
        for k, hazard in enumerate(self.hazards):
            slope, first = hazard.by_row(weights * moments.slope[k]), parts[k].start
            value += hazard.add_derivatives(exposures[k], slope, score, hessian, first)
            for j in range(k + 1):
                curvature = moments.curvature[k, j]
                _add_products(hessian, first, parts[j].start, gradients[k], weights, curvature, gradients[j])
            _add_products(
                hessian, first, self.size, gradients[k], weights, ONES, moments.curvature[k, count:]
            )
        score[self.size :] = moments.slope[count:].dot(weights)
        hessian[self.size :, self.size :] = moments.own(weights)
        return value, score, hessian

    def scores(self, theta: np.ndarray) -> np.ndarray:
        """Each unit's score without frailty, (parameters, units), for robust errors."""
        triples = zip(self.hazards, self.parts, self.slopes, strict=True)
        return np.vstack(
            [hazard.scores(hazard.expose(theta[part]), slope) for hazard, part, slope in triples]
        )

    def outlook(self, mixing: Points, theta: np.ndarray) -> Outlook:
        """How each unit's likelihood would change if its frailty were some other point."""
        h = self.expose(theta)[2].copy()  # a view would keep the whole gradient alive
        value = mixing.moments(theta[self.size :], self.exits, h).value

        def ratios(log_v: np.ndarray) -> np.ndarray:
            return bounded_exp(mixing.given(log_v, self.exits, h) - value)

        return Outlook(self.exits, h, self.weights, ratios)


@kernel
def _add_products(
    hessian: np.ndarray,
    row: int,
    column: int,
    a: np.ndarray,
    weights: np.ndarray,
    factor: np.ndarray,
    b: np.ndarray,
) -> None:
    """Add a · diag(weights · factor) · b' to the Hessian, as a block from (row, column) and its mirror."""
    scaled = np.empty(len(factor))
    for i in range(len(factor)):
        scaled[i] = weights[i] * factor[i]
    products = gram(a, scaled if len(factor) else weights, b, row == column)
    for j in range(len(a)):
        for k in range(len(b)):
            hessian[row + j, column + k] += products[j, k]
            if row != column:
                hessian[column + k, row + j] += products[j, k]
