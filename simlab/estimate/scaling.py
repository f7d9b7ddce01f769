"""Covariates at mean 0 and variance 1, so that no fit suffers from their origin or unit.

With z = (x - mean) / scale, the index c + z'γ equals (c - mean'β) + x'β for β = γ / scale.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from simlab.compiled import kernel
from simlab.errors import InputError


class Scaled(NamedTuple):
    """Standardised covariates, one contiguous row each, under a first row of ones."""

    z: np.ndarray  # (1 + covariates, rows)
    to_original: np.ndarray  # the matrix that turns (c, γ) into (constant at x = 0, β)


def standardize(x: np.ndarray) -> Scaled:
    """Standardise the (rows, covariates) matrix `x`. A constant column becomes zeros."""
    z, to_original = np.empty((1 + x.shape[1], len(x))), np.zeros((1 + x.shape[1], 1 + x.shape[1]))
    _standardize(np.ascontiguousarray(x.T), z, to_original)
    return Scaled(z, to_original)


def check_collinearity(z: np.ndarray, names: Sequence[str]) -> None:
    """Name the first covariate that the ones before it and a constant explain; `z` is `Scaled.z`.

    Estimators call this only when a fit has gone adrift, so sound data pay nothing for it.
    """
    products = z @ z.T / z.shape[1]
    for j, name in enumerate(names, start=1):
        slopes = np.linalg.solve(products[:j, :j], products[:j, j])
        if products[j, j] - slopes @ products[:j, j] < 1e-10:
            others = ", ".join(names[k] for k in np.flatnonzero(abs(slopes[1:]) > 1e-6).tolist())
            fault = f"is collinear with {others}" if others else "is constant"
            raise InputError(f"Covariate {name} {fault}, so its effect is not identified. Leave it out.")


@kernel
def _standardize(x: np.ndarray, z: np.ndarray, to_original: np.ndarray) -> None:
    """Fill `z` and `to_original` from `x`, which is (covariates, rows)."""
    count, rows = x.shape
    to_original[0, 0] = 1.0
    for i in range(rows):
        z[0, i] = 1.0
    for j in range(count):
        first, total, squares = x[j, 0], 0.0, 0.0
        for i in range(rows):
            total += x[j, i]
        mean = total / rows
        for i in range(rows):
            z[j + 1, i] = x[j, i] - mean
        for i in range(rows):
            squares += z[j + 1, i] ** 2
        scale = np.sqrt(squares / rows)
        inverse = 1 / scale if scale > 1e-13 * abs(first) else 0.0  # less than that is rounding
        for i in range(rows):
            z[j + 1, i] *= inverse
        to_original[0, j + 1], to_original[j + 1, j + 1] = -mean * inverse, inverse
