"""A design calibrated to data: the fitted model, with the data's covariates, censoring, entry and clusters.

Data that were selected by survival are not the inflow. Each row is resampled with weight 1 / P(selected | x),
so that the design's own selection leads back to covariates and entry times like those of the data.
"""

from typing import Any

import numpy as np

from simlab.data.spells import Spells
from simlab.errors import InputError
from simlab.simulate.censoring import CensorAt, CensorRandomly
from simlab.simulate.covariates import Resample
from simlab.simulate.grouping import Periods, Visits
from simlab.simulate.groups import Clusters
from simlab.simulate.population import Model, coefficients_of, hazards_of

Parts = dict[str, Any]


def parts_like_spells(fit: Any, spells: Spells, options: Parts) -> Parts:
    """The fields of a `Design` for this fit, unless `options` gives them."""
    if not isinstance(fit.model, Model):
        raise InputError(
            f"{fit.method} gives no parametric model to draw from. Use fit_ph, fit_mph or fit_aft."
        )
    if not isinstance(spells, Spells) or not np.isclose(fit.exits or spells.exits, spells.exits):
        raise InputError(
            "Pass the spells that were fitted, with the fit's own roles, as in spells.using(...)."
        )
    first, last = _first_and_last_rows(spells)
    frequency, sampling = spells.frequency[first], spells.sampling
    entry = np.zeros(len(first)) if spells.entry is None else spells.entry[first]
    x = _covariates(fit, spells, first, "changes" in options)
    weights = frequency / _chance_of_selection(fit.model, spells, x, entry)
    grouping, end = _grouping(fit, spells), spells.time
    if spells.upper is not None and isinstance(grouping, Visits):
        # Follow-up outlasts the last visit by half a gap on average, and the design will round it down.
        end = np.where(spells.event, spells.upper, spells.time) + grouping.edge(np.array(0.5))
    parts = {
        "model": fit.model,
        "n": max(1, round(frequency.sum())),
        "covariates": Resample(x, weights),
        "censoring": _censoring(end[last] - entry, spells.event[last], frequency),
        "entry": _empirical(entry, weights) if sampling is None and entry.any() else None,
        "sampling": sampling,
        "grouping": grouping,
    }
    shared = any(_marginal(fit.model, name).frailty for name in hazards_of(fit.model))
    if spells.cluster is not None and shared and "clusters" not in options:
        parts["clusters"] = _clusters(spells.cluster[first], frequency, x)
    return parts | options


def parts_like_frame(fit: Any, frame: Any, options: Parts) -> Parts:
    """The fields of a `CensoredRegressionDesign` or a `CountDesign` for this fit."""
    estimates = dict(zip(fit.names, fit.estimates.tolist(), strict=True))
    limited = fit.details.get("limited")
    x = fit.coding.apply(frame) if limited is None else limited.x
    complete = ~np.isnan(x).any(axis=1)
    if limited is None and fit.covariates and fit.n > complete.sum():
        raise InputError(
            "This fit is weighted. Pass a frame in which each row is repeated as often as it counts."
        )
    weights = None if limited is None else limited.weights
    parts = {
        "beta": {name: estimates[name] for name in fit.covariates},
        "n": round(fit.n),
        "covariates": Resample(dict(zip(fit.covariates, x[complete].T, strict=True)), weights),
        "intercept": estimates["intercept"],
    }
    if fit.scale == "log mean":
        return parts | {"variance": estimates.get("frailty.variance", 0.0)} | options
    if limited is not None:
        limits = {"left": limited.left, "right": limited.right}
        parts |= {side: _empirical(at, weights) for side, at in limits.items() if np.isfinite(at).any()}
    elif "left_censored" in fit.details and not options.keys() & {"left", "right"}:
        raise InputError("The data do not show the limits of uncensored rows. Give them as left= or right=.")
    return parts | {"sigma": estimates["sigma"]} | options


def _marginal(model: Model, name: str) -> Any:
    return model.marginal(name) if hasattr(model, "marginal") else hazards_of(model)[name]


def _first_and_last_rows(spells: Spells) -> tuple[np.ndarray, np.ndarray]:
    """The position of each spell's first and last episode."""
    if spells.id is None:
        return np.arange(len(spells)), np.arange(len(spells))
    order = np.lexsort([spells.time, spells.id])
    ends = np.cumsum(np.bincount(spells.id))
    return order[np.append(0, ends[:-1])], order[ends - 1]


