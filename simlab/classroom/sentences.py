"""Plain sentences about what is on the screen. Every number in them comes from the sample or the run."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from simlab.classroom.estimates_picture import is_test, lines_of, shown
from simlab.data.frames import as_frame
from simlab.data.spells import Spells
from simlab.errors import InputError
from simlab.experiment.run import Run
from simlab.study.claims import Claim
from simlab.study.performance import size_of
from simlab.study.verdicts import FEWEST_REPLICATIONS, judge

POOR_COVERAGE = 0.9  # for a 95% interval
CLEAR = 3  # Monte Carlo errors between a mean and the truth, before it is called too high or too low


class Standing(NamedTuple):
    """A claim's verdict, or "untested" where it does not speak of what is on the screen."""

    text: str
    status: str
    sentence: str


def about_sample(sample: Any) -> str:
    """The size of a sample, and what became of its spells.

    >>> about_sample(Spells.from_frame({"t": [2, 5, 3, 9], "d": [1, 0, 1, 1]}, time="t", event="d"))
    'Of 4 spells, 75% are seen to end. Half are observed to last beyond 4.00.'
    """
    if not isinstance(sample, Spells):
        return _about_frame(as_frame(sample))
    if sample.id is not None:  # the last episode speaks for its spell
        order = np.lexsort((sample.time, sample.id))
        sample = sample.take(order[np.diff(sample.id[order], append=-1) != 0])
    clusters = "" if sample.cluster is None else f" in {sample.cluster.max() + 1:,} clusters"
    shares = [f"{np.mean(sample.cause == code):.0%} by {name}" for code, name in enumerate(sample.causes, 1)]
    ended = f"{sample.event.mean():.0%} are seen to end" + (f" ({', '.join(shares)})" if shares else "")
    if sample.treated_at is not None:
        ended += f" and {np.mean(sample.treated_at < sample.time):.0%} are treated"
    middle = shown(np.median(sample.time))
    return f"Of {len(sample):,} spells{clusters}, {ended}. Half are observed to last beyond {middle}."


def about_run(run: Run, parameter: str) -> str:
    """Which estimators find the truth and which miss it, or which tests reject; and which fits failed."""
    lines = lines_of(run, parameter)
    if not lines:
        return "None of the ticked estimators gives this parameter at these settings."
    fitted, single = [line for line in lines if line["replications"]], run.results.manifest["reps"] == 1
    if is_test(lines):
        findings = [_test_finding(line, single, size_of(run.results.level)) for line in fitted]
        opening = ""
    else:
        findings = [_estimate_finding(line, single) for line in fitted]
        truths = {shown(line["truth"]) for line in fitted if np.isfinite(line["truth"])}
        opening = f"The truth is {' or '.join(sorted(truths))}." if truths else ""
    return " ".join(filter(None, [opening, *_grouped(findings), *_failures(run, single)]))


def verdicts(run: Run) -> list[Standing]:
    """Each claim, judged in this one cell."""
    return [_standing(claim, run) for claim in run.experiment.claims]


def _standing(claim: Claim, run: Run) -> Standing:
    try:
        verdict = claim.judge(run.results)
    except InputError as error:  # it needs an estimator that is not ticked, say
        return Standing(claim.text, "untested", f"It cannot be judged from this run. {error}")
    if verdict == judge(claim.text, []):
        return Standing(claim.text, "untested", "It is about other settings.")
    return Standing(verdict.text, verdict.status, verdict.sentence)


def _about_frame(frame: Any) -> str:
    sentence = f"The sample has {len(frame):,} observations."
    if "y" in frame:
        sentence += f" Their y has mean {shown(frame['y'].mean())} and variance {shown(frame['y'].var())}."
    if "censored" in frame:
        sentence += f" {(frame['censored'] != 0).mean():.0%} are censored."
    return sentence


def _estimate_finding(line: Mapping[str, Any], single: bool) -> tuple[str, str]:
    named = f"{line['estimator']} ({shown(line['mean'])})"
    if single and np.isfinite(line["coverage"]):
        return f"It lies {'inside' if line['coverage'] else 'outside'} the interval of", named
    if single or not np.isfinite(line["bias"]) or line["replications"] < FEWEST_REPLICATIONS:
        return "This sample gives:" if single else "On average:", named
    if abs(line["bias"]) <= CLEAR * line["bias_mcse"]:
        if line["coverage_upper"] < POOR_COVERAGE:
            return "No clear bias, but the intervals cover too rarely:", named
        return "No clear bias:", named
    size = "A little too" if abs(line["bias"]) < line["empirical_se"] / 2 else "Too"
    return f"{size} {'high' if line['bias'] > 0 else 'low'} on average:", named


def _test_finding(line: Mapping[str, Any], single: bool, size: float) -> tuple[str, str]:
    if single:
        return f"Rejecting at {size:.0%}:" if line["rejection"] else "Not rejecting:", line["estimator"]
    return f"Share of samples rejected at {size:.0%}:", f"{line['estimator']} ({line['rejection']:.0%})"


def _grouped(findings: Sequence[tuple[str, str]]) -> Iterator[str]:
    for finding in dict.fromkeys(each for each, _ in findings):
        yield f"{finding} {', '.join(name for each, name in findings if each == finding)}."


def _failures(run: Run, single: bool) -> Iterator[str]:
    for name, reasons in run.results.failures.groupby("estimator", sort=False)["reason"]:
        if single or len(reasons) == run.results.manifest["reps"]:
            yield f"{name} failed: {reasons.iloc[0].rstrip('.')}."
        else:
            yield f"{name} failed in {len(reasons):,} of the samples."
