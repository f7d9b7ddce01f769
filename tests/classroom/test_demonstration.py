"""What the page shows, without a browser."""

import json
import re
import runpy
import subprocess
import sys
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from matplotlib.image import imread
from scipy import stats
from support.classroom import own_file

import simlab as sl
from simlab.classroom.demonstration import ONE_SAMPLE, RAW_DATA, Demonstration
from simlab.classroom.scene import Scene, extremes
from simlab.experiment.catalogue import names
from simlab.report.style import styled


@pytest.fixture(scope="module")
def attenuation():
    return sl.load_experiment("beta-attenuation")


@pytest.fixture
def own(tmp_path):
    return Demonstration(sl.load_experiment(own_file(tmp_path)))


def last_slide(demonstration, stage, values=None, **options):
    scene = Scene.checked(demonstration.experiment, values or {}, **options)
    return list(demonstration.slides(scene, stage))[-1]


def axes_of(slide):
    return [(ax.get_xlim(), ax.get_ylim(), ax.get_position().bounds) for ax in slide.figure.axes]


@pytest.mark.parametrize(
    ("asked", "message"),
    [
        ({"values": {"n": 10**9}}, "goes from"),
        ({"values": {"variance": -1}}, "goes from"),
        ({"values": {"variance": float("nan")}}, "finite number"),
        ({"values": {"variance": "1 + 1"}}, "finite number"),
        ({"values": {"formula": "x"}}, "no setting"),
        ({"values": {}, "estimators": ["print"]}, "no estimator"),
        ({"values": {}, "parameter": "x + 1"}, "no parameter"),
    ],
)
def test_only_what_the_controls_offer_is_accepted(attenuation, asked, message):
    with pytest.raises(sl.InputError, match=message):
        Scene.checked(attenuation, **asked)


def test_a_slider_keeps_the_random_numbers(attenuation):
    first, moved = (Scene.checked(attenuation, {"variance": 0, "censored": 0, "beta": b}) for b in (0, 1))
    x = first.sample.column("x")
    np.testing.assert_allclose(moved.sample.time, first.sample.time * np.exp(-x))
    assert not np.array_equal(replace(first, seed=2).sample.column("x"), x)


@pytest.mark.parametrize("stage", [RAW_DATA, ONE_SAMPLE, 1, 30])
def test_a_slider_keeps_the_axes_until_they_are_refitted(own, stage):
    far = {"beta": -0.8}
    before = axes_of(last_slide(own, stage))
    assert axes_of(last_slide(own, stage, far)) == before
    own.refit()
    assert axes_of(last_slide(own, stage, far))[0][0] != before[0][0]


def test_the_same_scene_gives_the_same_picture(attenuation):
    """Otherwise the browser tests would see the figure change whatever happened."""
    demonstration = Demonstration(attenuation)
    first, again, moved = (last_slide(demonstration, ONE_SAMPLE, {"beta": b}).file("svg") for b in (1, 1, 2))
    assert first == again != moved


def test_estimates_beyond_the_axis_are_counted(own):
    last_slide(own, 30)
    texts = [each.get_text() for each in last_slide(own, 30, {"beta": -0.8}).figure.axes[0].texts]
    assert texts.count("← 30") == 2


def test_the_sentence_and_the_verdicts_follow_the_numbers(attenuation):
    frail = last_slide(Demonstration(attenuation), 60, estimators=["Cox", "Weibull"])
    alike = last_slide(Demonstration(attenuation), 60, {"variance": 0}, estimators=["Cox", "Weibull"])
    mean = float(re.search(r"Too low on average: Cox \((.*?)\)", frail.sentence)[1])
    assert mean == pytest.approx(attenuation.limit("Cox")["x"], abs=0.03)  # four MC errors, and rounding
    assert "Too low" not in alike.sentence
    assert [frail.verdicts[0].status, alike.verdicts[0].status] == ["holds", "untested"]
    assert {each.status for each in frail.verdicts if "MPH" in each.text} == {"untested"}  # it was not run


def test_failed_fits_and_no_estimator_get_plain_words(attenuation):
    def broken(spells):
        raise ValueError("no luck")

    experiment = replace(attenuation, estimators={**attenuation.estimators, "Mine": broken})
    for stage in (1, 5):
        slide = last_slide(Demonstration(experiment), stage, estimators=["Cox", "Mine"])
        assert slide.figure
        assert "Mine failed: ValueError: no luck." in slide.sentence
    assert "at least one estimator" in last_slide(Demonstration(experiment), 1, estimators=[]).sentence


