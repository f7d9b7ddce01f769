from datetime import date

import numpy as np
import openpyxl
import pandas as pd
import pytest

import simlab as sl
from simlab.capacity import LIMITS

CSV = "town,durée,exit,pay\nGenève,2.5,1,1250.5\nBern,10,0,-900\nZürich,7.25,1,\n"
CLEAN = pd.DataFrame(
    {
        "town": ["Genève", "Bern", "Zürich"],
        "durée": [2.5, 10, 7.25],
        "exit": [1, 0, 1],
        "pay": [1250.5, -900, np.nan],
    }
)
GERMAN = CSV.replace(",", ";").replace(".", ",")
ROWS = [list(CLEAN), *CLEAN.astype(object).where(CLEAN.notna(), None).to_numpy().tolist()]


@pytest.fixture
def read(tmp_path):
    def read(content, **options):
        path = tmp_path / "spells.CSV"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return sl.read_table(path, **options)

    return read


@pytest.fixture
def workbook(tmp_path):
    def workbook(**sheets):
        book = openpyxl.Workbook()
        book.remove(book.active)
        for name, rows in sheets.items():
            sheet = book.create_sheet(name)
            for row in rows:
                sheet.append(row)
        book.save(tmp_path / "spells.xlsx")
        return tmp_path / "spells.xlsx"

    return workbook


SAVED_AS = {
    "clean": CSV,
    **{name: CSV.encode(name) for name in ("utf-8-sig", "cp1252", "utf-16", "utf-16-le")},
    "windows line ends": CSV.replace("\n", "\r\n"),
    "mac line ends": CSV.replace("\n", "\r"),
    "tabs": CSV.replace(",", "\t"),
    "semicolons": CSV.replace(",", ";"),
    "decimal commas": GERMAN,
    "thousands points": GERMAN.replace("1250", "1.250"),
    "thousands spaces": GERMAN.replace("1250", "1\u202f250"),
    "thousands commas": CSV.replace("1250.5", '"1,250.5"'),
    "separator line": "sep=;\n" + GERMAN,
    "title": "Spells, by town\n\n" + CSV,
    "title in a spreadsheet": "Spells;;;\nExported;2020-01-01;;\n;;;\n" + GERMAN,
    "title with commas": "Spells by town, pay, exit, and length\n" + CSV,
    "short title with commas": "Spells, towns, pay, exits, lengths\n\n" + CSV,
    "comment": "# a, b, c, d\n" + CSV,
    "footnotes": CSV + "\nSource: a survey\nPay is monthly\n",
    "empty row below the names": CSV.replace("pay\n", "pay\n\n"),
    "group names": "who,spell,,\n" + CSV,
    "empty rows": CSV.replace("\nBern", "\n\n  \n,,,\nBern") + ",,,\n\n",
    "empty columns": "".join(f",{line},\n" for line in CSV.splitlines()),
    "stray spaces": CSV.replace(",", " , "),
    "quotes": "".join('"' + line.replace(",", '","') + '"\n' for line in CSV.splitlines()),
    "separate accents": CSV.replace("é", "e\u0301").replace("è", "e\u0300"),
    "zero bytes": CSV.replace("Bern", "Bern\0"),
    "a separator after the names alone": CSV.replace("pay", "pay,"),
    "a separator after the names, with tabs": CSV.replace("pay", "pay,").replace(",", "\t"),
    "minus sign": CSV.replace("-", "\u2212"),
    "true and false": CSV.replace(",1,", ",TRUE,").replace(",0,", ",FALSE,"),
    **{f"missing as {mark}": CSV[:-1] + mark for mark in (".", ".b", "NA", "#N/A")},
}


@pytest.mark.parametrize("content", SAVED_AS.values(), ids=SAVED_AS)
def test_a_text_file_reads_the_same_however_it_was_saved(read, content):
    pd.testing.assert_frame_equal(read(content), CLEAN)


