"""Replicated results beside published ones.

A published table has Monte Carlo error too, so the gap is measured in combined errors:

    gap = (replicated - published) / √(MCSE of replicated² + MCSE of published²)

A single published sample has no such error. It is placed in the replicated distribution instead.
"""

from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from simlab.errors import InputError, check_choice
from simlab.study.cells import key_of, settings_text
from simlab.study.frames import RESERVED
from simlab.study.performance import MEASURES, RATES, split
from simlab.study.verdicts import FALSE_FAILURES, FEWEST_REPLICATIONS, Status, Verdict
from simlab.study.wording import rounded, subject_of

TOO_FEW = "Too few replications of the published cells were run."
PUBLISHED_COLUMNS = {
    "measure",
    "published",
    "published_mcse",
    "replicated",
    "replicated_mcse",
    "gap",
    "sd",
    "percentile",
}

Published: TypeAlias = pd.DataFrame | Sequence[Mapping[str, Any]]


def against_published(
    summary: pd.DataFrame, settings: Sequence[str], table: Published, reps: int | None, decimals: int | None
) -> pd.DataFrame:
    """The table, with the replicated figure, its MCSE and the gap: NaN for cells that were not run."""
    table = _checked(table, "measure", "published")
    for measure in table["measure"]:
        check_choice("measure", measure, MEASURES)
    found = _matching(table, summary.to_dict("records"), settings)
    pairs = list(zip(found, table["measure"], strict=True))
    value = np.array([row.get(measure, np.nan) for row, measure in pairs])
    error = np.array([row.get(f"{measure}_mcse", np.nan) for row, measure in pairs])
    replications = np.array([row.get("replications", 0) for row in found])
    error = _steadied(table, value, error, replications)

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
    """The table, with the mean, sd and central 95% of the replications, and the published percentile."""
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


def judge_gaps(text: str, found: pd.DataFrame, within: float, reps: int | None) -> Verdict:
    """Whether every gap of `against_published` is `within` so many errors."""
    found = found[found["replications"] > 0]
    if found.empty or found["gap"].isna().any() or found["replications"].min() < FEWEST_REPLICATIONS:
        return Verdict(text, "undecided", TOO_FEW)
    worst = found.loc[found["gap"].abs().idxmax()]
    # A short run agrees with anything, so agreement counts only at about the paper's own precision.
    if reps:
        precise = found["replications"].min() >= 0.9 * reps
    else:
        precise = (found["replicated_mcse"] / found["published_mcse"]).median() <= 1.25
    status: Status = "fails" if abs(worst["gap"]) > within else "holds" if precise else "undecided"
    sentence = (
        f"Largest gap, out of {len(found)}: {_phrase(worst, worst['measure'])} is "
        f"{rounded(worst['replicated'], worst['replicated_mcse'])} against {worst['published']:g} published, "
        f"{abs(worst['gap']):.1f} combined Monte Carlo errors apart."
    )
    return Verdict(text, status, sentence + ("" if precise else " The paper ran more replications."))


def judge_places(text: str, found: pd.DataFrame) -> Verdict:
    """Whether every figure of `place_published` is inside its normal prediction interval, at 99% jointly."""
    found = found[found["replications"] > 0]
    if found.empty or found["replications"].min() < FEWEST_REPLICATIONS:
        return Verdict(text, "undecided", TOO_FEW)
    distance = ((found["published"] - found["mean"]) / found["sd"]).abs().fillna(0)
    worst = found.loc[distance.idxmax()]
    count = int(worst["replications"])
    reach = stdtrit(count - 1, 1 - FALSE_FAILURES / 2 / len(found)) * np.sqrt(1 + 1 / count)
    low, high = (rounded(worst[end], worst["sd"] / 5) for end in ("lower", "upper"))
    sentence = (
        f"Least typical, out of {len(found)}: {_phrase(worst, 'published estimate')} is "
        f"{worst['published']:g}, and the central 95% of replications runs from {low} to {high}."
    )
    return Verdict(text, "fails" if distance.max() > reach else "holds", sentence)


def _steadied(table: pd.DataFrame, value: np.ndarray, error: np.ndarray, count: np.ndarray) -> np.ndarray:
    """A rate that happens to have few misses understates its own error. Take that of the published rate."""
    rate = table["published"].to_numpy(float)
    few = table["measure"].isin(RATES).to_numpy() & (np.minimum(value, 1 - value) * count < 10)
    with np.errstate(all="ignore"):
        return np.where(few, np.fmax(error, np.sqrt(rate * (1 - rate) / count)), error)


def _phrase(row: pd.Series, measure: str) -> str:
    place = settings_text(
        {name: value for name, value in row.items() if name not in RESERVED | PUBLISHED_COLUMNS}
    )
    return subject_of(measure, row) + (f" at {place}" if place else "")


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
    """The replicated row for each published one, or an empty one. A table may omit what does not vary."""
    names = [*settings, "estimator", "parameter"]
    shared = [name for name in names if name in table]

    def key(row: Any) -> str:
        return key_of({name: row[name] for name in shared})

    candidates: dict[str, list[Any]] = {}
    for row in rows:
        candidates.setdefault(key(row), []).append(row)
    found = [candidates.get(key(row), [{}]) for row in table.to_dict("records")]
    if any(len(each) > 1 for each in found):
        missing = [name for name in names if name not in shared]
        raise InputError(f"A published row fits several replicated ones. Add columns for {missing}.")
    return [each[0] for each in found]
