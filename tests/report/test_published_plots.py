import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot

import simlab as sl

FRAME = pd.DataFrame({"n": [5, 5, 9, 9], "estimator": ["$a"] * 2 + ["b"] * 2, "estimate": [0.0, 6, 1, 3]})
RESULTS = sl.Results.from_frame(FRAME, settings="n", truth=0)


@pytest.fixture(autouse=True)
def no_figure_left_open():
    yield
    pyplot.close("all")


def texts(artists):
    return [each.get_text() for each in artists]


def test_each_figure_stands_on_its_line_beside_its_gap():
    table = [
        {"n": 5, "estimator": "$a", "measure": "bias", "published": -7, "published_mcse": 4},
        {"n": 9, "estimator": "b", "measure": "bias", "published": 4, "published_mcse": 0},
        {"n": 9, "estimator": "b", "measure": "mean", "published": 2, "published_mcse": 1},
        {"n": 7, "estimator": "b", "measure": "mean", "published": 2, "published_mcse": 1},  # not run
    ]
    bias, mean = sl.plot_published(RESULTS.against_published(table)).axes
    assert texts(bias.get_yticklabels()) == [r"n = 5, \$a", "n = 9, b"]
    assert [list(line.get_xdata()) for line in bias.lines] == [[-7, 4], [3, 2]]
    assert texts(bias.texts) == ["Gap", "2.0", "−2.0"]
    assert (mean.get_xlabel(), np.round(mean.lines[0].get_ydata()).tolist()) == ("Mean", [1])


def test_a_published_sample_is_placed_in_standard_deviations():
    ax = sl.plot_places(RESULTS.place_published([{"n": 9, "published": 4}]))
    assert ax.lines[0].get_xdata() == pytest.approx([2 / np.sqrt(2)])


def test_cells_that_were_not_run_leave_a_message():
    table = [{"n": 7, "measure": "bias", "published": 1}]
    axes = sl.plot_published(RESULTS.against_published(table)).axes
    for ax in [*axes, sl.plot_places(RESULTS.place_published(table))]:
        assert "Nothing was published" in texts(ax.texts)[0]


@pytest.mark.parametrize("plot", ["plot_published", "plot_places"])
def test_anything_but_a_comparison_is_refused(plot):
    with pytest.raises(sl.InputError, match="takes the frame"):
        getattr(sl, plot)(RESULTS)


def test_a_new_figure_is_pyplots_so_that_a_notebook_shows_it():
    table = [{"n": 9, "measure": "mean", "published": 4}]
    assert sl.plot_published(RESULTS.against_published(table)) is pyplot.gcf()
    assert sl.plot_places(RESULTS.place_published(table)).figure is pyplot.gcf()
