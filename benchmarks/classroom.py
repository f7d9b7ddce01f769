"""How quickly the classroom answers: from the controls' values to the HTML that the browser is sent.

Run alone with ``python benchmarks/classroom.py``.
"""

import time
from collections.abc import Iterator
from statistics import median

import numpy as np

import simlab as sl
from simlab.classroom.demonstration import ONE_SAMPLE, Demonstration, rehearse
from simlab.classroom.scene import Scene
from simlab.classroom.screen import as_html

SLIDER_TARGET, PILE_TARGET = 0.3, 1.0
PILED = ("spurious-duration-dependence", "beta-attenuation", "stock-sample-bias")


def seconds(demonstration: Demonstration, values: dict[str, float], stage: int) -> float:
    """The time until the last slide of a stage is drawn, every slide before it included."""
    started = time.perf_counter()
    for slide in demonstration.slides(Scene.checked(demonstration.experiment, values), stage):
        if slide.figure is None:
            raise RuntimeError(slide.sentence)
        as_html(demonstration.experiment.name, slide)
    return time.perf_counter() - started


def moves(experiment: sl.Experiment) -> list[dict[str, float]]:
    """Five positions of the first slider, from its default to halfway to its farther end."""
    name, slider = next((name, each) for name, each in experiment.settings.items() if not each.choices)
    end = max((slider.low, slider.high), key=lambda each: abs(each - slider.default))
    step = slider.step or (1 if slider.is_count else (slider.high - slider.low) / 100)
    steps = np.linspace(0, (end - slider.default) / 2 / step, 5).round()
    return [{name: slider.default + step * each} for each in steps.tolist()]


def rows() -> Iterator[tuple[str, float, float]]:
    """What was timed, its median seconds, and the target."""
    for experiment in sl.all_experiments():
        rehearse(experiment)
        demonstration = Demonstration(experiment)
        seconds(demonstration, {}, ONE_SAMPLE)  # the reveal, which lays the figure out
        taken = [seconds(demonstration, values, ONE_SAMPLE) for values in moves(experiment)]
        yield f"Slider to one sample: {experiment.name}", median(taken), SLIDER_TARGET
    for experiment in map(sl.load_experiment, PILED):
        taken = [seconds(Demonstration(experiment), {}, 200) for _ in range(3)]
        yield f"200 replications: {experiment.name}", median(taken), PILE_TARGET


if __name__ == "__main__":
    for what, taken, target in rows():
        print(f"{what:<60}{taken:6.2f} s{'' if taken <= target else f'  (target {target} s)'}")
