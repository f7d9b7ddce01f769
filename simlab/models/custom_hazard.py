"""A baseline from any hazard function λ(t).

Λ(t) = ∫ t λ(t) d log t is tabulated once, on panels that cover every floating-point time and are halved
wherever two quadrature rules disagree. The table brackets each root of Λ(t) = h, and Newton's method finishes
it. There is no interval to choose, and a hazard that is infinite at 0 or dies out needs no special care.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.polynomial.legendre import leggauss
from numpy.typing import ArrayLike

from simlab.errors import InputError
from simlab.models.baselines import checked_cuts

GAUSS = leggauss(5)
# Lobatto's rule includes a panel's ends, so it notices a jump that lies outside Gauss's nodes.
LOBATTO = np.array([-1, -np.sqrt(3 / 7), 0, np.sqrt(3 / 7), 1]), np.array([9, 49, 64, 49, 9]) / 90
ORDINARY = 28  # times from e^-28 to e^28 get the finest panels
MOST_PANELS = 40_000


class Table(NamedTuple):
    log_times: np.ndarray
    integrals: np.ndarray  # Λ at those times
    last_hazard: float  # which holds from the last of them on


@dataclass(frozen=True)
class CustomHazard:
    """λ(t) = function(t), for a function that works on arrays.

    Jumps are found without help. Give the edges of any very narrow spike as `breaks`.

    >>> float(CustomHazard(lambda t: 2 * t).inverse(9).round(8))
    3.0
    """

    function: Callable[[np.ndarray], Any]
    breaks: Sequence[float] = ()

    def __post_init__(self) -> None:
        object.__setattr__(self, "breaks", tuple(checked_cuts(self.breaks, "breaks").tolist()))
        with np.errstate(all="ignore"):
            object.__setattr__(self, "_table", self._tabulate())

    @np.errstate(all="ignore")
    def hazard(self, t: ArrayLike) -> np.ndarray:
        t = np.asarray(t, dtype=float)
        try:
            return (np.asarray(self.function(t.ravel()), dtype=float) * np.ones(t.size)).reshape(t.shape)
        except (TypeError, ValueError) as error:
            raise InputError(
                f"A hazard function must turn an array of times into an array ({error}). "
                "Write it with numpy, as in np.where(t < 1, 0.5, np.exp(-t)), or wrap it in np.vectorize."
            ) from error

    @np.errstate(all="ignore")
    def cumulative_hazard(self, t: ArrayLike) -> np.ndarray:
        edges, integrals, last_hazard = vars(self)["_table"]
        u = np.log(np.asarray(t, dtype=float)).clip(edges[0], edges[-1])
        k = edges.searchsorted(u, side="right") - 1
        beyond = np.fmax(last_hazard * np.maximum(t - np.exp(edges[-1]), 0), 0)
        return integrals[k] + self._integral(edges[k], u) + beyond

    @np.errstate(all="ignore")
    def inverse(self, h: ArrayLike) -> np.ndarray:
        edges, integrals, last_hazard = vars(self)["_table"]
        h = np.asarray(h, dtype=float)
        inside = (h > 0) & (h <= integrals[-1])
        t = np.where(h > 0, np.exp(edges[-1]) + (h - integrals[-1]) / last_hazard, 0.0)
        k = integrals.searchsorted(h[inside]) - 1
        share = (h[inside] - integrals[k]) / (integrals[k + 1] - integrals[k])
        t[inside] = np.exp(self._solve(edges[k], edges[k + 1], share, h[inside] - integrals[k]))
        return t

    def parameters(self) -> dict[str, float]:
        return {}

    def _solve(self, start: np.ndarray, high: np.ndarray, share: np.ndarray, h: np.ndarray) -> np.ndarray:
        """The log time at which the integral from `start` is h; bisection takes over if Newton strays."""
        low, u = start, start + share * (high - start)
        for _ in range(60):
            excess = self._integral(start, u) - h
            low, high = np.where(excess < 0, u, low), np.where(excess < 0, high, u)
            newton = u - excess / self._integrand(u)
            u, previous = np.where((low <= newton) & (newton <= high), newton, (low + high) / 2), u
            if not (abs(u - previous) > 1e-11).any():
                break
        return u

    def _integrand(self, u: np.ndarray) -> np.ndarray:
        values = np.exp(u) * self.hazard(np.exp(u))
        return np.where(np.isfinite(values) | (u > -ORDINARY), values, 0.0)  # 0/0 next to t = 0 is no matter

    def _integral(self, low: np.ndarray, high: np.ndarray, rule: Any = GAUSS) -> np.ndarray:
        half = np.asarray((high - low) / 2)
        return half * (self._integrand(low[..., None] + half[..., None] * (rule[0] + 1)) @ rule[1])

    def _tabulate(self) -> Table:
        edges = np.union1d(np.arange(-690.0, 690.0), np.arange(-ORDINARY, ORDINARY, 1 / 16))
        edges = self._usable(np.union1d(edges, np.log(self.breaks)))
        for _ in range(45):
            parts = self._integral(edges[:-1], edges[1:])
            self._refuse_any(~(parts >= 0), edges)
            integrals = np.append(0.0, parts.cumsum())
            gap = abs(parts - self._integral(edges[:-1], edges[1:], LOBATTO))
            # The earliest first: a hazard that oscillates forever would use up any number of panels.
            rough = np.flatnonzero(gap > 1e-11 * integrals[1:] + 1e-20)[:2000]
            table = Table(edges, integrals, float(self.hazard(np.exp(edges[-1]))) if edges[-1] < 689 else 0.0)
            if not len(rough) or len(edges) > MOST_PANELS:
                break
            edges = np.union1d(edges, (edges[rough] + edges[rough + 1]) / 2)
        if integrals[1] > 1e-8:
            raise InputError(
                "The hazard function has no finite integral near t = 0: all would leave at once."
            )
        return table

    def _usable(self, edges: np.ndarray) -> np.ndarray:
        """The edges up to where the function overflows, if that is too late to matter."""
        parts = self._integral(edges[:-1], edges[1:], LOBATTO)
        broken = ~(abs(parts) < 1e300)
        if not broken.any():
            return edges
        end = int(broken.argmax())
        if parts[:end].sum() < 30 and edges[end] < ORDINARY:
            self._refuse_any(broken | (parts < 0), edges)
        return edges[: end + 1]

    def _refuse_any(self, invalid: np.ndarray, edges: np.ndarray) -> None:
        if invalid.any():
            raise InputError(
                f"The hazard is negative or not finite near t = {np.exp(edges[invalid.argmax()]):.3g}. "
                "It must be valid for every t above zero; np.maximum and np.minimum can keep it so."
            )
