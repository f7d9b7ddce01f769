"""The fields of `Spells` from a table: read the roles, check them, and keep the complete rows."""

from typing import Any

import numpy as np

from simlab.data.checks import check_episodes, check_times
from simlab.data.columns import Columns
from simlab.data.covariates import Formula, check_names
from simlab.data.observations import Reading
from simlab.data.roles import ANY_CAUSE, GROUPS, Roles, check_roles, present_causes, read_roles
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
    return checked_fields(reading, formula, roles, values, causes)


def checked_fields(
    reading: Reading, formula: Formula, roles: Roles, values: dict[str, np.ndarray], causes: tuple[str, ...]
) -> Fields:
    """The fields of the usable rows, from an array for each role."""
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
