"""The benchmarks still run, and refuse to time a peer that disagrees. Nothing here depends on a time."""

import numpy as np
import pytest

from benchmarks.race import Python, Race
from benchmarks.races import RACES
from benchmarks.samples import durations

GROWING = [race for race in RACES if race.grows_to]


@pytest.mark.parametrize("race", GROWING, ids=lambda race: race.name)
def test_our_side_of_a_race_gives_an_answer(race):
    answer = np.ravel(race.ours.answer(race.ours.call(race.ours.prepare(race.data(200, 2)))))
    assert len(answer)
    assert np.isfinite(answer.astype(float)).all()


def constant(value, package="numpy"):
    return Python(package, lambda frame: value, np.asarray)


def test_a_peer_that_disagrees_stops_the_race():
    race = Race("Work", durations, constant(1.0), {"other": constant(1.1)}, [(10, 1)])
    with pytest.raises(AssertionError, match="simlab gives"):
        list(race.rows(10, set()))


def test_a_missing_peer_is_skipped_by_name():
    race = Race("Work", durations, constant(1.0), {"other": constant(1.0, "absent")}, [(10, 1)])
    missing = set()
    assert [row[3] for row in race.rows(10, missing)] == [""]
    assert missing == {"absent"}
