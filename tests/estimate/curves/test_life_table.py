import numpy as np
import pytest
from numpy.testing import assert_allclose
from support.reference import case, ids
from support.small_spells import plain

import simlab as sl


@pytest.mark.parametrize("id", ids("lifetable_"))
def test_reference(id):
    reference = case(id)
    frame = sl.life_table(reference.spells(), edges=reference.spec["cuts"]).to_frame()
    frame["survival_start"] = frame["survival"].shift(fill_value=1)
    frame["se_survival_start"] = frame["se"].shift(fill_value=0)
    names = {"at_start": "n_enter", "exits": "events", "effective": "n_effective", "hazard_se": "se_hazard"}
    for row, expected in zip(
        frame.rename(columns=names).to_dict("records"), reference.values["table"], strict=True
    ):
        # The source leaves its last interval open, and so gives it no hazard.
        reference.check(row, {name: value for name, value in expected.items() if value is not None})


@pytest.mark.parametrize(
    ("method", "median"), [("discrete", "median_discrete_time"), ("actuarial", "median_actuarial")]
)
def test_singer_and_willett(method, median):
    reference = case("textbook_honking")
    edges, rows = reference.spec["cuts"], reference.values["grouped"]
    table = sl.life_table(reference.spells(), edges=edges, method=method)
    reference.check(table.to_frame()["survival"], [row[f"survival_end_{method}"] for row in rows])
    reference.check(table.hazard(edges[:-1]), [row[f"hazard_{method}"] for row in rows])
    reference.check(table.median, reference.values[median])


def test_late_entry_by_hand():
    # In [2, 4): three at the start, of whom one enters exactly then; one more enters at 3; one exit.
    spells = plain([1, 2.5, 5, 5, 5], [0, 1, 1, 0, 0], entry=[0, 0, 0, 2, 3])
    frame = sl.life_table(spells, width=2).to_frame()
    counts = frame[["at_start", "entered", "censored", "exits", "effective"]].to_numpy().tolist()
    assert counts == [[3, 0, 1, 0, 2.5], [3, 1, 0, 1, 3.5], [3, 0, 2, 1, 2]]
    assert_allclose(frame["survival"], [1, 2.5 / 3.5, 2.5 / 3.5 / 2])


def test_with_an_interval_for_each_time_the_discrete_table_is_kaplan_meier():
    spells = case("km_recid").spells()
    table, months = sl.life_table(spells, width=1, method="discrete"), np.arange(1, 80)
    assert_allclose(table.survival(months + 1), sl.kaplan_meier(spells).survival(months))
    assert_allclose(table.hazard(months), sl.raw_hazard(spells).hazard(months))


def test_decimal_times_fall_in_their_own_intervals():
    frame = sl.life_table(plain([0.3, 0.6, 0.7]), width=0.1).to_frame()
    assert frame.loc[frame["exits"] > 0, "start"].tolist() == [0.3, 0.6, 0.7]


def test_the_table_ends_where_the_data_do():
    table = sl.life_table(plain([1, 3], [1, 0]), edges=[0, 2, 4, 6, 8])
    assert table.edges.tolist() == [0, 2, 4]
    assert np.isnan([table.survival([3.5, 5]), table.hazard([3.5, 5])]).all()
    assert "only up to 3" in str(table)
    assert sl.life_table(plain([1, 81])).edges.tolist() == list(range(0, 90, 5))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"edges": [0, 2, 1]}, "increasing"),
        ({"edges": [1]}, "two or more"),
        ({"edges": [0, np.inf]}, "finite"),
        ({"edges": [10, 20]}, "No spell"),
        ({"edges": [0, 1], "width": 1}, "not both"),
        ({"width": 0}, "above zero"),
        ({"width": 1e-12}, "Too many"),
        ({"method": "actuary"}, "Did you mean 'actuarial'"),
        ({"cluster": "time"}, "cluster=None"),
    ],
)
def test_mistakes_are_named(options, message):
    with pytest.raises(sl.InputError, match=message):
        sl.life_table(plain([1, 2, 3]), **options)
