"""Small random spells with everything that a risk set has to get right."""

import numpy as np
import pandas as pd

import simlab as sl


def awkward_frame(seed, n=90):
    """Tied times, late entries that tie with exits, weights, groups, strata, causes and clusters."""
    rng = np.random.default_rng(seed)
    entry = rng.integers(0, 6, n) * (rng.random(n) < 0.4)
    cause = rng.choice(3, n, p=[0.3, 0.4, 0.3])
    return pd.DataFrame(
        {
            "entry": entry / 2,
            "time": (entry + rng.geometric(0.12, n)) / 2,
            "cause": cause,
            "event": cause > 0,
            "weight": rng.integers(1, 4, n),
            "group": rng.choice(["a", "b", "c"], n),
            "stratum": rng.integers(0, 2, n),
            "family": rng.integers(0, 25, n),
        }
    )


def awkward_spells(frame, **roles):
    return sl.Spells.from_frame(
        frame, **{"time": "time", "entry": "entry", "cause": "cause", "weights": "weight"} | roles
    )


def split_in_two(frame, when):
    """The rows that span `when`, as two episodes each."""
    spans = frame[(frame["entry"] < when) & (when < frame["time"])]
    before = spans.assign(time=when, cause=0, event=False)
    return pd.concat([frame.drop(spans.index), before, spans.assign(entry=when)], ignore_index=True)


def plain(time, event=None, **columns):
    """Spells from lists. A column that is named after a role plays it."""
    frame = {"time": time, **({} if event is None else {"event": event}), **columns}
    roles = ("time", "event", "entry", "weights", "cause", "strata", "cluster", "id", "treated_at")
    return sl.Spells.from_frame(frame, **{role: role for role in roles if role in frame})
