"""Print the two tables of docs/speed.md. A figure that misses its target is bold."""

import os

from benchmarks.race import ONE_THREAD

os.environ.update(ONE_THREAD)

import click


def line(*cells):
    click.echo("| " + " | ".join(cells) + " |")


def heading(*cells):
    click.echo()
    line(*cells)
    line(*["---"] * len(cells))


@click.command()
@click.option("--only", default="", help="Run the races and budgets whose name holds this text.")
@click.option("--skip", default=None, help="Leave out those whose name holds this text.")
@click.option("--small", is_flag=True, help="Leave out samples above 5,000 rows.")
def main(only, skip, small):
    from threadpoolctl import threadpool_limits

    from benchmarks.budgets import BUDGETS
    from benchmarks.races import RACES

    def wanted(name):
        return only.lower() in name.lower() and not (skip and skip.lower() in name.lower())

    missing = set()
    threadpool_limits(1)
    heading("Work", "Rows × covariates", "simlab, ms", "Peers, ms", "Times the fastest", "Target")
    for race in RACES:
        for cells in race.rows(5_000 if small else float("inf"), missing) if wanted(race.name) else ():
            line(*cells)
    heading("What", "Measured", "At most")
    for section in BUDGETS:
        for what, value, unit, budget in section() if wanted(section.__name__) else ():
            text = f"{value:.3g} {unit}".strip()
            line(
                what, f"**{text}**" if budget and value > budget else text, f"{budget:.3g}" if budget else ""
            )
    if missing:
        click.echo(f"\nSkipped, as not installed: {', '.join(sorted(missing))}.")


main()
