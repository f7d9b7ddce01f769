"""Weighted sums over rows, of which every score and information matrix is made.

Matrices here are (variables, rows), each variable contiguous, so that the inner loops run along memory.
"""

import numpy as np

from simlab.compiled import kernel

CHUNK = 96  # rows: few enough that the processor keeps fetching every variable ahead of its use


@kernel
def gram(a: np.ndarray, weights: np.ndarray, b: np.ndarray, symmetric: bool) -> np.ndarray:
    """a · diag(weights) · b'. If that is known to be `symmetric`, half the work is spared.

    Variables go in pairs, so that each number fetched serves two products. An odd one out pairs with itself.
    """
    sums = np.zeros((len(a) + 1, len(b) + 1))
    for start in range(0, len(weights), CHUNK):
        end, w = start + CHUNK, weights[start : start + CHUNK]
        for j in range(0, len(a), 2):
            a0, a1 = a[j, start:end], a[min(j + 1, len(a) - 1), start:end]
            for k in range(0, j + 1 if symmetric else len(b), 2):
                b0, b1 = b[k, start:end], b[min(k + 1, len(b) - 1), start:end]
                s00 = s01 = s10 = s11 = 0.0
                for i in range(len(w)):
                    u, v = w[i] * a0[i], w[i] * a1[i]
                    s00, s01, s10, s11 = s00 + u * b0[i], s01 + u * b1[i], s10 + v * b0[i], s11 + v * b1[i]
                sums[j, k] += s00
                sums[j, k + 1] += s01
                sums[j + 1, k] += s10
                sums[j + 1, k + 1] += s11
    products = np.empty((len(a), len(b)))
    for j in range(len(a)):
        for k in range(len(b)):
            products[j, k] = sums[k, j] if symmetric and k > j else sums[j, k]
    return products


def group_sums(values: np.ndarray, group: np.ndarray, groups: int) -> np.ndarray:
    """Each variable summed within groups coded 0, 1, ...: (variables, rows) to (variables, groups)."""
    # Made here because numpy gets large arrays from the system faster than a kernel does.
    sums = np.zeros((len(values), groups))
    add_by_group(np.ascontiguousarray(values), group, sums)
    return sums


@kernel
def add_by_group(values: np.ndarray, group: np.ndarray, sums: np.ndarray) -> None:
    """Add `values` (variables, rows) to their groups' `sums`."""
    for j in range(len(values)):
        for i in range(len(group)):
            sums[j, np.uint64(group[i])] += values[j, i]
