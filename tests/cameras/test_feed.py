import time
from contextlib import closing
from threading import Event

import numpy as np
import pytest

from edge.cameras import folder
from edge.cameras.feed import Feed
from edge.cameras.protocol import CameraError, CameraSettings, Capture
from edge.optics.frame import MAIN, Frame
from tests.rigs.broker import wait_until
from tests.rigs.device import save_photos


def shades(*values):
    return [np.full((8, 8), value, np.uint8) for value in values]


def next_shade(feed, due_ns=None):
    try:
        return feed.frames_since(due_ns or time.monotonic_ns())[MAIN].pixels[0, 0]
    except CameraError as error:
        return error.reason


def folder_feed(path, **keys):
    return closing(Feed("hall", folder.Settings(driver="folder", path=path, **keys)))


def scripted_feed(grab):
    class Scripted:
        def close(self):
            pass

        def grab(self):
            return Capture({MAIN: Frame(shades(grab())[0])}, time.monotonic_ns())

    class Settings(CameraSettings):
        def build(self, name):
            return Scripted()

    return closing(Feed("hall", Settings(driver="scripted", timeout=0.5)))


def test_stations_that_are_due_together_share_a_frame(tmp_path):
    with folder_feed(save_photos(tmp_path, shades(1, 2)), loop=True) as feed:
        due_ns = time.monotonic_ns()
        assert [next_shade(feed, due_ns), next_shade(feed, due_ns)] == [1, 1]
        assert [next_shade(feed), next_shade(feed)] == [2, 1]


def test_a_folder_plays_each_photo_once_and_takes_up_new_ones(tmp_path):
    with folder_feed(tmp_path) as feed:
        assert next_shade(feed) == "no_frame"
        save_photos(tmp_path, shades(1, 2, 3))
        (tmp_path / "001.png").write_bytes(b"cut")
        assert [next_shade(feed) for _ in range(4)] == [1, "unreadable", 3, "no_frame"]
        save_photos(tmp_path / "later", shades(4))
        assert next_shade(feed) == 4


def test_a_fault_in_a_driver_costs_one_frame():
    divisors = iter([1, 0, 1])
    with scripted_feed(lambda: 5 // next(divisors)) as feed:
        assert [next_shade(feed) for _ in range(3)] == [5, "no_frame", 5]


def test_readings_that_fell_due_while_a_freeze_was_found_are_answered_by_it():
    dues_ns = []

    def freeze():
        dues_ns.append(time.monotonic_ns())
        raise CameraError("the same picture keeps coming", "frozen")

    with scripted_feed(freeze) as feed:
        assert [next_shade(feed), next_shade(feed, dues_ns[0])] == ["frozen", "frozen"]
        assert len(dues_ns) == 1
        assert feed.blind_until_ns >= dues_ns[0]


def test_a_late_frame_is_never_passed_off_as_a_new_one():
    released, numbers = Event(), iter(range(1, 100))
    with scripted_feed(lambda: released.wait() and next(numbers)) as feed:
        assert next_shade(feed) == "no_frame"
        with pytest.raises(CameraError, match="still not returned"):
            feed.frames_since(time.monotonic_ns())
        released.set()
        assert wait_until(lambda: (shade := next_shade(feed)) != "no_frame" and shade) == 2


@pytest.mark.parametrize("has_its_size", [False, True])
def test_a_photo_that_was_still_being_copied_gets_another_turn(tmp_path, has_its_size):
    photo = save_photos(tmp_path, shades(1)) / "000.png"
    whole = photo.read_bytes()
    photo.write_bytes(whole[:40].ljust(has_its_size * len(whole), b"\0"))
    begun_ns = photo.stat().st_ctime_ns
    with folder_feed(tmp_path) as feed:
        assert [next_shade(feed), next_shade(feed)] == ["unreadable", "no_frame"]
        # The file system's clock moves in steps.
        wait_until(lambda: photo.write_bytes(whole) and photo.stat().st_ctime_ns > begun_ns)
        assert [next_shade(feed), next_shade(feed)] == [1, "no_frame"]


def test_a_closed_feed_refuses_at_once(tmp_path):
    with folder_feed(save_photos(tmp_path, shades(1))) as feed:
        pass
    with pytest.raises(CameraError, match="closed"):
        feed.frames_since(time.monotonic_ns())
