"""Drop-out that shares unobserved causes with the exit biases Kaplan-Meier and Cox, but not a joint model."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from scipy import stats

import simlab as sl

AT = 2.0  # the duration at which survival is scored
END = 4.0  # of follow-up


def design(dependence: float, dropout: float, beta: float, n: int) -> sl.Design:
    """Two equally common types. V multiplies the job hazard, and V ** dependence the drop-out hazard."""
    types = sl.MassPoints([(v, v**dependence) for v in np.exp([-1, 1])], [0.5, 0.5])
    hazards = {
        "job": sl.MPH(sl.Exponential(0.5), beta={"x": beta}),
        "dropout": sl.MPH(sl.Exponential(dropout), beta={"x": 1.0}),
    }
    model = sl.CompetingRisks(hazards, frailty=types)
    return sl.Design(model, n=n, covariates={"x": stats.norm()}, censoring=sl.CensorAt(END))


def true_survival(t: Any, cell: Mapping[str, Any]) -> np.ndarray:
    return sl.population_survival(design(**cell), t, exit="job")


def kaplan_meier(spells: sl.Spells) -> dict[str, Any]:
    return {"survival": sl.kaplan_meier(spells, exit="job").interval(AT)}


def cox(spells: sl.Spells) -> sl.Fit:
    return sl.fit_cox(spells, exit="job")


def joint(spells: sl.Spells) -> sl.Fit | dict[str, Any]:
    """Both hazards at once. Survival is that of the fitted job hazard alone, averaged over the sample's x."""
    fit = sl.fit_competing_risks(spells, baseline="exponential", points=2)
    if not fit.converged:
        return fit
    survival = fit.model.marginal("job").survival(AT, {"x": spells.column("x")}).mean()
    return {"survival": survival, "x": (fit.params["job.x"], fit.se["job.x"])}


def draw_sample(ax: Axes, sample: sl.Spells, cell: Mapping[str, Any]) -> None:
    t = np.linspace(0, END, 81)
    sl.plot(sl.kaplan_meier(sample, exit="job"), ax, label="Kaplan-Meier")
    limit = sl.limit(design(**cell), lambda spells: sl.kaplan_meier(spells, exit="job")(t), nodes=2**13)
    ax.plot(t, limit, color="0.3", lw=1, label="Its limit")
    ax.plot(t, true_survival(t, cell), label="Truth: nobody drops out", **sl.style.TRUTH)
    ax.set(xlim=(0, END), ylim=(0, 1), ylabel="Share still without a job")
    ax.set_title(f"One sample, ρ = {cell['dependence']:g}")
    ax.legend()


def figure(fig: Figure, run: sl.Run) -> None:
    fig.set_size_inches(12, 4.8)
    left, middle, right = fig.subplots(1, 3)
    draw_sample(left, run.sample(), run.cell())
    run.plot_estimates(middle, "dependence", "survival", smooth=True)
    middle.set_title("Survival, all samples")
    run.plot_estimates(right, "dependence", "x", smooth=True)
    right.set_title("The effect of x, all samples")


def positive(dependence: float) -> bool:
    return dependence >= 0.5


def negative(dependence: float) -> bool:
    return dependence <= -0.5


