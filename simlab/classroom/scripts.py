"""Short scripts that reproduce a view of the classroom. They are for the visitor, and never run here."""

from collections.abc import Sequence

from simlab.classroom.scene import Scene, file_stem

SAMPLE = """\
import simlab as sl
from simlab.classroom.sample_picture import sample_figure

{experiment}
sample = experiment.study(common_random_numbers=True).sample(0, seed={seed})
print(sample)

with sl.style.styled():
    figure = sample_figure(experiment, sample, revealed={revealed})
    for ax, (xlim, ylim) in zip(figure.axes, {limits}):
        ax.set(xlim=xlim, ylim=ylim)
    figure.savefig({file!r})
"""

ESTIMATES = """\
from dataclasses import replace

import simlab as sl
from simlab.classroom.estimates_picture import estimates_figure

{experiment}
estimators = {{name: experiment.estimators[name] for name in {estimators!r}}}
study = replace(experiment.study(common_random_numbers=True), estimators=estimators)
results = study.run(reps={reps}, seed={seed}, jobs=1)
print(results)

with sl.style.styled():
    estimates_figure(sl.Run(experiment, results), {parameter!r}, span={span}).savefig({file!r})
"""


def for_sample(scene: Scene, limits: Sequence[Sequence[Sequence[float]]], revealed: bool) -> str:
    """The script that draws the scene's sample within these limits."""
    plain = [[[float(f"{end:.6g}") for end in ends] for ends in each] for each in limits]
    return SAMPLE.format(limits=plain, revealed=revealed, **_common(scene))


def for_estimates(scene: Scene, reps: int, span: tuple[float, float]) -> str:
    """The script that runs the scene's study and draws its estimates."""
    chosen = {"estimators": list(scene.estimators), "parameter": scene.parameter}
    return ESTIMATES.format(reps=reps, span=span, **chosen, **_common(scene))


def _common(scene: Scene) -> dict[str, object]:
    loading = f"experiment = sl.load_experiment({scene.declared.name!r})"
    experiment = f"{loading}\nexperiment = experiment.at(**{dict(scene.cell)!r})"
    return {"experiment": experiment, "seed": scene.seed, "file": f"{file_stem(scene.declared)}.png"}
