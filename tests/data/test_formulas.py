import numpy as np
import pandas as pd
import pytest

import simlab as sl
from simlab.capacity import LIMITS


def spells(formula, roles=(), **changes):
    columns = {"t": [1, 2, 3, 4], "age": np.array([20, 30, 40, 50], "i1"), "race": ["b", "a", "c", "a"]}
    return sl.Spells.from_frame(pd.DataFrame(columns | changes), formula, time="t", **dict(roles))


def test_factors_transforms_and_interactions():
    made = spells("race + log(age) + np.sqrt(age) + I(age**2) + C(k):age", k=[1, 1, 2, 2])
    columns = dict(zip(made.names, made.x.T.tolist(), strict=True))
    assert columns["race[T.b]"] == [1, 0, 0, 0]
    assert columns["I(age ** 2)"] == [400, 900, 1600, 2500]  # beyond the column's one byte
    assert columns["C(k)[2]:age"] == [0, 0, 40, 50]
    assert columns["log(age)"] == pytest.approx(2 * np.log(columns["np.sqrt(age)"]))


@pytest.mark.parametrize("formula", ["age", ["age"], "~ age", "1 + age", " age + age "])
def test_ways_to_write_one_covariate(formula):
    assert spells(formula).names == ("age",)


def test_columns_may_be_called_like_functions_or_the_constant():
    made = spells("log(exp) + center(scale) + Intercept", exp=[1, 1, 1, 1], scale=[1, 2, 3, 6], Intercept=7)
    assert made.x.tolist() == [[0, -2, 7], [0, -1, 7], [0, 0, 7], [0, 3, 7]]


def test_a_column_does_not_hide_numpy():
    assert spells("np.abs(age)", NP=np.nan).x[:, 0].tolist() == [20, 30, 40, 50]


def test_levels_and_transforms_come_from_the_rows_that_stay():
    made = spells("race + center(age)", age=[20, 30, None, 40])
    assert made.names == ("race[T.b]", "center(age)")
    assert made.x.tolist() == [[1, -10], [0, 0], [0, 10]]
    assert spells("race", race=["a", None, "b", "a"]).notes == (
        "1 of 4 rows left out for missing values (race: 1).",
    )


def test_a_categorical_keeps_its_order_and_loses_unused_levels():
    race = pd.Categorical(["b", "a", "b", "a"], ["z", "b", "a"])
    assert spells("race", race=race).names == ("race[T.a]",)
    assert spells("C(race, contr.treatment('c'))").x.sum(axis=0).tolist() == [2, 1]


def test_numbers_stored_as_text_are_numbers():
    assert spells("age", age=["20", "30", "40.5", None]).x[:, 0].tolist() == [20, 30, 40.5]


@pytest.mark.parametrize(
    "age", [[20, "unknown", 40, 50], ["20", "3O", "40", "50"], ["1,5", "2,5", "$3", "4 kg"]]
)
def test_a_number_column_with_a_word_never_becomes_a_factor(age):
    for formula in ("age", ["age"], "log(age)"):
        with pytest.raises(sl.InputError, match=r"'age' must hold numbers.*row [12].*C\(age\)"):
            spells(formula, age=age)
    assert len(spells("C(age)", age=age).names) == 3


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("agee", "no column 'agee'. Did you mean 'age'"),
        (["agee"], "Did you mean 'age'"),
        ("age + C(rase)", "Did you mean 'race'"),
        ("np.log(aeg + 1):race", "Did you mean 'age'"),
        ("lg(age)", "no function 'lg'. Did you mean 'log'"),
        ("t ~ age", "no `~`"),
        ("age - 1", "constant of its own"),
        ("0 + race", "constant of its own"),
        ("age | race", "one sum of terms"),
        ("age race", r"Join covariates with \+"),
        ("age +", "Cannot use the formula"),
        ("log(age", "Cannot use the formula"),
        ("age + age^2", r"I\(age\*\*2\)"),
        ("age + age**2", r"I\(age\*\*2\)"),
        ("I(age^2)", r"power with \*\*"),
        ("i.race", r"C\(name\)"),
        ("factor(race)", r"C\(name\)"),
        ("age + strata(race)", "strata="),
        ("log(age - 30)", r"log\(age - 30\) is not finite in row 1"),
        ("log(race)", "Cannot evaluate log"),
        ("C(race, levels=['a', 'b'])", "categories outside"),
        ("C(age > 0)", "the one level"),
        (3, "text or a list"),
        ({"exit": "age"}, "several hazards"),
    ],
)
def test_mistakes_in_a_formula_are_named(formula, message):
    with pytest.raises(sl.InputError, match=message):
        spells(formula)


def test_levels_that_differ_only_in_spelling_are_queried():
    with pytest.raises(sl.InputError, match="both 'A' and 'a'"):
        spells("race", race=["a", "A", "b", "b"])


def test_names_that_collide_with_parameters_are_refused():
    with pytest.raises(sl.InputError, match="name of another parameter"):
        spells(["baseline.shape"], **{"baseline.shape": 1})
    with pytest.raises(sl.InputError, match="'treated' has the name of another parameter"):
        spells("treated", {"treated_at": "age"}, treated=1)


def test_listed_names_and_cells_are_never_evaluated(tmp_path):
    code = f"open({str(tmp_path / 'mark')!r}, 'w')"
    names = [code, f"age` + {code} + `age"]
    made = spells([*names, "race"], race=[code, "a", code, "a"], **dict.fromkeys(names, (1, 2, 3, 4)))
    assert made.names == (*names, f"race[T.{code}]")
    assert not (tmp_path / "mark").exists()


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("C(id)", "Too many factor levels"),
        ("name", "Too many factor levels"),
        ("C(a):C(b)", "Too many parameters"),
    ],
)
def test_limits_are_checked_before_the_matrix_is_built(formula, message):
    id = np.arange(100_000)  # any of these matrices would take 80 GB
    data = {"t": id + 1, "id": id, "name": np.char.add("p", id.astype(str)), "a": id % 999, "b": id // 999}
    with pytest.raises(sl.InputError, match=message):
        sl.Spells.from_frame(data, formula, time="t")


@pytest.mark.parametrize("limit", ["rows", "covariate values"])
def test_size_limits(limit, monkeypatch):
    monkeypatch.setitem(LIMITS, limit, 3)
    with pytest.raises(sl.InputError, match=f"Too many {limit}"):
        spells("age")


def test_a_short_id_column_is_no_factor_either():
    with pytest.raises(sl.InputError, match="another level in every row"):
        sl.Spells.from_frame({"t": np.arange(1, 100)}, "C(t)", time="t")


def test_new_data_take_the_fitted_levels_and_transforms():
    coding = spells("race + center(age) + C(k)", k=[1, 1, 2, 2]).coding
    assert coding.apply({"race": "c", "age": [35, 45], "k": 2}).tolist() == [[0, 1, 0, 1], [0, 1, 10, 1]]
    for changes, message in [
        ({"race": "d"}, "race has a level.*'d'"),
        ({"k": 3}, "never saw"),
        ({"age": None}, "empty"),
    ]:
        with pytest.raises(sl.InputError, match=message):
            coding.apply(pd.DataFrame([{"race": "a", "age": 1, "k": 1} | changes]))
    with pytest.raises(sl.InputError, match="no column 'k'"):
        coding.apply({"race": "a", "age": 1})
