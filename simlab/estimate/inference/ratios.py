"""exp(β), under the name that the fit's scale gives it."""

import numpy as np
import pandas as pd

from simlab.errors import InputError
from simlab.estimate.fit import Fit
from simlab.estimate.inference.checks import require_converged

RATIOS = {
    "log hazard": "hazard_ratio",
    "log time": "time_ratio",
    "log odds": "odds_ratio",
    "log mean": "rate_ratio",
}


def ratios(fit: Fit, level: float = 0.95) -> pd.DataFrame:
    """Each covariate's hazard, time, odds or rate ratio, with its delta-method error and its limits.

    With frailty a hazard ratio compares people of equal frailty. The population's ratio drifts over time.

    >>> from simlab import fit_counts
    >>> ratios(fit_counts({"y": [1, 3, 5, 7], "x": [0, 0, 1, 1]}, "y ~ x")).round(2).to_dict("index")
    {'x': {'rate_ratio': 3.0, 'se': 1.73, 'p_value': 0.06, 'lower': 0.97, 'upper': 9.3}}
    """
    require_converged(fit, "ratios")
    if fit.scale not in RATIOS:
        raise InputError(f"Coefficients on the {fit.scale} scale are differences, so they have no ratios.")
    table = fit.to_frame(level).loc[list(fit.covariates)].drop(columns="z")
    logs = ["estimate", "lower", "upper"]
    with np.errstate(over="ignore"):
        table[logs] = np.exp(table[logs])
    table["se"] *= table["estimate"]
    return table.rename(columns={"estimate": RATIOS[fit.scale]})
