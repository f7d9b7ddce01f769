"""Random streams that are found by name, and not by their turn.

A replication's stream is named by the seed, the cell's settings and the replication's number, and by nothing
else. So the rows are the same on any number of workers, after a restart, and beside any other cells or
estimators.
"""

import hashlib
from typing import Any

import numpy as np
from numpy.random.bit_generator import ISpawnableSeedSequence


def stream(name: str) -> np.random.Generator:
    """The generator with this name: PCG64, started from the name's SHAKE-128 hash.

    >>> stream("1 0").random() == stream("1 0").random() != stream("1 1").random()
    True
    """
    return np.random.Generator(np.random.PCG64(_NamedSeed(name)))  # type: ignore[arg-type]


class _NamedSeed(ISpawnableSeedSequence):
    """Does the work of numpy's SeedSequence, at a third of the cost: a study may need millions."""

    def __init__(self, name: str) -> None:
        self._name = name
        self._children = 0

    def generate_state(self, n_words: int, dtype: Any = np.uint32) -> np.ndarray:
        digest = hashlib.shake_128(self._name.encode()).digest(n_words * np.dtype(dtype).itemsize)
        return np.frombuffer(digest, dtype)

    def spawn(self, n_children: int) -> list[Any]:
        first, self._children = self._children, self._children + n_children
        return [_NamedSeed(f"{self._name}/{child}") for child in range(first, self._children)]
