"""Judging a statement about simulated figures: it holds, it fails, or the replications cannot yet tell.

Each figure has an interval from its Monte Carlo error, and a range in which the statement puts it.

- The statement *holds* if every interval lies inside its range. That takes no correction for the number of
  figures, since each must pass. The intervals are one-sided at 1% for a direction, and at 5% at each end of a
  tolerance (the usual test of equivalence).
- It *fails* if any interval lies wholly outside. Among many figures one would by chance, so those intervals
  are widened (Bonferroni) until a true statement fails in at most 1% of studies.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from scipy.special import stdtrit

from simlab.estimate.confidence import wilson
from simlab.study.wording import capitalised, rounded

Status = Literal["holds", "fails", "undecided"]
FALSE_FAILURES = 0.01
FEWEST_REPLICATIONS = 20  # with fewer, the Monte Carlo error is itself a guess
MOST_FAILURES = 0.2  # with a larger share, the fits that are left may be a selected few


@dataclass(frozen=True)
class Verdict:
    """What the results say about a claim. The `sentence` gives the figures on which that rests."""

    text: str
    status: Status
    sentence: str

    @property
    def holds(self) -> bool:
        return self.status == "holds"

    def __str__(self) -> str:
        return f"{self.status}: {self.text.rstrip('.')}. {self.sentence}"


@dataclass(frozen=True)
class Evidence:
    """A simulated figure, and the range from `low` to `high` in which a claim puts it."""

    subject: str  # "the bias of Cox for x"
    place: str  # "variance = 1"
    value: float
    mcse: float
    low: float
    high: float
    replications: int
    failures: int = 0
    is_rate: bool = False
    only_refutes: bool = False  # it can count against the claim, but need not be shown in favour

    def interval(self, tail: float) -> tuple[float, float]:
        t = float(stdtrit(self.replications - 1, 1 - tail))
        if self.is_rate:
            return wilson(self.value, self.replications, t)
        return self.value - t * self.mcse, self.value + t * self.mcse

    def obstacle(self) -> str:
        """Why the figure can decide nothing, if so."""
        if self.failures > MOST_FAILURES * (self.failures + self.replications):
            return f"{self.failures:,} of {self.failures + self.replications:,} fits failed"
        if self.replications < FEWEST_REPLICATIONS:
            return f"it takes at least {FEWEST_REPLICATIONS} replications, and there are {self.replications}"
        return "" if math.isfinite(self.value + self.mcse) else "the rows do not give this figure"

    def is_inside(self) -> bool:
        lower, upper = self.interval(0.05 if math.isfinite(self.high - self.low) else 0.01)
        return self.only_refutes or (self.low < lower and upper < self.high)

    def is_outside(self, among: int) -> bool:
        lower, upper = self.interval(FALSE_FAILURES / 2 / among)
        return upper <= self.low or lower >= self.high

    def margin(self) -> float:
        """How far inside its range the figure lies, in Monte Carlo errors."""
        return min(self.value - self.low, self.high - self.value) / max(self.mcse, 1e-300)

    def __str__(self) -> str:
        figure = f"{self._show(self.value)} (MC error {self._show(self.mcse)})"
        low, high = (f"{100 * end:.3g}%" if self.is_rate else f"{end:.3g}" for end in (self.low, self.high))
        ranges = {(True, True): f"between {low} and {high}", (True, False): f"above {low}"}
        claimed = ranges.get((self.low > -math.inf, self.high < math.inf), f"below {high}")
        failed = f"; {self.failures:,} failed fits" if self.failures else ""
        return f"{self.subject} is {figure}{self.where()}; claimed: {claimed}{failed}"

    def where(self) -> str:
        return f" at {self.place}" if self.place else ""

    def _show(self, number: float) -> str:
        scale, unit = (100, "%") if self.is_rate else (1, "")
        return rounded(number * scale, self.mcse * scale) + unit


def judge(text: str, evidence: Sequence[Evidence]) -> Verdict:
    """The verdict on all the evidence, with a sentence on its weakest figure."""
    if not evidence:
        return Verdict(text, "undecided", "The cells that it speaks of were not run.")
    usable = [each for each in evidence if not each.obstacle()]
    if against := [each for each in usable if each.is_outside(len(evidence))]:
        return Verdict(text, "fails", _sentence(against, len(evidence), "Contradicted by"))
    if blocked := next((each for each in evidence if each.obstacle()), None):
        return Verdict(
            text, "undecided", f"Cannot judge {blocked.subject}{blocked.where()}: {blocked.obstacle()}."
        )
    if unclear := [each for each in usable if not each.is_inside()]:
        return Verdict(text, "undecided", _sentence(unclear, len(evidence), "Too few replications to settle"))
    shown = [each for each in usable if not each.only_refutes]
    lead = f"Closest of {len(shown)} figures: " if len(shown) > 1 else ""
    return Verdict(text, "holds", capitalised(f"{lead}{min(shown, key=Evidence.margin)}."))


def _sentence(chosen: list[Evidence], total: int, lead: str) -> str:
    weakest = min(chosen, key=Evidence.margin)
    return f"{lead} {len(chosen)} of {total} figures: {weakest}." if total > 1 else f"{lead} this: {weakest}."
