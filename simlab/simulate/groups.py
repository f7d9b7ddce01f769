"""Spells that belong together: the members of a cluster, and the repeated spells of one person."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import inf

from simlab.errors import InputError
from simlab.models.baselines import Baseline


def whole_number(what: str, value: float) -> int:
    """`value` as an int, if it is a whole number of 1 or more."""
    if isinstance(value, str) or not (1 <= value < inf and value == int(value)):
        raise InputError(f"{what} must be a whole number, 1 or more, not {value!r}.")
    return int(value)


def _names(names: Sequence[str]) -> tuple[str, ...]:
    return (names,) if isinstance(names, str) else tuple(names)


@dataclass(frozen=True)
class Clusters:
    """Clusters of `size` spells, which share their frailty and the named `covariates`.

    Clusters take the `baselines` in turn, in place of the model's own.
    """

    size: int
    covariates: Sequence[str] = ()
    baselines: Sequence[Baseline] = ()
    shared_frailty: bool = True

    def __post_init__(self) -> None:
        object.__setattr__(self, "size", whole_number("The size of a cluster", self.size))
        object.__setattr__(self, "covariates", _names(self.covariates))
        object.__setattr__(self, "baselines", tuple(self.baselines))


@dataclass(frozen=True)
class Repeats:
    """Each person has spells back to back, up to a number of `spells` or until a `window` closes.

    A person keeps their frailty and the named `covariates`; the others are drawn again for each spell. A
    censored spell ends the record. The covariate `responding` is raised by `shift` in a spell that follows
    one shorter than `within`, as when a child's early death brings the next birth forward.
    """

    spells: int | None = None
    window: float = inf
    covariates: Sequence[str] = ()
    responding: str | None = None
    shift: float = 1.0
    within: float = 1.0

    def __post_init__(self) -> None:
        object.__setattr__(self, "covariates", _names(self.covariates))
        if self.spells is not None:
            object.__setattr__(self, "spells", whole_number("The number of spells", self.spells))
        if not self.window > 0 or (self.spells is None and self.window == inf):
            raise InputError("Repeated spells need an end: a number of spells, or a window above zero.")
        if not (abs(self.shift) < inf and self.within >= 0):
            raise InputError("A response needs a finite shift, and `within` cannot be negative.")
