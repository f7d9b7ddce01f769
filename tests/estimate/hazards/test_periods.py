import simlab as sl


def test_pitfall_10_person_periods_start_at_entry():
    for entry in (3.0, 3.5):
        spells = sl.Spells.from_frame({"entry": [entry], "time": [6]}, entry="entry", time="time")
        periods = sl.person_periods(spells, width=1)
        assert periods["period"].tolist() == [4, 5, 6]
        assert periods["exit"].tolist() == [0, 0, 1]


def test_a_period_takes_the_covariates_at_its_start():
    data = {"id": [1, 1, 1], "from": [0, 1.5, 2.2], "to": [1.5, 2.2, 2.7], "d": [0, 0, 1], "x": [10, 20, 30]}
    periods = sl.person_periods(
        sl.Spells.from_frame(data, "x", id="id", entry="from", time="to", event="d"), 1
    )
    assert periods[["period", "x", "exit"]].to_numpy().tolist() == [[1, 10, 0], [2, 10, 0], [3, 20, 1]]


def test_rounding_does_not_move_a_time_into_the_next_period():
    spells = sl.Spells.from_frame({"t": [2.1, 0.1 * 7]}, time="t")
    assert sl.person_periods(spells, width=0.7).groupby("spell").size().tolist() == [3, 1]
