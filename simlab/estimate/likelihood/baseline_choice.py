"""From the word that names a baseline to its family, scaled to the data."""

from collections.abc import Callable, Mapping
from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from simlab.capacity import check_capacity
from simlab.data.spells import Spells
from simlab.errors import InputError, check_choice
from simlab.estimate.likelihood import families
from simlab.models.baselines import checked_cuts
from simlab.models.standard import logistic, normal

_SMOOTH: dict[str, Callable[[np.ndarray, np.ndarray], families.Family]] = {
    "exponential": families.ExponentialFamily,
    "weibull": families.WeibullFamily,
    "gompertz": families.GompertzFamily,
    "loglogistic": partial(families.HumpFamily, logistic),
    "lognormal": partial(families.HumpFamily, normal),
}
BASELINES = {
    "exponential": "exponential",
    "weibull": "Weibull",
    "gompertz": "Gompertz",
    "loglogistic": "log-logistic",
    "lognormal": "log-normal",
    "piecewise": "piecewise-constant",
}


def choose_family(
    baseline: str,
    cuts: ArrayLike | None,
    spells: Spells,
    exits: np.ndarray,
    known: Mapping[int, float] | None = None,
) -> families.Family:
    """The family called `baseline`. `exits` is the weight of each row's exit, 0 for a censored row."""
    check_choice("baseline", baseline, BASELINES)
    if baseline == "piecewise" and cuts is None:
        raise InputError("A piecewise baseline needs its inner cut points, such as cuts=[12, 24].")
    if baseline != "piecewise" and cuts is not None:
        raise InputError(f"cuts belong to a piecewise baseline, and this one is {BASELINES[baseline]}.")
    end = spells.time if spells.upper is None else np.where(spells.event, spells.upper, spells.time)
    if cuts is not None:
        return _piecewise(checked_cuts(cuts), spells.time, end, spells.frequency, exits, known or {})
    return _SMOOTH[baseline](end if spells.upper is None else (spells.time + end) / 2, exits)


def no_exit_in(lower: float, upper: float) -> InputError:
    """The error for a piece of a baseline that the data say nothing about."""
    return InputError(
        f"There is no exit in the interval ({lower:g}, {upper:g}], so its rate cannot be estimated. "
        "Remove a cut to merge it with a neighbour."
    )


def _piecewise(
    cuts: np.ndarray,
    lower: np.ndarray,
    upper: np.ndarray,
    weights: np.ndarray,
    exits: np.ndarray,
    known: Mapping[int, float],
) -> families.Family:
    """Exits lie in (lower, upper], or at `upper` if the two are equal."""
    pieces = len(cuts) + 1
    check_capacity("parameters", pieces - len(known), "Use fewer cuts.")
    check_capacity("person-periods", (pieces - len(known)) * len(upper), "Use fewer cuts.")
    last = np.searchsorted(cuts, upper)
    first = np.minimum(np.searchsorted(cuts, lower, side="right"), last)
    share = exits / (last - first + 1)  # an interval's exit is spread over the pieces that it touches
    leaving = np.cumsum(np.bincount(first, share, pieces + 1) - np.bincount(last + 1, share, pieces + 1))
    edges = np.concatenate([[0.0], cuts, [np.inf]])
    for k in np.flatnonzero(leaving[:-1] < 1e-12 * exits.sum()):
        if k not in known:
            raise no_exit_in(edges[k], edges[k + 1])
    # Time at risk per exit makes α = 0 a good start.
    inside = np.bincount(last, weights * (upper - edges[last]), pieces)
    beyond = np.cumsum(np.bincount(last, weights, pieces)[::-1])[::-1]
    inside[:-1] += beyond[1:] * np.diff(edges[:-1])
    return families.PiecewiseFamily(cuts, inside / np.maximum(leaving[:-1], 1e-12), known)
