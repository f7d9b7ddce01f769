"""Stock sampling: taking the spells that are in progress on one date."""

from dataclasses import dataclass
from math import inf

from simlab.errors import InputError, check_choice


@dataclass(frozen=True)
class Stock:
    """Spells in progress on the sampling date, after a constant inflow that has lasted `window`.

    An endless window is the steady state. `observed` says which durations the data hold:

    - "both": `entry` is the elapsed duration and `time` is elapsed plus residual;
    - "elapsed": `time` is the duration up to the sampling date;
    - "residual": `time` is the duration from the sampling date on, perhaps censored.
    """

    window: float = inf
    observed: str = "both"

    def __post_init__(self) -> None:
        check_choice("stock observation", self.observed, ("both", "elapsed", "residual"))
        if not self.window > 0:
            raise InputError(f"The inflow window must be above zero, not {self.window}.")
