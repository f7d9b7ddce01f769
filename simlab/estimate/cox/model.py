"""What a Cox fit predicts, from Breslow's (1972) estimate of the baseline:

    Λ(t) = Σ_{exit times t_k ≤ t} D_k / Σ_{rows at risk at t_k} exp(x'β).

The sums are taken only when first asked for, so a fit in a study pays nothing for them.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from simlab.data.spells import Spells
from simlab.errors import InputError, unknown
from simlab.estimate.risk_sets import RiskSets, risk_sets
from simlab.models.frailty import GammaFrailty
from simlab.models.mph import Covariates, linear_index

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, eq=False, repr=False)
class CoxModel:
    """Coefficients with a step function for each stratum's baseline.

    >>> spells = Spells.from_frame({"t": [1, 2, 3], "x": [1, 0, 0]}, "x", time="t")
    >>> CoxModel(spells, ("x",), np.log([2.0])).cumulative_hazard([1, 2.5, 4], {"x": 0})
    array([0.25, 0.75,  nan])
    """

    spells: Spells
    names: tuple[str, ...]
    coefficients: np.ndarray
    frailty: GammaFrailty | None = None
    frailties: np.ndarray | None = None  # each row's expected frailty given the data

    @property
    def beta(self) -> dict[str, float]:
        """The coefficients by name."""
        return dict(zip(self.names, self.coefficients.tolist(), strict=True))

    @cached_property
    def strata(self) -> tuple[str, ...]:
        """The strata's labels; empty if the fit is not stratified."""
        return () if self.spells.strata is None else tuple(self.spells.labels("strata"))

    def integrated_hazard(self, t: ArrayLike, x: Covariates = None, stratum: object = None) -> np.ndarray:
        """Λ(t) exp(x'β), before frailty; no `x` stands for x = 0.

        Past the stratum's last exit the data say nothing about the baseline, and the answer is NaN.
        """
        sets, steps, centres = self._breslow
        s, t = self._code(stratum), np.asarray(t, dtype=float)
        own = slice(*sets.time_bounds[s : s + 2])
        cumulative = np.append(0.0, steps[own].cumsum())[np.searchsorted(sets.time[own], t, side="right")]
        cumulative = np.where(t <= sets.time[own].max(initial=0.0), cumulative, np.nan)
        with np.errstate(divide="ignore", over="ignore"):  # x = 0 may be very far from the data
            return np.exp(np.log(cumulative) + linear_index(self.beta, x) - centres[s])

    def cumulative_hazard(self, t: ArrayLike, x: Covariates = None, stratum: object = None) -> np.ndarray:
        """-log of the population survival given x. Without frailty that is Λ(t) exp(x'β)."""
        h = self.integrated_hazard(t, x, stratum)
        return h if self.frailty is None else -self.frailty.log_moment(h)

    def survival(self, t: ArrayLike, x: Covariates = None, stratum: object = None) -> np.ndarray:
        """The population survival given x."""
        return np.exp(-self.cumulative_hazard(t, x, stratum))

    def to_frame(self) -> pd.DataFrame:
        """The baseline Λ(t), at x = 0, at every exit time."""
        import pandas as pd

        sets, steps, centres = self._breslow
        cumulative = pd.Series(steps).groupby(sets.stratum).cumsum()
        with np.errstate(over="ignore"):
            table = {"time": sets.time, "cumulative_hazard": cumulative * np.exp(-centres[sets.stratum])}
        return pd.DataFrame(({"stratum": np.array(self.strata)[sets.stratum]} if self.strata else {}) | table)

    def __repr__(self) -> str:
        return f"CoxModel(beta={self.beta}, frailty={self.frailty})"

    @cached_property
    def _breslow(self) -> tuple[RiskSets, np.ndarray, np.ndarray]:
        """The risk sets, the steps of the baseline at each stratum's mean x'β, and those means."""
        spells = self.spells
        index = np.zeros(len(spells)) + linear_index(
            self.beta, dict(zip(spells.names, spells.x.T, strict=True))
        )
        strata = np.zeros(len(spells), dtype=int) if spells.strata is None else spells.strata
        centres = np.bincount(strata, index) / np.bincount(strata)
        risk = np.exp(index - centres[strata]) * (1.0 if self.frailties is None else self.frailties)
        sets = risk_sets(spells)
        return sets, sets.exits / sets.at_risk(risk), centres

    def _code(self, stratum: object) -> int:
        if stratum is None and len(self.strata) > 1:
            raise InputError(
                f"Each stratum has its own baseline. Name one, as in stratum={self.strata[0]!r}."
            )
        labels = [str(label) for label in self.strata]
        if stratum is not None and str(stratum) not in labels:
            raise unknown("stratum", stratum, labels)
        return 0 if stratum is None else labels.index(str(stratum))
