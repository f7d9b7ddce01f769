"""Another formula or other roles for spells that were selected or split.

Such rows are no longer what their source says: an episode has its own times, and only a spell's last
episode exits. So the arrays are kept, and only those that a change concerns are read again.
"""

from dataclasses import replace
from typing import Any

import numpy as np

from simlab.data.columns import Columns, select_rows
from simlab.data.covariates import Formula, take_rows
from simlab.data.fields import ARRAYS, Fields, checked_fields
from simlab.data.observations import Reading, select_values
from simlab.data.roles import CLOCK, GROUPS, OUTCOME, Roles, check_roles, named, read_roles
from simlab.errors import InputError


def revise_fields(old: Fields, formula: Formula, roles: Roles) -> Fields:
    """The fields of the same rows, less any that the change makes incomplete."""
    changed = {role for role in {*roles, *old["roles"]} if differs(roles.get(role), old["roles"].get(role))}
    reading, roles = Reading(with_added_covariates(old)), named(roles)
    check_roles(tuple(roles))
    stale = _stale_arrays(changed)
    values = {role: old[role] for role in ARRAYS if role not in stale and old[role] is not None}
    causes = old["causes"]
    if stale:
        fresh, labels = _read_again(old, roles, changed, reading)
        values |= {role: array for role, array in fresh.items() if role in stale}
        causes = labels if "cause" in stale else causes
    is_new = differs(formula, old["formula"])
    new = checked_fields(reading, formula if is_new else None, roles, values, causes)
    if not is_new:
        new["x"] = old["x"] if new["rows"] is None else take_rows(old["x"], new["rows"])
        new["coding"] = old["coding"]
    elif new["coding"].spec is None:
        added = tuple(name for name in new["coding"].names if name in old["coding"].added)
        new["coding"] = replace(new["coding"], added=added)
    if old["rows"] is not None:
        new["rows"] = old["rows"] if new["rows"] is None else old["rows"][new["rows"]]
    return new | {"formula": formula, "notes": old["notes"] + new["notes"]}


def _stale_arrays(changed: set[str]) -> set[str]:
    stale = changed.intersection(ARRAYS)
    if changed.intersection(CLOCK):
        stale |= {"time", "upper"}
    if changed.intersection((*CLOCK, *OUTCOME)):
        stale |= {"event", "cause"}
    return stale


def _read_again(
    old: Fields, roles: Roles, changed: set[str], reading: Reading
) -> tuple[Fields, tuple[str, ...]]:
    """The roles of these rows. The whole source is read, since its codings may not show in a part of it."""
    cut, whole = cut_short(old), Reading(old["source"])
    if changed.intersection((*CLOCK, "entry")) and cut.any():
        raise InputError("Episodes keep their times. Change the roles of time before splitting the spells.")
    values, causes = read_roles(whole, roles)
    rows = np.arange(whole.count) if old["rows"] is None else old["rows"]
    for name, missing in whole.missing.items():
        reading.note_missing(name, missing[rows])
    for reason, useless in whole.useless.items():
        reading.note_useless(reason, useless[rows])
    values = select_values(values, rows, GROUPS)
    return values | {role: values[role] * ~cut for role in ("event", "cause") if role in values}, causes


def differs(new: Any, old: Any) -> bool:
    """Whether a role or a formula has changed. Either may be a list or an array."""
    if new is None or old is None or isinstance(new, str) or isinstance(old, str):
        return type(new) is not type(old) or new != old
    return new is not old and not np.array_equal(new, old)


def with_added_covariates(fields: Fields) -> Columns:
    """The source's columns for the rows that are here, and the covariates that came from no column."""
    columns, coding = select_rows(fields["source"], fields["rows"]).copy(), fields["coding"]
    for name in coding.added:
        columns[name] = fields["x"][:, coding.names.index(name)]
    return columns


def cut_short(fields: Fields) -> np.ndarray:
    """The episodes that end before the row they came from."""
    clock = {role: value for role, value in named(fields["roles"]).items() if role in (*CLOCK, "entry")}
    time = read_roles(Reading(fields["source"]), clock)[0]["time"]
    return fields["time"] < (time if fields["rows"] is None else time[fields["rows"]])
