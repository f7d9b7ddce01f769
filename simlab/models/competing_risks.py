"""Competing risks: a spell ends by whichever of several exits comes first.

    hazard of exit k (t | x, V) = V_k · λ_k(t) · exp(x'β_k).

Given x and V the latent durations are independent. Dependent frailties make them dependent given x alone,
and then treating one exit as censoring of another is informative censoring.
"""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from simlab.errors import InputError, check_choice
from simlab.models.joint_frailty import JointFrailty, check_joint, log_joint_survival, marginal_hazard
from simlab.models.mph import MPH, Covariates, check_kind


@dataclass(frozen=True)
class CompetingRisks:
    """An MPH hazard for each named exit, the main one first, and their joint frailty in the same order.

    >>> from simlab import Exponential, GammaFrailty
    >>> model = CompetingRisks({"job": MPH(Exponential(2)), "dropout": MPH(Exponential(1))}, GammaFrailty(1))
    >>> float(model.survival(1))
    0.25
    """

    hazards: Mapping[str, MPH]
    frailty: JointFrailty = None

    def __post_init__(self) -> None:
        check_kind("hazards", self.hazards, "items", "{'job': MPH(Weibull()), 'dropout': MPH(Weibull())}")
        object.__setattr__(self, "hazards", {str(name): hazard for name, hazard in self.hazards.items()})
        if not self.hazards or self.hazards.keys() & {"censored", "0", ""}:
            raise InputError("Competing risks need named exits, and the names 'censored' and 0 mean no exit.")
        check_joint(self.frailty, list(self.hazards.values()))

    def marginal(self, exit: str) -> MPH:
        """The model of one exit's latent duration, as if no other exit existed."""
        check_choice("exit", exit, self.hazards)
        return marginal_hazard(self.frailty, list(self.hazards.values()), list(self.hazards).index(exit))

    def survival(self, t: ArrayLike, x: Covariates = None) -> np.ndarray:
        """The probability of no exit of any kind by t, given x."""
        hazards = list(self.hazards.values())
        return np.exp(log_joint_survival(self.frailty, hazards, [m.integrated_hazard(t, x) for m in hazards]))
