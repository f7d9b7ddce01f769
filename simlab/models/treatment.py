"""Treatment that starts during a spell: the timing-of-events model (Abbring and van den Berg 2003).

    hazard of treatment (t | x, V) = V_s · λ_s(t) · exp(x'β_s), until it starts at S;
    hazard of exit (t | x, V, S)   = V_e · λ_e(t) · exp(x'β_e + δ · 1{t > S}).

Correlated frailties are selection on unobservables. The effect δ is identified if nobody reacts before S;
`anticipation` and `ex_ante` break that assumption on purpose.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from simlab.errors import InputError, check_choice
from simlab.models.baselines import checked_cuts
from simlab.models.joint_frailty import JointFrailty, check_joint, marginal_hazard
from simlab.models.mph import MPH, Covariates, check_kind, linear_index
from simlab.models.scores import Distribution, check_distribution

CLOCKS = ("elapsed", "start", "since")


@dataclass(frozen=True)
class Effect:
    """The change δ in the log hazard of exit: `size`, plus whichever of these apply.

    - `covariates`: a coefficient for each, and `frailty`: one for log V_e.
    - `elapsed`, `start`, `since`: pieces of t, of S and of t - S, as {cut: extra effect in the piece that
      begins there}. Each extra is measured from the first piece.

    Before the start, the log hazard changes by `anticipation` during the last `notice` units of time, and by
    `ex_ante` throughout for those who are assigned to treatment.

    >>> Effect(0.5, since={1: -0.25}).log_ratio([1, 2.5, 4], start=2)
    array([0.  , 0.5 , 0.25])
    """

    size: float = 0.0
    covariates: Mapping[str, float] = field(default_factory=dict)
    elapsed: Mapping[float, float] = field(default_factory=dict)
    start: Mapping[float, float] = field(default_factory=dict)
    since: Mapping[float, float] = field(default_factory=dict)
    frailty: float = 0.0
    anticipation: float = 0.0
    notice: float = 0.0
    ex_ante: float = 0.0

    def __post_init__(self) -> None:
        check_kind("covariates", self.covariates, "items", "{'x': 0.2}")
        for clock in CLOCKS:
            check_kind(clock, getattr(self, clock), "items", "{cut: extra effect}")
            checked_cuts(list(getattr(self, clock)))
        sizes = [*self.parameters().values(), self.frailty, self.anticipation, self.notice, self.ex_ante]
        if np.array(sizes).dtype.kind not in "biuf" or not np.isfinite(sizes).all() or self.notice < 0:
            raise InputError(
                "Every part of a treatment effect must be a finite number, and notice not negative."
            )

    def parameters(self) -> dict[str, float]:
        """The parameters under the names that a fit gives them, after ``exit.``."""
        named = {"treated": self.size} | {f"treated:{name}": value for name, value in self.covariates.items()}
        for clock in CLOCKS:
            extras = enumerate(getattr(self, clock).values(), start=2)
            named |= {f"treated:{clock}_{piece}": extra for piece, extra in extras}
        return named

    def breaks(self, start: np.ndarray) -> np.ndarray:
        """The times at which the effect can change, as (times, people)."""
        times = [start, *(start + cut for cut in self.since), *(np.maximum(start, c) for c in self.elapsed)]
        return np.array([*times, np.maximum(start - self.notice, 0)] if self.anticipation else times)

    def log_ratio(self, t: ArrayLike, start: Any, x: Covariates = None, v: ArrayLike = 1.0) -> np.ndarray:
        """The change in the log hazard just after t, for a treatment that starts at `start` (inf: never)."""
        t = np.asarray(t, dtype=float)
        during = self.size + linear_index(self.covariates, x)
        if self.frailty:
            during = during + self.frailty * np.log(np.where(np.greater(v, 0), v, 1.0))
        during = during + _extra(self.elapsed, [t >= cut for cut in self.elapsed])
        during = during + _extra(self.start, [start > cut for cut in self.start])
        during = during + _extra(self.since, [t >= start + cut for cut in self.since])
        before = self.ex_ante * np.isfinite(start) + self.anticipation * (t >= start - self.notice)
        return np.where(t >= start, during, before)


def _extra(pieces: Mapping[float, float], passed: list[np.ndarray]) -> np.ndarray:
    """The extra effect of the piece reached, given which cuts have been passed."""
    return np.array([0.0, *pieces.values()])[sum(passed)]


@dataclass(frozen=True)
class Assignment:
    """Treatment by lottery: a `share` of people are assigned at time 0 and start after `wait`.

    No wait is static treatment. A wait, fixed or drawn from a distribution, is a waiting list.
    """

    share: float = 0.5
    wait: Distribution = 0.0

    def __post_init__(self) -> None:
        if not 0 <= self.share <= 1:
            raise InputError(f"The share assigned to treatment must lie between 0 and 1, not {self.share}.")
        check_distribution("The wait for treatment", self.wait, lowest=0)


@dataclass(frozen=True)
class TimingOfEvents:
    """A hazard of exit, a way into treatment, its effect, and the joint frailty of (exit, treatment).

    `treatment` is a hazard or an `Assignment`. A number for `effect` is a constant effect.
    """

    exit: MPH
    treatment: MPH | Assignment
    effect: Any = 0.0
    frailty: JointFrailty = None

    def __post_init__(self) -> None:
        if not isinstance(self.effect, Effect):
            object.__setattr__(self, "effect", Effect(self.effect))
        check_joint(self.frailty, list(self.hazards.values()))
        if self.effect.ex_ante and not isinstance(self.treatment, Assignment):
            raise InputError(
                "An ex-ante effect is that of being assigned, so it needs treatment=Assignment(...). "
                "With a hazard of treatment, use anticipation and notice."
            )

    @property
    def hazards(self) -> dict[str, MPH]:
        """The hazards by name. A lottery is not one."""
        if isinstance(self.treatment, Assignment):
            return {"exit": self.exit}
        return {"exit": self.exit, "treatment": self.treatment}

    def marginal(self, hazard: str = "exit") -> MPH:
        """The model of the duration without treatment, or of the start of treatment if nobody left."""
        check_choice("hazard", hazard, self.hazards)
        return marginal_hazard(self.frailty, list(self.hazards.values()), list(self.hazards).index(hazard))
