"""``simlab assign``: a data set and a task sheet for each student, and a key for the lecturer."""

import secrets
from collections.abc import Mapping, Sequence
from pathlib import Path

import click

from simlab.classroom.exercises import ExerciseSet
from simlab.classroom.handouts import common_truths, write_handouts
from simlab.classroom.roster import read_roster
from simlab.cli.experiment_options import command_line, mistakes_in_users_file, set_option
from simlab.errors import InputError
from simlab.experiment.catalogue import load_experiment

GUESSABLE = 10**12  # a student who knows the experiment could try every seed below this
FILE = click.Path(exists=True, dir_okay=False, path_type=Path)


@click.command()
@click.argument("name", metavar="NAME | FILE.py")
@click.option("--students", required=True, type=FILE, help="The roster: CSV, TSV, .xlsx or .dta.")
@click.option(
    "--column", "columns", multiple=True, help="A column of the roster that names a student. May be repeated."
)
@click.option(
    "--out", type=click.Path(path_type=Path), default="assignment", show_default=True, help="A new folder."
)
@click.option(
    "--format",
    type=click.Choice(["csv", "dta"], case_sensitive=False),
    default="csv",
    show_default=True,
    help="Of the students' data.",
)
@click.option("--seed", type=click.IntRange(min=0), help="[default: a secret one, noted in the key]")
@set_option("KEY=V1,V2", "Fix a setting, or give each student one of these values. May be repeated.")
@click.option("--task", type=FILE, help="Your own questions, as Markdown with $mathematics$.")
def assign(
    name: str,
    students: Path,
    columns: Sequence[str],
    out: Path,
    format: str,
    seed: int | None,
    settings: Mapping[str, list[str]],
    task: Path | None,
) -> None:
    """Write each student a data set of their own with a task sheet, and the lecturer a key.

    The settings that decide the truth are drawn anew for each student.

    \b
    simlab assign beta-attenuation --students roster.csv --format dta
    """
    roster, seed = read_roster(students, columns), secrets.randbits(80) if seed is None else seed
    options = [("--column", each) for each in columns] + ([("--task", str(task))] if task else [])
    words = ["--students", students, "--format", format, "--seed", seed, *sum(options, ())]
    command = command_line("assign", name, *words, settings=settings)
    with mistakes_in_users_file():
        exercises = ExerciseSet(load_experiment(name), seed, settings)
        key = write_handouts(exercises, roster, out, format=format, task=_read(task), command=command)
    click.echo(f"Hand out the {len(roster):,} folders in {out / 'students'}, one to each student.")
    click.echo(f"Keep {out / 'key.html'} and {out / 'key.csv'}. The seed is {seed}.")
    if common := common_truths(exercises, key):
        click.echo(f"The truth of {', '.join(common)} is the same for everyone; the estimates differ.")
    if failed := key["note"].ne("").sum():
        click.echo(f"Fits that failed: {failed:,}. The key says which, and why.")
    if seed < GUESSABLE:
        click.echo("A short seed can be guessed, and gives the key. For marks, leave --seed out.", err=True)


def _read(task: Path | None) -> str:
    try:
        return task.read_text(encoding="utf-8-sig") if task else ""
    except UnicodeDecodeError as error:
        raise InputError(f"Cannot read {task}. Save it as plain text in UTF-8.") from error
