"""What ``simlab fit`` prints, as text or as JSON."""

from __future__ import annotations

from typing import Any, NamedTuple

import click

import simlab as sl
from simlab.cli.data_options import echo_json


class Printout(NamedTuple):
    """A fit, and the tests and tables that were asked for with it."""

    fit: sl.Fit
    extras: dict[str, Any]


def show(printout: Printout, as_json: bool) -> None:
    """Print the fit, then each extra."""
    if as_json:
        echo_json(_record(printout.fit) | {name: _detail(each) for name, each in printout.extras.items()})
        return
    click.echo(printout.fit)
    for name, extra in printout.extras.items():
        if isinstance(extra, sl.Test):
            click.echo(f"\n{extra}")
        elif len(extra):
            table = extra.rename_axis(None).to_string(float_format="{:.6g}".format, na_rep="")
            click.echo(f"\n{name.replace('_', ' ').capitalize()}\n{table}")


def _record(fit: sl.Fit) -> dict[str, Any]:
    facts = ("method", "converged", "reason", "scale", "n", "exits", "loglik", "df", "notes")
    record = {name: getattr(fit, name) for name in facts}
    return record | {"parameters": fit.to_frame(), "covariance": fit.covariance, "details": _details(fit)}


def _details(result: sl.Fit | sl.Test) -> dict[str, Any]:
    """The details that are results. The others are working arrays, which later calls in Python use."""
    kinds = (str, int, float, sl.Test)
    shown = {
        name: each
        for name, each in result.details.items()
        if name in ("path", "cuts") or isinstance(each, kinds)
    }
    return {name: _detail(each) for name, each in shown.items()}


def _detail(value: Any) -> Any:
    return vars(value) | {"details": _details(value)} if isinstance(value, sl.Test) else value
