import numpy as np
import pytest

import simlab as sl

A, B = sl.MPH(sl.Exponential(2), {"x": 1.0}), sl.MPH(sl.Exponential(1))


def test_each_extra_effect_is_measured_from_the_first_piece():
    effect = sl.Effect(1, {"x": 10}, elapsed={4: 0.1, 6: 0.3}, start={1: 0.01, 2: 0.02}, since={3: 100})
    ratios = effect.log_ratio([1, 3, 4.5, 5.5, 7], start=2.0, x={"x": 1})
    np.testing.assert_allclose(ratios, [0, 11.01, 11.11, 111.11, 111.31])
    assert effect.parameters()["treated:elapsed_3"] == 0.3


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: sl.TimingOfEvents(A, B, sl.Effect(ex_ante=1)), "needs treatment=Assignment"),
        (
            lambda: sl.TimingOfEvents(sl.MPH(sl.Weibull(), {}, sl.GammaFrailty(1)), B, 0, sl.GammaFrailty(1)),
            "not both",
        ),
        (lambda: sl.Effect(since={2: 0, 1: 0}), "rising"),
        (lambda: sl.Effect(anticipation=np.nan), "finite"),
        (lambda: sl.Assignment(share=2), "between 0 and 1"),
    ],
)
def test_mistakes_are_named(make, message):
    with pytest.raises(sl.InputError, match=message):
        make()
