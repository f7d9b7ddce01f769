"""The summary of a study: a line of performance measures for each cell, estimator and parameter."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from simlab.study.cells import Cell, key_of
from simlab.study.frames import setting_columns
from simlab.study.performance import COLUMNS, COUNTS, groups, performance, split

Place = tuple[int, int]  # of a cell and an estimator, in the study's order
Measures = dict[str, float]


def summarise(
    estimates: pd.DataFrame,
    failures: pd.DataFrame,
    settings: Sequence[str],
    cells: Sequence[Cell],
    estimators: Sequence[str],
    level: float,
) -> pd.DataFrame:
    """The measures in the study's order, with the failed fits counted on each line of their estimator."""
    positions = {cell.key: position for position, cell in enumerate(cells)}

    def place(labels: Iterable[Any], estimator: str) -> Place:
        return positions[key_of(dict(zip(settings, labels, strict=True)))], estimators.index(estimator)

    found: dict[Place, dict[str, Measures]] = {}
    parameters: dict[str, dict[str, None]] = {name: {} for name in estimators}  # as ordered sets
    for (*labels, estimator, parameter), draws in split(estimates, [*settings, "estimator", "parameter"]):
        found.setdefault(place(labels, estimator), {})[parameter] = performance(draws, level)
        parameters[estimator][parameter] = None
    for (*labels, estimator), failed in groups(failures, [*settings, "estimator"]):
        # An estimator that failed throughout a cell keeps its lines, or the failures would go unseen.
        empty: dict[str, Measures] = {name: {} for name in parameters[estimator] or [""]}
        for measures in found.setdefault(place(labels, estimator), empty).values():
            measures["failures"] = measures.get("failures", 0) + len(failed)

    lines = [(*where, *each) for where in sorted(found) for each in found[where].items()]
    cell, estimator, parameter, measured = zip(*lines, strict=True) if lines else ((), (), (), ())
    names = {
        "estimator": np.array(estimators, object)[list(estimator)],
        "parameter": np.array(parameter, object),
    }
    return pd.DataFrame(setting_columns(cells, np.array(cell, int), settings) | names | _columns(measured))


def on_log_scale(estimates: pd.DataFrame, chosen: pd.Series) -> pd.DataFrame:
    """The estimates, with the chosen rows turned into those of their logarithms."""
    rows, logged = estimates[chosen], estimates.copy()
    with np.errstate(all="ignore"):
        logged.loc[chosen, "se"] = rows["se"] / rows["estimate"]  # the delta method
        for name in ("estimate", "lower", "upper"):
            logged.loc[chosen, name] = np.log(rows[name].clip(lower=0))
        logged.loc[chosen, "truth"] = np.log(rows["truth"].where(rows["truth"] > 0))
    return logged


def _columns(lines: Sequence[Measures]) -> dict[str, np.ndarray]:
    numbers = np.array([[line.get(name, np.nan) for name in COLUMNS] for line in lines])
    columns = dict(zip(COLUMNS, numbers.reshape(-1, len(COLUMNS)).T, strict=True))
    return columns | {name: np.nan_to_num(columns[name]).astype(int) for name in COUNTS}
