"""Print the tables of docs/speed.md. A figure that misses its target is bold."""

import os
from itertools import chain

from benchmarks.race import ONE_THREAD

os.environ.update(ONE_THREAD)

import click


def table(heading, rows):
    """In Markdown, each row as soon as it is measured."""
    click.echo()
    for cells in chain([heading, ["---"] * len(heading)], rows):
        click.echo("| " + " | ".join(cells) + " |")


def budget_row(what, value, unit, budget):
    text = f"{value:.3g} {unit}".strip()
    return what, f"**{text}**" if budget and value > budget else text, f"{budget:.3g}" if budget else ""


TABLES = ("races", "interfaces", "growth", "budgets")


@click.command()
@click.argument("tables", nargs=-1, type=click.Choice(TABLES))
@click.option("--only", default="", help="Run the lines whose name holds this text.")
@click.option("--skip", default=None, help="Leave out those whose name holds this text.")
@click.option("--small", is_flag=True, help="Leave out samples above 5,000 rows.")
def main(tables, only, skip, small):
    """Print these TABLES, or all four."""
    from threadpoolctl import threadpool_limits

    from benchmarks import growth
    from benchmarks.budgets import BUDGETS
    from benchmarks.interfaces import MODELS
    from benchmarks.races import RACES

    def wanted(name):
        return only.lower() in name.lower() and not (skip and skip.lower() in name.lower())

    missing, most_rows, tables = set(), 5_000 if small else float("inf"), tables or TABLES
    races = [race for race in RACES if wanted(race.name)]
    threadpool_limits(1)
    if "races" in tables:
        heading = "Work", "Rows × covariates", "simlab, ms", "Peers, ms", "Times the fastest", "Target"
        table(heading, (row for race in races for row in race.rows(most_rows, missing)))
    if "interfaces" in tables:
        heading = (
            "Model",
            "Rows × covariates",
            "On `Spells`",
            "On a frame",
            "In a study",
            "Command",
            "R script",
        )
        models = [model for model in MODELS if wanted(model.command)]
        table(heading, (row for model in models for row in model.rows(most_rows, missing)))
    if "growth" in tables:
        heading = "Work", "Most rows", "From a hundredth to a tenth", "From a tenth to all"
        grown = races + [control for control in growth.CONTROLS if wanted(control.name)]
        table(heading, (growth.row(race) for race in grown if 0 < race.grows_to <= most_rows))
    if "budgets" in tables:
        sections = [section for section in BUDGETS if wanted(section.__name__)]
        table(("What", "Measured", "At most"), (budget_row(*row) for each in sections for row in each()))
    if missing:
        click.echo(f"\nSkipped, as not installed: {', '.join(sorted(missing))}.")


main()
