"""The mixed proportional hazard model (Lancaster 1979):

    hazard(t | x, V) = V · λ(t) · exp(x'β).

Nobody observes V. Averaging it out gives the population survival S(t | x) = E[exp(-V H)] with
H = Λ(t) exp(x'β), and the population hazard λ(t) exp(x'β) E[V | T > t, x].
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from simlab.errors import InputError, unknown
from simlab.models.baselines import Baseline
from simlab.models.frailty import Frailty

Covariates = Mapping[str, Any] | None
"""Values by name, as numbers or arrays that broadcast against the times. None stands for x = 0."""


def linear_index(beta: Mapping[str, float], x: Covariates) -> np.ndarray:
    """x'β."""
    index: Any = 0.0
    if x is not None:
        for name, coefficient in beta.items():
            if name not in x:
                raise unknown("covariate", name, x.keys())
            index = index + coefficient * np.asarray(x[name], dtype=float)
    return np.asarray(index)


def check_kind(name: str, value: object, method: str, example: str) -> None:
    """Refuse a part of a model that lacks the `method` which all of its kind have, or is a bare class."""
    if not hasattr(value, method) or isinstance(value, type):
        raise InputError(f"{name} must be something like {example}, not {value!r}.")


@dataclass(frozen=True)
class MPH:
    """A baseline, coefficients by covariate name, and a frailty; with none it is the plain PH model.

    `intercept` adds to x'β. A fit uses it only where x = 0 is so far from the data that the baseline
    there is too large or small for a floating-point number.

    >>> from simlab import GammaFrailty, Weibull
    >>> model = MPH(Weibull(shape=1.0), beta={"x": 1.0}, frailty=GammaFrailty(1.0))
    >>> model.hazard([0, 1, 3], {"x": 0})
    array([1.  , 0.5 , 0.25])
    """

    baseline: Baseline
    beta: Mapping[str, float] = field(default_factory=dict)
    frailty: Frailty | None = None
    intercept: float = 0.0

    def __post_init__(self) -> None:
        check_kind("baseline", self.baseline, "cumulative_hazard", "Weibull() or CustomHazard(function)")
        check_kind("beta", self.beta, "items", "{'x': 1.0}")
        if self.frailty is not None:
            check_kind(
                "frailty", self.frailty, "log_moment", "GammaFrailty(1) or CustomFrailty(distribution)"
            )

    def relative_hazard(self, x: Covariates = None) -> np.ndarray:
        """exp(x'β)."""
        return np.exp(self.intercept + linear_index(self.beta, x))

    def integrated_hazard(self, t: ArrayLike, x: Covariates = None) -> np.ndarray:
        """H = Λ(t) exp(x'β), before frailty."""
        return self.baseline.cumulative_hazard(t) * self.relative_hazard(x)

    def individual_hazard(self, t: ArrayLike, x: Covariates = None, v: ArrayLike = 1.0) -> np.ndarray:
        """The hazard of one person with frailty v."""
        return self.baseline.hazard(t) * self.relative_hazard(x) * v

    def survivors_frailty(self, t: ArrayLike, x: Covariates = None) -> np.ndarray:
        """E[V | T > t, x]."""
        h = self.integrated_hazard(t, x)
        if self.frailty is None:
            return np.ones_like(h)
        return np.exp(self.frailty.log_moment(h, exits=1) - self.frailty.log_moment(h))

    def hazard(self, t: ArrayLike, x: Covariates = None) -> np.ndarray:
        """The population hazard given x."""
        return self.individual_hazard(t, x, self.survivors_frailty(t, x))

    def survival(self, t: ArrayLike, x: Covariates = None) -> np.ndarray:
        """The population survival given x."""
        h = self.integrated_hazard(t, x)
        return np.exp(-h if self.frailty is None else self.frailty.log_moment(h))
