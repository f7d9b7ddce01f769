"""Random small and hostile designs through every estimator.

Each call must give a finite result, an honest `converged=False`, or an `InputError`. Any other exception,
any warning, or a call that hangs is a fault. The seed in a failure's message reproduces it.
"""

import faulthandler
import pickle
from functools import partial

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import simlab as sl

BASELINES = ["exponential", "weibull", "gompertz", "loglogistic", "lognormal", "piecewise"]


def pick(rng, *options):
    return options[rng.integers(len(options))]


def random_hazard(rng, frailty=None):
    shape = pick(rng, 0.2, 0.7, 1.0, 2.0, 8.0)
    baseline = pick(
        rng,
        sl.Exponential(),
        sl.Weibull(1.0, shape),
        sl.Gompertz(1.0, pick(rng, -0.5, 1.0)),
        sl.LogLogistic(1.0, shape),
        sl.LogNormal(0.0, 1 / shape),
        sl.Piecewise([1.0, 0.1, 3.0], [0.5, 1.0]),
    )
    return sl.MPH(baseline, {"x": pick(rng, 0.0, 0.5, 3.0), "z": pick(rng, 0.0, -1.0, -6.0)}, frailty)


def random_design(rng, family):
    variance = pick(rng, 0.0, 0.1, 1.0, 5.0, 20.0)
    frailty = pick(
        rng,
        None,
        sl.GammaFrailty(variance),
        sl.LogNormalFrailty(variance**0.25),
        sl.MassPoints([0, 2], [0.5, 0.5]),
    )
    if family == "risks":
        model = sl.CompetingRisks({"a": random_hazard(rng), "b": random_hazard(rng)}, frailty)
    elif family == "treatment":
        model = sl.TimingOfEvents(random_hazard(rng), random_hazard(rng), 0.5, frailty)
    else:
        model = random_hazard(rng, frailty)
    options = pick(
        rng, {}, {}, {"clusters": sl.Clusters(pick(rng, 2, 5, 10))}, {"entry": stats.uniform(0, 0.3)}
    )
    if family == "stock":
        options = {"sampling": sl.Stock(pick(rng, 2.0, np.inf), pick(rng, "both", "elapsed", "residual"))}
    elif family == "intervals":
        options |= {"grouping": sl.Visits(0.3)}
    elif rng.random() < 0.2:
        options |= {"changes": [sl.RandomWalk(("x",), gap=0.5, until=2)]}
    covariates = {"x": pick(rng, stats.norm(), stats.expon()), "z": stats.bernoulli(pick(rng, 0.05, 0.5))}
    censoring = sl.CensorAt(pick(rng, 0.05, 0.6, 3.0, 3.0, 1e6))
    return sl.Design(model, pick(rng, 10, 10, 20, 50, 200), covariates, censoring, **options)


def distort(rng, spells):
    """Another unit of time, a covariate like a year or an income, ties, and weights."""
    frame, roles, unit = spells.to_frame(), dict(spells.roles), pick(rng, 1.0, 1.0, 1e-9, 1e9)
    if set(roles) == {"time", "event"} and rng.random() < 0.3:
        frame["time"] = np.ceil(frame["time"] * 4) / 4
    for column in {
        roles[role] for role in ("time", "entry", "lower", "upper", "treated_at") if role in roles
    }:
        frame[column] *= unit
    if spells.sampling:
        roles["sampling"] = sl.Stock(spells.sampling.window * unit, spells.sampling.observed)
    shift, scale = pick(rng, (0, 1), (0, 1), (2000, 1), (5e4, 2e4), (0, 1e-6))
    frame["x"] = shift + scale * frame["x"]
    if "id" not in roles and rng.random() < 0.2:
        frame["w"], roles["weights"] = rng.integers(1, 5, len(frame)), "w"
    return sl.Spells.from_frame(frame, pick(rng, "x + z", "x + z", "x", None), **roles), unit


def parametric(rng, unit, frailties=(None, "gamma", "lognormal", "points")):
    baseline, frailty = pick(rng, *BASELINES), pick(rng, *frailties)
    cuts = [0.3 * unit] if baseline == "piecewise" else None
    points = pick(rng, 2, 3, "aic", "bic", "likelihood") if frailty == "points" else None
    return {"baseline": baseline, "frailty": frailty, "cuts": cuts, "points": points}