@pytest.mark.parametrize("stage", [RAW_DATA, ONE_SAMPLE, 1, 25])
def test_the_script_reproduces_the_view(stage, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    demonstration = Demonstration(replace(sl.load_experiment(own_file(tmp_path)), name="my_own.py"))
    last_slide(demonstration, stage)
    slide = last_slide(demonstration, stage, {"beta": 0.8}, seed=3)
    assert str(tmp_path) not in slide.script
    Path("view.py").write_text(slide.script, encoding="utf-8")
    script = runpy.run_path("view.py")
    scene = Scene.checked(demonstration.experiment, {"beta": 0.8}, seed=3)
    if stage <= ONE_SAMPLE:
        np.testing.assert_array_equal(script["sample"].time, scene.sample.time)
        assert script["figure"].axes[0].get_xlim() == pytest.approx(slide.figure.axes[0].get_xlim(), 1e-5)
    else:
        assert script["results"].estimates.equals(list(scene.runs(stage))[-1].results.estimates)
        with styled():
            slide.figure.savefig("screen.png")
        np.testing.assert_array_equal(imread("my_own.png"), imread("screen.png"))


def small_design(model=None, **options):
    model = model or sl.MPH(sl.Weibull(), beta={"x": 1})
    return sl.Design(model, 60, {"x": stats.norm()}, **{"censoring": sl.CensorAt(2)} | options)


FLAT = sl.MPH(sl.Exponential())
KINDS = {
    "causes": (small_design(sl.CompetingRisks({"job": FLAT, "$out$": FLAT})), "by $out$"),
    "treatment": (small_design(sl.TimingOfEvents(FLAT, FLAT, effect=0.3)), "are treated"),
    "clusters": (small_design(clusters=sl.Clusters(4)), "in 15 clusters"),
    "intervals": (small_design(grouping=sl.Visits(0.5)), "Of 60 spells"),
    "episodes": (small_design(changes=sl.Jump("x", at=0.2)), "Of 60 spells"),
    "stock": (small_design(sampling=sl.Stock()), "Of 60 spells"),
    "no exits": (small_design(censoring=sl.CensorAt(1e-9)), " 0% are seen to end"),
    "counts": (sl.CountDesign({"x": 1}, 60, {"x": stats.norm()}), "and variance"),
    "censored": (sl.CensoredRegressionDesign({"x": 1}, 60, {"x": stats.norm()}, left=0), "are censored"),
    "array": (SimpleNamespace(simulate=lambda rng: rng.normal(size=60), truth={}), "60 observations"),
}


@pytest.mark.parametrize("kind", KINDS)
def test_every_kind_of_sample_has_a_picture(kind):
    design, words = KINDS[kind]
    experiment = sl.Experiment(title="", question="", design=lambda: design, estimators={"n": len}, focus="n")
    slide = last_slide(Demonstration(experiment), ONE_SAMPLE)
    assert words in slide.sentence
    assert slide.figure.axes[0].has_data()


def test_an_end_that_the_design_refuses_gives_its_message(own):
    shown = [last_slide(own, 1, values) for values in extremes(own.experiment)]
    assert [each.figure is not None for each in shown] == [False, True, True, True]
    assert shown[0].sentence.endswith("Beta is too low for this design.")


TO_THE_ENDS = """
import gc, json, sys
import simlab as sl
from simlab.classroom.demonstration import Demonstration, rehearse
from simlab.classroom.scene import Scene, extremes

def loaded():
    kernels = [each for each in gc.get_objects() if type(each).__name__ == "CPUDispatcher"]
    return {(each.__name__, signature) for each in kernels for signature in each.signatures}

experiment = sl.load_experiment(sys.argv[1])
rehearse(experiment)
before, demonstration = loaded(), Demonstration(experiment)
scenes = [Scene.checked(experiment, values) for values in extremes(experiment)]
slides = [slide for scene in scenes for stage in (0, 1) for slide in demonstration.slides(scene, stage)]
late = [name for name, _ in loaded() - before]
print(json.dumps([len(before), late, [(bool(slide.figure), slide.sentence) for slide in slides]]))
"""


@pytest.mark.validate
@pytest.mark.parametrize("name", names())
def test_the_sliders_ends_need_no_compilation_and_give_a_result_or_a_plain_message(name):
    """In a process of its own, where no other test has loaded the inner loops."""
    early, late, slides = json.loads(subprocess.check_output([sys.executable, "-c", TO_THE_ENDS, name]))
    assert early
    assert not late
    for has_figure, sentence in slides:
        assert has_figure or "Error:" not in sentence
        assert not re.search(r"\b(nan|inf)\b", sentence)
