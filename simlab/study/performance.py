"""Performance measures, each with its Monte Carlo standard error (MCSE).

With n replications, estimates b, standard errors s and truth θ:

    bias          mean(b) - θ            MCSE  sd(b) / √n
    empirical SE  sd(b)                        sd(b) / √(2(n - 1))
    MSE           mean((b - θ)²)               sd((b - θ)²) / √n
    model SE      √mean(s²)                    sd(s²) / (2 √n model SE)
    a rate        the share p                  √(p(1 - p) / n)

These are the measures of Morris, White and Crowther (2019), as R's rsimsum computes them.
"""

import math
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from simlab.estimate.confidence import critical_value, wilson
from simlab.study.rows import NAN, NUMBERS

RATES = ("coverage", "bias_eliminated_coverage", "rejection")
MEASURES = (
    *("mean", "bias", "relative_bias", "median", "median_bias", "empirical_se", "model_se"),
    *("relative_se_error", "mse", "rmse", "interval_length", *RATES),
)
COUNTS = ("replications", "failures", "intervals", "outliers")
COLUMNS = (
    "truth",
    *COUNTS,
    *(
        name + end
        for name in MEASURES
        for end in ("", "_mcse", "_lower", "_upper")[: 4 if name in RATES else 2]
    ),
    *("mean_variance", "median_variance"),
)
Z95 = critical_value(0.95)
OUTLIER = 10  # robust standard deviations from the median


class Draws(NamedTuple):
    """One estimator's replications of one parameter in one cell."""

    estimate: np.ndarray
    se: np.ndarray
    lower: np.ndarray
    upper: np.ndarray
    p_value: np.ndarray
    truth: np.ndarray
    replication: np.ndarray

    def take(self, rows: np.ndarray) -> "Draws":
        return Draws(*(column[rows] for column in self))

    def usable(self) -> "Draws":
        keep = np.isfinite(self.estimate) | np.isfinite(self.p_value)
        return self if keep.all() else self.take(keep)

    def covers(self, value: Any) -> np.ndarray:
        """1 where the interval holds the value, 0 where it does not, NaN where either is unknown."""
        unknown = np.isnan(self.lower) | np.isnan(self.upper) | np.isnan(value)
        return np.where(unknown, NAN, (self.lower <= value) & (value <= self.upper))

    def rejects(self, level: float) -> np.ndarray:
        """By the p-value where there is one, and otherwise where the interval leaves out zero."""
        return np.where(np.isnan(self.p_value), 1 - self.covers(0.0), self.p_value <= size_of(level))


def ideal(measure: str, level: float) -> float | None:
    """The value that a perfect estimator, or a test of a true null, would show; None if there is none."""
    if measure in RATES:
        return size_of(level) if measure == "rejection" else level
    return 0.0 if measure.endswith(("bias", "error")) else None


def are_tests(summary: pd.DataFrame) -> pd.Series:
    """Which rows of a summary come from p-values alone."""
    return summary["rejection"].notna() & (summary["intervals"] == 0)


def size_of(level: float) -> float:
    """1 - level, without the rounding error that would keep a p-value of 0.1 from rejecting at 10%."""
    return round(1 - level, 12)


def groups(frame: pd.DataFrame, by: Sequence[str]) -> Iterator[tuple[tuple[Any, ...], np.ndarray]]:
    """The labels and row positions of each group, in order of first appearance. None is a label too."""
    if frame.empty:
        return
    group = np.zeros(len(frame), dtype=np.int64)
    labels = [frame[name].to_numpy() for name in by]
    for column in labels:
        codes, levels = pd.factorize(column)
        group = pd.factorize(group * (len(levels) + 1) + codes + 1)[0]
    for rows in np.split(np.argsort(group, kind="stable"), np.cumsum(np.bincount(group))[:-1]):
        yield tuple(column[rows[0]] for column in labels), rows


def split(estimates: pd.DataFrame, by: Sequence[str]) -> Iterator[tuple[tuple[Any, ...], Draws]]:
    """The labels and draws of each group."""
    everything = Draws(*(estimates[name].to_numpy() for name in (*NUMBERS, "replication")))
    return ((labels, everything.take(rows)) for labels, rows in groups(estimates, by))


def performance(draws: Draws, level: float) -> dict[str, float]:
    """Every measure that the draws allow. Rows without an estimate are counted as failures."""
    usable = draws.usable()
    n = len(usable.estimate)
    found: dict[str, float] = {"replications": n, "failures": len(draws.estimate) - n}
    with np.errstate(all="ignore"):  # a wild estimate may overflow a square, and then the measure is infinite
        found |= _accuracy(usable.take(np.isfinite(usable.estimate)))
        found |= _standard_errors(known(usable.se), found.get("empirical_se", NAN), n)
        lengths = known(usable.upper - usable.lower)
        found |= {"intervals": len(lengths), **_named("interval_length", *mean_and_error(lengths))}
        found |= rate("coverage", usable.covers(usable.truth))
        centre = np.where(
            np.isnan(usable.truth), found.get("mean", NAN), usable.truth + found.get("bias", NAN)
        )
        found |= rate("bias_eliminated_coverage", usable.covers(centre))
        found |= rate("rejection", usable.rejects(level))
    return found


