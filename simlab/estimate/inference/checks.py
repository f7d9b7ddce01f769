"""What must hold before anything is inferred from fits: convergence, comparable likelihoods, nesting."""

from collections.abc import Sequence

import numpy as np

from simlab.errors import InputError
from simlab.estimate.fit import Fit
from simlab.models.aft import AFT
from simlab.models.baselines import Exponential, Gompertz, Piecewise, Weibull
from simlab.models.frailty import MassPoints
from simlab.models.logit_hazard import LogitHazard

FULL = "the full likelihood of t"


def require_converged(fit: Fit, purpose: str) -> None:
    """Refuse a fit whose estimates are not a proper maximum."""
    if not fit.converged:
        raise InputError(f"{purpose} needs a fit that converged. {fit.reason}")


def same_sample(first: Fit, second: Fit) -> bool:
    """Whether two fits show the same exits, the same totals of their data, and the same periods."""
    totals = [(fit.exits or fit.n, *fit.details.get("sample", (fit.n,))) for fit in (first, second)]
    return _alike(*totals) and _same_periods(first, second)


def likelihood_of(fit: Fit) -> str:
    """What the fit's log-likelihood is the likelihood of."""
    return str(fit.details.get("likelihood", FULL))


def frailty_parameters(fit: Fit) -> list[str]:
    """The names of the fit's frailty variances."""
    return [name for name in fit.names if name.endswith(("frailty.variance", "frailty.sigma"))]


def adds_frailty(restricted: Fit, full: Fit) -> bool:
    """Whether only the second fit has a free frailty variance. A single mass point has none."""
    points = isinstance(getattr(full.model, "frailty", None), MassPoints)
    return len(frailty_parameters(full)) > len(frailty_parameters(restricted)) and not points


def check_comparable(restricted: Fit, full: Fit) -> None:
    """Refuse a pair whose likelihood ratio has no χ² distribution, nested or not."""
    for fit in restricted, full:
        require_converged(fit, "lr_test")
        if fit.details.get("robust"):
            raise InputError(
                "A fit with robust errors does not trust its own likelihood, and a likelihood-ratio test "
                "would. Use wald_test, or fit again with plain errors (cluster=None)."
            )
    if likelihood_of(restricted) != likelihood_of(full):
        kinds = f"{likelihood_of(restricted)}; {likelihood_of(full)}"
        raise InputError(f"The fits maximise different likelihoods ({kinds}), which cannot be compared.")
    if not _same_periods(restricted, full):
        raise InputError("The fits group time into different periods. Give both the same width= or edges=.")
    if not same_sample(restricted, full):
        raise InputError(
            f"The fits are to different data (n = {restricted.n:,.10g} and {full.n:,.10g}). If a covariate "
            "has missing values, drop those rows before both fits."
        )
    if _points(restricted) != _points(full):
        raise InputError(
            "The fits differ in their number of mass points, and that likelihood ratio is not χ². "
            'Choose the number with points="aic", and see fit.details["path"].'
        )


def check_nested(restricted: Fit, full: Fit) -> None:
    """Refuse a pair unless the first is plainly a special case of the second."""
    missing = [name for name in restricted.covariates if name not in full.covariates]
    missing += [name for name in frailty_parameters(restricted) if name not in full.names]
    if missing:
        fault = f"the larger one lacks {', '.join(missing)}"
    elif frailty_parameters(restricted) and ("shared" in restricted.method) != ("shared" in full.method):
        fault = "frailty is shared in one and individual in the other"
    elif not _baseline_within(restricted, full):
        fault = "neither baseline is a special case of the other"
    else:
        return
    raise InputError(
        f"The fits do not look nested: {fault}. Compare them by AIC with compare_fits, or pass nested=True "
        "if they are."
    )


def _same_periods(first: Fit, second: Fit) -> bool:
    return _alike(first.details.get("edges", ()), second.details.get("edges", ()))


def _alike(first: Sequence[float], second: Sequence[float]) -> bool:
    return len(first) == len(second) and np.allclose(first, second, rtol=1e-10, atol=0)


def _points(fit: Fit) -> int:
    frailty = getattr(fit.model, "frailty", None)
    return len(frailty.values) if isinstance(frailty, MassPoints) else 1


def _baseline_within(restricted: Fit, full: Fit) -> bool:
    if isinstance(restricted.model, LogitHazard) and isinstance(full.model, LogitHazard):
        return set(restricted.details["cuts"]) <= set(full.details["cuts"])
    small, large = _baselines(restricted.model), _baselines(full.model)
    periods = len(full.details.get("edges", ())) - 1
    if isinstance(free := large.get(""), Piecewise) and len(free.rates) == periods:
        return restricted.scale == full.scale  # a rate for every period holds any grouped baseline
    return small.keys() == large.keys() and all(_within(small[name], large[name]) for name in small)


def _baselines(model: object) -> dict[str, object]:
    """The baseline of each hazard. An AFT model other than the Weibull stands for its own family."""
    if isinstance(model, AFT):
        return {"": model.clock if model.distribution == "weibull" else model.distribution}
    hazards = getattr(model, "hazards", {"": model})
    return {name: getattr(hazard, "baseline", None) for name, hazard in hazards.items()}


def _within(small: object, large: object) -> bool:
    if isinstance(small, Piecewise) and isinstance(large, Piecewise):
        return set(small.cuts) <= set(large.cuts)
    if isinstance(small, Exponential):
        return isinstance(large, Exponential | Weibull | Gompertz | Piecewise)
    return small == large if isinstance(small, str) else type(small) is type(large)
