"""A population: the whole life of each person, as a function of that person's standard normal scores.

Nothing here is random. Random scores make a sample, and evenly spread scores make a quadrature rule, so
simulation and theory read the same model.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from scipy.special import ndtr, ndtri

from simlab.models.aft import AFT
from simlab.models.baselines import Exponential
from simlab.models.competing_risks import CompetingRisks
from simlab.models.joint_frailty import frailties_at
from simlab.models.logit_hazard import LogitHazard
from simlab.models.mph import MPH
from simlab.models.scores import at_scores, unit_exponential
from simlab.models.treatment import Assignment, TimingOfEvents
from simlab.simulate.changes import Foresight
from simlab.simulate.covariates import CovariateSource
from simlab.simulate.inversion import Timeline, end_of_period, first_passage

if TYPE_CHECKING:
    from simlab.simulate.design import Design

NotProportional = AFT | LogitHazard
Model = MPH | CompetingRisks | TimingOfEvents | NotProportional


class Lives(NamedTuple):
    """All that happens to some people, before anyone observes it."""

    timeline: Timeline
    frailties: list[np.ndarray]  # one for each hazard
    latent: list[np.ndarray]  # when each hazard would strike
    duration: np.ndarray
    treated_at: np.ndarray | None
    assigned: np.ndarray | None  # by lottery


def hazards_of(model: Model) -> Mapping[str, MPH]:
    """The model's hazards by name, the main exit first. AFT and logit models get a unit hazard."""
    if isinstance(model, CompetingRisks | TimingOfEvents):
        return model.hazards
    return {"exit": MPH(Exponential()) if isinstance(model, NotProportional) else model}


def coefficients_of(model: Model) -> list[Mapping[str, float]]:
    """Every set of coefficients in the model."""
    if isinstance(model, NotProportional):
        return [model.beta]
    effect = [model.effect.covariates] if isinstance(model, TimingOfEvents) else []
    return [*(hazard.beta for hazard in hazards_of(model).values()), *effect]


