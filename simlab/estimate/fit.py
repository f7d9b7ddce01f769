"""What estimators return: a `Fit` or a `Test`.

Both hold arrays and build pandas objects on demand, because a study makes a million of them.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from html import escape
from math import e, exp
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy.special import ndtr

from simlab.estimate.confidence import critical_value

if TYPE_CHECKING:
    import pandas as pd

    from simlab.data.covariates import Coding

VARIANCE = "frailty.variance"  # its name in every estimator that has one


class Printable:
    """A result that shows its `str` at a prompt and in a notebook."""

    def __repr__(self) -> str:
        return str(self)

    def _repr_html_(self) -> str:
        return f"<pre>{escape(str(self))}</pre>"


@dataclass(frozen=True, eq=False, repr=False)
class Fit(Printable):
    """Named estimates with their covariance, in the same form for every estimator."""

    method: str
    names: tuple[str, ...]
    estimates: np.ndarray
    covariance: np.ndarray
    loglik: float
    n: float  # spells or observations, weighted
    exits: float | None = None
    reason: str = ""  # why the fit did not converge; empty if it did
    scale: str = "log hazard"  # or "log time", "log odds", "outcome", "log mean"
    covariates: tuple[str, ...] = ()  # the names that are regression coefficients
    positive: tuple[str, ...] = ()  # the names whose intervals are built on the log scale
    notes: tuple[str, ...] = ()  # assumptions and findings, printed under the table
    details: Mapping[str, Any] = field(default_factory=dict)  # what is particular to the estimator
    model: Any = None  # the fitted model
    coding: Coding | None = None  # how the data's columns became its covariates

    @property
    def converged(self) -> bool:
        """Whether the estimates are a proper maximum; `reason` says why not."""
        return not self.reason

    @property
    def df(self) -> int:
        """The number of free parameters."""
        return int(self.details.get("df", len(self.names)))

    @property
    def standard_errors(self) -> np.ndarray:
        """The standard errors as an array."""
        return np.sqrt(np.abs(self.covariance.diagonal()))

    def limits(self, level: float = 0.95) -> tuple[np.ndarray, np.ndarray]:
        """Lower and upper Wald limits as arrays; those of a positive parameter come from its log.

        A frailty's spread can be zero, so its interval starts at 0 wherever the plain one would reach it.
        """
        estimates, half = self.estimates, critical_value(level) * self.standard_errors
        lower, upper = estimates - half, estimates + half
        for name in self.positive:
            j = self.names.index(name)
            value, reach = estimates.item(j), half.item(j)
            if reach < value * (1 if "frailty." in name else 200):
                factor = exp(reach / value)
                lower[j], upper[j] = value / factor, value * factor
            else:  # the upper limit runs from the plain one at 0 to meet the log scale's
                lower[j], upper[j] = 0.0, reach + (e - 1) * value
        return lower, upper

    @property
    def params(self) -> pd.Series:
        """The estimates by name."""
        return self._frame({"estimate": self.estimates})["estimate"]

    @property
    def se(self) -> pd.Series:
        """The standard errors by name."""
        return self._frame({"se": self.standard_errors})["se"]

    @property
    def cov(self) -> pd.DataFrame:
        """The covariance matrix by name."""
        return self._frame(dict(zip(self.names, self.covariance.T, strict=True)))

    def conf_int(self, level: float = 0.95) -> pd.DataFrame:
        """The confidence limits by name."""
        return self._frame(dict(zip(("lower", "upper"), self.limits(level), strict=True)))

    def to_frame(self, level: float = 0.95) -> pd.DataFrame:
        """Estimate, standard error, test of zero and limits. A positive parameter has no such test."""
        with np.errstate(all="ignore"):
            z = np.where(np.isin(self.names, self.positive), np.nan, self.estimates / self.standard_errors)
        table = {"estimate": self.estimates, "se": self.standard_errors, "z": z, "p_value": 2 * ndtr(-abs(z))}
        return self._frame(table).join(self.conf_int(level))

    def _frame(self, columns: Mapping[str, np.ndarray]) -> pd.DataFrame:
        import pandas as pd

        return pd.DataFrame(columns, index=pd.Index(self.names, name="parameter"), copy=True)

    def __str__(self) -> str:
        counts = f"n = {self.n:,.10g}" + ("" if self.exits is None else f", exits = {self.exits:,.10g}")
        lines = [self.method, f"{counts}; coefficients on the {self.scale} scale"]
        if self.reason:
            lines.append(f"NOT CONVERGED. {self.reason}")
        if self.names:
            table = self.to_frame().rename_axis(None)
            table.columns = ["estimate", "std. error", "z", "p", "95% lower", "95% upper"]
            formats = {"z": "{:.2f}".format, "p": "{:.3f}".format}
            text = table.to_string(float_format="{:.6g}".format, formatters=formats, na_rep="", col_space=7)
            lines += ["", text]
        lines += ["", f"Log-likelihood {self.loglik:.4f}"]
        if "loglik_logtime" in self.details:
            lines[-1] += f" (of log t, as Stata shows it: {self.details['loglik_logtime']:.4f})"
        return "\n".join([*lines, *self.notes])


@dataclass(frozen=True, eq=False, repr=False)
class Test(Printable):
    """The result of a hypothesis test."""

    __test__ = False  # not one of pytest's

    name: str
    statistic: float
    df: float
    p_value: float
    details: Mapping[str, Any] = field(default_factory=dict)
    notes: tuple[str, ...] = ()

    def __str__(self) -> str:
        result = f"{self.name}: statistic = {self.statistic:.4f}, df = {self.df:g}, p = {self.p_value:.4g}"
        return "\n".join([result, *self.notes])
