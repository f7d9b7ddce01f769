"""Weighted sums over rows, of which every score and information matrix is made.

Matrices here are (variables, rows), each variable contiguous, so that the inner loops run along memory.
"""

import numpy as np

from simlab.compiled import kernel

BLOCK = 2048  # rows taken at a time, so that they stay in the processor's cache


@kernel
def gram(a: np.ndarray, weights: np.ndarray, b: np.ndarray, symmetric: bool) -> np.ndarray:
    """a · diag(weights) · b'. If its top square is known to be `symmetric`, half of that is spared."""
    products, work = np.zeros((len(a), len(b))), np.empty(BLOCK)
    for start in range(0, len(weights), BLOCK):
        add_block(products, a, weights[start : start + BLOCK], b, symmetric, start, work)
    if symmetric:
        for j in range(len(b)):
            for k in range(j):
                products[k, j] = products[j, k]
    return products


@kernel
def add_block(
    products: np.ndarray,
    a: np.ndarray,
    w: np.ndarray,
    b: np.ndarray,
    lower: bool,
    start: int,
    work: np.ndarray,
) -> None:
    """Add the block of rows from `start`, with weights `w`, to `products` or just to its `lower` triangle."""
    for j in range(len(a)):
        row = a[j, start : start + BLOCK]
        for i in range(len(w)):
            work[i] = w[i] * row[i]
        for k in range(min(j + 1, len(b)) if lower else len(b)):
            other, total = b[k, start : start + BLOCK], 0.0
            for i in range(len(w)):
                total += work[i] * other[i]
            products[j, k] += total


@kernel
def add_gram(
    matrix: np.ndarray, row: int, column: int, a: np.ndarray, weights: np.ndarray, b: np.ndarray
) -> None:
    """Add a · diag(weights) · b' to a symmetric matrix, as a block from (row, column) and its mirror."""
    products = gram(a, weights, b, row == column)
    for j in range(len(a)):
        for k in range(len(b)):
            matrix[row + j, column + k] += products[j, k]
            if row != column:
                matrix[column + k, row + j] += products[j, k]


@kernel
def group_sums(values: np.ndarray, group: np.ndarray, groups: int) -> np.ndarray:
    """Each variable summed within groups coded 0, 1, ...: (variables, rows) to (variables, groups)."""
    sums = np.zeros((len(values), groups))
    for j in range(len(values)):
        for i in range(len(group)):
            sums[j, group[i]] += values[j, i]
    return sums
