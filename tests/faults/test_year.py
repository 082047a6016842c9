import pytest

from benchmarks.year import live
from tests.rigs.clock import Clock
from tests.rigs.heap import make_heap
from tests.rigs.usage import Usage, least, written_a_day


def test_nothing_grows_in_five_weeks_with_cameras_dropping_out(tmp_path):
    count, usages = live(tmp_path, days=35, cycles=12)
    assert count.is_whole, count
    assert {usage.photos for usage in usages[14:]} <= set(range(110, 114))
    # A network camera that is away frees memory, handles and threads.
    early, late = Usage(*map(max, *usages[14:21])), least(usages[-7:])
    assert late.handles <= early.handles
    assert late.threads <= early.threads
    # The records are still below their quota, and they fill SQLite's cache too.
    assert late.data_mb < early.data_mb + 1
    assert late.malloc_mb < early.malloc_mb + 0.7
    assert late.python_blocks < early.python_blocks + 500


def test_a_day_without_photos_writes_under_30_mb(trial):
    clock = Clock(trial.folder)
    stations = {"bin": f"{make_heap(trial.unit, cycles=5)}, trigger: command"}
    trial.configure(stations, mqtt="", more="storage: {photo_quota: 0MB}")
    trial.start(clock.environment)
    written_mb, _ = written_a_day(trial, clock, readings=5)
    if not written_mb:
        pytest.skip("the temporary folder is in memory: give pytest a --basetemp on a disk")
    assert written_mb < 30
