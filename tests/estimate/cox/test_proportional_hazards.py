import numpy as np
import pytest
from support.reference import case
from support.textbook_cox import (
    clustered,
    messy_frame,
    repeated_rows,
    restatements,
    rows_of,
    spells_of,
    textbook,
)

import simlab as sl


@pytest.mark.parametrize("form", ["km", "identity", "log", "rank", "identity_approximate"])
def test_matches_r(form):
    reference = case("phtest_recid")
    transform, _, approximate = form.partition("_")
    test = sl.proportional_hazards_test(
        reference.spells(), transform=transform, approximate=bool(approximate)
    )
    tests, expected = test.details | {"global": test}, reference.values[form]
    reference.check({name: each.statistic for name, each in tests.items()}, expected["chi2"])
    if "p" in expected:
        reference.check({name: each.p_value for name, each in tests.items()}, expected["p"])


@pytest.mark.parametrize("cluster", [None, "cluster"])
def test_is_the_score_test_of_an_interaction_with_time(cluster):
    frame, roles = messy_frame(1), {"entry": "entry", "strata": "group", "cluster": cluster}
    frame["time"] = np.minimum(frame["time"], 12)
    periods = [(i, t) for i in range(120) for t in np.arange(frame["entry"][i], frame["time"][i]) + 1]
    rows, t = np.array(periods).T
    split = rows_of(frame, rows.astype(int))
    split |= {"entry": t - 1, "time": t, "event": split["event"] & (t == split["time"])}
    spells = spells_of(split | {"xt": split["x"] * t, "zt": split["z"] * t}, "x + z + xt + zt", **roles)
    beta = sl.fit_cox(spells, formula="x + z").estimates
    _, score, information, residuals = textbook(spells, np.append(beta, [0, 0]))
    contrast = np.hstack([-information[2:, :2] @ np.linalg.inv(information[:2, :2]), np.eye(2)])
    sums = np.array([np.bincount(split["cluster"], each) for each in residuals.T])
    variance = contrast @ (sums @ sums.T if cluster else information) @ contrast.T
    test = sl.proportional_hazards_test(spells_of(frame, **roles), transform="identity")
    assert test.statistic == pytest.approx(score[2:] @ np.linalg.solve(variance, score[2:]), rel=1e-6)


@pytest.mark.parametrize("transform", ["km", "identity", "log", "rank"])
def test_invariances(transform):
    def statistic(frame, **roles):
        return sl.proportional_hazards_test(
            spells_of(frame, entry="entry", **roles), transform=transform
        ).statistic

    frame = messy_frame(2)
    for changed in restatements(frame, 2):
        assert statistic(changed, id="row") == pytest.approx(statistic(frame), rel=1e-6)
    repeated = repeated_rows(frame)
    assert statistic(frame, weights="w") == pytest.approx(statistic(repeated), rel=1e-6)


def test_holds_its_size():
    rng = np.random.default_rng(1)
    p_values = [
        sl.proportional_hazards_test(clustered(rng, 200, 1), cluster=None).p_value for _ in range(400)
    ]
    assert np.mean(np.array(p_values) < 0.05) == pytest.approx(0.05, abs=0.033)  # three standard errors


def test_refusals():
    frame = messy_frame(1)
    with pytest.raises(sl.InputError, match="too few exit times"):
        sl.proportional_hazards_test(spells_of(frame | {"time": np.ones(120)}))
    with pytest.raises(sl.InputError, match="needs a covariate"):
        sl.proportional_hazards_test(spells_of(frame, None))
    with pytest.raises(sl.InputError, match="cluster"):
        sl.proportional_hazards_test(spells_of(frame, cluster="cluster"), approximate=True)
