"""What the commands that take an experiment have in common."""

import shlex
import sys
import traceback
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import click

from simlab.errors import InputError
from simlab.experiment.catalogue import USER_MODULE
from simlab.study.cells import as_text


def _parse_settings(
    ctx: click.Context, option: click.Parameter, texts: Sequence[str]
) -> dict[str, list[str]]:
    settings: dict[str, list[str]] = {}
    for text in texts:
        name, _, listed = text.partition("=")
        values = [value.strip() for value in listed.split(",") if value.strip()]
        if not name.strip() or not values:
            raise click.BadParameter(f"write it as KEY=VALUE, such as n=200, not {text!r}.")
        settings.setdefault(name.strip(), []).extend(values)
    return settings


def set_option(metavar: str, explanation: str) -> Any:
    """``--set``, which gives the command `settings`: a list of texts for each name."""
    return click.option(
        "--set", "settings", multiple=True, metavar=metavar, callback=_parse_settings, help=explanation
    )


seed_option = click.option(
    "--seed", type=click.IntRange(min=0), default=1, show_default=True, help="Seed of the random numbers."
)


def one_each(settings: Mapping[str, list[str]]) -> dict[str, str]:
    """The settings of a single cell."""
    for name, values in settings.items():
        if len(values) > 1:
            raise InputError(f"One sample has one value of {name}, not {', '.join(values)}.")
    return {name: values[0] for name, values in settings.items()}


def command_line(*words: object, settings: Mapping[str, Sequence[Any]]) -> str:
    """A simlab command, ready to paste."""
    options = (("--set", f"{name}={','.join(map(as_text, values))}") for name, values in settings.items())
    return shlex.join(["simlab", *map(str, words), *(word for option in options for word in option)])


@contextmanager
def mistakes_in_users_file() -> Iterator[None]:
    """Report an error that comes from the user's own experiment as a message with its file and line."""
    try:
        yield
    except SyntaxError as error:
        raise InputError(f"{error.filename}, line {error.lineno}: {error.msg}") from error
    except Exception as error:
        frames = traceback.walk_tb(error.__traceback__)
        own = [(frame, line) for frame, line in frames if frame.f_globals.get("__name__") == USER_MODULE]
        if not own:
            raise
        frame, line = own[-1]
        reason = error if isinstance(error, InputError) else f"{type(error).__name__}: {error}"
        raise InputError(f"{frame.f_code.co_filename}, line {line}: {reason}") from error


def write_sample(sample: Any, path: Path | None) -> None:
    """A sample as CSV, in a file or on standard output."""
    from simlab.data.frames import as_frame

    frame = as_frame(sample)
    if path is None:
        frame.to_csv(sys.stdout, index=False, lineterminator="\n")
        return
    if path.suffix.lower() != ".csv":
        raise InputError(f"Samples are written as CSV. Name the file {path.stem}.csv.")
    frame.to_csv(path, index=False)
    click.echo(f"Wrote {len(frame):,} rows to {path}.", err=True)
