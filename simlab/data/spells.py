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
=============  ==============================================================================
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from simlab.capacity import check_capacity
from simlab.data.covariates import Coding, Columns, Formula, code_covariates, column
from simlab.data.stock import Stock
from simlab.errors import InputError, check_choice

if TYPE_CHECKING:
    import pandas as pd

NUMBERS = ("time", "entry", "weights", "treated_at", "lower", "upper")
GROUPS = ("id", "cluster", "strata")
ROLES = (*NUMBERS, *GROUPS, "event", "censored", "cause")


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

    @classmethod
    def from_frame(cls, frame: Columns, formula: Formula = None, **roles: Any) -> Spells:
        """Spells from a data frame or a mapping of arrays.

        `formula` is a formula, a list of columns or nothing. Each role names a column. Two more keywords
        do not: `sampling=Stock(...)`, and `exit=`, the one cause that counts as an exit.
        """
        roles = {role: value for role, value in roles.items() if value is not None}
        for role in roles:
            check_choice("role", role, (*ROLES, "sampling", "exit"))
        values = {role: column(frame, name) for role, name in roles.items() if role in ROLES}
        if ("time" in values) == ("lower" in values) or ("lower" in values) != ("upper" in values):
            raise InputError("Name the duration with time=, or its bounds with lower= and upper=.")
        count = len(values.get("time", values.get("lower")))  # type: ignore[arg-type]
        check_capacity("rows", count)
        x, coding = code_covariates(frame, formula, count)
        arrays, rows, notes = _usable_rows(_read_roles(values, roles) | {"x": x})
        return cls(
            **_code_groups(arrays, roles.get("exit")),
            coding=coding,
            sampling=roles.get("sampling"),
            notes=notes,
            source=frame,
            rows=rows,
            formula=formula,
            roles=roles,
        )

    def using(self, **roles: Any) -> Spells:
        """The same data with another `formula` or other roles. None drops a role."""
        if not roles:
            return self
        formula = roles.pop("formula", self.formula)
        rivals = {"event": None, "censored": None} if roles.keys() & {"event", "censored"} else {}
        return Spells.from_frame(self.source, formula, **{**self.roles, **rivals, **roles})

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
        if len(self) == 1:
            raise InputError(f"{estimator} needs more than a single row.")
        if not self.event.any():
            raise InputError(f"{estimator} needs at least one exit, and there are no exits in these data.")

    def take(self, rows: np.ndarray, **changes: Any) -> Spells:
        """These rows (positions, which may repeat), with some arrays then replaced."""
        arrays = {name: value[rows] for name, value in vars(self).items() if isinstance(value, np.ndarray)}
        arrays |= {"x": self.x.T.take(rows, axis=1).T, "rows": arrays.get("rows", rows)}
        return replace(self, **arrays | changes)

    def column(self, name: str) -> np.ndarray:
        """Any column of the source, for the rows that are here."""
        values = column(self.source, name)
        return values if self.rows is None else values[self.rows]

    def to_frame(self) -> pd.DataFrame:
        """The rows that are here, with every column of the source."""
        import pandas as pd

        frame = pd.DataFrame(self.source).copy()
        return frame if self.rows is None else frame.iloc[self.rows]

    @property
    def names(self) -> tuple[str, ...]:
        """The covariates' names."""
        return self.coding.names

    @property
    def frequency(self) -> np.ndarray:
        """The weights, or ones."""
        return np.ones(len(self.time)) if self.weights is None else self.weights

    @property
    def exits(self) -> float:
        """The weighted number of exits."""
        return np.count_nonzero(self.event) if self.weights is None else float(self.weights @ self.event)

    def __len__(self) -> int:
        return len(self.time)

    def __repr__(self) -> str:
        covariates = "; " + ", ".join(self.names) if self.names else ""
        return f"Spells({len(self)} rows, {self.exits:g} exits{covariates})"


def _read_roles(values: dict[str, np.ndarray], roles: Mapping[str, Any]) -> dict[str, np.ndarray]:
    arrays = values | {role: np.array(values[role], dtype=float) for role in NUMBERS if role in values}
    for role in ("treated_at", "upper"):
        if role in arrays:
            arrays[role][np.isnan(arrays[role])] = np.inf
    if "lower" in arrays:
        arrays["time"] = np.nan_to_num(arrays.pop("lower"))
        arrays["event"] = np.isfinite(arrays["upper"])
    elif "censored" in arrays:
        arrays["event"] = 1 - _indicator(arrays.pop("censored"), roles["censored"])
    elif "event" in arrays:
        arrays["event"] = _indicator(arrays["event"], roles["event"])
    elif "cause" in arrays:
        arrays["event"] = ~np.isin(arrays["cause"].astype(str), ["0", "0.0", "censored"])
    else:
        arrays["event"] = np.ones(len(arrays["time"]), dtype=bool)
    return arrays


def _indicator(values: np.ndarray, name: str) -> np.ndarray:
    if values.dtype != bool and not np.isin(values[values == values], (0, 1)).all():
        raise InputError(f"Column {name!r} must hold only 0 and 1.")
    return values


def _usable_rows(
    arrays: dict[str, np.ndarray],
) -> tuple[dict[str, np.ndarray], np.ndarray | None, tuple[str, ...]]:
    end, entry = arrays.get("upper", arrays["time"]), arrays.get("entry", 0.0)
    if (end < entry).any():
        raise InputError(f"Row {np.argmax(end < entry) + 1} ends before it enters.")
    usable = (end > entry) & ~np.isnan(arrays["x"]).any(axis=1) & (arrays["event"] == arrays["event"])
    if "weights" in arrays:
        usable &= arrays["weights"] > 0
    if usable.all():
        return arrays, None, ()
    rows = np.flatnonzero(usable)
    kept = {role: values[rows] for role, values in arrays.items()}
    kept["x"] = np.asfortranarray(kept["x"])
    return kept, rows, (f"{len(usable) - len(rows)} rows were left out.",)


def _code_groups(arrays: dict[str, Any], exit: object) -> dict[str, Any]:
    coded = arrays | {"event": arrays["event"].astype(bool)}
    coded |= {role: np.unique(arrays[role], return_inverse=True)[1] for role in GROUPS if role in arrays}
    if "cause" in arrays:
        labels, codes = np.unique(arrays["cause"][coded["event"]], return_inverse=True)
        coded["causes"] = tuple(str(label).removesuffix(".0") for label in labels)
        coded["cause"] = np.zeros(len(coded["event"]), dtype=np.int64)
        coded["cause"][coded["event"]] = codes + 1
    if exit is not None:
        check_choice("cause", str(exit), coded.get("causes", ()))
        coded["event"] = coded.pop("cause") == coded.pop("causes").index(str(exit)) + 1
    return coded
