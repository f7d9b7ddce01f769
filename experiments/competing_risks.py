"""One minus Kaplan-Meier is not the share that leaves by a cause when other causes compete."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from scipy import stats

import simlab as sl

AT = 1.5  # the duration at which estimates are scored
END = 3.0  # of follow-up


def design(rival: float, variance: float, n: int) -> sl.Design:
    """Jobs come at rate 1, and withdrawals from the labour force at the rate `rival`."""
    hazards = {"job": sl.MPH(sl.Exponential(1.0)), "withdrawal": sl.MPH(sl.Exponential(rival))}
    model = sl.CompetingRisks(hazards, frailty=sl.GammaFrailty(variance))
    return sl.Design(model, n=n, censoring=sl.CensorRandomly(stats.expon(scale=4), at=END))


def survival(t: Any, rival: float, variance: float) -> Any:
    return sl.MPH(sl.Exponential(1 + rival), frailty=sl.GammaFrailty(variance)).survival(t)


def incidence(t: Any, rival: float, variance: float) -> Any:
    """At every duration, jobs make up the same share of the exits."""
    return (1 - survival(t, rival, variance)) / (1 + rival)


def naive(t: Any, rival: float, variance: float) -> Any:
    """What 1 - Kaplan-Meier converges to: 1 - exp(-the observed cumulative hazard of jobs)."""
    return 1 - survival(t, rival, variance) ** (1 / (1 + rival))


def aalen_johansen(spells: sl.Spells) -> dict[str, Any]:
    return {"incidence": sl.cumulative_incidence(spells)["job"].interval(AT)}


def one_minus_kaplan_meier(spells: sl.Spells) -> dict[str, Any]:
    estimate, lower, upper = sl.kaplan_meier(spells, exit="job").interval(AT)
    return {"incidence": (1 - estimate, 1 - upper, 1 - lower)}


def draw_sample(ax: Axes, sample: sl.Spells, cell: Mapping[str, Any]) -> None:
    t, settings = np.linspace(0, END, 301), (cell["rival"], cell["variance"])
    sl.plot(sl.cumulative_incidence(sample)["job"], ax, label="Aalen-Johansen")
    complement = 1 - sl.kaplan_meier(sample, exit="job")(t)
    ax.step(t, complement, where="post", color=sl.style.color(1), label="1 - Kaplan-Meier")
    ax.plot(t, naive(t, *settings), color=sl.style.color(1), lw=1)
    ax.plot(t, incidence(t, *settings), label="Truth", **sl.style.TRUTH)
    ax.set(xlim=(0, END), ylim=(0, 1), ylabel="Share that has found a job")
    ax.set_title(f"One sample, withdrawal rate {cell['rival']:g}")
    ax.legend(loc="lower right")


def draw_totals(ax: Axes, sample: sl.Spells) -> None:
    t = np.linspace(0, END, 301)
    proper = sum(curve(t) for curve in sl.cumulative_incidence(sample).values())
    complements = sum(1 - sl.kaplan_meier(sample, exit=cause)(t) for cause in sample.causes)
    ax.step(t, proper, t, complements, where="post")
    ax.axhline(1, color="0.4", lw=1)
    ax.text(END, 1.04, "Everybody", ha="right", color="0.3")
    ax.set(xlim=(0, END), ylim=(0, 2), xlabel="Duration", ylabel="Share that has left")
    ax.set_title("Both causes added up")


def view(fig: Figure, sample: sl.Spells, cell: Mapping[str, Any]) -> None:
    left, right = fig.subplots(1, 2)
    draw_sample(left, sample, cell)
    draw_totals(right, sample)


def figure(fig: Figure, run: sl.Run) -> None:
    fig.set_size_inches(12, 4.8)
    left, middle, right = fig.subplots(1, 3)
    draw_sample(left, run.sample(), run.cell())
    draw_totals(middle, run.sample())
    run.plot_estimates(right, "rival", smooth=True)
    right.set(ylim=(0, 1), title="All samples")


def competing(rival: float) -> bool:
    return rival >= 0.25


experiment = sl.Experiment(
    title="With competing risks, 1 - Kaplan-Meier overstates how many leave by a cause",
    question="What share finds a job, when others withdraw from the labour force first?",
    model=r"F_k(t) = \int_0^t S(u)\,h_k(u)\,du \qquad 1 - \text{KM}_k(t) \to 1 - e^{-\int_0^t h_k(u)\,du}",
    prediction="Treat withdrawals as censored. Is 1 - Kaplan-Meier then the share that finds a job?",
    order=130,
    settings={
        "rival": sl.Setting("Rate of withdrawal", 1.0, low=0.05, high=2.0, step=0.05),
        "variance": sl.Setting("Variance of a frailty common to both", 0.0, low=0.0, high=3.0, step=0.1),
        "n": sl.Setting("Sample size", 1000, low=200, high=5000, step=100),
    },
    grid={"rival": [0.05, 0.25, 0.5, 1, 1.5]},
    presets={"Rare withdrawal": {"rival": 0.05}, "Dependent risks": {"variance": 1}},
    design=design,
    truth=lambda rival, variance: {"incidence": float(incidence(AT, rival, variance))},
    estimators={"Aalen-Johansen": aalen_johansen, "1 - Kaplan-Meier": one_minus_kaplan_meier},
    focus="incidence",
    labels={"incidence": f"Share with a job by t = {AT}"},
    limits={"1 - Kaplan-Meier": lambda rival, variance: float(naive(AT, rival, variance))},
    figure=figure,
    view=view,
    claims=[
        sl.claim("1 - Kaplan-Meier is too high", "1 - Kaplan-Meier", where=competing).biased(
            "above", by=0.02
        ),
        sl.claim("Its bias grows with the competing rate", "1 - Kaplan-Meier").rises("bias", "rival"),
        sl.claim("Aalen-Johansen is unbiased", "Aalen-Johansen").unbiased(within=0.005),
        sl.claim("Its intervals cover at about 95%", "Aalen-Johansen").covers(),
    ],
    lesson=r"""
        Kaplan-Meier assumes that a censored spell goes on, unseen, and may still end in a job. That is
        right for somebody who drops out of the survey, and wrong for somebody whose spell has ended in
        another way. Censoring the withdrawals hands them jobs that they never get. Do it for each cause in
        turn, and the shares add up to more than everybody.

        The cumulative incidence $F_k$ weights the hazard of cause $k$ by the chance $S$ of having escaped
        *all* causes so far. Aalen and Johansen's estimator of it needs no assumption on how the risks are
        related, and the incidences add up to $1 - S$.

        One minus Kaplan-Meier answers another question: how many would find a job if withdrawal were
        abolished. It answers that only if the risks are independent, which these data cannot show.
        """,
    exercises=[
        r"With constant hazards $a$ and $b$, show that $F_a(t) = \frac{a}{a + b} (1 - e^{-(a + b) t})$.",
        "A policy leaves the job hazard alone and halves the withdrawal rate. What happens to each curve?",
        r"Under `--set variance=1`, a share $t / (1 + t)$ would find a job if nobody could withdraw. "
        "Does either estimator give that?",
    ],
)
