import pickle
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import simlab as sl
from simlab.data.observations import observations


def frame(**changes):
    columns = {"t": [2.0, 5, 3, 4], "d": [1, 0, 1, 1], "x": [0.5, 1, 2, 4], "g": ["b", "a", "b", "a"]}
    return pd.DataFrame(columns | changes)


def spells(data=None, formula="x", **roles):
    return sl.Spells.from_frame(
        frame() if data is None else data, formula, **{"time": "t", "event": "d"} | roles
    )


def refused(message, *arguments, **roles):
    with pytest.raises(sl.InputError, match=message):
        spells(*arguments, **roles)


@pytest.mark.parametrize("gap", [False, True])
@pytest.mark.parametrize("formula", ["x + d", "x + g", None])
@pytest.mark.parametrize("as_mapping", [False, True])
def test_arrays_have_one_type_and_layout(gap, formula, as_mapping):
    data = frame(
        t=np.array([2, 5, 3, 4], "i1"), w=np.array([1, 2, 1, 1], "f4"), k=np.array([3, 1, 2, 9], "u2")
    )
    data = data.assign(e=[0, 0, np.nan if gap else 0, 1])[::-1]
    data = {name: values.to_numpy() for name, values in data.items()} if as_mapping else data
    made = spells(data, formula, weights="w", id="k", strata="g", entry="e", cause="d")
    types = dict.fromkeys(["time", "entry", "weights"], "f8") | dict.fromkeys(["id", "strata", "cause"], "i8")
    for each in made, made.take(np.array([2, 0])):
        for array, dtype in [
            (each.x.T, "f8"),
            (each.event, "?"),
            *((getattr(each, k), types[k]) for k in types),
        ]:
            assert (array.dtype, array.flags.c_contiguous, array.flags.writeable) == (dtype, True, True)
        assert sorted(each.id) == list(range(len(each)))


def test_missing_values_are_counted_by_column():
    data = pd.DataFrame(
        {
            "t": pd.array([None, 1, 2, 3, 4, 5, 6, 7], dtype="Int64"),
            "d": pd.array([True, None, True, False, True, True, False, True], dtype="boolean"),
            "x": pd.array([None, 1, None, 3, 4, 5, 6, 7], dtype="Float64"),
            "g": pd.array(["a", "a", "a", None, " ", "c", "d", "c"], dtype="string"),
            "unused": np.nan,
        }
    )
    made = spells(data, strata="g")
    assert made.notes == ("5 of 8 rows left out for missing values (t: 1, d: 1, g: 2, x: 2).",)
    assert (made.time.tolist(), made.event.tolist()) == ([5, 6, 7], [True, False, True])
    assert (made.strata.tolist(), made.labels("strata")) == ([0, 1, 0], ("c", "d"))


@pytest.mark.parametrize(
    "labels",
    [
        ["a", None, "b", "a"],
        ["a", np.nan, "b", "a"],
        [1, np.nan, 2, 1],
        pd.Categorical(["a", None, "b", "a"]),
    ],
)
def test_a_missing_group_label_is_not_a_group(labels):
    assert spells(frame().to_dict("list") | {"g": labels}, cluster="g").cluster.tolist() == [0, 1, 0]


def test_large_ids_stay_apart():
    assert spells(frame(g=2**60 + np.arange(4)), cluster="g").cluster.tolist() == [0, 1, 2, 3]


def test_rows_of_zero_length_or_weight_are_left_out_and_counted():
    made = spells(frame(t=[0, 5, 3, 4], w=[1, 1, 0, 2]), weights="w")
    assert made.time.tolist() == [5, 4]
    assert "1 of 4 rows left out for zero weight" in made.notes[0]
    assert "zero length" in made.notes[1]
    assert "exits among them: 1" in made.notes[1]
    assert len(spells(frame(e=[2, 0, 0, 0]), entry="e")) == 3


