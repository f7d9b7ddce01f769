"""A digest of everything that decides a stored row, so that an edit can never be mistaken for the same study.

It follows the user's own functions through their code, defaults, closures, globals and imports, and objects
through their state. Installed libraries count by name and version, and simlab by its source. Comments, line
numbers, file names and memory addresses play no part, so the digest is the same in every process.
"""

import dataclasses
import dis
import hashlib
import site
import sys
import sysconfig
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cache, cached_property, lru_cache
from pathlib import Path
from types import CodeType, FunctionType, MappingProxyType, ModuleType
from typing import Any

import numpy as np
import pandas as pd

PACKAGE = Path(__file__).parents[1]
PRESENTATION = ("classroom", "cli", "experiments", "report")  # a page is followed as the user's code is
INSTALLED = (sysconfig.get_path("stdlib"), *site.getsitepackages(), site.getusersitepackages(), str(PACKAGE))
LIBRARY_FOLDERS = {"site-packages", "dist-packages"}  # also those added to the path, as on many clusters


def fingerprint(*things: Any) -> str:
    """A hexadecimal digest that changes when the behaviour of any of the things may have changed.

    >>> fingerprint(lambda x: x + 1) == fingerprint(lambda x: x + 1) != fingerprint(lambda x: x + 2)
    True
    """
    digest = hashlib.sha256()
    seen: dict[int, tuple[int, Any]] = {}  # holding each object keeps its id from being used again
    pending = [things]
    while pending:
        thing: Any = pending.pop()
        if thing is None or type(thing) in (bool, int, float, complex, str):
            digest.update(f"{thing!r},".encode())
        elif type(thing) is bytes:
            digest.update(b"bytes%d" % len(thing) + hashlib.sha256(thing).digest())
        elif type(thing) is tuple:
            digest.update(b"(%d" % len(thing))
            pending.extend(thing)
        elif id(thing) in seen:
            digest.update(b"again%d" % seen[id(thing)][0])
        else:
            seen[id(thing)] = len(seen), thing
            pending.append((type(thing).__name__, *_parts(thing)))
    return digest.hexdigest()[:32]


def source_digest(package: Path) -> str:
    """A digest of the part of simlab that draws and fits."""
    files = sorted(package.rglob("*.py"))
    kept = [file for file in files if file.relative_to(package).parts[0] not in PRESENTATION]
    return fingerprint(*(file.read_text(encoding="utf-8") for file in kept))


SOURCE = source_digest(PACKAGE)  # on import: after a later edit the files are no longer the code that runs


def is_users(module_name: str | None) -> bool:
    """Whether a module is the user's own code, which may change from one minute to the next."""
    module = sys.modules.get(module_name or "")
    if module is None or module_name == "__main__":
        return True
    attributes = getattr(module, "__dict__", {})
    return _is_users_file(attributes.get("__file__") or "")


@cache
def _is_users_file(file: str) -> bool:
    path = Path(file)
    if path.is_relative_to(PACKAGE / "experiments"):  # pages are there to be edited and run again
        return True
    installed = any(map(path.is_relative_to, INSTALLED)) or not LIBRARY_FOLDERS.isdisjoint(path.parts)
    return path.suffix == ".py" and not installed


