"""A first look at durations, before any model: counts, quartiles, curves, and tests between groups."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from simlab.data.spells import Spells, with_roles
from simlab.errors import InputError
from simlab.estimate.curves.curve import Curves, all_notes, brief, first_entry
from simlab.estimate.curves.groups import group_by
from simlab.estimate.curves.incidence import cumulative_incidence
from simlab.estimate.curves.kaplan_meier import SurvivalCurve, kaplan_meier
from simlab.estimate.curves.life_table import even_edges
from simlab.estimate.curves.logrank import Weighting, logrank_test, weighting_name
from simlab.estimate.curves.nelson_aalen import nelson_aalen
from simlab.estimate.curves.ranksum import has_ranks, ranksum_test
from simlab.estimate.curves.smoothed_hazard import smoothed_hazard
from simlab.estimate.fit import Printable, Test


def describe(
    spells: Spells,
    *,
    by: str | None = None,
    bandwidth: float | None = None,
    weightings: tuple[Weighting, ...] = ("logrank", "gehan"),
    **roles: Any,
) -> Description:
    """Describe the spells, or each group of the column `by`.

    With `by`, the curves pool the strata and the tests compare groups within them. Without it, the strata
    are the groups.

    >>> describe(Spells.from_frame({"t": [1, 2, 6]}, time="t")).summary()[["exits", "rate", "median"]]
       exits      rate  median
    0    3.0  0.333333     2.0
    """
    spells = with_roles(spells, roles)
    spells.require_exits("describe")
    if spells.strata is not None and by in (None, spells.roles["strata"]):
        by, spells = spells.roles["strata"], replace(spells, strata=None)
    pooled = replace(spells, strata=None)
    survival, hazard = kaplan_meier(pooled, by=by), smoothed_hazard(pooled, by=by, bandwidth=bandwidth)
    tests, notes = ((), ()) if by is None else _tests(spells, by, weightings)
    smoothing = f"The smoothed hazard has bandwidth {np.max(hazard.bandwidth):.4g}."
    return Description(
        spells if by is None else group_by(spells, by).spells,
        survival,
        nelson_aalen(pooled, by=by),
        hazard,
        cumulative_incidence(pooled, by=by) if spells.causes else None,
        tests,
        (*all_notes(survival), *notes, smoothing),
    )


@dataclass(frozen=True, eq=False, repr=False)
class Description(Printable):
    """The curves and tests of `describe`. Each curve is `Curves` where there are groups."""

    spells: Spells
    survival: Any
    cumulative_hazard: Any
    hazard: Any
    incidence: Curves | None
    tests: tuple[Test, ...]
    notes: tuple[str, ...]

    def summary(self) -> pd.DataFrame:
        """Counts, exits per unit of time at risk, and the quartiles of duration, for each group."""
        if isinstance(self.survival, Curves):
            return self.survival.gather([_summary(curve) for curve in self.survival.values()])
        return _summary(self.survival)

    def to_frame(self, times: ArrayLike | None = None) -> pd.DataFrame:
        """The curves side by side, at these times or at every exit time."""
        curves = self.survival, self.cumulative_hazard, self.hazard
        if isinstance(self.survival, Curves):
            rows = [_side_by_side(times, *(each[label] for each in curves)) for label in self.survival]
            return self.survival.gather(rows)
        return _side_by_side(times, *curves)

    def round_times(self) -> np.ndarray:
        """A few round times within the data, at which to list the curves."""
        times = even_edges(self.spells, most=10)
        return times[(times > first_entry(self.spells)) & (times <= self.spells.time.max())]

    def tables(self, times: ArrayLike | None = None) -> Mapping[str, pd.DataFrame]:
        """Every table by name, with the curves at these times or at every exit time."""
        tables = {"summary": self.summary(), "curves": self.to_frame(times)}
        if self.incidence is not None:
            tables["incidence"] = self.incidence.to_frame(times)
        if self.tests:
            keys = ("name", "statistic", "df", "p_value")
            tables["tests"] = pd.DataFrame({key: [getattr(test, key) for test in self.tests] for key in keys})
        return tables

    def __str__(self) -> str:
        summary = self.summary().to_string(index=False, float_format=brief, na_rep="-")
        return "\n".join([summary, "", *(str(replace(test, notes=())) for test in self.tests), *self.notes])


def _summary(curve: SurvivalCurve) -> pd.DataFrame:
    spells, quartiles = curve.spells, curve.quantiles()
    exposure = spells.frequency @ (spells.time - (0 if spells.entry is None else spells.entry))
    row = {
        "spells": spells.count,
        "exits": spells.exits,
        "time_at_risk": exposure,
        "rate": spells.exits / exposure,
        "25%": quartiles["time"][0],
        "median": quartiles["time"][1],
        "75%": quartiles["time"][2],
        "median_lower": quartiles["lower"][1],
        "median_upper": quartiles["upper"][1],
        "median_interpolated": curve.quantile(0.5, interpolate=True),
    }
    return pd.DataFrame([row], dtype=float)


def _side_by_side(times: ArrayLike | None, survival: Any, cumulative: Any, hazard: Any) -> pd.DataFrame:
    frame = survival.to_frame(times)
    at = frame["time"].to_numpy()
    if times is None:
        frame.insert(3, "raw_hazard", frame["exits"] / frame["at_risk"])
    else:  # a count at one instant would be mistaken for the exits since the line above
        frame = frame.drop(columns="exits")
    return frame.assign(
        minus_log_survival=survival.cumulative_hazard(at), nelson_aalen=cumulative(at), hazard=hazard(at)
    )


def _tests(
    spells: Spells, by: str, weightings: tuple[Weighting, ...]
) -> tuple[tuple[Test, ...], tuple[str, ...]]:
    """The tests that these data allow, and their notes, which say so if there can be no test."""
    for weighting in weightings:
        weighting_name(weighting)
    groups = group_by(spells, by)
    try:
        tests = [logrank_test(spells, by=by, weighting=weighting) for weighting in weightings]
    except InputError as reason:
        return (), (f"No test. {reason}",)
    if has_ranks(groups.spells) and spells.strata is None and spells.cluster is None:
        tests.append(ranksum_test(spells, by=by))
    notes = dict.fromkeys(note for test in tests for note in test.notes if note not in groups.spells.notes)
    return tuple(tests), tuple(notes)
