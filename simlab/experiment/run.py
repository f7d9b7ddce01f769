"""A run: the findings of an experiment, shown as tables and a figure.

The `plot_*` methods draw whichever cells were run. A setting that a panel does not vary is held at the value
nearest to the one asked for (`at`, or else its default), and the panel says which, so no figure depends on
a particular grid.
"""

import textwrap
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from simlab.errors import check_choice
from simlab.experiment.findings import Findings
from simlab.report import panels
from simlab.report.panels import Series
from simlab.report.selection import nearest_cells, rows_in
from simlab.report.style import literal, new_figure, styled
from simlab.report.tables import Table, table
from simlab.study.cells import Values, as_text
from simlab.study.performance import are_tests, groups, ideal
from simlab.study.results import Names, listed
from simlab.study.wording import capitalised, in_words, percent

USUAL_COLUMNS = ("truth", "limit", "mean", "empirical_se", "coverage")
CURVE_POINTS = 9  # each may cost a fit to a large sample


@dataclass(frozen=True, eq=False)
class Run(Findings):
    """What `Experiment.run` returns, and what an experiment's `figure` and `tables` are given."""

    @cached_property
    def tables(self) -> dict[str, Table]:
        """By caption: the summary of the focus and the labelled parameters, then the experiment's own."""
        experiment = self.experiment
        rows = self.summary[self.summary["parameter"].isin([experiment.focus, *experiment.labels, ""])]
        usual = ("rejection",) if are_tests(rows).all() else USUAL_COLUMNS
        measures = experiment.measures or [
            name for name in usual if name in rows and rows[name].notna().any()
        ]
        made = {caption: make(self) for caption, make in experiment.tables.items()}
        own = {caption: each if isinstance(each, Table) else table(each) for caption, each in made.items()}
        return {"Summary of the simulation": table(rows, measures), **own}

    def plot_estimates(
        self,
        ax: Axes,
        along: str,
        parameter: str | None = None,
        *,
        estimators: Names = None,
        at: Values | None = None,
        by: str | None = None,
        measure: str = "mean",
        smooth: bool = False,
        legend: bool = True,
    ) -> None:
        """Mean (or median) estimates against a setting, with Monte Carlo bands, the truth and the limits.

        `by` gives a series for each value of a second setting. `smooth` evaluates theory between the cells.
        """
        series = self._series(along, parameter, estimators, at, by, theory=True, smooth=smooth)
        pairs = (zip(each.rows[along], each.rows["truth"], strict=True) for each in series)
        truth = {value: truth for pair in pairs for value, truth in pair if np.isfinite(truth)}
        panels.draw_along(ax, series, along, measure, list(truth.items()))
        ax.set_ylabel(literal(self.label(parameter)))
        self._name_panel(ax, series, self.experiment.settings[along].label, [along, by])
        if legend:
            panels.add_legend(ax, reference="Truth" if truth else None, theory=any(s.theory for s in series))

    def plot_measure(
        self,
        ax: Axes,
        measure: str,
        along: str,
        parameter: str | None = None,
        *,
        estimators: Names = None,
        at: Values | None = None,
        by: str | None = None,
        legend: bool = True,
    ) -> None:
        """Any measure of the summary against a setting. Coverage and rejection show their nominal level."""
        check_choice("measure", measure, self.summary.columns)
        series = self._series(along, parameter, estimators, at, by)
        nominal = ideal(measure, self.results.level)
        values = {value for each in series for value in each.rows[along]}
        panels.draw_along(
            ax, series, along, measure, [] if nominal is None else [(v, nominal) for v in values]
        )
        ax.set_ylabel(capitalised(in_words(measure)))
        self._name_panel(ax, series, self.experiment.settings[along].label, [along, by])
        if measure in ("coverage", "rejection"):
            ax.yaxis.set_major_formatter(PercentFormatter(1.0))
        if legend:
            panels.add_legend(ax, reference=f"Nominal {percent(nominal)}" if nominal else None)

    def plot_distributions(
        self, ax: Axes, parameter: str | None = None, *, estimators: Names = None, at: Values | None = None
    ) -> None:
        """Histograms of a few estimators' estimates in one cell."""
        series = self._series(None, parameter, estimators, at, theory=True)
        panels.draw_histograms(ax, self._estimates(series))
        self._name_panel(ax, series, self.label(parameter), [])
        has_truth = any(each.rows["truth"].notna().any() for each in series)
        panels.add_legend(ax, reference="Truth" if has_truth else None, theory=any(s.theory for s in series))

    def plot_ranges(
        self,
        ax: Axes,
        parameter: str | None = None,
        *,
        estimators: Names = None,
        at: Values | None = None,
        by: str | None = None,
        legend: bool = False,
    ) -> None:
        """The spread of many estimators' estimates in one cell, a line for each."""
        series = self._series(None, parameter, estimators, at, by, theory=True)
        panels.draw_ranges(ax, self._estimates(series))
        self._name_panel(ax, series, self.label(parameter), [by])
        if legend:
            panels.add_legend(ax, reference="Truth", theory=any(each.theory for each in series))

    def label(self, parameter: str | None = None) -> str:
        """A parameter as an axis names it."""
        parameter = parameter or self.experiment.focus
        return self.experiment.labels.get(parameter, f"Estimate of {parameter}")

    def figure(self) -> Figure:
        """The experiment's figure, under its headline and above a line that says what was run."""
        with styled():
            figure = new_figure()
            (self.experiment.figure or _default_figure)(figure, self)
            width = figure.get_figwidth()
            figure.suptitle(literal(textwrap.fill(self.headline, int(7.3 * width))), x=0.01, ha="left")
            caption = literal(textwrap.fill(self.caption, int(14 * width)))
            figure.supxlabel(caption, x=0.01, ha="left", fontsize=9, color="0.35")
        return figure

    def _series(
        self,
        along: str | None,
        parameter: str | None,
        estimators: Names,
        at: Values | None,
        by: str | None = None,
        theory: bool = False,
        smooth: bool = False,
    ) -> list[Series]:
        free = [name for name in (along, by) if name]
        cells = nearest_cells(self.cells, self.experiment.cell(), at or {}, free)
        summary = self.summary[self.summary["parameter"] == (parameter or self.experiment.focus)]
        rows = rows_in(summary, cells)
        names = listed(estimators) or list(self.results.estimators)
        series: list[Series] = []
        for name in names:
            check_choice("estimator", name, self.results.estimators)
            own = rows[rows["estimator"] == name]
            if by and (len(names) == 1 or own[by].nunique(dropna=False) > 1):
                prefix = f"{name}, " if len(names) > 1 else ""
                for (value,), part in groups(own, [by]):
                    series.append(Series(f"{prefix}{by} = {as_text(value)}", len(series), own.iloc[part]))
            elif len(own):
                series.append(Series(name, len(series) if by else self.results.estimators.index(name), own))
        if theory:
            return [replace(each, theory=self._theory(each.rows, along, smooth)) for each in series]
        return series

    def _theory(self, rows: pd.DataFrame, along: str | None, smooth: bool) -> list[tuple[Any, float]]:
        cells = rows.to_dict("records")
        if along and smooth and len(cells) > 1 and rows[along].dtype == float:
            between = np.linspace(rows[along].min(), rows[along].max(), CURVE_POINTS)
            cells += [cells[0] | {along: value} for value in between.tolist()]
        pairs = [(cell.get(along), self.limit(cell["estimator"], cell, cell["parameter"])) for cell in cells]
        return [(value, limit) for value, limit in pairs if np.isfinite(limit)]

    def _estimates(self, series: Sequence[Series]) -> list[tuple[Series, np.ndarray]]:
        estimates, keys = self.results.estimates, [*self.varying, "estimator", "parameter"]
        values = [rows_in(estimates, each.rows[keys].to_dict("records"))["estimate"] for each in series]
        return [(each, own[np.isfinite(own)].to_numpy()) for each, own in zip(series, values, strict=True)]

    def _name_panel(self, ax: Axes, series: Sequence[Series], label: str, free: Sequence[str | None]) -> None:
        panels.name_panel(ax, series, label, [name for name in self.varying if name not in free])


def _default_figure(figure: Figure, run: Run) -> None:
    """For an experiment with no figure of its own: the focus against the first setting that varies."""
    if not run.varying:
        run.plot_distributions(figure.subplots())
    elif run.summary.loc[run.summary["parameter"] == run.experiment.focus, "truth"].isna().all():
        measure = "rejection" if run.summary["rejection"].notna().any() else "mean"
        run.plot_measure(figure.subplots(), measure, run.varying[0])
    else:
        left, right = figure.subplots(1, 2)
        run.plot_estimates(left, run.varying[0])
        run.plot_measure(right, "coverage", run.varying[0])
