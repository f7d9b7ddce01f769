"""The reference lists what exists, and the gallery shows what was run."""

import re
import runpy
from pathlib import Path

import click
from click.testing import CliRunner
from PIL import Image

import simlab
from simlab.cli.main import main

ROOT = Path(__file__).parents[1]
REFERENCE = (ROOT / "docs" / "reference.md").read_text(encoding="utf-8")


def commands(command, path):
    yield path, command
    if isinstance(command, click.Group):
        context = click.Context(command)
        for name in command.list_commands(context):
            yield from commands(command.get_command(context, name), f"{path} {name}")


def test_the_reference_lists_exactly_the_public_names():
    names = REFERENCE.split("## Names")[1].split("## Conventions")[0]
    first_cells = re.findall(r"^\| (`.*?) \|", names, re.MULTILINE)
    assert sorted(re.findall(r"`(\w+)`", " ".join(first_cells))) == sorted(simlab.__all__)


def test_the_reference_lists_every_command_and_exactly_their_options():
    every = dict(commands(main, "simlab"))
    assert [path for path in every if not re.search(f"`{path}[ `]", REFERENCE)] == []
    flags = {flag for each in every.values() for p in each.params for flag in p.opts + p.secondary_opts}
    listed = set(re.findall(r"[` ](--?[a-z][a-z-]*)", REFERENCE))
    assert listed == {flag for flag in flags if flag.startswith("-")} | {"--help"}


def test_the_gallery_shows_each_experiment_and_only_findings_that_hold(tmp_path):
    gallery = runpy.run_path(str(ROOT / "docs" / "gallery.py"))["main"]
    options = ["--figures", str(tmp_path), "--out", str(tmp_path)]
    assert "Run `make experiments`" in CliRunner().invoke(gallery, options).output

    doubtful, *sound = experiments = simlab.all_experiments()
    for each in experiments:
        (folder := tmp_path / each.name).mkdir()
        Image.new("RGBA", (1800, 100), "white").save(folder / f"{each.name}.png")
        (folder / "claims.csv").write_text(f"status\nholds\n{'fails' if each is doubtful else 'holds'}\n")
    assert CliRunner().invoke(gallery, options).exit_code == 0

    shown = re.findall(r"!\[(.*)\]\((.*)\)", (tmp_path / "gallery.md").read_text(encoding="utf-8"))
    assert [text for text, _ in shown] == [doubtful.question, *(each.title for each in sound)]
    with Image.open(tmp_path / shown[-1][1]) as picture:
        assert (picture.size, picture.mode) == ((900, 50), "P")
