"""What a run leaves on disk: a folder named after the experiment, and its lesson in the course page."""

import re
from os import PathLike
from pathlib import Path

import pandas as pd
from matplotlib.figure import Figure

from simlab.experiment.run import Run
from simlab.report.pages import replacing, write_course, write_lesson
from simlab.report.style import styled
from simlab.report.tables import spreadsheet_text

EXTRA_TABLE = re.compile(r"table-\d+\.(csv|tex)")


def save_run(run: Run, out: str | PathLike[str] = "figures", command: str = "") -> Path:
    """Write a run's figure, tables, claims and lesson below `out`, and return the path of the figure."""
    # All is computed before anything is written, so a mistake cannot leave files of two different runs.
    figure, tables = run.figure(), run.tables
    experiment, folder = run.experiment, Path(out) / run.experiment.name
    folder.mkdir(parents=True, exist_ok=True)
    _write_figure(figure, folder)
    _write_tables(run, folder)
    write_lesson(
        folder,
        order=experiment.order,
        heading=experiment.question,  # the finding would give the prediction away
        finding=experiment.title if run.is_established else "",
        experiment=experiment,
        description="; ".join(filter(None, [run.headline, *(ax.get_title("left") for ax in figure.axes)])),
        size=(figure.get_size_inches() * 100).astype(int),
        verdicts=run.verdicts,
        notes=run.notes,
        tables=tables,
        command=command,
    )
    write_course(folder.parent)
    return folder / f"{experiment.name}.png"


def _write_figure(figure: Figure, folder: Path) -> None:
    with styled():
        if engine := figure.get_layout_engine():
            engine.execute(figure)
            figure.set_layout_engine(None)  # or each file would find the same layout again
        for ending, metadata in (("png", {}), ("pdf", {"CreationDate": None})):
            with replacing(folder / f"{folder.name}.{ending}") as draft:
                figure.savefig(draft, metadata=metadata)


def _write_tables(run: Run, folder: Path) -> None:
    claims = [(each.text, each.status, each.sentence) for each in run.verdicts]
    summary, *extras = run.tables.values()
    texts = {
        "summary.csv": _csv(run.summary),
        "summary.tex": summary.to_latex(),
        "claims.csv": _csv(pd.DataFrame(claims, columns=["claim", "status", "evidence"])),
        "failures.csv": _csv(run.results.failures),
    }
    for number, table in enumerate(extras, start=1):
        texts |= {f"table-{number}.csv": table.to_csv(), f"table-{number}.tex": table.to_latex()}
    for name, text in texts.items():
        with replacing(folder / name) as draft:
            # The byte-order mark tells a spreadsheet that β is β.
            draft.write_text(
                text, encoding="utf-8-sig" if name.endswith(".csv") and not text.isascii() else "utf-8"
            )
    for file in folder.iterdir():
        if EXTRA_TABLE.fullmatch(file.name) and file.name not in texts:
            file.unlink(missing_ok=True)  # from an earlier run, which this one has replaced


def _csv(frame: pd.DataFrame) -> str:
    """At full precision, with labels that no spreadsheet will run."""
    words = frame.select_dtypes(exclude=["number", "bool"])
    safe = frame.assign(**{name: [spreadsheet_text(str(cell)) for cell in words[name]] for name in words})
    return safe.rename(columns=spreadsheet_text).to_csv(index=False, lineterminator="\n")
