"""``simlab simulate``: one sample from an experiment's design."""

from collections.abc import Mapping
from pathlib import Path

import click

from simlab.cli.experiment_options import (
    mistakes_in_users_file,
    one_each,
    seed_option,
    set_option,
    write_sample,
)
from simlab.experiment.catalogue import load_experiment
from simlab.study.cells import settings_text


@click.command()
@click.argument("name", metavar="NAME | FILE.py")
@set_option("KEY=VALUE", "Change a setting from its default. May be repeated.")
@seed_option
@click.option(
    "--out", type=click.Path(dir_okay=False, path_type=Path), help="A CSV file.  [default: standard output]"
)
def simulate(name: str, settings: Mapping[str, list[str]], seed: int, out: Path | None) -> None:
    """Draw one sample from an experiment's design, as CSV.

    The settings and the true parameters go to standard error. The sample is replication 0 of a run
    with the same settings and seed.

    \b
    simlab simulate beta-attenuation --set variance=2 --out spells.csv
    simlab fit cox spells.csv --time time --event event -x x
    """
    with mistakes_in_users_file():
        experiment = load_experiment(name).at(**one_each(settings))
        study = experiment.study()
        write_sample(study.sample(0, seed), out)
        truth = study.truth_for()
    click.echo(f"Settings: {study.cells[0]}\nTruth: {settings_text(truth)}", err=True)