@pytest.mark.parametrize(
    ("changes", "roles", "message"),
    [
        ({"t": [1, -2, 3, 4]}, {}, r"'t' holds a negative time in row 2 \(index 1\): -2"),
        ({"t": [1, 2, np.inf, 4]}, {}, "'t' is infinite in row 3"),
        ({"t": [1, "long", 3, 4]}, {}, "'t' must hold numbers, and holds a word in row 2.*'long'"),
        ({"t": pd.to_datetime(["2020-01-01"] * 4)}, {}, "start= and end="),
        ({"t": pd.to_timedelta([1, 2, 3, 4], "D")}, {}, "time spans"),
        ({"t": [np.nan] * 4}, {}, r"No row is left.*t: 4"),
        ({"x": [1, 2, 3, -np.inf]}, {}, "'x' is infinite in row 4"),
        ({"e": [0, -1, 0, 0]}, {"entry": "e"}, "'e' holds a negative time in row 2"),
        ({"w": [1, -1, 1, 1]}, {"weights": "w"}, "negative weight in row 2"),
        ({"s": [1, -1, 1, 1]}, {"treated_at": "s"}, "Treatment starts before.*row 2"),
        ({"d": [1, None, 1, None]}, {}, "only 1 and empty cells.*censored_value"),
        ({}, {"time": "tt"}, "no column 'tt'. Did you mean 't'"),
        ({}, {"clustr": "g"}, "Did you mean 'cluster'"),
        ({}, {"time": [1, 2, 3, 4]}, "given by its name"),
        ({}, {"time": None}, "Give the duration in one way"),
        ({}, {"lower": "t", "upper": "t"}, "Give the duration in one way"),
        ({}, {"censored": "d"}, "not both"),
        ({}, {"unit": "weeks"}, "unit= applies only together with start="),
        ({}, {"exit": 1}, "exit= applies only together with cause="),
        ({}, {"sampling": "stock"}, "takes Stock"),
        ({}, {"sampling": sl.Stock()}, "needs the elapsed one as entry="),
    ],
)
def test_mistakes_are_named(changes, roles, message):
    refused(message, frame(**changes), **roles)


def test_what_is_not_a_table_is_refused():
    refused("call read_table first", "recid")
    refused("no rows", frame()[:0])
    refused("differ in length", {"t": [1, 2], "d": [1], "x": [1, 2]})
    refused("Several columns are called 'x'", pd.concat([frame(), frame()["x"]], axis=1))
    assert len(spells(pd.concat([frame(), frame()["g"]], axis=1))) == 4


def test_names_match_in_another_case_unless_that_is_ambiguous():
    made = spells(frame().rename(columns={"t": " T", "x": "X "}))
    assert (made.names, made.x[:, 0].tolist()) == (("x",), [0.5, 1, 2, 4])
    refused("Several columns", frame(Age=1, AGE=2), "age")


def test_pitfall_4_time_before_entry():
    refused(r"row 3.*exit time, not a length", frame(e=[0, 0, 5, 0]), entry="e")


def test_pitfall_14_a_spare_id_column_is_never_a_covariate():
    assert spells(frame(id=[1, 2, 3, 4]), None).x.shape == (4, 0)
    refused("Cannot use the formula", frame(id=[1, 2, 3, 4]), ".")


@pytest.mark.parametrize(
    "status", [[2, 1, 2, 2], [2, 0, 1, 2], ["dead", "alive", "dead", "dead"], [0.5, 1, 0, 1]]
)
def test_pitfall_15_an_unclear_event_coding_is_not_guessed(status):
    refused("State the coding: event_value=", frame(d=status))


@pytest.mark.parametrize(
    ("status", "roles"),
    [
        (["Yes", " no", "YES", "y"], {}),
        (["TRUE", "FALSE", "true", "1"], {}),
        ([2, 1, 2, 2], {"event_value": 2}),
        ([2.0, 1, 2, 2], {"censored_value": "1"}),
        ([2, 0, 1, 2], {"event_value": [1, 2]}),
        (["dead", "alive", "Dead", "dead"], {"event_value": "dead", "censored_value": "alive"}),
        ([1, None, 1, 1], {"censored_value": ""}),
        ([0, 1, 0, 0], {"event": None, "censored": "d"}),
        ([1, 2, 1, 1], {"event": None, "censored": "d", "censored_value": 2}),
    ],
)
def test_event_codings(status, roles):
    assert spells(frame(d=status), **roles).event.tolist() == [True, False, True, True]


