"""The runner with simlab's own designs and estimators."""

from functools import partial

from scipy import stats
from support.toy_study import assert_same_rows

import simlab as sl


def design(variance):
    model = sl.MPH(sl.Weibull(shape=1.0), beta={"x": 1.0}, frailty=sl.GammaFrailty(variance))
    return sl.Design(model, n=500, covariates={"x": stats.norm()}, censoring=sl.CensorAt(5.0))


def test_a_duration_study_gives_the_same_rows_on_two_workers_and_from_the_store(tmp_path):
    estimators = {"Cox": sl.fit_cox, "MPH": partial(sl.fit_mph, baseline="weibull", frailty="gamma")}
    study = sl.Study(design, grid={"variance": [0, 0.5, 1]}, estimators=estimators)
    here = study.run(reps=30, jobs=1, store=tmp_path)
    assert here.failures.empty
    assert here.estimates["truth"][here.estimates["parameter"] == "x"].eq(1).all()
    assert_same_rows(here, study.run(reps=30, jobs=2))
    again = study.run(reps=30, store=tmp_path)
    assert again.manifest["computed"] == 0
    assert_same_rows(here, again)
