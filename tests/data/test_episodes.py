import numpy as np
import pandas as pd
import pytest

import simlab as sl
from simlab.capacity import LIMITS
from simlab.data.episodes import effects_by_period, split_spells, with_treatment

DATA = {"t": [3, 8, 5, 9], "e": [0, 0, 2, 5], "d": [1, 1, 1, 0], "x": [1, 2, 3, 4], "c": ["a", "b", "a", "0"]}


@pytest.fixture(params=[dict, pd.DataFrame])
def spells(request):
    data = request.param(DATA | {"s": [1, np.nan, 2, 12], "other": [0, 1, 0, 1]})
    return sl.Spells.from_frame(data, "x", time="t", event="d", entry="e")


def rows(spells):
    return list(zip(spells.entry.tolist(), spells.time.tolist(), spells.event.tolist(), strict=True))


def test_splitting_by_hand(spells):
    split = split_spells(spells, [2, 5])
    assert rows(split) == [(0, 2, 0), (2, 3, 1), (0, 2, 0), (2, 5, 0), (5, 8, 1), (2, 5, 1), (5, 9, 0)]
    assert split.id.tolist() == [0, 0, 1, 1, 1, 2, 3]
    assert split.column("period").tolist() == [1, 2, 1, 2, 3, 2, 3]
    assert spells.time.tolist() == DATA["t"]


@pytest.mark.parametrize(
    "outcome", [{}, {"censored": "other"}, {"event": None}, {"cause": "c", "event": None}]
)
def test_the_frame_of_episodes_reads_back_as_the_same_episodes(spells, outcome):
    spells = spells.using(entry=None, **outcome)
    split = split_spells(spells, [2, 5])
    roles = {**spells.roles, "entry": "entry", "id": "id"} | (
        {"event": "event"} if outcome == {"event": None} else {}
    )
    assert rows(sl.Spells.from_frame(split.to_frame(), **roles)) == rows(split)


def test_episodes_take_another_formula_or_outcome(spells):
    split = split_spells(spells, [5])
    revised = split.using(formula="x:C(period)", cluster="c")
    assert (rows(revised), revised.id.tolist()) == (rows(split), split.id.tolist())
    assert revised.x.T.tolist() == [[1, 2, 0, 3, 0], [0, 0, 2, 0, 4]]
    assert split.using(event="other").event.tolist() == [False, False, True, False, True]
    assert split.using(cause="c", exit="b").event.tolist() == [False, False, True, False, False]
    assert split.using(id=None).id is None
    with pytest.raises(sl.InputError, match="before splitting"):
        split.using(time="x")


def test_treatment_becomes_a_covariate(spells):
    treated = with_treatment(spells.using(treated_at="s"))
    assert rows(treated) == [(0, 1, 0), (1, 3, 1), (0, 8, 1), (2, 5, 1), (5, 9, 0)]
    assert treated.using(formula="treated:x").x[:, 0].tolist() == [0, 1, 0, 3, 0]
    assert treated.using(strata="c").names == ("x", "treated")
    assert treated.to_frame()["treated"].tolist() == [0, 1, 0, 1, 0]
    coding = with_treatment(spells.using(treated_at="s", formula="log(x)")).coding
    assert coding.apply({"x": 1, "treated": [0, 1]}).tolist() == [[0, 0], [0, 1]]


def test_effects_by_period(spells):
    split = effects_by_period(spells.using(formula="other + x"), [2.5, 5], ["x"])
    assert split.names == ("other", "x[t<=2.5]", "x[2.5<t<=5]", "x[t>5]")
    assert split.x[split.id == 1].tolist() == [[1, 2, 0, 0], [1, 0, 2, 0], [1, 0, 0, 2]]
    with pytest.raises(sl.InputError, match="no covariate 'z'"):
        effects_by_period(spells, [5], ["z"])


@pytest.mark.parametrize("cuts", [[], [0, 1], [2, 1], [1, 1], [np.nan], [1, np.inf], "a"])
def test_bad_cut_points_are_refused(spells, cuts):
    with pytest.raises(sl.InputError, match="Cut points"):
        split_spells(spells, cuts)


def test_too_many_episodes_are_refused(spells, monkeypatch):
    monkeypatch.setitem(LIMITS, "person-periods", 6)
    with pytest.raises(sl.InputError, match="Too many person-periods: 7"):
        split_spells(spells, [2, 5])
