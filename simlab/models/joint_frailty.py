"""Frailties (V_1, ..., V_K) for K hazards at once.

Dependence between them is what makes censoring informative and treatment selective. It is given as mass
points whose values are tuples, as a `JointLogNormalFrailty`, or as one frailty common to all the hazards.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.special import roots_hermitenorm

from simlab.errors import InputError
from simlab.models.frailty import Frailty, LogNormalFrailty, MassPoints
from simlab.models.mph import MPH, check_kind
from simlab.models.scores import at_scores


@dataclass(frozen=True)
class JointLogNormalFrailty:
    """The log V_k are jointly normal, with standard deviations `sigmas` and means that give each V_k mean 1.

    `correlation`, of the logs, is one number for every pair or a matrix.

    >>> JointLogNormalFrailty(sigmas=[1, 0.5], correlation=0.8).marginal(1)
    LogNormalFrailty(sigma=0.5)
    """

    sigmas: Sequence[float]
    correlation: Any = 0.0

    def __post_init__(self) -> None:
        object.__setattr__(self, "sigmas", tuple(LogNormalFrailty(float(s)).sigma for s in self.sigmas))
        object.__setattr__(self, "_root", self._correlation_root())

    def marginal(self, k: int) -> LogNormalFrailty:
        """The distribution of V_k alone."""
        return LogNormalFrailty(self.sigmas[k])

    def at_scores(self, z: np.ndarray) -> list[np.ndarray]:
        """Each V_k, from one row of independent scores for each."""
        return [at_scores(self.marginal(k), row) for k, row in enumerate(vars(self)["_root"] @ z)]

    def _correlation_root(self) -> np.ndarray:
        count, matrix = len(self.sigmas), np.array(self.correlation, dtype=float)
        if matrix.ndim == 0:
            matrix = np.where(np.eye(count), 1.0, matrix)
        square = matrix.shape == (count, count)
        if square and np.allclose(matrix, matrix.T, rtol=0) and np.allclose(np.diag(matrix), 1, rtol=0):
            try:  # the nudge admits correlations of exactly 1 and -1
                return np.linalg.cholesky((matrix + 1e-13 * np.eye(count)) / (1 + 1e-13))
            except np.linalg.LinAlgError:
                pass
        raise InputError(f"{self.correlation} is not a possible correlation between {count} frailties.")


JointFrailty = Frailty | JointLogNormalFrailty | None


def check_joint(frailty: JointFrailty, hazards: Sequence[MPH]) -> None:
    """Refuse a frailty that does not fit these hazards."""
    if not all(isinstance(hazard, MPH) for hazard in hazards):
        raise InputError("Each hazard must be an MPH model, such as MPH(Weibull(), beta={'x': 1}).")
    if not isinstance(frailty, JointLogNormalFrailty | None):
        check_kind("frailty", frailty, "log_moment", "JointLogNormalFrailty([1, 1], 0.5) or GammaFrailty(1)")
    if frailty is not None and any(hazard.frailty is not None for hazard in hazards):
        raise InputError("Give one joint frailty, or give each hazard its own independent one, not both.")
    for each, needed in [(frailty, len(hazards)), *((hazard.frailty, 1) for hazard in hazards)]:
        if _factors(each) not in (None, needed):
            raise InputError(f"The frailty has {_factors(each)} factors, for {needed} hazard(s).")


def marginal_hazard(frailty: Any, hazards: Sequence[MPH], k: int) -> MPH:
    """Hazard k with the distribution of its own factor: the model of its latent duration."""
    if frailty is None:
        return hazards[k]
    return replace(hazards[k], frailty=frailty.marginal(k) if _factors(frailty) else frailty)


def frailties_at(frailty: JointFrailty, hazards: Sequence[MPH], z: np.ndarray) -> list[np.ndarray]:
    """V for each hazard, from one row of scores for each. The first V rises with the first row."""
    if frailty is None:
        return [at_scores(hazard.frailty or 1.0, row) for hazard, row in zip(hazards, z, strict=True)]
    if isinstance(frailty, JointLogNormalFrailty):
        return frailty.at_scores(z)
    values = at_scores(frailty, z[0])
    return list(values.T) if values.ndim == 2 else [values] * len(hazards)


def log_joint_survival(frailty: JointFrailty, hazards: Sequence[MPH], h: Sequence[np.ndarray]) -> np.ndarray:
    """log E[exp(-Σ V_k H_k)], for the integrated hazards H_k before frailty."""
    if frailty is None:
        parts = zip(hazards, h, strict=True)
        return np.asarray(sum(m.frailty.log_moment(each) if m.frailty else -each for m, each in parts))
    if isinstance(frailty, JointLogNormalFrailty):
        nodes, masses = roots_hermitenorm(min(64, max(3, int(10_000 ** (1 / len(h))))))
        grid = np.indices([len(nodes)] * len(h)).reshape(len(h), -1)
        points, weights = np.transpose(frailty.at_scores(nodes[grid])), (masses / masses.sum())[grid].prod(0)
    elif isinstance(frailty, MassPoints) and _factors(frailty):
        points, weights = np.array(frailty.values), np.array(frailty.probabilities)
    else:
        return frailty.log_moment(sum(h))
    total: Any = -np.inf
    for point, weight in zip(points[weights > 0], weights[weights > 0], strict=True):
        exposure = sum(v * each if v else np.zeros_like(each) for v, each in zip(point, h, strict=True))
        total = np.logaddexp(total, np.log(weight) - exposure)
    return total


def _factors(frailty: JointFrailty) -> int | None:
    """How many hazards the frailty is written for; None if it is a single number."""
    if isinstance(frailty, JointLogNormalFrailty):
        return len(frailty.sigmas)
    if isinstance(frailty, MassPoints) and isinstance(frailty.values[0], tuple):
        return len(frailty.values[0])
    return None
