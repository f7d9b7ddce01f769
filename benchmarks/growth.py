"""How the time grows with the rows, for every race.

One sample is timed against ten of a tenth its size and a hundred of a hundredth. All three then read as much
data and run for as long, so the small ones are favoured neither by a cache nor by a lucky moment.
"""

import time

import numpy as np

from benchmarks.race import Python, Race
from benchmarks.samples import durations

MOST = 13  # times the time, for ten times the rows
ROUNDS = 5


def _control(name, call):
    return Race(name, durations, Python("numpy", call, None, lambda frame: frame["time"].to_numpy()), {}, [])


# What the machine does to work that is as plain as it can be.
CONTROLS = [_control("numpy alone: argsort", np.argsort), _control("numpy alone: copy a column", np.copy)]


def row(race):
    """The race's name, its largest size, and what each of the two steps up to that multiplies the time by."""
    sizes = [race.grows_to // 100, race.grows_to // 10, race.grows_to]
    # A sample's seed comes from its size, so the extra rows make the samples differ.
    groups = [[race.ours.prepare(race.data(n + 2 * k, 10)) for k in range(race.grows_to // n)] for n in sizes]

    def seconds(samples):
        start = time.perf_counter()
        for sample in samples:
            race.ours.call(sample)
        return (time.perf_counter() - start) / len(samples)

    times = np.min([[seconds(samples) for samples in groups] for _ in range(ROUNDS)], axis=0)
    ratios = [f"{ratio:.1f}" if ratio <= MOST else f"**{ratio:.1f}**" for ratio in times[1:] / times[:-1]]
    return race.name, f"{race.grows_to:,}", *ratios