experiment = sl.Experiment(
    title="Informative drop-out misleads Kaplan-Meier and Cox; a joint model repairs it",
    question="What if those who leave the survey are the ones who would soon have found a job?",
    model=r"h_{\text{job}} = 0.5\, V e^{x\beta} \qquad h_{\text{drop-out}} = \lambda\, V^{\rho} e^{x}"
    r" \qquad \log V = \pm 1",
    prediction="The most employable drop out first. Is Kaplan-Meier too gloomy or too rosy? "
    "And can x, which only raises drop-out, seem to affect job finding?",
    order=140,
    settings={
        "dependence": sl.Setting("Dependence ρ", 1.0, low=-1.5, high=1.5, step=0.1),
        "dropout": sl.Setting("Drop-out rate λ", 0.4, low=0.05, high=1.0, step=0.05),
        "beta": sl.Setting("True β", 0.0, low=-1.0, high=1.0, step=0.1),
        "n": sl.Setting("Sample size", 1000, low=300, high=5000, step=100),
    },
    grid={"dependence": [-1, -0.5, 0, 0.5, 1]},
    reps=450,
    quick_reps=8,
    quick_settings={"dependence": [-1, 0, 1], "n": 500},
    presets={
        "Independent drop-out": {"dependence": 0},
        "The hard to place drop out": {"dependence": -1},
        "Little drop-out": {"dropout": 0.05},
    },
    design=design,
    truth=lambda **cell: {"survival": float(true_survival(AT, cell))},
    estimators={"Kaplan-Meier": kaplan_meier, "Cox": cox, "Joint model": joint},
    parameters=["survival", "x"],
    focus="survival",
    labels={"survival": f"Share without a job at t = {AT:g}", "x": "Estimate of β"},
    limits={
        "Kaplan-Meier": lambda design: float(sl.limit(design, kaplan_meier, nodes=2**14)["survival"][0]),
        "Cox": lambda design: sl.limit(design, cox, nodes=2**14),
    },
    figure=figure,
    view=lambda fig, sample, cell: draw_sample(fig.subplots(), sample, cell),
    claims=[
        sl.claim(
            "If the employable drop out, survival looks too high", "Kaplan-Meier", where=positive
        ).biased("above"),
        sl.claim("If the others do, it looks too low", "Kaplan-Meier", where=negative).biased("below"),
        sl.claim("Cox's β falls as the dependence grows", "Cox", "x").falls("mean", along="dependence"),
        sl.claim(
            "Independent drop-out does no harm", ["Kaplan-Meier", "Cox"], where={"dependence": 0}
        ).unbiased(within=0.015),
        sl.claim("The joint model recovers survival", "Joint model", "survival").unbiased(within=0.01),
        sl.claim("It recovers β too", "Joint model", "x").unbiased(within=0.025),
        # Each cell has too few of these costly fits to pin its own coverage down.
        sl.claim("Its intervals for β cover at about 95%", "Joint model", "x").covers(
            within=0.03, pooled=True
        ),
    ],
    lesson=r"""
        Kaplan-Meier and Cox let those who stay in the survey stand for those who left it. Both use the job
        hazard of the people still observed,

        $$0.5\, e^{x\beta} \, E[V \mid \text{no job and no drop-out by } t,\, x],$$

        and the condition "no drop-out" is harmless only if it says nothing about $V$. With $\rho > 0$ the
        employable drop out first, the rest find jobs slowly, and unemployment looks longer than it is. With
        $\rho < 0$ it looks shorter.

        Here $x$ raises drop-out and has no effect on jobs. But where drop-out is heavy the sorting is fast,
        so Cox finds an effect of $x$, with a sign that follows the dependence. (With $\beta \ne 0$, frailty
        would also shrink Cox's estimate at $\rho = 0$, as in `beta-attenuation`.)

        The joint model treats drop-out as a second exit and estimates the two types along with both hazards.
        The repair is bought with assumptions: this fit knows that the hazards are flat and proportional and
        that there are two types. Without covariates or such structure, any dependent risks can be mimicked
        exactly by independent ones, and no test can tell which is true.
        """,
    exercises=[
        r"Write down $E[V \mid \text{no job and no drop-out by } t,\, x]$ for the two types. "
        r"Show that the drop-out hazard cancels when $\rho = 0$.",
        "Run with `--set beta=1`. Which part of Cox's bias is due to drop-out, and which to frailty alone?",
        "Bound the true survival without a model: let all who drop out find a job at once, or never. "
        "How wide are the bounds at `--set dropout=0.05`?",
    ],
)
