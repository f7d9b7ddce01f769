"""Designs whose samples are data frames: censored regression and counts."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy.special import ndtr

from simlab.capacity import check_capacity
from simlab.errors import InputError, check_positive
from simlab.models.frailty import GammaFrailty
from simlab.models.scores import Distribution, at_scores, check_distribution
from simlab.simulate.checks import check_coefficients, check_own_names
from simlab.simulate.covariates import CovariateSource, snapshot
from simlab.simulate.groups import whole_number
from simlab.simulate.record import Record, Seed
from simlab.simulate.selection import even_scores

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, eq=False, repr=False)
class _LinearIndex(Record):
    """What the two designs share: covariates as in `Design`, and the index intercept + x'β."""

    beta: Mapping[str, float]
    n: int
    covariates: Any = field(default_factory=dict)
    _: KW_ONLY
    intercept: float = 0.0

    def _check(self, *columns: str) -> None:
        object.__setattr__(self, "n", whole_number("n", self.n))
        object.__setattr__(self, "covariates", snapshot(self.covariates))
        check_capacity("rows", self.n)
        check_capacity("covariate values", self.n * len(self._source.names))
        check_coefficients(self.beta, self._source.names)
        check_coefficients({"intercept": self.intercept}, ["intercept"])
        check_own_names(self._source.names, ("y", "intercept", *columns))

    @cached_property
    def _source(self) -> CovariateSource:
        return CovariateSource(self.covariates)

    def _scores(self, rng: np.random.Generator | None, count: int) -> np.ndarray:
        """The covariates' scores and three more; evenly spread if there is no generator."""
        width = self._source.width + 3
        return even_scores(width, count) if rng is None else rng.standard_normal((count, width)).T

    def _index(self, z: np.ndarray) -> tuple[dict[str, np.ndarray], np.ndarray]:
        x = self._source.values(z[:-3])
        return x, sum(
            (b * x[name] for name, b in self.beta.items()), np.full(z.shape[1], float(self.intercept))
        )

    def _coefficients(self) -> dict[str, float]:
        return dict.fromkeys(self._source.names, 0.0) | {**self.beta, "intercept": self.intercept}


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class CensoredRegressionDesign(_LinearIndex):
    """y* = intercept + x'β + σ ε, recorded as the limit where it passes `left` or `right`.

    Each limit is a number or a distribution. ε is normal, or `errors` rescaled to mean 0 and variance 1. The
    column `censored` is -1, 0 or 1, and `latent` adds y* as `uncensored_y`.

    >>> design = CensoredRegressionDesign({}, n=1000, right=1.0)
    >>> float(design.simulate(rng=1)["y"].max())
    1.0
    """

    sigma: float = 1.0
    errors: Distribution = None
    left: Distribution = None
    right: Distribution = None
    latent: bool = False
    scale = "outcome"

    def __post_init__(self) -> None:
        self._check("censored", "left", "right", "uncensored_y", "sigma")
        check_positive(sigma=self.sigma)
        for name in ("errors", "left", "right"):
            if getattr(self, name) is not None:
                check_distribution(name, getattr(self, name))
        if not 0 < self._error_moments[1] < np.inf:
            raise InputError("errors must be a distribution with a finite variance above zero.")

    @property
    def truth(self) -> dict[str, float]:
        """The true parameters by name."""
        return self._coefficients() | {"sigma": self.sigma}

    def simulate(self, rng: Seed = None) -> pd.DataFrame:
        """One sample."""
        return self._sample(self._scores(np.random.default_rng(rng), self.n))

    def quadrature(self, nodes: int) -> pd.DataFrame:
        """A sample without randomness that stands for the whole population."""
        return self._sample(self._scores(None, nodes))

    @cached_property
    def _error_moments(self) -> tuple[float, float]:
        if not hasattr(self.errors, "mean"):
            return 0.0, float(self.errors is None)
        return self.errors.mean(), (getattr(self.errors, "std", None) or self.errors.standard_deviation)()

    def _sample(self, z: np.ndarray) -> pd.DataFrame:
        (x, index), (mean, sd) = self._index(z), self._error_moments
        y = index + self.sigma * (
            z[-3] if self.errors is None else (at_scores(self.errors, z[-3]) - mean) / sd
        )
        sides = [("left", self.left, z[-2]), ("right", self.right, z[-1])]
        limits = {side: at_scores(limit, scores) for side, limit, scores in sides if limit is not None}
        left, right = limits.get("left", -np.inf), limits.get("right", np.inf)
        if np.any(left >= right):
            raise InputError("Every left limit must lie below every right limit.")
        columns = {"y": y.clip(left, right), "censored": (y >= right).astype(int) - (y <= left)}
        return _frame(columns | limits | x | ({"uncensored_y": y} if self.latent else {}))


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class CountDesign(_LinearIndex):
    """y is Poisson with mean V · exposure · exp(intercept + x'β), for a gamma V of mean 1.

    Averaged over V, which has this `variance`, y is negative binomial. `latent` adds V as `frailty`.

    >>> CountDesign({}, n=100, variance=0.5).truth
    {'intercept': 0.0, 'frailty.variance': 0.5}
    """

    variance: float = 0.0
    exposure: Distribution = None
    latent: bool = False
    scale = "log mean"

    def __post_init__(self) -> None:
        self._check("exposure", "frailty")
        GammaFrailty(self.variance)
        if self.exposure is not None:
            check_distribution("exposure", self.exposure, lowest=0)

    @property
    def truth(self) -> dict[str, float]:
        """The true parameters by name."""
        return self._coefficients() | {"frailty.variance": self.variance}

    def simulate(self, rng: Seed = None) -> pd.DataFrame:
        """One sample."""
        rng = np.random.default_rng(rng)
        mean, columns = self._means(self._scores(rng, self.n))
        return _frame({"y": rng.poisson(mean)} | columns)

    def quadrature(self, nodes: int) -> pd.DataFrame:
        """A sample without randomness that stands for the whole population."""
        from scipy.stats import poisson

        z = self._scores(None, nodes)
        mean, columns = self._means(z)
        return _frame({"y": poisson.ppf(ndtr(z[-2]), mean).astype(int)} | columns)

    def _means(self, z: np.ndarray) -> tuple[np.ndarray, dict[str, np.ndarray]]:
        (x, index), v = self._index(z), at_scores(GammaFrailty(self.variance), z[-3])
        exposure = {} if self.exposure is None else {"exposure": at_scores(self.exposure, z[-1])}
        mean = v * exposure.get("exposure", 1.0) * np.exp(index.clip(max=100))
        if mean.max() > 1e15:
            raise InputError("Some expected counts exceed 10^15. Lower the coefficients or the intercept.")
        return mean, exposure | x | ({"frailty": v} if self.latent else {})


def _frame(columns: Mapping[str, np.ndarray]) -> pd.DataFrame:
    import pandas as pd

    return pd.DataFrame(columns, copy=False)
