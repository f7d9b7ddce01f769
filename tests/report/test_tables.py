import io
import shutil
import subprocess

import pandas as pd
import pytest
from support.toy_study import fussy, mean, toy

import simlab as sl

LABELS = ["a_b 5% & c", "[x] $1 #2 {y} ~^\\", "*θ ≤ Λ", "<b>|</b>", "=1+1"]


@pytest.fixture
def awkward():
    return sl.table(pd.DataFrame({"my_label": LABELS, "bias": -0.04871, "bias_mcse": 0.00342}))


@pytest.mark.parametrize(
    ("value", "error", "shown"),
    [
        (0.95437, 0.0052, "0.954 (0.005)"),
        (0.12345, 0.0149, "0.123 (0.015)"),
        (-0.0001, 0.03, "0.00 (0.03)"),
        (-23354.3, 14.8, "-23354 (15)"),
        (2.5, 0.0, "2.5 (0)"),
        (2.51234, float("nan"), "2.512"),
    ],
)
def test_a_figure_is_rounded_to_its_error(value, error, shown):
    assert str(sl.table(pd.DataFrame({"x": [value], "x_mcse": [error]})).rows[0][0]) == shown


def test_a_published_figure_is_quoted_as_printed():
    frame = pd.DataFrame({"published": [-0.0011, 0.943], "published_mcse": [0.0025, 0.0073]})
    assert [str(row[0]) for row in sl.table(frame).rows] == ["-0.0011 (0.0025)", "0.9430 (0.0073)"]


def test_estimators_across_with_failures_shown_unasked():
    results = toy({"n": [10, 40], "mu": [1]}, mean=mean, fussy=fussy).run(50)
    table = sl.table(results, "bias", across="estimator")
    assert table.headings == ("Measure", "n", "mean", "fussy")
    failed = str(results.summary()["failures"][1])
    assert list(map(str, table.rows[2])) == ["Failures", "10", "0", failed]


def test_a_study_of_tests_shows_rejection_rates():
    results = toy(z=lambda sample: {"test": {"p_value": 0.5}}).run(5)
    assert sl.table(results).headings == ("n", "Estimator", "Rejection rate")


def test_labels_stay_text_in_every_format(awkward):
    assert r"a\_b 5\% \& c & $-$0.049 (0.003) \\" in awkward.to_latex()
    assert "&lt;b&gt;|&lt;/b&gt;" in awkward.to_html()
    assert r"| \<b\>\|\</b\> | -0.049 (0.003) |" in awkward.to_markdown()
    frame = pd.read_csv(io.StringIO(awkward.to_csv()))
    assert frame["my_label"].tolist() == [*LABELS[:-1], "'=1+1"]
    assert frame.iloc[0, 1:].to_dict() == {"Bias": -0.049, "Bias MCSE": 0.003}


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_latex_compiles(awkward, tmp_path):
    awkward.save(tmp_path / "rows.tex")
    source = r"\documentclass{article}\usepackage{booktabs}\begin{document}\input{rows}\end{document}"
    (tmp_path / "paper.tex").write_text(source)
    done = subprocess.run(
        ["pdflatex", "-interaction=nonstopmode", "paper"], cwd=tmp_path, capture_output=True
    )
    assert done.returncode == 0, done.stdout


def test_an_unknown_format_or_measure_is_named(awkward, tmp_path):
    with pytest.raises(sl.InputError, match="table format"):
        awkward.save(tmp_path / "rows.docx")
    with pytest.raises(sl.InputError, match="Did you mean 'coverage'"):
        sl.table(toy().run(3), ["covrage"])
