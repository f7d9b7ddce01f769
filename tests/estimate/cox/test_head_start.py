"""A head start saves time and changes no result."""

import numpy as np
import pytest

import simlab as sl
from simlab.estimate.cox import cox
from simlab.estimate.cox.head_start import ONE_IN, head_start
from simlab.estimate.cox.partial_likelihood import PartialLikelihood

N = 20_000
RNG = np.random.default_rng(1)
DATA = {"x": RNG.normal(2000, 5, N), "z": RNG.integers(0, 2, N), "w": RNG.uniform(0.5, 2, N)}
DATA["t"] = RNG.exponential(size=N) / np.exp((DATA["x"] - 2000) / 5 - DATA["z"])
DATA |= {"d": RNG.random(N) < 0.8, "e": DATA["t"] * RNG.uniform(0, 0.5, N), "month": np.ceil(DATA["t"] * 12)}
DATA |= {"pair": np.arange(N) // 2, "region": np.arange(N) % 3}
DATA |= {"unseen": np.arange(N) % ONE_IN == 1, "first": DATA["t"] < np.quantile(DATA["t"], 0.01)}


def spells(formula="x + z", **roles):
    return sl.Spells.from_frame(DATA, formula, **{"time": "t", "event": "d"} | roles)


CASES = {
    "plain": spells(),
    "ties and weights": spells(time="month", weights="w"),
    "late entry and clusters": spells(entry="e", cluster="pair"),
    "few strata": spells(strata="region"),
    "pairs": spells(strata="pair"),
}
AWKWARD = {
    "a dummy that the pilot misses": spells("x + unseen"),
    "separation": spells("x + first"),
    "a covariate that the strata absorb": spells("x + region", strata="region"),
    "no covariate": spells(None),
}


@pytest.mark.parametrize("name", CASES | AWKWARD)
def test_the_fit_is_that_from_zero(monkeypatch, name):
    sample = (CASES | AWKWARD)[name]
    from_zero = sl.fit_cox(sample)
    monkeypatch.setattr(cox, "LARGE", N)
    ahead = sl.fit_cox(sample)
    assert (ahead.names, ahead.reason, ahead.notes) == (from_zero.names, from_zero.reason, from_zero.notes)
    np.testing.assert_allclose(ahead.estimates, from_zero.estimates, rtol=1e-9)
    np.testing.assert_allclose(ahead.standard_errors, from_zero.standard_errors, rtol=1e-6)
    assert repr(ahead.details) == repr(from_zero.details)


@pytest.mark.parametrize("name", CASES)
def test_the_start_is_close(name):
    likelihood = PartialLikelihood(CASES[name], "efron")
    start = head_start(CASES[name], "efron", likelihood)
    np.testing.assert_allclose(start * likelihood.unit, sl.fit_cox(CASES[name]).estimates, rtol=1e-5)
