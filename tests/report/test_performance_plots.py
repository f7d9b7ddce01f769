import numpy as np
import pytest
from matplotlib.colors import to_rgba
from matplotlib.figure import Figure
from support.toy_study import mean, median, shrunk, toy

import simlab as sl
from simlab.report.style import color


def limits(sample):
    return {"mu": (sample.mean(), sample.mean() - 0.3, sample.mean() + 0.5)}


@pytest.fixture(scope="module")
def results():
    cells = [{"n": 40, "mu": 0}, {"n": 10, "mu": 0}, {"n": 10, "mu": 2}]
    return toy(cells, **{r"$\oops$": mean, "_limits": limits, "median": median}).run(60)


def points(ax, label):
    return next(line for line in ax.lines if line.get_label().startswith(label)).get_xydata()


@pytest.mark.parametrize(
    "name", ["performance", "power", "lollipop", "nested_loop", "zip", "sampling_distribution"]
)
def test_pitfall_20_plots_take_a_missing_cell_a_changing_truth_and_limits_alone(results, name):
    figure = Figure(dpi=30)
    place = {"figure": figure} if name in ("zip", "sampling_distribution") else {"ax": figure.add_subplot()}
    getattr(sl, f"plot_{name}")(results, **place)
    figure.draw_without_rendering()  # an unescaped $ would fail here
    labels = [text.get_text() for text in figure.findobj(lambda each: hasattr(each, "get_text"))]
    assert any("_limits" in label for label in labels)


def test_the_plots_show_the_summarys_numbers(results):
    bias = results.select("median").summary()["bias"].to_numpy()
    new = lambda: Figure().add_subplot()  # noqa: E731
    assert points(sl.plot_lollipop(results, ax=new()), "median")[:, 0] == pytest.approx(bias)
    assert points(sl.plot_nested_loop(results, ax=new()), "median")[::2, 1] == pytest.approx(bias)
    curve = points(sl.plot_performance(results, along="n", ax=new()), "median, mu = 0")
    assert curve.ravel() == pytest.approx([10, bias[1], 40, bias[0]])


def test_a_zip_changes_colour_at_the_coverage():
    results = toy({"n": [40]}, shrunk=shrunk).run(200)
    colors = sl.plot_zip(results, figure=Figure()).axes[0].collections[0].get_colors()
    covered = round(200 * results.summary()["coverage"][0])
    assert (colors == to_rgba(color(0))).all(axis=1).tolist() == (np.arange(200) < covered).tolist()


def test_what_cannot_be_drawn_is_named(results):
    with pytest.raises(sl.InputError, match="no coverage"):
        sl.plot_zip(results.select("median"))
    with pytest.raises(sl.InputError, match="Narrow the results"):
        sl.plot_zip(toy({"n": range(2, 60)}).run(2))