def known(values: np.ndarray) -> np.ndarray:
    return values[~np.isnan(values)]


def mean_and_error(values: np.ndarray) -> tuple[float, float]:
    """The mean, and its standard error sd / √n."""
    n = len(values)
    if n < 2:
        return (values[0] if n else NAN), NAN
    mean = values.sum() / n
    if values.min() == values.max():  # exactly, where rounding would leave an error of 1e-18
        return values[0], np.float64(0)
    return mean, np.sqrt(np.square(values - mean).sum() / (n - 1) / n)


def rate(name: str, outcomes: np.ndarray) -> dict[str, float]:
    """The share of ones, with its MCSE and Wilson interval.

    Where the share is 0 or 1 the usual MCSE is zero, which claims certainty. There it is taken from the
    interval.

    >>> {name: round(value, 4) for name, value in rate("coverage", np.zeros(200)).items()}
    {'coverage': 0.0, 'coverage_mcse': 0.0096, 'coverage_lower': 0.0, 'coverage_upper': 0.0188}
    """
    outcomes = known(outcomes)
    n = len(outcomes)
    if n == 0:
        return {}
    share = float(outcomes.sum() / n)
    lower, upper = wilson(share, n, Z95)
    error = math.sqrt(share * (1 - share) / n) or (upper - lower) / Z95
    return {**_named(name, share, error), f"{name}_lower": lower, f"{name}_upper": upper}


def _named(name: str, value: float, error: float) -> dict[str, float]:
    return {name: value, f"{name}_mcse": error}


def _accuracy(draws: Draws) -> dict[str, float]:
    """Where the estimates lie and how far they spread. The truth may differ from row to row."""
    n = len(draws.estimate)
    if n == 0:
        return {}
    error = draws.estimate - draws.truth
    truth = draws.truth[0] if (draws.truth == draws.truth[0]).all() else draws.truth.mean()
    mean, mean_error = mean_and_error(draws.estimate)
    bias, bias_error = mean_and_error(error)
    mse, mse_error = mean_and_error(error**2)
    spread = mean_error * math.sqrt(n)
    ordered = np.sort(draws.estimate)
    low, median, high = _quantiles(ordered, 0.25, 0.5, 0.75)
    robust_sd = (high - low) / 1.349 or spread  # the quartiles of a discrete estimate may coincide
    return {
        "truth": truth,
        "outliers": np.count_nonzero(np.abs(ordered - median) > OUTLIER * robust_sd),
        **_named("mean", mean, mean_error),
        **_named("bias", bias, bias_error),
        **(_named("relative_bias", bias / truth, bias_error / abs(truth)) if truth else {}),
        **_named("median", *_median_and_error(ordered)),
        **_named("median_bias", *_median_and_error(np.sort(error))),
        **_named("empirical_se", spread, spread / np.sqrt(2 * (n - 1))),
        **_named("mse", mse, mse_error),
        **_named("rmse", np.sqrt(mse), mse_error / (2 * np.sqrt(mse)) if mse else mse_error),
    }


def _standard_errors(se: np.ndarray, empirical_se: float, n: int) -> dict[str, float]:
    """The standard errors that the estimator reports, against the spread that it really has."""
    if len(se) == 0:
        return {}
    variance, variance_error = mean_and_error(se**2)
    model_se = np.sqrt(variance)
    model_error = variance_error / (2 * model_se)
    ratio = model_se / empirical_se
    ratio_error = ratio * np.sqrt((model_error / model_se) ** 2 + np.divide(0.5, n - 1))
    return {
        "mean_variance": variance,
        "median_variance": _quantiles(np.sort(se**2), 0.5)[0],
        **_named("model_se", model_se, model_error),
        **_named("relative_se_error", ratio - 1, ratio_error),
    }


def _median_and_error(ordered: np.ndarray) -> tuple[float, float]:
    """The median's rank has standard deviation √n / 2, which gives an error for any distribution."""
    reach = Z95 * 0.5 / math.sqrt(len(ordered))
    low, median, high = _quantiles(ordered, 0.5 - reach, 0.5, 0.5 + reach)
    return median, (high - low) / (2 * Z95) if len(ordered) > 1 else NAN


def _quantiles(ordered: np.ndarray, *shares: float) -> np.ndarray:
    return np.interp(np.multiply(shares, len(ordered) - 1), np.arange(len(ordered)), ordered)
