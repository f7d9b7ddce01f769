"""Episodes: one spell as several rows, each at risk on its own (entry, time].

Splitting a spell changes no likelihood, since the integrated hazard is a sum over its episodes and only the
last can end in an exit. It lets a covariate, or its effect, take another value in each episode.
"""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np

from simlab.capacity import check_capacity
from simlab.data.columns import select_rows
from simlab.data.covariates import Coding, check_names, check_size
from simlab.data.spells import Spells
from simlab.errors import InputError, check_rising, unknown


def split_spells(spells: Spells, cuts: Sequence[float], *, name: str = "period") -> Spells:
    """Split every spell at the same cut points, as Stata's stsplit does.

    A new column, `name`, numbers the periods (0, c1], (c1, c2], ... from 1, and formulas can use it.

    >>> spells = Spells.from_frame({"t": [3, 8], "d": [1, 1]}, time="t", event="d")
    >>> split_spells(spells, [5]).to_frame()
         t  d  period  entry  id
    0  3.0  1       1    0.0   0
    1  5.0  0       1    0.0   1
    2  8.0  1       2    5.0   1
    """
    if name in spells.source:
        raise InputError(f"The data have a column {name!r} already. Give the periods another name=.")
    episodes, period = _split_at_cuts(spells, _checked(cuts))
    source = select_rows(episodes.source, episodes.rows).copy()
    source[name] = period + 1
    return replace(episodes, source=source, rows=None)


def effects_by_period(
    spells: Spells, cuts: Sequence[float], covariates: Sequence[str] | None = None
) -> Spells:
    """Give covariates (all, unless named) an effect of their own in each period between the cut points.

    With one cut c, the term xβ becomes x β_early for t ≤ c and x β_late for t > c.

    >>> spells = Spells.from_frame({"t": [3, 8], "x": [0, 1]}, "x", time="t")
    >>> effects_by_period(spells, [5]).names
    ('x[t<=5]', 'x[t>5]')
    """
    times, spells = _checked(cuts), with_treatment(spells)
    varying = spells.names if covariates is None else _chosen(spells.names, covariates)
    if not varying:
        raise InputError("These spells have no covariate whose effect could differ by period.")
    episodes, period = _split_at_cuts(spells, times)
    check_size(len(episodes), len(spells.names) + len(varying) * len(times))
    columns: dict[str, np.ndarray] = {}
    for name, values in zip(episodes.names, episodes.x.T, strict=True):
        if name in varying:
            columns |= {f"{name}[{when}]": values * (period == k) for k, when in enumerate(_periods(times))}
        else:
            columns[name] = values
    names = tuple(columns)
    return replace(episodes, x=np.array(list(columns.values())).T, coding=Coding(names, added=names))


def split_at(spells: Spells, when: np.ndarray) -> Spells:
    """Split each row at its own moment `when`, if that falls strictly inside the row."""
    inside = (_entry(spells) < when) & (when < spells.time)
    return _split(spells, inside, when[inside])


def with_covariates(spells: Spells, **covariates: np.ndarray) -> Spells:
    """The spells with more covariates."""
    x = np.vstack([spells.x.T, *covariates.values()]).T
    names = check_names((*spells.names, *covariates))
    return replace(spells, x=x, coding=Coding(names, spells.coding.spec, (*spells.coding.added, *covariates)))


def with_treatment(spells: Spells) -> Spells:
    """Turn the role `treated_at` into the time-varying covariate `treated`, 1 for t > treated_at."""
    if spells.treated_at is None:
        return spells
    episodes = split_at(spells, spells.treated_at)
    assert episodes.treated_at is not None
    treated = _entry(episodes) >= episodes.treated_at
    return with_covariates(episodes.using(treated_at=None), treated=treated)


def _split(spells: Spells, splits: np.ndarray, moments: np.ndarray) -> Spells:
    """Split row i `splits[i]` times. `moments` lists all the splits, by row and then by time."""
    rows = np.repeat(np.arange(len(spells)), 1 + splits)
    cut = np.flatnonzero(rows[:-1] == rows[1:])
    entry = _entry(spells)[rows]
    episodes = spells.take(rows, entry=entry, id=rows if spells.id is None else spells.id[rows])
    episodes.time[cut] = entry[cut + 1] = moments
    episodes.event[cut] = False
    if episodes.cause is not None:
        episodes.cause[cut] = 0
    if episodes.upper is not None:
        episodes.upper[cut] = np.inf
    return episodes


def _split_at_cuts(spells: Spells, cuts: np.ndarray) -> tuple[Spells, np.ndarray]:
    """The episodes, and the period of each, counted from 0."""
    spells.require_durations("Splitting spells")
    first = np.searchsorted(cuts, _entry(spells), side="right")
    splits = np.searchsorted(cuts, spells.time, side="left") - first
    check_capacity("person-periods", len(spells) + splits.sum(), "Use fewer cut points.")
    earlier_splits = np.cumsum(splits) - splits
    episodes = _split(
        spells, splits, cuts[np.arange(splits.sum()) + np.repeat(first - earlier_splits, splits)]
    )
    return episodes, np.searchsorted(cuts, episodes.time, side="left")


def _entry(spells: Spells) -> np.ndarray:
    return np.zeros(len(spells)) if spells.entry is None else spells.entry


def _checked(cuts: Sequence[float]) -> np.ndarray:
    try:
        times = np.array(cuts, dtype=float, ndmin=1)
    except (TypeError, ValueError):
        times = np.empty(0)
    if times.ndim > 1 or not len(times):
        raise InputError(f"Cut points are one or more numbers, such as [12, 24], not {cuts}.")
    check_rising("Cut points", times.tolist())
    return times


def _chosen(names: tuple[str, ...], wanted: Sequence[str]) -> tuple[str, ...]:
    """The covariates that were asked for. The name of a factor stands for all of its levels."""
    chosen: list[str] = []
    for each in [wanted] if isinstance(wanted, str) else wanted:
        found = [name for name in names if name == each or (name.startswith(f"{each}[") and ":" not in name)]
        if not found:
            raise unknown("covariate", each, names)
        chosen += found
    return tuple(chosen)


def _periods(cuts: np.ndarray) -> list[str]:
    edges = [repr(float(cut)).removesuffix(".0") for cut in cuts]
    return [f"t<={edges[0]}", *(f"{low}<t<={high}" for low, high in pairwise(edges)), f"t>{edges[-1]}"]
