"""``simlab list``: the catalogue, or the settings of one experiment."""

import click
from rich.console import Console
from rich.table import Table

from simlab.cli.experiment_options import mistakes_in_users_file
from simlab.experiment.catalogue import all_experiments, load_experiment
from simlab.experiment.declaration import Experiment
from simlab.study.cells import as_text


@click.command("list")
@click.argument("name", required=False)
def listing(name: str | None) -> None:
    """List the experiments in teaching order, or show the settings and claims of NAME (or FILE.py)."""
    console = Console(markup=False, emoji=False, highlight=False)
    if name is not None:
        with mistakes_in_users_file():
            _show(console, load_experiment(name))
        return
    table = Table(box=None, show_header=False, pad_edge=False)
    table.add_column(style="bold", no_wrap=True)
    for experiment in all_experiments():
        table.add_row(experiment.name, experiment.question)
    console.print(table)


def _show(console: Console, experiment: Experiment) -> None:
    console.print(experiment.question, style="bold", end="\n\n")
    table = Table("Setting", "Meaning", "Default", "Range", "Run at", box=None, pad_edge=False)
    cells = experiment.cells
    table.columns[0].no_wrap = True
    for name, setting in experiment.settings.items():
        values = ", ".join(dict.fromkeys(as_text(cell[name]) for cell in cells))
        table.add_row(name, setting.label, as_text(setting.default), setting.range, values)
    console.print(table)
    console.print(f"\nEstimators: {'; '.join(experiment.estimators)}")
    console.print(f"Cells: {len(cells):,}, with {experiment.reps:,} replications each")
    for claim in experiment.claims:
        console.print(f"Claim: {claim.text}")
