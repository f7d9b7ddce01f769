import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from support.reference import case, ids
from support.small_spells import plain

import simlab as sl


@pytest.mark.parametrize("id", ids("km_"))
def test_reference(id):
    reference = case(id)
    curve = sl.kaplan_meier(reference.spells())
    rows = curve.to_frame(reference.spec["times"]).rename(columns={"at_risk": "n_risk"})
    for row, expected in zip(rows.to_dict("records"), reference.values["curve"], strict=True):
        reference.check(row, expected)
    quantiles = curve.quantiles(reference.spec["probs"]).to_dict("records")
    for row, expected in zip(quantiles, reference.values["quantiles"], strict=True):
        reference.check(row, expected)


@pytest.mark.parametrize("id", ids("textbook_"))
def test_singer_and_willett(id):
    reference = case(id)
    curve = sl.kaplan_meier(reference.spells())
    found = {
        "n": len(curve.spells),
        "events": curve.exits.sum(),
        "median_first_crossing": curve.median,
        "median_interpolated": curve.quantile(0.5, interpolate=True),
        "last_exit_time": curve.times[-1],
        "final_survival": curve.values[-1],
        "survival_at_100": curve.survival(100),
    }
    reference.check(found, {name: value for name, value in reference.values.items() if name in found})


@pytest.mark.parametrize("id", ids("na_"))
def test_nelson_aalen_reference(id):
    reference = case(id)
    spells = reference.spells()
    curve = sl.nelson_aalen(spells)
    for expected in reference.values["curve"]:
        time = expected["time"]
        found = {
            "time": time,
            "cumhaz": curve.cumulative_hazard(time),
            "se": curve.standard_error(time),
            "cumhaz_ties_split": sl.nelson_aalen(spells, ties="split")(time),
            "neg_log_km": sl.kaplan_meier(spells).cumulative_hazard(time),
        }
        reference.check(found, expected)


def test_by_hand():
    # 1 of 6 leaves at 1; 2 of 5 at 2, where a third is censored; 1 of 2 at 4.
    spells = plain([1, 2, 2, 2, 4, 5], [1, 1, 1, 0, 1, 0])
    frame = sl.kaplan_meier(spells).to_frame()
    assert frame[["time", "at_risk", "exits"]].to_numpy().tolist() == [[1, 6, 1], [2, 5, 2], [4, 2, 1]]
    assert_allclose(frame["survival"], [5 / 6, 1 / 2, 1 / 4])
    assert_allclose(frame["se"], frame["survival"] * np.sqrt(np.cumsum([1 / 30, 2 / 15, 1 / 2])))
    assert_allclose(sl.raw_hazard(spells).hazard([1, 2, 3, 4]), [1 / 6, 2 / 5, 0, 1 / 2])
    assert_allclose(sl.nelson_aalen(spells)(4), 1 / 6 + 2 / 5 + 1 / 2)
    split = sl.nelson_aalen(spells, ties="split")
    assert_allclose(
        [split(2), split.standard_error(2) ** 2], [1 / 6 + 1 / 5 + 1 / 4, 1 / 36 + 1 / 25 + 1 / 16]
    )


def test_raw_hazard_has_wilsons_limits():
    from scipy.stats import binomtest

    _, lower, upper = sl.raw_hazard(plain([1] * 3 + [2] * 7)).interval(1)
    assert_allclose([lower, upper], binomtest(3, 10).proportion_ci(method="wilson"))


def test_a_median_on_a_flat_stretch_is_its_middle():
    assert sl.kaplan_meier(plain([1, 2, 4, 8])).median == 3
    assert sl.kaplan_meier(plain([1, 2, 4, 8])).quantile(0.125, interpolate=True) == 0.5
    assert np.isnan(sl.kaplan_meier(plain([1, 2, 4], [1, 0, 0])).median)


def test_pitfall_3_an_entrant_is_not_at_risk_at_its_entry():
    curve = sl.kaplan_meier(plain([2, 3, 4], entry=[0, 0, 2]))
    assert (curve.at_risk(2), curve.survival(2)) == (2, 0.5)


def test_pitfall_5_near_equal_times_stay_apart():
    assert len(sl.kaplan_meier(plain(1e-9 * np.array([1, 1 + 1e-14, 2]))).times) == 3


