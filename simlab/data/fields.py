"""The fields of `Spells` from a table: read the roles, check them, and keep the complete rows."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from simlab.data.checks import check_episodes, check_times
from simlab.data.columns import Columns, select_rows
from simlab.data.covariates import Coding, Formula, check_names, take_rows
from simlab.data.observations import Reading
from simlab.data.roles import (
    ANY_CAUSE,
    CLOCK,
    GROUPS,
    OUTCOME,
    Roles,
    check_roles,
    named,
    present_causes,
    read_roles,
)
from simlab.data.stock import Stock
from simlab.data.values import spelling
from simlab.errors import InputError, check_choice

ARRAYS = ("time", "event", "entry", *GROUPS, "weights", "treated_at", "upper", "cause")
Fields = dict[str, Any]


def read_fields(columns: Columns, formula: Formula, roles: Roles) -> Fields:
    """The fields of spells with these roles, from every usable row of a table."""
    check_roles(tuple(roles))
    reading = Reading(columns)
    values, causes = read_roles(reading, roles)
    return _finish(reading, formula, roles, values, causes)


def revise_fields(old: Mapping[str, Any], formula: Formula, roles: Roles) -> Fields:
    """The fields of spells that were selected or split, with another formula or other roles.

    Such rows are no longer what their source says. So only what changes is read again.
    """
    changed = {role for role in {*roles, *old["roles"]} if differs(roles.get(role), old["roles"].get(role))}
    roles = named(roles)
    check_roles(tuple(roles))
    columns = with_added_covariates(old)
    reading = Reading(columns)
    values, causes = read_roles(reading, roles)
    cut = cut_short(columns, old)
    kept = {role: old[role] for role in ARRAYS if role not in changed}
    if changed.intersection((*CLOCK, "entry")) and cut.any():
        raise InputError(
            "Spells that are split into episodes keep their times. Change them before splitting."
        )
    for role in ("time", "upper", "event", "cause") if changed.intersection(CLOCK) else ():
        kept.pop(role, None)
    if changed.intersection(OUTCOME):
        kept = {role: array for role, array in kept.items() if role not in ("event", "cause")}
        values |= {role: values[role] * ~cut for role in ("event", "cause") if role in values}
    elif "event" in kept:
        causes, roles = old["causes"], {**roles, "exit": None}
    values = {role: array for role, array in (values | kept).items() if array is not None}
    reading.notes.clear()
    same_formula = not differs(formula, old["formula"])
    new = _finish(reading, None if same_formula else formula, roles, values, causes)
    rows = new["rows"]
    if same_formula:
        new |= {"x": old["x"] if rows is None else take_rows(old["x"], rows), "coding": old["coding"]}
    elif new["coding"].spec is None:
        added = tuple(name for name in new["coding"].names if name in old["coding"].added)
        new["coding"] = Coding(new["coding"].names, added=added)
    if old["rows"] is not None:
        new["rows"] = old["rows"] if rows is None else old["rows"][rows]
    return new | {"formula": formula, "notes": old["notes"] + new["notes"]}


def differs(new: Any, old: Any) -> bool:
    """Whether a role or a formula has changed. Either may be a list or an array."""
    if isinstance(new, str | None) or isinstance(old, str | None):
        return type(new) is not type(old) or new != old
    return new is not old and not np.array_equal(new, old)


def with_added_covariates(fields: Mapping[str, Any]) -> Columns:
    """The source's columns for the rows that are here, and the covariates that came from no column."""
    columns, coding = select_rows(fields["source"], fields["rows"]), fields["coding"]
    columns = columns.copy() if coding.added else columns
    for name in coding.added:
        columns[name] = fields["x"][:, coding.names.index(name)]
    return columns


def cut_short(columns: Columns, fields: Mapping[str, Any]) -> np.ndarray:
    """The episodes that end before the row they came from."""
    clock = {role: value for role, value in named(fields["roles"]).items() if role in (*CLOCK, "entry")}
    return fields["time"] < read_roles(Reading(columns), clock)[0]["time"]


def _finish(
    reading: Reading, formula: Formula, roles: Roles, values: dict[str, np.ndarray], causes: tuple[str, ...]
) -> Fields:
    check_times(reading, values, roles)
    found = reading.finish(formula, values, GROUPS)
    if "id" in values:
        check_episodes(found, roles)
    if "treated_at" in values:
        check_names((*found.coding.names, "treated"))
    sampling = roles.get("sampling")
    if sampling is not None:
        _check_sampling(sampling, "entry" in values)
    fields: Fields = found.values
    if "cause" in fields:
        fields["cause"], fields["causes"] = present_causes(fields["cause"], causes)
        if roles.get("exit") is ANY_CAUSE:
            del fields["cause"], fields["causes"]
        elif roles.get("exit") is not None:
            _keep_one_cause(fields, spelling(roles["exit"]))
    fields.update(x=found.x, coding=found.coding, sampling=sampling, notes=found.notes, rows=found.rows)
    fields["formula"] = formula
    return fields


def _check_sampling(sampling: Any, has_entry: bool) -> None:
    if not isinstance(sampling, Stock):
        raise InputError(f"sampling= takes Stock(...), or None for a flow sample, not {sampling!r}.")
    if sampling.observed == "both" and not has_entry:
        raise InputError(
            "A stock sample with both durations needs the elapsed one as entry=. If the data hold only one, "
            "say which with Stock(observed=...). To ignore the sampling, pass sampling=None."
        )


def _keep_one_cause(fields: Fields, cause: str) -> None:
    """Exits by the other causes become censored rows."""
    causes = fields.pop("causes")
    check_choice("cause", cause, causes)
    other = fields["event"] & (fields["cause"] != causes.index(cause) + 1)
    if "upper" in fields and (other & (fields["upper"] > fields["time"])).any():
        raise InputError("One cause cannot be fitted alone when the other exits are known only by interval.")
    if "upper" in fields:
        fields["upper"] = np.where(other, np.inf, fields["upper"])
    fields["event"] = fields["event"] & ~other
    del fields["cause"]
