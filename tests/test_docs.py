"""The manual's examples run, in Python and in the shell, and its links lead somewhere."""

import re
import shlex
import sys
from pathlib import Path
from types import ModuleType

import click
import pandas as pd
import pytest
from click.testing import CliRunner

from simlab.cli.main import main

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
# These serve until they are stopped, take minutes or need a cluster. Their own tests run them.
ONLY_PARSED = {"classroom", "--all", "--scheduler"}


def blocks(page, language):
    return re.findall(
        f"^```{language}\n(.*?)^```", page.read_text(encoding="utf-8"), re.DOTALL | re.MULTILINE
    )


def pages_with(language):
    return pytest.mark.parametrize(
        "page", [page for page in PAGES if blocks(page, language)], ids=lambda page: page.name
    )


@pages_with("python")
def test_python_examples_run_in_one_namespace(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setitem(sys.modules, "__main__", ModuleType("__main__"))
    for number, code in enumerate(blocks(page, "python"), start=1):
        exec(compile(code, f"{page.name}, example {number}", "exec"), vars(sys.modules["__main__"]))


@pytest.fixture
def readers_files(tmp_path, monkeypatch):
    """A folder with the files that the shell examples take the reader to have."""
    monkeypatch.chdir(tmp_path)
    Path("roster.csv").write_text("name\nStudent A\nStudent B\n")
    hired = pd.date_range("2020-01-01", periods=40, freq="20D")
    left = pd.Series(hired + pd.to_timedelta(range(30, 430, 10), "D")).mask(
        lambda dates: dates.index % 5 == 0
    )
    pd.DataFrame({"hired": hired, "left": left, "region": ["north", "south"] * 20}).to_excel(
        "spells.xlsx", index=False
    )


@pages_with("sh")
@pytest.mark.usefixtures("readers_files")
def test_shell_examples_run_in_their_order(page):
    lines = [shlex.split(line, comments=True) for block in blocks(page, "sh") for line in block.splitlines()]
    for name, *words in (line[1:] for line in lines if line[:1] == ["simlab"]):
        if ONLY_PARSED & {name, *words}:
            main.get_command(click.Context(main), name).make_context(name, words)
            continue
        briefly = ["--reps", "2", "--jobs", "1"] if name == "run" else []
        result = CliRunner().invoke(main, [name, *words, *briefly], catch_exceptions=False)
        assert result.exit_code == 0, f"simlab {name} {shlex.join(words)}\n{result.output}"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#\s]+)", page.read_text(encoding="utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_links_to_sections_lead_to_headings():
    def anchors(page):
        headings = re.findall(r"^#+ (.*)", page.read_text(encoding="utf-8"), re.MULTILINE)
        return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}

    links = [
        (page.parent / target if target else page, anchor)
        for page in PAGES
        for target, anchor in re.findall(r"\]\(([\w./-]*)#([^)]+)\)", page.read_text(encoding="utf-8"))
    ]
    assert links
    assert [(page.name, anchor) for page, anchor in links if anchor not in anchors(page)] == []
