"""Spells given by their start and end dates."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from simlab.data.columns import Columns, reject, stored
from simlab.data.observations import Reading
from simlab.data.values import as_groups, per_row, spelling
from simlab.errors import InputError, check_choice

DAYS = {"seconds": 1 / 86400, "minutes": 1 / 1440, "hours": 1 / 24, "days": 1, "weeks": 7}
DAYS |= {"months": 365.25 / 12, "years": 365.25}
DATED = ("start", "end", "entry", "treated_at")
DAY_AND_MONTH = r"^(\d{1,2})[-./ ]+(\d{1,2})[-./ ]+\d{2}"
# A bare number has no calendar, and the year 2001.5 is not May 2001.
WHOLE_DATE = r"(?!\d{4,}[.,]\d+$)(?:\d{8}$|.*\d{4}.*\D\d|\d+\D.*\d{2}|\D+\d+\D+\d{2})"
STATE_ORDER = "State the order: dayfirst=True or False, --dayfirst or --monthfirst on the command line."
NO_DATE = np.datetime64("NaT", "us")


def read_dated(reading: Reading, roles: Mapping[str, Any]) -> tuple[dict[str, np.ndarray], np.ndarray]:
    """Every dated role as the time since `start`, and which spells were still going on."""
    columns, unit = reading.columns, roles.get("unit", "days")
    check_choice("unit", unit, DAYS)
    dates = as_dates(columns, {role: roles[role] for role in DATED if role in roles}, roles.get("dayfirst"))
    start, end = dates.pop("start"), dates["end"]
    reading.note_missing(roles["start"], np.isnat(start))
    problem = f"The end in {roles['end']!r} comes before the start in {roles['start']!r}"
    reject(columns, end < start, problem, "Correct the dates, or check the order of day and month.")
    ongoing = np.isnat(end)
    if "censor_date" in roles:
        last = _censor_date(roles["censor_date"], roles.get("dayfirst"))
        reject(columns, start > last, "A spell starts after the censoring date", "State a later date.")
        if late := np.count_nonzero(end > last):
            reading.notes.append(f"{late:,} rows end after the censoring date and are censored at it.")
        ongoing |= end > last
        dates["end"] = np.where(ongoing, last, end)
    else:
        remedy = "State when such spells were last seen: censor_date=, --censor-date on the command line."
        reject(columns, ongoing & ~np.isnat(start), f"Column {roles['end']!r} is empty", remedy)
    reading.notes.append(f"Durations are in {unit}.")
    times = {role: (each - start) / np.timedelta64(1, "D") / DAYS[unit] for role, each in dates.items()}
    if "entry" in times:
        reading.note_missing(roles["entry"], np.isnat(dates["entry"]))
        times["entry"] = np.maximum(times["entry"], 0)  # observed from before the start is from the start
    if "treated_at" in times:
        times["treated_at"][np.isnan(times["treated_at"])] = np.inf
    times["time"] = times.pop("end")
    return times, ongoing


def _censor_date(stated: Any, dayfirst: bool | None) -> np.datetime64:
    (date,) = as_dates({"censor_date": [stated]}, {"end": "censor_date"}, dayfirst)["end"]
    if np.isnat(date):
        raise InputError("The censoring date is empty. Write it as year-month-day, such as 2020-01-31.")
    return date


def as_dates(columns: Columns, names: Mapping[str, str], dayfirst: bool | None) -> dict[str, np.ndarray]:
    """Columns of dates, NaT where empty. All of them share one order of day and month.

    >>> as_dates({"a": ["01/02/2020", "13/02/2020"]}, {"start": "a"}, None)["start"].astype("M8[D]")
    array(['2020-02-01', '2020-02-13'], dtype='datetime64[D]')
    """
    texts = {
        name: _Dates(columns, name) for name in names.values() if stored(columns, name).dtype.kind != "M"
    }
    if dayfirst is None:
        for each in texts.values():
            each.check_one_form()
        dayfirst = _day_comes_first(list(texts.values()))
    return {
        role: texts[name].parse(dayfirst) if name in texts else _in_utc(stored(columns, name))
        for role, name in names.items()
    }


class _Dates:
    """A column of written dates. Each distinct one is parsed once."""

    def __init__(self, columns: Columns, name: str) -> None:
        self.columns, self.name = columns, name
        self.codes, labels = as_groups(columns, name)
        self.text = pd.Series([spelling(label) for label in labels], dtype=object)
        self.first, self.second = self.text.str.extract(DAY_AND_MONTH).to_numpy(dtype=float).T

    def reject(self, wrong: Any, problem: str, remedy: str) -> None:
        rows = per_row(np.asarray(wrong, dtype=bool), self.codes, False)
        reject(self.columns, rows, f"Column {self.name!r} {problem}", remedy, stored(self.columns, self.name))

    def check_one_form(self) -> None:
        """A spreadsheet set to the other order converts the dates it can, swapped, and leaves the rest."""
        if self.text.str.match(r"\d{4}-").any():
            remedy = "A spreadsheet may have swapped day and month in the others. Write all dates alike."
            self.reject(~np.isnan(self.first), "has dates in two forms, the second", remedy)

    def parse(self, dayfirst: bool) -> np.ndarray:
        month, order = (self.second, "day") if dayfirst else (self.first, "month")
        self.reject(month > 12, f"has a date that is not written {order} first", "Write all dates alike.")
        # Year-month-day is never swapped, so only dates that start with day and month take the order.
        swappable, whole = ~np.isnan(month), self.text.where(self.text.str.match(WHOLE_DATE).astype(bool))
        dates = np.full(len(whole), NO_DATE)
        dates[swappable] = _in_utc(whole[swappable], format="mixed", dayfirst=dayfirst)
        dates[~swappable] = _in_utc(whole[~swappable], format="mixed")
        remedy = "Write it as year-month-day, such as 2020-01-31. For durations use time= in place of dates."
        self.reject(np.isnat(dates), "holds something that is not a date", remedy)
        return per_row(dates, self.codes, NO_DATE)


def _day_comes_first(texts: list[_Dates]) -> bool:
    """A number above 12 settles the order. Without one, dates that could be either are refused."""
    days_first = sum(np.count_nonzero(each.first > 12) for each in texts)
    months_first = sum(np.count_nonzero(each.second > 12) for each in texts)
    if not days_first and not months_first:
        for each in texts:
            each.reject(abs(each.first - each.second) > 0, "could be day or month first", STATE_ORDER)
    return bool(days_first >= months_first)


def _in_utc(values: Any, **options: Any) -> np.ndarray:
    try:
        dates = pd.DatetimeIndex(pd.to_datetime(values, errors="coerce", utc=True, **options))
    except OverflowError as error:
        raise InputError(f"A date is out of range: {error}") from None
    return dates.tz_localize(None).to_numpy(dtype=NO_DATE.dtype)
