"""What an estimator converges to under a design, whether or not its model is right.

A misspecified maximum-likelihood estimator tends to the maximum of the expected log-likelihood (White 1982),
and Cox's to the root of the expected score (Struthers and Kalbfleisch 1986). An expectation is an integral
over each person's scores, and a quadrature rule for it is just another sample. So the limit is the estimator
itself, run on that sample.

The nodes are Sobol' points. They stay accurate in many dimensions, and give every spell a time of its own,
so that no ties arise that the design does not have.
"""

from collections.abc import Callable
from typing import Any, TypeVar

from simlab.capacity import check_capacity
from simlab.errors import InputError

Result = TypeVar("Result")


def limit(design: Any, estimator: Callable[[Any], Result], nodes: int = 2**15) -> Result:
    """The estimator's own result on a sample without randomness that stands for the whole population.

    Only its estimates have a meaning, and not its standard errors or tests. They are good to about 0.001
    in a simple flow design, 0.005 where the estimator is weakly identified, and 0.02 where it rests on a thin
    slice of time; more `nodes` give more digits. The spells of a stock carry weights, which it must use.

    >>> from simlab import MPH, Design, Exponential, Stock
    >>> stock = Design(MPH(Exponential(1)), n=100, sampling=Stock())
    >>> round(float(limit(stock, lambda s: s.time @ s.weights / s.weights.sum())), 3)  # twice the flow's mean
    2.0
    """
    if not hasattr(design, "quadrature"):
        raise InputError("A limit needs a Design, CensoredRegressionDesign or CountDesign.")
    if not nodes >= 256:
        raise InputError(f"A limit needs at least 256 nodes, not {nodes}.")
    check_capacity("rows", nodes)
    return estimator(design.quadrature(int(nodes)))
