"""Covariates at mean 0 and variance 1, so that no fit suffers from their origin or unit.

With z = (x - mean) / scale, the index c + z'γ equals (c - mean'β) + x'β for β = γ / scale.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from simlab import blocks
from simlab.compiled import kernel
from simlab.errors import InputError


class Scaled(NamedTuple):
    """Covariates with their origins and units. A constant one becomes zeros.

    A block of rows is standardised whenever it is needed, which is quicker than fetching it from a second
    copy of the data.
    """

    x: np.ndarray  # (covariates, rows), in one piece of memory
    means: np.ndarray
    to_original: np.ndarray  # the matrix that turns (c, γ) into (constant at x = 0, β)

    @classmethod
    def of(cls, x: np.ndarray) -> "Scaled":
        """Measure the (rows, covariates) matrix `x`."""
        count = x.shape[1]
        scaled = cls(np.ascontiguousarray(x.T), np.empty(count), np.zeros((1 + count, 1 + count)))
        _measure(*scaled)
        return scaled

    def take(self, rows: np.ndarray) -> "Scaled":
        """These rows, with the same origins and units."""
        return Scaled(self.x.take(rows, axis=1), self.means, self.to_original)

    def z(self, rows: slice = slice(None), spare: int = 0) -> np.ndarray:
        """A line of ones, a line for each standardised covariate, and `spare` lines left to fill."""
        first, last, _ = rows.indices(self.x.shape[1])
        z = np.empty((1 + len(self.x) + spare, last - first))
        standardize(*self, first, z)
        return z

    def blocks(self, spare: int = 0) -> Iterator[tuple[slice, np.ndarray]]:
        """Each block of rows, with its `z`."""
        for rows in blocks.of_rows(self.x.shape[1]):
            yield rows, self.z(rows, spare)


def check_collinearity(z: np.ndarray, names: Sequence[str]) -> None:
    """Name the first covariate that the ones before it and a constant explain; `z` is as in `Scaled.z`.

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
def _measure(x: np.ndarray, means: np.ndarray, to_original: np.ndarray) -> None:
    """Fill `means` and `to_original` from `x`, which is (covariates, rows)."""
    count, rows = x.shape
    to_original[0, 0] = 1.0
    for j in range(count):
        total, squares = 0.0, 0.0
        for i in range(rows):
            total += x[j, i]
        mean = total / rows
        for i in range(rows):
            squares += (x[j, i] - mean) ** 2
        scale = np.sqrt(squares / rows)
        inverse = 1 / scale if scale > 1e-13 * abs(mean) else 0.0  # less than that is rounding
        means[j], to_original[0, j + 1], to_original[j + 1, j + 1] = mean, -mean * inverse, inverse


@kernel
def standardize(x: np.ndarray, means: np.ndarray, to_original: np.ndarray, first: int, z: np.ndarray) -> None:
    """Fill `z` from the fields of `Scaled`, starting at row `first`."""
    for i in range(z.shape[1]):
        z[0, i] = 1.0
    for j in range(len(x)):
        values, mean, inverse = x[j, first:], means[j], to_original[j + 1, j + 1]
        for i in range(z.shape[1]):
            z[j + 1, i] = (values[i] - mean) * inverse
