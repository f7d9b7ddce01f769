"""What ``simlab run`` prints about a finished experiment."""

import textwrap
from collections.abc import Iterator
from pathlib import Path

import click

from simlab.cli.experiment_options import command_line
from simlab.experiment.run import Run
from simlab.study.cells import as_text

STATUS_COLORS = {"holds": "green", "fails": "red", "undecided": "yellow"}


def report(run: Run, source: str, figure: Path, detailed: bool) -> Iterator[str]:
    """The headline, verdicts and notes, line by line. `detailed` adds the tables and all the evidence."""
    yield _wrapped(run.headline)
    if detailed:
        yield from (f"\n{caption}\n{table}\n" for caption, table in run.tables.items())
    for verdict in run.verdicts:
        status = click.style(f"{verdict.status:9}", fg=STATUS_COLORS[verdict.status])
        yield f"  {status}  {verdict.text}"
        if detailed or verdict.status == "fails":
            yield _wrapped(verdict.sentence, indent=13)
    for name, setting in run.experiment.settings.items():
        if beyond := [as_text(value) for value in run.values(name) if not setting.offers(value)]:
            yield _wrapped(f"{name} = {beyond[0]} is outside the experiment's usual range, {setting.range}.")
    yield from notes(run, source)
    manifest = run.results.manifest
    reused = f", {manifest['reused']:,} reused" if manifest["reused"] else ""
    yield f"  {manifest['computed']:,} fits in {manifest['seconds']:.1f} s{reused}. Figure: {figure}\n"


def notes(run: Run, source: str) -> Iterator[str]:
    """The run's notes, and the command that replays its first failure."""
    yield from map(_wrapped, run.notes)
    if len(run.results.failures):
        first = run.results.failures.iloc[0]
        cell = {name: [value] for name, value in run.results.cell_of(first).labels.items()}
        replay = command_line("replay", source, first["replication"], "--seed", run.seed, settings=cell)
        yield f"  To look into the first failure: {replay}"


def _wrapped(text: str, indent: int = 2) -> str:
    return textwrap.indent(textwrap.fill(text, 100 - indent), " " * indent)
