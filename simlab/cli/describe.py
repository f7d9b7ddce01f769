"""``simlab describe``: a first look at the durations in a data file."""

from collections.abc import Mapping
from io import BytesIO
from itertools import count
from pathlib import Path
from typing import Any

import click

import simlab as sl
from simlab.cli.data_options import Data, echo_json, given, spell_options
from simlab.cli.model_options import numbers
from simlab.errors import InputError

TITLES = {
    "summary": "Durations (- where the survivor function does not fall that far)",
    "curves": "Kaplan-Meier with 95% limits, cumulative hazard and smoothed hazard",
    "incidence": "Cumulative incidence with 95% limits",
    "life_table": "Life table",
    "tests": "Tests that the groups are alike",
}
PICTURES = (".png", ".pdf", ".svg")


def _weighting(text: str) -> str | tuple[float, ...]:
    return tuple(numbers(text)) if "," in text else text


@click.command()
@spell_options
@click.option("--by", metavar="COLUMN", help="Describe each group of this column, and test their difference.")
@click.option("--at", metavar="T1,T2", type=numbers, help="List the curves at these times.")
@click.option(
    "--list", "every", is_flag=True, help="List the curves at every exit time, with the raw hazard."
)
@click.option(
    "--life-table", "method", type=click.Choice(["actuarial", "discrete"]), help="Add a life table."
)
@click.option("--width", type=float, help="The width of the life table's intervals.")
@click.option("--edges", metavar="T0,T1,T2", type=numbers, help="The edges of the life table's intervals.")
@click.option(
    "--bandwidth", type=float, help="Half the smoothed hazard's window.  [default: cross-validated]"
)
@click.option(
    "--weighting",
    "weightings",
    metavar="NAME",
    multiple=True,
    default=("logrank", "gehan"),
    type=_weighting,
    help="logrank, gehan, tarone-ware, peto, peto-prentice or RHO,GAMMA. May be repeated.",
)
@click.option(
    "--out",
    type=click.Path(dir_okay=False, path_type=Path),
    help="The figure: .png, .pdf or .svg.  [default: a new file, describe.png or describe-2.png, ...]",
)
@click.option("--no-figure", is_flag=True, help="Draw nothing.")
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
def describe(
    data: Data,
    by: str | None,
    at: list[float] | None,
    every: bool,
    bandwidth: float | None,
    weightings: tuple[Any, ...],
    out: Path | None,
    no_figure: bool,
    as_json: bool,
    **life_table: Any,
) -> None:
    """Summarise, test and draw the durations in DATA, a file or the name of an example.

    \b
    simlab describe recid --time durat --censored cens --by black
    """
    from simlab.estimate.curves.curve import all_notes

    if out is not None and out.suffix.lower() not in PICTURES:  # so it is never a file of data
        raise InputError(f"The figure's name must end in {', '.join(PICTURES)}, and --out is {out}.")
    if every and at:
        raise InputError("List the curves at the times of --at or at every exit time with --list, not both.")
    spells = data.spells()
    description = sl.describe(spells, by=by, bandwidth=bandwidth, weightings=weightings)
    tables = dict(description.tables(None if every else at or description.round_times()))
    notes = list(description.notes)
    if given(life_table):
        table = sl.life_table(spells.using(strata=None) if by else spells, by=by, **given(life_table))
        tables["life_table"] = table.to_frame()
        notes += [note for note in all_notes(table) if note not in notes]
    figure = None if no_figure else _save(sl.plot_description(description), out)
    if as_json:
        echo_json({**tables, "notes": notes, "figure": figure and str(figure)})
    else:
        _echo(tables, [*notes, *([f"The figure is in {figure}."] if figure else [])])


def _echo(tables: Mapping[str, Any], notes: list[str]) -> None:
    from simlab.estimate.curves.curve import brief

    for name, title in TITLES.items():
        if name in tables:
            click.echo(f"{title}\n{tables[name].to_string(index=False, float_format=brief, na_rep='-')}\n")
    click.echo("\n".join(notes))


def _save(figure: Any, out: Path | None) -> Path:
    """Write the figure. Only a file that the user has named is ever replaced."""
    from simlab.report.style import styled

    picture = BytesIO()
    with styled():
        figure.savefig(picture, format="png" if out is None else out.suffix[1:].lower())
    names = (Path("describe.png" if k == 1 else f"describe-{k}.png") for k in count(1))
    path = out or next(name for name in names if not name.exists())
    with path.open("wb" if out else "xb") as file:
        file.write(picture.getvalue())
    return path
