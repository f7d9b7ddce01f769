import pytest

import simlab as sl


@pytest.mark.parametrize(
    ("arguments", "message"),
    [((1.0,), "needs low"), ((5.0, 0, 1), "outside 0 to 1"), ((1, 0, 2, 0.5), "as 1.0")],
)
def test_a_setting_that_no_slider_could_show_is_refused(arguments, message):
    with pytest.raises(sl.InputError, match=message):
        sl.Setting("θ", *arguments)


def test_a_switch_reads_words_and_digits():
    switch = sl.Setting("Shared", True)
    assert [switch.convert(text) for text in ("false", "True", "0")] == [False, True, False]
