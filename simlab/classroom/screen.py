"""Putting slides on the page, and the files that go with them."""

from base64 import b64encode
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

import marimo as mo
from markupsafe import Markup

from simlab.classroom.demonstration import RAW_DATA, Demonstration, Slide
from simlab.classroom.scene import Scene, file_stem
from simlab.data.frames import as_frame
from simlab.errors import InputError
from simlab.experiment.declaration import Values
from simlab.report.pages import TEMPLATES


def part(name: str, /, *arguments: Any, **controls: Any) -> mo.Html:
    """A part of the page, from the macro of this name. Text is escaped; the `controls` go in as they are."""
    macro = getattr(TEMPLATES.get_template("classroom.html").module, name)
    return mo.Html(str(macro(*arguments, **{key: _markup(each) for key, each in controls.items()})))


def sidebar(name: str, /, *arguments: Any, **controls: Any) -> mo.Html:
    """A `part` in the column of controls."""
    return mo.sidebar(part(name, *arguments, **controls), width="19rem")


def _markup(control: Any) -> Any:
    if isinstance(control, mo.ui.dictionary):
        return {name: _markup(each) for name, each in control.items()}
    return [*map(_markup, control)] if isinstance(control, mo.ui.array | list) else Markup(control.text)


def as_html(name: str, slide: Slide) -> mo.Html:
    """A slide with its figure drawn."""
    return part("slide", name, slide, b64encode(slide.file("svg")).decode())


@dataclass
class Screen:
    """What one visitor is looking at."""

    demonstration: Demonstration
    scene: Scene | None = None
    slide: Slide = field(default_factory=lambda: Slide(""))

    def show(self, values: Values, options: Mapping[str, Any], revealed: bool, seed: int) -> None:
        """Show the first slide for these controls now, and the rest from a thread that a control can stop."""
        ticked = [name for name, is_ticked in options["estimators"].items() if is_ticked]
        try:
            scene = Scene.checked(self.demonstration.experiment, values, ticked, options["parameter"], seed)
        except InputError as error:
            self.scene, slides = None, iter([Slide(str(error))])
        else:
            stage = options["stage"] if revealed else RAW_DATA
            self.scene, slides = scene, self.demonstration.slides(scene, stage)
        self.slide = next(slides)
        mo.output.replace(as_html(self.demonstration.experiment.name, self.slide))
        if self.slide.done < self.slide.total:
            mo.Thread(target=self._go_on, args=[slides], daemon=True).start()

    def downloads(self) -> list[mo.download]:
        """Buttons that save what is on the screen when they are pressed."""
        stem = file_stem(self.demonstration.experiment)
        return [
            mo.download(self._csv, f"{stem}-sample.csv", "text/csv", label="CSV"),
            mo.download(lambda: self.slide.file("pdf"), f"{stem}.pdf", "application/pdf", label="Figure"),
            mo.download(lambda: self.slide.script.encode(), f"{stem}-view.py", "text/plain", label="Script"),
        ]

    def _csv(self) -> bytes:
        if not (self.scene and self.slide.figure):
            return b""
        return as_frame(self.scene.sample).to_csv(index=False).encode()

    def _go_on(self, slides: Iterator[Slide]) -> None:
        """Show the slides as they come, until a control moves."""
        thread = mo.current_thread()
        for slide in slides:
            if thread.should_exit:
                return
            drawn = as_html(self.demonstration.experiment.name, slide)
            if thread.should_exit:  # it moved during the drawing
                return
            self.slide = slide
            mo.output.replace(drawn)
