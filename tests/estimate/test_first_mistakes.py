"""What a newcomer tries first gets a message with the remedy."""

import inspect

import pytest

import simlab as sl

FRAME = {"t": [1, 2, 3, 4, 5], "x": [0, 1, 0, 1, 1]}
SPELLS = sl.Spells.from_frame(FRAME, "x", time="t")
FUNCTIONS = [name for name in sl.__all__ if inspect.isfunction(getattr(sl, name))]
TAKE_ROLES = [name for name in FUNCTIONS if "roles" in inspect.signature(getattr(sl, name)).parameters]


@pytest.mark.parametrize("name", TAKE_ROLES)
def test_a_frame_in_place_of_spells(name):
    with pytest.raises(sl.InputError, match=r"Spells\.from_frame"):
        getattr(sl, name)(SPELLS.to_frame(), time="t")


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: sl.fit_ph(SPELLS, frailty="gamma"), "Use fit_mph"),
        (lambda: sl.fit_grouped(SPELLS, edges=[4, 2]), "edges must be"),
        (lambda: sl.Spells.from_frame(FRAME, times="t"), "Did you mean 'time'"),
        (lambda: sl.predict_survival(sl.fit_ph(SPELLS), [1], [0]), "by name"),
        (lambda: sl.fit_ph(SPELLS).conf_int(95), "such as 0.95"),
    ],
)
def test_the_message_has_the_remedy(mistake, message):
    with pytest.raises(sl.InputError, match=message):
        mistake()
