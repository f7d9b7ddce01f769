import numpy as np
import pytest
from scipy import stats

import simlab as sl

TIMES = np.array([0.1, 1.0, 7.0])


@pytest.mark.parametrize(
    ("distribution", "family", "shape"),
    [
        ("weibull", stats.weibull_min, 2.0),
        ("loglogistic", stats.fisk, 2.0),
        ("lognormal", stats.lognorm, 0.5),
    ],
)
def test_against_scipy(distribution, family, shape):
    model, x = sl.AFT(distribution, {"x": 0.4}, intercept=0.2, sigma=0.5), {"x": 2.0}
    expected = family(shape, scale=np.e)
    np.testing.assert_allclose(model.survival(TIMES, x), expected.sf(TIMES))
    np.testing.assert_allclose(model.hazard(TIMES, x), expected.pdf(TIMES) / expected.sf(TIMES))
    np.testing.assert_allclose(model.inverse(-expected.logsf(TIMES), x), TIMES)


@pytest.mark.parametrize("origin", [0, 2000])
def test_the_weibull_has_a_proportional_hazards_form(origin):
    model, x = sl.AFT("weibull", {"x": 0.4}, intercept=0.2 - 0.4 * origin, sigma=0.5), {"x": origin + 1}
    np.testing.assert_allclose(model.to_ph().survival(TIMES, x), model.survival(TIMES, x))


def test_the_others_have_none():
    with pytest.raises(sl.InputError, match="no proportional-hazards form"):
        sl.AFT("lognormal").to_ph()
