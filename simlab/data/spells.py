"""Spells: the one form in which every estimator takes its data.

A row is at risk on (entry, time] and ends in an exit (`event`) or by censoring. Columns play roles:

=============  ==============================================================================
time           when the row ends
event          1 for an exit; or `censored`, 1 for a censored row; with neither, all rows exit
entry          when the row comes under observation
id             ties the episodes of one spell
cluster        ties spells that share unobserved heterogeneity
strata         gives groups their own baseline
weights        frequency weights: a row of weight 3 counts as three rows
cause          the kind of exit, 0 for a censored row
treated_at     when treatment starts, missing for never
lower, upper   in place of `time`: the exit fell in (lower, upper]; no upper means censored
start, end     in place of `time`: dates; no end means censored at `censor_date`
=============  ==============================================================================

Rows that miss a value, have length zero or have weight zero are left out, and `notes` counts them.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from simlab.data.columns import Columns, as_arrays, column, snapshot
from simlab.data.covariates import Coding, Formula, take_rows
from simlab.data.fields import ARRAYS, read_fields
from simlab.data.observations import select_values
from simlab.data.revision import differs, revise_fields
from simlab.data.roles import GROUPS, NO_COLUMN, ROLES, merge_roles, named
from simlab.data.stock import Stock
from simlab.data.values import as_groups, renumber, spelling
from simlab.errors import InputError, check_choice

if TYPE_CHECKING:
    import pandas as pd

DROPPED_FREELY = frozenset(("cluster", "strata", "treated_at", "weights", "sampling"))  # nothing else changes
ABSENT = dict.fromkeys(ARRAYS) | {"causes": ()}


@dataclass(frozen=True, eq=False, repr=False)
class Spells:
    """Durations with their covariates. A role that no column plays is None.

    >>> spells = Spells.from_frame({"t": [2, 5, 3], "d": [1, 0, 1]}, time="t", event="d")
    >>> spells
    Spells(3 rows, 2 exits)
    """

    time: np.ndarray  # float; the lower bound where there is an `upper`
    event: np.ndarray  # bool
    x: np.ndarray  # (rows, covariates), each covariate contiguous
    coding: Coding
    entry: np.ndarray | None = None
    id: np.ndarray | None = None  # groups are coded 0, 1, ... with no gaps
    cluster: np.ndarray | None = None
    strata: np.ndarray | None = None
    weights: np.ndarray | None = None  # above zero
    treated_at: np.ndarray | None = None  # inf for never
    upper: np.ndarray | None = None  # equal to `time` for an exact exit, inf for a censored row
    cause: np.ndarray | None = None  # 0 for a censored row, k for causes[k - 1]
    causes: tuple[str, ...] = ()
    sampling: Stock | None = None  # None for a flow sample
    notes: tuple[str, ...] = ()  # what was left out, for printouts

    # Where the rows came from, so that a fit can give the columns other roles.
    source: Columns = None
    rows: np.ndarray | None = None  # each row's position in `source`; None if they are the same
    formula: Formula = None
    roles: Mapping[str, Any] = field(default_factory=dict)
    as_read: bool = field(default=False, init=False)  # whether the rows are just what `source` says

    @classmethod
    def from_frame(
        cls,
        frame: Columns,
        formula: Formula = None,
        *,
        time: str | None = None,
        event: str | None = None,
        censored: str | None = None,
        entry: str | None = None,
        id: str | None = None,
        cluster: str | None = None,
        strata: str | None = None,
        weights: str | None = None,
        cause: str | None = None,
        treated_at: str | None = None,
        lower: str | None = None,
        upper: str | None = None,
        start: str | None = None,
        end: str | None = None,
        **options: Any,
    ) -> Spells:
        """Spells from a data frame or a mapping of arrays. Each role names a column.

        `formula` is a formula, a list of columns or nothing. The options are values, not columns:

        - `event_value`, `censored_value`: what means an exit or a censored row, if not 1 and 0 or yes and no;
        - `exit`: the one cause that counts as an exit;
        - `sampling`: `Stock(...)` for a stock sample;
        - `censor_date`, `unit` ("days" unless stated) and `dayfirst`, for `start` and `end`.

        >>> Spells.from_frame({"t": [2, 5, 3], "status": [2, 1, 2]}, time="t", event="status", event_value=2)
        Spells(3 rows, 2 exits)
        """
        given = {
            "time": time,
            "event": event,
            "censored": censored,
            "entry": entry,
            "id": id,
            "cluster": cluster,
            "strata": strata,
            "weights": weights,
            "cause": cause,
            "treated_at": treated_at,
            "lower": lower,
            "upper": upper,
            "start": start,
            "end": end,
            **options,
        }
        roles = {role: value for role, value in given.items() if value is not None}
        columns = as_arrays(frame)
        fields = read_fields(columns, _own_copy(formula), roles)
        coding, x = fields["coding"], fields["x"]
        plain = coding.spec is None and fields["rows"] is None  # then x holds copies of whole columns
        copies = {name: x[:, j] for j, name in enumerate(coding.names)} if plain else {}
        return _assemble(fields, snapshot(columns, copies), roles, as_read=True)

    def using(self, **roles: Any) -> Spells:
        """The same data with another `formula` or other roles. None drops a role.

        >>> data = {"t": [2, 5, 3], "x": [0, 1, 1], "z": [1, 1, 2]}
        >>> Spells.from_frame(data, "x", time="t").using(formula="x + z")
        Spells(3 rows, 3 exits; x, z)
        """
        if not roles:
            return self
        formula = _own_copy(roles.pop("formula")) if "formula" in roles else self.formula
        for role in roles:
            check_choice("option or role", role, ROLES)
        now = self._current_roles()
        changed = {role for role, value in roles.items() if differs(value, now.get(role))}
        new_formula = differs(formula, self.formula)
        if not changed and not new_formula:
            return self
        merged = merge_roles(now, roles, changed)
        if not new_formula and changed <= DROPPED_FREELY.difference(merged) and not self._may_grow():
            return _assemble(vars(self) | dict.fromkeys(changed), self.source, merged, self.as_read)
        if self.as_read:
            return _assemble(read_fields(self.source, formula, merged), self.source, merged, as_read=True)
        fields = revise_fields(vars(self) | {"roles": now}, formula, merged)
        return _assemble(fields, self.source, merged, as_read=False)

    def _current_roles(self) -> dict[str, Any]:
        """The roles as the arrays have them: splitting adds `entry` and `id`, which no column plays."""
        roles = {**self.roles, "sampling": self.sampling}
        if not self.as_read:
            for role in ("entry", "weights", "treated_at", *GROUPS):
                roles[role] = None if getattr(self, role) is None else roles.get(role, NO_COLUMN)
        return {role: value for role, value in roles.items() if value is not None}

    def _may_grow(self) -> bool:
        """Whether other roles might bring back rows that were left out."""
        return self.as_read and self.rows is not None

    def using_each(self, formulas: Mapping[str, Formula]) -> dict[str, Spells]:
        """The spells with each of several formulas, on the rows that are complete for all of them."""
        common = replace(self)  # no longer as read, so rows can only go
        for formula in formulas.values():
            common = common.using(formula=formula)
        return {name: common.using(formula=formula) for name, formula in formulas.items()}

    def refuse(self, estimator: str, *roles: str) -> None:
        """Raise if the spells have any of these roles, which `estimator` cannot honour."""
        for role in roles:
            if getattr(self, role) is not None:
                raise InputError(f"{estimator} cannot honour the role {role!r}. Pass {role}=None to drop it.")

    def require_durations(self, estimator: str) -> None:
        """Raise unless rows are at risk on (entry, time], as methods built on risk sets need."""
        if self.upper is not None:
            raise InputError(f"{estimator} needs exact times. Fit interval-censored ones with fit_ph.")
        if self.sampling is not None and self.sampling.observed != "both":
            raise InputError(
                f"{estimator} needs whole durations, and this stock sample holds only the "
                f"{self.sampling.observed} ones. Use fit_ph, or pass sampling=None to take them as whole."
            )

    def require_exits(self, estimator: str) -> None:
        """Raise if there is nothing to fit: a single row, or no exit."""
        if len(self.time) == 1:
            raise InputError(" ".join([f"{estimator} needs more than a single row.", *self.notes]))
        if not np.count_nonzero(self.event):
            problem = f"{estimator} needs at least one exit, and these data have no exits."
            raise InputError(" ".join([problem, "Check the coding of event= or censored=.", *self.notes]))

    def take(self, rows: np.ndarray, **changes: Any) -> Spells:
        """These rows (positions, which may repeat), with some arrays then replaced."""
        rows = np.flatnonzero(rows) if np.asarray(rows).dtype == bool else np.asarray(rows)
        fields = vars(self)
        arrays = {role: fields[role] for role in ARRAYS if fields[role] is not None and role not in changes}
        taken = select_values(arrays, rows, GROUPS)
        taken |= {"x": take_rows(self.x, rows), "rows": rows if self.rows is None else self.rows[rows]}
        return replace(self, **taken | changes)

    def column(self, name: str) -> np.ndarray:
        """Any column of the source, for the rows that are here."""
        values = column(self.source, name)
        return values.copy() if self.rows is None else values[self.rows]

    def groups(self, name: str) -> tuple[np.ndarray, tuple[str, ...]]:
        """Any column as codes 0, 1, ... (-1 where it is empty), and the label of each code."""
        codes, labels = as_groups(self.source, name)
        if self.rows is not None:
            codes = codes[self.rows]
            known = codes >= 0
            codes[known], present = renumber(codes[known])
            labels = labels[present]
        return codes, tuple(map(spelling, labels))

    def labels(self, role: str) -> tuple[str, ...]:
        """The label of each code of `id`, `cluster` or `strata`."""
        return self.groups(self.roles[role])[1]

    def to_frame(self) -> pd.DataFrame:
        """The rows that are here, with every column of the source. Episodes show their own times."""
        from simlab.data.frames import spells_frame

        return spells_frame(vars(self))

    @property
    def names(self) -> tuple[str, ...]:
        """The covariates' names."""
        return self.coding.names

    @property
    def frequency(self) -> np.ndarray:
        """The weights, or ones."""
        return np.ones(len(self.time)) if self.weights is None else self.weights

    @property
    def count(self) -> float:
        """The weighted number of spells, however many episodes each has."""
        if self.id is None:
            return len(self.time) if self.weights is None else float(self.weights.sum())
        return float(self.frequency[np.unique(self.id, return_index=True)[1]].sum())

    @property
    def exits(self) -> float:
        """The weighted number of exits."""
        return float(np.count_nonzero(self.event) if self.weights is None else self.weights @ self.event)

    def __len__(self) -> int:
        return len(self.time)

    def __repr__(self) -> str:
        covariates = "; " + ", ".join(self.names) if self.names else ""
        return f"Spells({len(self)} rows, {self.exits:.10g} exits{covariates})"


def with_roles(spells: Spells, roles: Mapping[str, Any]) -> Spells:
    """The spells that an estimator was given, with the roles among its keywords."""
    if not isinstance(spells, Spells):
        raise InputError(
            f"This takes Spells, and was given {type(spells).__name__}. Make them from a frame with "
            "Spells.from_frame(frame, formula, time=..., event=...), or draw them with design.simulate(rng)."
        )
    return spells.using(**roles) if roles else spells


def _own_copy(formula: Any) -> Any:
    """A list of names is copied, as the columns are, since its owner may change it."""
    return formula if isinstance(formula, (str, dict)) or not hasattr(formula, "__iter__") else tuple(formula)


def _assemble(fields: Mapping[str, Any], source: Columns, roles: Mapping[str, Any], as_read: bool) -> Spells:
    """Spells from checked fields. Filling them in at once takes a fifth of the time of a frozen __init__."""
    spells = object.__new__(Spells)
    origin = {"source": source, "roles": roles if as_read else named(roles), "as_read": as_read}
    object.__setattr__(spells, "__dict__", {**ABSENT, **fields, **origin})
    return spells
