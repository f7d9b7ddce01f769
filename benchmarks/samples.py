"""The data that benchmarks run on. Each maker takes the numbers of rows and covariates, and gives a frame."""

import os
from functools import partial

import numpy as np
import pandas as pd
from scipy import stats

import simlab as sl


def durations(n, p, variance=0.0, group=None, extra=None):
    """Weibull spells with about 30% censoring, and the columns that `extra` makes from them."""
    rng = np.random.default_rng(n + p)
    x = rng.normal(size=(p, n))
    groups = np.arange(n) // group(n) if group else np.arange(n)
    v = rng.gamma(1 / variance, variance, n)[groups] if variance else 1.0
    time = (rng.exponential(size=n) / (v * np.exp(np.linspace(1, -0.5, p) @ x / np.sqrt(p)))) ** (1 / 1.3)
    censor = rng.uniform(0.1, 3, n)
    frame = pd.DataFrame({f"x{j + 1}": line for j, line in enumerate(x)})
    frame = frame.assign(time=np.minimum(time, censor), event=(time < censor) * 1)
    frame = frame.assign(group=groups) if group else frame
    return frame.assign(**extra(frame, rng)) if extra else frame


def plus(variance=0.0, **columns):
    """`durations`, with more columns."""
    return partial(
        durations,
        variance=variance,
        extra=lambda frame, rng: {name: f(frame, rng) for name, f in columns.items()},
    )


def names(frame):
    return [name for name in frame.columns if name.startswith("x")]


def formula(frame, left=""):
    return (f"{left} ~ " if left else "") + " + ".join(names(frame))


def spells(frame, **roles):
    return sl.Spells.from_frame(frame, formula(frame), **{"time": "time", "event": "event"} | roles)


def counts(n, p):
    frame = durations(n, p)
    rng = np.random.default_rng(1)
    return frame.assign(y=rng.poisson(rng.gamma(2, 0.5, n) * np.exp(0.5 * frame["x1"])))


def programme(n, p):
    """durmod's example, from the file that PROGRAMME names, or else drawn from a like design."""
    if "PROGRAMME" in os.environ:
        return pd.read_csv(os.environ["PROGRAMME"]).rename(
            columns={"start": "entry", "stop": "time", "job": "event"}
        )
    exit = sl.MPH(sl.Exponential(np.exp(-2)), {"x1": 1.0, "x2": -1.0})
    start = sl.MPH(sl.Exponential(np.exp(-2.5)), {"x1": 1.0, "x2": 0.5})
    model = sl.TimingOfEvents(exit, start, 0.2, sl.JointLogNormalFrailty((1, 1), 0.5))
    design = sl.Design(
        model, n, {"x1": stats.norm(), "x2": stats.norm()}, sl.CensorRandomly(stats.uniform(0, 80))
    )
    frame = design.simulate(1).to_frame().assign(entry=0.0, id=np.arange(n))
    treated = frame[frame["treated_at"] < frame["time"]]
    before, after = (
        treated.assign(time=treated["treated_at"], event=0),
        treated.assign(entry=treated["treated_at"]),
    )
    return pd.concat([frame.drop(treated.index), before, after]).sort_values(["id", "time"]).astype(float)


def design(variance, n=500):
    model = sl.MPH(sl.Weibull(shape=1.0), beta={"x": 1.0}, frailty=sl.GammaFrailty(variance))
    return sl.Design(model, n=n, covariates={"x": stats.norm()}, censoring=sl.CensorAt(5.0))


STUDY = sl.Study(design, {"variance": [0, 1]}, {"Cox": sl.fit_cox, "Weibull": sl.fit_ph, "MPH": sl.fit_mph})


ARM = plus(arm=lambda frame, rng: rng.integers(0, 2, len(frame)))
PERIODS = plus(
    event=lambda frame, _: frame["event"] * (frame["time"] <= 1.5),
    time=lambda frame, _: np.minimum(np.ceil(frame["time"] * 4) / 4, 1.5),
)
VISITS = plus(
    lower=lambda frame, _: np.where(frame["event"], np.floor(frame["time"] * 4) / 4, frame["time"]),
    upper=lambda frame, _: np.where(frame["event"], np.ceil(frame["time"] * 4) / 4, np.nan),
)
PAIRS = partial(durations, variance=1.0, group=lambda n: 2)
FRAIL = partial(durations, variance=1.0)
LATE = plus(entry=lambda frame, rng: frame["time"] * rng.uniform(0, 0.9, len(frame)))
CAUSES = plus(variance=1.0, cause=lambda frame, rng: frame["event"] * rng.integers(1, 3, len(frame)))
LOGS = plus(y=lambda frame, _: np.log(frame["time"]), censored=lambda frame, _: 1 - frame["event"])
