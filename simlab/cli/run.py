"""``simlab run``: run experiments and write what they show."""

import textwrap
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import click

from simlab.catalogue import all_experiments, load_experiment
from simlab.cli.experiment_options import command_line, mistakes_in_users_file, seed_option, set_option
from simlab.errors import InputError, check_choice
from simlab.experiment import Experiment
from simlab.publish import save_run
from simlab.report.pages import check_folder
from simlab.run import Run
from simlab.study.cells import as_text

STATUS_COLORS = {"holds": "green", "fails": "red", "undecided": "yellow"}


def _parse_target(ctx: click.Context, option: click.Parameter, text: str | None) -> Any:
    if text is None:
        return None
    measure, _, number = text.rpartition("=")
    target = click.FLOAT(number, option, ctx)
    return {measure: target} if measure else target


@click.command()
@click.argument("names", nargs=-1, metavar="[NAME | FILE.py]...")
@click.option("--all", "everything", is_flag=True, help="Run the whole catalogue, in teaching order.")
@click.option("--quick", is_flag=True, help="A first look, with few replications.")
@click.option(
    "--reps", type=click.IntRange(min=1), help="Replications a cell.  [default: the experiment's own]"
)
@seed_option
@set_option("KEY=V1,V2", "Run a setting at these values. May be repeated; `simlab list NAME` shows the keys.")
@click.option(
    "--target-mcse",
    metavar="[MEASURE=]ERROR",
    callback=_parse_target,
    help="Run each cell until the Monte Carlo error of the bias (of a test: the rejection rate), "
    "or of MEASURE, is this small. --reps is then the ceiling.",
)
@click.option(
    "--jobs", type=int, help="Processes to use, or -1 for all cores.  [default: all, where they pay]"
)
@click.option("--scheduler", metavar="ADDRESS", help="Run on the Dask cluster at this address.")
@click.option(
    "--out",
    type=click.Path(file_okay=False, path_type=Path),
    default="figures",
    show_default=True,
    help="Folder for the output and the stored replications.",
)
@click.option("--strict", is_flag=True, help="Exit with status 1 unless every claim holds.")
def run(
    names: Sequence[str],
    everything: bool,
    quick: bool,
    settings: Mapping[str, list[str]],
    out: Path,
    strict: bool,
    **options: Any,
) -> None:
    """Run experiments from the catalogue, or your own files.

    Each gets a folder with its figure, summary and checked claims, and a lesson in index.html.
    Replications are stored as they finish: after an interruption, the same command resumes.

    \b
    simlab run beta-attenuation --quick
    simlab run beta-attenuation --set variance=0,1,4 --set n=200 --reps 2000
    simlab run my_study.py --target-mcse coverage=0.005
    """
    if bool(names) == everything:
        raise click.UsageError(
            "Name the experiments to run, or give --all instead. `simlab list` shows them."
        )
    check_folder(out)
    with mistakes_in_users_file():
        chosen = _choose(names, quick, settings)
        if options["jobs"] is None and len(chosen) > 2:
            options["jobs"] = -1  # workers that are started once pay over many studies
        doubtful = []
        for source, experiment in chosen:
            finished = _run_one(experiment, out, options)
            own = {name: values for name, values in settings.items() if name in experiment.settings}
            words = _deciding_words(quick, options)
            figure = save_run(finished, out, command_line("run", Path(source).name, *words, settings=own))
            _report(finished, source, figure, with_tables=len(chosen) == 1)
            doubtful += [experiment.name] * (not all(verdict.holds for verdict in finished.verdicts))
    click.echo(f"Open {out / 'index.html'} for the {'lessons' if len(chosen) > 1 else 'lesson'}.")
    if strict and doubtful:
        raise click.ClickException(f"Not every claim holds in {', '.join(doubtful)}.")


def _choose(
    names: Sequence[str], quick: bool, settings: Mapping[str, list[str]]
) -> list[tuple[str, Experiment]]:
    """Each experiment as it is to be run, beside the name or path that finds it."""
    found = {name: load_experiment(name) for name in names} or {each.name: each for each in all_experiments()}
    if len({each.name.casefold() for each in found.values()}) < len(found):
        raise InputError("Two of these experiments have the same name, and would share a folder. Rename one.")
    for name in settings:
        check_choice("setting", name, [key for each in found.values() for key in each.settings])
    chosen = []
    for source, experiment in found.items():
        own = {name: values for name, values in settings.items() if name in experiment.settings}
        chosen.append((source, (experiment.quick() if quick else experiment).varied(**own)))
    return chosen


def _deciding_words(quick: bool, options: Mapping[str, Any]) -> list[str]:
    """The options that decide the numbers, as opposed to where they are computed."""
    target = options["target_mcse"]
    if isinstance(target, dict):
        target = ",".join(f"{measure}={error}" for measure, error in target.items())
    valued = {"--reps": options["reps"], "--target-mcse": target, "--seed": options["seed"]}
    return ["--quick"] * quick + [word for pair in valued.items() if pair[1] is not None for word in pair]


def _run_one(experiment: Experiment, out: Path, options: Mapping[str, Any]) -> Run:
    click.secho(experiment.name, bold=True)
    cells = experiment.cells
    for name, setting in experiment.settings.items():
        if beyond := next((cell for cell in cells if not setting.offers(cell[name])), None):
            _say(f"Note: {name} = {as_text(beyond[name])} is outside its usual range, {setting.range}.")
    try:
        return experiment.run(store=out / experiment.name / "rows", **options)
    except KeyboardInterrupt:
        click.echo("\nStopped. The finished replications are stored, and the same command resumes.", err=True)
        raise click.exceptions.Exit(130) from None


def _report(finished: Run, source: str, figure: Path, with_tables: bool) -> None:
    _say(finished.headline)
    if with_tables:
        for caption, table in finished.tables.items():
            click.echo(f"\n{caption}\n{table}\n")
    for verdict in finished.verdicts:
        status = click.style(f"{verdict.status:9}", fg=STATUS_COLORS[verdict.status])
        click.echo(f"  {status}  {verdict.text}")
        if with_tables or verdict.status == "fails":
            _say(verdict.sentence, indent=13)
    for note in finished.notes:
        _say(note)
    manifest, failures = finished.results.manifest, finished.results.failures
    if len(failures):
        first = failures.iloc[0]
        cell = {name: [value] for name, value in finished.results.cell_of(first).labels.items()}
        replay = command_line(
            "replay", source, first["replication"], "--seed", manifest["seed"], settings=cell
        )
        click.echo(f"  To look into the first failure: {replay}")
    reused = f", {manifest['reused']:,} reused" if manifest["reused"] else ""
    click.echo(f"  {manifest['computed']:,} fits in {manifest['seconds']:.1f} s{reused}. Figure: {figure}\n")


def _say(text: str, indent: int = 2) -> None:
    click.echo(textwrap.indent(textwrap.fill(text, 100 - indent), " " * indent))
