"""``simlab fit MODEL DATA``: one subcommand for each estimator."""

from __future__ import annotations

from collections.abc import Callable
from functools import wraps
from typing import Any

import click

import simlab as sl
from simlab.cli import model_options as opt
from simlab.cli.data_options import ROLE_OPTIONS, WEIGHTS, Data, column_option, data_options, given
from simlab.cli.fit_output import Printout, show
from simlab.errors import InputError, unknown

NOT_CONVERGED = 3  # the exit status; 1 is a mistake in the data, and 2 one in the command
INTERVALS = ("lower", "upper")
CLUSTER = column_option("--cluster", "Groups within which the errors may be dependent.")


class Model(click.Command):
    """Says so when an option belongs to other models."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        try:
            return super().parse_args(ctx, args)
        except click.NoSuchOption as error:
            option = error.option_name
            others = [
                name for name, each in fit.commands.items() if any(option in p.opts for p in each.params)
            ]
            if not others:
                raise
            message = f"{option} does not apply to {self.name}. It applies to: {', '.join(others)}."
            raise click.UsageError(message, ctx) from None


class Models(click.Group):
    """Lists the models in the order of a course, and suggests one for a misspelt name."""

    command_class = Model

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command:
        if cmd_name not in self.commands:
            raise click.UsageError(str(unknown("model", cmd_name, self.commands)), ctx)
        return self.commands[cmd_name]


@click.group(cls=Models, subcommand_metavar="MODEL DATA [OPTIONS]", options_metavar="")
def fit() -> None:
    """Fit a model to DATA: a CSV, TSV, .xlsx or .dta file, or the example recid, mroz or crime1.

    \b
    simlab fit cox recid --time durat --censored cens -x "workprg + priors + age"

    `simlab fit MODEL --help` lists a model's options. The exit status is 3 if the fit did not converge.
    """


def model(
    roles: list[click.Option], *options: Any, has_ratios: bool = True
) -> Callable[[Any], click.Command]:
    """Make a subcommand of a function from the data and the stated options to its printout."""

    def decorate(estimate: Callable[..., Printout]) -> click.Command:
        @wraps(estimate)
        def command(data: Data, json: bool, ratios: bool = False, **stated: Any) -> None:
            stated = given(stated) | ({"frailty": None} if stated.get("frailty") == "none" else {})
            printout = estimate(data, **stated)
            if ratios and printout.fit.converged:
                printout.extras["ratios"] = sl.ratios(printout.fit)
            show(printout, json)
            if not printout.fit.converged:
                click.echo(f"Error: the fit did not converge. {printout.fit.reason}", err=True)
                raise click.exceptions.Exit(NOT_CONVERGED)

        output = [opt.flag_option("--json", "Print the result as JSON.")]
        if has_ratios:
            output.append(opt.flag_option("--ratios", "Add exp(β): hazard, time, odds or rate ratios."))
        return fit.command()(data_options(roles)(opt.together(opt.FORMULA, *options, *output)(command)))

    return decorate


def roles_but(*absent: str) -> list[click.Option]:
    """The roles of spells, without those that a model cannot honour."""
    return [option for option in ROLE_OPTIONS if option.name not in absent]


def take_spells(data: Data, options: dict[str, Any]) -> sl.Spells:
    """The spells. The options that shape them are taken out of `options`."""
    for option, needed in (("window", "stock"), ("likelihood", "stock"), ("vary", "split")):
        if option in options and needed not in options:
            raise InputError(f"--{option} applies only together with --{needed}.")
    stock = given({"observed": options.pop("stock", None), "window": options.pop("window", None)})
    spells = data.spells(options.pop("formula", None), sampling=sl.Stock(**stock) if stock else None)
    if "split" in options:
        return sl.effects_by_period(spells, options.pop("split"), options.pop("vary", None))
    return spells


@model(
    roles_but(*INTERVALS),
    opt.word_option("--ties", "efron (the default) or breslow."),
    opt.word_option("--frailty", "gamma, shared within --cluster. By default none, with robust errors."),
    opt.PERIODS,
    opt.flag_option("--proportionality", "Add the test of proportional hazards."),
    opt.flag_option("--hausman", "Add the test of stratified against pooled, by --strata or else --cluster."),
)
def cox(data: Data, proportionality: bool, hausman: bool, **options: Any) -> Printout:
    """Cox's proportional hazards, with a free baseline."""
    spells = take_spells(data, options)
    printout = Printout(sl.fit_cox(spells, **options), {})
    if (proportionality or hausman) and options.pop("frailty", None):
        raise InputError("--proportionality and --hausman test the model without --frailty.")
    if proportionality and printout.fit.converged:
        printout.extras["proportionality"] = sl.proportional_hazards_test(spells, **options)
    if hausman and printout.fit.converged:
        printout.extras["hausman"] = sl.hausman_test(spells, **options)
    return printout


