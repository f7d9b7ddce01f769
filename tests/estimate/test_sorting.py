import numpy as np
import pytest

from simlab.estimate.sorting import FEW, ascending

RNG, N = np.random.default_rng(1), 4 * FEW
SAMPLES = {
    "few": RNG.random(10),
    "a power of two of them": RNG.exponential(size=4096),
    "all magnitudes": np.append(10 ** RNG.uniform(-320, 308, N), [0.0, np.inf]),
    "ties": RNG.integers(1, 4, N) / 10,
    "ties but for rounding": np.where(RNG.random(N) < 0.5, 0.1 * 3, 0.3) * RNG.integers(1, 4, N),
    "neighbouring floats": 1 + RNG.permutation(5 * N)[:N] * 2.0**-52,
    "a strided column": RNG.random((N, 2))[:, 0],
}


@pytest.mark.parametrize("name", SAMPLES)
def test_it_is_numpys_sort(name):
    values = SAMPLES[name]
    before = values.copy()
    order, ordered = ascending(values)
    np.testing.assert_array_equal(ordered, np.sort(before))
    np.testing.assert_array_equal(before[order], ordered)
    np.testing.assert_array_equal(np.sort(order), np.arange(len(values)))
    np.testing.assert_array_equal(values, before)
