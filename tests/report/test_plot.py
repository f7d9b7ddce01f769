import io

import numpy as np
import pytest
from matplotlib import pyplot
from numpy.testing import assert_allclose
from support.small_spells import awkward_frame, awkward_spells, plain

import simlab as sl

SPELLS = awkward_spells(awkward_frame(0))


@pytest.fixture
def ax():
    return sl.style.new_figure(4, 3).add_subplot()


def render(figure):
    figure.savefig(io.BytesIO(), format="png", dpi=30)


@pytest.mark.parametrize(
    "estimator",
    [sl.kaplan_meier, sl.nelson_aalen, sl.raw_hazard, sl.smoothed_hazard, sl.cumulative_incidence],
)
def test_every_line_is_its_curve(estimator, ax):
    curves = estimator(SPELLS, by="group")
    assert sl.plot(curves, ax) is ax
    for line, curve in zip(ax.lines, curves.values(), strict=True):
        assert_allclose(line.get_ydata(), curve(line.get_xdata()))
        assert line.get_xdata().max() <= curve.spells.time.max()
    assert len({(line.get_color(), line.get_linestyle()) for line in ax.lines}) == len(curves)


def test_life_tables_show_survival_or_hazard_in_new_colours(ax):
    table = sl.life_table(SPELLS, width=3)
    survival, hazard = sl.plot(table, sl.plot(table, ax), show="hazard").lines
    assert_allclose(survival.get_ydata()[1:], table.to_frame()["survival"])
    assert_allclose(hazard.get_ydata()[:-1], table.to_frame()["hazard"])
    assert survival.get_color() != hazard.get_color()


def test_numbers_at_risk_stand_under_the_ticks(ax):
    sl.plot(sl.kaplan_meier(plain([1, 2, 3, 4])), ax, at_risk=True)
    assert {text.xy[0]: text.get_text() for text in ax.texts[1:]} == {0: "4", 1: "4", 2: "3", 3: "2", 4: "1"}


def test_labels_stay_text(ax):
    spells = plain([1, 2, 3, 4], **{r"$\pay$": [r"$5^ to $\9", "_low"] * 2})
    sl.plot(sl.kaplan_meier(spells, by=r"$\pay$"), ax, at_risk=True)
    render(ax.figure)  # as mathematics these would raise
    assert len(ax.get_legend().get_texts()) == 2


def test_a_long_curve_is_thinned(ax):
    sl.plot(sl.kaplan_meier(plain(np.arange(1.0, 50_000))), ax)
    assert len(ax.lines[0].get_xdata()) < 2000
    assert ax.lines[0].get_ydata()[-1] == 0


@pytest.mark.parametrize("estimator", [sl.kaplan_meier, sl.nelson_aalen, sl.smoothed_hazard, sl.raw_hazard])
def test_a_group_of_one_without_an_exit_is_drawn(estimator, ax):
    sl.plot(estimator(plain([1, 2, 3], [1, 1, 0], arm=[0, 0, 1]), by="arm"), ax, at_risk=True)
    render(ax.figure)
    assert len(ax.lines) == 2


def test_a_fit_shows_its_coefficients_and_says_when_it_failed(ax):
    fit = sl.Fit("PH", ("x", "shape"), np.array([1.0, 2.0]), np.eye(2), 0, 9, reason="No.", covariates=("x",))
    sl.plot(fit, ax)
    assert_allclose(ax.collections[0].get_segments()[0][:, 0], [-0.959964, 2.959964], atol=1e-6)
    assert [label.get_text() for label in ax.get_yticklabels()] == ["x"]
    assert "NOT CONVERGED" in ax.get_title("left")


@pytest.mark.parametrize("sizes", [[20], [20, 40]])
@pytest.mark.parametrize(("estimator", "measure"), [(sl.fit_cox, "Bias"), (sl.logrank_test, "Rejection")])
def test_results_show_bias_or_power(sizes, estimator, measure, ax):
    def design(n):
        return sl.Design(sl.MPH(sl.Exponential(), {"x": 0.5}), n=n, covariates={"x": np.array([0.0, 1.0])})

    sl.plot(sl.Study(design, {"n": sizes}, {"it": estimator}).run(reps=5, seed=1, jobs=1), ax)
    assert measure in ax.get_xlabel() + ax.get_ylabel()


def test_without_an_axis_pyplot_gets_a_figure():
    figure = sl.plot(sl.describe(SPELLS)).figure
    assert pyplot.fignum_exists(figure.number)
    pyplot.close(figure)


def test_other_things_are_refused():
    with pytest.raises(sl.InputError, match="not a Test"):
        sl.plot(sl.logrank_test(SPELLS, by="group"))
