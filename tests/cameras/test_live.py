import sys
import time
from contextlib import closing
from itertools import count, cycle
from subprocess import run
from threading import Event

import numpy as np
import pytest

from edge.cameras.feed import Feed
from edge.cameras.live import LiveSettings, Picture
from edge.cameras.protocol import CameraError
from edge.worker import stuck_threads
from tests.rigs.broker import wait_until
from tests.rigs.cameras import next_error, next_pixels
from tests.rigs.device import stored, write_config


def scripted_feed(numbers, developed=None, **keys):
    """Each connection shows `numbers()`, one a picture, in its first pixel."""

    def develop(number):
        if developed is not None:
            developed.append(number)
        return np.array([[number % 2**16, 0]], np.uint16)

    class Settings(LiveSettings):
        def pictures(self):
            for number in numbers():
                time.sleep(0.005)
                yield Picture(time.monotonic_ns(), lambda number=number: develop(number))

    return closing(Feed("hall", Settings(driver="scripted", **{"warm_up": 0.001, **keys})))


def test_warm_up_frames_are_dropped():
    with scripted_feed(count, warm_up=0.3) as feed:
        asked_ns = time.monotonic_ns()
        assert feed.capture_since(asked_ns).taken_ns > asked_ns + 0.29e9


def test_a_frame_is_fresh_and_those_between_are_not_decoded():
    shown, developed = [], []
    with scripted_feed(lambda: (shown.append(n) or n for n in count()), developed) as feed:
        next_pixels(feed)
        wait_until(lambda: len(shown) > 60)
        assert next_pixels(feed)[0, 0] >= 60
    assert len(developed) < 20


def test_a_driver_that_goes_round_its_old_buffers_is_frozen_even_after_a_reconnect():
    connections = []
    with scripted_feed(lambda: connections.append(1) or cycle([1, 2, 3]), timeout=1) as feed:
        next_error(feed, "same picture")
        wait_until(lambda: len(connections) >= 3)
        with pytest.raises(CameraError) as failure:
            feed.frames_since(time.monotonic_ns())
    assert failure.value.reason == "frozen"


def test_a_camera_that_is_frozen_from_the_start_says_so_at_its_first_reading():
    with (
        scripted_feed(lambda: cycle([1]), warm_up=1.5, timeout=1) as feed,
        pytest.raises(CameraError, match="same picture"),
    ):
        feed.frames_since(time.monotonic_ns())


def test_a_short_freeze_delays_a_frame_and_a_black_one_is_left_to_image_health():
    with scripted_feed(lambda: (n // 20 + 1 for n in count())) as feed:
        shown = [feed.frames_since(time.monotonic_ns())["main"].pixels[0, 0] for _ in range(4)]
    assert len(set(shown)) == 4
    with scripted_feed(lambda: cycle([0])) as feed:
        for _ in range(5):
            feed.frames_since(time.monotonic_ns())


def test_a_call_that_never_returns_is_an_error_and_is_known_to_be_stuck():
    released = Event()
    with scripted_feed(lambda: released.wait() and count(), timeout=0.2) as feed:
        next_error(feed, "no frame within")
        wait_until(lambda: "stream hall" in stuck_threads(0))
        assert "stream hall" not in stuck_threads(600)
        released.set()
        next_pixels(feed)


def perch_after(preparation, *arguments):
    script = f"import sys, threading, edge.cli; {preparation}; edge.cli.main()"
    return run([sys.executable, "-c", script, *arguments], capture_output=True, text=True)


def test_a_stuck_camera_costs_only_its_stations_until_the_daemon_exits_for_a_restart(tmp_path):
    cameras = "{driver: folder, path: x, timeout: 500ms}\n  yard: {driver: folder, path: y}"
    other = "  other: {task: fill, camera: yard, every: 100ms}"
    config = write_config(tmp_path, {"bin": "task: fill, every: 100ms"}, other, cameras)
    result = perch_after(
        "import edge.daemon, edge.cameras.folder as f; edge.daemon.STUCK_AFTER_S = 2; "
        "f.list_photos = lambda path: threading.Event().wait() if path.name == 'x' else [path]",
        *("run", "--config", config),
    )
    assert result.returncode == 1
    assert "camera hall: stuck for ten minutes" in result.stderr
    assert stored(tmp_path, event="stuck")[0]["values"] == {"threads": ["camera hall"]}
    assert len(stored(tmp_path, station="other", reason="unreadable")) >= 1
    # Each tick that passed during the first wait has its record.
    times = [record["uptime_s"] for record in stored(tmp_path, station="bin", reason="no_frame")]
    assert np.diff(times[:5]) == pytest.approx([0.1] * 4, abs=0.04)


def test_a_missing_extra_is_one_line(tmp_path):
    config = write_config(tmp_path, {}, camera="{driver: rtsp, url: 'rtsp://localhost/'}")
    result = perch_after("sys.modules['av'] = None", "check", "--config", config)
    cure = "rtsp needs av; install the package perch-rtsp, or with pip, 'perch-edge[rtsp]'"
    assert result.stderr == f"{config}, line 3: cameras.hall.driver: {cure}\n"
    assert result.returncode == 2
