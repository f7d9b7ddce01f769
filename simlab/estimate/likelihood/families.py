"""Baselines as an optimiser needs them: λ(t) = exp(level) · λ(t; α), with derivatives in the shape α.

Each family measures time from the data's own centre and spread. Its α is then of order 1, and a fit
follows the same path whatever the unit of time. `report` translates back to the textbook's parameters.

`integral` and `log_hazard` return a line for the value, a line for each first derivative, and then lines of
second derivatives. An entry (line, i, j) of `pairs` or `log_pairs` says that line holds ∂²/∂α_i∂α_j.
"""

from collections.abc import Callable, Mapping
from math import factorial, log, nan, sqrt
from typing import Any, NamedTuple, Protocol

import numpy as np

from simlab.compiled import kernel
from simlab.estimate.exponential import exponential
from simlab.models.baselines import (
    Baseline,
    Exponential,
    Gompertz,
    LogLogistic,
    LogNormal,
    Piecewise,
    Weibull,
)
from simlab.models.standard import Standard, logistic


class Parameter(NamedTuple):
    """A textbook parameter of a baseline."""

    name: str
    kind: str  # "real", "positive", or "log" where `value` is the log of a positive number
    value: float
    gradient: list[float]  # in (level, α)


class Family(Protocol):
    """What a baseline supplies to the likelihood."""

    start: list[float]
    pairs: np.ndarray
    log_pairs: np.ndarray
    linear: bool  # whether `log_hazard` is linear in s, and takes a single number too

    def prepare(self, t: np.ndarray) -> np.ndarray:
        """These times on the family's own scale, s."""

    def integral(self, alpha: np.ndarray, s: np.ndarray) -> np.ndarray:
        """Λ(t; α) and its derivatives."""

    def log_hazard(self, alpha: np.ndarray, s: Any) -> np.ndarray:
        """log λ(t; α) and its derivatives."""

    def report(self, level: float, alpha: list[float]) -> list[Parameter]:
        """The textbook parameters."""

    def baseline(self, *values: float) -> Baseline:
        """The baseline with these textbook parameters."""


_NONE = np.empty((0, 3), dtype=np.int64)
_ONE = np.array([[2, 0, 0]], dtype=np.int64)
_TWO = np.array([[3, 0, 0], [4, 0, 1], [5, 1, 1]], dtype=np.int64)


class ExponentialFamily:
    """Λ = t / unit."""

    pairs = log_pairs = _NONE
    linear = True

    def __init__(self, time: np.ndarray, exits: np.ndarray) -> None:
        self.start: list[float] = []
        self.unit = float(time.max())

    def prepare(self, t: np.ndarray) -> np.ndarray:
        return t / self.unit

    def integral(self, alpha: np.ndarray, s: np.ndarray) -> np.ndarray:
        return np.array([s])

    def log_hazard(self, alpha: np.ndarray, s: Any) -> np.ndarray:
        return np.array([0 * s - log(self.unit)])

    def report(self, level: float, alpha: list[float]) -> list[Parameter]:
        return [Parameter("rate", "log", level - log(self.unit), [1.0])]

    def baseline(self, *values: float) -> Baseline:
        return Exponential(*values)


def _log_time_scale(time: np.ndarray, exits: np.ndarray) -> tuple[float, float]:
    """The exits' mean log time, and the spread of all log times around it."""
    logs = np.log(time)
    centre = float(logs.dot(exits) / np.add.reduce(exits))
    logs -= centre
    spread = sqrt(logs.dot(logs) / len(logs))
    return centre, max(spread, logs.item(logs.argmax()) / 20) if spread > 1e-12 else 1.0


