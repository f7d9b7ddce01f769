"""The ``simlab`` command. A command's module loads only when it is used, so ``--help`` answers at once."""

import atexit
import gc
import io
import sys
from importlib import import_module
from typing import Any

import click

from simlab.errors import InputError, unknown

# Each command's module in simlab.cli, which defines it under the same name, and its line in the help.
COMMANDS = {
    "list": ("listing", "List the experiments, or show the settings of one."),
    "run": ("run", "Run experiments, and write their figures, tables and lessons."),
    "new": ("new", "Write a small working experiment to edit."),
    "simulate": ("simulate", "Draw one sample from an experiment's design."),
    "replay": ("replay", "Repeat one replication, to see its data, fits and errors."),
    "describe": ("describe", "Summarise, test and draw the durations in a data file."),
    "fit": ("fit", "Fit a model to a data file."),
    "classroom": ("classroom", "Open the live demonstrations in a browser."),
    "assign": ("assign", "Write each student a data set and a task sheet."),
}


class Commands(click.Group):
    """Loads commands on demand, and turns a user's mistake into one message."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command:
        if cmd_name not in COMMANDS:
            raise click.UsageError(str(unknown("command", cmd_name, COMMANDS)), ctx)
        module = COMMANDS[cmd_name][0]
        return getattr(import_module(f"simlab.cli.{module}"), module)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl([(name, line) for name, (_, line) in COMMANDS.items()])

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except Exception as error:
            message = None if ctx.params["traceback"] else _explain(error)
            if message is None:
                raise
            raise click.ClickException(message) from error


def _explain(error: Exception) -> str | None:
    """The message for an error that the user can put right, or None for any other."""
    match error:
        case BrokenPipeError():  # as after `| head`; click ends quietly
            return None
        case InputError():
            return str(error)
        case OSError(filename=filename, strerror=str(reason)) if filename:
            return f"{error.filename2 or filename}: {reason}."
        case OSError():
            return str(error)
        case MemoryError():
            return "There is not enough memory for this. Use fewer rows, replications or jobs."
    return None


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(package_name="simlab", prog_name="simlab")
@click.option("--traceback", is_flag=True, help="After a mistake, show Python's traceback.")
def main(traceback: bool) -> None:
    """A laboratory for duration models: simulate spells, fit them, and see what goes wrong and why.

    Start with `simlab list`, then `simlab run beta-attenuation --quick`.
    """
    atexit.register(gc.freeze)  # a last sweep of all that was imported would only delay the exit
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # some terminals have no β
