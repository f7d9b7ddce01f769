"""Imports run one way: a layer uses only those below it."""

import ast
import tomllib
from pathlib import Path

import pytest

import simlab

PACKAGE = Path(simlab.__file__).parent
ROOT = PACKAGE.parent
LAYERS = {  # from the bottom up
    "simlab": [
        {"errors", "compiled", "blocks"},
        {"capacity"},
        {"models", "data"},
        {"simulate", "estimate"},
        {"theory"},
        {"study"},
        {"report"},
        {"experiment"},
        {"classroom"},
        {"cli"},
        {"__main__"},
    ],
    "simlab.estimate": [
        {"confidence", "sorting"},
        {"exponential", "fit", "gram", "newton", "risk_sets", "scaling", "signature"},
        {"sandwich"},
        {"inference"},
        {"cox", "curves", "likelihood", "regression"},
        {"hazards"},
    ],
}
HEIGHT = {
    f"{package}.{name}": height
    for package, layers in LAYERS.items()
    for height, layer in enumerate(layers)
    for name in layer
}


def modules_of(part):
    path = ROOT.joinpath(*part.split("."))
    return [*path.parent.glob(f"{path.name}.py"), *path.glob("**/*.py")]


def imported_parts(path, package):
    """The parts of a package that a file imports, anywhere in it."""
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.ImportFrom | ast.Import):
            assert not getattr(node, "level", 0), f"{path} has a relative import"
            prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
            for name in (prefix + alias.name for alias in node.names):
                if name.startswith(f"{package}."):
                    yield name.removeprefix(f"{package}.").split(".")[0]


@pytest.mark.parametrize("package", LAYERS)
def test_every_part_has_a_layer(package):
    folder = ROOT.joinpath(*package.split("."))
    parts = {path.relative_to(folder).parts[0].removesuffix(".py") for path in folder.rglob("*.py")}
    assert parts - {"__init__"} == set().union(*LAYERS[package])


@pytest.mark.parametrize("part", sorted(HEIGHT))
def test_a_layer_imports_only_from_below(part):
    package, files = part.rpartition(".")[0], modules_of(part)
    used = {f"{package}.{name}" for path in files for name in imported_parts(path, package)} - {part}
    assert files
    assert {name for name in used if HEIGHT[name] >= HEIGHT[part]} == set()


def test_experiments_use_only_the_public_face():
    pages = modules_of("experiments")
    assert pages
    assert {name for page in pages for name in imported_parts(page, "simlab")} <= set(simlab.__all__)


def test_every_package_is_shipped():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))
    found = {".".join(path.parent.relative_to(ROOT).parts) for path in PACKAGE.rglob("__init__.py")}
    assert set(project["tool"]["setuptools"]["packages"]) == found | {"simlab.experiments"}


def test_every_public_name_loads_and_is_documented():
    docs = {name: getattr(simlab, name).__doc__ for name in simlab.__all__}
    # A dataclass without a docstring is given its signature as one.
    assert [name for name, doc in docs.items() if not doc or doc.startswith(f"{name}(")] == []
