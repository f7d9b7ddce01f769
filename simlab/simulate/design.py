"""A design: a model, the population it acts on, and the way that spells are sampled and observed.

A sample is made in three steps, each with its module. `selection` draws the normal scores of the people who
get into the sample, `population` turns scores into lives, and `observation` turns lives into rows.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from simlab.capacity import check_capacity
from simlab.data.spells import Spells
from simlab.data.stock import Stock
from simlab.errors import InputError
from simlab.models.aft import AFT
from simlab.models.logit_hazard import LogitHazard
from simlab.models.scores import Distribution
from simlab.simulate.calibration import parts_like_frame, parts_like_spells
from simlab.simulate.censoring import CensorAt, Censoring, CensorRandomly, CensorShare
from simlab.simulate.changes import Change
from simlab.simulate.checks import check_covariates, check_parts
from simlab.simulate.covariates import snapshot
from simlab.simulate.grouping import Periods
from simlab.simulate.groups import Clusters, Repeats, whole_number
from simlab.simulate.observation import Columns, as_spells, observe, stacked
from simlab.simulate.population import Model, Population
from simlab.simulate.record import Record, Seed
from simlab.simulate.regression import CensoredRegressionDesign, CountDesign
from simlab.simulate.selection import BATCH, Selection
from simlab.simulate.truth import true_parameters


@dataclass(frozen=True, eq=False, repr=False)
class Design(Record):
    """How to draw a sample of `n` spells (with `repeats`, n people) from a model.

    - `covariates` maps names to scipy distributions or numbers. Columns, or a whole frame, are resampled
      as rows. `changes` make them vary over the spell.
    - `correlation` gives, by covariate, the correlation of its normal score with that of the frailty.
    - `entry` is the distribution of delayed entry times, and `sampling` is a `Stock`.
    - `latent` adds the frailty and the uncensored times as columns.

    >>> from scipy import stats
    >>> from simlab import MPH, Weibull
    >>> design = Design(MPH(Weibull(shape=2), beta={"x": 1.0}), n=100, covariates={"x": stats.norm()})
    >>> design.simulate(rng=1)
    Spells(100 rows, 100 exits; x)
    >>> design.truth["x"], design.truth_on("log time")["x"]
    (1.0, -0.5)
    """

    model: Model
    n: int
    covariates: Any = field(default_factory=dict)
    censoring: Censoring | None = None
    clusters: Clusters | None = None
    correlation: Mapping[str, float] = field(default_factory=dict)
    entry: Distribution = None
    sampling: Stock | None = None
    changes: Sequence[Change] = ()
    repeats: Repeats | None = None
    grouping: Periods | None = None
    latent: bool = False

    def __post_init__(self) -> None:
        object.__setattr__(self, "n", whole_number("n", self.n))
        object.__setattr__(self, "covariates", snapshot(self.covariates))
        changes = self.changes if isinstance(self.changes, Sequence) else [self.changes]
        object.__setattr__(self, "changes", tuple(changes))
        if isinstance(self.model, LogitHazard) and self.grouping is None:
            object.__setattr__(self, "grouping", Periods(edges=list(filter(np.isfinite, self.model.edges))))
        check_capacity("rows", self.n)
        check_parts(self)
        check_covariates(self)
        check_capacity("covariate values", self.n * len(self.population.covariates.names))
        if self.sampling is not None and self.sampling.window == np.inf:
            self.selection.require_finite_mean()

    @classmethod
    def from_fit(cls, fit: Any, spells: Any, **options: Any) -> Any:
        """A design that draws samples like `spells` from a parametric model fitted to them.

        Covariates are resampled, and size, censoring, entry and clusters follow the data. `options` are any
        other fields of the design, and take precedence. For censored regression and counts, pass the frame.
        """
        if not fit.converged:
            raise InputError(f"A design needs a fit that converged, and this one did not. {fit.reason}")
        regressions = {"outcome": CensoredRegressionDesign, "log mean": CountDesign}
        if fit.scale in regressions:
            return regressions[fit.scale](**parts_like_frame(fit, spells, options))
        return cls(**parts_like_spells(fit, spells, options))

    def simulate(self, rng: Seed = None) -> Spells:
        """One sample."""
        rng, size = np.random.default_rng(rng), self.population.size
        batch = size * max(1, BATCH // (8 * self.population.width * size))
        parts, rows = [], 0
        for first in range(0, self.n, batch):
            z = self.selection.draw(rng, min(batch, self.n - first), first)
            parts.append(
                observe(self, z, self._labels(first, z.shape[1]), partial(self.selection.draw_later, rng))
            )
            rows += len(parts[-1]["time"])
            check_capacity("rows", rows * self.n / (first + z.shape[1]), "Lower n.")
        return as_spells(self, stacked(parts))

    def reveal(self, rng: Seed = None) -> Spells:
        """The sample that `simulate` gives, with frailty and uncensored times as further columns."""
        return self._revealing.simulate(rng)

    def quadrature(self, nodes: int) -> Spells:
        """A sample without randomness, of about `nodes` people, that stands for the whole population."""
        z, weights = self.selection.nodes(nodes)
        labels = self._labels(0, len(weights)) | ({"weights": weights} if self.sampling else {})
        return as_spells(self, observe(self, z, labels, self.selection.later_nodes(len(weights))))

    @property
    def scale(self) -> str:
        """The scale that `truth` is on."""
        return {AFT: "log time", LogitHazard: "log odds"}.get(type(self.model), "log hazard")

    @property
    def truth(self) -> dict[str, float]:
        """The true parameters by name."""
        return self.truth_on(self.scale)

    def truth_on(self, scale: str) -> dict[str, float]:
        """The true parameters on a scale such as "log time"; none if the model has no form on it."""
        if not self.population.baselines:
            return true_parameters(self.model, self.population.covariates.names, scale)
        truth = true_parameters(self.model, self.population.covariates.names) if scale == "log hazard" else {}
        main = next(iter(getattr(self.model, "hazards", [""])))
        return {k: v for k, v in truth.items() if not k.startswith(("baseline.", f"{main}.baseline."))}

    @cached_property
    def tuned_censoring(self) -> CensorAt | CensorRandomly:
        """The censoring rule in force, with a `CensorShare` turned into times."""
        if not isinstance(self.censoring, CensorShare):
            return self.censoring or CensorAt(np.inf)
        if not self.censoring.share:
            return CensorAt(np.inf)
        z, weights = self.selection.nodes(2**15, whole_clusters=self.entry is not None)
        duration = self.population.lives(z).duration
        entry = self.selection.entry(z, duration)
        entry = np.zeros(len(weights)) if entry is None else entry
        if self.grouping is not None:  # an exit counts only if follow-up lasts until it is noticed
            origin = self.grouping.origin(entry, z[self.population.rows["visits"]][0])
            duration = self.grouping.noticed(duration, origin)
        return self.censoring.tuned(duration - entry, z[self.population.rows["censoring"]][0], weights)

    @cached_property
    def population(self) -> Population:
        """The map from scores to lives."""
        return Population(self)

    @cached_property
    def selection(self) -> Selection:
        """The sampling scheme."""
        return Selection(self.population)

    def _labels(self, first: int, people: int) -> Columns:
        """The columns that say whose rows these are, for people numbered from `first`."""
        labels = {}
        if self.repeats or self.changes:
            labels["person" if self.repeats else "id"] = np.arange(first, first + people) + 1
        if self.repeats or self.clusters:
            labels["cluster"] = np.arange(first, first + people) // self.population.size + 1
        return labels

    @cached_property
    def _revealing(self) -> Design:
        return replace(self, latent=True)
