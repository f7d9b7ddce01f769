"""The groups that curves are drawn for and tests compare, under the user's own labels."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple, TypeVar

import numpy as np

from simlab.capacity import check_capacity
from simlab.data.episodes import with_treatment
from simlab.data.spells import Spells
from simlab.data.values import spelling
from simlab.errors import InputError
from simlab.estimate.curves.curve import Curves

Result = TypeVar("Result")

_OBVIOUS = 12  # a covariate with more values than this is a measurement rather than a grouping


class Groups(NamedTuple):
    """Spells that each belong to one group."""

    name: str
    spells: Spells
    codes: np.ndarray  # row i is in the group labels[codes[i]]
    labels: tuple[str, ...]

    @property
    def short_codes(self) -> np.ndarray:
        """The codes in the fewest bytes, which are quicker to put in order."""
        return self.codes.astype(np.min_scalar_type(len(self.labels)))

    def split(self) -> dict[str, Spells]:
        """The spells of each group."""
        rows = np.split(self.short_codes.argsort(kind="stable"), np.bincount(self.codes).cumsum()[:-1])
        bare = replace(self.spells, notes=())
        return {label: bare.take(each) for label, each in zip(self.labels, rows, strict=True)}


def for_each_group(spells: Spells, by: str | None, estimate: Callable[[Spells], Result]) -> Result | Curves:
    """`estimate` on the spells, or on each group of `by` and each stratum."""
    if by is None and spells.strata is None:
        return estimate(spells)
    if spells.strata is not None:
        remedy = "Each stratum gets a curve of its own; pass strata=None to pool them."
        check_capacity("factor levels", spells.strata.max() + 1, remedy)
    if by is None or by == spells.roles.get("strata"):
        by, spells = spells.roles["strata"], replace(spells, strata=None)
    groups = group_by(spells, str(by))
    parts = {label: for_each_group(part, None, estimate) for label, part in groups.split().items()}
    first = next(iter(parts.values()))
    if not isinstance(first, Curves):
        return Curves((groups.name,), parts, groups.spells.notes)
    flat = {
        (label, *(inner if len(first.names) > 1 else [inner])): curve
        for label, part in parts.items()
        for inner, curve in part.items()  # type: ignore[union-attr]
    }
    return Curves((groups.name, *first.names), flat, groups.spells.notes)


def group_by(spells: Spells, by: str) -> Groups:
    """Group by a column, with its values as text labels. Rows where it is missing are left out and counted.

    Spells with `treated_at` can be grouped by "treated". Each then changes group when its treatment starts,
    so the wait for treatment is not credited to the treated.
    """
    if by == "treated" and spells.treated_at is not None:
        spells = with_treatment(spells)
        return _by_values(by, spells, spells.x[:, -1].astype(np.int64))
    codes, labels = spells.groups(by)
    check_capacity("factor levels", len(labels), f"Group by a column with fewer values than {by!r}.")
    if codes.min() < 0:
        known = np.flatnonzero(codes >= 0)
        if not len(known):
            raise InputError(f"Column {by!r} is missing in every row, so it makes no groups.")
        note = f"Left out for a missing {by!r}: {len(codes) - len(known):,} of {len(codes):,} rows."
        spells, codes = spells.take(known, notes=(*spells.notes, note)), codes[known]
    return Groups(by, spells, codes, labels)


def groups_to_compare(spells: Spells, by: str | None) -> Groups:
    """Two or more groups for a test: those of `by`, or else of the spells' only covariate."""
    groups = _obvious_groups(spells) if by is None else group_by(spells, by)
    if len(groups.labels) < 2:
        raise InputError(f"A test needs two groups or more, and {groups.name!r} has only one value.")
    return groups


def _obvious_groups(spells: Spells) -> Groups:
    column = spells.coding.columns[0] if len(spells.coding.columns) == 1 else None
    dummies = f"{column}[", f"C({column})[", f"C({column},"
    if len(spells.names) == 1 and spells.names[0] in spells.source:
        groups = group_by(spells, spells.names[0])
    elif column and all(name.replace("`", "").startswith(dummies) for name in spells.names):
        return group_by(spells, column)
    elif len(spells.names) == 1:
        groups = _by_values(spells.names[0], spells, spells.x[:, 0])
    elif not spells.names and spells.treated_at is not None:
        return group_by(spells, "treated")
    else:
        raise InputError("Name the column that holds the groups with by=.")
    if len(groups.labels) > _OBVIOUS:
        raise InputError(
            f"The covariate {groups.name!r} has {len(groups.labels):,} values. "
            "Name the column that holds the groups with by=, or test a continuous covariate with fit_cox."
        )
    return groups


def _by_values(name: str, spells: Spells, values: np.ndarray) -> Groups:
    labels, codes = np.unique(values, return_inverse=True)
    return Groups(name, spells, codes, tuple(map(spelling, labels)))
