"""``simlab new``: a small working experiment to edit."""

import re
import shlex
from importlib.resources import files
from pathlib import Path

import click

from simlab.errors import InputError


@click.command()
@click.argument("name")
def new(name: str) -> None:
    """Write NAME.py, a small working experiment to edit. An existing file is never replaced."""
    path = Path(name if name.endswith(".py") else f"{name}.py")
    if not re.fullmatch(r"\w[\w -]*", path.stem):
        raise InputError(f"{name!r} will not do as a name. Use letters, digits, - and _, as in my-study.")
    page = files("simlab.report").joinpath("templates", "new_experiment.py").read_text(encoding="utf-8")
    try:
        with path.open("x", encoding="utf-8") as file:
            file.write(page)
    except FileExistsError as error:
        raise InputError(f"{path} exists already. Choose another name, or remove that file.") from error
    click.echo(f"Wrote {path}. Run it with: simlab run {shlex.quote(str(path))}")
