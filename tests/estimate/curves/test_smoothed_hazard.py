import numpy as np
import pytest
from numpy.testing import assert_allclose
from support.reference import case, ids
from support.small_spells import plain

import simlab as sl


def quantiles(n):
    """Unit-exponential durations with no sampling noise."""
    return -np.log((np.arange(n) + 0.5) / n)


@pytest.mark.parametrize("id", ids("kernel_"))
def test_reference(id):
    reference = case(id)
    curve = sl.smoothed_hazard(reference.spells(), bandwidth=reference.spec["bandwidth"])
    reference.check(
        curve.hazard(reference.spec["times"]), [row["hazard"] for row in reference.values["curve"]]
    )


def test_pitfall_1_the_hazard_is_right_at_time_zero():
    spells = plain(np.random.default_rng(1).exponential(size=20_000))
    curve = sl.smoothed_hazard(spells, bandwidth=0.4)
    assert curve.hazard(0) == pytest.approx(1, abs=3 * curve.standard_error(0))
    assert curve.standard_error(0) < 0.03
    assert sl.smoothed_hazard(spells, bandwidth=0.4, boundary=False).hazard(0) == pytest.approx(0.5, abs=0.03)


def test_a_straight_hazard_is_reproduced_from_the_first_entry_to_the_last_observation():
    time = np.sqrt(1 + quantiles(50_000))  # hazard 2t from t = 1 on
    curve = sl.smoothed_hazard(plain(np.minimum(time, 2), time < 2, entry=np.ones_like(time)), bandwidth=0.3)
    assert_allclose(curve.hazard([1, 1.1, 1.5, 1.9, 2]), [2, 2.2, 3, 3.8, 4], rtol=2e-3)
    assert np.isnan(curve.hazard([0.9, 2.1])).all()


def test_whole_months_cause_no_dip_at_the_start():
    time = np.ceil(20 * quantiles(100_000))
    curve = sl.smoothed_hazard(plain(np.minimum(time, 30), time <= 30), bandwidth=8)
    assert_allclose(curve.hazard([0, 1, 4, 15, 30]), 1 - np.exp(-1 / 20), rtol=0.02)


@pytest.mark.parametrize("bandwidth", [0.003, 0.05, 1.0])
def test_the_sliding_window_matches_the_plain_sum(bandwidth):
    rng = np.random.default_rng(2)
    time, at = np.sort(1e4 + rng.exponential(size=2000)), 1e4 + rng.uniform(0, 5, 3000)
    curve = sl.smoothed_hazard(plain(time), bandwidth=bandwidth, boundary=False)
    terms = (
        0.75 * np.maximum(1 - ((time - at[:, None]) / bandwidth) ** 2, 0) / bandwidth / np.arange(2000, 0, -1)
    )
    assert_allclose(curve(at), terms.sum(axis=1), rtol=1e-7, atol=1e-10)
    assert_allclose(curve.standard_error(at) ** 2, (terms**2).sum(axis=1), rtol=1e-7, atol=1e-10)


def test_a_window_without_exits_has_an_upper_limit():
    estimate, lower, upper = sl.smoothed_hazard(plain([1, 1.1, 9, 10]), bandwidth=1).interval(5)
    assert (estimate, lower, upper) == pytest.approx((0, 0, 1.959964**2 * 0.6 / 2))


def test_the_automatic_bandwidth_follows_the_shape_and_does_nearly_as_well_as_the_best():
    rng, at = np.random.default_rng(3), np.linspace(0, 1.5, 60)
    truth, errors = 4 * at**3 / (1 + at**4), []
    for _ in range(30):
        spells = plain(np.expm1(rng.exponential(size=1000)) ** 0.25)
        curves = [sl.smoothed_hazard(spells, bandwidth=each) for each in (None, 0.1, 0.2, 0.3, 0.4, 0.8)]
        errors.append([np.mean((curve(at) - truth) ** 2 / (1 + at**4)) for curve in curves])
    automatic, *fixed = np.mean(errors, axis=0)
    assert automatic < 1.5 * min(fixed) < min(fixed[0], fixed[-1])


def test_groups_share_one_automatic_bandwidth():
    time = quantiles(200)
    alone = sl.smoothed_hazard(plain(time)).bandwidth
    both = sl.smoothed_hazard(plain(np.append(time, 4 * time), arm=np.repeat([0, 1], 200)), by="arm")
    assert_allclose(both.bandwidth, 2 * alone)


def test_the_curve_is_listed_only_while_ten_are_at_risk():
    times = sl.smoothed_hazard(plain(np.arange(1.0, 101))).times
    assert (times[0], times[-1]) == (0, 91)


@pytest.mark.parametrize("bandwidth", [0, -1, np.nan, np.inf])
def test_a_bandwidth_must_be_positive(bandwidth):
    with pytest.raises(sl.InputError, match="bandwidth"):
        sl.smoothed_hazard(plain([1, 2]), bandwidth=bandwidth)
