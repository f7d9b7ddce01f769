"""Running until the Monte Carlo error is small enough.

An error falls as 1 / √n, so n replications with error e call for n (e / target)² in all. The run goes in
rounds whose sizes follow from the rows alone, so it stops at the same place on any number of workers and
after a restart.
"""

import math
from collections.abc import Mapping, Sequence

import numpy as np

from simlab.errors import InputError, check_choice, check_positive
from simlab.study.performance import MEASURES, are_tests
from simlab.study.results import Results

Target = float | Mapping[str, float]
FIRST_ROUND = 100
DEFAULT_CEILING = 100_000


def check_target(target: Target) -> None:
    for measure, error in target.items() if isinstance(target, Mapping) else [("mean", target)]:
        check_choice("measure", measure, MEASURES)
        check_positive(target_mcse=error)


def excess(results: Results, target: Target) -> np.ndarray:
    """For each cell, its largest ratio of a Monte Carlo error to the target.

    A bare number is a target for the mean (and so the bias) of each estimate, and the rejection rate of each
    test.
    """
    summary = results.summary()
    if isinstance(target, Mapping):
        ratios = np.fmax.reduce(
            [summary[f"{name}_mcse"].to_numpy() / error for name, error in target.items()]
        )
    else:
        ratios = summary["rejection_mcse"].where(are_tests(summary), summary["mean_mcse"]).to_numpy() / target
    if np.isnan(ratios).all() and summary["replications"].max() > 1:
        raise InputError(
            f"No estimator gives the measure of target_mcse={target}. Choose one that the summary has."
        )
    worst = dict.fromkeys((cell.key for cell in results.cells), 0.0)
    for row, ratio in zip(summary[[*results.settings, "estimator"]].to_dict("records"), ratios, strict=True):
        key = results.cell_of(row).key
        worst[key] = np.fmax(worst[key], ratio)
    return np.array(list(worst.values()))


def next_round(done: Sequence[int], ratios: np.ndarray, ceiling: int) -> list[int]:
    """Replications for each cell: a little more than forecast, but under tenfold, as forecasts are rough."""
    return [
        n if ratio <= 1 else min(math.ceil(n * 1.05 * min(ratio, 3.0) ** 2), ceiling)
        for n, ratio in zip(done, ratios, strict=True)
    ]
