"""Who is left: the distribution of frailty in a selected group, by Bayes' rule.

    among survivors to t    g(v) · P(T > t | v) / P(T > t)
    in a stock              g(v) · E[min(T, W) | v] / E[min(T, W)]

Here g is the density of V among new spells. For mass points it is the probability of the value v.
"""

import numpy as np
from numpy.typing import ArrayLike

from simlab.errors import InputError
from simlab.models.custom_frailty import CustomFrailty
from simlab.models.frailty import GammaFrailty, LogNormalFrailty, MassPoints
from simlab.models.mph import MPH, Covariates
from simlab.models.scores import unit_exponential
from simlab.simulate.design import Design
from simlab.theory.cohort import Cohort, checked_times, inflow, spread_nodes
from simlab.theory.stock import mean_duration, window_of


def survivors_frailty_density(
    design: Design | MPH, v: ArrayLike, t: float, x: Covariates = None
) -> np.ndarray:
    """The density of V among those who are still in the spell at one time t.

    >>> from simlab import Exponential
    >>> survivors_frailty_density(MPH(Exponential(1), frailty=GammaFrailty(1)), [0.0, 1.0], t=1).round(3)
    array([2.   , 0.271])
    """
    flow = inflow(design, x)
    model, cohort, time = _mixture(flow), Cohort(flow), float(checked_times(t))
    h = model.integrated_hazard(time, cohort.x) * np.ones_like(cohort.weights)
    surviving = [np.exp(-max(each, 0) * h) @ cohort.weights for each in np.ravel(v)]
    return _density(model, v) * np.reshape(surviving, np.shape(v)) / cohort.survival(time)


def stock_frailty_density(design: Design | MPH, v: ArrayLike, x: Covariates = None) -> np.ndarray:
    """The density of V in the stock, where slow leavers are over-represented. Values of v must be above 0."""
    flow, window = inflow(design, x), window_of(design)
    model, population, mean = _mixture(flow), flow.population, mean_duration(flow, window=window)
    rows = population.rows
    # Row 0 is the frailty's, which v replaces. The exit's row goes first, where the nodes are most even.
    z, weights = spread_nodes(population.width, list(range(rows["exits"].start, 0, -1)), 2**12)
    h = unit_exponential(z[rows["exits"]][0]) / model.relative_hazard(population.types(z)[0])
    with np.errstate(divide="ignore"):
        staying = [
            np.minimum(model.baseline.inverse(h / abs(each)), window) @ weights for each in np.ravel(v)
        ]
    density = _density(model, v)
    return density * np.where(density > 0, np.reshape(staying, np.shape(v)), 0.0) / mean


def _mixture(design: Design) -> MPH:
    model = design.model
    if not isinstance(model, MPH) or design.correlation or design.changes or design.clusters:
        raise InputError(
            "A frailty density needs an MPH model with one baseline, and fixed covariates independent of the "
            "frailty. For any other design, plot the column 'frailty' of design.reveal()."
        )
    return model


def _density(model: MPH, v: ArrayLike) -> np.ndarray:
    from scipy import stats

    frailty, v = model.frailty, np.asarray(v, dtype=float)
    if isinstance(frailty, MassPoints):
        return np.isclose(v[..., None], frailty.values, atol=0) @ np.array(frailty.probabilities)
    if isinstance(frailty, GammaFrailty) and frailty.variance:
        return stats.gamma.pdf(v, 1 / frailty.variance, scale=frailty.variance)
    if isinstance(frailty, LogNormalFrailty) and frailty.sigma:
        return stats.lognorm.pdf(v, frailty.sigma, scale=np.exp(-(frailty.sigma**2) / 2))
    if isinstance(frailty, CustomFrailty) and hasattr(frailty.distribution, "pdf"):
        positive = np.where(v > 0, v, 1.0)
        pdf = frailty.distribution.pdf
        return np.where(v > 0, pdf(np.log(positive)) / positive, 0.0) if frailty.log else pdf(v)
    raise InputError("This model's frailty has no density: there is no frailty, or it does not vary.")
