import time
from types import SimpleNamespace

import numpy as np

from edge.optics.frame import MAIN
from edge.station.triggers import Trigger
from tests.rigs.cameras import feed_of
from tests.rigs.daemon import daemon_of
from tests.rigs.device import pebbles, save_photos, stored, write_config

BELT = "task: size, method: watershed, mm_per_px: 1"


def running(folder, keys, cycles):
    config = write_config(folder, {"belt": keys}, camera="{driver: folder, path: frames}")
    return daemon_of(config, cycles)


def test_each_arrival_is_a_reading_and_a_failed_camera_goes_on_being_one(tmp_path):
    empty = pebbles(radius=5) // 8 + 60
    part = empty.copy()
    part[60:180, 100:220] = pebbles(size=(120, 120))
    save_photos(tmp_path / "frames", [empty, part, part, empty, part, empty])
    with running(
        tmp_path, f"{BELT}, trigger: arrival, watch_every: 10ms, every: 500ms", 5
    ) as daemon:
        daemon.finish()
    readings = stored(tmp_path, kind="reading")
    assert all(reading["values"]["particles"] > 4 for reading in readings[:2])
    assert [reading["reason"] for reading in readings[2:]] == ["no_frame"] * 3
    assert readings[4]["uptime_s"] - readings[3]["uptime_s"] > 0.49
    assert "blind" in readings[4]["alarms"]


def test_a_covered_lens_is_a_reading_though_no_part_arrives(tmp_path):
    save_photos(tmp_path / "frames", [np.zeros((240, 320), np.uint8)])
    with running(tmp_path, f"{BELT}, trigger: arrival", 1) as daemon:
        daemon.finish()
    assert [reading["reason"] for reading in stored(tmp_path, kind="reading")] == ["dark"]


def test_a_station_that_waits_for_commands_measures_only_then(tmp_path):
    save_photos(tmp_path / "frames", [pebbles(), pebbles(1)])
    with running(tmp_path, f"{BELT}, trigger: command, every: 1ms", 2) as daemon:
        records = [
            daemon.obey({"command": "trigger", "station": "belt"})["record"] for _ in range(2)
        ]
        daemon.finish()
    assert stored(tmp_path, kind="reading", status="ok") == records


def test_a_bare_line_is_no_fault_but_something_that_hides_it_is(tmp_path):
    bare = np.full((240, 320), 70, np.uint8)
    hidden = bare.copy()
    hidden[:, :230] = 180
    with feed_of(driver="folder", path=save_photos(tmp_path, [bare, bare, hidden, hidden])) as feed:
        keys = SimpleNamespace(trigger="arrival", region=None, every=0, watch_every=0.001)
        cues = Trigger(keys, feed, lambda _: "blocked", 0).cues(time.monotonic_ns(), time.sleep)
        for _ in range(2):
            assert np.array_equal(next(cues).capture.frames[MAIN].pixels, hidden)
