"""From the columns that play roles to the arrays of `Spells`."""

from collections.abc import Mapping
from functools import lru_cache
from typing import Any

import numpy as np

from simlab.data.columns import reject, stored
from simlab.data.observations import Reading
from simlab.data.values import as_groups, label_numbers, per_row, spelling, stated, value_labels
from simlab.errors import InputError, check_choice

Roles = Mapping[str, Any]
GROUPS = ("id", "cluster", "strata")
DURATIONS = (("time",), ("lower", "upper"), ("start", "end"))  # the three ways to give a duration
DATE_OPTIONS = ("censor_date", "unit", "dayfirst")
CLOCK = ("time", "lower", "upper", "start", "end", *DATE_OPTIONS)
CODED_EVENT = ("event", "censored", "event_value", "censored_value")
OUTCOME = (*CODED_EVENT, "cause", "exit")
ROLES = (*CLOCK, *OUTCOME, *GROUPS, "entry", "weights", "treated_at", "sampling")
NEEDS: dict[str, tuple[str, ...]] = dict.fromkeys(DATE_OPTIONS, ("start",)) | {"exit": ("cause",)}
NEEDS |= dict.fromkeys(("event_value", "censored_value"), ("event", "censored", "cause"))
ANY_CAUSE = NO_COLUMN = ...  # no column has this name, and no cause
NO_CAUSE = ("0", "censored", "censor", "none")
STATE_CODING = (
    "State the coding: event_value= lists the values that mean an exit, censored_value= those that mean "
    "censored, and '' is an empty cell (--event-value and --censored-value on the command line)."
)


def read_roles(reading: Reading, roles: Roles) -> tuple[dict[str, np.ndarray], tuple[str, ...]]:
    """An array for each role, over all rows of the table, and the labels of the causes."""
    values, ongoing = _read_times(reading, roles)
    values["event"] = _read_event(reading, roles, ongoing)
    causes: tuple[str, ...] = ()
    if "cause" in roles:
        values["cause"], causes = _read_cause(reading, roles, values["event"])
        values["event"] = values["cause"] > 0
    if "upper" in values:
        values["upper"][~values["event"]] = np.inf
    if "weights" in roles:
        values["weights"] = reading.weights(roles["weights"])
    for role in GROUPS:
        if role in roles:
            values[role] = reading.groups(roles[role])
    return values, causes


def _read_times(reading: Reading, roles: Roles) -> tuple[dict[str, np.ndarray], np.ndarray | None]:
    """The roles that are times, and which rows those alone show to be censored."""
    if "start" in roles:
        from simlab.data.dates import read_dated

        return read_dated(reading, roles)
    values = {}
    if "entry" in roles:
        values["entry"] = reading.numbers(roles["entry"])
    if "treated_at" in roles:
        values["treated_at"] = reading.numbers(roles["treated_at"], blank=np.inf)
    if "time" in roles:
        values["time"] = reading.numbers(roles["time"])
        return values, None
    lower, upper = reading.numbers(roles["lower"], blank=-np.inf), reading.numbers(roles["upper"], np.inf)
    reading.note_missing(f"{roles['lower']} and {roles['upper']}", np.isinf(lower) & np.isinf(upper))
    # An exit that is only known to come before `upper` came after entry.
    values["time"] = np.where(np.isinf(lower) | (lower == 0), values.get("entry", 0.0), lower)
    return values | {"upper": upper}, np.isinf(upper)


def _read_event(reading: Reading, roles: Roles, ongoing: np.ndarray | None) -> np.ndarray:
    exit_value, censored_value = roles.get("event_value"), roles.get("censored_value")
    if "event" in roles:
        name = roles["event"]
        event = reading.indicator(name, exit_value, censored_value, STATE_CODING)
    elif "censored" in roles:
        name = roles["censored"]
        event = ~reading.indicator(name, censored_value, exit_value, STATE_CODING)
    else:
        return np.ones(reading.count, dtype=bool) if ongoing is None else ~ongoing
    if ongoing is None:
        return event
    end = roles.get("end", roles.get("upper"))
    if name in reading.missing:  # a spell with no end needs no event code
        reading.note_missing(name, reading.missing.pop(name) & ~ongoing)
    undated = as_groups(reading.columns, end)[0] < 0 if "end" in roles else ongoing
    known = as_groups(reading.columns, name)[0] >= 0
    reject(reading.columns, event & undated & known, f"{name!r} records an exit and {end!r} is empty")
    return event & ~ongoing


