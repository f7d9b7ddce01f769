import importlib
import sys
import threading
from functools import partial
from types import ModuleType

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from simlab.study.fingerprint import fingerprint, is_users, source_digest

SOURCE = """
import functools, numba, numpy as np
from dataclasses import dataclass

CUT, UNUSED = 1.0, 1.0
WORDS = {"a", "b"}

@functools.cache
def cached(): return 2.0

@numba.njit
def compiled(): return 3.0

@dataclass
class Trim:
    share: float = 4.0
    @property
    def rest(self): return 5.0

def outer(k):
    return lambda: k

inner = outer(6.0)

def helper(x, power=7.0):
    return [each + CUT for each in x] if x else estimator(x)

def estimator(x):  # a comment
    return helper(x), cached(), compiled(), Trim().rest, inner(), np.mean, WORDS
"""


def digest(source):
    namespace = {"__name__": "__main__"}
    exec(source, namespace)
    return fingerprint(namespace["estimator"])


@pytest.mark.parametrize(
    ("old", "new"),
    [
        *((f"{k}.0", "9.0") for k in range(2, 8)),
        ("= 1.0,", "= 9.0,"),
        ("np.mean", "np.sum"),
        ("each +", "each -"),
        ('"b"', '"c"'),
    ],
)
def test_an_edit_to_anything_that_the_function_reaches_changes_it(old, new):
    assert digest(SOURCE) != digest(SOURCE.replace(old, new))


@pytest.mark.parametrize(("old", "new"), [("# a comment", ""), ("\ndef ", "\n\n\ndef "), (", 1.0", ", 9.0")])
def test_comments_layout_and_unused_globals_do_not(old, new):
    assert digest(SOURCE) == digest(SOURCE.replace(old, new))


@pytest.mark.parametrize(
    "make",
    [
        lambda k: partial(np.quantile, q=k),
        lambda k: stats.norm(k),
        lambda k: np.r_[np.zeros(5000), k, np.zeros(5000)],
        lambda k: pd.DataFrame({"a": [1, k], "b": pd.Categorical(["x", "y"])}),
        lambda k: pd.Series(["x", "y"], index=[0, k]),
        lambda k: np.vectorize(lambda x: x + k),
        lambda k: [threading.Lock(), {"k": k}],
    ],
)
def test_objects_count_by_their_contents(make):
    assert fingerprint(make(1)) == fingerprint(make(1)) != fingerprint(make(2))


def test_the_users_module_is_followed_even_when_imported_inside_the_function(tmp_path, monkeypatch):
    def estimator():
        import edited_helpers

        return edited_helpers.value()

    monkeypatch.syspath_prepend(tmp_path)
    digests = set()
    for value in ("1", "22"):
        (tmp_path / "edited_helpers.py").write_text(f"def value(): return {value}")
        importlib.invalidate_caches()
        digests.add(fingerprint(estimator))
        del sys.modules["edited_helpers"]
    assert len(digests) == 2


@pytest.mark.parametrize(("folder", "counts"), [("estimate", True), ("report", False)])
def test_simlabs_source_counts_where_it_draws_or_fits(tmp_path, folder, counts):
    (tmp_path / folder).mkdir()
    digests = set()
    for text in ("a = 1", "a = 2"):
        (tmp_path / folder / "module.py").write_text(text)
        digests.add(source_digest(tmp_path))
    assert (len(digests) == 2) is counts


@pytest.mark.parametrize(("folder", "own"), [("site-packages", False), ("thesis", True)])
def test_a_library_from_another_environment_is_not_the_users_code(tmp_path, monkeypatch, folder, own):
    module = ModuleType("borrowed")
    module.__file__ = str(tmp_path / folder / "borrowed.py")
    monkeypatch.setitem(sys.modules, "borrowed", module)
    assert is_users("borrowed") is own


@pytest.mark.parametrize(
    ("files", "code"),
    [
        (["__init__.py"], "def it():\n    from thesis import constants\n    return constants.VALUE"),
        (["__init__.py"], "def it():\n    from .constants import VALUE\n    return VALUE"),
        ([], "import thesis.constants\ndef it():\n    return thesis.constants.VALUE"),
    ],
    ids=["a submodule", "a relative import", "a folder without __init__"],
)
def test_an_edit_inside_the_users_package_counts(tmp_path, monkeypatch, files, code):
    package = tmp_path / "thesis"
    package.mkdir()
    for name in files:
        (package / name).touch()
    (package / "estimators.py").write_text(code)
    monkeypatch.syspath_prepend(tmp_path)
    digests = []
    for value in (1, 22, 1):
        (package / "constants.py").write_text(f"VALUE = {value}")
        digests.append(fingerprint(importlib.import_module("thesis.estimators").it))
        for name in ("thesis", "thesis.estimators", "thesis.constants"):  # as in a new process
            sys.modules.pop(name, None)
    assert digests[0] == digests[2] != digests[1]
