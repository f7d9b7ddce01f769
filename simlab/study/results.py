"""The rows of a study, and all that is computed from them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from os import PathLike
from typing import Any

import numpy as np
import pandas as pd

from simlab.errors import check_choice
from simlab.study import comparisons, published
from simlab.study.cells import Cell, Where, key_of
from simlab.study.frames import frames_of_foreign, frames_of_parcels
from simlab.study.performance import groups
from simlab.study.store import read_run
from simlab.study.summary import on_log_scale, summarise

Names = str | Sequence[str] | None


@dataclass(frozen=True, eq=False, repr=False)
class Results:
    """A row of `estimates` for each cell, replication, estimator and parameter; and the `failures`.

    >>> frame = pd.DataFrame({"b": [0.9, 1.1, 1.3], "s": 0.1})
    >>> summary = Results.from_frame(frame, estimate="b", se="s", truth=1.0).summary()
    >>> summary[["bias", "bias_mcse", "coverage"]].round(3)
       bias  bias_mcse  coverage
    0   0.1      0.115     0.667
    """

    estimates: pd.DataFrame
    failures: pd.DataFrame
    cells: tuple[Cell, ...]
    estimators: tuple[str, ...]
    level: float = 0.95
    manifest: Mapping[str, Any] = field(default_factory=dict)
    notes: tuple[str, ...] = ()

    @property
    def settings(self) -> list[str]:
        """The names of the columns that tell the cells apart."""
        return list(self.failures.columns[: self.failures.columns.get_loc("replication")])

    @cached_property
    def varying(self) -> list[str]:
        """The settings that are not the same in every cell."""
        return [name for name in self.settings if len({cell.labels[name] for cell in self.cells}) > 1]

    def summary(self, log: bool | Names = False) -> pd.DataFrame:
        """Every performance measure with its MCSE, for each cell, estimator and parameter.

        `log` is True or names parameters to be judged on the log scale, as suits ratios and variances.
        An estimate that has no logarithm then counts as a failure.
        """
        return self._logged(log)._summary if log else self._summary.copy()

    def select(self, estimator: Names = None, parameter: Names = None, where: Where = None) -> "Results":
        """The results of some estimators, parameters and cells."""
        estimators, parameters = listed(estimator) or list(self.estimators), listed(parameter)
        for name in estimators:
            check_choice("estimator", name, self.estimators)
        cells = tuple(cell for cell in self.cells if cell.matches(where))

        def chosen(frame: pd.DataFrame) -> pd.DataFrame:
            frame = frame[frame["estimator"].isin(estimators)]
            return frame if len(cells) == len(self.cells) else frame[self._within(frame, cells)]

        estimates = chosen(self.estimates)
        if parameters and len(estimates):
            for name in parameters:
                check_choice("parameter", name, list(self.estimates["parameter"].unique()))
            estimates = estimates[estimates["parameter"].isin(parameters)]
        frames = {"estimates": estimates, "failures": chosen(self.failures)}
        renumbered: dict[str, Any] = {name: frame.reset_index(drop=True) for name, frame in frames.items()}
        return replace(self, cells=cells, estimators=tuple(estimators), **renumbered)

    def compare(self, reference: str) -> pd.DataFrame:
        """Each estimator's measures less those of `reference`, with the small errors that pairing gives."""
        check_choice("estimator", reference, self.estimators)
        return comparisons.compare(self.estimates, self.settings, reference, self.level)

    def size_adjusted_power(self, null: Mapping[str, Any]) -> pd.DataFrame:
        """Power at critical values taken from the cells in which the settings are those of `null`."""
        return comparisons.size_adjusted_power(self.estimates, self.settings, null, self.level)

    def against_published(
        self, table: published.Published, reps: int | None = None, decimals: int | None = None
    ) -> pd.DataFrame:
        """A paper's table beside these results, with the gap in combined Monte Carlo errors.

        The table has columns for the settings, `estimator`, `parameter`, `measure`, `published` and, if
        printed, `published_mcse`. `reps` is the paper's number of replications and `decimals` its rounding.
        """
        return published.against_published(self._summary, self.settings, table, reps, decimals)

    def place_published(self, table: published.Published) -> pd.DataFrame:
        """Where the estimates of one published sample fall among the replicated ones."""
        return published.place_published(self.estimates, self.settings, table)

    def cell_of(self, row: Mapping[str, Any]) -> Cell:
        """The cell to which a row of any of the frames belongs."""
        return self.cells[self._positions[key_of({name: row[name] for name in self.settings})]]

    @classmethod
    def from_frame(
        cls,
        frame: pd.DataFrame,
        *,
        settings: Names = None,
        truth: float | str | Mapping[str, float] | None = None,
        level: float = 0.95,
        **columns: str,
    ) -> "Results":
        """Results from estimates made elsewhere, one a row.

        `estimate=`, `se=`, `lower=`, `upper=`, `p_value=`, `estimator=`, `parameter=` and `replication=` name
        the frame's columns, unless they have those names already. `truth` is a number, a column, or a mapping
        by parameter. A row without an estimate is a failure.
        """
        return cls(*frames_of_foreign(frame, listed(settings), truth, level, columns), level)

    @classmethod
    def load(cls, folder: str | PathLike[str], run: int | None = None) -> "Results":
        """The stored results of a run (by default the latest), without the code that made them."""
        manifest, parcels = read_run(folder, run)
        cells = tuple(Cell(labels, labels) for labels in manifest["cells"])
        estimators, level = tuple(manifest["estimators"]), manifest["level"]
        return cls(*frames_of_parcels(parcels, cells, estimators, level), cells, estimators, level, manifest)

    def __repr__(self) -> str:
        shown = ["truth", "replications", "failures", "bias", "bias_mcse", "rmse", "coverage", "rejection"]
        summary = self._summary[[*self.settings, "estimator", "parameter", *shown]].dropna(axis=1, how="all")
        reasons = self.failures.value_counts(["estimator", "reason"]).head(5)
        lines = [f"{name} failed {count:,} times: {reason}" for (name, reason), count in reasons.items()]
        seen = set(self._summary["estimator"])
        lines += [f"{name} returned None throughout." for name in self.estimators if name not in seen]
        table = summary.to_string(index=False, max_rows=60, float_format="{:.4g}".format, na_rep="")
        return "\n".join([table, *lines, *self.notes])

    @cached_property
    def _positions(self) -> dict[str, int]:
        return {cell.key: position for position, cell in enumerate(self.cells)}

    @cached_property
    def _summary(self) -> pd.DataFrame:
        return summarise(
            self.estimates, self.failures, self.settings, self.cells, self.estimators, self.level
        )

    def _within(self, frame: pd.DataFrame, cells: Sequence[Cell]) -> np.ndarray:
        keys, keep = {cell.key for cell in cells}, np.zeros(len(frame), bool)
        for labels, rows in groups(frame, self.settings):
            keep[rows] = key_of(dict(zip(self.settings, labels, strict=True))) in keys
        return keep

    def _logged(self, log: bool | Names) -> "Results":
        names = self.estimates["parameter"]
        for name in [] if isinstance(log, bool) else listed(log):
            check_choice("parameter", name, list(names.unique()))
        chosen = self.estimates["p_value"].isna() if isinstance(log, bool) else names.isin(listed(log))
        return replace(self, estimates=on_log_scale(self.estimates, chosen))


def listed(names: Names) -> list[str]:
    """No name, one or several, as a list."""
    return [] if names is None else [names] if isinstance(names, str) else list(names)
