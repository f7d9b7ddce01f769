"""Imports run one way: a layer uses only those below it."""

import ast
from pathlib import Path

import pytest

import simlab

PACKAGE = Path(simlab.__file__).parent
LAYERS = [
    {"errors", "compiled"},
    {"capacity"},
    {"models", "data"},
    {"simulate", "estimate"},
    {"theory"},
    {"study"},
    {"report"},
    {"course"},
    {"classroom"},
    {"cli"},
    {"__init__", "__main__"},
]
HEIGHT = {name: height for height, layer in enumerate(LAYERS) for name in layer}


def imported_parts(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.ImportFrom | ast.Import):
            prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
            names = [(prefix + alias.name).split(".") for alias in node.names]
            yield from (name[1] for name in names if name[0] == "simlab" and len(name) > 1)


@pytest.mark.parametrize("part", sorted(HEIGHT))
def test_a_layer_imports_only_from_below(part):
    files = [*PACKAGE.glob(f"{part}.py"), *PACKAGE.glob(f"{part}/**/*.py")]
    used = {name for path in files for name in imported_parts(path)} - {part}
    assert files
    assert {name for name in used if HEIGHT[name] >= HEIGHT[part]} == set()


def test_experiments_use_only_the_public_face():
    pages = list((PACKAGE.parent / "experiments").glob("*.py"))
    assert pages
    assert {name for page in pages for name in imported_parts(page)} <= set(simlab.__all__)


def test_every_public_name_loads_and_is_documented():
    assert [name for name in simlab.__all__ if not getattr(simlab, name).__doc__] == []
