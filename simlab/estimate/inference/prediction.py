"""What a fitted duration model says about people with given covariates.

Each function returns a frame with a column for each person. A Cox, piecewise or free grouped baseline is
estimated only up to the last exit, so past it the answer is NaN and not a guess.
"""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from simlab.data.columns import Columns, is_frame
from simlab.errors import InputError
from simlab.estimate.fit import Fit
from simlab.estimate.inference.fitted_curves import FittedCurves, fitted_curves

FARTHEST = 1e300


def predict_survival(fit: Fit, times: ArrayLike, x: Columns = None, **options: Any) -> pd.DataFrame:
    """S(t | x), for `x` a frame or a mapping of the original columns. The options are

    - `frailty`: the value of V for one person; by default V is averaged out;
    - `stratum`: its label, in a stratified fit;
    - `exit`: one of several hazards. Survival is then as if no other exit existed, and the hazard of a
      competing risk is its cause-specific one;
    - `treated_at`: when treatment starts, in a timing-of-events fit; by default never;
    - `extrapolate`: True to carry the last piece of a baseline on past the last exit.

    >>> from simlab import Spells, fit_aft
    >>> fit = fit_aft(Spells.from_frame({"t": [2, 8]}, time="t"))
    >>> predict_survival(fit, [2, 4]).round(3).to_dict()
    {0: {2.0: 0.841, 4.0: 0.5}}
    """
    curves, t = fitted_curves(fit, x, **options), _times(times)
    return _frame(curves.within_data(curves.survival, t[:, None]), t, "time", x)


def predict_hazard(fit: Fit, times: ArrayLike, x: Columns = None, **options: Any) -> pd.DataFrame:
    """The population hazard given x, or with `frailty=v` one person's. Options: see `predict_survival`."""
    curves, t = fitted_curves(fit, x, **options), _times(times)
    if curves.hazard is None:
        raise InputError(
            "This fit's survival falls in steps, so it has no hazard rate. Use predict_survival, or fit "
            'a piecewise baseline with fit_ph(spells, baseline="piecewise").'
        )
    return _frame(curves.within_data(curves.hazard, t[:, None]), t, "time", x)


def predict_quantiles(fit: Fit, p: ArrayLike = 0.5, x: Columns = None, **options: Any) -> pd.DataFrame:
    """The first time by which a share `p` has left. Options: see `predict_survival`.

    It is NaN if not reached by the last exit of a semiparametric baseline, and infinite if never reached.
    """
    curves, shares = fitted_curves(fit, x, **options), np.asarray(p, dtype=float).ravel()
    if not ((shares > 0) & (shares < 1)).all():
        raise InputError(f"p must lie between 0 and 1, such as 0.5 for the median, not {shares}.")
    return _frame(_first_passage(curves, 1 - shares[:, None]), shares, "p", x)


def _first_passage(curves: FittedCurves, level: np.ndarray) -> np.ndarray:
    """The least t with S(t) ≤ level, by bisection.

    Positive floating-point numbers are in the order of their bits read as integers. Halving those needs no
    bracket in any unit of time, and after 63 steps it lands exactly on the jump of a step function.
    """

    def passed(bits: np.ndarray) -> np.ndarray:
        return ~(curves.within_data(curves.survival, bits.view(float)) > level)  # NaN is past the data

    low = np.zeros((len(level), curves.people), dtype=np.int64)
    high = np.full(low.shape, FARTHEST).view(np.int64)
    for _ in range(63):
        middle = low + (high - low) // 2
        found = passed(middle)
        low, high = np.where(found, low, middle), np.where(found, middle, high)
    survival = curves.within_data(curves.survival, high.view(float))
    return np.select([np.isnan(survival), survival > level], [np.nan, np.inf], high.view(float))


def _times(times: ArrayLike) -> np.ndarray:
    t = np.asarray(times, dtype=float).ravel()
    if not ((t >= 0) & (t < np.inf)).all():
        raise InputError("Times must be finite and not negative.")
    return t


def _frame(values: np.ndarray, index: np.ndarray, name: str, x: Columns) -> pd.DataFrame:
    return pd.DataFrame(values, pd.Index(index, name=name), x.index if is_frame(x) else None)
