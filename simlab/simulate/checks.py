"""What a design refuses: parts of the wrong kind, names that do not match, and meaningless combinations."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING

import numpy as np

from simlab.data.stock import Stock
from simlab.errors import InputError, check_choice
from simlab.models.joint_frailty import check_joint
from simlab.models.scores import check_distribution
from simlab.models.treatment import TimingOfEvents
from simlab.simulate.censoring import Censoring, CensorShare
from simlab.simulate.changes import Change, Foresight
from simlab.simulate.grouping import Periods
from simlab.simulate.groups import Clusters, Repeats
from simlab.simulate.population import Model, NotProportional, coefficients_of, hazards_of

if TYPE_CHECKING:
    from simlab.simulate.design import Design

PARTS = {
    "model": (Model, "MPH(Weibull(), beta={'x': 1})"),
    "censoring": (Censoring | None, "CensorAt(5)"),
    "clusters": (Clusters | None, "Clusters(size=4)"),
    "correlation": (Mapping, "{'x': 0.5}"),
    "sampling": (Stock | None, "Stock()"),
    "repeats": (Repeats | None, "Repeats(spells=2)"),
    "grouping": (Periods | None, "Periods(width=1)"),
}
COLUMNS = (
    "time", "event", "entry", "id", "cluster", "person", "spell", "cause", "treated_at", "assigned",
    "weights", "elapsed", "residual", "period", "lower", "upper", "frailty", "uncensored_time",
    "censoring_time",
)  # fmt: skip


def check_parts(design: Design) -> None:
    """Refuse parts of the wrong kind, and those that cannot go together."""
    for name, (kind, example) in PARTS.items():
        if not isinstance(getattr(design, name), kind):
            raise InputError(f"{name} must be something like {example}, not {getattr(design, name)!r}.")
    if not all(isinstance(change, Change) for change in design.changes):
        raise InputError("Each of the changes must be a Jump, Steps, RandomWalk or Foresight.")
    for hazard in hazards_of(design.model).values():
        check_joint(None, [hazard])
    if design.entry is not None:
        check_distribution("The entry time", design.entry, lowest=0)
    if design.clusters and design.n % design.clusters.size:
        raise InputError(f"n = {design.n} does not make whole clusters of {design.clusters.size}.")
    for clash, reason in _clashes(design):
        if clash:
            raise InputError(reason)


def check_covariates(design: Design) -> None:
    """Refuse a reference to a covariate that the design does not draw, or cannot use in that way."""
    source, model = design.population.covariates, design.model
    effects = coefficients_of(model)
    for coefficients in effects:
        check_coefficients(coefficients, source.names)
    check_own_names(source.names, (*COLUMNS, "treated") if isinstance(model, TimingOfEvents) else COLUMNS)
    if design.repeats and design.repeats.responding:
        check_choice("covariate", design.repeats.responding, source.names)
    for change in design.changes:
        for name in change.names:
            check_choice("covariate", name, source.names)
        if isinstance(change, Foresight) and any(beta.get(change.name) for beta in effects):
            raise InputError(
                f"{change.name!r} foresees the exit, so it cannot also cause it. Drop its coefficient."
            )
    for name, rho in design.correlation.items():
        if not -1 <= rho <= 1:
            raise InputError(f"The correlation of {name!r} with the frailty must lie in [-1, 1], not {rho}.")
        if design.clusters and not design.clusters.shared_frailty and name in design.clusters.covariates:
            raise InputError(
                f"{name!r} is constant in a cluster, so it can only correlate with a shared frailty."
            )


def check_coefficients(beta: dict[str, float] | object, covariates: Iterable[str]) -> None:
    """Refuse a coefficient that is not finite, or whose covariate is not drawn."""
    if not hasattr(beta, "items"):
        raise InputError(f"Coefficients are given by name, as in beta={{'x': 1.0}}, not {beta!r}.")
    for name, value in beta.items():
        if name not in covariates:
            raise InputError(
                f"{name!r} has a coefficient but is not among the covariates {list(covariates)}. "
                f"Say how to draw it, as in covariates={{{name!r}: stats.norm()}}."
            )
        if not np.isfinite(value):
            raise InputError(f"The coefficient of {name!r} must be finite, not {value}.")


def check_own_names(covariates: Iterable[str], columns: Iterable[str]) -> None:
    """Refuse a covariate that has the name of another column of the sample."""
    for name in set(covariates) & set(columns):
        raise InputError(f"A simulated sample has its own column {name!r}. Give that covariate another name.")


def _clashes(design: Design) -> list[tuple[object, str]]:
    stock, repeats, late = design.sampling, design.repeats, design.entry is not None
    one_sided = stock and stock.observed != "both"
    return [
        (stock and late, "A stock sample enters on the sampling date, so it cannot also have entry=."),
        (
            stock and design.clusters,
            "A stock catches spells one by one, not clusters. For clusters use entry=.",
        ),
        (stock and design.grouping, "A stock's sampling date is not on the edges of grouping=. Use entry=."),
        (
            one_sided and (design.changes or isinstance(design.model, TimingOfEvents)),
            "Changes and treatment are dated from the spell's start, so they need Stock(observed='both').",
        ),
        (
            repeats and (stock or late),
            "Repeated spells are seen from the start of the first, so they cannot have entry= or sampling=.",
        ),
        (repeats and design.grouping, "Repeated spells start at exact exits, which grouping= would hide."),
        (
            repeats and isinstance(design.censoring, CensorShare),
            "Censoring changes the number of repeated spells. Replace CensorShare by CensorAt.",
        ),
        (
            isinstance(design.model, NotProportional)
            and any(not isinstance(c, Foresight) for c in design.changes),
            "AFT and logit models are drawn for whole spells, so cannot have changes. Use an MPH model.",
        ),
        (
            isinstance(design.model, NotProportional) and design.clusters and design.clusters.baselines,
            "AFT and logit models have no baseline for clusters to replace. Use an MPH model.",
        ),
    ]
