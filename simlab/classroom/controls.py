"""The page's controls, made from an experiment's declaration."""

import math
from collections.abc import Callable, Mapping
from typing import Any

import marimo as mo

from simlab.classroom.demonstration import STAGES
from simlab.classroom.scene import first_estimators, parameters
from simlab.experiment.declaration import Experiment, Values
from simlab.experiment.setting import Setting
from simlab.study.cells import as_text


def text(label: object) -> str:
    """A label that marimo's Markdown leaves as it is.

    >>> text("a*b <i>")
    'a&#42;b &#60;i&#62;'
    """
    return "".join(each if each.isalnum() or each == " " else f"&#{ord(each)};" for each in str(label))


def menu(experiments: Mapping[str, Experiment]) -> mo.ui.dropdown:
    """The demonstrations by name, since their titles give the answers away. The address keeps the choice."""
    address = mo.query_params()
    first = next((name for name in experiments if name == address.get("show")), next(iter(experiments)))
    return mo.ui.dropdown(
        list(experiments), first, full_width=True, on_change=lambda name: address.set("show", name)
    )


def settings(experiment: Experiment, values: Values) -> mo.ui.dictionary:
    """A slider or a list for each setting, starting at these values."""
    cell = experiment.cell(**values)
    return mo.ui.dictionary({name: _control(each, cell[name]) for name, each in experiment.settings.items()})


def presets(experiment: Experiment, move_to: Callable[[Values], None]) -> mo.ui.array:
    """A button for the defaults and for each preset."""

    def button(label: str, values: Values) -> mo.ui.button:
        return mo.ui.button(label=text(label), on_change=lambda _: move_to(dict(values)))

    return mo.ui.array([button(*each) for each in {"Defaults": {}, **experiment.presets}.items()])


def options(experiment: Experiment) -> mo.ui.dictionary:
    """What to show, once the answer is revealed."""
    names = {experiment.labels.get(name, name): name for name in parameters(experiment)}
    ticked = first_estimators(experiment)
    boxes = {name: mo.ui.checkbox(name in ticked, label=text(name)) for name in experiment.estimators}
    return mo.ui.dictionary(
        {
            "stage": mo.ui.radio(STAGES, next(iter(STAGES)), inline=True),
            "estimators": mo.ui.dictionary(boxes),
            "parameter": mo.ui.dropdown(names, next(iter(names)), full_width=True),
        }
    )


def _control(setting: Setting, value: Any) -> Any:
    if setting.choices:
        choices = {as_text(choice): choice for choice in setting.choices}
        return mo.ui.dropdown(choices, as_text(value), full_width=True)
    kind = int if setting.is_count else float
    low, high = kind(setting.low or 0), kind(setting.high or 0)
    step = setting.step or 10.0 ** math.floor(math.log10((high - low) / 20 or 1))
    step = max(int(step), 1) if setting.is_count else float(step)
    start = min(max(value, low), high)  # a preset may lie beyond the slider
    return mo.ui.slider(low, high, step, start, show_value=True, full_width=True)
