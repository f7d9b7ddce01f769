"""How simlab and the Python peers are called in a race. R's side is in peers.R."""

from functools import partial
from importlib import import_module as load

import numpy as np

import simlab as sl
from benchmarks.race import Python
from benchmarks.samples import formula, names, spells


def slopes(fit):
    return fit.estimates[: len(fit.covariates)]


def prepared(fit, answer=slopes, **roles):
    return Python("simlab", fit, answer, partial(spells, **roles))


def from_frame(fit, answer=slopes, **roles):
    return Python("simlab", lambda frame: fit(spells(frame, **roles)), answer)


def plain(estimator, answer, **roles):
    roles = {"time": "time", "event": "event"} | roles
    return Python("simlab", lambda frame: estimator(sl.Spells.from_frame(frame, **roles)), answer)


def rust(function, answer, right=None, left="Surv(time, event)", **options):
    def call(frame):
        return getattr(load("survival"), function)(
            f"{left} ~ {right or formula(frame)}", data=frame, **options
        )

    return Python("survival", call, answer)


def rust_slopes(fit):
    return load("survival").coef(fit)[1:]


def lifelines(fitter, answer):
    def call(frame):
        return getattr(load("lifelines"), fitter)().fit(frame, "time", "event")

    return Python("lifelines", call, answer, most_rows=5_000)


def surpyval(model, answer, most_rows=5_000, **options):
    def call(frame):
        arrays = {
            "x": frame["time"].to_numpy(),
            "Z": frame[names(frame)].to_numpy(),
            "c": 1 - frame["event"].to_numpy(),
        }
        return getattr(load("surpyval"), model).fit(**arrays, **{key: f(frame) for key, f in options.items()})

    return Python("surpyval", call, answer, most_rows=most_rows)


def statsmodels(model, **options):
    def call(frame):
        api = load("statsmodels.api")
        x = np.column_stack([frame[names(frame)].to_numpy(), np.ones(len(frame))])
        return getattr(api, model)(frame["y"].to_numpy(), x).fit(**options).params[: x.shape[1] - 1]

    return Python("statsmodels", call, np.asarray)


def last_before_one(values):
    return lambda fit: np.asarray(getattr(fit, values))[np.searchsorted(fit.time, 1, side="right") - 1]


def within(gap):
    """For answers from different random samples, or different approximations."""
    return lambda ours, theirs: np.allclose(ours, theirs, rtol=0, atol=gap)
