"""Every estimator, the simulator and a whole study, each beside the peers that have it."""

import os
from functools import partial
from importlib import import_module as load

import numpy as np
import pandas as pd
from scipy import stats

import simlab as sl
from benchmarks.race import Python, R, Race

SMALL, LARGE = [(500, 2), (5_000, 5)], [(100_000, 10)]
ALL = [*SMALL, (1_000_000, 10)]


def durations(n, p, variance=0.0, group=None, extra=None):
    """Weibull spells with about 30% censoring, and the columns that `extra` makes from them."""
    rng = np.random.default_rng(n + p)
    x = rng.normal(size=(p, n))
    groups = np.arange(n) // group(n) if group else np.arange(n)
    v = rng.gamma(1 / variance, variance, n)[groups] if variance else 1.0
    time = (rng.exponential(size=n) / (v * np.exp(np.linspace(1, -0.5, p) @ x / np.sqrt(p)))) ** (1 / 1.3)
    censor = rng.uniform(0.1, 3, n)
    frame = pd.DataFrame({f"x{j + 1}": line for j, line in enumerate(x)})
    frame = frame.assign(time=np.minimum(time, censor), event=(time < censor) * 1)
    frame = frame.assign(group=groups) if group else frame
    return frame.assign(**extra(frame, rng)) if extra else frame


def plus(**columns):
    return partial(durations, extra=lambda frame, rng: {name: f(frame, rng) for name, f in columns.items()})


def names(frame):
    return [name for name in frame.columns if name.startswith("x")]


def formula(frame, left=""):
    return (f"{left} ~ " if left else "") + " + ".join(names(frame))


def spells(frame, **roles):
    return sl.Spells.from_frame(frame, formula(frame), **{"time": "time", "event": "event"} | roles)


def slopes(fit):
    return fit.estimates[: len(fit.covariates)]


def prepared(fit, answer=slopes, **roles):
    return Python("simlab", fit, answer, partial(spells, **roles))


def from_frame(fit, answer=slopes, **roles):
    return Python("simlab", lambda frame: fit(spells(frame, **roles)), answer)


def plain(estimator, answer, **roles):
    roles = {"time": "time", "event": "event"} | roles
    return Python("simlab", lambda frame: estimator(sl.Spells.from_frame(frame, **roles)), answer)


def rust(function, answer, right=None, left="Surv(time, event)", **options):
    def call(frame):
        return getattr(load("survival"), function)(
            f"{left} ~ {right or formula(frame)}", data=frame, **options
        )

    return Python("survival", call, answer)


def rust_slopes(fit):
    return load("survival").coef(fit)[1:]


def lifelines(fitter, answer):
    def call(frame):
        return getattr(load("lifelines"), fitter)().fit(frame, "time", "event")

    return Python("lifelines", call, answer, most_rows=5_000)


def surpyval(model, answer, most_rows=5_000, **options):
    def call(frame):
        arrays = {
            "x": frame["time"].to_numpy(),
            "Z": frame[names(frame)].to_numpy(),
            "c": 1 - frame["event"].to_numpy(),
        }
        return getattr(load("surpyval"), model).fit(**arrays, **{key: f(frame) for key, f in options.items()})

    return Python("surpyval", call, answer, most_rows=most_rows)


def statsmodels(model):
    def call(frame):
        api = load("statsmodels.api")
        x = np.column_stack([frame[names(frame)].to_numpy(), np.ones(len(frame))])
        return getattr(api, model)(frame["y"].to_numpy(), x).fit(disp=0).params[: x.shape[1] - 1]

    return Python("statsmodels", call, np.asarray)


def last_before_one(values):
    return lambda fit: np.asarray(getattr(fit, values))[np.searchsorted(fit.time, 1, side="right") - 1]


def counts(n, p):
    frame = durations(n, p)
    rng = np.random.default_rng(1)
    return frame.assign(y=rng.poisson(rng.gamma(2, 0.5, n) * np.exp(0.5 * frame["x1"])))


def programme(n, p):
    """durmod's example, from the file that PROGRAMME names, or else drawn from a like design."""
    if "PROGRAMME" in os.environ:
        return pd.read_csv(os.environ["PROGRAMME"]).rename(
            columns={"start": "entry", "stop": "time", "job": "event"}
        )
    exit = sl.MPH(sl.Exponential(np.exp(-2)), {"x1": 1.0, "x2": -1.0})
    start = sl.MPH(sl.Exponential(np.exp(-2.5)), {"x1": 1.0, "x2": 0.5})
    model = sl.TimingOfEvents(exit, start, 0.2, sl.JointLogNormalFrailty((1, 1), 0.5))
    design = sl.Design(
        model, n, {"x1": stats.norm(), "x2": stats.norm()}, sl.CensorRandomly(stats.uniform(0, 80))
    )
    frame = design.simulate(1).to_frame().assign(entry=0.0, id=np.arange(n))
    treated = frame[frame["treated_at"] < frame["time"]]
    before, after = (
        treated.assign(time=treated["treated_at"], event=0),
        treated.assign(entry=treated["treated_at"]),
    )
    return pd.concat([frame.drop(treated.index), before, after]).sort_values(["id", "time"]).astype(float)


