"""The tables of the pages on data say what the code does."""

import re
from functools import cache
from pathlib import Path

import matplotlib.pyplot as plt
import pytest

from simlab.capacity import LIMITS

DOCS = Path(__file__).parents[1] / "docs"
PAGE = (DOCS / "stata-and-r.md").read_text(encoding="utf-8")
CALLS = re.findall(r"\| `((?:sl|spells)\.[^`]*)` \|$", PAGE, flags=re.MULTILINE)


@cache
def namespace():
    names = {}
    exec(re.search(r"```python\n(.*?)```", PAGE, flags=re.DOTALL)[1], names)
    return names


def test_every_row_of_the_table_has_a_call():
    table = PAGE.split("## Commands")[1].split("## Conventions")[0]
    assert len(CALLS) == table.count("\n| ") - 1


@pytest.mark.parametrize("call", CALLS)
def test_the_counterpart_of_each_command_runs(call):
    result = eval(call, namespace())
    plt.close("all")
    assert getattr(result, "converged", result is not None), result


def test_the_stated_limits_are_the_real_ones():
    page = (DOCS / "data.md").read_text(encoding="utf-8")
    stated = re.findall(r"^\| ([\w -]+) \| ([\d,]+) \|$", page, flags=re.MULTILINE)
    assert {name: int(value.replace(",", "")) for name, value in stated} == LIMITS