def _parts(thing: Any) -> Iterable[Any]:
    """What a thing is made of."""
    match thing:
        case FunctionType():
            return _function_parts(thing)
        case CodeType():
            counts = thing.co_argcount, thing.co_kwonlyargcount, thing.co_exceptiontable
            return thing.co_code, thing.co_consts, thing.co_names, thing.co_varnames, counts
        case ModuleType(__file__=None):  # a folder without __init__.py, which holds only other modules
            return _attributes(thing)
        case ModuleType():
            return _attributes(thing) if is_users(thing.__name__) else _installed(thing.__name__)
        case type() if is_users(thing.__module__):
            return thing.__qualname__, thing.__bases__, *_attributes(thing)
        case type():
            return thing.__qualname__, *_installed(thing.__module__)
        case property():
            return (thing.fget,)
        case cached_property():
            return (thing.func,)
        case classmethod() | staticmethod():
            return (thing.__func__,)
        case set() | frozenset():
            return sorted(map(fingerprint, thing))
        case MappingProxyType():
            return thing.items()
        case np.ndarray() if type(thing) is np.ndarray:
            return (
                str(thing.dtype),
                thing.shape,
                tuple(thing.flat) if thing.dtype.hasobject else thing.tobytes(),
            )
        case pd.DataFrame():  # by column, since pandas regroups its inner blocks as it pleases
            return (column for _, column in thing.items())
        case pd.Series():
            return thing.name, thing.index.to_numpy(), thing.array
        case np.random.RandomState():  # the global generator, which scipy's distributions carry along
            return ()
    if dataclasses.is_dataclass(thing):
        return _dataclass_parts(thing)
    if "__wrapped__" in getattr(thing, "__dict__", ()):  # compiled by numba, or cached
        return (thing.__wrapped__,)
    return _pickled_parts(thing)


def _dataclass_parts(record: Any) -> Iterable[Any]:
    """Its state, less the cached properties, which come and go with use."""
    attributes = [each for kind in type(record).__mro__ for each in vars(kind).items()]
    cached = {name for name, value in attributes if isinstance(value, cached_property)}
    fields = {each.name: getattr(record, each.name, None) for each in dataclasses.fields(record)}
    state = fields | getattr(record, "__dict__", {})
    return type(record), *((name, value) for name, value in state.items() if name not in cached)


def _function_parts(function: FunctionType) -> Iterator[Any]:
    module = function.__globals__.get("__name__", "")
    yield function.__defaults__, function.__kwdefaults__, function.__dict__
    for cell in function.__closure__ or ():
        with suppress(ValueError):  # a variable that is not yet assigned
            yield cell.cell_contents
    if not is_users(module) and function.__globals__ is vars(sys.modules[module]):
        yield function.__code__.co_qualname, *_installed(module)
        return
    yield function.__code__
    names, imports = _references(function.__code__)
    yield from map(function.__globals__.get, names)
    for name, fromlist, level in imports:
        with suppress(ImportError):
            yield __import__(name, function.__globals__, None, fromlist, level)


@lru_cache(maxsize=4096)
def _references(code: CodeType) -> tuple[list[str], list[tuple[str, Any, int]]]:
    """The globals that the code names, and the arguments of its imports, inner functions included."""
    steps = [step for step in dis.get_instructions(code) if step.opname != "EXTENDED_ARG"]
    names = [step.argval for step in steps if step.opname in ("LOAD_GLOBAL", "LOAD_NAME")]
    imports = [
        (step.argval, fromlist.argval, level.argval)  # an import statement loads these two just before
        for level, fromlist, step in zip(steps, steps[1:], steps[2:], strict=False)
        if step.opname == "IMPORT_NAME"
    ]
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            inner_names, inner_imports = _references(inner)
            names += inner_names
            imports += inner_imports
    return names, imports


def _attributes(owner: Any) -> list[tuple[str, Any]]:
    """The contents of a class or module, without Python's own bookkeeping."""
    return [
        (name, value)
        for name, value in vars(owner).items()
        if isinstance(value, FunctionType) or not name.startswith(("__", "_abc_"))
    ]


def _installed(module_name: Any) -> tuple[str, str]:
    package = sys.modules.get(module_name.partition(".")[0])
    return module_name, str(getattr(package, "__dict__", {}).get("__version__"))


def _pickled_parts(thing: Any) -> Iterable[Any]:
    """Any other object, as pickle would take it apart. A lock or the like counts by its type."""
    try:
        reduced = thing.__reduce_ex__(4)
    except Exception:
        return (type(thing),)
    if isinstance(reduced, str):
        return reduced, str(getattr(thing, "__module__", None))
    return type(thing), *(tuple(part) if isinstance(part, Iterator) else part for part in reduced)
