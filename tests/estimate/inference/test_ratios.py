from functools import partial

import numpy as np
import pytest
from scipy import stats
from support.reference import dataset, recid

import simlab as sl


@pytest.mark.parametrize(
    ("estimator", "name"),
    [
        (sl.fit_cox, "hazard_ratio"),
        (sl.fit_mph, "hazard_ratio"),
        (sl.fit_aft, "time_ratio"),
        (partial(sl.fit_grouped, link="logit"), "odds_ratio"),
    ],
)
def test_ratios_are_named_by_their_scale(estimator, name):
    fit = estimator(recid())
    table, b, se = sl.ratios(fit, level=0.9), fit.params["priors"], fit.se["priors"]
    assert list(table.index) == ["priors", "age"]
    expected = [np.exp(b), np.exp(b) * se, *np.exp(stats.norm(b, se).interval(0.9))]
    np.testing.assert_allclose(table.loc["priors", [name, "se", "lower", "upper"]], expected)


def test_differences_have_no_ratios():
    with pytest.raises(sl.InputError, match="no ratios"):
        sl.ratios(sl.fit_least_squares(dataset("recid"), "durat ~ age"))
