import numpy as np

from simlab.compiled import kernel
from simlab.estimate.exponential import exponential


def exponentials(x):
    out = np.empty(len(x))
    for i in range(len(x)):
        out[i] = exponential(x[i])
    return out


compiled = kernel(exponentials)


def test_is_right_to_rounding_inside_a_kernel():
    x = np.concatenate([np.linspace(-707, 707, 10_001), np.linspace(-1, 1, 1001), [1e-300]])
    np.testing.assert_allclose(compiled(x), np.exp(x), rtol=1e-15)


def test_extremes():
    x = np.array([0, -800, -1e300, -np.inf, 800, 1e300, np.inf, np.nan])
    with np.errstate(all="ignore"):
        np.testing.assert_array_equal(compiled(x), [1, 0, 0, 0, np.inf, np.inf, np.inf, np.nan])
