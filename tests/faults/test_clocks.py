from benchmarks.wrong_clocks import endure


def test_schedule_photos_forecasts_and_times_outlast_a_wrong_clock(trial):
    count, errors_h = endure(trial, cycles=24)
    assert count.is_whole, count
    assert max(errors_h.values()) < 4, errors_h
