"""Claims about a study, declared beforehand and judged from its rows.

    claim("Cox is biased toward zero", "Cox", "x", where=lambda variance: variance > 0).biased("toward zero")

Wherever a claim takes a value, it also takes a function of the cell's settings, such as a theoretical limit.
"""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import pairwise
from math import hypot, inf, isnan, nan
from typing import Any

import numpy as np

from simlab.errors import InputError, check_choice, check_positive
from simlab.study.cells import Where, as_text, key_of, settings_text
from simlab.study.comparisons import PAIRED
from simlab.study.performance import MEASURES, RATES
from simlab.study.published import Published, judge_gaps, judge_places
from simlab.study.results import Names, Results, listed
from simlab.study.verdicts import FEWEST_REPLICATIONS, Evidence, Verdict, judge
from simlab.study.wording import subject_of

Value = float | Callable[..., float]
Line = Mapping[str, Any]  # one row of a summary
Bounds = Callable[[Results, Line], tuple[float, float]]

DIRECTIONS = ("above", "below", "toward zero", "away from zero")
LARGER_IS_BETTER = ("mean", "coverage", "rejection")


@dataclass(frozen=True)
class Claim:
    """A statement in words, and the function that gives the verdict on it from a study's results."""

    text: str
    judge: Callable[[Results], Verdict]


@dataclass(frozen=True)
class claim:
    """What a claim says and of which estimators, parameters and cells. Each method completes it to a `Claim`.

    `where` maps settings to a value or a list of values, or is a function of the settings that it names.

    >>> import pandas as pd
    >>> results = Results.from_frame(pd.DataFrame({"estimate": np.linspace(0.5, 1.1, 50)}), truth=1.0)
    >>> print(claim("It is too low").biased("below").judge(results))
    holds: It is too low. The bias of estimator is -0.20 (MC error 0.03); claimed: below 0.
    """

    text: str
    estimator: Names = None
    parameter: Names = None
    where: Where = None

    def biased(self, direction: str, by: float = 0.0) -> Claim:
        """The bias exceeds `by` in a direction: "above", "below", "toward zero" or "away from zero"."""
        check_choice("direction", direction, DIRECTIONS)

        def bounds(results: Results, line: Line) -> tuple[float, float]:
            upward = dict(zip(DIRECTIONS, (True, False, line["truth"] < 0, line["truth"] > 0), strict=True))
            if "zero" in direction and line["truth"] == 0:
                raise InputError(f"A bias {direction} needs a truth other than zero. Say 'above' or 'below'.")
            return (by, inf) if upward[direction] else (-inf, 0.0 - by)

        return self._within("bias", bounds)

    def unbiased(self, within: float) -> Claim:
        """The bias is smaller than `within`. No simulation can show that it is exactly zero."""
        return self.near(0.0, within, "bias")

    def covers(self, within: float = 0.03, pooled: bool = False) -> Claim:
        """Coverage is `within` so much of the nominal level: in each cell or, if `pooled`, on average."""
        check_positive(within=within)

        def on_average(results: Results) -> Verdict:
            low, high = results.level - within, results.level + within
            return self.satisfies(_mean_coverage, low, high, "mean coverage").judge(results)

        if pooled:
            return Claim(self.text, on_average)
        return self._within(
            "coverage", lambda results, line: (results.level - within, results.level + within)
        )

    def undercovers(self, by: float = 0.0) -> Claim:
        """Coverage falls short of the nominal level by more than `by`."""
        return self._within("coverage", lambda results, line: (-inf, results.level - by))

    def near(self, value: Value, within: float, measure: str = "mean") -> Claim:
        """The measure is `within` so much of a value."""
        check_positive(within=within)

        def bounds(results: Results, line: Line) -> tuple[float, float]:
            centre = results.cell_of(line).evaluate(value)
            return centre - within, centre + within

        return self._within(measure, bounds)

    def above(self, measure: str, value: Value) -> Claim:
        """The measure exceeds a value."""
        return self.between(measure, value, inf)

    def below(self, measure: str, value: Value) -> Claim:
        """The measure falls short of a value."""
        return self.between(measure, -inf, value)

    def between(self, measure: str, low: Value, high: Value) -> Claim:
        """The measure lies between two values."""

        def bounds(results: Results, line: Line) -> tuple[float, float]:
            cell = results.cell_of(line)
            return cell.evaluate(low), cell.evaluate(high)

        return self._within(measure, bounds)

    def beats(self, other: str, measure: str = "rmse") -> Claim:
        """On the same samples the estimator has a smaller error than `other`, or a larger rate or mean."""
        check_choice("paired measure", measure, PAIRED)
        bounds = (0.0, inf) if measure in LARGER_IS_BETTER else (-inf, 0.0)

        def evidence(results: Results) -> Iterator[Evidence]:
            rivals = [name for name in listed(self.estimator) or results.estimators if name != other]
            chosen = results.select([*rivals, other], self.parameter, self.where)
            pairs = {_line_key(chosen, pair): pair for pair in chosen.compare(other).to_dict("records")}
            for line in _lines(chosen.select(rivals), measure="mean"):
                pair = pairs.get(_line_key(chosen, line), {})
                value, error = (pair.get(f"{measure}_difference{end}", nan) for end in ("", "_mcse"))
                count = pair.get("replications", 0)
                failures = line["replications"] + line["failures"] - count
                subject = f"{subject_of(measure, line)} less that of {other}"
                yield Evidence(subject, _place(results, line), value, error, *bounds, count, failures)

        return self._claim(evidence)

    def rises(self, measure: str, along: str) -> Claim:
        """The measure is higher at a setting's largest value than at its smallest, and never steps down."""
        return self._trend(measure, along, (0.0, inf))

    def falls(self, measure: str, along: str) -> Claim:
        """The measure is lower at a setting's largest value than at its smallest, and never steps up."""
        return self._trend(measure, along, (-inf, 0.0))

    def satisfies(
        self,
        function: Callable[[Results], Any],
        above: float = -inf,
        below: float = inf,
        name: str = "the value",
    ) -> Claim:
        """The general form: `function(selected results)` gives (value, MCSE), or a list of such pairs."""
        if (above, below) == (-inf, inf):
            raise InputError("Such a claim could not fail. Give above=, below= or both.")

        def evidence(results: Results) -> Iterator[Evidence]:
            chosen = self._select(results)
            if lines := _lines(chosen, "mean"):
                weakest = min(lines, key=lambda line: line["replications"])
                counts = weakest["replications"], weakest["failures"]
                enough = counts[0] >= FEWEST_REPLICATIONS  # so that the function need not cope with no rows
                for value, error in np.reshape(function(chosen) if enough else (nan, nan), (-1, 2)).tolist():
                    yield Evidence(name, "", value, error, above, below, *counts)

        return self._claim(evidence)

    def matches(
        self, table: Published, within: float = 3.5, reps: int | None = None, decimals: int | None = None
    ) -> Claim:
        """Every figure of a published table is replicated `within` so many combined Monte Carlo errors."""
        return Claim(
            self.text,
            lambda results: judge_gaps(
                self.text, self._select(results).against_published(table, reps, decimals), within, reps
            ),
        )

    def plausible(self, table: Published) -> Claim:
        """The estimates of one published sample could be a draw from the replicated distribution.

        Each must lie inside its prediction interval, which is taken as normal and set at 99% for all
        together.
        """
        return Claim(
            self.text, lambda results: judge_places(self.text, self._select(results).place_published(table))
        )

    def _select(self, results: Results) -> Results:
        return results.select(self.estimator, self.parameter, self.where)

    def _claim(self, evidence: Callable[[Results], Iterator[Evidence]]) -> Claim:
        return Claim(self.text, lambda results: judge(self.text, list(evidence(results))))

    def _within(self, measure: str, bounds: Bounds) -> Claim:
        check_choice("measure", measure, MEASURES)
        return self._claim(
            lambda results: (
                _evidence(results, line, measure, *bounds(results, line))
                for line in _lines(self._select(results), measure)
            )
        )

    def _trend(self, measure: str, along: str, bounds: tuple[float, float]) -> Claim:
        check_choice("measure", measure, MEASURES)

        def evidence(results: Results) -> Iterator[Evidence]:
            check_choice("setting", along, results.settings)
            others = [name for name in results.varying if name != along]

            def change(start: Line, end: Line) -> Evidence:
                first, last = (_evidence(results, line, measure, *bounds) for line in (start, end))
                span = f"from {along} = {as_text(start[along])} to {as_text(end[along])}"
                weaker = min(first, last, key=lambda each: each.replications)
                return replace(
                    weaker,
                    subject=f"the change in {last.subject} {span}",
                    place=settings_text({name: end[name] for name in others}),
                    value=last.value - first.value,
                    mcse=hypot(first.mcse, last.mcse),
                    is_rate=False,
                )

            curves: dict[str, list[Line]] = {}
            for line in _lines(self._select(results), measure):
                curves.setdefault(_line_key(results, line, without=along), []).append(line)
            for curve in curves.values():
                if all(isinstance(line[along], int | float) for line in curve):  # words keep the grid's order
                    curve.sort(key=lambda line: line[along])
                if len(curve) > 1:
                    yield change(curve[0], curve[-1])
                if len(curve) > 2:
                    yield from (replace(change(*step), only_refutes=True) for step in pairwise(curve))

        return self._claim(evidence)


