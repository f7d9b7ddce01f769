"""Measures and figures as they read in verdicts, tables and plots."""

import math
from collections.abc import Mapping
from typing import Any


def in_words(measure: str) -> str:
    """A column's name as it reads in a sentence.

    >>> in_words("empirical_se"), in_words("rejection")
    ('empirical SE', 'rejection rate')
    """
    words = [word.upper() if word in ("se", "sd", "mse", "rmse") else word for word in measure.split("_")]
    return " ".join(words).replace("rejection", "rejection rate").replace("bias elim", "bias-elim")


def capitalised(text: str) -> str:
    """Text with a capital first letter. Unlike `str.capitalize`, this leaves SE and RMSE as they are."""
    return text[0].upper() + text[1:]


def for_parameter(name: str) -> str:
    """The end of a phrase such as "the bias for x"; nothing where the parameter has no name of its own."""
    return "" if name in ("", "test", "value") else f" for {name}"


def subject_of(measure: str, line: Mapping[str, Any]) -> str:
    """A phrase such as "the bias of Cox for x", from a row of a summary."""
    estimator = f" of {line['estimator']}" if "estimator" in line else ""
    return f"the {in_words(measure)}{estimator}{for_parameter(line.get('parameter', ''))}"


def decimals_for(mcse: float) -> int:
    """The last decimal place that an error supports: its first digit, or its second after a leading 1.

    >>> decimals_for(0.0048), decimals_for(0.0149), decimals_for(30.0)
    (3, 3, -1)
    """
    return -math.floor(math.log10(mcse / 2))


def rounded(number: float, mcse: float) -> str:
    """A number to the decimals that its error supports."""
    if not 1e-12 < mcse < 1e9:
        return f"{number:.4g}"
    return f"{number:z.{max(decimals_for(mcse), 0)}f}"


def percent(level: float) -> str:
    """A nominal level, in full.

    >>> percent(0.95), percent(1 - 0.975)
    ('95%', '2.5%')
    """
    return f"{100 * level:g}%"
