"""Proportional hazards with a parametric baseline, with and without frailty:

    hazard(t | x, V) = V · λ(t) · exp(x'β).

The frailty is integrated out of the likelihood (see `likelihood`). It belongs to one spell, or is shared
by the spells of a `cluster`. The data decide the form of the likelihood: exact exits, exits within
intervals, delayed entry, or a stock sample.
"""

from typing import Any

from numpy.typing import ArrayLike

from simlab.data.spells import Spells, with_roles
from simlab.errors import InputError
from simlab.estimate.fit import Fit
from simlab.estimate.hazards.one_hazard import fit_one_hazard
from simlab.estimate.hazards.stock_sample import fit_stock
from simlab.estimate.likelihood.maximum import check_frailty


def fit_ph(
    spells: Spells,
    baseline: str = "weibull",
    *,
    cuts: ArrayLike | None = None,
    likelihood: str | None = None,
    **roles: Any,
) -> Fit:
    """Fit the hazard λ(t) exp(x'β) by maximum likelihood. A `cluster` gives robust standard errors.

    `baseline` is "exponential", "weibull", "gompertz", "loglogistic", "lognormal", or "piecewise" with
    its inner `cuts`. For a stock sample, `likelihood` is "conditional", "both", "elapsed" or "residual";
    the default uses all that was observed. `formula` and the other roles override those of the spells.

    >>> spells = Spells.from_frame({"t": [1, 2, 3, 4], "d": [1, 1, 0, 0]}, time="t", event="d")
    >>> print(fit_ph(spells, "exponential").params["baseline.rate"].round(6))  # exits per time at risk
    0.2
    """
    if "frailty" in roles:
        raise InputError("fit_ph has no frailty. Use fit_mph, which takes the same options and frailty=.")
    return fit_mph(spells, baseline, None, cuts=cuts, likelihood=likelihood, **roles)


def fit_mph(
    spells: Spells,
    baseline: str = "weibull",
    frailty: str | None = "gamma",
    *,
    points: int | str | None = None,
    cuts: ArrayLike | None = None,
    likelihood: str | None = None,
    **roles: Any,
) -> Fit:
    """Fit the hazard V λ(t) exp(x'β), with V shared within a `cluster` if there is one.

    `frailty` is "gamma", "lognormal" or "points". `points` is their number, or the criterion that chooses
    it: "aic" (the default), "bic", "hq" or "likelihood". The other options are those of `fit_ph`.
    """
    spells, estimator = with_roles(spells, roles), "fit_mph" if frailty else "fit_ph"
    check_frailty(frailty, points)
    spells.refuse(estimator, "strata")
    spells.require_exits(estimator)
    if likelihood is None and spells.sampling is None:
        return fit_one_hazard(spells, baseline, cuts, frailty, points)
    return fit_stock(spells, baseline, cuts, frailty, points, likelihood)
