"""Exact durations from a hazard m(t) · λ(t) whose multiplier m is a step function.

Frailty, covariates that change and a treatment that starts all act through m. The integrated hazard at exit
is a unit exponential E. Piece j, from s_j, uses up m_j · (Λ(s_{j+1}) - Λ(s_j)) of it, and in the piece where
E runs out

    T = Λ⁻¹(Λ(s_j) + what is left of E / m_j).
"""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from simlab.models.baselines import Baseline
from simlab.models.logit_hazard import LogitHazard
from simlab.models.mph import Covariates


class Timeline(NamedTuple):
    """Each person's time, cut into pieces on which nothing changes. Pieces that start at inf are padding."""

    starts: np.ndarray  # (pieces, people), rising from 0
    x: dict[str, np.ndarray]  # (pieces, people), or (people,) for a covariate that never changes

    def split(self, times: np.ndarray, jumps: Mapping[str, np.ndarray]) -> "Timeline":
        """Cut again at `times`, (cuts, people), where the named covariates jump by these amounts."""
        starts = np.vstack([self.starts, times])
        order = starts.argsort(axis=0, kind="stable")
        old_piece = np.cumsum(order < len(self.starts), axis=0) - 1
        x = {
            name: _pick(values, old_piece) if values.ndim == 2 else values for name, values in self.x.items()
        }
        for name, sizes in jumps.items():
            sizes = np.vstack([np.zeros_like(self.starts), np.broadcast_to(sizes, times.shape)])
            x[name] = x[name] + _pick(sizes, order).cumsum(axis=0)
        return Timeline(_pick(starts, order), x)


def first_passage(
    baseline: Baseline, starts: np.ndarray, multiplier: np.ndarray, e: np.ndarray
) -> np.ndarray:
    """When each person's integrated hazard reaches `e`; inf if it never does.

    >>> from simlab import Exponential
    >>> first_passage(Exponential(1), np.array([[0.0], [1.0]]), np.array([[1.0], [4.0]]), np.array([3.0]))
    array([1.5])
    """
    with np.errstate(divide="ignore", over="ignore", invalid="ignore"):
        if len(starts) == 1:
            return baseline.inverse(e / multiplier).ravel()
        multiplier = np.broadcast_to(multiplier, starts.shape)
        reached = baseline.cumulative_hazard(starts)
        used = np.zeros(starts.shape)
        # fmax turns the NaN of 0 · inf and inf - inf into the zero that they mean here.
        np.cumsum(np.fmax(multiplier[:-1] * np.diff(reached, axis=0), 0), axis=0, out=used[1:])
        last = (used[1:] < e).sum(axis=0), np.arange(len(e))
        return np.maximum(baseline.inverse(reached[last] + (e - used[last]) / multiplier[last]), starts[last])


def end_of_period(model: LogitHazard, e: np.ndarray, x: Covariates) -> np.ndarray:
    """In discrete time, the end of the first period in which -log S reaches `e`; inf if there is none."""
    survived, survival, luck = np.zeros(len(e), dtype=int), np.ones(len(e)), np.exp(-e)
    for end in model.edges[1:]:
        survival *= 1 - model.hazard(end, x)
        survived += survival > luck
    return np.append(model.edges[1:], np.inf)[survived]


def _pick(values: np.ndarray, pieces: np.ndarray) -> np.ndarray:
    return np.take_along_axis(values, pieces, axis=0)
