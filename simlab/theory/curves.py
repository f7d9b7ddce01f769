"""The curves that a very large flow sample would show.

    S(t) = E[exp(-V Λ(t) exp(x'β))],        hazard(t) = λ(t) · E[V exp(x'β) | T > t].

The frail leave first, so the second factor falls even where λ is flat. Every function takes a design or a
bare model. Covariates named in `x` are fixed, and the design's others are averaged over. With all of them
fixed and one hazard the results are exact; otherwise quadrature gives three digits or more.
"""

import numpy as np
from numpy.typing import ArrayLike

from simlab.errors import InputError, check_choice
from simlab.models.competing_risks import CompetingRisks
from simlab.models.mph import Covariates
from simlab.simulate.design import Design
from simlab.simulate.population import Model
from simlab.theory.cohort import Cohort, checked_times, inflow


def population_survival(
    design: Design | Model, t: ArrayLike, x: Covariates = None, exit: str | None = None
) -> np.ndarray:
    """P(T > t). With `exit`, the survival that would be seen if no other exit existed.

    >>> from simlab import MPH, Exponential, GammaFrailty
    >>> population_survival(MPH(Exponential(1), frailty=GammaFrailty(1)), [1, 3])
    array([0.5 , 0.25])
    """
    flow = inflow(design, x)
    k = _position(flow, exit)
    if Cohort.covers(flow):
        return Cohort(flow).survival(t, k)
    lives = flow.population.lives(flow.selection.nodes(2**15, whole_clusters=False)[0])
    return 1 - _share_by(t, lives.duration if k is None else lives.latent[k])


def population_hazard(
    design: Design | Model, t: ArrayLike, x: Covariates = None, exit: str | None = None
) -> np.ndarray:
    """The exit rate at t among those still in the spell. With `exit`, the cause-specific hazard."""
    flow = inflow(design, x)
    return Cohort(flow).hazard(t, _position(flow, exit))


def population_incidence(design: Design | Model, t: ArrayLike, exit: str, x: Covariates = None) -> np.ndarray:
    """The cumulative incidence P(T ≤ t, by this exit)."""
    flow = inflow(design, x)
    k = _position(flow, exit) or 0
    lives = flow.population.lives(flow.selection.nodes(2**16, whole_clusters=False)[0])
    return _share_by(t, np.where(lives.latent[k] == lives.duration, lives.duration, np.inf))


def survivors_frailty(
    design: Design | Model, t: ArrayLike, x: Covariates = None, exit: str | None = None
) -> np.ndarray:
    """E[V | T > t]. Under competing risks, V is the factor on `exit`, by default the main one."""
    flow = inflow(design, x)
    return Cohort(flow).mean_frailty(t, _position(flow, exit) or 0)


def _position(design: Design, exit: str | None) -> int | None:
    if exit is None:
        return None
    if not isinstance(design.model, CompetingRisks):
        raise InputError("exit= chooses among competing risks, and this model has one exit.")
    check_choice("exit", exit, design.model.hazards)
    return list(design.model.hazards).index(exit)


def _share_by(t: ArrayLike, durations: np.ndarray) -> np.ndarray:
    ended = np.sort(durations[np.isfinite(durations)])
    return np.asarray(ended.searchsorted(checked_times(t), side="right") / len(durations))
