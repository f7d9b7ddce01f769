"""Inner loops, compiled by numba on first use and cached on disk.

Set ``NUMBA_DISABLE_JIT=1`` to step through any kernel as plain Python.
"""

import sys
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core import event

Function = TypeVar("Function", bound=Callable[..., Any])

ONES = np.empty(0)  # a kernel takes no None, so this empty array stands for weights or factors of 1


def kernel(function: Function) -> Function:
    """Compile a loop over plain arrays.

    Sums may be reordered, which lets the processor add several numbers at once; infinities and NaN keep
    their meaning. Where the install is read-only, numba keeps its cache in the user's cache folder.
    """
    compiler = numba.njit(cache=True, error_model="numpy", fastmath={"reassoc", "contract", "nsz"})
    return cast(Function, compiler(function))


class _Announcer(event.Listener):
    """Says once why the first call is slow."""

    announced = False

    def on_start(self, compilation: Any) -> None:
        if not self.announced and compilation.data["dispatcher"].py_func.__module__.startswith("simlab."):
            self.announced = True
            print("simlab: compiling inner loops, once; later runs reuse them.", file=sys.stderr)

    def on_end(self, compilation: Any) -> None:
        """Nothing to say."""


event.register("numba:compile", _Announcer())
