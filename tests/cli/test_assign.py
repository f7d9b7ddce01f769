"""``simlab assign``, as a lecturer uses it."""

import html
import re
from pathlib import Path

import pandas as pd
import pytest
from support.classroom import own_file
from support.command import simlab

import simlab as sl
from simlab.classroom.exercises import ExerciseSet
from simlab.classroom.handouts import write_handouts
from simlab.classroom.roster import folder_names
from simlab.experiment.catalogue import names

SEED = "918273645546372819"


@pytest.fixture(autouse=True)
def roster(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("roster.csv").write_text("name\nStudent A\nStudent B\nStudent C\n")


def assign(*words, name="beta-attenuation", status=0):
    return simlab(["assign", name, "--students", "roster.csv", *words], status).output


def files(folder):
    return {str(each.relative_to(folder)): each.read_bytes() for each in Path(folder).rglob("*.*")}


@pytest.mark.parametrize("format", ["csv", "dta"])
def test_the_key_holds_what_a_student_finds_in_their_file(format):
    assign("--seed", SEED, "--format", format)
    key = pd.read_csv("assignment/key.csv").query("estimator == 'Cox' and parameter == 'x'")
    assert len(key) == 3
    for line in key.to_dict("records"):
        data = sl.read_table(f"assignment/students/{line['folder']}/data.{format}")
        fit = sl.fit_cox(sl.Spells.from_frame(data, "x", time="time", event="event"))
        assert (fit.params["x"], fit.se["x"]) == pytest.approx((line["estimate"], line["se"]))
        assert line["truth"] == line["setting.beta"]


def test_the_truth_is_each_students_own_and_not_the_catalogues():
    assign("--seed", SEED)
    key = pd.read_csv("assignment/key.csv")
    for setting in ("beta", "variance"):
        drawn = set(key[f"setting.{setting}"])
        assert len(drawn) == 3
        assert sl.load_experiment("beta-attenuation").cell()[setting] not in drawn


def test_one_seed_gives_the_same_files_whoever_else_enrols():
    assign("--seed", SEED, "--format", "dta", "--out", "first")
    Path("roster.csv").write_text("name\nLatecomer\nStudent C\nStudent B\nStudent A\n")
    assign("--seed", SEED, "--format", "dta", "--out", "second")
    assert files("first/students").items() < files("second/students").items()


def test_the_default_seed_is_secret_and_the_key_records_it():
    output = assign("--out", "first")
    assign("--out", "second")
    assert "guessed" not in output
    assert files("first/students") != files("second/students")
    seed = re.search(r"--seed (\d+)", Path("first/key.html").read_text(encoding="utf-8"))[1]
    assign("--seed", seed, "--out", "again")
    assert files("again") == files("first")
    assert "can be guessed" in assign("--seed", "1", "--out", "short")


@pytest.mark.parametrize("name", names())
def test_no_handout_gives_the_answer_away(name):
    exercises = ExerciseSet(sl.load_experiment(name), int(SEED))
    experiment, key = exercises.experiment, write_handouts(exercises, ["Student A"], Path("out"))
    handed = files("out/students/Student-A")
    assert set(handed) == {"data.csv", "task.html"}
    sheet = html.unescape(handed["task.html"].decode().split("</style>")[1])
    drawn = [str(key[f"setting.{each}"][0]) for each in exercises.secret]
    for secret in (name, SEED, experiment.title, experiment.question, *drawn):
        assert not re.search(rf"(?<!\w){re.escape(secret)}(?!\w)", sheet)
    assert not re.search("frailty|uncensored|censoring", handed["data.csv"].decode().splitlines()[0])
    assert key["estimate"].notna().any()


@pytest.mark.parametrize(
    ("name", "words", "asked"),
    [
        ("anticipation", [], ["Estimated effect"]),
        (
            "anticipation",
            ["--set", "channel=waiting list"],
            ["Estimated effect", "Gap in exits before anyone is treated"],
        ),
        ("gaure-2019", [], ["The effect of treatment on the log hazard of exit"]),
    ],
)
def test_a_sheet_asks_for_what_the_key_answers(name, words, asked):
    assign("--seed", SEED, *words, name=name)
    sheet = Path("assignment/students/Student-A/task.html").read_text(encoding="utf-8")
    assert re.findall("<li>(.*)</li>", re.search("<ul>.*</ul>", sheet, re.DOTALL)[0]) == asked


def test_the_lecturer_is_told_of_a_truth_that_everyone_shares():
    assert "same for everyone" not in assign()
    assert "truth of x is the same for everyone" in assign("--set", "beta=1", "--out", "other")


def test_set_fixes_a_setting_or_lists_its_values():
    assign("--seed", SEED, "--set", "beta=0.3", "--set", "n=60,70")
    key = pd.read_csv("assignment/key.csv")
    assert set(key["truth"]) == {0.3}
    for line in key.to_dict("records"):
        assert len(pd.read_csv(f"assignment/students/{line['folder']}/data.csv")) == line["setting.n"]
    assert "Did you mean 'beta'" in assign("--set", "bet=1", "--out", "other", status=1)


def test_names_stay_text_in_folders_sheets_and_spreadsheets(tmp_path):
    students = [
        "=SUM(A1)",
        "../../up",
        "<b>Zoë</b> $5",
        "007",
        "NUL",
        "李 明",
        "a b",
        "A/B",
        "x" * 300,
        "...",
    ]
    pd.DataFrame({"Student": students}).to_csv("roster.csv", index=False)
    Path("task.md").write_text(r"Estimate $\beta$. <script>")
    assign("--task", "task.md", name=str(own_file(tmp_path)))
    folders = [each.name for each in Path("assignment/students").iterdir()]
    assert len({each.casefold() for each in folders}) == len(students)
    assert all(re.fullmatch(r"\w[\w-]{0,50}", each) and each != "NUL" for each in folders)
    key = pd.read_csv("assignment/key.csv", dtype=str)
    assert {"'=SUM(A1)", "007", "李 明"} <= set(key["student"])
    assert "'=Cox $a$" in set(key["estimator"])
    sheet = Path("assignment/students", folder_names(students)[students[2]], "task.html").read_text("utf-8")
    assert "&lt;b&gt;Zoë&lt;/b&gt; $5" in sheet
    assert "<mi>β</mi>" in sheet
    assert "<script>" not in sheet
    assert "<b>Zoë" not in Path("assignment/key.html").read_text("utf-8")


def test_nothing_is_overwritten_and_a_failure_leaves_nothing():
    assign()
    before = files("assignment")
    assert "nothing is overwritten" in assign(status=1)
    assert files("assignment") == before
    assign("--set", "n=-5", "--out", "other", status=1)
    assert {each.name for each in Path().iterdir()} == {"assignment", "roster.csv"}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("Ann\nBob\n", "add a row of headings"),
        ("name\nA\nB\nA\n", "Rows 2 and 4"),
        ("name,group\nA,1\n,2\nB,1\n", "Row 3"),
        ("name\n" + "".join(f"s{i}\n" for i in range(10_001)), "limit is 10,000"),
    ],
    ids=["no headings", "twice", "blank", "too long"],
)
def test_a_doubtful_roster_is_refused(text, message):
    Path("roster.csv").write_text(text)
    assert message in assign(status=1)
