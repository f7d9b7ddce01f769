"""A model's true parameters, under the names and the normalisation that a fit reports."""

from collections.abc import Sequence

import numpy as np

from simlab.models.aft import AFT
from simlab.models.baselines import Exponential, Weibull
from simlab.models.frailty import LogNormalFrailty, MassPoints
from simlab.models.logit_hazard import LogitHazard
from simlab.models.mph import MPH
from simlab.models.treatment import TimingOfEvents
from simlab.simulate.population import Model


def true_parameters(
    model: Model, covariates: Sequence[str] = (), scale: str = "log hazard"
) -> dict[str, float]:
    """The truth on a scale; empty if the model has none there. Covariates without a coefficient have 0.

    >>> true_parameters(MPH(Weibull(shape=2), beta={"x": 1}), scale="log time")
    {'x': -0.5, 'intercept': -0.0, 'sigma': 0.5}
    """
    zeros = dict.fromkeys(covariates, 0.0)
    if isinstance(model, LogitHazard):  # a fit may tie periods together, so only β has fixed names
        return zeros | dict(model.beta) if scale == "log odds" else {}
    if isinstance(model, AFT):
        if scale == "log time":
            return zeros | model.parameters()
        return true_parameters(model.to_ph(), covariates, scale) if model.distribution == "weibull" else {}
    if isinstance(model, MPH):
        found = {"log hazard": _on_log_hazard, "log time": _on_log_time}.get(scale, lambda _: None)(model)
        return {} if found is None else zeros | found
    if scale != "log hazard":
        return {}
    hazards = {name: zeros | _on_log_hazard(model.marginal(name)) for name in model.hazards}
    if isinstance(model, TimingOfEvents):
        hazards["exit"] |= {f"treated:{name}": 0.0 for name in covariates} | model.effect.parameters()
    prefixed = {f"{hazard}.{name}": value for hazard, own in hazards.items() for name, value in own.items()}
    return next(iter(hazards.values())) | prefixed


def _on_log_hazard(model: MPH) -> dict[str, float]:
    # A fit gives the frailty mean 1, and the baseline makes up the difference.
    log_factor = model.intercept + np.log(getattr(model.frailty, "mean", 1.0))
    baseline = model.baseline.parameters()
    for name in ["level"] if "level" in baseline else [name for name in baseline if name.startswith("rate")]:
        if abs(log_factor) < 500:
            baseline[name] = float(baseline[name] * np.exp(log_factor))
        elif baseline[name] > 0:
            baseline[f"log_{name}"] = float(np.log(baseline.pop(name)) + log_factor)
    if isinstance(model.baseline, Exponential):  # it is a Weibull and a Gompertz too
        baseline |= {"shape": 1.0, "slope": 0.0}
    frailty = {"variance": 0.0} if model.frailty is None else model.frailty.parameters()
    if isinstance(model.frailty, LogNormalFrailty):
        frailty["variance"] = float(np.expm1(min(model.frailty.sigma**2, 700)))
    elif frailty.get("variance") == 0:
        frailty["sigma"] = 0.0
    named = {f"baseline.{name}": value for name, value in baseline.items()}
    return {**model.beta, **named, **{f"frailty.{name}": value for name, value in frailty.items()}}


def _on_log_time(model: MPH) -> dict[str, float] | None:
    """log T = (log E - log V - log rate - x'β) / shape. With frailty the error is not extreme-value."""
    if not isinstance(model.baseline, Weibull | Exponential):
        return None
    shape = getattr(model.baseline, "shape", 1.0)
    truth = {name: -value / shape for name, value in model.beta.items()}
    if model.frailty is None or not any(model.frailty.parameters().values()):
        level = model.frailty.mean if isinstance(model.frailty, MassPoints) else 1.0
        truth["intercept"] = -float(np.log(model.baseline.rate * level) + model.intercept) / shape
        truth["sigma"] = 1 / shape
    return truth
