from dataclasses import replace

import numpy as np
import pytest
from matplotlib.figure import Figure

import simlab as sl


def drawn(ax, label):
    (line,) = [line for line in ax.lines if line.get_label() == label]
    return np.asarray(line.get_xdata()).tolist(), np.asarray(line.get_ydata()).tolist()


def test_the_headline_is_the_finding_only_while_every_claim_holds(experiment):
    runs = [experiment.run(), experiment.at(n=100).run(), experiment.quick().run()]
    assert [run.verdicts[0].status for run in runs] == ["holds", "fails", "undecided"]
    titles = [run.figure().get_suptitle() for run in runs]
    assert titles == [experiment.title, experiment.question, experiment.question]
    assert "Claims that fail: 1 of 1" in runs[1].caption


def test_a_panel_holds_the_other_settings_at_the_nearest_value_and_says_so(experiment):
    run, ax = experiment.varied(rate=[2, 4]).run(30), Figure().subplots()
    run.plot_estimates(ax, "n", at={"rate": 3.5})
    rows = run.summary.query("rate == 4 and estimator == 'ML'")
    assert drawn(ax, "ML") == ([4, 5], rows["mean"].tolist())
    assert rows["limit"].tolist() == pytest.approx([16 / 3, 5])
    assert any(np.allclose(line.get_ydata(), [16 / 3, 5]) for line in ax.lines)
    assert "(rate = 4)" in ax.get_xlabel()


def test_a_gap_in_the_theory_is_noted_and_the_simulation_still_shown(experiment):
    def limit(n):
        if n == 4:
            raise sl.InputError("The mean is infinite.")
        return 1.25

    run = replace(experiment, limits={"ML": limit}).run(5)
    assert run.summary["limit"].dropna().tolist() == [1.25]
    assert "no limit at n = 4" in run.notes[0]


def test_settings_that_move_together_are_not_held(experiment):
    run = replace(experiment, grid=[{"n": 4, "rate": 1}, {"n": 8, "rate": 2}]).run(5)
    run.plot_estimates(ax := Figure().subplots(), "n")
    assert drawn(ax, "ML")[0] == [4, 8]


def test_by_draws_a_series_for_each_value(experiment):
    run, ax = experiment.varied(rate=[1, 2]).run(5), Figure().subplots()
    run.plot_measure(ax, "rmse", "n", estimators="ML", by="rate")
    assert drawn(ax, "rate = 2")[1] == run.summary.query("rate == 2 and estimator == 'ML'")["rmse"].tolist()


@pytest.mark.parametrize("values", [{"n": 7}, {"law": ["exponential", "memoryless"]}])
def test_every_panel_survives_one_replication_and_an_estimator_that_always_fails(experiment, values):
    broken = replace(experiment, estimators={**experiment.estimators, "Broken": lambda sample: 1 / 0})
    run, figure = broken.varied(**values).run(1), Figure()
    axes = figure.subplots(1, 5)
    run.plot_estimates(axes[0], "law")
    run.plot_estimates(axes[1], "rate", smooth=True)
    run.plot_measure(axes[2], "coverage", "n")
    run.plot_distributions(axes[3])
    run.plot_ranges(axes[4])
    figure.draw_without_rendering()
    assert all(ax.has_data() for ax in axes)
    assert run.notes[0].startswith("Broken failed")


@pytest.mark.parametrize("never", [None, np.inf])
def test_a_setting_of_numbers_may_also_offer_no_number(experiment, tmp_path, never):
    settings = {**experiment.settings, "law": sl.Setting("Cap", 2.0, choices=[never, 2.0])}
    run = replace(experiment, settings=settings, grid={"law": [never, 2.0], "n": [4, 5]}).run(5)
    assert [run.cell(law=law)["law"] for law in (never, 2.0)] == [never, 2.0]
    along, by = Figure().subplots(1, 2)
    run.plot_estimates(along, "law")
    assert [label.get_text() for label in along.get_xticklabels()] == [str(never), "2"]
    run.plot_estimates(by, "n", estimators="ML", by="law")
    assert drawn(by, f"law = {never}")[0] == drawn(by, "law = 2")[0] == [4, 5]
    assert sl.save_run(run, tmp_path).is_file()


def test_a_nominal_level_is_named_in_full(experiment):
    ax = Figure().subplots()
    sl.Run(experiment, experiment.study(level=0.975).run(5)).plot_measure(ax, "coverage", "n")
    assert ax.get_legend().get_texts()[-1].get_text() == "Nominal 97.5%"
