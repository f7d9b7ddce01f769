"""Designs as values: they print and pickle as what was declared, whatever they have cached since."""

from collections.abc import Mapping
from dataclasses import MISSING, fields, is_dataclass
from hashlib import sha256
from typing import Any

import numpy as np

Seed = np.random.Generator | np.random.SeedSequence | int | None


class Record:
    """A base for frozen dataclasses that hold scipy distributions, whose own repr is a memory address."""

    def __repr__(self) -> str:
        return as_declared(self)

    def __getstate__(self) -> dict[str, Any]:
        return {each.name: getattr(self, each.name) for each in fields(self)}  # type: ignore[arg-type]


def as_declared(value: Any) -> str:
    """Text for a part of a design that is the same in every process.

    >>> from scipy import stats
    >>> as_declared({"x": stats.norm(0, scale=2)})
    "{'x': norm(0, scale=2)}"
    """
    if is_dataclass(value):
        parts = {each.name: getattr(value, each.name) for each in fields(value) if _is_given(value, each)}
        return _call(type(value).__name__, (), parts)
    if isinstance(value, Mapping):
        return "{" + ", ".join(f"{key!r}: {as_declared(each)}" for key, each in value.items()) + "}"
    if isinstance(value, list | tuple):
        return "[" + ", ".join(map(as_declared, value)) + "]"
    if hasattr(value, "kwds"):
        return _call(value.dist.name, value.args, value.kwds)
    if hasattr(value, "xk"):
        return _call("rv_discrete", (), {"values": (value.xk, value.pk)})
    if hasattr(value, "cov_object"):
        return _call("multivariate_normal", (value.mean, value.cov), {})
    if np.ndim(value):
        array = np.ascontiguousarray(value, dtype=float)
        return (
            str(array.tolist())
            if array.size <= 9
            else f"<{array.size} values {sha256(array.data).hexdigest()[:12]}>"
        )
    return getattr(value, "__qualname__", None) or getattr(value, "name", None) or repr(value)


def _is_given(record: Any, field: Any) -> bool:
    value = getattr(record, field.name)
    default = field.default if field.default_factory is MISSING else field.default_factory()
    return not (type(value) is type(default) and value == default)


def _call(name: str, arguments: Any, keywords: Mapping[str, Any]) -> str:
    parts = [*map(as_declared, arguments), *(f"{key}={as_declared(each)}" for key, each in keywords.items())]
    return f"{name}({', '.join(parts)})"