def design(variance, n=500):
    model = sl.MPH(sl.Weibull(shape=1.0), beta={"x": 1.0}, frailty=sl.GammaFrailty(variance))
    return sl.Design(model, n=n, covariates={"x": stats.norm()}, censoring=sl.CensorAt(5.0))


STUDY = sl.Study(design, {"variance": [0, 1]}, {"Cox": sl.fit_cox, "Weibull": sl.fit_ph, "MPH": sl.fit_mph})


def within(gap):
    """For answers from different random samples, or different approximations."""
    return lambda ours, theirs: np.allclose(ours, theirs, rtol=0, atol=gap)


ARM = plus(arm=lambda frame, rng: rng.integers(0, 2, len(frame)))
PERIODS = plus(
    event=lambda frame, _: frame["event"] * (frame["time"] <= 1.5),
    time=lambda frame, _: np.minimum(np.ceil(frame["time"] * 4) / 4, 1.5),
)
VISITS = plus(
    lower=lambda frame, _: np.where(frame["event"], np.floor(frame["time"] * 4) / 4, frame["time"]),
    upper=lambda frame, _: np.where(frame["event"], np.ceil(frame["time"] * 4) / 4, np.nan),
)
BARE = {"R coxph.fit": R("cox_fit")}
PAIRS = partial(durations, variance=1.0, group=lambda n: 2)

