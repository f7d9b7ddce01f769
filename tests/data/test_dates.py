from datetime import date

import numpy as np
import pandas as pd
import pytest

import simlab as sl

START = pd.to_datetime(["2020-01-02", "2020-02-13", "2020-03-01"])
END = pd.to_datetime(["2020-02-01", None, "2020-03-15"])


def spells(start=START, end=END, columns=(), **roles):
    data = pd.DataFrame({"from": start, "to": end} | dict(columns))
    return sl.Spells.from_frame(data, **{"start": "from", "end": "to", "censor_date": "2020-04-01"} | roles)


@pytest.mark.parametrize(
    "form",
    ["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%y", "%Y/%m/%d", "%Y%m%d", "%d%b%Y", "%d-%b-%y", "%B %d, %Y"],
)
def test_written_dates(form):
    made = spells(START.strftime(form), END.strftime(form))
    assert (made.time.tolist(), made.event.tolist()) == ([30, 48, 14], [True, False, True])


def test_units_and_kinds_of_date():
    made = spells(START.date, END.tz_localize("UTC"), unit="weeks", censor_date=date(2020, 4, 1))
    assert (made.time.tolist(), made.notes) == ([30 / 7, 48 / 7, 2], ("Durations are in weeks.",))


def test_day_and_month_are_not_guessed():
    dates = ["01/01/2020"], ["02/03/2020"]
    with pytest.raises(
        sl.InputError, match=r"'to' could be day or month first in row 1.*02/03/2020.*dayfirst"
    ):
        spells(*dates)
    assert (spells(*dates, dayfirst=True).time[0], spells(*dates, dayfirst=False).time[0]) == (61, 33)


def test_an_end_after_the_censoring_date_is_censored_at_it():
    made = spells(censor_date="2020-03-10", columns={"d": [1, 0, 1]}, event="d")
    assert (made.time.tolist(), made.event.tolist()) == ([30, 26, 9], [True, False, False])
    assert "1 rows end after the censoring date" in made.notes[0]


def test_entry_and_treatment_are_dates_too():
    columns = {"seen": ["2020-01-12", "2020-01-01", "2020-03-01"], "course": [None, "2020-02-15", None]}
    made = spells(columns=columns, entry="seen", treated_at="course")
    assert (made.entry.tolist(), made.treated_at.tolist()) == ([10, 0, 0], [np.inf, 2, np.inf])


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"censor_date": None}, "'to' is empty in row 2.*censor_date"),
        ({"censor_date": "soon"}, "not a date"),
        ({"censor_date": "2020-02-20"}, "starts after the censoring date in row 3"),
        ({"end": START - pd.Timedelta(days=1)}, "comes before the start"),
        ({"start": ["2020-01-01", "today", "2020-01-01"]}, "not a date in row 2.*today"),
        ({"start": ["2020-01-01", "2020-02-30", "2020-01-01"]}, "not a date in row 2"),
        ({"start": [43831, 43832, 43833]}, "not a date in row 1"),
        ({"start": [2019, 2018, 2017]}, "not a date in row 1"),
        ({"start": ["13/01/2020", "14/01/2020", "01/15/2020"]}, "not written day first in row 3"),
        ({"unit": "week"}, "Did you mean 'weeks'"),
        ({"columns": {"d": [1, 1, 1]}, "event": "d"}, "records an exit and 'to' is empty in row 2"),
    ],
)
def test_mistakes_in_dates_are_named(changes, message):
    with pytest.raises(sl.InputError, match=message):
        spells(**changes)


@pytest.mark.parametrize("empty", ["", np.nan, pd.NaT])
def test_an_empty_censoring_date_is_refused(empty):
    with pytest.raises(sl.InputError, match="censoring date is empty"):
        spells(censor_date=empty)


def test_a_fraction_of_a_year_is_not_a_month():
    with pytest.raises(sl.InputError, match=r"not a date in row 1 .*: 2001\.5"):
        spells([2001.5, 2002.1], [2005.5, 2004.7])
