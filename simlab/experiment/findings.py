"""What a run of an experiment found: the summary with theory beside it, the verdicts and notes."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from simlab.errors import InputError, check_choice
from simlab.experiment.declaration import Experiment
from simlab.report.selection import nearest_cells
from simlab.study.cells import Values, settings_text
from simlab.study.results import Results
from simlab.study.verdicts import Verdict


@dataclass(frozen=True, eq=False)
class Findings:
    """An experiment with its results. A `Run` adds the figure and the tables."""

    experiment: Experiment
    results: Results
    _limits: dict[tuple[Any, ...], Mapping[str, float]] = field(default_factory=dict, repr=False)
    _gaps: dict[str, str] = field(default_factory=dict, repr=False)  # by estimator, why a limit is missing

    @cached_property
    def summary(self) -> pd.DataFrame:
        """The summary of the results, and the theoretical `limit` where the experiment states one."""
        summary = self.results.summary()
        if self.experiment.limits:
            limits = [
                self.limit(row["estimator"], row, row["parameter"]) for row in summary.to_dict("records")
            ]
            summary.insert(summary.columns.get_loc("truth") + 1, "limit", np.array(limits, float))
        return summary

    @cached_property
    def verdicts(self) -> tuple[Verdict, ...]:
        """Each claim, judged."""
        return tuple(claim.judge(self.results) for claim in self.experiment.claims)

    @property
    def notes(self) -> list[str]:
        """Failed fits with their commonest reason, gaps in the theory so far, and the study's own notes."""
        failed = [
            f"{name} failed in {len(reasons):,} of its fits, most often with: {reasons.mode()[0]}"
            for name, reasons in self.results.failures.groupby("estimator", observed=True)["reason"]
        ]
        return [*failed, *self._gaps.values(), *self.results.notes]

    @property
    def is_established(self) -> bool:
        """Whether there are claims, and this run bears out every one."""
        return bool(self.verdicts) and all(verdict.holds for verdict in self.verdicts)

    @property
    def headline(self) -> str:
        """The finding once it is established, and until then only the question."""
        return self.experiment.title if self.is_established else self.experiment.question

    @cached_property
    def cells(self) -> list[dict[str, Any]]:
        """The settings of each cell that was run."""
        return [dict(cell.labels) for cell in self.results.cells]

    @property
    def varying(self) -> list[str]:
        """The settings that differ between cells."""
        return self.results.varying

    @property
    def seed(self) -> int:
        """The seed of the study, for a panel that draws a sample of its own."""
        return self.results.manifest["seed"]

    def values(self, setting: str) -> list[Any]:
        """The values of a setting that were run."""
        check_choice("setting", setting, self.experiment.settings)
        return list(dict.fromkeys(cell[setting] for cell in self.cells))

    def cell(self, /, **wanted: Any) -> dict[str, Any]:
        """The cell that was run and lies nearest to these settings, and then to the defaults."""
        return dict(nearest_cells(self.cells, self.experiment.cell(), wanted)[0])

    def sample(self, /, **wanted: Any) -> Any:
        """The first replication's data in the nearest cell."""
        return self.experiment.study().sample(0, self.seed, **self.cell(**wanted))

    def limit(self, estimator: str, cell: Values, parameter: str | None = None) -> float:
        """An estimator's theoretical limit in a cell, or NaN."""
        values = {name: cell[name] for name in self.experiment.settings}
        key = (estimator, *values.values())
        if key not in self._limits:
            try:
                self._limits[key] = self.experiment.limit(estimator, **values)
            except InputError as error:  # the simulation is still worth showing
                self._limits[key] = {}
                self._gaps.setdefault(
                    estimator, f"Theory gives {estimator} no limit at {settings_text(values)}. {error}"
                )
        return self._limits[key].get(parameter or self.experiment.focus, np.nan)

    @property
    def caption(self) -> str:
        """What was run, how many fits failed, and how many claims do not hold."""
        counts = self.summary["replications"] + self.summary["failures"]
        reps = " to ".join(f"{count:,}" for count in sorted({counts.min(), counts.max()}))
        fixed = settings_text(
            {name: value for name, value in self.cells[0].items() if name not in self.varying}
        )
        statuses = [verdict.status for verdict in self.verdicts]
        sentences = [
            f"{reps} replications a cell, seed {self.seed}" + (f"; {fixed}" if fixed else ""),
            f"Failed fits: {len(self.results.failures):,}",
            *(
                f"Claims {word}: {statuses.count(status)} of {len(statuses)}"
                for status, word in (("fails", "that fail"), ("undecided", "undecided"))
                if status in statuses
            ),
        ]
        return ". ".join(sentences) + "."
