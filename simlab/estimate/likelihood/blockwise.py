"""The likelihood of a large sample, as a sum over blocks of units.

Units are independent, so each block is a likelihood in its own right. The blocks share their baselines and
the scaling of their covariates, which gives the parameters the same meaning in all of them.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import accumulate

import numpy as np

from simlab import blocks
from simlab.data.fields import ARRAYS
from simlab.data.spells import Spells
from simlab.estimate.likelihood.families import Family
from simlab.estimate.likelihood.hazard import Hazard
from simlab.estimate.likelihood.intervals import IntervalLikelihood
from simlab.estimate.likelihood.likelihood import Likelihood, Outlook
from simlab.estimate.likelihood.mixing import Mixing, Points
from simlab.estimate.likelihood.units import Units
from simlab.estimate.newton import Derivatives, total
from simlab.estimate.scaling import Scaled


class Sum(Likelihood):
    """Blocks that act as one likelihood. The first one's hazards describe the parameters."""

    def __init__(self, terms: Sequence[Likelihood]) -> None:
        self.terms = terms
        self.hazards, self.parts, self.size = terms[0].hazards, terms[0].parts, terms[0].size

    def blocks(self) -> Sequence[Likelihood]:
        return self.terms

    def seen_and_expected(self) -> list[tuple[float, float]]:
        return list(np.sum([block.seen_and_expected() for block in self.terms], axis=0))

    def __call__(self, mixing: Mixing, theta: np.ndarray) -> Derivatives:
        return total(block(mixing, theta) for block in self.terms)

    def scores(self, theta: np.ndarray) -> np.ndarray:
        return np.hstack([block.scores(theta) for block in self.terms])

    def outlook(self, mixing: Points, theta: np.ndarray) -> Outlook:
        exits, h, weights, ratios = zip(*(block.outlook(mixing, theta) for block in self.terms), strict=True)
        return Outlook(
            np.hstack(exits), np.hstack(h), np.hstack(weights), lambda u: np.hstack([f(u) for f in ratios])
        )


def summed(terms: Sequence[Likelihood]) -> Likelihood:
    """The sum of one or more blocks."""
    return terms[0] if len(terms) == 1 else Sum(terms)


def exact_likelihood(risks: Mapping[str, tuple[Spells, Family]], weights: np.ndarray) -> Likelihood:
    """The likelihood of exact times, from each hazard's rows and baseline, and the units' weights."""
    parts = blocks.of_groups(len(weights), max([len(rows.time) for rows, _ in risks.values()]))
    by_hazard = [_hazards(name, rows, family, weights, parts) for name, (rows, family) in risks.items()]
    return summed([Likelihood(own, weights[part]) for part, *own in zip(parts, *by_hazard, strict=True)])


def interval_likelihood(units: Units, family: Family) -> Likelihood:
    """The likelihood of exits that are known by interval."""
    parts, scaled = blocks.of_groups(len(units.weights), len(units.rows)), Scaled.of(units.rows.x)
    pairs = zip(_split(units.rows, parts)[1], parts, strict=True)
    return summed([IntervalLikelihood(rows, units.weights[part], family, scaled) for rows, part in pairs])


def _hazards(
    name: str, rows: Spells, family: Family, weights: np.ndarray, parts: list[slice]
) -> list[Hazard]:
    """One hazard in each block of units."""
    if len(parts) == 1:
        return [Hazard(name, rows, family, weights, Scaled.of(rows.x))]
    ordered, pieces = _split(rows, parts)
    scaled, firsts = Scaled.of(ordered.x), accumulate(map(len, pieces), initial=0)
    triples = zip(pieces, parts, firsts, strict=False)
    return [Hazard(name, piece, family, weights[part], scaled, first) for piece, part, first in triples]


def _split(rows: Spells, parts: list[slice]) -> tuple[Spells, list[Spells]]:
    """The rows in the order of their blocks; and each block's rows, with units numbered from 0 again."""
    if len(parts) == 1:
        return rows, [rows]
    unit = rows.cluster
    if unit is None:
        return rows, [_view(rows, part) for part in parts]
    if (unit[1:] < unit[:-1]).any():
        order = unit.argsort(kind="stable")
        rows = rows.take(order, cluster=(unit := unit[order]), id=None)
    spans = [slice(*unit.searchsorted([part.start, part.stop])) for part in parts]
    pairs = zip(spans, parts, strict=True)
    return rows, [replace(_view(rows, span), cluster=unit[span] - part.start) for span, part in pairs]


def _view(rows: Spells, span: slice) -> Spells:
    arrays = {role: getattr(rows, role) for role in (*ARRAYS, "x")}
    return replace(rows, **{role: values[span] for role, values in arrays.items() if values is not None})
