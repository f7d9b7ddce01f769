import json
from pathlib import Path

import pytest
from support.command import simlab
from support.reference import case

RECID = ["recid", "--time", "durat", "--censored", "cens"]
OWN = ["spells.csv", "--time", "weeks"]
TEXT = """weeks,left,why,pay,town
1,1,job,$5^ to $9,a
2,1,study,$5^ to $9,b
3,0,censored,_low,a
4,1,job,_low,b
5,1,job,,a
"""


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("spells.csv").write_text(TEXT)


def describe(*arguments, status=0):
    result = simlab(["describe", *arguments], status)
    return result.output if status else result.stdout


def tables(*arguments):
    return json.loads(describe(*arguments, "--json", "--no-figure"))


def test_recid_by_race_matches_the_reference():
    found, logrank = tables(*RECID, "--by", "black"), case("logrank_recid_black")
    assert [(row["black"], row["exits"], row["median"]) for row in found["summary"]] == [
        ("0", 242, None),
        ("1", 310, None),
    ]
    gehan = case("weighted_logrank_recid_black").values["gehan_wilcoxon"]
    logrank.check([test["statistic"] for test in found["tests"]], [logrank.values["chi2"], gehan["chi2"]])


def test_strata_enter_the_test_and_not_the_curves():
    found = tables(*RECID, "--by", "alcohol", "--strata", "black", "--weighting", "0,0", "--width", "24")
    reference = case("logrank_recid_stratified")
    reference.check([test["statistic"] for test in found["tests"]], [reference.values["chi2"]])
    assert (len(found["summary"]), len(found["life_table"])) == (2, 8)


def test_curves_and_life_table_match_the_reference():
    found, reference = tables(*RECID, "--at", "12", "--width", "12"), case("na_recid")
    (row,), expected = found["curves"], reference.values["curve"][2]
    reference.check(
        [row["nelson_aalen"], row["minus_log_survival"]], [expected["cumhaz"], expected["neg_log_km"]]
    )
    reference.check(found["life_table"][1]["hazard"], case("lifetable_recid").values["table"][1]["hazard"])


def test_the_list_has_the_raw_hazard():
    rows = tables(*OWN, "--event", "left", "--list")["curves"]
    assert [row["raw_hazard"] for row in rows] == [1 / 5, 1 / 4, 1 / 2, 1]


def test_only_complete_durations_get_the_ranksum_test():
    assert "Rank-sum" in describe(*OWN, "--by", "town", "--no-figure")
    assert "Rank-sum" not in describe(*OWN, "--by", "town", "--event", "left", "--no-figure")


def test_groups_that_cannot_be_compared_are_still_described():
    output = describe(*OWN, "--by", "town", "--cluster", "town", "--no-figure")
    assert "No test." in output
    assert "Kaplan-Meier" in output


def test_the_figure_takes_a_new_name_and_labels_stay_text():
    Path("describe.png").write_text("mine")
    output = describe(*OWN, "--cause", "why", "--by", "PAY")
    assert Path("describe.png").read_text() == "mine"
    assert Path("describe-2.png").read_bytes().startswith(b"\x89PNG")
    for text in ("describe-2.png", "$5^ to $9", "Cumulative incidence", "missing 'PAY': 1 of 5"):
        assert text in output


def test_a_named_figure_has_the_format_of_its_name():
    assert json.loads(describe(*OWN, "--out", "curves.PDF", "--json"))["figure"] == "curves.PDF"
    assert Path("curves.PDF").read_bytes().startswith(b"%PDF")


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (["--out", "spells.csv"], 1, "must end in"),
        (["--by", "twon"], 1, "Did you mean 'town'"),
        (["--by", "town", "--weighting", "petto"], 1, "Did you mean 'peto'"),
        (["--bandwidth", "0"], 1, "above zero"),
        (["--at", "1;2"], 2, "commas"),
        (["--at", "1", "--list"], 1, "not both"),
    ],
)
def test_a_mistake_gets_one_message_and_writes_nothing(arguments, status, message):
    assert message in describe(*OWN, *arguments, status=status)
    assert [path.read_text() for path in Path().iterdir()] == [TEXT]


def test_groups_by_a_treatment_that_starts_mid_spell():
    Path("spells.csv").write_text("weeks,course\n1,\n2,\n3,1\n4,\n5,2\n")
    found = tables(*OWN, "--treated-at", "course", "--by", "treated")
    assert [row["exits"] for row in found["summary"]] == [3, 2]
