"""Each rank test listens to its own part of the time axis, and crossing hazards can silence the log-rank."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from scipy.special import ndtr

import simlab as sl

CUT = 0.7  # near the median, so about half of the exits come before it
# The log hazard ratio before the cut and after it, for an effect of 1.
PATTERNS = {"proportional": (0.6, 0.6), "early": (1, 0), "late": (0, 1), "crossing": (1, -1)}
# Each test, and its weight as a function of the pooled survival.
TESTS: dict[str, tuple[Callable[..., sl.Test], Callable[..., Any]]] = {
    "Log-rank": (sl.logrank_test, np.ones_like),
    "Rank-sum": (sl.ranksum_test, lambda survival: survival),
    "Tarone-Ware": (partial(sl.logrank_test, weighting="tarone-ware"), np.sqrt),
    "Late weights": (partial(sl.logrank_test, weighting=(0, 1)), lambda survival: 1 - survival),
}


@dataclass(frozen=True)
class TwoGroups:
    """Groups of equal size with their own hazards. Nothing is censored, so the rank-sum test applies."""

    hazards: list[sl.Piecewise]
    n: int
    truth: dict[str, float] = field(default_factory=dict)

    def simulate(self, rng: Any) -> sl.Spells:
        group, draw = np.arange(self.n) % 2, np.random.default_rng(rng).exponential(size=self.n)
        time = np.choose(group, [hazard.inverse(draw) for hazard in self.hazards])
        return sl.Spells.from_frame({"time": time, "group": group}, "group", time="time")


def design(pattern: str, effect: float, n: int) -> TwoGroups:
    rates = np.exp(effect * np.outer([-0.5, 0.5], PATTERNS[pattern]))
    return TwoGroups([sl.Piecewise(each, [CUT]) for each in rates], n)


def power(test: str, design: TwoGroups) -> float:
    """The normal approximation, from the large-sample mean and variance of observed less expected exits."""
    t, step = np.linspace(0.005, 19.995, 2000, retstep=True)
    hazard = np.array([each.hazard(t) for each in design.hazards])
    at_risk = np.array([sl.MPH(each).survival(t) / 2 for each in design.hazards])  # as shares of n
    survival = at_risk.sum(axis=0)
    weight, overlap = TESTS[test][1](survival), at_risk.prod(axis=0) / survival * step
    mean = np.sum(weight * overlap * (hazard[1] - hazard[0]))
    variance = np.sum(weight**2 * overlap * np.average(hazard, axis=0, weights=at_risk))
    shift = mean * np.sqrt(design.n / variance)
    return float(ndtr(shift - 1.96) + ndtr(-shift - 1.96))


def draw_hazards(ax: Axes, groups: TwoGroups) -> None:
    for group, (hazard, color) in enumerate(zip(groups.hazards, ["0.65", "black"], strict=True)):
        ax.stairs(
            hazard.rates, [0, CUT, 2], baseline=None, color=color, lw=4 - 2 * group, label=f"Group {group}"
        )
    ax.set(xlabel="Duration", ylabel="True hazard", xlim=(0, 2), ylim=(0, 2.2))


def view(fig: Figure, sample: sl.Spells, cell: Mapping[str, Any]) -> None:
    left, right = fig.subplots(1, 2)
    draw_hazards(left, design(**cell))
    left.legend(loc="lower left")
    sl.plot(sl.kaplan_meier(sample, by="group"), right).set(xlim=(0, 4), ylim=(0, 1))
    verdicts = [f"{name}: p = {test(sample).p_value:.3f}" for name, (test, _) in TESTS.items()]
    right.text(0.98, 0.65, "\n".join(verdicts), ha="right", va="top", transform=right.transAxes)


def figure(fig: Figure, run: sl.Run) -> None:
    fig.set_size_inches(12, 6.6)
    patterns, strongest = run.values("pattern"), max(run.values("effect"))
    axes = fig.subplots(2, len(patterns), sharey="row", squeeze=False, height_ratios=[1, 2.4])
    for pattern, (top, bottom) in zip(patterns, axes.T, strict=True):
        n, effects = run.cell(pattern=pattern)["n"], np.linspace(min(run.values("effect")), strongest, 25)
        draw_hazards(top, design(pattern, strongest, n))
        top.set_title(f"{pattern.capitalize()}, effect {strongest:g}")
        run.plot_measure(bottom, "rejection", "effect", at={"pattern": pattern}, legend=False)
        for index, test in enumerate(TESTS):
            theory = [power(test, design(pattern, effect, n)) for effect in effects]
            bottom.plot(effects, theory, color=sl.style.color(index), lw=1.5)
        bottom.set_xlabel("Effect")
    for ax in axes[:, 1:].flat:
        ax.set_ylabel("")
    axes[0, 0].legend(loc="lower left", ncols=2, columnspacing=1, handlelength=1)
    axes[1, 0].legend(loc="upper left", title="Solid lines: theory")


def under(wanted: str) -> Callable[[str, float], bool]:
    return lambda pattern, effect: pattern == wanted and effect >= 0.4


experiment = sl.Experiment(
    title="The log-rank test is best for proportional hazards, and can miss crossing ones",
    question="Which test finds a difference between two groups?",
    model=r"U = \sum_u w_u \left(d_{1u} - d_u \frac{n_{1u}}{n_u}\right) "
    r"\qquad U^2 / \text{Var}\,U \sim \chi^2_1",
    prediction="One group leaves faster at first and slower later. Will the log-rank test notice?",
    order=20,
    settings={
        "pattern": sl.Setting("How the hazards differ", "crossing", choices=list(PATTERNS)),
        "effect": sl.Setting("Effect", 0.6, low=0.0, high=1.5, step=0.1),
        "n": sl.Setting("Sample size", 200, low=20, high=2000, step=20),
    },
    grid={"pattern": list(PATTERNS), "effect": [0, 0.2, 0.4, 0.6, 0.8]},
    reps=2000,
    quick_settings={"pattern": ["proportional", "crossing"], "effect": [0, 0.4, 0.8]},
    presets={"Proportional": {"pattern": "proportional"}, "No difference": {"effect": 0}},
    design=design,
    estimators={name: test for name, (test, _) in TESTS.items()},
    focus="test",
    figure=figure,
    view=view,
    claims=[
        sl.claim("Every test holds its size", list(TESTS), "test", {"effect": 0}).between(
            "rejection", 0.025, 0.08
        ),
        sl.claim(
            "Under proportional hazards the log-rank test beats the rank-sum",
            "Log-rank",
            "test",
            under("proportional"),
        ).beats("Rank-sum", "rejection"),
        sl.claim(
            "The rank-sum test is better at an early difference", "Rank-sum", "test", under("early")
        ).beats("Log-rank", "rejection"),
        sl.claim("Late weights are better at a late one", "Late weights", "test", under("late")).beats(
            "Log-rank", "rejection"
        ),
        sl.claim(
            "The log-rank test mostly misses crossing hazards", "Log-rank", "test", under("crossing")
        ).below("rejection", 0.2),
    ],
    lesson=r"""
        At each exit time, compare the exits in one group with the number expected if the groups were alike,
        and add up the differences with weights $w$. All these tests have the right size. They differ in
        what they can hear: a test is most powerful when its weights follow the log hazard ratio over time.

        The log-rank test weights all exits equally, which is best for proportional hazards. The rank-sum
        test amounts to weighting by the share still at risk, so it listens early; Gehan's and Peto's
        weights carry it over to censored data. Tarone and Ware's square root lies in between, and the late
        weights are Fleming and Harrington's $1 - S$.

        When the hazards cross, early excess exits cancel against late missing ones, and the log-rank test
        can miss a large difference altogether. So look at the curves. But choose the test beforehand:
        reporting the best of four rejects too often.
        """,
    exercises=[
        "Under crossing hazards, do the survivor functions cross at the same time as the hazards? Why not?",
        "With `--set pattern=crossing --set n=2000`, does a larger sample rescue the log-rank test?",
        r"With proportional hazards and $D$ exits, show that $z$ has a mean near $\beta \sqrt{D} / 2$.",
    ],
)
