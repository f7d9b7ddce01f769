"""``simlab run``: run experiments and write what they show."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import click

from simlab.cli.experiment_options import command_line, mistakes_in_users_file, seed_option, set_option
from simlab.cli.run_report import notes, report
from simlab.errors import InputError, check_choice
from simlab.experiment.catalogue import all_experiments, load_experiment
from simlab.experiment.declaration import Experiment
from simlab.experiment.publish import save_run
from simlab.report.pages import check_folder, write_course


@dataclass(frozen=True)
class Request:
    """What was asked of every experiment. The `options` go to `Experiment.run`."""

    quick: bool
    settings: Mapping[str, list[str]]
    out: Path
    options: Mapping[str, Any]
    detailed: bool

    def applied_to(self, experiment: Experiment) -> Experiment:
        return (experiment.quick() if self.quick else experiment).varied(**self._settings_of(experiment))

    def perform(self, source: str, experiment: Experiment) -> tuple[str, bool]:
        """Run and save an experiment. Returns what to print, and whether every claim holds."""
        with mistakes_in_users_file():
            finished = experiment.run(store=self.out / experiment.name / "rows", **self.options)
            if finished.results.estimates.empty:
                raise InputError(
                    "\n".join([f"No fit of {experiment.name} succeeded.", *notes(finished, source)])
                )
            figure = save_run(finished, self.out, self._command(source, experiment))
        lines = report(finished, source, figure, self.detailed)
        return "\n".join(lines), all(verdict.holds for verdict in finished.verdicts)

    def _settings_of(self, experiment: Experiment) -> dict[str, list[str]]:
        return {name: values for name, values in self.settings.items() if name in experiment.settings}

    def _command(self, source: str, experiment: Experiment) -> str:
        """The command, with only what decides the numbers: the page may be posted, so no folder is named."""
        target = self.options["target_mcse"]
        if isinstance(target, dict):
            target = ",".join(f"{measure}={error}" for measure, error in target.items())
        valued = {"--reps": self.options["reps"], "--target-mcse": target, "--seed": self.options["seed"]}
        words = ["--quick"] * self.quick + [
            word for pair in valued.items() if pair[1] is not None for word in pair
        ]
        return command_line("run", Path(source).name, *words, settings=self._settings_of(experiment))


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
    request = Request(quick, settings, out, options, detailed=len(names) == 1)
    with mistakes_in_users_file():
        chosen = _choose(names, request)
    outcomes, doubtful = _outcomes(chosen, request), []
    try:
        for experiment in chosen.values():
            click.secho(experiment.name, bold=True)
            text, holds = next(outcomes)
            click.echo(text)
            if not holds:
                doubtful.append(experiment.name)
    except KeyboardInterrupt:
        click.echo("\nStopped. The finished replications are stored, and the same command resumes.", err=True)
        raise click.exceptions.Exit(130) from None
    click.echo(f"The lessons are in {write_course(out)}")
    if strict and doubtful:
        raise click.ClickException(f"Not every claim holds in {', '.join(doubtful)}.")


def _choose(names: Sequence[str], request: Request) -> dict[str, Experiment]:
    """Each experiment as it is to be run, by the name or path that finds it."""
    found = {name: load_experiment(name) for name in names} or {each.name: each for each in all_experiments()}
    if len({each.name.casefold() for each in found.values()}) < len(found):
        raise InputError("Two of these experiments have the same name, and would share a folder. Rename one.")
    for name in request.settings:
        check_choice("setting", name, [key for each in found.values() for key in each.settings])
    return {source: request.applied_to(experiment) for source, experiment in found.items()}


def _outcomes(chosen: Mapping[str, Experiment], request: Request) -> Iterator[tuple[str, bool]]:
    """Share the replications of each experiment among the cores, or for a quick look the experiments."""
    options = dict(request.options)
    if len(chosen) > 2 and options["jobs"] is None:
        options["jobs"] = -1  # workers that are started once pay over many studies
    is_brief = request.quick and not (options["reps"] or options["target_mcse"] or options["scheduler"])
    if is_brief and len(chosen) > 2 and (options["jobs"] == -1 or options["jobs"] > 1):
        # Drawing then takes longer than simulating, and only a whole experiment takes its drawing along.
        from joblib import Parallel, delayed

        alone = replace(request, options=options | {"jobs": 1, "progress": False})
        workers = Parallel(options["jobs"], return_as="generator", batch_size=1)
        return workers(delayed(_perform_in_worker)(source, alone) for source in chosen)
    return (replace(request, options=options).perform(*each) for each in chosen.items())


def _perform_in_worker(source: str, request: Request) -> tuple[str, bool]:
    return request.perform(source, request.applied_to(load_experiment(source)))
