"""Durations in a stock: the spells in progress on one date, after a constant inflow of length W.

With f and S the density and survival of new spells, and μ = E[min(T, W)]:

    total length    min(t, W) f(t) / μ
    elapsed         S(t) / μ, for t < W
    residual        (S(t) - S(t + W)) / μ

In the steady state W is infinite, μ = E[T], and elapsed and residual durations have the same density. W is
the window of the design's `Stock`; a flow design or a bare model is taken to be in the steady state.
"""

from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from simlab.data.stock import Stock
from simlab.errors import check_choice
from simlab.models.mph import Covariates
from simlab.simulate.design import Design
from simlab.simulate.population import Model
from simlab.simulate.selection import even_scores
from simlab.theory.cohort import Cohort, checked_times, inflow
from simlab.theory.curves import population_survival


def stock_density(
    design: Design | Model, t: ArrayLike, of: str = "total", x: Covariates = None
) -> np.ndarray:
    """The density of the "total", "elapsed" or "residual" duration in the stock, before censoring.

    >>> from simlab import MPH, Exponential
    >>> stock_density(MPH(Exponential(1)), [1.0, 2.0]).round(3)  # t exp(-t)
    array([0.368, 0.271])
    """
    check_choice("stock duration", of, ("total", "elapsed", "residual"))
    flow, window, t = inflow(design, x), window_of(design), checked_times(t)
    mean, survival = mean_duration(flow, window=window), population_survival(flow, t)
    if of == "total":
        # The hazard may be infinite at 0, where the density is 0.
        hazard = Cohort(flow).hazard(np.where(t > 0, t, 1.0))
        return np.minimum(t, window) * hazard * survival / mean
    if of == "elapsed":
        return np.where(t <= window, survival, 0.0) / mean
    return (survival - (population_survival(flow, t + window) if window < np.inf else 0.0)) / mean


def mean_duration(design: Design | Model, x: Covariates = None, window: float = np.inf) -> float:
    """E[min(T, window)] of new spells, which is the stock per unit of inflow. An infinite mean is refused."""
    stock = replace(inflow(design, x), sampling=Stock(window))
    return float(stock.selection.weigh(even_scores(stock.population.width, 2**15))[1].mean())


def window_of(design: Design | Model) -> float:
    """How long the inflow has lasted."""
    return (getattr(design, "sampling", None) or Stock()).window