RACES = [
    Race("Cox, prepared", durations, prepared(sl.fit_cox), BARE, [*ALL, (5_000, 50)]),
    Race(
        "Cox, 20 strata",
        partial(durations, group=lambda n: n // 20),
        prepared(sl.fit_cox, strata="group"),
        BARE,
        SMALL + LARGE,
    ),
    Race(
        "Cox, start/stop rows",
        plus(entry=lambda frame, rng: frame["time"] * rng.uniform(0, 0.9, len(frame))),
        prepared(sl.fit_cox, entry="entry"),
        {"R agreg.fit": R("cox_fit")},
        SMALL + LARGE,
    ),
    Race("Cox, heavy ties", PERIODS, prepared(sl.fit_cox), BARE, SMALL + LARGE),
    Race(
        "Cox, from a frame and a formula",
        durations,
        from_frame(sl.fit_cox),
        {
            "PyPI survival": rust("coxph", lambda fit: load("survival").coef(fit)),
            "R coxph": R("cox"),
            "surpyval": surpyval("CoxPH", lambda fit: fit.params),
            "lifelines": lifelines("CoxPHFitter", lambda fit: fit.params_),
        },
        ALL,
    ),
    Race(
        "Cox, robust errors",
        PAIRS,
        from_frame(sl.fit_cox, lambda fit: fit.standard_errors, cluster="group"),
        {
            "PyPI survival": Python(
                "survival",
                lambda frame: load("survival").coxph(
                    formula(frame, "Surv(time, event)") + " + cluster(group)", frame
                ),
                lambda fit: np.sqrt(np.diag(load("survival").vcov(fit))),
            ),
            "R coxph": R("cox_robust"),
        },
        SMALL,
    ),
    Race(
        "Cox, gamma frailty",
        PAIRS,
        from_frame(partial(sl.fit_cox, frailty="gamma"), cluster="group"),
        {"R coxph": R("cox_frailty")},
        SMALL,
        agree=within(0.02),
    ),
    Race(
        "Test of proportional hazards",
        durations,
        from_frame(sl.proportional_hazards_test, lambda test: test.statistic),
        {"R cox.zph": R("zph")},
        SMALL,
    ),
    Race(
        "Weibull, from a frame",
        durations,
        from_frame(sl.fit_ph),
        {
            "PyPI survival": rust("survreg", lambda fit: -np.array(rust_slopes(fit)) / fit.scale),
            "R survreg": R("weibull"),
            "lifelines": lifelines(
                "WeibullAFTFitter", lambda fit: -fit.params_.iloc[:-2] * np.exp(fit.params_.iloc[-1])
            ),
        },
        ALL,
        5,
    ),
    Race(
        "Weibull, gamma frailty",
        partial(durations, variance=1.0),
        from_frame(sl.fit_mph),
        {
            "surpyval": surpyval(
                "WeibullFrailty", lambda fit: fit.beta, groups=lambda frame: np.arange(len(frame))
            )
        },
        ALL,
        30,
    ),
    Race(
        "Weibull, intervals",
        VISITS,
        from_frame(sl.fit_ph, time=None, event=None, lower="lower", upper="upper"),
        {"R survreg": R("intervals")},
        SMALL + LARGE,
    ),
    Race(
        "Piecewise constant",
        durations,
        from_frame(partial(sl.fit_ph, baseline="piecewise", cuts=[0.25, 0.5, 1])),
        {"R survSplit and glm": R("piecewise")},
        SMALL + LARGE,
    ),
    *(
        Race(
            f"Grouped time, {link}",
            PERIODS,
            from_frame(partial(sl.fit_grouped, width=0.25, link=link)),
            {"R survSplit and glm": R(link)},
            SMALL + LARGE,
        )
        for link in ("cloglog", "logit")
    ),
    *(
        Race(
            f"AFT, {word}",
            durations,
            from_frame(partial(sl.fit_aft, distribution=word)),
            {"PyPI survival": rust("survreg", rust_slopes, dist=word), "R survreg": R(word)},
            SMALL + LARGE,
        )
        for word in ("lognormal", "loglogistic")
    ),
    Race(
        "Censored regression",
        plus(y=lambda frame, _: np.log(frame["time"]), censored=lambda frame, _: 1 - frame["event"]),
        Python(
            "simlab",
            lambda frame: sl.fit_censored_regression(frame, formula(frame, "y"), censored="censored"),
            slopes,
        ),
        {
            "PyPI survival": rust("survreg", rust_slopes, left="Surv(y, event)", dist="gaussian"),
            "R survreg": R("tobit"),
        },
        SMALL + LARGE,
    ),
    Race(
        "Poisson",
        counts,
        Python("simlab", lambda frame: sl.fit_counts(frame, formula(frame, "y")), slopes),
        {"statsmodels": statsmodels("Poisson"), "R glm": R("poisson_fit")},
        SMALL + LARGE,
    ),
    Race(
        "Negative binomial",
        counts,
        Python(
            "simlab", lambda frame: sl.fit_counts(frame, formula(frame, "y"), distribution="negbin"), slopes
        ),
        {"statsmodels": statsmodels("NegativeBinomial")},
        SMALL + LARGE,
    ),
    Race(
        "Kaplan-Meier",
        durations,
        plain(sl.kaplan_meier, lambda curve: curve.survival(1.0)),
        {
            "PyPI survival": rust("survfit", last_before_one("surv"), "1"),
            "R survfit": R("kaplan_meier"),
            "lifelines": Python(
                "lifelines",
                lambda frame: load("lifelines").KaplanMeierFitter().fit(frame["time"], frame["event"]),
                lambda fit: fit.predict(1.0),
            ),
        },
        SMALL + LARGE,
        3,
    ),
    Race(
        "Nelson-Aalen",
        durations,
        plain(sl.nelson_aalen, lambda curve: curve.cumulative_hazard(1.0)),
        {"PyPI survival": rust("survfit", last_before_one("cumhaz"), "1"), "R survfit": R("nelson_aalen")},
        SMALL,
    ),
    Race(
        "Log-rank",
        ARM,
        plain(partial(sl.logrank_test, by="arm"), lambda test: test.statistic),
        {"PyPI survival": rust("survdiff", lambda test: test.chisq, "arm"), "R survdiff": R("logrank")},
        SMALL + LARGE,
        3,
    ),
    Race(
        "Cumulative incidence",
        plus(cause=lambda frame, rng: frame["event"] * rng.integers(1, 3, len(frame))),
        plain(sl.cumulative_incidence, lambda curves: curves[1].incidence(1.0), event=None, cause="cause"),
        {"R cuminc": R("incidence", "cmprsk")},
        SMALL + LARGE,
    ),
    Race(
        "Simulation",
        durations,
        Python(
            "simlab",
            lambda design: design.simulate(1),
            lambda sample: sample.event.mean(),
            lambda frame: design(1.0, len(frame)),
        ),
        {"R, by hand": R("simulate")},
        [(500, 1), (5_000, 1), (1_000_000, 1)],
        agree=within(0.08),
    ),
    Race(
        "Study: 2 cells, 200 replications, 3 estimators",
        durations,
        Python(
            "simlab",
            lambda _: STUDY.run(200, jobs=1, progress=False).summary(),
            lambda table: table.query("parameter == 'x'")["mean"],
        ),
        {"R SimDesign": R("study", "SimDesign")},
        [(500, 1)],
        20,
        within(0.04),
    ),
    Race(
        "Timing of events, search to 11 points",
        programme,
        from_frame(
            partial(sl.fit_timing_of_events, points=11),
            lambda fit: fit.loglik,
            entry="entry",
            id="id",
            treated_at="treated_at",
        ),
        {"R durmod": R("timing_of_events", "durmod")},
        [(5_000, 2)],
        100,
        lambda ours, theirs: -0.01 < ours[0] - theirs[0] < 20,
    ),
]
