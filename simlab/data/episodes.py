"""Episodes: one spell as several rows, each at risk on its own (entry, time]."""

from dataclasses import replace

import numpy as np

from simlab.data.spells import Spells


def split_at(spells: Spells, when: np.ndarray) -> Spells:
    """Split each row at its own moment `when`, if that falls strictly inside the row."""
    entry = np.zeros(len(spells)) if spells.entry is None else spells.entry
    inside = (entry < when) & (when < spells.time)
    rows = np.repeat(np.arange(len(spells)), 1 + inside)
    first = np.flatnonzero(rows[:-1] == rows[1:])
    episodes = spells.take(rows, entry=entry[rows], id=rows if spells.id is None else spells.id[rows])
    assert episodes.entry is not None
    episodes.time[first] = episodes.entry[first + 1] = when[inside]
    episodes.event[first] = False
    if episodes.cause is not None:
        episodes.cause[first] = 0
    if episodes.upper is not None:
        episodes.upper[first] = np.inf
    return episodes


def with_covariates(spells: Spells, **covariates: np.ndarray) -> Spells:
    """The spells with more covariates."""
    x = np.vstack([spells.x.T, *covariates.values()]).T
    return replace(spells, x=x, coding=replace(spells.coding, names=(*spells.names, *covariates)))


def with_treatment(spells: Spells) -> Spells:
    """Turn the role `treated_at` into the time-varying covariate `treated`, 1 for t > treated_at."""
    if spells.treated_at is None:
        return spells
    episodes = split_at(spells, spells.treated_at)
    treated = episodes.entry >= episodes.treated_at  # type: ignore[operator]
    return with_covariates(replace(episodes, treated_at=None), treated=treated)
