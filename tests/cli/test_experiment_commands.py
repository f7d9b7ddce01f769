import io
import re
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
from support.command import simlab
from support.tiny import write_page

import simlab as sl
from simlab.cli.main import COMMANDS
from simlab.experiment.catalogue import names


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    write_page(tmp_path)
    return tmp_path


def read(path):
    return Path(path).read_text(encoding="utf-8")


def test_help_names_every_command_and_loads_no_numerical_library():
    code = (
        "import sys; from simlab.cli.main import main; main(['--help'], standalone_mode=False);"
        "print({'numpy', 'pandas', 'numba', 'matplotlib'} & set(sys.modules))"
    )
    output = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert all(f"  {name} " in output for name in COMMANDS)
    assert output.endswith("set()\n")


@pytest.mark.parametrize("command", COMMANDS)
def test_every_command_loads(command):
    assert simlab(f"{command} --help").output.startswith(f"Usage: main {command} ")


def test_list_shows_the_catalogue_and_an_experiments_settings():
    assert set(names()) <= set(simlab("list").output.split())
    assert re.search(r"n +Sample size +5 +3 to 100 +4, 5", simlab("list tiny.py").output)


def test_run_writes_the_figure_summary_claims_and_lesson():
    assert re.search(r"holds +ML is too high", simlab("run tiny.py --strict").output)
    assert Path("figures/tiny/tiny.png").read_bytes().startswith(b"\x89PNG")
    assert Path("figures/tiny/tiny.pdf").read_bytes().startswith(b"%PDF")
    rows = pd.read_csv("figures/tiny/summary.csv").query("estimator == 'ML'")
    assert (abs(rows["mean"] - [4 / 3, 5 / 4]) < 3.5 * rows["mean_mcse"]).all()
    assert pd.read_csv("figures/tiny/claims.csv")["status"].tolist() == ["holds"]
    page = read("figures/index.html")
    assert "<h3>Maximum likelihood overstates a rate</h3>" in page
    assert "<math" in page
    assert "Find its variance." in page
    links = set(re.findall(r'(?:src|href)="([^"#][^"]*)"', page)) - {"data:,"}
    assert len(links) == 4
    assert all(Path("figures", link).is_file() for link in links)


def test_a_finding_that_fails_is_not_asserted():
    assert "Not every claim holds" in simlab("run tiny.py --set n=100 --strict", status=1).output
    assert "overstates" not in read("figures/index.html")


def test_a_second_run_computes_only_what_is_new_and_an_edit_counts_at_once(folder):
    simlab("run tiny.py --reps 10")
    assert re.search(r"20 fits in .* 40 reused", simlab("run tiny.py --reps 15").output)
    write_page(folder, **{"(len(sample) - 1)": "(len(sample) - 2)"})
    assert re.search(r"30 fits in .* 30 reused", simlab("run tiny.py --reps 15").output)


def test_a_target_error_decides_the_replications():
    simlab("run tiny.py --set n=20 --target-mcse 0.01")
    summary = pd.read_csv("figures/tiny/summary.csv")
    assert (summary["bias_mcse"] <= 0.01).all()
    assert summary["replications"].between(401, 2000).all()


def test_the_course_keeps_other_lessons_in_teaching_order(folder):
    write_page(folder, "zebra", **{"reps=400": "order=1, reps=400"})
    simlab("run tiny.py --quick")
    simlab("run zebra.py --quick")
    assert re.findall(r'<article id="(\w+)"', read("figures/index.html")) == ["zebra", "tiny"]


def test_a_quick_look_at_several_gives_the_same_files_on_two_workers(folder):
    write_page(folder, "second")
    write_page(folder, "third")
    simlab("run tiny.py second.py third.py --quick --jobs 2 --set n=9")
    simlab("run third.py --quick --jobs 1 --set n=9 --out alone")
    assert read("figures/third/summary.csv") == read("alone/third/summary.csv")
    assert read("figures/index.html").count("<article") == 3


def test_somebody_elses_page_is_not_replaced():
    Path("index.html").write_text("My home page")
    assert "is not simlab's" in simlab("run tiny.py --quick --out .", status=1).stderr
    assert read("index.html") == "My home page"


