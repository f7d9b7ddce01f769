"""Three ways in which the future leaks into the present, and what each does to an estimate of an effect."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from scipy import stats

import simlab as sl

NOTICE, WAIT, END = 0.5, 1.0, 2.0  # before a programme; on the waiting list; of follow-up
LEAVING = sl.MPH(sl.Exponential(0.5), beta={"x": 1.0})
TYPES = sl.MassPoints([(0.4, 0.6), (2.5, 1.5)], [0.5, 0.5])  # factors on (exit, treatment)
LISTED = sl.MPH(sl.Exponential(0.5), frailty=TYPES.marginal(0))
PANELS = {  # by channel: the title, and the two axes
    "notice": ("Notice of a programme", "Fall in the log hazard after notice", "Estimate of δ"),
    "covariate": ("Moving house for a job", "Share who move before the exit", "Effect of a move"),
    "waiting list": (
        "A lottery as instrument",
        "Fall in the log hazard while waiting",
        "Extra share leaving",
    ),
}


def design(channel: str, reaction: float, effect: float, n: int) -> sl.Design:
    censoring = sl.CensorAt(END)
    if channel == "waiting list":
        lottery = sl.Assignment(share=0.5, wait=WAIT)
        model = sl.TimingOfEvents(LISTED, lottery, sl.Effect(effect, ex_ante=-reaction))
        return sl.Design(model, n, censoring=censoring)
    response = sl.Effect(effect, anticipation=-reaction * (channel == "notice"), notice=NOTICE)
    model = sl.TimingOfEvents(LEAVING, sl.MPH(sl.Exponential(0.5), beta={"x": -0.5}), response, TYPES)
    if channel == "notice":
        return sl.Design(model, n, {"x": stats.norm()}, censoring)
    moves: list[Any] = [
        sl.Jump("moves", at=stats.expon()),
        sl.Foresight("moves", lead=stats.expon(scale=0.2), share=reaction),
    ]
    return sl.Design(model, n, {"x": stats.norm(), "moves": 0.0}, censoring, changes=moves)


def truth(channel: str, reaction: float, effect: float) -> dict[str, float]:
    if channel != "waiting list":
        return {"effect": effect if channel == "notice" else 0.0}
    # Of those who start treatment, the share that leaves by END only because of it. A factor on a flat
    # hazard is a faster clock.
    waited, rest = WAIT * np.exp(-reaction), END - WAIT
    start, untreated, treated = LISTED.survival(waited + rest * np.array([0, 1, np.exp(effect)]))
    return {"effect": (untreated - treated) / start, "early gap": 0.0}


def timing_of_events(spells: sl.Spells, cell: Mapping[str, Any]) -> sl.Fit | dict[str, Any] | None:
    if cell["channel"] == "waiting list":
        return None
    fit = sl.fit_timing_of_events(spells, points=2, formula={"treatment": "x"})
    name = "exit.treated" if cell["channel"] == "notice" else "exit.moves"
    return {"effect": (fit.params[name], fit.se[name])} if fit.converged else fit


def instrument(spells: sl.Spells, cell: Mapping[str, Any]) -> dict[str, Any] | None:
    """Wald's ratio: the gap in exits between the lottery's arms, over their gap in treatment."""
    if cell["channel"] != "waiting list":
        return None
    won = spells.column("assigned") == 1
    treated = won & (spells.time > WAIT)

    def gap(y: np.ndarray) -> tuple[float, float]:
        return y[won].mean() - y[~won].mean(), np.sqrt(sum(y[arm].var() / arm.sum() for arm in (won, ~won)))

    ratio = gap(spells.event)[0] / gap(treated)[0]
    error = gap(spells.event - ratio * treated)[1] / gap(treated)[0]
    return {"effect": (ratio, error), "early gap": gap(spells.time <= WAIT)}


def limit(estimator: Any, nodes: int) -> Any:
    """The limit of an estimator that looks at the channel, and applies only to some."""

    def in_cell(design: sl.Design, channel: str) -> float | None:
        found = sl.limit(design, lambda spells: estimator(spells, {"channel": channel}), nodes)
        return found["effect"][0] if isinstance(found, dict) else None

    return in_cell


def draw_arms(ax: Axes, sample: sl.Spells, cell: Mapping[str, Any]) -> None:
    t = np.linspace(0, END, 201)
    arms: Any = sl.kaplan_meier(sample, by="assigned", treated_at=None)
    for index, (curve, label) in enumerate(zip(arms.values(), ["Controls", "On the list"], strict=True)):
        sl.plot(curve, ax, label=label, color=sl.style.color(index + 2))
    ax.plot(t, LISTED.survival(t), label="Truth, no lottery", **sl.style.TRUTH)
    ax.axvline(WAIT, color="0.4", lw=1)
    ax.text(WAIT, 0.04, " Treatment starts", color="0.3")
    ax.set(xlim=(0, END), ylim=(0, 1), title=f"One waiting list, reaction {cell['reaction']:g}")
    ax.legend(loc="lower left")


def figure(fig: Figure, run: sl.Run) -> None:
    channels = run.values("channel")
    names = channels + ["arms"] * ("waiting list" in channels)
    fig.set_size_inches(11, 8.5 if len(names) == 4 else 4.6)
    axes = fig.subplot_mosaic([names[:2], ["arms", "waiting list"]] if len(names) == 4 else [names])
    for channel in channels:
        run.plot_estimates(axes[channel], "reaction", at={"channel": channel})
        title, xlabel, ylabel = PANELS[channel]
        axes[channel].set(title=title, xlabel=xlabel, ylabel=ylabel)
    if "arms" in axes:
        wanted = {"channel": "waiting list", "reaction": 0.8}
        draw_arms(axes["arms"], run.sample(**wanted), run.cell(**wanted))


def through(name: str) -> Any:
    return lambda channel, reaction: channel == name and reaction >= 0.25


experiment = sl.Experiment(
    title="Anticipation spoils timing of events, and a waiting list as an instrument",
    question="What do we estimate when people see the treatment, or the exit, coming?",
    model=r"h_{\text{exit}} = 0.5\, V e^{x} \times \begin{cases} 1 & \text{before notice} \\"
    r" e^{-a} & \text{until the start} \\ e^{\delta} & \text{afterwards} \end{cases}",
    prediction="People search less once they know that a course awaits. Will it look better or worse?",
    order=170,
    settings={
        "channel": sl.Setting("What people foresee", "notice", choices=list(PANELS)),
        "reaction": sl.Setting("Strength of the reaction a", 0.4, low=0.0, high=0.9, step=0.05),
        "effect": sl.Setting("True effect δ", 0.5, low=-1.0, high=1.5, step=0.1),
        "n": sl.Setting("Sample size", 1000, low=300, high=5000, step=100),
    },
    grid={"channel": list(PANELS), "reaction": [0, 0.4, 0.8]},
    reps=300,
    quick_reps=3,
    quick_settings={"reaction": [0, 0.8], "n": 500},
    presets={
        "No reaction": {"reaction": 0},
        "A useless programme": {"effect": 0, "reaction": 0.8},
        "Moving for a job": {"channel": "covariate"},
        "Waiting list": {"channel": "waiting list", "reaction": 0.8},
    },
    design=design,
    truth=truth,
    estimators={"Timing of events": timing_of_events, "Wald": instrument},
    focus="effect",
    labels={"effect": "Estimated effect", "early gap": "Gap in exits before anyone is treated"},
    limits={"Timing of events": limit(timing_of_events, 2**13), "Wald": limit(instrument, 2**15)},
    figure=figure,
    claims=[
        sl.claim("Notice inflates the effect", "Timing of events", where=through("notice")).biased("above"),
        sl.claim(
            "A covariate with foresight seems to cause exits", "Timing of events", where=through("covariate")
        ).biased("above", by=0.2),
        sl.claim(
            "The list slows exits before anyone is treated", "Wald", "early gap", through("waiting list")
        ).biased("below"),
        sl.claim(
            "As an instrument it then understates the effect", "Wald", "effect", through("waiting list")
        ).biased("below"),
        sl.claim(
            "With no reaction timing of events is unbiased", "Timing of events", where={"reaction": 0}
        ).unbiased(within=0.05),
        sl.claim("So is the instrument", "Wald", where={"reaction": 0}).unbiased(within=0.02),
    ],
    lesson=r"""
        Timing of events takes the hazard just before treatment as the hazard without treatment. If people get
        **notice** and search less, that benchmark is too low, and the programme is credited with the
        recovery. A threat that drives people out would bias it the other way. The cure is in the data: record
        the date of notice, and let the treatment start there.

        A **covariate** can foresee the exit. Here moving house has no effect, and people move at random
        times. But a share $a$ also move shortly before a job that they have already been promised. The move
        comes first, the exit follows, and the fit reads that as cause and effect. A time-varying covariate
        must not depend on what is still to come, and modelling frailty does not make it so.

        A lottery for a **waiting list** is random, so the gap between its arms is the true effect of being
        *put on the list*. To get the effect of the treatment, Wald's instrumental-variable estimator divides
        that gap by the share treated. This assumes that the lottery works through treatment alone. But
        winners who ease off while they wait (an *ex-ante* effect) open a gap before anyone is treated, and
        the ratio charges it to the treatment, enough here to hide most of the effect. Unlike the other two
        faults, this one can be seen: compare the arms before the first start.
        """,
    exercises=[
        "Run with `--set effect=0`. Which channels make a useless programme look useful, and which harmful?",
        "People dread the programme: run with `--set channel=notice --set reaction=-1,0`.",
        "Show that without an ex-ante effect Wald's ratio is the effect on those who start treatment.",
        "Would lagging the covariate by a fixed time remove its bias? What must you know about the lead?",
    ],
)
