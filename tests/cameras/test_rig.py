import time

import numpy as np
import pytest

from edge.cameras.protocol import CameraError
from edge.errors import InputError
from edge.settings import read_settings
from edge.tasks.instrument import Instrument
from edge.tasks.protocol import Measurement
from tests.rigs.cameras import feed_of
from tests.rigs.daemon import daemon_of
from tests.rigs.device import pebbles, save_photos, stored, write_config

RIG = "{driver: rig, cameras: {top: {driver: folder, path: a}, side: {driver: folder, path: b}}}"


def test_folders_stay_in_step_past_a_damaged_photo(tmp_path):
    cameras = {}
    for band, first in (("visible", 10), ("thermal", 20)):
        photos = [np.full((8, 8), first + n, np.uint8) for n in range(3)]
        cameras[band] = {"driver": "folder", "path": save_photos(tmp_path / band, photos)}
    (tmp_path / "visible" / "001.png").write_bytes(b"cut")

    def shades():
        frames = feed.frames_since(time.monotonic_ns())
        return [(band, frame.pixels[0, 0]) for band, frame in frames.items()]

    with feed_of(driver="rig", cameras=cameras) as feed:
        assert shades() == [("visible", 10), ("thermal", 20)]
        with pytest.raises(CameraError, match=r"hall\.visible") as failure:
            shades()
        assert shades() == [("visible", 12), ("thermal", 22)]
    assert failure.value.reason == "unreadable"


def test_a_task_gets_the_named_frames_and_the_reading_their_skew(tmp_path, monkeypatch):
    monkeypatch.setattr(
        Instrument, "measure", lambda _, frames: Measurement("ok", {"of": [*frames]})
    )
    for folder in "ab":
        save_photos(tmp_path / folder, [pebbles()])
    config = write_config(tmp_path, {"bin": "task: fill, every: 1s"}, camera=RIG)
    with daemon_of(config, cycles=1) as daemon:
        daemon.finish()
    [reading] = stored(tmp_path, kind="reading")
    assert reading["values"]["of"] == ["top", "side"]
    assert 0 <= reading["values"]["skew_ms"] < 10_000


def test_a_mistake_in_one_of_its_cameras_is_located(tmp_path):
    with pytest.raises(InputError, match=r"line 3: cameras\.hall\.cameras\.side\.pth: unknown key"):
        read_settings(write_config(tmp_path, {}, camera=RIG.replace("path: b", "pth: b")))


def test_the_trial_of_an_update_takes_no_photo_from_a_rig_of_folders(tmp_path):
    for folder in "ab":
        save_photos(tmp_path / folder, [pebbles()])
    config = write_config(tmp_path, {"bin": "task: fill, trigger: command"}, camera=RIG)
    with daemon_of(config) as daemon:
        glimpse = daemon.station("bin").glimpse(0)
        record = daemon.obey({"command": "trigger", "station": "bin"})["record"]
    assert (glimpse, record["reason"]) == (None, "no_model")
