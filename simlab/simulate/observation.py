"""From lives to the rows of a data set: what a researcher gets to see."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from simlab.capacity import check_capacity
from simlab.data.spells import Spells
from simlab.errors import InputError
from simlab.models.competing_risks import CompetingRisks
from simlab.simulate.grouping import Periods, Visits
from simlab.simulate.groups import Repeats
from simlab.simulate.inversion import Timeline
from simlab.simulate.population import Lives, hazards_of

if TYPE_CHECKING:
    from simlab.simulate.design import Design

Columns = dict[str, np.ndarray]
LaterScores = Callable[[int, np.ndarray], np.ndarray]  # for the spell after this number, of these people

MOST_SPELLS = 10_000  # for one person


def observe(design: Design, z: np.ndarray, labels: Columns, later: LaterScores) -> Columns:
    """The rows of the people with scores z. `labels` are columns to carry along, one value a person."""
    if design.repeats is None:
        return _rows(design, *_one_spell(design, z, design.population.lives(z), labels))
    return _repeated(design, design.repeats, z, labels, later)


def _repeated(
    design: Design, repeats: Repeats, z: np.ndarray, labels: Columns, later: LaterScores
) -> Columns:
    """Everyone's first spell, then the second spell of those with time left, and so on."""
    rounds, total, left = [], 0, np.full(z.shape[1], float(repeats.window))
    people = np.arange(len(left))
    shifts: Columns = {}
    for number in range(1, MOST_SPELLS + 1):
        lives = design.population.lives(z, shifts)
        spell, timeline = _one_spell(design, z, lives, labels | {"spell": np.full(len(left), number)}, left)
        rounds.append(_rows(design, spell, timeline))
        check_capacity("rows", total := total + len(rounds[-1]["time"]), "Shorten the window.")
        if number == 1:
            _check_forecast(design, repeats, spell)
        going_on = (spell["event"] == 1) & (lives.duration < left)
        if number == repeats.spells or not going_on.any():
            rows = stacked(rounds)
            order = rows["person"].argsort(kind="stable")
            return {name: values[order] for name, values in rows.items()}
        if repeats.responding:
            shifts = {repeats.responding: repeats.shift * (lives.duration[going_on] < repeats.within)}
        left, labels = (left - spell["time"])[going_on], {k: v[going_on] for k, v in labels.items()}
        kept, earlier = design.population.person_rows, z[:, going_on]
        people = people[going_on]
        z = later(number, people)
        z[kept] = earlier[kept]
    raise InputError(
        f"Someone has over {MOST_SPELLS:,} spells. Shorten the window, or set Repeats(spells=...)."
    )


def stacked(parts: list[Columns]) -> Columns:
    """Sets of rows, one below the other."""
    return parts[0] if len(parts) == 1 else {k: np.concatenate([part[k] for part in parts]) for k in parts[0]}


def as_spells(design: Design, rows: Columns) -> Spells:
    """The rows, with each column in its role."""
    if design.changes and design.repeats:
        rows["id"] = np.cumsum(
            (np.diff(rows["person"], prepend=-1) != 0) | (np.diff(rows["spell"], prepend=0) != 0)
        )
    roles: dict[str, Any] = {"time": "time", "event": "event", "sampling": design.sampling}
    roles |= {
        role: role for role in ("entry", "id", "cluster", "cause", "treated_at", "weights") if role in rows
    }
    if isinstance(design.grouping, Visits):
        roles |= {"time": None, "event": None, "lower": "lower", "upper": "upper"}
        del rows["time"]
    elif design.sampling is not None and design.sampling.observed != "both":
        roles["time"] = design.sampling.observed
        if design.sampling.observed == "elapsed":
            roles |= {"event": None, "cause": None}
    elif design.sampling is not None and not design.changes:
        roles["entry"] = "elapsed"
    return Spells.from_frame(rows, design.population.covariates.names, **roles)


def _check_forecast(design: Design, repeats: Repeats, first_spells: Columns) -> None:
    """Refuse early if the first spells show that there will be far too many."""
    until_censored = len(first_spells["event"]) / max((first_spells["event"] == 0).sum(), 1e-9)
    each = min(repeats.spells or np.inf, repeats.window / first_spells["time"].mean(), until_censored)
    check_capacity("rows", design.n * each, "Lower n, or shorten the window.")