class WeibullFamily:
    """Λ = exp(α s), where s = (log t - centre) / spread. The PH log-likelihood is concave in α."""

    pairs = log_pairs = _ONE
    linear = True

    def __init__(self, time: np.ndarray, exits: np.ndarray) -> None:
        self.start = [1.2]  # about the standard deviation of an extreme-value variable
        self.centre, self.spread = _log_time_scale(time, exits)

    def prepare(self, t: np.ndarray) -> np.ndarray:
        return (np.log(t) - self.centre) / self.spread

    def integral(self, alpha: np.ndarray, s: np.ndarray) -> np.ndarray:
        lines = np.empty((3, len(s)))
        _weibull_integral(alpha, s, lines)
        return lines

    def log_hazard(self, alpha: np.ndarray, s: Any) -> np.ndarray:
        a = alpha.item() if alpha.item() > 0 else nan
        value = log(a / self.spread) - self.centre + (a - self.spread) * s
        return np.array([value, 1 / a + s, 0 * s - 1 / (a * a)])

    def report(self, level: float, alpha: list[float]) -> list[Parameter]:
        shift = -self.centre / self.spread
        return [
            Parameter("rate", "log", level + alpha[0] * shift, [1.0, shift]),
            Parameter("shape", "positive", alpha[0] / self.spread, [0.0, 1 / self.spread]),
        ]

    def baseline(self, *values: float) -> Baseline:
        return Weibull(*values)


@kernel
def _weibull_integral(alpha: np.ndarray, s: np.ndarray, lines: np.ndarray) -> None:
    a, value, slope, curvature = alpha[0], lines[0], lines[1], lines[2]
    for i in range(len(s)):
        value[i] = exponential(a * s[i])
    for i in range(len(s)):
        slope[i] = value[i] * s[i]
        curvature[i] = slope[i] * s[i]


class GompertzFamily:
    """Λ = ∫ exp(α u) du over (0, s), where s = t / unit."""

    pairs, log_pairs = _ONE, _NONE
    linear = True

    def __init__(self, time: np.ndarray, exits: np.ndarray) -> None:
        self.start = [0.0]
        self.unit = float(time @ exits / exits.sum())

    def prepare(self, t: np.ndarray) -> np.ndarray:
        return t / self.unit

    def integral(self, alpha: np.ndarray, s: np.ndarray) -> np.ndarray:
        """Line k is ∫ u^k exp(α u) du: by parts, or by its series where that would cancel."""
        y = alpha[0] * s
        near_zero = np.flatnonzero(abs(y) < 0.1)
        grown, lines = np.exp(y), np.empty((3, len(s)))
        lines[0] = (grown - 1) / y
        for k in (1, 2):
            lines[k] = (grown - k * lines[k - 1]) / y
        lines[:, near_zero] = np.polynomial.polynomial.polyval(y[near_zero], _GOMPERTZ_SERIES)
        return lines * np.array([s, s * s, s * s * s])

    def log_hazard(self, alpha: np.ndarray, s: Any) -> np.ndarray:
        return np.array([alpha[0] * s - log(self.unit), s])

    def report(self, level: float, alpha: list[float]) -> list[Parameter]:
        return [
            Parameter("rate", "log", level - log(self.unit), [1.0, 0.0]),
            Parameter("slope", "real", alpha[0] / self.unit, [0.0, 1 / self.unit]),
        ]

    def baseline(self, *values: float) -> Baseline:
        return Gompertz(*values)


_GOMPERTZ_SERIES = np.array([[1 / (factorial(j) * (j + k + 1)) for k in range(3)] for j in range(10)])


