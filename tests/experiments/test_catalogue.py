"""Every page of the catalogue, at a tiny size."""

import re

import pytest

import simlab as sl
from simlab.experiment.catalogue import names
from simlab.experiment.publish import save_run

pytestmark = pytest.mark.parametrize("name", names())


def test_the_page_is_a_whole_lesson(name):
    experiment = sl.load_experiment(name)
    fields = ("model", "prediction", "lesson", "exercises", "claims", "figure")
    assert [field for field in fields if not getattr(experiment, field)] == []
    assert experiment.reps >= (100 if name == "gaure-2019" else 200)  # its fits are the slowest
    for cell in [*experiment.cells, *(experiment.cell(**preset) for preset in experiment.presets.values())]:
        assert all(experiment.settings[key].offers(value) for key, value in cell.items()), cell


def test_it_runs_and_is_published(name, tmp_path):
    run = sl.load_experiment(name).quick().run(reps=2, jobs=1)
    assert run.summary.loc[run.summary["parameter"] == run.experiment.focus, "mean"].notna().any()
    assert save_run(run, tmp_path).stat().st_size > 20_000
    page = (tmp_path / "index.html").read_text(encoding="utf-8")
    assert not re.findall(r"<m[ino][^>]*>\\[a-zA-Z]+", page), "a LaTeX command was not understood"
    assert not re.findall(r"\$\S*[\\^_].*?\$", page), "a formula was left as text"


def test_the_settings_that_its_exercises_suggest_can_be_run_and_judged(name):
    experiment = sl.load_experiment(name)
    suggested = re.findall(r"`(--set [^`]*)`", " ".join(experiment.exercises))
    if not suggested:
        pytest.skip("its exercises suggest no settings")
    for options in suggested:
        values = {key: text.split(",")[0] for key, text in re.findall(r"--set (\w+)=(\S+)", options)}
        run = experiment.at(**values).run(reps=1, jobs=1)
        assert len(run.results.estimates), options
        assert {verdict.status for verdict in run.verdicts} == {"undecided"}, options


def show(experiment, values):
    """All that a run or the classroom draws in one cell."""
    run = experiment.at(**values).run(reps=2, jobs=1)
    figure = run.figure()
    assert any(ax.has_data() for ax in figure.axes)
    assert run.tables
    if experiment.view:
        experiment.view(figure := sl.style.new_figure(), run.sample(), run.cell())
        assert any(ax.has_data() for ax in figure.axes)


@pytest.mark.validate
def test_one_cell_off_the_grid_has_a_figure(name):
    experiment = sl.load_experiment(name)
    cell = experiment.quick().cells[-1]
    fractions = [
        key
        for key, value in cell.items()
        if isinstance(value, float) and not experiment.settings[key].choices
    ]
    show(
        experiment,
        cell | {key: 0.99 * cell[key] + 0.01 * experiment.settings[key].high for key in fractions[:1]},
    )


@pytest.mark.validate
def test_presets_have_a_figure(name):
    experiment = sl.load_experiment(name)
    for values in [{}, *experiment.presets.values()]:
        show(experiment, values)


@pytest.mark.validate
def test_the_ends_of_the_sliders_give_a_figure_or_a_plain_message(name):
    experiment, refused = sl.load_experiment(name), []
    ends = [
        {key: end}
        for key, each in experiment.settings.items()
        for end in each.choices or (each.low, each.high)
    ]
    for values in ends:
        try:
            show(experiment, values)
        except sl.InputError:
            refused.append(values)
    assert len(refused) <= len(ends) / 2, refused