def test_users_labels_stay_text(folder):
    label = "=<i>$5_^ & $"
    labels = {'"Corrected"': repr(label), '"Is maximum likelihood unbiased?"': repr(label)}
    write_page(folder, "a #1", **labels, **{'"Sample size"': repr(label)})
    simlab("run 'a #1.py' --quick")
    page = read("figures/index.html")
    assert "<i>" not in page
    assert "=&lt;i&gt;$5_^ &amp; $" in page
    assert 'src="a%20%231/a%20%231.png"' in page
    assert "'" + label in pd.read_csv("figures/a #1/summary.csv")["estimator"].tolist()


def test_the_command_offered_for_a_failure_replays_it(folder):
    write_page(
        folder,
        **{'    return {"rate": (rate,': "    assert rate < 2, 'too fast'\n    return {\"rate\": (rate,"},
    )
    offered = re.search(r"simlab (replay .*)", simlab("run tiny.py --reps 50 --seed 7").output)[1]
    output = simlab(f"{offered} --out sample.csv").output
    assert "Traceback" in output
    assert "AssertionError: too fast" in output
    assert 1 / pd.read_csv("sample.csv")["time"].mean() >= 2


def test_simulate_gives_the_first_replication_of_a_run():
    result = simlab("simulate tiny.py --set n=7 --set rate=2 --seed 3")
    rows = sl.load_experiment("tiny.py").at(n=7, rate=2).run(1, seed=3).results.estimates
    assert 1 / pd.read_csv(io.StringIO(result.stdout))["time"].mean() == pytest.approx(rows["estimate"][0])
    assert "Truth: rate = 2" in result.stderr


def test_a_new_experiment_runs_and_its_claims_hold():
    simlab("new my-study")
    simlab("run my-study.py --reps 300 --jobs 1 --strict")
    assert Path("figures/my-study/my-study.png").is_file()


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("rn", "Did you mean 'run'"),
        ("run", "Name the experiments"),
        ("run beta-atenuation", "Did you mean 'beta-attenuation'"),
        ("run tiny", "write tiny.py"),
        ("run missing.py", "no file missing.py"),
        ("run tiny.py --set n", "KEY=VALUE"),
        ("run tiny.py --set rat=1", "Did you mean 'rate'"),
        ("run tiny.py --set n=many", "whole number"),
        ("run tiny.py --set rate=-1", "rate must be above zero"),
        ("run tiny.py --reps 1000000000", "Too many replications"),
        ("run tiny.py --jobs 0", "jobs"),
        ("run tiny.py --target-mcse covrage=0.01", "Did you mean 'coverage'"),
        ("run tiny.py --out tiny.py", "is a file"),
        ("run tiny.py --out tiny.py/below", "tiny.py"),
        ("replay tiny.py 3", "--set n=4"),
        ("simulate tiny.py --set n=4,5", "one value of n"),
        ("simulate tiny.py --out nowhere/a.csv", "nowhere"),
        ("simulate tiny.py --out tiny.py", "written as CSV"),
        ("new tiny", "exists already"),
        ("new a:b", "will not do"),
    ],
)
def test_a_mistake_gets_one_message(line, message):
    result = simlab(line, status=(1, 2))
    assert result.stderr.count("Error:") == 1
    assert message in result.stderr


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        ({"def ml(sample):": "def ml(sample)"}, r"tiny.py, line 16: expected ':'"),
        ({"design=design": "design=desing"}, r"tiny.py, line \d+: NameError: name 'desing'"),
        ({'{"time": rng': '{"duration": rng'}, "(?s)No fit of tiny succeeded.*KeyError: 'time'"),
        ({"experiment =": "study ="}, "declares no experiment"),
        ({'focus="rate"': 'focus="rat"'}, "Did you mean 'rate'"),
    ],
)
def test_a_mistake_in_the_users_file_is_located(folder, edit, message):
    write_page(folder, **edit)
    assert re.search(message, simlab("run tiny.py --quick", status=1).stderr)


def test_the_traceback_is_there_on_request():
    with pytest.raises(sl.InputError):
        simlab("--traceback run missing.py")