def test_a_stated_coding_must_fit_the_column():
    refused("Did you mean 'dead'", frame(d=["dead", "alive", "dead", "dead"]), event_value="daed")
    refused("not clear in row 3", frame(d=[2, 1, 9, 2]), event_value=2, censored_value=1)
    refused("both meanings", event_value=1, censored_value=1)


def test_causes():
    made = spells(frame(c=["job", "censored", "school", "job"]), event=None, cause="c")
    assert (made.cause.tolist(), made.causes) == ([1, 0, 2, 1], ("job", "school"))
    assert made.using(exit="job").event.tolist() == [True, False, False, True]
    assert made.using(exit="job").using(exit="school").event.tolist() == [False, False, True, False]
    pooled = made.using(cause=None)
    assert (pooled.cause, pooled.event.tolist()) == (None, [True, False, True, True])
    with pytest.raises(sl.InputError, match="Did you mean 'school'"):
        made.using(exit="scool")


def test_an_event_column_overrules_the_cause():
    for label in (None, "still looking", "job"):
        made = spells(frame(c=["job", label, "school", "job"]), cause="c")
        assert (made.cause.tolist(), made.causes, made.notes) == ([1, 0, 2, 1], ("job", "school"), ())
    refused("no cause for the exit in row 3", frame(c=[1, 0, 0, 2]), cause="c")


def test_an_empty_cause_is_not_guessed_to_be_censored():
    data = frame(c=[1, None, 2, 1])
    refused("'c' is empty in row 2.*censored_value", data, event=None, cause="c")
    assert spells(data, event=None, cause="c", censored_value="").cause.tolist() == [1, 0, 2, 1]


def test_interval_bounds():
    data = {"low": [None, 2, 3, 4, None, 0], "high": [5, None, 3, 6, None, None], "e": [1, 0, 0, 0, 0, 0]}
    made = sl.Spells.from_frame(data, lower="low", upper="high", entry="e")
    assert (made.time.tolist(), made.upper.tolist()) == ([1, 2, 3, 4], [5, np.inf, 3, 6])
    assert made.event.tolist() == [True, False, True, True]
    with pytest.raises(sl.InputError, match="too early in row 1"):
        sl.Spells.from_frame({"low": [3], "high": [2]}, lower="low", upper="high")


@pytest.mark.parametrize("order", [[0, 1, 2, 3], [3, 1, 0, 2]])
@pytest.mark.parametrize(
    ("changes", "roles", "message"),
    [
        ({"e": [0, 1, 0, 3]}, {}, r"overlap within one 'k' in row . \(index 1\)"),
        ({}, {"entry": None}, "overlap.*cluster="),
        ({"d": [1, 0, 0, 1]}, {}, r"before the last episode.*index 0"),
        ({"v": [1, 1, 2, 3]}, {"weights": "v"}, r"'v' varies within one 'k'.*index 3"),
        ({"v": [1, 1, 2, 3]}, {"cluster": "v"}, "one value of cluster"),
        ({"v": [1, 1, None, 3]}, {"treated_at": "v"}, "one value of treated_at"),
    ],
)
def test_episodes_must_fit_together(order, changes, roles, message):
    data, ties = frame(k=[7, 7, 8, 8], e=[0, 2, 0, 3], d=[0, 1, 0, 1]), {"id": "k", "entry": "e"}
    assert spells(data.iloc[order], **ties).exits == 2
    refused(message, data.assign(**changes).iloc[order], **ties | roles)


def test_episodes_are_named_by_their_row_after_others_were_left_out():
    refused("overlap within one 'k' in row 3", frame(k=[None, 7, 7, 8], d=[1, 0, 1, 1]), id="k")


def test_no_exits_and_a_single_row_are_named():
    with pytest.raises(sl.InputError, match="fit_cox needs at least one exit"):
        spells(frame(d=0)).require_exits("fit_cox")
    with pytest.raises(sl.InputError, match="single row"):
        spells(frame()[:1]).require_exits("fit_cox")