def _covariates(fit: Any, spells: Spells, first: np.ndarray, may_change: bool) -> dict[str, np.ndarray]:
    """The model's covariates at the start of each spell."""
    names = dict.fromkeys(name for beta in coefficients_of(fit.model) for name in beta)
    columns = dict(zip(spells.names, spells.x.T, strict=True))
    if names.keys() - columns.keys() and "treated" not in names and fit.coding is not None:
        columns |= dict(zip(fit.coding.names, fit.coding.apply(spells.to_frame()).T, strict=True))
    for name in names:
        if name not in columns or np.isnan(columns[name]).any():
            raise InputError(
                f"The spells have no complete covariate {name!r}. Pass spells.using(formula=...) with "
                "the fit's. A treatment needs a model of its start, from fit_timing_of_events."
            )
        if (
            spells.id is not None
            and not may_change
            and (columns[name] != columns[name][first][spells.id]).any()
        ):
            raise InputError(
                f"{name!r} changes during spells, and the fit does not say how. Give changes=[...]."
            )
    return {name: columns[name][first] for name in names}


def _chance_of_selection(model: Any, spells: Spells, x: dict[str, np.ndarray], entry: np.ndarray) -> Any:
    """P(T > entry | x), or for a stock E[min(T, window) | x]. Treatment is left out of account."""
    if spells.sampling is None and not entry.any():
        return 1.0
    survival = (model if hasattr(model, "survival") else model.marginal("exit")).survival
    if spells.sampling is None:
        return np.maximum(survival(entry, x), 1e-12)
    longest = min(spells.sampling.window, 1e4 * spells.time.max())
    edges = np.append(0, np.geomspace(1e-3 * min(longest, np.median(spells.time)), longest, 200))
    return sum(np.diff(edges)[k] * survival(t, x) for k, t in enumerate((edges[1:] + edges[:-1]) / 2))


def _censoring(follow_up: np.ndarray, event: np.ndarray, weights: np.ndarray) -> Any:
    """The Kaplan-Meier estimate with exit and censoring swapped. Nobody is followed past the longest time."""
    if event.all():
        return None
    times, group = np.unique(follow_up, return_inverse=True)
    censored, leaving = np.bincount(group, weights * ~event), np.bincount(group, weights)
    at_risk = leaving[::-1].cumsum()[::-1] - (leaving - censored)  # at a tie, the exits come first
    remaining = np.append(np.cumprod(1 - censored[:-1] / at_risk[:-1]), 0.0)
    distribution = _empirical(times, -np.diff(remaining, prepend=1.0))
    return CensorAt(distribution) if isinstance(distribution, float) else CensorRandomly(distribution)


def _grouping(fit: Any, spells: Spells) -> Periods | None:
    if "edges" in fit.details:
        return Periods(edges=[edge for edge in fit.details["edges"] if edge < np.inf])
    if spells.upper is None or not (widths := (spells.upper - spells.time)[spells.event]).any():
        return None
    return Visits(every=float(np.median(widths[widths > 0])))


def _clusters(cluster: np.ndarray, weights: np.ndarray, x: dict[str, np.ndarray]) -> Clusters:
    sizes = np.bincount(cluster, weights)
    if sizes.min() != sizes.max():
        raise InputError(
            f"A design's clusters have one size, and these have {sizes.min():g} to {sizes.max():g} spells. "
            "Choose one with clusters=Clusters(size), and an n that is a multiple of it."
        )
    leader = np.unique(cluster, return_index=True)[1][cluster]
    return Clusters(sizes[0], covariates=[name for name in x if (x[name] == x[name][leader]).all()])


def _empirical(values: np.ndarray, weights: np.ndarray | None) -> Any:
    """The distribution of these values; a number if there is only one."""
    from scipy.stats import rv_discrete

    points, group = np.unique(values, return_inverse=True)
    masses = np.bincount(group, weights)
    points, masses = points[masses > 0], masses[masses > 0]
    return float(points[0]) if len(points) == 1 else rv_discrete(values=(points, masses / masses.sum()))
