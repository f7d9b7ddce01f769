from functools import partial

import numpy as np
import pandas as pd
import pytest
from support.toy_study import fussy, mean, median, shrunk, toy

import simlab as sl

of = partial(sl.claim, "It is so")
PAPER = [{"n": 10, "measure": "bias", "published": -0.2, "published_mcse": 0.008}]


def spread(chosen):
    return chosen.summary()[["empirical_se", "empirical_se_mcse"]].to_numpy()


def unless_small(sample, cell):
    return mean(sample) if cell["n"] > 10 else None


@pytest.fixture(scope="module")
def study():
    estimators = {"mean": mean, "shrunk": shrunk, "median": median, "fussy": fussy, "some": unless_small}
    return toy({"n": [10, 20, 40]}, **estimators, broken=lambda sample: 1 / 0)


@pytest.fixture(scope="module")
def results(study):
    return study.run(1000)


CASES = [
    (of("shrunk").biased("below"), "holds"),
    (of("shrunk").biased("toward zero", by=0.1), "holds"),
    (of("shrunk").biased("toward zero", by=0.3), "fails"),
    (of("shrunk").biased("away from zero"), "fails"),
    (of("mean").biased("above"), "undecided"),
    (of("mean").unbiased(0.05), "holds"),
    (of("mean").unbiased(0.001), "undecided"),
    (of("shrunk").unbiased(0.05), "fails"),
    (of(["mean", "some"], "mu").covers(), "holds"),
    (of("shrunk").covers(), "fails"),
    (of("mean", "mu").covers(pooled=True), "holds"),
    (of("shrunk", "mu").covers(pooled=True), "fails"),
    (of("shrunk", where=lambda n: n > 10).undercovers(0.1), "holds"),
    (of("mean").undercovers(0.1), "fails"),
    (of("median").covers(), "undecided"),
    (of("mean").near(lambda n: n**-0.5, 0.03, "empirical_se"), "holds"),
    (of("mean").near(lambda n: 1 / n, 0.03, "empirical_se"), "fails"),
    (of("mean", where={"n": [20, 40]}).between("rejection", 0.95, 1), "holds"),
    (of("mean").below("rejection", 0.95), "fails"),
    (of("mean").beats("median"), "holds"),
    (of("median").beats("mean"), "fails"),
    (of("shrunk").beats("mean", "empirical_se"), "holds"),
    (of("mean").beats("shrunk", "coverage"), "holds"),
    (of("mean").beats("broken"), "undecided"),
    (of("mean").falls("rmse", along="n"), "holds"),
    (of("mean").rises("rmse", along="n"), "fails"),
    (of("mean", where={"n": 10}).falls("rmse", along="n"), "undecided"),
    (of("mean").satisfies(spread, below=0.4), "holds"),
    (of("mean").satisfies(spread, below=0.2), "fails"),
    (of("shrunk").matches(PAPER), "holds"),
    (of("mean").matches(PAPER), "fails"),
    (of("shrunk").matches(PAPER, reps=5000), "undecided"),
    (of("mean").plausible([{"n": 10, "published": 1.3}]), "holds"),
    (of("mean").plausible([{"n": 10, "published": 2.3}]), "fails"),
    (of("mean", where={"n": 7}).covers(), "undecided"),
    (of("mean", where={"n": 7}).beats("median"), "undecided"),
    (of("mean", where={"n": 7}).matches(PAPER), "undecided"),
    (of("some", where={"n": 10}).covers(), "undecided"),
    (of("fussy", where={"n": 10}).biased("below"), "undecided"),
    (of("broken", "mu").unbiased(1), "undecided"),
]


@pytest.mark.parametrize(("claim", "status"), CASES)
def test_verdicts(results, claim, status):
    verdict = claim.judge(results)
    assert verdict.status == status, verdict.sentence


@pytest.mark.parametrize("reps", [1, 19])
def test_too_few_replications_decide_nothing(study, reps):
    few = study.run(reps)
    assert {claim.judge(few).status for claim, _ in CASES} == {"undecided"}


def test_the_sentence_takes_its_numbers_from_the_results(results):
    bias = results.select("shrunk", where={"n": 40}).summary()["bias"][0]
    sentence = of("shrunk", where={"n": 40}).biased("below").judge(results).sentence
    assert (
        sentence == f"The bias of shrunk for mu is {bias:.3f} (MC error 0.004) at n = 40; claimed: below 0."
    )


def test_the_sentence_names_only_the_settings_that_vary():
    results = toy({"mu": [1], "n": [10, 40]}, shrunk=shrunk).run(100)
    assert ") at n = 40; claimed" in of(where={"n": 40}).biased("below").judge(results).sentence


def test_a_trend_fails_on_a_clear_step_the_wrong_way():
    noise = np.random.default_rng(0).normal(0, 0.1, 150)
    frame = pd.DataFrame({"k": np.repeat([1, 2, 3], 50), "estimate": np.repeat([0, 2, 1], 50) + noise})
    assert of().rises("mean", "k").judge(sl.Results.from_frame(frame, settings="k")).status == "fails"


def test_chance_alone_rarely_decides_a_claim_over_many_cells():
    """On the edge of the claim in 20 cells, uncorrected 1% tests would refute it in 18% of studies."""
    rng, cell = np.random.default_rng(0), np.repeat(range(20), 30)
    frames = (pd.DataFrame({"cell": cell, "estimate": rng.normal(size=600)}) for _ in range(60))
    claim = of().biased("above")
    statuses = [claim.judge(sl.Results.from_frame(each, settings="cell", truth=0)).status for each in frames]
    assert statuses.count("undecided") >= 57


@pytest.mark.parametrize(
    ("claim", "message"),
    [
        (of("maen").covers(), "Did you mean 'mean'"),
        (of("mean", "nu").covers(), "no parameter 'nu'"),
        (of("mean", where={"size": 1}).covers(), "no setting 'size'"),
        (of("mean", where=lambda size: size).covers(), "no setting 'size'"),
    ],
)
def test_a_misspelt_claim_is_an_error_and_not_undecided(results, claim, message):
    with pytest.raises(sl.InputError, match=message):
        claim.judge(results)
