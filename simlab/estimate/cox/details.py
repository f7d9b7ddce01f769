"""What a Cox fit reports beside its estimates. A study reads none of it, so it is worked out on demand."""

from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import Any

import numpy as np
from scipy.special import chdtrc

from simlab.data.spells import Spells
from simlab.estimate.cox.partial_likelihood import PartialLikelihood
from simlab.estimate.fit import Test
from simlab.estimate.newton import Derivatives
from simlab.estimate.signature import signature


class CoxDetails(Mapping[str, Any]):
    """`Fit.details`, from the partial likelihood and its derivatives at β = 0.

    "score_test" is U'I⁻¹U there, which for one dummy and no ties is the log-rank test. It takes the spells
    as independent, so a fit with clusters has none.
    """

    def __init__(self, spells: Spells, ties: str, null: Derivatives | None, robust: bool) -> None:
        self._spells, self._ties, self._null, self._robust = spells, ties, null, robust

    def __getitem__(self, name: str) -> Any:
        item = self._items[name]
        return self._at_zero[name] if item is ... else item

    def __iter__(self) -> Iterator[str]:
        return iter(self._items)

    def __len__(self) -> int:
        return len(self._items)

    def __repr__(self) -> str:
        return repr(dict(self))

    @cached_property
    def _items(self) -> dict[str, Any]:
        """`...` marks an item that may take another pass over the data, and waits until it is read."""
        spells = self._spells
        strata = "" if spells.strata is None else f", {spells.strata.max() + 1} strata"
        items = {
            "likelihood": f"partial, {self._ties} ties{strata}",
            "loglik_null": ...,
            "last_exit": float(spells.time[spells.event].max()),
            "sample": signature(spells),
        }
        if spells.cluster is not None:
            items |= {"clusters": int(spells.cluster.max()) + 1, "robust": self._robust}
        elif spells.names:
            items["score_test"] = ...
        return items

    @cached_property
    def _at_zero(self) -> dict[str, Any]:
        spells = self._spells
        loglik, score, hessian = self._null or PartialLikelihood(spells, self._ties)(
            np.zeros(len(spells.names))
        )
        statistic = float(score @ np.linalg.lstsq(-hessian, score)[0])
        test = Test("Score test of β = 0", statistic, len(score), float(chdtrc(len(score), statistic)))
        return {"loglik_null": loglik, "score_test": test}
