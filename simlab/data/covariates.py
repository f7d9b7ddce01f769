"""From a formula to a matrix of covariates, and the same coding again for new data."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from simlab.errors import unknown

Formula = str | Sequence[str] | None
Columns = Any  # a data frame, or a mapping from column names to arrays


@dataclass(frozen=True)
class Coding:
    """How columns became covariates. There is never a constant: the baseline plays that part."""

    names: tuple[str, ...]
    spec: Any = None  # formulaic's record of factor levels and transforms; None for plain columns

    def apply(self, columns: Columns) -> np.ndarray:
        """The covariates of new data, with the fitted data's factor levels and transforms."""
        if self.spec is None:
            return _stack(columns, self.names, len(columns[self.names[0]]) if self.names else 1)
        import pandas as pd

        return _without_constant(self.spec.get_model_matrix(pd.DataFrame(columns)))[1]


def column(columns: Columns, name: str) -> np.ndarray:
    """One column as an array."""
    if name not in columns:
        raise unknown("column", name, columns.keys())
    return np.asarray(columns[name])


def code_covariates(columns: Columns, formula: Formula, rows: int) -> tuple[np.ndarray, Coding]:
    """The (rows, covariates) matrix of a formula, with NaN where a value is missing."""
    terms = [term.strip() for term in formula.split("+")] if isinstance(formula, str) else formula or []
    names = tuple(dict.fromkeys(term for term in terms if term not in ("", "1")))
    if all(name in columns and column(columns, name).dtype.kind in "biuf" for name in names):
        return _stack(columns, names, rows), Coding(names)

    import formulaic
    import pandas as pd

    text = formula if isinstance(formula, str) else " + ".join(f"`{name}`" for name in names)
    frame = pd.DataFrame(columns).reset_index(drop=True)
    matrix = formulaic.model_matrix(text, frame, context={})
    names, x = _without_constant(matrix.reindex(frame.index))
    return x, Coding(names, matrix.model_spec)


def _stack(columns: Mapping[str, Any], names: tuple[str, ...], rows: int) -> np.ndarray:
    x = np.empty((len(names), rows))
    for j, name in enumerate(names):
        x[j] = column(columns, name)
    return x.T


def _without_constant(matrix: Any) -> tuple[tuple[str, ...], np.ndarray]:
    names = tuple(name for name in matrix.columns if name != "Intercept")
    return names, _stack(matrix, names, len(matrix))