@pytest.mark.parametrize(
    "sheets",
    [
        {"data": ROWS},
        {"notes": [["About"], ["Collected in 2020"]], "data": ROWS, "more": [["a", "b"], [1, 2], [3, 4]]},
        {
            "data": [
                ["Spells"],
                [],
                *([None, *row] for row in ROWS[:2]),
                [],
                *([None, *row] for row in ROWS[2:]),
            ]
        },
        {"data": [line.split(";") for line in GERMAN.splitlines()]},
        {"data": [*ROWS[:2], ["Bern ", "10", False, "-900"], [*ROWS[3][:3], "."]]},
    ],
)
def test_a_workbook_reads_the_same_however_it_was_saved(workbook, sheets):
    pd.testing.assert_frame_equal(sl.read_table(workbook(**sheets)), CLEAN)


def test_sheets_can_be_named(workbook):
    path = workbook(first=ROWS, second=[["a", "b"], [1, 2]])
    assert sl.read_table(path, sheet="second").to_dict("list") == {"a": [1], "b": [2]}
    with pytest.raises(sl.InputError, match="Did you mean 'second'"):
        sl.read_table(path, sheet="secnd")


def test_date_cells(workbook):
    rows = [["from", "to"], [date(2020, 1, 2), date(2020, 2, 1)], [date(2020, 3, 1), None]]
    roles = {"start": "from", "end": "to", "censor_date": "2020-04-01"}
    assert sl.Spells.from_frame(sl.read_table(workbook(data=rows)), **roles).time.tolist() == [30, 31]
    half_converted = sl.read_table(workbook(data=[*rows, ["13/01/2020", None]]), numbered=True)
    with pytest.raises(sl.InputError, match=r"'from' has dates in two forms.*row 4 of the file"):
        sl.Spells.from_frame(half_converted, **roles)


@pytest.mark.parametrize(
    ("content", "point", "comma"),
    [
        ("t;d\n1.234;1\n2.000;0\n", [1.234, 2], [1234, 2000]),
        ("t\td\n1,234\t1\n12\t0\n", [1234, 12], [1.234, 12]),
        ('t,d\n"1,234",1\n12,0\n', [1234, 12], [1.234, 12]),
        ('t,d\n1.234,"1,5"\n12,0\n', [1.234, 12], [1234, 12]),
    ],
)
def test_decimals_or_thousands_are_not_guessed(read, content, point, comma):
    with pytest.raises(
        sl.InputError, match=r"'t' could hold decimals or thousands in row 2 of the file.*--decimal"
    ):
        read(content)
    assert (read(content, decimal=".")["t"].tolist(), read(content, decimal=",")["t"].tolist()) == (
        point,
        comma,
    )


@pytest.mark.parametrize(
    ("content", "first"),
    [
        ("t,d\n1.234,1\n", 1.234),
        ("t;x\n1.234;2,5\n", 1234),
        ("t;x\n1.234;0.5\n", 1.234),
        ("t;d\n1,234;1\n0,125;1\n", 1.234),
    ],
)
def test_the_other_numbers_settle_the_decimal_mark(read, content, first):
    assert read(content)["t"][0] == first


def test_a_word_among_numbers_is_named_by_its_row_in_the_file(read):
    content = "Title\n\nt;x\n1;0,5\n\n2;unknown\n3;1,5\n4;-99\n"
    with pytest.raises(
        sl.InputError, match=r"'x' must hold numbers.*row 6 of the file: 'unknown'.*--missing"
    ):
        sl.Spells.from_frame(read(content, numbered=True), "x", time="t")
    np.testing.assert_array_equal(read(content, missing=["Unknown", -99])["x"], [0.5, np.nan, 1.5, np.nan])


def test_labels_and_long_ids_stay_as_they_are(read):
    table = read("id,care,ok\n90071992547409931,None,Yes\n90071992547409932,some,yes\n,some,NO\n")
    assert (table["id"].nunique(), table["care"][0], table["ok"].tolist()) == (
        2,
        "None",
        ["yes", "yes", "no"],
    )
    assert read("id,name\n007, NA \n", as_text=True).to_numpy().tolist() == [["007", "NA"]]


