"""A study's estimates and failures as frames, from the runner's parcels or from another program."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from simlab.errors import InputError, check_choice, check_level
from simlab.estimate.confidence import critical_value
from simlab.study.cells import Cell, expand
from simlab.study.performance import COLUMNS, groups
from simlab.study.rows import NOT_APPLICABLE, NUMBERS, Parcel

NAMES = ("replication", "estimator", "parameter")
RESERVED = frozenset({*NAMES, "reason", *NUMBERS, *COLUMNS})


def check_layout(settings: Iterable[str], level: float) -> None:
    """Refuse a setting whose column would collide with one of the results, and a level that is no share."""
    for name in settings:
        if name in RESERVED:
            raise InputError(f"The results have a column {name!r} of their own. Rename that setting.")
    check_level(level)


def frames_of_parcels(
    parcels: Sequence[Parcel], cells: Sequence[Cell], estimators: Sequence[str], level: float
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Estimates and failures in one fixed order, whatever the order in which the parcels were finished."""
    names, settings = np.array(estimators, object), list(cells[0].labels)
    parcels = _applicable(parcels)

    def identify(replication: np.ndarray, sizes: list[int]) -> tuple[dict[str, Any], np.ndarray]:
        """The sorted columns that say whose each row is, and the order that sorts the others to match."""
        cell = np.repeat(np.array([parcel.cell for parcel in parcels], np.int32), sizes)
        estimator = np.repeat(np.array([parcel.estimator for parcel in parcels], np.int32), sizes)
        order = np.lexsort((estimator, replication, cell))
        columns = {"replication": replication[order], "estimator": names[estimator[order]]}
        return setting_columns(cells, cell[order], settings) | columns, order

    replication = np.concatenate([np.empty(0, int), *(parcel.replication for parcel in parcels)])
    columns, order = identify(replication, [len(parcel.replication) for parcel in parcels])
    columns["parameter"] = np.array([name for parcel in parcels for name in parcel.parameter], object)[order]
    for position, name in enumerate(NUMBERS):
        parts = [parcel.numbers[:, position] for parcel in parcels]
        columns[name] = np.concatenate([np.empty(0), *parts])[order]
    estimates = pd.DataFrame(_with_limits(columns, level), copy=False)

    failed = [failure for parcel in parcels for failure in parcel.failures]
    columns, order = identify(np.array([each[0] for each in failed], int), [len(b.failures) for b in parcels])
    columns["reason"] = np.array([each[1] for each in failed], object)[order]
    return estimates, pd.DataFrame(columns)


def frames_of_foreign(
    frame: pd.DataFrame, settings: list[str], truth: Any, level: float, roles: Mapping[str, str]
) -> tuple[pd.DataFrame, pd.DataFrame, tuple[Cell, ...], tuple[str, ...]]:
    """Estimates, failures, cells and estimators of a frame whose columns play the given `roles`."""
    check_layout(settings, level)
    for role in roles:
        check_choice("option", role, [*NAMES, *NUMBERS])
    roles = {name: name for name in (*NAMES, *NUMBERS) if name in frame} | dict(roles)
    roles |= {"truth": truth} if isinstance(truth, str) else {}
    for column in (*settings, *roles.values()):
        check_choice("column", column, list(frame.columns))
    if frame.empty or not {"estimate", "p_value"} & roles.keys():
        raise InputError(
            "The frame needs rows, and a column of estimates or p-values. Name it with estimate=."
        )

    columns = {name: frame[name].to_numpy() for name in settings}
    for name, default in (("estimator", "estimator"), ("parameter", "value")):
        columns[name] = frame[roles[name]].astype(str).to_numpy() if name in roles else [default] * len(frame)
    named = pd.DataFrame(columns)
    named.insert(len(settings), "replication", _replications(named, frame.get(roles.get("replication"))))
    numbers = {name: _numbers(frame, roles.get(name)) for name in NUMBERS}
    if isinstance(truth, Mapping):
        numbers["truth"] = named["parameter"].map(truth).to_numpy(float)
    elif truth is not None and not isinstance(truth, str):
        numbers["truth"] = np.full(len(frame), float(truth))
    estimates = named.assign(**_with_limits(numbers, level))
    cells = expand([dict(zip(settings, labels, strict=True)) for labels, _ in groups(named, settings)])
    failures = named.iloc[:0].rename(columns={"parameter": "reason"})
    return estimates, failures, cells, tuple(named["estimator"].unique())


def setting_columns(cells: Sequence[Cell], positions: np.ndarray, settings: Sequence[str]) -> dict[str, Any]:
    """A column for each setting, for rows that belong to the cells at `positions`."""
    columns = {}
    for name in settings:
        labels = [cell.labels[name] for cell in cells]
        numeric = all(isinstance(label, int | float) for label in labels)
        columns[name] = np.array(labels, None if numeric else object)[positions]
    return columns


def _applicable(parcels: Sequence[Parcel]) -> list[Parcel]:
    """An estimator that returns None throughout a cell does not apply there; else None is a failure."""
    applies = {
        (parcel.cell, parcel.estimator)
        for parcel in parcels
        if parcel.parameter or any(reason != NOT_APPLICABLE for _, reason in parcel.failures)
    }
    return [parcel for parcel in parcels if (parcel.cell, parcel.estimator) in applies]


def _with_limits(columns: dict[str, Any], level: float) -> dict[str, Any]:
    """The columns, with estimate ± z se where the estimator gave no limits."""
    estimate, lower, upper = columns["estimate"], columns["lower"], columns["upper"]
    reach = critical_value(level) * columns["se"]
    missing = np.isnan(lower) & np.isnan(upper)
    with np.errstate(invalid="ignore"):
        return columns | {
            "lower": np.where(missing, estimate - reach, lower),
            "upper": np.where(missing, estimate + reach, upper),
        }


def _numbers(frame: pd.DataFrame, column: str | None) -> np.ndarray:
    if column is None:
        return np.full(len(frame), np.nan)
    if not pd.api.types.is_numeric_dtype(frame[column]):
        raise InputError(f"The column {column!r} must hold numbers. Leave a failed fit's cell empty.")
    return frame[column].to_numpy(float, na_value=np.nan)


def _replications(named: pd.DataFrame, given: pd.Series | None) -> np.ndarray:
    """The given replication numbers, or else each row's place within its cell, estimator and parameter."""
    if given is None:
        return named.groupby(list(named.columns), dropna=False).cumcount().to_numpy()
    if named.assign(replication=given.to_numpy()).duplicated().any():
        raise InputError(
            "A replication appears twice for one estimator and parameter. Name the columns that tell "
            "such rows apart, with settings=, estimator= or parameter=."
        )
    return given.to_numpy()
