"""A cohort: everyone who starts a spell, as quadrature nodes over covariates and frailties."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import logsumexp

from simlab.errors import InputError
from simlab.models.aft import AFT
from simlab.models.logit_hazard import LogitHazard
from simlab.models.mph import MPH, Covariates
from simlab.models.treatment import TimingOfEvents
from simlab.simulate.design import Design
from simlab.simulate.population import Model, coefficients_of
from simlab.simulate.selection import Tilt, even_scores

NODE_VALUES = 2**20  # nodes times time points held at once


def inflow(design: Design | Model, x: Covariates = None) -> Design:
    """The design's new spells, with the covariates in x fixed. A bare model's others are 0."""
    if not isinstance(design, Design | Model):
        raise InputError(
            f"Theory takes a Design or a model such as MPH(Weibull()), not {type(design).__name__}."
        )
    if not isinstance(design, Design):
        names = [name for beta in coefficients_of(design) for name in beta]
        design = Design(design, 1, dict.fromkeys(names, 0.0))
    covariates = design.covariates
    if x is not None and len(x):
        if any(np.ndim(value) for value in dict(x).values()):
            raise InputError("x takes one number for each covariate, as in x={'age': 30}.")
        if design.correlation.keys() & x.keys():
            raise InputError(
                "Fixing a covariate that is correlated with the frailty is not supported. Omit it."
            )
        covariates = design.population.covariates.fixing({name: float(value) for name, value in x.items()})
    clusters = design.clusters if design.population.baselines else None
    plain: dict[str, Any] = dict.fromkeys(["censoring", "entry", "sampling", "repeats", "grouping"])
    return replace(design, covariates=covariates, clusters=clusters, **plain)


def spread_nodes(width: int, rows: list[int], count: int) -> tuple[np.ndarray, np.ndarray]:
    """Scores that vary in `rows` and reach well into the tails, with weights that add up to 1."""
    z = np.zeros((width, count if rows else 1))
    if not rows:
        return z, np.ones(1)
    leading = np.ones((min(len(rows), 4), 1))  # widening many scores at once would leave few useful nodes
    z[rows], weights = Tilt(0 * leading, 1.2 * leading).apply(even_scores(len(rows), count))
    return z, weights / weights.sum()


class Cohort:
    """Types of people whose hazards have closed forms. Results have the shape of t."""

    def __init__(self, design: Design) -> None:
        if not self.covers(design):
            raise InputError(
                "With treatment, changing covariates or a logit model, theory gives survival and limits but "
                "no hazards. For static treatment, use an MPH model with a 0/1 covariate."
            )
        population, self.model = design.population, design.model
        # One hazard's frailty averages out exactly, unless it depends on x or the baseline varies.
        self.averaged = isinstance(self.model, AFT) or (
            isinstance(self.model, MPH) and not (design.correlation or population.baselines)
        )
        rows = [population.rows["covariates"].start + row for row in population.covariates.random_rows]
        if not self.averaged or design.correlation:
            rows = [*range(population.rows["baseline"].stop), *rows]
        z, self.weights = spread_nodes(population.width, rows, 2**10 if len(rows) < 2 else 2**12)
        self.x, self.frailties = population.types(z)
        self.hazards = population.hazards
        self.baselines = population.baselines
        self.numbers = population.baseline_numbers(z) if self.baselines else None

    @staticmethod
    def covers(design: Design) -> bool:
        """Whether each person's hazard is fixed from the start."""
        return not (design.changes or isinstance(design.model, TimingOfEvents | LogitHazard))

    def survival(self, t: ArrayLike, exit: int | None = None) -> np.ndarray:
        """The share with no exit by t; or whose latent duration for one exit is longer than t."""
        return self._over(t, lambda times: np.exp(self.log_survivals(times, exit)) @ self.weights)

    def hazard(self, t: ArrayLike, exit: int | None = None) -> np.ndarray:
        """The survivors' mean hazard, of any exit or of one."""
        return self._over(t, lambda times: self._among_survivors(times, self._hazards(times, exit)))

    def mean_frailty(self, t: ArrayLike, exit: int = 0) -> np.ndarray:
        """The survivors' mean frailty."""

        def mean(times: np.ndarray) -> np.ndarray:
            if self.averaged and isinstance(self.model, MPH):
                return self._among_survivors(times, self.model.survivors_frailty(times, self.x))
            return self._among_survivors(times, self.frailties[exit])

        return self._over(t, mean)

    def log_survivals(self, times: np.ndarray, exit: int | None = None) -> np.ndarray:
        """log S for each time (a column) and type."""
        if not self.averaged:
            return -self._summed("cumulative_hazard", times, exit)
        if isinstance(self.model, AFT):
            return -self.model.cumulative_hazard(times, self.x) * np.ones_like(self.weights)
        assert isinstance(self.model, MPH)
        h = self.model.integrated_hazard(times, self.x) * np.ones_like(self.weights)
        return -h if self.model.frailty is None else self.model.frailty.log_moment(h)

    def _hazards(self, times: np.ndarray, exit: int | None) -> np.ndarray:
        if self.averaged and isinstance(self.model, MPH | AFT):
            return self.model.hazard(times, self.x)
        return self._summed("hazard", times, exit)

    def _summed(self, function: str, times: np.ndarray, exit: int | None) -> np.ndarray:
        """Σ_k V_k exp(x'β_k) times a function of baseline k."""
        total: Any = 0.0
        for k in range(len(self.hazards)) if exit is None else [exit]:
            values = getattr(self.hazards[k].baseline, function)(times)
            if k == 0 and self.baselines:
                by_baseline = np.hstack([getattr(each, function)(times) for each in self.baselines])
                values = by_baseline[:, self.numbers]
            factor = self.frailties[k] * self.hazards[k].relative_hazard(self.x)
            total = total + factor * np.where(factor > 0, values, 0.0)
        return total

    def _among_survivors(self, times: np.ndarray, values: np.ndarray) -> np.ndarray:
        log_weights = self.log_survivals(times) + np.log(self.weights)
        return (values * np.exp(log_weights - logsumexp(log_weights, axis=1, keepdims=True))).sum(axis=1)

    def _over(self, t: ArrayLike, function: Any) -> np.ndarray:
        times = checked_times(t)
        parts = np.array_split(times.reshape(-1, 1), 1 + times.size * len(self.weights) // NODE_VALUES)
        return np.concatenate([function(part) for part in parts]).reshape(times.shape)


def checked_times(t: ArrayLike) -> np.ndarray:
    """Times as an array, if none is negative or missing."""
    times = np.asarray(t, dtype=float)
    if not (times >= 0).all():
        raise InputError("Times must be 0 or more.")
    return times
