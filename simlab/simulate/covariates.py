"""Covariates from scores: by inverting a distribution, or by resampling the rows of a frame."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from functools import partial
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from simlab.errors import InputError, check_choice
from simlab.models.scores import at_scores, check_distribution, discrete_quantiles


@dataclass(frozen=True, eq=False)
class Resample:
    """Rows of a frame, drawn with probabilities proportional to `weights`."""

    frame: Any
    weights: Any = None


def snapshot(covariates: Any) -> Any:
    """The declaration with its columns copied, so that later edits to a frame cannot change a design."""
    if isinstance(covariates, Resample):
        weights = None if covariates.weights is None else _numbers("weights", covariates.weights)
        return Resample(snapshot(covariates.frame), weights)
    if not hasattr(covariates, "items"):
        raise InputError("covariates must be a frame, or a mapping such as {'x': stats.norm()}.")
    return {name: _numbers(name, each) if np.ndim(each) else each for name, each in covariates.items()}


class Bundle(NamedTuple):
    """Covariates that are drawn together from `width` rows of scores."""

    names: tuple[str, ...]
    width: int
    values: Callable[[np.ndarray], Any]  # from (width, people) to one array for each name


class CovariateSource:
    """The covariates of a `snapshot`. `groups` lists sets of names that may not share a resampled row."""

    def __init__(self, covariates: Any, *groups: Collection[str]) -> None:
        source = covariates if isinstance(covariates, Resample) else Resample(covariates)
        declared = source.frame
        self.names = tuple(name for key in declared for name in (key if isinstance(key, tuple) else [key]))
        if len(set(self.names)) < len(self.names) or not all(isinstance(name, str) for name in self.names):
            raise InputError(f"Each covariate needs a name of its own, as text, not {list(self.names)}.")
        columns = {name: values for name, values in declared.items() if np.ndim(values)}
        bundles = [_distribution(key, value) for key, value in declared.items() if key not in columns]
        for level in dict.fromkeys(levels := [tuple(name in group for group in groups) for name in columns]):
            together = {
                name: columns[name] for name, own in zip(columns, levels, strict=True) if own == level
            }
            bundles.append(_resampled(together, source.weights))
        ends = np.cumsum([bundle.width for bundle in bundles], dtype=int).tolist()
        self.bundles = [
            (bundle, slice(end - bundle.width, end)) for bundle, end in zip(bundles, ends, strict=True)
        ]
        self.width = ends[-1] if ends else 0
        self.declared, self.weights = declared, source.weights

    def values(self, z: np.ndarray) -> dict[str, np.ndarray]:
        """Each covariate, from scores of shape (width, people)."""
        x: dict[str, np.ndarray] = {}
        for bundle, rows in self.bundles:
            x.update(zip(bundle.names, bundle.values(z[rows]), strict=True))
        return x

    @property
    def random_rows(self) -> list[int]:
        """The rows of scores that matter: all but those of constants."""
        return self.rows_of([name for name in self.names if not isinstance(self.declared.get(name), Real)])

    def fixing(self, x: Mapping[str, float]) -> Resample:
        """The declaration with some covariates turned into constants."""
        self.rows_of(x)
        free = {k: v for k, v in self.declared.items() if (k[0] if isinstance(k, tuple) else k) not in x}
        return Resample({**free, **x}, self.weights)

    def own_row(self, name: str) -> int:
        """The row of scores behind a covariate that is drawn on its own."""
        if any(name in bundle.names and len(bundle.names) > 1 for bundle, _ in self.bundles):
            raise InputError(
                f"{name!r} is drawn jointly with others, so it cannot be correlated with the frailty."
            )
        return self.rows_of([name])[0]

    def rows_of(self, names: Collection[str]) -> list[int]:
        """The rows of scores that these covariates are made from."""
        for name in names:
            check_choice("covariate", name, self.names)
        found = [(bundle, rows) for bundle, rows in self.bundles if set(bundle.names) & set(names)]
        for bundle, _ in found:
            if not set(bundle.names) <= set(names):
                raise InputError(
                    f"The covariates {bundle.names} are drawn jointly: name all of them or none."
                )
        return [row for _, rows in found for row in range(rows.start, rows.stop)]


def _numbers(name: str, values: Any) -> np.ndarray:
    try:
        numbers = np.array(values, dtype=float)
    except (TypeError, ValueError):
        raise InputError(f"Covariate {name!r} is not numeric. Code it as dummies first.") from None
    if numbers.ndim != 1 or not len(numbers) or not np.isfinite(numbers).all():
        raise InputError(f"Covariate {name!r} must be one column of numbers, none missing or infinite.")
    return numbers


def _distribution(key: str | tuple[str, ...], distribution: Any) -> Bundle:
    if isinstance(key, str):
        check_distribution(f"Covariate {key!r}", distribution)
        return Bundle((key,), 1, partial(at_scores, distribution))
    if not hasattr(distribution, "cov_object") or distribution.dim != len(key):
        raise InputError(f"The covariates {key} need a stats.multivariate_normal of {len(key)} dimensions.")
    variances, axes = np.linalg.eigh(distribution.cov)
    root = (axes * np.sqrt(np.maximum(variances, 0))) @ axes.T
    return Bundle(key, len(key), lambda z: distribution.mean[:, None] + root @ z)


def _resampled(columns: Mapping[str, np.ndarray], weights: Any) -> Bundle:
    lengths = {len(values) for values in columns.values()}
    weights = np.ones(max(lengths)) if weights is None else weights
    if lengths != {len(weights)}:
        raise InputError(f"The columns {list(columns)} are resampled as rows, so they need the same length.")
    if (weights < 0).any() or not weights.any():
        raise InputError("Resampling weights cannot be negative, or all zero.")
    table = np.array(list(columns.values()))
    order = np.lexsort(table[::-1])  # near scores then give like rows, which helps quadrature
    row_at = discrete_quantiles(order, weights[order])
    return Bundle(tuple(columns), 1, lambda z: table.take(row_at(z[0]), axis=1))