@model(
    roles_but("strata"),
    opt.word_option("--baseline", f"{opt.BASELINES}. By default weibull."),
    opt.CUTS,
    opt.flag_option("--refine", "Fit a piecewise baseline, splitting its intervals while the fit improves."),
    opt.PERIODS,
    opt.STOCK,
)
def ph(data: Data, refine: bool, **options: Any) -> Printout:
    """Proportional hazards, with a parametric baseline."""
    spells = take_spells(data, options)
    if refine and (options.pop("baseline", "piecewise") != "piecewise" or options):
        raise InputError("--refine finds its own baseline, and takes no --baseline, --cuts or --likelihood.")
    return Printout((sl.refine_piecewise if refine else sl.fit_ph)(spells, **options), {})


@model(
    roles_but("strata"),
    opt.word_option("--baseline", f"{opt.BASELINES}. By default weibull."),
    opt.CUTS,
    opt.word_option("--frailty", "gamma (the default), lognormal or points; shared within --cluster."),
    opt.POINTS,
    opt.PERIODS,
    opt.STOCK,
)
def mph(data: Data, **options: Any) -> Printout:
    """Mixed proportional hazards, with a frailty."""
    spells = take_spells(data, options)
    return Printout(sl.fit_mph(spells, **options), {})


@model(
    roles_but("strata", "treated_at"),
    opt.word_option("--distribution", "lognormal (the default), loglogistic or weibull."),
)
def aft(data: Data, **options: Any) -> Printout:
    """Accelerated failure time, a model of log duration."""
    spells = take_spells(data, options)
    return Printout(sl.fit_aft(spells, **options), {})


@model(
    roles_but("strata"),
    click.option("--width", type=float, help="The length of every period. By default 1."),
    opt.cuts_option("--edges", "The edges of periods that differ in length."),
    opt.word_option("--link", "cloglog (the default) or logit."),
    opt.word_option("--baseline", f"free (the default), {opt.BASELINES}."),
    opt.CUTS,
    opt.word_option("--frailty", "gamma, lognormal or points. By default none."),
    opt.POINTS,
    opt.PERIODS,
)
def grouped(data: Data, **options: Any) -> Printout:
    """Durations that are known only by period."""
    spells = take_spells(data, options)
    return Printout(sl.fit_grouped(spells, **options), {})


@model(
    roles_but("strata", "exit", *INTERVALS),
    opt.word_option("--baseline", f"{opt.BASELINES}. By default weibull."),
    opt.SEVERAL_HAZARDS,
)
def competing_risks(data: Data, **options: Any) -> Printout:
    """A hazard for each --cause, with joint mass points."""
    spells = take_spells(data, options)
    return Printout(sl.fit_competing_risks(spells, **opt.per_hazard(options, spells.causes)), {})


@model(
    roles_but("strata", *INTERVALS),
    opt.word_option("--baseline", f"{opt.BASELINES}. By default exponential."),
    opt.SEVERAL_HAZARDS,
    click.option("--effect", metavar="FORMULA", help="Covariates that the treatment's effect varies with."),
    opt.pair_option("--effect-by", opt.numbers, "CLOCK=T1,T2", "Let it vary by elapsed, start or since."),
)
def timing_of_events(data: Data, effect_by: Any = (), **options: Any) -> Printout:
    """The effect of a treatment that starts mid-spell.

    The hazards are called exit and treatment.
    """
    spells = take_spells(data, options)
    options = opt.per_hazard(options, ("exit", "treatment"))
    return Printout(sl.fit_timing_of_events(spells, effect_by=dict(effect_by), **options), {})


@model(
    [column_option("--censored", "-1 if censored on the left, 1 on the right, else 0."), WEIGHTS, CLUSTER],
    opt.OUTCOME,
    click.option("--left", type=opt.number_or_word, metavar="LIMIT", help="A number or column. Tobit is 0."),
    click.option("--right", type=opt.number_or_word, metavar="LIMIT", help="A number or column."),
    opt.flag_option("--partial-effects", "Add the effects on the observed outcome."),
    has_ratios=False,
)
def censored_regression(data: Data, partial_effects: bool, **options: Any) -> Printout:
    """Normal regression with limits, such as Tobit."""
    found = sl.fit_censored_regression(data.frame, **data.roles, **options)
    wanted = partial_effects and found.converged
    return Printout(found, {"partial_effects": sl.partial_effects(found).to_frame()} if wanted else {})


@model(
    [column_option("--exposure", "The time at risk behind each count."), WEIGHTS, CLUSTER],
    opt.OUTCOME,
    opt.word_option("--distribution", "poisson (the default) or negbin."),
    opt.word_option("--errors", "plain (the default), quasi or robust."),
    opt.flag_option("--overdispersion", "Add the test of overdispersion."),
)
def counts(data: Data, overdispersion: bool, **options: Any) -> Printout:
    """Poisson and negative binomial regression."""
    if overdispersion and "cluster" in data.roles:
        raise InputError("--overdispersion tests independent counts, so it takes no --cluster.")
    printout = Printout(sl.fit_counts(data.frame, **data.roles, **options), {})
    if overdispersion and printout.fit.converged:
        mean_model = {name: options.get(name) for name in ("formula", "outcome")}
        printout.extras["overdispersion"] = sl.overdispersion_test(data.frame, **data.roles, **mean_model)
    return printout
