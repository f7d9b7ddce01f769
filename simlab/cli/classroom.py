"""``simlab classroom``: the live demonstrations."""

import webbrowser
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path
from threading import Thread

import click

from simlab.classroom import server
from simlab.cli.experiment_options import mistakes_in_users_file
from simlab.errors import InputError
from simlab.experiment.catalogue import all_experiments, load_experiment
from simlab.experiment.declaration import Experiment


@click.command()
@click.argument("names", nargs=-1, metavar="[NAME | FILE.py]...")
@click.option(
    "--port", type=click.IntRange(0, 65535), help=f"[default: {server.DEFAULT_PORT}, or any free one]"
)
@click.option(
    "--host", default="127.0.0.1", show_default=True, help="0.0.0.0 lets everyone on your network in."
)
@click.option("--headless", is_flag=True, help="Do not open a browser.")
def classroom(names: Sequence[str], port: int | None, host: str, headless: bool) -> None:
    """Open the live demonstrations in a browser: those named, or the whole catalogue.

    \b
    simlab classroom
    simlab classroom beta-attenuation my_experiment.py
    """
    if not find_spec("marimo"):
        raise InputError("The classroom needs marimo. In simlab's folder, run: pip install '.[classroom]'")
    if not host.strip():
        raise InputError("--host is empty. Leave it out, or write 0.0.0.0 to let your network in.")
    from simlab.classroom.demonstration import rehearse

    with mistakes_in_users_file():
        experiments = _chosen(names)
    with server.listen(host, port) as listener:
        rehearse(next(iter(experiments.values())))  # the page rehearses the others as they are opened
        address = server.address_of(listener)
        audience = "" if server.is_private(listener) else " Everyone on your network can open it."
        click.echo(f"The classroom is at {address} until you press Ctrl-C.{audience}")
        if not headless:  # in a thread, since a text browser returns only when it is closed
            Thread(target=webbrowser.open, args=[address], daemon=True).start()
        with suppress(KeyboardInterrupt):
            server.serve(experiments, listener)


def _chosen(names: Sequence[str]) -> dict[str, Experiment]:
    """The experiments by name. A user's own goes by the name of its file, as a script must load it."""
    if not names:
        return {each.name: each for each in all_experiments()}
    chosen = {}
    for name in dict.fromkeys(names):
        experiment = load_experiment(name)
        if Path(name).suffix == ".py":
            experiment = replace(experiment, name=Path(name).name)
        if experiment.name in chosen:
            raise InputError(f"Two of the experiments are called {experiment.name}. Rename or drop one.")
        chosen[experiment.name] = experiment
    return chosen
