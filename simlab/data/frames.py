"""Spells, and other samples, as data frames."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from simlab.data.columns import Columns, find, select_rows
from simlab.data.revision import cut_short, with_added_covariates


def as_frame(sample: Any) -> pd.DataFrame:
    """Any sample as a data frame."""
    return sample.to_frame() if hasattr(sample, "to_frame") else pd.DataFrame(sample)


def spells_frame(fields: dict[str, Any]) -> pd.DataFrame:
    """The source's rows. Once spells are split, the columns of times and exits describe the episodes."""
    if fields.get("as_read"):
        return _source_frame(select_rows(fields["source"], fields["rows"]))
    frame, roles = _source_frame(with_added_covariates(fields)), fields["roles"]
    cut = cut_short(fields)
    if not frame.index.is_unique:
        frame = frame.reset_index(drop=True)
    times = {"time": fields["time"]}
    if fields["upper"] is not None:
        times = {"lower": fields["time"], "upper": fields["upper"]}
    arrays = times | {role: fields[role] for role in ("entry", "id", "weights") if fields[role] is not None}
    if "start" in roles:  # dates stay, and durations join them
        roles = {role: name for role, name in roles.items() if role != "entry"}
    for role, values in arrays.items():
        if role not in roles:
            frame[_free_name(frame, role)] = values
        elif role != "id" and not np.array_equal(frame[find(frame, roles[role])], values):
            frame[find(frame, roles[role])] = values
    if cut.any():
        _censor(frame, roles, cut, fields["event"])
    return frame


def _source_frame(columns: Columns) -> pd.DataFrame:
    frame = pd.DataFrame(dict(columns), index=getattr(columns, "index", None), copy=True)
    frame.attrs = dict(getattr(columns, "attrs", {}))
    return frame


def _censor(frame: pd.DataFrame, roles: Mapping[str, Any], cut: np.ndarray, event: np.ndarray) -> None:
    """An episode that is not its spell's last ends in no exit. Events are then written as 1 and 0."""
    if "cause" in roles:
        name = find(frame, roles["cause"])
        numbers = pd.api.types.is_numeric_dtype(frame[name])
        frame[name] = (
            frame[name].mask(cut, 0) if numbers else frame[name].astype(object).mask(cut, "censored")
        )
    if "censored" in roles:
        frame[find(frame, roles["censored"])] = (~event).astype(int)
    elif "event" in roles:
        frame[find(frame, roles["event"])] = event.astype(int)
    elif "cause" not in roles and "upper" not in roles:
        frame[_free_name(frame, "event")] = event.astype(int)


def _free_name(frame: pd.DataFrame, name: str) -> str:
    return name if name not in frame else _free_name(frame, name + "_")
