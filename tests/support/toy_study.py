"""A study whose every measure is known: the mean of n normal draws."""

from dataclasses import dataclass

import numpy as np
from pandas.testing import assert_frame_equal

from simlab.study.study import Study


@dataclass(frozen=True)
class Normal:
    n: int = 25
    mu: float = 1.0

    def simulate(self, rng):
        return rng.normal(self.mu, 1.0, self.n)

    @property
    def truth(self):
        return {"mu": self.mu}


def mean(sample):
    return {"mu": (sample.mean(), len(sample) ** -0.5)}


def shrunk(sample):
    return {"mu": (0.8 * sample.mean(), 0.8 * len(sample) ** -0.5)}


def median(sample):
    return {"mu": np.sort(sample)[len(sample) // 2]}


def fussy(sample):
    if sample.mean() > 1.2:
        raise ValueError("too high")
    return mean(sample)


def assert_same_rows(first, second):
    assert_frame_equal(first.estimates, second.estimates, check_exact=True)
    assert_frame_equal(first.failures, second.failures)


def toy(grid=None, **estimators):
    return Study(
        Normal, {"n": [10, 40]} if grid is None else grid, estimators or {"mean": mean, "fussy": fussy}
    )