@pytest.mark.parametrize("estimator", [sl.kaplan_meier, sl.nelson_aalen, sl.raw_hazard, sl.smoothed_hazard])
def test_nothing_is_known_past_the_last_observation(estimator):
    curve = estimator(plain([1, 2, 3], [1, 1, 0]))
    assert np.isfinite(curve(3))
    assert np.isnan(curve.interval([3.001, np.inf, np.nan])).all()


def test_a_curve_that_reached_zero_stays_there_whatever_the_weights():
    curve = sl.kaplan_meier(plain([1, 2, 2, 2], weights=[0.7, 0.1, 0.2, 0.3], entry=[0, 0, 1, 1.5]))
    assert_array_equal(curve.survival([2, 50]), 0)


def test_a_risk_set_that_empties_is_named():
    notes = " ".join(sl.kaplan_meier(plain([2, 6, 7], entry=[1, 4, 4])).notes)
    assert "starts at 1" in notes
    assert "Nobody is at risk from 2 to 4" in notes
    assert "Everybody at risk left at 2" in notes
    assert sl.kaplan_meier(plain([2, 6], [0, 1], entry=[0, 2])).notes == ()


@pytest.mark.parametrize("estimator", [sl.kaplan_meier, sl.nelson_aalen, sl.smoothed_hazard, sl.life_table])
def test_no_exits_are_named(estimator):
    assert "There are no exits." in str(estimator(plain([1, 2], [0, 0])))


def test_groups_keep_their_labels_and_order():
    arm = pd.Categorical(["low", "high", "low", None, "high"], ["low", "unused", "high"])
    spells = sl.Spells.from_frame(pd.DataFrame({"t": [1, 2, 3, 4, 6], "arm": arm}), time="t")
    curves = sl.kaplan_meier(spells, by="arm")
    assert curves.median.to_dict() == {"low": 2, "high": 4}
    assert curves.survival([1, 2]).to_dict("list") == {"low": [0.5, 0.5], "high": [1, 0.5]}
    assert curves.to_frame()["arm"].tolist() == ["low", "low", "high", "high"]
    assert "missing 'arm': 1 of 5" in str(curves)
    assert pickle.loads(pickle.dumps(curves))["high"].median == 4


def test_a_group_column_never_hides_a_result_column():
    frame = sl.kaplan_meier(plain([1, 2], survival=["a", "b"]), by="survival").to_frame()
    assert (frame["survival_group"].tolist(), frame["survival"].tolist()) == (["a", "b"], [0, 0])


def test_each_stratum_gets_its_curve():
    spells = plain([1, 2, 3, 4], strata=["y", "y", "z", "z"], arm=[0, 1, 0, 1])
    assert sl.kaplan_meier(spells).median.to_dict() == {"y": 1.5, "z": 3.5}
    assert sl.kaplan_meier(spells, by="strata").median.to_dict() == {"y": 1.5, "z": 3.5}
    assert sl.kaplan_meier(spells, by="arm").median.to_dict() == {
        ("0", "y"): 1,
        ("0", "z"): 3,
        ("1", "y"): 2,
        ("1", "z"): 4,
    }
    assert sl.kaplan_meier(spells, strata=None).median == 2.5


def test_the_wait_for_treatment_counts_as_untreated():
    curves = sl.kaplan_meier(plain([1, 3, 4, 5], treated_at=[np.nan, np.nan, 2, 2]), by="treated")
    assert_allclose(curves[0].survival(1), 3 / 4)
    assert_array_equal(curves[1].at_risk([1, 3]), [0, 2])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda spells: sl.kaplan_meier(spells, by="tme"), "Did you mean 'time'"),
        (lambda spells: sl.kaplan_meier(spells, by="time"), "Too many"),
        (lambda spells: sl.kaplan_meier(spells).quantile(50), "between 0 and 1"),
        (lambda spells: sl.kaplan_meier(spells).to_frame(level=95), "between 0 and 1"),
        (lambda spells: sl.kaplan_meier(spells, sampling=sl.Stock(observed="elapsed")), "whole durations"),
        (lambda spells: sl.kaplan_meier(spells, time=None, lower="time", upper="time"), "exact times"),
        (lambda spells: sl.nelson_aalen(spells, ties="split", weights="time"), "whole weights"),
        (lambda spells: sl.raw_hazard(spells, cluster="time"), "cluster=None"),
    ],
)
def test_mistakes_are_named(call, message):
    with pytest.raises(sl.InputError, match=message):
        call(plain(np.arange(1, 2000) / 2))
