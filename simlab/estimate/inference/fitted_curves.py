"""Any fitted duration model, for given people, reduced to two functions of time: survival and hazard."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from simlab.data.columns import Columns
from simlab.errors import InputError, check_positive
from simlab.estimate.fit import Fit
from simlab.estimate.inference.checks import require_converged
from simlab.models.competing_risks import CompetingRisks
from simlab.models.frailty import MassPoints
from simlab.models.joint_frailty import log_joint_survival
from simlab.models.logit_hazard import LogitHazard
from simlab.models.mph import MPH
from simlab.models.treatment import Effect, TimingOfEvents

OfTime = Callable[[np.ndarray], np.ndarray]
People = dict[str, np.ndarray]  # coded covariates by name


@dataclass(frozen=True)
class FittedCurves:
    """Functions of times that broadcast against the people, who run along the last axis."""

    survival: OfTime
    hazard: OfTime | None
    people: int
    end: float  # the last time at which they are known

    @np.errstate(all="ignore")
    def within_data(self, curve: OfTime, t: np.ndarray) -> np.ndarray:
        """The curve at `t` (times, 1 or people), with NaN past its end."""
        t = np.broadcast_to(t, (len(t), self.people))
        return np.where(t <= self.end, curve(t), np.nan)


def fitted_curves(
    fit: Fit,
    x: Columns,
    *,
    frailty: float | None = None,
    stratum: object = None,
    exit: str | None = None,
    treated_at: float | None = None,
    extrapolate: bool = False,
) -> FittedCurves:
    """The curves of a fit for the people in `x`; `predict_survival` explains the options."""
    require_converged(fit, "A prediction")
    if fit.model is None:
        raise InputError(f"{fit.method} is not a duration model, so it predicts no survival.")
    people, count = _coded(fit, x)
    model = _one_process(fit.model, people, exit, treated_at)
    if stratum is not None and not getattr(model, "strata", ()):
        raise InputError("This fit has no strata, so leave stratum= out.")
    given = {"x": people} if stratum is None else {"x": people, "stratum": stratum}
    if frailty is not None:
        survival, hazard = _individual(model, given, frailty)
    elif isinstance(fit.model, CompetingRisks):
        exits = list(fit.model.hazards) if exit is None else [str(exit)]
        survival = partial(model.survival, x=people)
        hazard = partial(_rate_of_exits, fit.model, exits, people)
    else:
        survival = partial(model.survival, **given)
        hazard = partial(model.hazard, **given) if hasattr(model, "hazard") else None
    if extrapolate and hazard is None:
        raise InputError("A baseline made of steps has no rate to extrapolate. Fit a parametric one.")
    end = np.inf if extrapolate else _last_exit(fit, exit)
    if isinstance(model, LogitHazard):  # its hazard belongs to a period, and there are none after the last
        end = min(end, model.edges[-1])
    return FittedCurves(survival, hazard, count, end)


def _coded(fit: Fit, x: Columns) -> tuple[People, int]:
    coding = fit.coding
    assert coding is not None
    coefficients = [hazard.beta for hazard in getattr(fit.model, "hazards", {"": fit.model}).values()]
    has_treated = any("treated" in beta for beta in coefficients)
    if has_treated and "treated" not in coding.names:  # it came from the role treated_at
        coding = replace(coding, names=(*coding.names, "treated"), added=(*coding.added, "treated"))
    names = coding.names
    if any(re.search(r"\[t<=[^]]*\]$", name) for name in names):
        raise InputError("This fit's effects change over the spell, and predictions hold covariates fixed.")
    if x is None and names:
        raise InputError(f"Say whom to predict for: pass x with values of {', '.join(coding.columns)}.")
    values = coding.apply({} if x is None else x)
    for name, column in zip(names, values.T, strict=True):
        if not np.isfinite(column).all():
            raise InputError(f"Covariate {name} is missing or infinite for someone in x.")
    return dict(zip(names, values.T, strict=True)), len(values)


def _last_exit(fit: Fit, exit: str | None) -> float:
    last = fit.details.get("last_exit", np.inf)
    if not isinstance(last, dict):
        return float(last)
    if isinstance(fit.model, TimingOfEvents):
        exit = exit or "exit"
    return min(last.values(), default=np.inf) if exit is None else last.get(str(exit), np.inf)


def _one_process(model: Any, people: People, exit: str | None, treated_at: float | None) -> Any:
    """The model of the one duration that is asked about."""
    if isinstance(model, TimingOfEvents) and exit in (None, "exit"):
        untreated: Any = model.marginal("exit")  # `_Treated` is only as much of a baseline as is needed
        if treated_at is None:
            return untreated
        if not treated_at >= 0:
            raise InputError(f"treated_at must be zero or more, not {treated_at}.")
        return replace(untreated, baseline=_Treated(untreated.baseline, model.effect, treated_at, people))
    if treated_at is not None:
        raise InputError("treated_at= is for the exit of a timing-of-events fit. Set `treated` in x instead.")
    if exit is None:
        return model
    if not isinstance(model, CompetingRisks | TimingOfEvents):
        raise InputError("This fit has one hazard, so leave exit= out.")
    return model.marginal(str(exit))


def _individual(model: Any, given: dict[str, Any], v: float) -> tuple[OfTime, OfTime | None]:
    check_positive(frailty=v)
    if not hasattr(model, "integrated_hazard"):
        raise InputError("frailty= multiplies one proportional hazard. Leave it out, or name one with exit=.")

    def survival(t: np.ndarray) -> np.ndarray:
        return np.exp(-v * model.integrated_hazard(t, **given))

    return survival, partial(model.individual_hazard, v=v, **given) if isinstance(model, MPH) else None


def _rate_of_exits(model: CompetingRisks, exits: list[str], people: People, t: np.ndarray) -> np.ndarray:
    """The sum over these exits of λ_k(t) exp(x'β_k) E[V_k | no exit of any kind by t]."""
    hazards, points = list(model.hazards.values()), model.frailty
    if not isinstance(points, MassPoints):  # a fit has joint mass points or independent hazards
        return np.sum([model.hazards[name].hazard(t, people) for name in exits], axis=0)
    h = [hazard.integrated_hazard(t, people) for hazard in hazards]
    total, log_survival = np.zeros(t.shape), log_joint_survival(points, hazards, h)
    for k in map(list(model.hazards).index, exits):
        # Weighting the masses by V_k turns E[exp(-Σ V H)] into E[V_k exp(-Σ V H)] / E[V_k].
        weighted = np.array(points.values)[:, k] * points.probabilities
        tilted = MassPoints(points.values, weighted / weighted.sum())
        survivors = weighted.sum() * np.exp(log_joint_survival(tilted, hazards, h) - log_survival)
        total += hazards[k].individual_hazard(t, people, survivors)
    return total


@dataclass(frozen=True)
class _Treated:
    """A baseline times the effect of a treatment that starts at a known time, which changes in steps."""

    baseline: Any
    effect: Effect
    start: float
    people: People

    def hazard(self, t: np.ndarray) -> np.ndarray:
        just_before = np.nextafter(t, -1)  # at its start the treatment has no effect yet
        return self.baseline.hazard(t) * np.exp(self.effect.log_ratio(just_before, self.start, self.people))

    def cumulative_hazard(self, t: np.ndarray) -> np.ndarray:
        edges = np.unique([0.0, *self.effect.breaks(np.array(self.start)), np.inf])
        reached = [self.baseline.cumulative_hazard(np.minimum(t, edge)) for edge in edges]
        ratios = [np.exp(self.effect.log_ratio(edge, self.start, self.people)) for edge in edges[:-1]]
        return np.sum(
            [ratio * piece for ratio, piece in zip(ratios, np.diff(reached, axis=0), strict=True)], axis=0
        )