@pytest.mark.parametrize(
    "content", ['"t"\t"d"\n"1"\t5\t1\n"2"\t7\t0\n', "t,d\nAnn,5,1\nBo,7,0\n", ",t,d\n0,5,1\n1,7,0\n"]
)
def test_row_labels_from_r_and_pandas_shift_no_column(read, content):
    assert read(content)[["t", "d"]].to_dict("list") == {"t": [5, 7], "d": [1, 0]}


def test_long_names_and_a_first_row_without_numbers_are_not_a_title(read):
    assert list(read("Source:,survey\nDate:,2020-01-01\n\nt,d\n1,1\n2,0\n")) == ["t", "d"]
    assert list(read("weeks in work,d\nNA,yes\n2,no\n")) == ["weeks in work", "d"]


@pytest.mark.parametrize("style", [{}, {"sep": ";", "decimal": ","}, {"decimal": ","}, {"sep": "\t"}])
def test_numbers_keep_every_digit(read, style):
    values = np.random.default_rng(1).lognormal(0, 10, 200)
    assert read(pd.DataFrame({"t": values}).to_csv(**style))["t"].tolist() == values.tolist()


def test_numbers_in_a_column_of_text_keep_every_digit():
    values = np.random.default_rng(1).lognormal(0, 10, 200).tolist()
    assert sl.Spells.from_frame({"t": list(map(repr, values))}, time="t").time.tolist() == values


@pytest.mark.parametrize("code", ["-99,5", -99.5])
def test_a_code_for_missing_among_decimal_commas(read, code):
    np.testing.assert_array_equal(read("t;x\n1;0,5\n2;-99,5\n", missing=code)["x"], [0.5, np.nan])


def test_infinity_is_a_number(read):
    assert read("t,upper\n1,2.5\n2,inf\n")["upper"].tolist() == [2.5, np.inf]


def test_the_top_rows_do_not_settle_the_decimal_mark(read):
    top = "t;x\n" + "1,234;1\n" * 200
    assert read(top + "2;0.5\n")["t"][0] == 1234
    assert read(top + "2;0,5\n")["t"][0] == 1.234


def test_short_rows_are_padded_on_request(read):
    pd.testing.assert_frame_equal(read(CSV.replace("1,\n", "1\n"), pad_rows=True), CLEAN)
    assert read("name,id,mail\nAnn,1,a@b\nBo,2\n", as_text=True)["id"].tolist() == ["1", "2"]


def test_a_remark_may_be_short(read):
    table = read("town,t,d\nBern,1,1\nWave 2 by phone\nChur,2,0\n")
    assert sl.Spells.from_frame(table, time="t", event="d").time.tolist() == [1, 2]


def test_options_settle_the_layout(read):
    assert read("a,b\nt,d\n1,1\n2,0\nTotal,1\n", header_row=2, last_row=4).to_dict("list") == {
        "t": [1, 2],
        "d": [1, 0],
    }
    assert read("t d\n1 0\n", separator=" ").to_dict("list") == {"t": [1], "d": [0]}
    assert read("t,town\n1,Łódź\n".encode("cp1250"), encoding="cp1250")["town"][0] == "Łódź"


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("", {}, "is empty"),
        ("t,d\n", {}, "no rows of data"),
        (CSV + "Total,19.75,2,350.5\n", {}, "totals in row 5 of the file.*--last-row"),
        ("id,t,x\n1,1,5\n2,2,1\n3,4,1\n,7,7\n", {}, "totals in row 5"),
        ("1,0\n2,1\n", {}, "no row of column names"),
        ("t,d\n1,1\n2,5,0\n3,1\n", {}, "more values than names in row 3 of the file"),
        ("t,x\n4,2,5\n9,3,5\n", {}, "more values than names in row 2"),
        ("t,d\n" + "1,1\n" * 200 + "2,5,0\n", {}, "line 202"),
        ("t,d,x\n1,1,5\n21,7\n3,0,\n", {}, "fewer values than names in row 3 of the file. .*--pad-rows"),
        ("t,d\n" + "1,1\n" * 200 + "2", {}, "fewer values than names in row 202"),
        ("from;to\n2020-01-05;2020-02-01\n2020-01-07\n", {}, "fewer values than names in row 3"),
        ('Title\n\nnote,t,d\n"a,\nb",1,\n\n"c,d",2\n', {}, "fewer values than names in row 6"),
        ("t,d\nAnn,5,1\nBo,7,0\nCy,8,0\nDi,9", {}, "fewer values than names in row 5"),
        ('t,d\n1,"1\n2,0\n', {}, "stray quote"),
        (bytes(range(256)) * 9, {}, "not a text file"),
        (CSV, {"encoding": "ascii"}, "state encoding="),
        (CSV, {"encoding": "no-such"}, "unknown encoding"),
        (CSV, {"sheet": "one"}, "sheet does not apply to a text file"),
        (CSV, {"decimal": ";"}, "no decimal mark"),
        (CSV, {"separator": ";;"}, "one character"),
        (CSV, {"header_row": 9}, "Row 9 .* holds no names"),
        (CSV, {"last_row": 1}, "must come after the names"),
    ],
)
def test_mistakes_in_a_file_are_named(read, content, options, message):
    with pytest.raises(sl.InputError, match=message):
        read(content, **options)