class Population:
    """Turns scores of shape (width, people) into lives. `rows` says which scores serve what."""

    def __init__(self, design: Design) -> None:
        self.design, self.model = design, design.model
        self.hazards = list(hazards_of(self.model).values())
        self.joint_frailty = (
            self.model.frailty if isinstance(self.model, CompetingRisks | TimingOfEvents) else None
        )
        groups = [group.covariates for group in (design.clusters, design.repeats) if group]
        self.covariates = CovariateSource(design.covariates, *groups)
        self.size = design.clusters.size if design.clusters else 1
        self.baselines = design.clusters.baselines if design.clusters else ()
        self.lottery = isinstance(getattr(self.model, "treatment", None), Assignment)
        widths: dict[Any, int] = {
            "frailty": len(self.hazards),
            "baseline": bool(self.baselines),
            "covariates": self.covariates.width,
            "assignment": 2 * self.lottery,
            "exits": len(self.hazards),
            "censoring": 1,
            "entry": design.entry is not None or design.sampling is not None,
            "visits": design.grouping is not None,
        }
        widths |= {number: change.width for number, change in enumerate(design.changes)}
        ends = np.cumsum(list(widths.values())).tolist()
        self.rows = {
            key: slice(end - width, end) for (key, width), end in zip(widths.items(), ends, strict=True)
        }
        self.width = ends[-1]
        self.correlated = [
            (self.rows["covariates"].start + self.covariates.own_row(name), rho)
            for name, rho in design.correlation.items()
        ]
        clusters, repeats = design.clusters, design.repeats
        self.cluster_rows = self._rows_of(clusters.covariates, clusters.shared_frailty) if clusters else []
        self.cluster_rows += range(self.width)[self.rows["baseline"]]
        self.person_rows = self._rows_of(repeats.covariates, True) + self.cluster_rows if repeats else []

    def draw_scores(self, rng: np.random.Generator, people: int, first: int = 0) -> np.ndarray:
        """Random scores, person by person, so that a larger sample begins with the smaller one."""
        z = rng.standard_normal((people, self.width)).T.copy()
        if self.baselines:
            turn = np.arange(first, first + people) // self.size % len(self.baselines)
            z[self.rows["baseline"]] = ndtri((turn + 0.5) / len(self.baselines))
        return self.share(z)

    def share(self, z: np.ndarray) -> np.ndarray:
        """Give each cluster's members the scores of the first, for whatever they have in common."""
        for row in self.cluster_rows:
            z[row] = z[row, :: self.size].repeat(self.size)
        return z

    def types(self, z: np.ndarray) -> tuple[dict[str, np.ndarray], list[np.ndarray]]:
        """Each person's covariates at time 0, and frailties."""
        if self.correlated:  # a Gaussian copula, which leaves both marginal distributions as declared
            z = z.copy()
            for row, rho in self.correlated:
                z[row] = rho * z[0] + np.sqrt(1 - rho**2) * z[row]
        x = self.covariates.values(z[self.rows["covariates"]])
        return x, frailties_at(self.joint_frailty, self.hazards, z[self.rows["frailty"]])

    def baseline_numbers(self, z: np.ndarray) -> np.ndarray:
        """Which of the clusters' baselines each person has."""
        count = len(self.baselines)
        return np.minimum(ndtr(z[self.rows["baseline"]][0]) * count, count - 1).astype(int)

    def lives(self, z: np.ndarray, shifts: Mapping[str, np.ndarray] | None = None) -> Lives:
        """Run every hazard to its end. `shifts` are added to the named covariates."""
        x, frailties = self.types(z)
        for name, shift in (shifts or {}).items():
            x[name] = x[name] + shift
        timeline = Timeline(np.zeros((1, z.shape[1])), x)
        for number, change in enumerate(self.design.changes):
            if not isinstance(change, Foresight):
                timeline = timeline.split(*change.jumps(z[self.rows[number]]))

        if isinstance(self.model, TimingOfEvents):
            treated_at = self._start_of_treatment(self.model, timeline, frailties, z)
            pieces = timeline.split(self.model.effect.breaks(treated_at), {})
            effect = self.model.effect.log_ratio(pieces.starts, treated_at, pieces.x, frailties[0])
            latent = [self._strike(0, pieces, frailties[0] * np.exp(effect), z)]
        else:
            treated_at, latent = None, [self._strike(k, timeline, v, z) for k, v in enumerate(frailties)]
        if isinstance(self.model, AFT):  # here the unit hazard has given a unit exponential to invert
            latent = [self.model.inverse(latent[0], x)]
        elif isinstance(self.model, LogitHazard):
            latent = [end_of_period(self.model, latent[0], x)]
        duration = np.min(latent, axis=0) if len(latent) > 1 else latent[0]

        for number, change in enumerate(self.design.changes):
            if isinstance(change, Foresight):
                timeline = timeline.split(*change.jumps_before(duration, z[self.rows[number]]))
        assigned = np.isfinite(treated_at) if self.lottery and treated_at is not None else None
        return Lives(timeline, frailties, latent, duration, treated_at, assigned)

    @np.errstate(over="ignore", invalid="ignore")
    def _strike(self, k: int, timeline: Timeline, factor: np.ndarray, z: np.ndarray) -> np.ndarray:
        """When hazard k strikes, once multiplied by `factor`."""
        hazard, e = self.hazards[k], unit_exponential(z[self.rows["exits"]][k])
        multiplier = factor * hazard.relative_hazard(timeline.x)
        if k or not self.baselines:
            return first_passage(hazard.baseline, timeline.starts, multiplier, e)
        numbers, times = self.baseline_numbers(z), np.empty(len(e))
        order = numbers.argsort(kind="stable")
        for own in np.split(order, np.flatnonzero(np.diff(numbers[order])) + 1):
            baseline = self.baselines[numbers[own[0]]]
            times[own] = first_passage(baseline, timeline.starts[:, own], multiplier[..., own], e[own])
        return times

    def _start_of_treatment(
        self, model: TimingOfEvents, timeline: Timeline, frailties: list[np.ndarray], z: np.ndarray
    ) -> np.ndarray:
        """When treatment would start if the spell went on, which people may learn in advance."""
        if not isinstance(model.treatment, Assignment):
            return self._strike(1, timeline, frailties[1], z)
        lottery, wait = z[self.rows["assignment"]]
        return np.where(lottery < ndtri(model.treatment.share), at_scores(model.treatment.wait, wait), np.inf)

    def _rows_of(self, covariates: Any, frailty: bool) -> list[int]:
        rows = [self.rows["covariates"].start + row for row in self.covariates.rows_of(covariates)]
        return [*range(len(self.hazards)), *rows] if frailty else rows
