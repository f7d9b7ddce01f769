"""Those who are treated before they are first seen are never at risk of treatment, yet remain units."""

import numpy as np
import pandas as pd
import pytest
from support.forms import EXACT, columns

import simlab as sl
from simlab import blocks

DATA = pd.DataFrame(columns(600))
DATA.loc[DATA["g"] % 10 == 0, "s"] = 0.0  # whole clusters


@pytest.mark.parametrize("roles", [{}, {"cluster": "g"}, {"entry": "e", "weights": "w"}], ids=str)
@pytest.mark.parametrize("options", [{"frailty": None}, {"points": 2}], ids=str)
def test_timing_of_events_does_not_depend_on_the_order_of_the_units(roles, options):
    forward, backward = (
        sl.fit_timing_of_events(
            sl.Spells.from_frame(frame, "x", **EXACT, treated_at="s", **roles), "weibull", **options
        )
        for frame in (DATA, DATA[::-1].assign(g=-DATA["g"]))
    )
    assert forward.converged, forward.reason
    assert backward.loglik == pytest.approx(forward.loglik, rel=1e-9)
    # Each search stops within 2e-7 of the maximum.
    np.testing.assert_allclose(backward.estimates, forward.estimates, rtol=1e-5, atol=1e-6)
    np.testing.assert_allclose(backward.covariance, forward.covariance, rtol=1e-4, atol=1e-8)


def test_one_mass_point_is_no_frailty_when_weights_belong_to_the_units():
    spells = sl.Spells.from_frame(DATA, "x", **EXACT, treated_at="s", weights="w")
    plain, single = sl.fit_timing_of_events(spells, frailty=None), sl.fit_timing_of_events(spells, points=1)
    assert single.loglik == pytest.approx(plain.loglik, rel=1e-9)


def test_mass_points_allow_blocks_in_which_no_one_waits_for_treatment(monkeypatch):
    spells = sl.Spells.from_frame(DATA.sort_values("s"), "x", **EXACT, treated_at="s")
    whole = sl.fit_timing_of_events(spells, "weibull", points=2)
    monkeypatch.setattr(blocks, "ROWS", 37)
    assert whole.converged, whole.reason
    assert sl.fit_timing_of_events(spells, "weibull", points=2).loglik == pytest.approx(
        whole.loglik, rel=1e-9
    )