@pytest.mark.parametrize(
    ("name", "message"),
    [("a.xlsx", "as a workbook"), ("a.dta", "as a Stata file"), ("a.rds", "Save the data as")],
)
def test_a_file_that_is_not_what_its_name_says(tmp_path, name, message):
    (tmp_path / name).write_text(CSV, encoding="utf-8")
    with pytest.raises(sl.InputError, match=message):
        sl.read_table(tmp_path / name)


def test_a_misspelt_file_or_example_suggests_the_nearest(tmp_path):
    (tmp_path / "spells.csv").touch()
    for source, message in [
        ("recd", "mean 'recid'"),
        (tmp_path / "spels.csv", r"mean '.*spells\.csv'"),
        (tmp_path, "folder"),
    ]:
        with pytest.raises(sl.InputError, match=message):
            sl.read_table(source)


@pytest.mark.parametrize("limit", ["rows", "columns", "bytes in a file"])
def test_limits_of_a_file(read, limit, monkeypatch):
    monkeypatch.setitem(LIMITS, limit, 2)
    with pytest.raises(sl.InputError, match=f"Too many {limit}"):
        read(CSV)


@pytest.mark.parametrize("version", [114, 118])
def test_stata_value_labels(tmp_path, version):
    data = pd.DataFrame({"t": [1, 2, 3, 4], "d": [1, 0, 1, 1], "why": [2, 0, 1, 2], "school": [3, 1, 2, 3]})
    data = data.assign(age=[20, 99, 30, np.nan], day=pd.to_datetime(["2020-01-31"] * 4))
    labels = {"d": {0: "still looking", 1: "left"}, "why": {0: "no exit", 1: "job", 2: "other"}}
    labels |= {"school": {1: "primäre", 2: "other", 3: "other"}, "age": {99: "refused"}}
    path = tmp_path / "spells.dta"
    data.to_stata(path, write_index=False, value_labels=labels, convert_dates={"day": "td"}, version=version)
    table = sl.read_table(path, missing="refused")
    spells = sl.Spells.from_frame(table, "school", time="t", event="d")
    assert (spells.event.tolist(), spells.names) == (
        [1, 0, 1, 1],
        ("school[T.other (2)]", "school[T.other (3)]"),
    )
    assert spells.groups("school")[1][0] == "primäre"
    assert (
        spells.using(event_value=0).event.tolist() == spells.using(event_value="still looking").event.tolist()
    )
    assert spells.using(event=None, cause="why").causes == ("job", "other")
    assert spells.using(formula="age").x[:, 0].tolist() == [20, 30]
    assert table["day"][0] == pd.Timestamp("2020-01-31")
    assert sl.read_table(path, value_labels=False)["school"].tolist() == [3, 1, 2, 3]
