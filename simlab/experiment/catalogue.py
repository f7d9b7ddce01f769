"""Finding experiments: a page of the catalogue by its name, or a user's own file by its path."""

import pkgutil
import runpy
import sys
from collections.abc import Mapping
from dataclasses import replace
from importlib import import_module
from os import PathLike
from pathlib import Path
from typing import Any

from simlab.errors import InputError, check_choice
from simlab.experiment.declaration import Experiment

PACKAGE = "simlab.experiments"
USER_MODULE = "simlab_user_experiment"


def names() -> list[str]:
    """The names in the catalogue, found without loading any page."""
    modules = pkgutil.iter_modules(import_module(PACKAGE).__path__)
    return [module.name.replace("_", "-") for module in modules if not module.name.startswith("_")]


def all_experiments() -> list[Experiment]:
    """The whole catalogue, in teaching order."""
    return sorted(map(load_experiment, names()), key=lambda each: (each.order, each.name))


def load_experiment(name: str | PathLike[str]) -> Experiment:
    """The experiment of this name, or the one in this ``.py`` file."""
    if Path(name).suffix == ".py":
        return _from_file(Path(name))
    name = str(name).replace("_", "-")
    if name not in names() and (own := Path(name.replace("-", "_") + ".py")).is_file():
        raise InputError(f"The catalogue has no experiment {name!r}. For your own file, write {own}.")
    check_choice("experiment", name, names())
    return _declared(vars(import_module(f"{PACKAGE}.{name.replace('-', '_')}")), name)


def _from_file(path: Path) -> Experiment:
    if not path.is_file():
        raise InputError(f"There is no file {path}. `simlab new NAME` writes one to start from.")
    if (folder := str(path.resolve().parent)) not in sys.path:
        sys.path.append(folder)  # so that it can import the files beside it, as a script can
    # Run rather than imported: an edit counts at once, and workers are sent its functions whole.
    return _declared(runpy.run_path(str(path), run_name=USER_MODULE), path.stem)


def _declared(namespace: Mapping[str, Any], name: str) -> Experiment:
    experiment = namespace.get("experiment")
    if not isinstance(experiment, Experiment):
        raise InputError(f"{name} declares no experiment. It needs a line `experiment = sl.Experiment(...)`.")
    return replace(experiment, name=name.replace("_", "-"))
