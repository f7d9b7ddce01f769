"""The course: one page that gathers the lessons in a folder and can be posted as it is.

Each lesson keeps its part of the page beside its figure, so running one experiment leaves the others there.
"""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from simlab.errors import InputError
from simlab.report.markup import formulas, markdown

LESSON = "lesson.json"
SIGNATURE = b'<meta name="generator" content="simlab">'
TEMPLATES = Environment(
    loader=PackageLoader("simlab.report"), autoescape=True, undefined=StrictUndefined, trim_blocks=True
)
TEMPLATES.filters.update(markdown=markdown, formulas=formulas)


def check_folder(folder: Path) -> None:
    """Refuse a folder whose ``index.html`` is somebody else's page."""
    page = folder / "index.html"
    if page.is_file() and SIGNATURE not in page.read_bytes():
        raise InputError(f"{page} is not simlab's, and the course would replace it. Choose another folder.")


def write_lesson(folder: Path, *, order: float, heading: str, **content: Any) -> None:
    """Keep a lesson's part of the course in its folder."""
    body = TEMPLATES.get_template("lesson.html").render(name=folder.name, **content)
    with replacing(folder / LESSON) as draft:
        draft.write_text(json.dumps({"order": order, "heading": heading, "body": body}), encoding="utf-8")


def write_course(folder: Path) -> Path:
    """Write ``index.html`` from every lesson below the folder, in teaching order."""
    check_folder(folder)
    lessons = []
    for file in sorted(folder.glob(f"*/{LESSON}")):
        with suppress(ValueError, KeyError, TypeError):  # somebody else's file of the same name
            kept = json.loads(file.read_text(encoding="utf-8"))
            lessons.append((float(kept["order"]), file.parent.name, kept["heading"], kept["body"]))
    with replacing(folder / "index.html") as draft:
        draft.write_text(
            TEMPLATES.get_template("course.html").render(lessons=sorted(lessons)), encoding="utf-8"
        )
    return folder / "index.html"


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A draft that takes the file's place once it is complete, so that no reader ever sees half a file."""
    draft = path.with_name(f".{os.getpid()}-{path.name}")
    try:
        yield draft
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