def _one_spell(
    design: Design, z: np.ndarray, lives: Lives, labels: Columns, longest: np.ndarray | None = None
) -> tuple[Columns, Timeline]:
    """One row a person, without the covariates, and the timeline as it is seen."""
    entry, duration = design.selection.entry(z, lives.duration), lives.duration
    end = design.tuned_censoring.follow_up(z[design.population.rows["censoring"]][0])
    if entry is not None:
        end = entry + end
    if longest is not None:
        end = np.minimum(end, longest)
    if design.grouping is None:
        spell = {"time": np.minimum(duration, end), "event": duration <= end}
        seen = lives
    else:
        spell, seen = _grouped(design.grouping, lives, entry, end, z[design.population.rows["visits"]][0])
    if not spell["time"].max() < np.inf and getattr(design.sampling, "observed", "") != "elapsed":
        raise InputError(
            "Some spells never end, or outlast the largest floating-point number, and nothing censors them. "
            "Add censoring, such as CensorAt(10)."
        )
    spell["event"] = spell["event"].astype(np.int64)

    if entry is not None:
        if design.sampling is not None:
            spell |= {"elapsed": entry, "residual": spell["time"] - entry}
        if design.sampling is None or design.changes:
            spell["entry"] = entry
    spell |= _causes_and_treatment(design, spell, seen)
    if design.latent:
        spell |= _latent_columns(design, lives, end)
    return spell | labels, seen.timeline


def _causes_and_treatment(design: Design, spell: Columns, lives: Lives) -> Columns:
    if isinstance(design.model, CompetingRisks):
        names = np.array(["censored", *design.model.hazards])
        return {"cause": names[spell["event"] * (1 + np.argmin(lives.latent, axis=0))]}
    if lives.treated_at is None:
        return {}
    columns = {"treated_at": np.where(lives.treated_at < spell["time"], lives.treated_at, np.nan)}
    return columns if lives.assigned is None else columns | {"assigned": lives.assigned.astype(np.int64)}


def _grouped(
    periods: Periods, lives: Lives, entry: np.ndarray | None, end: np.ndarray, z: np.ndarray
) -> tuple[Columns, Lives]:
    """The spells in whole periods, and the lives with each change put off until it is noticed."""
    entry = np.zeros(len(z)) if entry is None else entry
    origin = periods.origin(entry, z)

    def noticed(t: np.ndarray) -> np.ndarray:
        return np.where(t <= entry, t, periods.noticed(t, origin))

    of_exit, last = np.maximum(periods.next_edge(lives.duration - origin), 1), periods.last_edge(end - origin)
    event, period = of_exit <= last, np.minimum(of_exit, last)
    time, lower = (np.maximum(origin + periods.edge(k), entry) for k in (period, period - event))
    spell = {"time": time, "event": event, "lower": lower, "upper": np.where(event, time, np.nan)}
    if not isinstance(periods, Visits):
        spell["period"] = period
    timeline = Timeline(noticed(lives.timeline.starts), lives.timeline.x)
    treated_at = None if lives.treated_at is None else noticed(lives.treated_at)
    return spell, lives._replace(timeline=timeline, treated_at=treated_at)


def _latent_columns(design: Design, lives: Lives, end: np.ndarray) -> Columns:
    columns = {"frailty": lives.frailties[0], "uncensored_time": lives.duration, "censoring_time": end}
    names = list(hazards_of(design.model))
    if len(names) > 1:
        columns |= {f"{name}.frailty": v for name, v in zip(names, lives.frailties, strict=True)}
    if len(lives.latent) > 1:
        columns |= {f"{name}.time": t for name, t in zip(names, lives.latent, strict=True)}
    if lives.treated_at is not None:
        columns["uncensored_treated_at"] = lives.treated_at
    return columns


def _rows(design: Design, spell: Columns, timeline: Timeline) -> Columns:
    """The spells with their covariates: a row for each piece of the timeline that is under observation."""
    if not design.changes:
        return spell | timeline.x
    starts = np.maximum(timeline.starts, spell.get("entry", 0.0))
    stops = np.minimum(np.vstack([timeline.starts[1:], spell["time"]]), spell["time"])
    person, piece = np.nonzero((stops > starts).T)
    rows = {name: values[person] for name, values in spell.items()}
    rows |= {name: x[piece, person] if x.ndim == 2 else x[person] for name, x in timeline.x.items()}
    goes_on = stops[piece, person] < rows["time"]
    rows |= {"entry": starts[piece, person], "time": stops[piece, person]}
    no_exit: dict[str, Any] = {"event": 0, "cause": "censored", "lower": rows["time"], "upper": np.nan}
    for name, value in no_exit.items():
        if name in rows:
            rows[name] = np.where(goes_on, value, rows[name])
    if "period" in rows and design.grouping is not None:
        rows["period"] = design.grouping.next_edge(rows["time"])
    return rows
