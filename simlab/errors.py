"""The one exception for a user's mistake, and messages that point to the remedy."""

from collections.abc import Iterable
from difflib import get_close_matches
from itertools import pairwise


class InputError(ValueError):
    """Data or options that cannot give a right answer. The message names the cause."""


def unknown(kind: str, name: object, known: Iterable[object]) -> InputError:
    """The error for a name that is not among the known ones, with the nearest as a suggestion.

    >>> print(unknown("baseline", "weibul", ["weibull", "gompertz"]))
    There is no baseline 'weibul'. Did you mean 'weibull'?
    """
    names = {str(each).casefold(): str(each) for each in known}
    nearest = get_close_matches(str(name).casefold(), names, n=1)
    if nearest:
        return InputError(f"There is no {kind} {name!r}. Did you mean {names[nearest[0]]!r}?")
    listed = ", ".join(list(names.values())[:20]) + (", ..." if len(names) > 20 else "")
    return InputError(f"There is no {kind} {name!r}." + (f" Choose from: {listed}." if names else ""))


def check_choice(kind: str, name: object, known: Iterable[object]) -> None:
    """Refuse a name that is not among the known ones."""
    if name not in known:
        raise unknown(kind, name, known)


def check_positive(**values: float) -> None:
    """Refuse any of the named values that is not a finite number above zero."""
    for name, value in values.items():
        if not 0 < value < float("inf"):
            raise InputError(f"{name} must be a finite number above zero, not {value}.")


def check_level(level: float) -> None:
    """Refuse a confidence level that is not a share."""
    if not 0 < level < 1:
        raise InputError(f"The confidence level must lie between 0 and 1, such as 0.95, not {level}.")


def check_rising(name: str, times: list[float]) -> None:
    """Refuse times that do not mark off successive intervals from zero."""
    if not all(low < high for low, high in pairwise([0.0, *times, float("inf")])):
        raise InputError(f"{name} must be finite, above zero and rising, not {times}.")
