"""What the tests of the catalogue share: a short run's verdicts, and a phenomenon switched off in secret."""

from dataclasses import replace


def statuses(experiment, reps):
    """The status of each claim, in their order."""
    return [verdict.status for verdict in experiment.run(reps, jobs=1).verdicts]


def drawn_at(experiment, **settings):
    """The same cells and claims, with data that are drawn at other settings."""
    return replace(experiment, design=lambda **cell: experiment.design(**cell | settings))


def drawn_with(experiment, **parts):
    """The same cells and claims, with these parts of each design replaced."""
    return replace(experiment, design=lambda **cell: replace(experiment.design(**cell), **parts))