def _read_cause(reading: Reading, roles: Roles, event: np.ndarray) -> tuple[np.ndarray, tuple[str, ...]]:
    """Codes 1, 2, ... for the causes and 0 for censored rows. An event column overrules the cause."""
    columns, name = reading.columns, roles["cause"]
    codes, labels = as_groups(columns, name)
    no_cause = np.isin([spelling(each).casefold() for each in labels], NO_CAUSE)
    censored = np.append(no_cause | (label_numbers(labels, value_labels(columns, name)) == 0), False)
    if "event" in roles or "censored" in roles:
        problem = f"Column {name!r} gives no cause for the exit"
        event_name = roles.get("event", roles.get("censored"))
        known = ~reading.missing[event_name] if event_name in reading.missing else True
        reject(columns, event & known & censored[codes], problem, "Correct it.", stored(columns, name))
    elif "event_value" in roles:
        censored = ~stated(columns, name, labels, roles["event_value"])
    elif "censored_value" in roles:
        censored = stated(columns, name, labels, roles["censored_value"])
    elif event.all() and not censored.any():
        reject(columns, codes < 0, f"Column {name!r} is empty", STATE_CODING)
        if labels.dtype.kind not in "iuf":
            reading.notes.append(f"No value of {name!r} means censored; censored_value= would state one.")
    exits = event & ~censored[codes]
    reading.note_missing(name, exits & (codes < 0))
    return np.where(exits, codes + 1, 0), tuple(map(spelling, labels))


def present_causes(cause: np.ndarray, labels: tuple[str, ...]) -> tuple[np.ndarray, tuple[str, ...]]:
    """The causes that occur, numbered from 1."""
    occurs = np.bincount(cause, minlength=len(labels) + 1)[1:] > 0
    kept = tuple(label for label, keep in zip(labels, occurs, strict=True) if keep)
    return per_row(np.cumsum(occurs), cause - 1, 0), kept


@lru_cache(maxsize=256)
def check_roles(roles: tuple[str, ...]) -> None:
    """Refuse a set of roles that does not describe spells."""
    for role in roles:
        check_choice("role", role, ROLES)
    if tuple(role for role in ("time", "lower", "upper", "start", "end") if role in roles) not in DURATIONS:
        raise InputError("Give the duration in one way: time=, or lower= and upper=, or start= and end=.")
    if "event" in roles and "censored" in roles:
        raise InputError("Give event= or censored=, not both.")
    for option in roles:
        needs = NEEDS.get(option)
        if needs and set(roles).isdisjoint(needs):
            raise InputError(f"{option}= applies only together with {'= or '.join(needs)}=.")


def merge_roles(roles: Roles, stated: Roles, changed: set[str]) -> dict[str, Any]:
    """Roles after some have changed. A new way to give the duration or the outcome replaces the old one."""
    given = {role for role in changed if stated[role] is not None}
    has_event = "event" in roles or "censored" in roles
    replaced: set[str] = set()
    if any(given.intersection(way) and way[0] not in roles for way in DURATIONS):
        replaced.update(CLOCK)
    if "event" in changed or "censored" in changed:
        replaced.update(OUTCOME if given & {"event", "censored"} else CODED_EVENT)
    if "cause" in given or ("cause" in changed and has_event):
        replaced.update(("exit",) if has_event else OUTCOME)
    merged = {**{role: value for role, value in roles.items() if role not in replaced}, **stated}
    if "cause" in changed - given and not has_event and not given & {"event", "censored"}:
        merged |= {"cause": roles["cause"], "exit": ANY_CAUSE}  # the causes go, and the censoring stays
    return {role: value for role, value in merged.items() if value is not None}


def named(roles: Roles) -> dict[str, Any]:
    """The roles that a column plays, and the options."""
    return {role: value for role, value in roles.items() if value is not NO_COLUMN}
