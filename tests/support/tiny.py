"""A cheap experiment with known answers: the ML estimate of a rate has mean rate · n / (n - 1)."""

from pathlib import Path

PAGE = """
from types import SimpleNamespace

import pandas as pd

import simlab as sl


def design(n, rate, law):
    if rate <= 0:
        raise sl.InputError("rate must be above zero.")
    draw = lambda rng: pd.DataFrame({"time": rng.exponential(1 / rate, size=n)})
    return SimpleNamespace(simulate=draw, truth={"rate": rate})


def ml(sample):
    rate = 1 / sample["time"].mean()
    return {"rate": (rate, rate / len(sample) ** 0.5)}


def corrected(sample):
    return {"rate": (len(sample) - 1) / sample["time"].sum()}


experiment = sl.Experiment(
    title="Maximum likelihood overstates a rate",
    question="Is maximum likelihood unbiased?",
    model=r"f(t) = \\lambda e^{-\\lambda t}",
    settings={
        "n": sl.Setting("Sample size", 5, low=3, high=100),
        "rate": sl.Setting("True rate", 1.0, low=0.1, high=5.0),
        "law": sl.Setting("Law", "exponential", choices=["exponential", "memoryless"]),
    },
    grid={"n": [4, 5]},
    design=design,
    estimators={"ML": ml, "Corrected": corrected},
    focus="rate",
    limits={"ML": lambda n, rate: rate * n / (n - 1)},
    claims=[sl.claim("ML is too high", "ML", "rate").biased("above", by=0.05)],
    lesson="The mean of $1 / \\\\bar T$ is too high.",
    exercises=["Find its variance."],
    reps=400,
    quick_reps=5,
)
"""


def write_page(folder: Path, name: str = "tiny", **replacements: str) -> Path:
    """The experiment as a user's file, with the first of each keyword's text replaced by its value."""
    page = PAGE
    for old, new in replacements.items():
        assert old in page
        page = page.replace(old, new, 1)
    path = folder / f"{name}.py"
    path.write_text(page, encoding="utf-8")
    return path
