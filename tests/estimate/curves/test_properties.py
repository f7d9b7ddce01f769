"""What must not matter to any curve or test, and cluster-robust errors against their definition."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from support.small_spells import awkward_frame, awkward_spells, plain, split_in_two

import simlab as sl

TIMES = np.array([0.25, 1, 2, 3.25, 6])
CURVES = {
    "kaplan_meier": lambda spells, unit: sl.kaplan_meier(spells),
    "nelson_aalen": lambda spells, unit: sl.nelson_aalen(spells),
    "incidence": lambda spells, unit: sl.cumulative_incidence(spells)[2],
    "smoothed_hazard": lambda spells, unit: sl.smoothed_hazard(spells, bandwidth=2.2 * unit),
}


def numbers(name, frame, unit=1.0, **roles):
    """A result as numbers that have no unit."""
    spells = awkward_spells(frame.assign(time=frame["time"] * unit, entry=frame["entry"] * unit), **roles)
    if name in CURVES:
        rate = unit if name == "smoothed_hazard" else 1
        return np.multiply(CURVES[name](spells, unit).interval(TIMES * unit), rate)
    if name == "bandwidth":
        return sl.smoothed_hazard(spells).bandwidth / unit
    if name in ("actuarial", "discrete"):
        table = sl.life_table(spells, width=2 * unit, method=name).to_frame()
        return table[["at_start", "exits", "survival", "se"]].to_numpy()
    return sl.logrank_test(spells, by="group", strata="stratum", weighting=name).statistic


EVERYTHING = [
    *CURVES,
    "bandwidth",
    "actuarial",
    "discrete",
    "logrank",
    "gehan",
    "peto",
    "peto-prentice",
    (1, 1),
]


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("name", EVERYTHING, ids=str)
def test_order_unit_episodes_and_repeated_rows_change_nothing(name, seed):
    frame = awkward_frame(seed)
    expected = numbers(name, frame)
    assert np.isfinite(expected).any()
    assert_allclose(numbers(name, frame.sample(frac=1, random_state=seed)), expected, rtol=1e-9)
    for unit in (2.0**-30, 2.0**30):
        assert_allclose(numbers(name, frame, unit), expected, rtol=1e-9)
    assert_allclose(numbers(name, split_in_two(split_in_two(frame, 2.0), 2.75)), expected, rtol=1e-9)
    repeated = frame.loc[frame.index.repeat(frame["weight"])]
    assert_allclose(numbers(name, repeated, weights=None), expected, rtol=1e-9)


@pytest.mark.parametrize("name", CURVES)
def test_clustered_errors_are_the_infinitesimal_jackknife(name):
    """The sum of squares of the estimate's derivatives with respect to each cluster's weight."""
    frame = split_in_two(awkward_frame(5), 2.0)

    def estimate(family, factor):
        weight = frame["weight"] * np.where(frame["family"] == family, factor, 1)
        return CURVES[name](awkward_spells(frame.assign(weight=weight)), 1)(TIMES)

    slopes = [(estimate(each, 1 + 1e-5) - estimate(each, 1 - 1e-5)) / 2e-5 for each in set(frame["family"])]
    clustered = CURVES[name](awkward_spells(frame, cluster="family"), 1)
    expected = np.linalg.norm(slopes, axis=0)
    assert_allclose(clustered.standard_error(TIMES), expected, rtol=1e-6, atol=1e-9, equal_nan=False)


def test_copies_in_one_cluster_add_no_precision():
    time = np.arange(1.0, 21)
    twice = plain(np.repeat(time, 2), cluster=np.repeat(time, 2))
    assert_allclose(sl.kaplan_meier(twice).standard_error(7), sl.kaplan_meier(plain(time)).standard_error(7))


def test_one_cluster_gives_no_errors():
    curve = sl.kaplan_meier(plain([1, 2, 3], cluster=[1, 1, 1]))
    assert np.isnan(curve.standard_error(1))
    assert "One cluster" in str(curve)


@pytest.mark.parametrize("reps", [200, pytest.param(4000, marks=pytest.mark.validate)])
@pytest.mark.parametrize("size", [1, 5])
def test_intervals_cover_and_the_logrank_test_holds_its_size(reps, size):
    """Two unit-exponential risks, with late entry, and a normal score shared in each cluster."""
    from scipy.special import ndtr

    rng, n, hits = np.random.default_rng(size), 600, []
    truths = {
        "kaplan_meier": np.exp(-1),
        "nelson_aalen": 1,
        "incidence": (1 - np.exp(-1)) / 2,
        "smoothed_hazard": 2,
    }
    for _ in range(reps):
        cluster = np.arange(n) // size
        time = -np.log(ndtr(0.8 * rng.normal(size=n)[cluster] + 0.6 * rng.normal(size=n))) / 2
        entry, end = rng.uniform(0, 0.5, n) * (rng.random(n) < 0.3), rng.uniform(0.5, 3, n)
        columns = {
            "time": np.minimum(time, end),
            "entry": entry,
            "cause": rng.integers(1, 3, n) * (time <= end),
        }
        columns |= {"arm": cluster % 2} | ({"cluster": cluster} if size > 1 else {})
        spells = plain(**{name: values[time > entry] for name, values in columns.items()})
        limits = {name: CURVES[name](spells, 0.15).interval(0.5) for name in truths}
        covered = [limits[name][1] <= truth <= limits[name][2] for name, truth in truths.items()]
        hits.append([*covered, sl.logrank_test(spells, by="arm").p_value > 0.05])
    assert_allclose(np.mean(hits, axis=0), 0.95, atol=3.5 * np.sqrt(0.95 * 0.05 / reps))