def _lines(results: Results, measure: str) -> list[Line]:
    """The summary's rows, less those of parameters that nowhere have the measure, as for want of a truth."""
    lines: list[Any] = results.summary().to_dict("records")
    measured = {line["parameter"] for line in lines if not isnan(line[measure]) or not line["replications"]}
    return [line for line in lines if line["parameter"] in measured] or lines


def _mean_coverage(results: Results) -> tuple[float, float]:
    """The mean over cells and its MCSE, which takes the cells to be independent."""
    rows = results.summary()
    if len(rows[["estimator", "parameter"]].drop_duplicates()) > 1:
        raise InputError("Coverage is pooled over cells only. Name one estimator and one parameter.")
    return rows["coverage"].mean(), float(np.linalg.norm(rows["coverage_mcse"])) / len(rows)


def _line_key(results: Results, line: Line, without: str = "") -> str:
    return key_of(
        {name: line[name] for name in (*results.settings, "estimator", "parameter") if name != without}
    )


def _evidence(results: Results, line: Line, measure: str, low: float, high: float) -> Evidence:
    count = line["intervals"] if measure in RATES and line["intervals"] else line["replications"]
    failures = line["failures"] + line["replications"] - count
    figure = line[measure], line[f"{measure}_mcse"]
    if measure in RATES:  # no rate lies beyond these ends, so a range that reaches them is open there
        low, high = (-inf if low <= 0 and high < 1 else low), (inf if high >= 1 and low > 0 else high)
    subject, place = subject_of(measure, line), _place(results, line)
    return Evidence(subject, place, *figure, low, high, count, failures, measure in RATES)


def _place(results: Results, line: Line) -> str:
    return settings_text({name: line[name] for name in results.varying})
