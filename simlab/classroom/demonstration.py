"""A demonstration: it turns scenes into slides, and keeps the axes still from one slide to the next."""

import io
import threading
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from typing import Any

from matplotlib import rc_context
from matplotlib.figure import Figure

from simlab.classroom import scripts, sentences
from simlab.classroom.estimates_picture import Span, estimates_figure, natural_span
from simlab.classroom.sample_picture import sample_figure
from simlab.classroom.scene import Scene, extremes, first_estimators, truth_at
from simlab.errors import InputError
from simlab.experiment.declaration import Experiment
from simlab.report.style import styled

# What the page can show, by its number of samples with estimates. Before the reveal it shows RAW_DATA.
RAW_DATA, ONE_SAMPLE = -1, 0
STAGES = {"One sample": ONE_SAMPLE, "Its estimates": 1, "200 samples": 200, "1,000 samples": 1000}

DRAWING = threading.RLock()  # matplotlib's style and fonts are shared by all threads


@dataclass(frozen=True)
class Slide:
    """What is on the screen at one moment. Without a figure, the sentence says why."""

    sentence: str
    figure: Figure | None = None
    script: str = ""
    done: int = 0  # samples so far
    total: int = 0
    verdicts: Sequence[sentences.Standing] = ()

    def file(self, format: str) -> bytes:
        """The figure as "svg", "png" or "pdf"."""
        if self.figure is None:
            return b""
        # With no date and no random names in it, the same figure is the same SVG.
        with DRAWING, styled(), rc_context({"svg.hashsalt": "simlab"}), io.BytesIO() as file:
            self.figure.savefig(file, format=format, metadata={"Date": None} if format == "svg" else None)
            return file.getvalue()


@dataclass
class Demonstration:
    """One visitor's view of an experiment.

    The first picture of each kind sets its axes, and sliders leave them alone. A choice, such as another
    model, is another kind of picture.
    """

    experiment: Experiment
    _frames: dict[Any, list[tuple[Any, Span, Span]]] = field(default_factory=dict)
    _spans: dict[Any, Span] = field(default_factory=dict)
    _refitted: bool = False

    def slides(self, scene: Scene, stage: int) -> Iterator[Slide]:
        """The slide of a stage, after others that show its progress. Trouble becomes a plain message."""
        try:
            if stage > ONE_SAMPLE:
                yield from self._estimates(scene, stage)
            else:
                yield self._sample(scene, stage == ONE_SAMPLE)
        except Exception as error:  # the lecture goes on, whatever an experiment's own code does
            reason = error if isinstance(error, InputError) else f"{type(error).__name__}: {error}"
            yield Slide(f"There is nothing to show at these settings. {reason}")

    def refit(self) -> None:
        """Let the next pictures set their axes afresh, for their own settings alone."""
        self._frames.clear()
        self._spans.clear()
        self._refitted = True

    def _sample(self, scene: Scene, revealed: bool) -> Slide:
        with DRAWING, styled():
            figure = sample_figure(scene.experiment, scene.sample, revealed)
            frame = self._hold_still(figure, (self._choices(scene), revealed, len(figure.axes)))
        script = scripts.for_sample(scene, [limits for _, *limits in frame], revealed)
        return Slide(sentences.about_sample(scene.sample), figure, script)

    def _hold_still(self, figure: Figure, kind: Any) -> list[tuple[Any, Span, Span]]:
        """Give the figure the first layout and limits of its kind. That also halves the time to draw it."""
        if kind not in self._frames:
            figure.draw_without_rendering()
            self._frames[kind] = [(ax.get_position(), ax.get_xlim(), ax.get_ylim()) for ax in figure.axes]
        figure.set_layout_engine(None)
        for ax, (position, xlim, ylim) in zip(figure.axes, self._frames[kind], strict=True):
            ax.set(position=position, xlim=xlim, ylim=ylim)
        return self._frames[kind]

    def _estimates(self, scene: Scene, reps: int) -> Iterator[Slide]:
        kind = (self._choices(scene), scene.estimators, scene.parameter, reps > 1)
        marks = [] if self._refitted else landmarks(self.experiment, scene.parameter, reps == 1)
        for run in scene.runs(reps):
            done = run.results.manifest["computed"] // len(scene.estimators)
            span = self._spans.get(kind) or natural_span(run, scene.parameter, marks)
            if done >= min(reps, 20) and len(run.results.estimates):  # enough to know where the bulk lies
                self._spans[kind] = span
            with DRAWING, styled():
                figure = estimates_figure(run, scene.parameter, span)
            verdicts = sentences.verdicts(run) if done == reps > 1 else []
            script = scripts.for_estimates(scene, done, span)
            yield Slide(sentences.about_run(run, scene.parameter), figure, script, done, reps, verdicts)

    def _choices(self, scene: Scene) -> tuple[Any, ...]:
        return tuple(scene.cell[name] for name, each in self.experiment.settings.items() if each.choices)


@cache
def landmarks(experiment: Experiment, parameter: str, wide: bool) -> list[float]:
    """What an axis should have room for: truth and limits at the presets; if `wide`, every truth."""
    points = []
    for values in [*experiment.presets.values(), *(extremes(experiment) if wide else ())]:
        with suppress(Exception):  # the slide says what is wrong, if the lecturer goes there
            points.append(truth_at(experiment, values)[parameter])
    return points + [limit[parameter] for limit in _limits_at_presets(experiment) if parameter in limit]


@cache
def _limits_at_presets(experiment: Experiment) -> list[dict[str, float]]:
    limits = []
    for values in experiment.presets.values():
        for name in set(experiment.limits) & set(first_estimators(experiment)):
            with suppress(Exception):
                limits.append(experiment.limit(name, **values))
    return limits


@cache
def rehearse(experiment: Experiment) -> None:
    """Draw and fit beforehand, so that no inner loop is compiled or loaded under a slider."""
    scene = Scene.checked(experiment, {}, list(experiment.estimators))
    with suppress(Exception), DRAWING:  # the slide will say what is wrong
        sample_figure(scene.experiment, scene.sample)
    with suppress(Exception):
        sentences.about_run(next(scene.runs(1)), experiment.focus)
    for cell in _other_paths(experiment):
        with suppress(Exception):
            next(Scene.checked(experiment, dict(cell)).runs(1))


def _other_paths(experiment: Experiment) -> set[tuple[tuple[str, Any], ...]]:
    """Small samples at each choice, and with each slider on or off its low end (no frailty, few clusters)."""
    smallest = {name: each.low for name, each in experiment.settings.items() if each.is_count}
    return {
        tuple({**smallest, name: value}.items())
        for name, each in experiment.settings.items()
        for value in each.choices or [each.high if each.default == each.low else each.low]
        if value != each.default
    }
