"""``simlab replay``: one replication again, to look into a failure or an outlier."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import click

from simlab.cli.experiment_options import (
    mistakes_in_users_file,
    one_each,
    seed_option,
    set_option,
    write_sample,
)
from simlab.errors import InputError
from simlab.experiment.catalogue import load_experiment


@click.command()
@click.argument("name", metavar="NAME | FILE.py")
@click.argument("replication", type=click.IntRange(min=0))
@set_option("KEY=VALUE", "The cell, as it stands in the results. May be repeated.")
@seed_option
@click.option(
    "--out", type=click.Path(dir_okay=False, path_type=Path), help="Write the sample to this CSV file."
)
def replay(
    name: str, replication: int, settings: Mapping[str, list[str]], seed: int, out: Path | None
) -> None:
    """Draw and fit one replication again. Prints each estimator's result, or the traceback of its failure.

    Replications count from 0.

    \b
    simlab replay beta-attenuation 37 --set variance=2 --set censored=0.3 --out sample.csv
    """
    with mistakes_in_users_file():
        experiment = load_experiment(name).varied(**one_each(settings))
        first, *others = experiment.cells
        if unsettled := [key for key in first if any(cell[key] != first[key] for cell in others)]:
            example = " ".join(f"--set {key}={first[key]}" for key in unsettled)
            raise InputError(f"The grid has several cells. Say which one, as with {example}.")
        study = experiment.study()
        again = study.replay(replication, seed)
    again = replace(again, fits={name: fit for name, fit in again.fits.items() if fit is not None})
    click.echo(f"Replication {replication} with seed {seed} at {study.cells[0]}\n\n{again}")
    if out is not None:
        write_sample(again.sample, out)