@pytest.mark.parametrize("as_mapping", [False, True])
def test_later_changes_to_the_table_do_not_reach_the_spells(as_mapping):
    data, names = frame(z=[1.0, 2, 3, 4]), ["x"]
    data = {name: values.to_numpy(copy=True) for name, values in data.items()} if as_mapping else data
    made = spells(data, names)
    names.append("z")
    for name in ("t", "x", "z"):
        if as_mapping:
            data[name] *= 9
        else:
            data.loc[0, name] *= 9
    table = made.to_frame()
    table.loc[0, "z"] = 7
    again = made.using(formula="x + z")
    assert (made.time[0], made.x[0].tolist(), again.time[0], again.x[0].tolist()) == (2, [0.5], 2, [0.5, 1])
    assert made.using(strata="g").names == ("x",)


def test_using_equals_reading_afresh():
    made = spells(frame(z=[1, None, 3, 4], h=["a", "a", None, "b"]), "x + z", strata="h")
    assert len(made) == 2
    assert (len(made.using(formula="x")), len(made.using(strata=None))) == (3, 3)
    assert made.using(formula="x", strata=None).notes == ()
    assert made.using(event=None, censored="d").event.tolist() == [False, False]
    assert made.using(strata="h", cluster=None) is made
    with pytest.raises(sl.InputError, match="Did you mean 'strata'"):
        made.using(stata=None)


def test_using_each_keeps_the_rows_that_all_formulas_have():
    made = spells(frame(a=[None, 1, 2, 3], b=[1, None, 5, 6]), None).using_each({"one": "a", "two": "b + g"})
    assert made["one"].x.tolist() == [[2], [3]]
    assert made["two"].x.tolist() == [[5, 1], [6, 0]]
    assert made["one"].notes == made["two"].notes


def test_using_keeps_what_was_selected_or_replaced():
    taken = spells(strata="g").take(np.array([3, 3, 0]))
    assert taken.using(formula="d + x").x[:, 1].tolist() == [4, 4, 0.5]
    assert taken.to_frame()["t"].tolist() == [4, 4, 2]
    changed = replace(taken, time=np.array([7.0, 8, 9]), strata=None).using(strata="g")
    assert (changed.time.tolist(), changed.strata.tolist()) == ([7, 8, 9], [0, 0, 1])
    assert taken.using(time="x").time.tolist() == [4, 4, 0.5]


def test_a_stated_coding_holds_for_rows_that_do_not_show_it():
    exits = spells(frame(d=[2, 1, 2, 2], w=[0, 1, 1, None]), censored_value=1).take(np.array([0, 2, 3]))
    revised = exits.using(weights="w", formula="x + t")
    assert (revised.time.tolist(), revised.event.tolist(), len(revised.notes)) == ([3], [True], 2)


def test_spells_survive_pickling():
    made = pickle.loads(pickle.dumps(spells(formula="log(x) + C(g)")))
    assert made.coding.apply({"x": 1, "g": "b"}).tolist() == [[0, 1]]
    assert made.using(formula="x").names == ("x",)


def test_observations_clean_a_frame_for_other_models():
    data = frame(y=[1, 2, None, 4], top=[9, None, 9, 9], w=[0, 1, 1, 2])
    numbers = {"outcome": "y", "upper": "top", "weights": "w", "exposure": None}
    found = observations(
        data, "x", numbers=numbers, indicators={"c": "d"}, groups={"k": "g"}, blanks={"upper": np.inf}
    )
    expected = {"outcome": [2, 4], "upper": [np.inf, 9], "weights": [1, 2], "c": [False, True], "k": [0, 0]}
    assert {role: values.tolist() for role, values in found.values.items()} == expected
    with pytest.raises(sl.InputError, match="Too large in row 4"):
        found.reject(found.values["outcome"] > 3, "Too large")


def test_a_list_of_covariates_may_grow_between_calls():
    names = ["x"]
    made = sl.Spells.from_frame({"t": [1, 2], "x": [0, 1], "z": [3, 1]}, time="t").using(formula=names)
    names.append("z")
    assert made.using(formula=names).names == ("x", "z")