def random_estimator(rng, family, unit):
    if family in ("risks", "treatment"):
        joint = sl.fit_competing_risks if family == "risks" else sl.fit_timing_of_events
        other = sl.cumulative_incidence if family == "risks" else sl.fit_cox
        return pick(rng, other, *[partial(joint, **parametric(rng, unit, (None, "points")))] * 2)
    mph = partial(sl.fit_mph, **parametric(rng, unit))
    aft = partial(sl.fit_aft, distribution=pick(rng, "weibull", "loglogistic", "lognormal"))
    if family in ("stock", "intervals"):
        return pick(rng, mph, mph, aft)
    edges = unit * np.array([0.05, 0.3, 0.6, 1.5, 3.0])
    return pick(
        rng,
        *[mph] * 5,
        *[aft] * 2,
        partial(sl.fit_cox, ties="efron"),
        partial(sl.fit_cox, ties="breslow", strata="z"),
        partial(sl.fit_cox, frailty="gamma"),
        partial(sl.fit_grouped, edges=edges, **parametric(rng, unit)),
        partial(sl.fit_grouped, edges=edges, frailty=pick(rng, None, "gamma", "points")),
        partial(sl.fit_grouped, edges=edges, link="logit"),
        pick(
            rng,
            sl.refine_piecewise,
            sl.hausman_test,
            partial(sl.hausman_test, strata="z"),
            sl.proportional_hazards_test,
        ),
        pick(
            rng,
            partial(sl.logrank_test, by="z"),
            partial(sl.ranksum_test, by="z"),
            partial(sl.life_table, edges=edges),
        ),
        pick(rng, sl.kaplan_meier, sl.nelson_aalen, sl.smoothed_hazard, sl.raw_hazard),
    )


def regression(rng):
    n, covariates = pick(rng, 10, 20, 200), {"x": stats.norm(), "z": stats.bernoulli(pick(rng, 0.05, 0.5))}
    beta = {"x": pick(rng, 0.0, 2.0), "z": pick(rng, 0.0, -6.0)}
    if rng.random() < 0.5:
        design = sl.CountDesign(
            beta, n, covariates, intercept=pick(rng, -3.0, 0.0, 8.0), variance=pick(rng, 0.0, 1.0, 20.0)
        )
        fit = pick(rng, sl.fit_counts, partial(sl.fit_counts, distribution="negbin"), sl.overdispersion_test)
    else:
        design = sl.CensoredRegressionDesign(beta, n, covariates, right=pick(rng, -1.6, 0.0, 5.0))
        fit = pick(rng, partial(sl.fit_censored_regression, censored="censored"), sl.fit_least_squares)
    frame = design.simulate(rng)
    return fit(frame.assign(x=frame["x"] * pick(rng, 1, 1e5) + pick(rng, 0, 2000)), "y ~ x + z")


def run_case(seed):
    rng = np.random.default_rng(seed)
    family = pick(rng, *["single"] * 5, "risks", "treatment", "stock", "intervals", "regression")
    if family == "regression":
        return regression(rng)
    spells, unit = distort(rng, random_design(rng, family).simulate(rng))
    return random_estimator(rng, family, unit)(spells)


def outcome(seed):
    try:
        result = run_case(seed)
    except sl.InputError:
        return "refused"
    assert str(result)
    if isinstance(result, sl.Fit):
        if not result.converged:
            return "not converged"
        assert np.isfinite([result.estimates, result.standard_errors, *result.limits()]).all()
        assert np.isfinite(result.loglik)
        assert (result.covariance.diagonal() >= 0).all()
        assert pickle.loads(pickle.dumps(result)).names == result.names
    elif isinstance(result, sl.Test):
        assert 0 <= result.p_value <= 1
    else:
        assert len(result.to_frame().columns)
    return "result"


def sweep(seeds):
    outcomes, faults = [], []
    for seed in seeds:
        faulthandler.dump_traceback_later(120, exit=True, file=2)  # a hang ends the run, and says where
        try:
            outcomes.append(outcome(seed))
        except Exception as error:
            faults.append(f"seed {seed}: {error!r}"[:200])
        finally:
            faulthandler.cancel_dump_traceback_later()
    assert not faults, "\n".join(faults)
    counts = pd.Series(outcomes).value_counts()
    print(counts.to_dict())
    assert counts["result"] > len(outcomes) / 3  # refusing everything is no way to pass


def test_a_slice_of_the_sweep():
    sweep(range(300))


@pytest.mark.validate
@pytest.mark.parametrize("start", range(0, 10_000, 2_500))
def test_ten_thousand_designs(start):
    sweep(range(start, start + 2_500))
