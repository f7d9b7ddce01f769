"""Row order, units, episodes and weights change nothing that they should not."""

from functools import partial

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import simlab as sl

CUTS = np.array([0.5, 1.0])
SMOOTH = ("exponential", "weibull", "gompertz", "loglogistic", "lognormal")

# Each takes the spells and the unit of time.
ESTIMATORS = {word: lambda spells, unit, word=word: sl.fit_ph(spells, word) for word in SMOOTH} | {
    "piecewise": lambda spells, unit: sl.fit_ph(spells, "piecewise", cuts=CUTS * unit),
    "robust": lambda spells, unit: sl.fit_ph(spells, cluster="cluster"),
    "gamma": lambda spells, unit: sl.fit_mph(spells),
    "shared gamma": lambda spells, unit: sl.fit_mph(spells, cluster="cluster"),
    "shared log-normal": lambda spells, unit: sl.fit_mph(spells, frailty="lognormal", cluster="cluster"),
    "points": lambda spells, unit: sl.fit_mph(spells, frailty="points", points=2),
    "cloglog": lambda spells, unit: sl.fit_grouped(spells, width=0.5 * unit),
    "cloglog gamma": lambda spells, unit: sl.fit_grouped(
        spells, "weibull", "gamma", width=0.5 * unit, cluster="cluster"
    ),
    "logit": lambda spells, unit: sl.fit_grouped(spells, width=0.5 * unit, link="logit"),
    "competing risks": lambda spells, unit: sl.fit_competing_risks(
        spells, "exponential", points=2, cause="cause", event=None
    ),
    "timing of events": lambda spells, unit: sl.fit_timing_of_events(
        spells, points=2, treated_at="treated_at"
    ),
}


def make_frame(seed):
    rng = np.random.default_rng(seed)
    model = sl.MPH(sl.Weibull(shape=1.5), {"x": 0.8}, sl.MassPoints([0.2, 1.8], [0.5, 0.5]))
    design = sl.Design(
        model, 600, {"x": stats.norm()}, sl.CensorAt(2.0), sl.Clusters(3), entry=stats.uniform(0, 0.2)
    )
    frame = design.simulate(seed).to_frame()
    return frame.assign(
        id=frame.index, cause=frame["event"] * rng.integers(1, 3, 600), treated_at=rng.exponential(1, 600)
    )


def summary(name, frame, unit=1.0, **roles):
    spells = sl.Spells.from_frame(frame, "x", time="time", event="event", entry="entry", **roles)
    fit = ESTIMATORS[name](spells, unit)
    assert fit.converged, fit.reason
    return fit.to_frame()[["estimate", "se"]].filter(regex="x$|treated|shape|frailty", axis=0)


# Newton's method stops within 1e-6 of the maximum in standardised parameters.
assert_same = partial(pd.testing.assert_frame_equal, rtol=2e-5, atol=1e-7)


@pytest.fixture(scope="module", params=[1, 2])
def frame(request):
    return make_frame(request.param)


@pytest.mark.parametrize("name", ESTIMATORS)
def test_row_order_time_unit_and_covariate_origin(frame, name):
    expected = summary(name, frame)
    assert_same(summary(name, frame.sample(frac=1, random_state=1)), expected)
    for unit in (1e-9, 1e9):
        assert_same(
            summary(
                name, frame.assign(**{t: frame[t] * unit for t in ("time", "entry", "treated_at")}), unit
            ),
            expected,
        )
    moved = summary(name, frame.assign(x=1e5 * frame["x"] + 1e9))
    moved.loc[moved.index.str.endswith("x")] *= 1e5
    assert_same(moved, expected)


@pytest.mark.parametrize("name", ESTIMATORS)
def test_splitting_into_episodes(frame, name):
    middle = frame["entry"] + (frame["time"] - frame["entry"]) * np.random.default_rng(1).uniform(
        0.1, 0.9, len(frame)
    )
    episodes = pd.concat([frame.assign(entry=middle), frame.assign(time=middle, event=False, cause=0)])
    assert_same(summary(name, episodes.astype({"event": int}), id="id"), summary(name, frame))


@pytest.mark.parametrize("name", ESTIMATORS)
def test_weights_are_repeated_rows(frame, name):
    weights = np.random.default_rng(1).integers(1, 4, len(frame))
    assert_same(
        summary(name, frame.assign(w=weights), weights="w"),
        summary(name, frame.loc[frame.index.repeat(weights)]),
    )


@pytest.mark.parametrize("kind", ["both", "elapsed", "residual"])
def test_stock_likelihoods(kind):
    model = sl.MPH(sl.Weibull(shape=2), {"x": 0.8})
    frame = (
        sl.Design(model, 200, {"x": stats.norm()}, sl.CensorAt(1.0), sampling=sl.Stock())
        .simulate(1)
        .to_frame()
    )

    def fit(frame, **roles):
        spells = sl.Spells.from_frame(
            frame, "x", time="time", event="event", entry="elapsed", sampling=sl.Stock(), **roles
        )
        return sl.fit_ph(spells, likelihood=kind).to_frame().loc[["x", "baseline.shape"], ["estimate", "se"]]

    weights = np.random.default_rng(1).integers(1, 4, len(frame))
    moved = frame.assign(time=frame["time"] * 1e9, elapsed=frame["elapsed"] * 1e9, x=frame["x"] + 2000)
    assert_same(fit(moved[::-1]), fit(frame))
    assert_same(fit(frame.assign(w=weights), weights="w"), fit(frame.loc[frame.index.repeat(weights)]))
