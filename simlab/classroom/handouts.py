"""A set of exercises on disk: a folder for each student, and beside those the lecturer's key.

A task sheet describes the data and names what to estimate. It leaves out the experiment's name, question,
model and estimators, since each of them says what is going on in the data.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pandas as pd

from simlab.classroom.exercises import Exercise, ExerciseSet
from simlab.classroom.roster import folder_names
from simlab.classroom.scene import parameters
from simlab.errors import InputError
from simlab.experiment.declaration import Experiment
from simlab.report.pages import TEMPLATES
from simlab.report.tables import spreadsheet_text
from simlab.study.results import Results

STATA_DATE = datetime(2000, 1, 1)  # a fixed stamp, so that one seed gives one file, byte for byte
ANSWERS = ["estimator", "parameter", "truth", "estimate", "se", "lower", "upper", "p_value"]
MEANINGS = {
    "time": "Duration at which the row ends",
    "event": "1 if it ends in an exit, 0 if it is censored",
    "entry": "Duration at which the row comes under observation",
    "id": "The spell to which the row belongs",
    "cluster": "The group or person to which the spell belongs",
    "person": "The person to whom the spell belongs",
    "spell": "The number of the spell among that person's",
    "strata": "The stratum",
    "weights": "The number of spells for which the row stands",
    "cause": "The way in which the spell ends",
    "treated_at": "Duration at which treatment starts; empty if it has not started",
    "assigned": "1 if assigned to treatment",
    "lower": "The spell lasts longer than this",
    "upper": "The spell has ended by this duration; empty if it is censored",
    "period": "The last period in which the spell is seen",
    "elapsed": "Duration up to the sampling date",
    "residual": "Duration from the sampling date on",
    "y": "The outcome",
    "censored": "-1 if y is a lower limit that was reached, 1 if an upper one, 0 if y is exact",
    "left": "Outcomes below this are recorded as this",
    "right": "Outcomes above this are recorded as this",
    "exposure": "The time over which y is counted",
}


def write_handouts(
    exercises: ExerciseSet,
    students: Sequence[str],
    folder: Path,
    *,
    format: str = "csv",
    task: str = "",
    command: str = "",
) -> pd.DataFrame:
    """Write everything into a new or empty folder, or on any error nothing. Returns the key.

    `task` is Markdown in place of the usual questions, and `command` is noted in the key.
    """
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(f"{folder} is already in use, and nothing is overwritten. Choose another --out.")
    folder.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=folder if folder.exists() else folder.parent) as temporary:
        draft, lines = Path(temporary), []
        for student, name in folder_names(students).items():
            exercise = exercises.exercise(student)
            _write_handout(exercises, exercise, draft / "students" / name, format, task)
            lines += [{"student": student, "folder": name, **line} for line in _answers(exercises, exercise)]
        key = pd.DataFrame(lines)
        _write_key(exercises, key, draft, command)
        folder.mkdir(exist_ok=True)
        for each in list(draft.iterdir()):
            each.rename(folder / each.name)
    return key


def _asked(experiment: Experiment, results: Results) -> list[str]:
    """The parameters to ask for: not those that the estimators give only at other settings."""
    answered = set(results.estimates["parameter"])
    return [name for name in parameters(experiment) if name in answered or len(results.failures)]


def _in_words(parameter: str, exercise: Exercise, labels: Mapping[str, str]) -> str:
    """A parameter as the sheet asks for it. Where it can, that avoids the label, which may hold a hint."""
    *hazard, name = parameter.split(".")
    if parameter == "test":
        return "A suitable test, with its null hypothesis and p-value"
    if hazard and hazard[-1] in ("baseline", "frailty"):
        return f"The {name} of the {' '.join(hazard)}"
    covariates = {column: column for column in exercise.data} | {"treated": "treatment"}
    if parameter in covariates:
        return f"The effect of {covariates[parameter]} on the {exercise.scale}"
    if name in covariates:
        return f"The effect of {covariates[name]} on the {exercise.scale} of {' '.join(hazard)}"
    return labels.get(parameter, f"The parameter {parameter}")


def _write_handout(exercises: ExerciseSet, exercise: Exercise, folder: Path, format: str, task: str) -> None:
    folder.mkdir(parents=True)
    data, file = exercise.data, folder / f"data.{format}"
    if format == "dta":
        data = data.rename(columns=_stata_name)
        data.to_stata(file, write_index=False, version=118, time_stamp=STATA_DATE)
    else:
        data.to_csv(file, index=False)
    roles = {
        name: role for role, name in getattr(exercise.sample, "roles", {}).items() if isinstance(name, str)
    }
    meanings = [
        MEANINGS.get(name) or MEANINGS.get(roles.get(name, ""), "Covariate") for name in exercise.data
    ]
    stock, experiment = getattr(exercise.sample, "sampling", None), exercises.experiment
    sheet = TEMPLATES.get_template("task.html").render(
        student=exercise.student,
        file=file.name,
        rows=len(data),
        columns=dict(zip(data.columns, meanings, strict=True)),
        stock=stock,
        window=stock.window if stock and math.isfinite(stock.window) else None,
        known={experiment.settings[name].label: exercise.cell[name] for name in exercises.disclosed},
        asked=[_in_words(each, exercise, experiment.labels) for each in _asked(experiment, exercise.results)],
        task=task,
    )
    (folder / "task.html").write_text(sheet, encoding="utf-8")


def _stata_name(name: object) -> str:
    plain = "".join(each if each.isalnum() else "_" for each in str(name))
    return ("_" + plain if plain[:1].isdigit() else plain)[:32]


def _answers(exercises: ExerciseSet, exercise: Exercise) -> Iterator[dict[str, Any]]:
    """A line for each estimator and parameter, and one for each fit that failed."""
    drawn = {f"setting.{name}": exercise.cell[name] for name in [*exercises.secret, *exercises.given]}
    for line in exercise.results.estimates[ANSWERS].to_dict("records"):
        yield {**line, "note": "", **drawn}
    for line in exercise.results.failures.to_dict("records"):
        yield dict.fromkeys(ANSWERS, math.nan) | {
            "estimator": line["estimator"],
            "parameter": "",
            "note": f"failed: {line['reason']}",
            **drawn,
        }


def _write_key(exercises: ExerciseSet, key: pd.DataFrame, folder: Path, command: str) -> None:
    safe = key.map(lambda value: spreadsheet_text(value) if isinstance(value, str) else value)
    safe.to_csv(folder / "key.csv", index=False, encoding="utf-8-sig")  # the mark makes Excel read UTF-8
    shown = key[key["parameter"].isin([*parameters(exercises.experiment), ""])]
    students = {name: lines.to_dict("records") for name, lines in shown.groupby("student", sort=False)}
    page = TEMPLATES.get_template("key.html").render(
        exercises=exercises, students=students, common=common_truths(exercises, key), command=command
    )
    (folder / "key.html").write_text(page, encoding="utf-8")


def common_truths(exercises: ExerciseSet, key: pd.DataFrame) -> list[str]:
    """The parameters asked for whose truth is the same for every student."""
    asked = parameters(exercises.experiment)
    truths = key[key["parameter"].isin(asked)].groupby("parameter")["truth"].nunique()
    return list(truths.index[truths == 1]) if key["student"].nunique() > 1 else []
