"""Every estimator, the simulator and a whole study, each beside the peers that have it."""

from functools import partial
from importlib import import_module as load

import numpy as np
from scipy import stats

import simlab as sl
from benchmarks.race import Python, R, Race
from benchmarks.runners import (
    from_frame,
    last_before_one,
    lifelines,
    plain,
    prepared,
    rust,
    rust_slopes,
    slopes,
    statsmodels,
    surpyval,
    within,
)
from benchmarks.samples import (
    ARM,
    CAUSES,
    FRAIL,
    LATE,
    LOGS,
    PAIRS,
    PERIODS,
    STUDY,
    VISITS,
    counts,
    design,
    durations,
    formula,
    programme,
)

SMALL, LARGE = [(500, 2), (5_000, 5)], [(100_000, 10)]
ALL = [*SMALL, (1_000_000, 10)]
GRID = np.linspace(0, 2, 101)
BARE = {"R coxph.fit": R("cox_fit")}


def predicted(fit):
    """The survival to time 1 of a person whose covariates are all 1."""
    return sl.predict_survival(fit, [1.0], {name: [1.0] for name in fit.covariates})


def no_lower(ours, theirs):
    """For the log-likelihoods of two searches, which may end at different local maxima."""
    return -0.01 < ours[0] - theirs[0] < 20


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
        LATE,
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
        grows_to=100_000,
    ),
    Race(
        "Test of proportional hazards",
        durations,
        from_frame(sl.proportional_hazards_test, lambda test: test.statistic),
        {"R cox.zph": R("zph")},
        SMALL,
    ),
    Race(
        "Hausman test",
        PAIRS,
        from_frame(sl.hausman_test, lambda test: test.details["textbook"].statistic, strata="group"),
        {"R, two coxph fits": R("hausman")},
        SMALL,
    ),
    Race(
        "Cox, with a prediction",
        durations,
        from_frame(lambda spells: predicted(sl.fit_cox(spells)), np.asarray),
        {"R coxph and survfit": R("prediction")},
        SMALL + LARGE,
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
        FRAIL,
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
        "Weibull, shared gamma frailty",
        PAIRS,
        from_frame(sl.fit_mph, cluster="group"),
        {"surpyval": surpyval("WeibullFrailty", lambda fit: fit.beta, groups=lambda frame: frame["group"])},
        SMALL + LARGE,
    ),
    Race(
        "Weibull, log-normal frailty",
        FRAIL,
        from_frame(partial(sl.fit_mph, frailty="lognormal")),
        {},
        SMALL + LARGE,
        grows_to=100_000,
    ),
    Race(
        "Weibull, delayed entry",
        LATE,
        from_frame(sl.fit_ph, entry="entry"),
        {"R flexsurvreg": R("late_entry", "flexsurv", 5_000)},
        SMALL + LARGE,
    ),
    Race(
        "Weibull, stock sample",
        LATE,
        from_frame(sl.fit_ph, entry="entry", sampling=sl.Stock(10)),
        {},
        SMALL,
        grows_to=100_000,
    ),
    Race(
        "Gompertz",
        durations,
        from_frame(partial(sl.fit_ph, baseline="gompertz")),
        {"R flexsurvreg": R("gompertz", "flexsurv", 5_000)},
        SMALL + LARGE,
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
        LOGS,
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
        "Least squares",
        LOGS,
        Python("simlab", lambda frame: sl.fit_least_squares(frame, formula(frame, "y")), slopes),
        {"statsmodels": statsmodels("OLS"), "R lm": R("least_squares")},
        SMALL + LARGE,
    ),
    Race(
        "Poisson",
        counts,
        Python("simlab", lambda frame: sl.fit_counts(frame, formula(frame, "y")), slopes),
        {"statsmodels": statsmodels("Poisson", disp=0), "R glm": R("poisson_fit")},
        SMALL + LARGE,
    ),
    Race(
        "Negative binomial",
        counts,
        Python(
            "simlab", lambda frame: sl.fit_counts(frame, formula(frame, "y"), distribution="negbin"), slopes
        ),
        {"statsmodels": statsmodels("NegativeBinomial", disp=0)},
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
        "Rank-sum test",
        ARM,
        plain(partial(sl.ranksum_test, by="arm"), lambda test: test.statistic, event=None),
        {
            "scipy": Python(
                "scipy",
                lambda frame: stats.ranksums(*(frame["time"][frame["arm"] == arm] for arm in (0, 1))),
                lambda test: test.statistic**2,
            )
        },
        SMALL + LARGE,
    ),
    Race(
        "Life table",
        durations,
        plain(partial(sl.life_table, width=0.25), lambda table: table.survival(1.0)),
        {"R lifetab": R("life_table", "KMsurv")},
        SMALL + LARGE,
    ),
    Race(
        "Smoothed hazard",
        durations,
        plain(
            lambda spells: sl.smoothed_hazard(spells, bandwidth=0.3).hazard(GRID), lambda hazard: hazard[50]
        ),
        {"R muhaz": R("smoothed_hazard", "muhaz")},
        SMALL + LARGE,
    ),
    Race(
        "Cumulative incidence",
        CAUSES,
        plain(sl.cumulative_incidence, lambda curves: curves[1].incidence(1.0), event=None, cause="cause"),
        {"R cuminc": R("incidence", "cmprsk")},
        SMALL + LARGE,
    ),
    *(
        Race(
            name,
            durations,
            Python(
                "simlab",
                lambda design: design.simulate(1),
                lambda sample: sample.event.mean(),
                lambda frame: design(1.0, len(frame)),
            ),
            peers,
            [(500, 1), (5_000, 1), (1_000_000, 1)],
            agree=within(0.08),
            grows_to=1_000_000 if name == "Simulation" else 0,
        )
        for name, peers in {
            "Simulation": {"R simsurv": R("simulate", "simsurv", 5_000)},
            "Simulation, beside bare R": {"R, three lines": R("bare_draws")},
        }.items()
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
        grows_to=0,
    ),
    Race(
        "Mass points, search to 3",
        FRAIL,
        from_frame(
            partial(sl.fit_mph, baseline="exponential", frailty="points", points=3), lambda fit: fit.loglik
        ),
        {"R durmod": R("mass_points", "durmod")},
        SMALL,
        100,
        no_lower,
        grows_to=100_000,
    ),
    Race(
        "Competing risks, search to 3 points",
        CAUSES,
        from_frame(
            partial(sl.fit_competing_risks, baseline="exponential", points=3),
            lambda fit: fit.loglik,
            event=None,
            cause="cause",
        ),
        {"R durmod": R("competing_risks", "durmod")},
        SMALL,
        100,
        no_lower,
        grows_to=100_000,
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
        no_lower,
        grows_to=0,
    ),
]
