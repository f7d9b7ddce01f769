"""The options that say where the data are and which column plays which role, and output as JSON."""

from __future__ import annotations

import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass, is_dataclass
from functools import cached_property, wraps
from math import isfinite
from typing import TYPE_CHECKING, Any

import click

import simlab as sl
from simlab.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

Command = Callable[..., Any]
Decorator = Callable[[Command], Command]


def column_option(name: str, help: str) -> click.Option:
    """An option that names a column."""
    return click.Option([name], metavar="COLUMN", help=help)


def _values_option(name: str, help: str) -> click.Option:
    return click.Option([name], metavar="VALUE", multiple=True, help=f"{help} May be repeated.")


WEIGHTS = column_option("--weights", "Frequency weights: a row of weight 3 counts as three rows.")
ROLE_OPTIONS = [
    column_option("--time", "When the spell ends."),
    column_option("--event", "1 or yes for an exit. With neither this nor --censored, all spells exit."),
    column_option("--censored", "1 or yes for a censored spell."),
    _values_option("--event-value", "A value that means an exit, if the coding is not 1 and 0."),
    _values_option("--censored-value", "A value that means censored; '' is an empty cell."),
    column_option("--entry", "When the spell comes under observation."),
    column_option("--id", "Ties the episodes of one spell."),
    column_option("--cluster", "Ties spells that share unobserved heterogeneity."),
    column_option("--strata", "Gives groups their own baseline."),
    WEIGHTS,
    column_option("--cause", "The kind of exit, 0 for a censored spell."),
    click.Option(["--exit"], metavar="CAUSE", help="The one cause that counts as an exit."),
    column_option("--treated-at", "When treatment starts, empty for never."),
    column_option("--lower", "In place of --time: the exit came after this time,"),
    column_option("--upper", "and no later than this one. Empty for a censored spell."),
    column_option("--start", "In place of --time: the date on which the spell starts,"),
    column_option("--end", "and the date on which it ends."),
    click.Option(["--censor-date"], metavar="DATE", help="When spells with no end were last seen."),
    click.Option(["--unit"], metavar="UNIT", help="days (the default), weeks, months, years, hours, ..."),
    click.Option(["--dayfirst/--monthfirst"], default=None, help="How to read 01/02/2020."),
]
FILE_OPTIONS = [
    _values_option("--missing", "A word or number that means missing."),
    click.Option(["--decimal"], metavar="MARK", help="The decimal mark, '.' or ','."),
    click.Option(["--separator"], metavar="MARK", help="What separates values: a character, or tab."),
    click.Option(["--encoding"], metavar="NAME", help="The file's encoding, such as cp1250."),
    click.Option(["--sheet"], metavar="NAME", help="The sheet of a workbook."),
    click.Option(["--header-row"], type=click.IntRange(1), metavar="N", help="The row that holds the names."),
    click.Option(["--last-row"], type=click.IntRange(2), metavar="N", help="The last row that holds data."),
    click.Option(["--pad-rows"], is_flag=True, help="Let rows leave out empty cells at their end."),
    click.Option(
        ["--value-labels/--no-value-labels"], default=None, help="Use a Stata file's labels or numbers."
    ),
]


@dataclass(frozen=True)
class Data:
    """The data that a command was given."""

    source: str
    file_options: Mapping[str, Any]
    roles: Mapping[str, Any]

    @cached_property
    def frame(self) -> pd.DataFrame:
        """The table, read on first use."""
        return sl.read_table(self.source, numbered=True, **self.file_options)

    def spells(self, formula: str | None = None, **roles: Any) -> sl.Spells:
        """The table's spells, with the roles from the command line."""
        frame = self.frame
        if not self.roles.keys() & {"time", "lower", "upper", "start", "end"}:
            names = ", ".join(frame.columns[:40])
            raise InputError(f"Name the column of durations with --time. The columns are: {names}.")
        return sl.Spells.from_frame(frame, formula, **self.roles, **roles)


def given(options: Mapping[str, Any]) -> dict[str, Any]:
    """The options that the user stated, so that the defaults stay with the functions that have them."""
    return {name: value for name, value in options.items() if value is not None and value != ()}


def data_options(roles: list[click.Option]) -> Decorator:
    """Give a command the argument DATA, these roles and the file options, all as one argument `data`."""

    def decorate(command: Command) -> Command:
        @wraps(command)
        def with_data(data: str, **options: Any) -> Any:
            def take(group: list[click.Option]) -> dict[str, Any]:
                return given({str(each.name): options.pop(str(each.name)) for each in group})

            return command(Data(data, take(FILE_OPTIONS), take(roles)), **options)

        own = getattr(command, "__click_params__", [])  # click keeps them last first
        vars(with_data)["__click_params__"] = [
            *FILE_OPTIONS[::-1],
            *own,
            *roles[::-1],
            click.Argument(["data"]),
        ]
        return with_data

    return decorate


spell_options = data_options(ROLE_OPTIONS)


def echo_json(payload: Any) -> None:
    """Print valid JSON: a frame as a list of records, and null for a number that is not finite."""
    click.echo(json.dumps(_plain(payload), indent=2, allow_nan=False))


def _plain(value: Any) -> Any:
    if hasattr(value, "columns") and hasattr(value, "to_dict"):
        return _plain((value.reset_index() if any(value.index.names) else value).to_dict("records"))
    if hasattr(value, "_asdict"):
        return _plain(value._asdict())
    if is_dataclass(value):
        return _plain(vars(value))
    if hasattr(value, "items"):
        return {str(name): _plain(each) for name, each in value.items()}
    value = value.tolist() if hasattr(value, "tolist") else value
    if isinstance(value, list | tuple):
        return [_plain(each) for each in value]
    if isinstance(value, float):
        return value if isfinite(value) else None
    return value if isinstance(value, str | int | None) else str(value)
