from benchmarks.year import live


def test_nothing_grows_in_five_weeks_with_cameras_dropping_out(tmp_path):
    count, uses = live(tmp_path, days=35, cycles=12)
    assert count.is_whole, count
    early, late = uses[14:21], uses[-7:]
    assert {use.photos for use in early + late} <= set(range(110, 114))
    assert min(use.handles for use in late) <= max(use.handles for use in early)
    assert min(use.threads for use in late) <= max(use.threads for use in early)
    assert late[-1].resident_mb < early[-1].resident_mb + 10
