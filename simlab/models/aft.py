"""The accelerated failure time model:

    log T = intercept + x'β + σ W.

Covariates stretch time: exp(β) is a time ratio, and a positive β means longer spells. An extreme-value W
makes T Weibull, a logistic W log-logistic, and a normal W log-normal. Only the Weibull is also a
proportional hazard model, with shape 1/σ and log hazard ratios -β/σ.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike

from simlab.errors import InputError, check_choice, check_positive
from simlab.models.baselines import Baseline, LogLogistic, LogNormal, Weibull
from simlab.models.mph import MPH, Covariates, check_kind, linear_index

DISTRIBUTIONS = ("weibull", "loglogistic", "lognormal")


@dataclass(frozen=True)
class AFT:
    """A distribution, coefficients on log time by covariate name, an intercept and the spread σ.

    >>> model = AFT("loglogistic", beta={"x": np.log(2)})
    >>> model.survival([1, 2], {"x": [0, 1]})
    array([0.5, 0.5])
    """

    distribution: str = "lognormal"
    beta: Mapping[str, float] = field(default_factory=dict)
    intercept: float = 0.0
    sigma: float = 1.0

    def __post_init__(self) -> None:
        check_choice("distribution", self.distribution, DISTRIBUTIONS)
        check_kind("beta", self.beta, "items", "{'x': 1.0}")
        check_positive(sigma=self.sigma)

    @property
    def clock(self) -> Baseline:
        """The hazard of exp(σW): that of someone whose time runs at speed 1."""
        if self.distribution == "lognormal":
            return LogNormal(sigma=self.sigma)
        return (Weibull if self.distribution == "weibull" else LogLogistic)(shape=1 / self.sigma)

    def time_ratio(self, x: Covariates = None) -> np.ndarray:
        """exp(intercept + x'β), the factor by which these covariates stretch the clock's durations."""
        return np.exp(self.intercept + linear_index(self.beta, x))

    def cumulative_hazard(self, t: ArrayLike, x: Covariates = None) -> np.ndarray:
        """-log S(t | x)."""
        return self.clock.cumulative_hazard(np.divide(t, self.time_ratio(x)))

    def inverse(self, h: ArrayLike, x: Covariates = None) -> np.ndarray:
        """The t at which the cumulative hazard is h. A unit exponential h draws a duration."""
        return self.clock.inverse(h) * self.time_ratio(x)

    def hazard(self, t: ArrayLike, x: Covariates = None) -> np.ndarray:
        """The hazard given x."""
        ratio = self.time_ratio(x)
        return self.clock.hazard(np.divide(t, ratio)) / ratio

    def survival(self, t: ArrayLike, x: Covariates = None) -> np.ndarray:
        """S(t | x)."""
        return np.exp(-self.cumulative_hazard(t, x))

    def parameters(self) -> dict[str, float]:
        """The parameters under the names that `fit_aft` gives them."""
        return {**self.beta, "intercept": self.intercept, "sigma": self.sigma}

    def to_ph(self) -> MPH:
        """The same Weibull model in proportional-hazards form."""
        if self.distribution != "weibull":
            raise InputError(f"A {self.distribution} AFT model has no proportional-hazards form.")
        beta = {name: -value / self.sigma for name, value in self.beta.items()}
        log_rate = -self.intercept / self.sigma
        if abs(log_rate) > 500:  # the rate itself would overflow or vanish
            return MPH(self.clock, beta, intercept=log_rate)
        return MPH(Weibull(float(np.exp(log_rate)), 1 / self.sigma), beta)
