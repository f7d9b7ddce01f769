from dataclasses import replace

import pytest

import simlab as sl


def test_an_experiment_is_named_after_its_file(experiment):
    assert experiment.name == "my-study"


def test_every_cell_holds_every_setting_in_its_own_type(experiment):
    cells = experiment.varied(n="1e1", rate=["2", 2.0, "3"]).cells
    assert cells == [
        {"n": 10, "rate": 2.0, "law": "exponential"},
        {"n": 10, "rate": 3.0, "law": "exponential"},
    ]
    assert [type(value) for value in cells[0].values()] == [int, float, str]


def test_listed_cells_may_each_name_different_settings(experiment):
    cells = replace(experiment, grid=[{"n": 4}, {"rate": 2}]).cells
    assert [(cell["n"], cell["rate"]) for cell in cells] == [(4, 1), (5, 2)]


def test_varying_a_list_of_cells_keeps_the_other_settings_paired(experiment):
    listed = replace(experiment, grid=[{"n": 4, "rate": 1}, {"n": 8, "rate": 2}])
    cells = listed.varied(law=["exponential", "memoryless"]).cells
    assert [(cell["n"], cell["rate"]) for cell in cells] == [(4, 1), (4, 1), (8, 2), (8, 2)]


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"rat": 1}, "Did you mean 'rate'"),
        ({"n": 2.5}, "whole number"),
        ({"rate": "nan"}, "finite number"),
        ({"rate": "fast"}, "finite number"),
        ({"law": "exponental"}, "Did you mean 'exponential'"),
        ({"n": range(3, 1000), "rate": range(1, 1000)}, "Too many grid cells"),
    ],
)
def test_a_bad_value_is_named(experiment, values, message):
    with pytest.raises(sl.InputError, match=message):
        experiment.varied(**values)


def test_a_cell_has_the_same_rows_alone_as_in_the_grid(experiment):
    whole, alone = experiment.run(10).results.select(where={"n": 5}), experiment.at(n=5).run(10).results
    assert whole.estimates["estimate"].tolist() == alone.estimates["estimate"].tolist()


def test_estimators_given_to_a_study_replace_the_experiments_own(experiment):
    rows = experiment.study(estimators={"Size": len}).run(2).estimates
    assert set(rows["estimator"]) == {"Size"}
    assert rows["estimate"].tolist() == [4, 4, 5, 5]
    assert list(experiment.study().estimators) == ["ML", "Corrected"]
