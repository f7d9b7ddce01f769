"""What competing risks and timing of events have in common: several hazards over joint mass points.

Each option that describes a hazard is given once for all of them, or as a mapping by the hazard's name.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from simlab.data.columns import Columns
from simlab.data.covariates import Coding, Formula
from simlab.data.spells import Spells
from simlab.errors import InputError, check_choice
from simlab.estimate.fit import Fit
from simlab.estimate.likelihood.baseline_choice import choose_family
from simlab.estimate.likelihood.blockwise import exact_likelihood
from simlab.estimate.likelihood.hazard import exit_weights
from simlab.estimate.likelihood.maximum import check_frailty, find_maximum
from simlab.estimate.likelihood.reporting import Assemble, as_fit
from simlab.estimate.likelihood.units import form_units


def by_hazard(option: Any, hazards: Sequence[str], default: Any) -> dict[str, Any]:
    """The option's value for each hazard. One that a mapping leaves out gets the default."""
    if not isinstance(option, Mapping):
        return dict.fromkeys(hazards, option)
    given = {str(name): value for name, value in option.items()}
    for name in given:
        check_choice("hazard", name, hazards)
    return {name: given.get(name, default) for name in hazards}


def with_formulas(
    spells: Spells, formulas: Mapping[str, Formula]
) -> tuple[Spells, dict[str, tuple[str, ...]]]:
    """The rows that are complete for all these formulas, with all their covariates; and each one's names."""
    if all(formula is spells.formula or formula is None for formula in formulas.values()):
        return spells, {key: () if formula is None else spells.names for key, formula in formulas.items()}
    coded = spells.using_each(formulas)
    columns = {name: x for each in coded.values() for name, x in zip(each.names, each.x.T, strict=True)}
    rows, codings = next(iter(coded.values())), tuple(each.coding for each in coded.values() if each.names)
    x = np.array(list(columns.values())).reshape(len(columns), len(rows)).T
    coding = Coding(tuple(columns), _SeveralCodings(codings) if codings else None)
    return replace(rows, x=x, coding=coding), {key: each.names for key, each in coded.items()}


@dataclass(frozen=True)
class _SeveralCodings:
    """Codes new data by each hazard's own formula. Their sum would not do: x:g has other columns beside x."""

    codings: tuple[Coding, ...]

    @property
    def variables(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(column for coding in self.codings for column in coding.columns))

    def apply(self, columns: Columns) -> np.ndarray:
        coded: dict[str, np.ndarray] = {}
        for coding in self.codings:
            coded |= zip(coding.names, coding.apply(columns).T, strict=True)
        return np.column_stack(list(coded.values()))


def select(spells: Spells, names: Sequence[str]) -> Spells:
    """The spells with only these covariates."""
    return replace(
        spells, x=spells.x.T[[spells.names.index(name) for name in names]].T, coding=Coding(tuple(names))
    )


def fit_several(
    method: str,
    spells: Spells,
    at_risk: Callable[[Spells], Mapping[str, Spells]],
    assemble: Assemble,
    *,
    baseline: Any,
    default_baseline: str,
    cuts: Any,
    frailty: str | None,
    points: int | str | None,
) -> Fit:
    """Fit the hazards whose rows `at_risk` makes from the spells."""
    check_frailty(frailty, points)
    if frailty not in (None, "points"):
        raise InputError(f"Several hazards take frailty='points', which are joint, or None; not {frailty!r}.")
    units = form_units(spells, frailty is not None, explicit=True)
    risks = at_risk(units.rows)
    baselines = by_hazard(baseline, list(risks), default_baseline)
    all_cuts = by_hazard(cuts, list(risks), None)
    if not isinstance(cuts, Mapping) and "piecewise" in baselines.values():
        all_cuts = {name: cuts if word == "piecewise" else None for name, word in baselines.items()}
    hazards = {}
    for name, rows in risks.items():
        exits = exit_weights(rows, units.weights)
        if not exits.sum() > 0:
            raise InputError(f"The hazard {name!r} cannot be estimated: no one is seen to leave by it.")
        try:
            family = choose_family(baselines[name], all_cuts[name], rows, exits)
        except InputError as error:
            raise InputError(f"Hazard {name!r}: {error}") from None
        hazards[name] = rows, family
    likelihood = exact_likelihood(hazards, units.weights)
    maximum = find_maximum(likelihood, frailty, points, units.total)
    details: dict[str, Any] = {"likelihood": method.lower()}
    details["last_exit"] = {
        name: rows.time[rows.event].max() for name, rows in risks.items() if baselines[name] == "piecewise"
    }
    shared = "" if spells.cluster is None else "shared "
    title = f"{method}, {shared}joint mass points" if frailty else f"{method}, independent hazards"
    return as_fit(title, spells, likelihood, maximum, frailty, assemble, notes=units.notes, **details)
