"""The maximum of the one likelihood: first without frailty, and from there with it."""

from functools import partial
from math import sqrt
from typing import Any, NamedTuple

import numpy as np

from simlab.errors import InputError, check_choice
from simlab.estimate.inference.hypotheses import likelihood_ratio
from simlab.estimate.likelihood.families import HumpFamily
from simlab.estimate.likelihood.hazard import Hazard
from simlab.estimate.likelihood.likelihood import Likelihood
from simlab.estimate.likelihood.mass_points import Search, check_points
from simlab.estimate.likelihood.mixing import GAMMA, LOGNORMAL, Continuous, Mixing, NoMixing
from simlab.estimate.newton import NO_BOUNDS, Derivatives, Optimum, maximize, unbounded
from simlab.estimate.scaling import check_collinearity
from simlab.models.expectations import LEAST_VARIANCE

FRAILTIES = {None: "no", "gamma": "gamma", "lognormal": "log-normal", "points": "mass-point"}
NO_MIXING = NoMixing()


class Maximum(NamedTuple):
    """An optimum in the likelihood's own parameters, and what was learnt on the way."""

    mixing: Mixing
    optimum: Optimum
    details: dict[str, Any]
    notes: tuple[str, ...] = ()
    infinite: np.ndarray | None = None  # for mass points: which of their parameters ran away


def check_frailty(frailty: str | None, points: int | str | None) -> None:
    """Refuse an unknown frailty, or `points` for a frailty that has none."""
    check_choice("frailty", frailty, FRAILTIES)
    if points is not None and frailty != "points":
        raise InputError("points= applies only to frailty='points'.")
    if points is not None:
        check_points(points)


def level_is_fixed(hazard: Hazard, frailty: str | None) -> bool:
    """A hump-shaped baseline needs its extra level only when covariates or mass points multiply it."""
    return isinstance(hazard.family, HumpFamily) and not hazard.covariates and frailty != "points"


@np.errstate(all="ignore")  # starts and trial points may overflow; the optimiser turns them down
def find_maximum(
    likelihood: Likelihood, frailty: str | None, points: int | str | None, units: float
) -> Maximum:
    """Maximise under this frailty. `units` is the sample size that information criteria use."""
    start, bounds = likelihood.start(), _baseline_bounds(likelihood, frailty)
    start = start.clip(*bounds) if bounds.size else start
    plain = maximize(partial(likelihood, NO_MIXING), start, bounds)
    if not plain.converged:
        for k, hazard in enumerate(likelihood.hazards):
            own = [block.hazards[k] for block in likelihood.blocks()]
            check_collinearity(np.hstack([each.scaled.z(each.rows) for each in own]), hazard.covariates)
    if frailty is None or not plain.converged:
        return Maximum(NO_MIXING, plain, {})
    bounds = bounds if bounds.size else unbounded(likelihood.size)
    if frailty == "points":
        return _with_points(Search(likelihood, plain, bounds, units), "aic" if points is None else points)
    return _with_variance(likelihood, GAMMA if frailty == "gamma" else LOGNORMAL, plain, bounds)


def _baseline_bounds(likelihood: Likelihood, frailty: str | None) -> np.ndarray:
    bounds = NO_BOUNDS
    for hazard, part in zip(likelihood.hazards, likelihood.parts, strict=True):
        if isinstance(hazard.family, HumpFamily):
            bounds = bounds if bounds.size else unbounded(likelihood.size)
            if level_is_fixed(hazard, frailty):
                bounds[:, part.start] = 0.0
            else:
                bounds[0, part.stop - 1] = hazard.family.least_location
    return bounds


def _with_variance(likelihood: Likelihood, mixing: Continuous, plain: Optimum, bounds: np.ndarray) -> Maximum:
    objective = partial(likelihood, mixing)

    def climb(start: np.ndarray, least: float, tolerance: float = -1.0) -> Optimum:
        limits = np.concatenate([bounds, [[least], [np.inf]]], axis=1)
        return maximize(objective, start, limits, tolerance=tolerance)

    best = climb(np.concatenate([plain.theta, [LEAST_VARIANCE]]), LEAST_VARIANCE)
    if best.theta[-1] <= LEAST_VARIANCE:  # the likelihood may dip near 0 and peak farther out
        far = climb(np.concatenate([plain.theta, [1.0]]), 1.0, tolerance=0.02)
        if far.loglik > best.loglik or far.theta[-1] > 1:
            peak = climb(far.theta, LEAST_VARIANCE)
            best = peak if peak.converged and peak.loglik > best.loglik + 1e-6 else best
    on_boundary = best.converged and best.theta[-1] <= LEAST_VARIANCE
    gain = 0.0 if on_boundary else best.loglik - plain.loglik
    test = likelihood_ratio(gain, 1, boundary=True, name="Likelihood-ratio test of no frailty")
    details = {"frailty_test": test, "boundary": on_boundary}
    if not on_boundary:
        return Maximum(mixing, best, details, (str(test),) if best.converged else ())
    covariance = np.zeros_like(best.covariance)
    covariance[:-1, :-1], covariance[-1, -1] = (
        plain.covariance,
        _boundary_error(objective(best.theta), best) ** 2,
    )
    at_zero = plain._replace(theta=np.append(plain.theta, 0.0), covariance=covariance)
    return Maximum(
        mixing, at_zero, details, ("The frailty variance is on its boundary, 0: this is the plain PH fit.",)
    )


def _boundary_error(derivatives: Derivatives, best: Optimum) -> float:
    """A standard error for a variance of 0, such that 1.96 of it is the likelihood-ratio upper limit.

    The profile log-likelihood falls by about slope · θ + information · θ² / 2, which is set to 1.96² / 2.
    """
    _, score, hessian = derivatives
    slope = max(-score[-1], 0.0)
    information = max(-hessian[-1, -1] - hessian[-1] @ best.covariance @ hessian[-1], 1e-6)
    return 1.96 / (slope + sqrt(slope**2 + 1.96**2 * information))


def _with_points(search: Search, points: int | str) -> Maximum:
    found, ending = search.run(points)
    best, infinite = search.polish(found)
    for count in sorted(search.found, reverse=True) if isinstance(points, str) else ():
        if count < infinite.shape[1] and not best.converged:
            ending = f"since the fit with {infinite.shape[1]} has no finite estimates"
            best, infinite = search.polish(search.found[count])
    details = {"points": infinite.shape[1], "path": search.path()}
    return Maximum(search.mixing, best, details, (f"Mass points: {details['points']}, {ending}.",), infinite)