class HumpFamily:
    """Λ = H(a s + b) for s as in the Weibull, where H is a standard logistic or normal cumulative hazard.

    As b falls and the level rises to match, the family turns into the Weibull. `least_location` ends that
    journey where the two can no longer be told apart.
    """

    pairs = log_pairs = _TWO
    linear = False

    def __init__(
        self, standard: Callable[[np.ndarray], Standard], time: np.ndarray, exits: np.ndarray
    ) -> None:
        self.standard = standard
        self.start = [1.5, 0.0] if standard is logistic else [1.0, 0.0]
        self.least_location = -10.0 if standard is logistic else -5.0
        self.centre, self.spread = _log_time_scale(time, exits)

    def prepare(self, t: np.ndarray) -> np.ndarray:
        return (np.log(t) - self.centre) / self.spread

    def integral(self, alpha: np.ndarray, s: np.ndarray) -> np.ndarray:
        at = self.standard(alpha[0] * s + alpha[1])
        return _chain(s, at.cumulative_hazard, at.hazard, at.hazard * at.slope)

    def log_hazard(self, alpha: np.ndarray, s: Any) -> np.ndarray:
        a, b = alpha
        at = self.standard(a * s + b)
        log_dw_dt = np.log(a / self.spread) - self.centre - self.spread * s
        lines = _chain(s, at.log_hazard + log_dw_dt, at.slope, at.curvature)
        lines[1] += 1 / a
        lines[3] -= 1 / a**2
        return lines

    def report(self, level: float, alpha: list[float]) -> list[Parameter]:
        (a, b), centre, spread = alpha, self.centre, self.spread
        if self.standard is logistic:
            first = Parameter("rate", "log", b - a * centre / spread, [0.0, -centre / spread, 1.0])
            second = Parameter("shape", "positive", a / spread, [0.0, 1 / spread, 0.0])
        else:
            first = Parameter("mu", "real", centre - b * spread / a, [0.0, b * spread / a**2, -spread / a])
            second = Parameter("sigma", "positive", spread / a, [0.0, -spread / a**2, 0.0])
        return [first, second, Parameter("level", "log", level, [1.0, 0.0, 0.0])]

    def baseline(self, *values: float) -> Baseline:
        return LogLogistic(*values) if self.standard is logistic else LogNormal(*values)


def _chain(s: np.ndarray, value: np.ndarray, slope: np.ndarray, curvature: np.ndarray) -> np.ndarray:
    """A function of w = a s + b, with its derivatives in (a, b)."""
    return np.array([value, slope * s, slope, curvature * s * s, curvature * s, curvature])


class PiecewiseFamily:
    """λ = exp(α_k) / unit_k on piece k, with α = 0 on the first piece.

    `known` gives the rates of pieces that have no parameter, because no one or everyone leaves in them.
    Those pieces add nothing to Λ.
    """

    log_pairs = _NONE
    linear = False

    def __init__(self, cuts: np.ndarray, units: np.ndarray, known: Mapping[int, float]) -> None:
        edges = np.concatenate([[0.0], cuts, [np.inf]])
        self.cuts, self.known = cuts, known
        self.pieces = [k for k in range(len(cuts) + 1) if k not in known]
        self.lower, self.upper = edges[:-1][self.pieces, None], edges[1:][self.pieces, None]
        self.units = units[self.pieces]
        self.start = [0.0] * (len(self.pieces) - 1)
        index = np.arange(len(self.start), dtype=np.int64)
        self.pairs = np.column_stack([index + 1, index, index])  # ∂²Λ/∂α_k² is ∂Λ/∂α_k again

    def prepare(self, t: np.ndarray) -> np.ndarray:
        return t

    def integral(self, alpha: np.ndarray, s: np.ndarray) -> np.ndarray:
        lines = np.clip(s, self.lower, self.upper)
        lines -= self.lower
        lines *= (np.exp(np.append(0.0, alpha)) / self.units)[:, None]
        lines[0] = lines.sum(axis=0)
        return lines

    def log_hazard(self, alpha: np.ndarray, s: Any) -> np.ndarray:
        lines = ((self.lower < s) & (s <= self.upper)).astype(float)
        lines[0] = (np.append(0.0, alpha) - np.log(self.units)) @ lines
        return lines

    def report(self, level: float, alpha: list[float]) -> list[Parameter]:
        gradients = np.eye(len(self.pieces))
        gradients[:, 0] = 1.0
        log_rates = level + np.append(0.0, alpha) - np.log(self.units)
        rates = zip(self.pieces, log_rates.tolist(), gradients.tolist(), strict=True)
        return [Parameter(f"rate_{k + 1}", "log", value, gradient) for k, value, gradient in rates]

    def baseline(self, *values: float) -> Baseline:
        rates = dict(zip(self.pieces, values, strict=True)) | dict(self.known)
        return Piecewise([rates[k] for k in sorted(rates)], self.cuts.tolist())
