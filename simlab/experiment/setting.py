"""A setting: one quantity of an experiment that a slider or ``--set`` can change."""

import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from simlab.errors import InputError, unknown


@dataclass(frozen=True)
class Setting:
    """A number with the range of its slider, or one of some choices. It has the type of its default.

    >>> Setting("Sample size", 500, low=50, high=5000, step=50).convert("1e3")
    1000
    >>> Setting("Sampling", "stock", choices=["stock", "flow"]).convert("Flow")
    'flow'
    """

    label: str
    default: Any
    low: float | None = None
    high: float | None = None
    step: float | None = None
    choices: Sequence[Any] = ()

    def __post_init__(self) -> None:
        if isinstance(self.default, bool):
            object.__setattr__(self, "choices", (False, True))
        if not self.choices and (self.low is None or self.high is None):
            raise InputError(f"The setting {self.label!r} needs low= and high=, or choices=.")
        if not self.offers(self.default):
            raise InputError(f"The default of {self.label!r} is {self.default!r}, outside {self.range}.")
        if self.is_count and not all(
            float(each or 0).is_integer() for each in (self.low, self.high, self.step)
        ):
            raise InputError(f"Write the default of {self.label!r} as {self.default}.0 to allow fractions.")

    @property
    def is_count(self) -> bool:
        """Whether it takes whole numbers only."""
        return not self.choices and isinstance(self.default, int)

    @property
    def range(self) -> str:
        """The range or the choices, in words."""
        return ", ".join(map(str, self.choices)) if self.choices else f"{self.low:g} to {self.high:g}"

    def offers(self, value: Any) -> bool:
        """Whether the slider reaches this value. A run may go beyond it, where the design allows."""
        return value in self.choices if self.choices else self.low <= value <= self.high

    def convert(self, value: Any) -> Any:
        """A value, or its text, in the setting's own type."""
        number = math.nan
        with suppress(TypeError, ValueError):
            number = float(value)
        for choice in self.choices:
            if choice == number or str(choice).casefold() == str(value).casefold():
                return choice
        if self.choices:
            raise unknown(f"choice for {self.label!r} called", value, self.choices)
        if not math.isfinite(number) or (self.is_count and not number.is_integer()):
            kind = "whole" if self.is_count else "finite"
            raise InputError(f"{self.label} takes a {kind} number, such as {self.default}, not {value!r}.")
        return int(number) if self.is_count else number
