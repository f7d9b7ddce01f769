"""Replicated results beside published ones.

A published table has Monte Carlo error too, so the gap is measured in combined errors:

    gap = (replicated - published) / √(MCSE of replicated² + MCSE of published²)

A single published sample has no such error. It is placed in the replicated distribution instead.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from simlab.errors import InputError, check_choice
from simlab.study.cells import key_of
from simlab.study.performance import MEASURES, split

Published = pd.DataFrame | Sequence[Mapping[str, Any]]


def against_published(
    summary: pd.DataFrame, settings: Sequence[str], table: Published, reps: int | None, decimals: int | None
) -> pd.DataFrame:
    """The table, with the replicated figure, its MCSE and the gap. They are NaN for cells that were not run."""
    table = _checked(table, "measure", "published")
    for measure in table["measure"]:
        check_choice("measure", measure, MEASURES)
    found = _matching(table, summary.to_dict("records"), settings)
    pairs = list(zip(found, table["measure"], strict=True))
    value = np.array([row.get(measure, np.nan) for row, measure in pairs])
    error = np.array([row.get(f"{measure}_mcse", np.nan) for row, measure in pairs])
    replications = np.array([row.get("replications", 0) for row in found])

    def column(name: str, default: Any) -> np.ndarray:
        given = table[name].to_numpy(float) if name in table else np.nan
        return np.where(np.isnan(given), default, given)

    # Where the paper prints no error, it had the spread seen here, over its own number of replications.
    published_error = column("published_mcse", error * np.sqrt(replications / reps) if reps else error)
    difference = value - table["published"].to_numpy(float)
    # A printed 0.208 stands for anything from 0.2075 to 0.2085.
    rounding = 0.5 * 10.0 ** -column("decimals", np.inf if decimals is None else decimals)
    excess = np.sign(difference) * np.maximum(np.abs(difference) - rounding, 0)
    with np.errstate(all="ignore"):
        gap = np.where(excess == 0, 0.0, excess / np.hypot(error, published_error))
    return table.drop(columns=["published_mcse", "decimals"], errors="ignore").assign(
        published_mcse=published_error,
        replicated=value,
        replicated_mcse=error,
        replications=replications,
        gap=gap,
    )


def place_published(estimates: pd.DataFrame, settings: Sequence[str], table: Published) -> pd.DataFrame:
    """The table, with the mean, sd and central 95% of the replicated estimates, and the published percentile."""
    table = _checked(table, "published")
    by = [*settings, "estimator", "parameter"]
    groups = [
        dict(zip(by, labels, strict=True)) | {"draws": draws.estimate[np.isfinite(draws.estimate)]}
        for labels, draws in split(estimates, by)
    ]
    found = _matching(table, groups, settings)
    places = [
        _place(row.get("draws", ()), value) for row, value in zip(found, table["published"], strict=True)
    ]
    columns = ["mean", "sd", "lower", "upper", "percentile", "replications"]
    return pd.concat([table, pd.DataFrame(places, columns=columns)], axis=1)


def _place(draws: Any, published: float) -> list[float]:
    if len(draws) < 2:
        return [*[np.nan] * 5, len(draws)]
    percentile = 50 * (np.mean(draws < published) + np.mean(draws <= published))
    return [draws.mean(), draws.std(ddof=1), *np.quantile(draws, [0.025, 0.975]), percentile, len(draws)]


def _checked(table: Published, *needed: str) -> pd.DataFrame:
    frame = pd.DataFrame(table).reset_index(drop=True)
    for name in needed:
        if name not in frame:
            raise InputError(
                f"A published table needs a column {name!r}; this one has {list(frame.columns)}."
            )
    return frame


def _matching(table: pd.DataFrame, rows: list[Any], settings: Sequence[str]) -> list[Mapping[str, Any]]:
    """The replicated row for each published one, or an empty row. The table may leave out what does not vary."""
    names = [*settings, "estimator", "parameter"]
    shared = [name for name in names if name in table]
    key: Callable[[Any], str] = lambda row: key_of({name: row[name] for name in shared})  # noqa: E731
    candidates: dict[str, list[Any]] = {}
    for row in rows:
        candidates.setdefault(key(row), []).append(row)
    found = [candidates.get(key(row), [{}]) for row in table.to_dict("records")]
    if any(len(each) > 1 for each in found):
        missing = [name for name in names if name not in shared]
        raise InputError(f"A published row fits several replicated ones. Add columns for {missing}.")
    return [each[0] for each in found]
