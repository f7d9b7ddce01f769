"""The options of ``simlab fit`` that choose a model. Defaults and valid words stay with the estimators."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

import click

BASELINES = "exponential, weibull, gompertz, loglogistic, lognormal, or piecewise with --cuts"


def numbers(text: str) -> list[float]:
    """Numbers separated by commas."""
    try:
        return [float(each) for each in text.split(",")]
    except ValueError:
        raise ValueError(
            f"{text!r} is not a list of numbers with commas between them, such as 6,12."
        ) from None


def number_or_word(text: str) -> float | str:
    """A number if the text is one, and else the text."""
    try:
        return int(text) if text.isdigit() else float(text)
    except ValueError:
        return text


def named(convert: Callable[[str], Any]) -> Callable[[str], tuple[str, Any]]:
    """The converter for NAME=VALUE."""

    def pair(text: str) -> tuple[str, Any]:
        name, sign, value = text.partition("=")
        if not sign:
            raise ValueError(f"{text!r} is not of the form NAME=VALUE.")
        return name.strip(), convert(value.strip())

    return pair


def per_hazard(options: Mapping[str, Any], hazards: Iterable[str]) -> dict[str, Any]:
    """Fold each --hazard-* option and its common counterpart into one mapping by hazard."""
    folded = dict(options)
    for name in ("formula", "baseline", "cuts"):
        if own := folded.pop(f"hazard_{name}", None):
            folded[name] = (dict.fromkeys(hazards, folded[name]) if name in folded else {}) | dict(own)
    return folded


def word_option(name: str, help: str) -> Any:
    """An option whose value is one of several words."""
    return click.option(name, metavar="WORD", help=help)


def cuts_option(name: str, help: str) -> Any:
    """An option whose value is a list of times."""
    return click.option(name, type=numbers, metavar="T1,T2", help=help)


def flag_option(name: str, help: str) -> Any:
    """An option with no value."""
    return click.option(name, is_flag=True, help=help)


def pair_option(name: str, convert: Callable[[str], Any], metavar: str, help: str) -> Any:
    """An option NAME=VALUE that may be repeated."""
    return click.option(
        name, type=named(convert), multiple=True, metavar=metavar, help=f"{help} May be repeated."
    )


def together(*options: Any) -> Any:
    """Several options as one decorator, in the order in which the help lists them."""

    def decorate(command: Any) -> Any:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


FORMULA = click.option("-x", "--formula", metavar="FORMULA", help='The covariates, such as "age + C(race)".')
OUTCOME = click.option("-y", "--outcome", metavar="COLUMN", help='The outcome. Or write -x "y ~ age".')
CUTS = cuts_option("--cuts", "The inner cut points of a piecewise baseline.")
POINTS = click.option(
    "--points",
    type=number_or_word,
    metavar="N|RULE",
    help="The number of mass points, or the rule that chooses it: aic (the default), bic, hq or likelihood.",
)
PERIODS = together(
    cuts_option("--split", "Let effects differ between the periods that these times mark off."),
    click.option(
        "--vary", metavar="NAME", multiple=True, help="Only this covariate's effect. May be repeated."
    ),
)
STOCK = together(
    word_option("--stock", "A stock sample, and the durations it holds: both, elapsed or residual."),
    click.option("--window", type=float, help="How long the stock's inflow lasted. By default, for ever."),
    word_option("--likelihood", "For a stock sample: conditional, both, elapsed or residual."),
)
SEVERAL_HAZARDS = together(
    CUTS,
    word_option("--frailty", "points (the default) or none."),
    POINTS,
    pair_option("--hazard-formula", str, "HAZARD=FORMULA", "One hazard's own covariates."),
    pair_option("--hazard-baseline", str, "HAZARD=WORD", "One hazard's own baseline."),
    pair_option("--hazard-cuts", numbers, "HAZARD=T1,T2", "One hazard's own cut points."),
)
