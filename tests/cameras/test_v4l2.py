"""Against the kernel's vivid cameras: provisioning/vm/run .venv/bin/pytest THIS_FILE"""

import os
import time
from functools import partial
from pathlib import Path

import numpy as np
import pytest
import yaml
from click.testing import CliRunner
from linuxpy.video.device import Device

from edge.cli.commands import cameras
from tests.rigs.broker import wait_until
from tests.rigs.cameras import feed_of, next_error, next_pixels

pytestmark = pytest.mark.skipif(
    "PERCH_VM" not in os.environ,
    reason="needs vivid: provisioning/vm/run .venv/bin/pytest tests/cameras/test_v4l2.py",
)

PATH = "/dev/v4l/by-path/platform-vivid.0-video-index0"
# The bars of vivid's pattern, from left to right.
BARS = [(1, 1, 1), (1, 1, 0), (0, 1, 1), (0, 1, 0), (1, 0, 1), (1, 0, 0), (0, 0, 1), (0, 0, 0)]

vivid = partial(feed_of, driver="v4l2", path=PATH, size=(320, 180), warm_up="1ms", timeout="6s")


def control(**values):
    with Device(PATH) as device:
        for name, value in values.items():
            if value is None:
                device.controls[name].push()
            else:
                device.controls[name].value = value


@pytest.fixture(autouse=True)
def colour_bars_under_a_running_clock():
    control(test_pattern=1, osd_text_mode=1, percentage_of_dropped_buffers=0)


def bars(pixels):
    return pixels[150, 20::40] / np.iinfo(pixels.dtype).max


@pytest.mark.parametrize(
    "code", ["YUYV", "UYVY", "RGB3", "BGR3", "RGGB", "GRBG", "GBRG", "BA81", "BA10", "RG12", "BYR2"]
)
def test_red_is_red(code):
    with vivid(pixel_format=code) as feed:
        assert bars(next_pixels(feed)) == pytest.approx(np.array(BARS), abs=0.03)


@pytest.mark.parametrize("code", ["GREY", "Y10", "Y12", "Y16"])
def test_mono_spans_the_whole_range_of_its_type(code):
    with vivid(pixel_format=code) as feed:
        pixels = next_pixels(feed)
    assert pixels.dtype == (np.uint8 if code == "GREY" else np.uint16)
    assert bars(pixels)[[0, -1]] == pytest.approx([1, 0], abs=0.09)


def test_a_frame_is_taken_after_it_is_asked_for():
    with vivid(pixel_format="YUYV") as feed:
        next_pixels(feed)
        control(test_pattern=0)
        asked_ns = time.monotonic_ns()
        capture = feed.capture_since(asked_ns)
    assert capture.taken_ns >= asked_ns
    assert bars(capture.frames["main"].pixels)[0] == pytest.approx([0.75] * 3, abs=0.03)


def test_gain_reaches_the_camera_and_turns_its_automatic_off():
    with vivid(gain=77) as feed, Device(PATH) as device:
        next_pixels(feed)
        assert (device.controls.gain.value, device.controls.gain_automatic.value) == (77, False)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"size": (333, 200)}, "size: the nearest that this camera has is [320, 180]"),
        ({"pixel_format": "MJPG"}, "pixel_format: this camera has only YUYV"),
        ({"gain": 999}, "gain: this camera takes 0 to 255"),
        ({"exposure_ms": 5}, "exposure_ms: this camera cannot set it"),
    ],
)
def test_what_the_camera_cannot_do_is_named(keys, message):
    with vivid(**keys) as feed:
        next_error(feed, message)


def test_a_bad_buffer_costs_no_frame(caplog):
    with vivid() as feed:
        next_pixels(feed)
        control(inject_v4l2_buf_flag_error=None)
        wait_until(lambda: feed.frames_since(time.monotonic_ns()) and "1 bad frames" in caplog.text)


def test_frames_resume_after_a_stall_and_after_a_fatal_error():
    with vivid() as feed:
        next_pixels(feed)
        control(percentage_of_dropped_buffers=100)
        assert next_error(feed).reason == "no_frame"
        control(percentage_of_dropped_buffers=0)
        next_pixels(feed)
        control(inject_fatal_streaming_error=None)
        next_error(feed, "Input/output error")
        next_pixels(feed)


def test_frames_resume_after_an_unplug_and_a_replug():
    driver = Path("/sys/bus/platform/drivers/vivid")
    with vivid() as feed:
        next_pixels(feed)
        control(disconnect=None)
        next_error(feed, PATH)
        next_pixels(feed)
        (driver / "unbind").write_text("vivid.0")
        next_error(feed, "No such file")
        (driver / "bind").write_text("vivid.0")
        next_pixels(feed)


def test_one_picture_over_and_over_is_frozen():
    control(osd_text_mode=2)
    with vivid() as feed:
        assert next_error(feed, "same picture").reason == "frozen"
        control(osd_text_mode=1)
        next_pixels(feed)


def test_what_perch_cameras_lists_can_be_pasted():
    listed = yaml.safe_load(CliRunner().invoke(cameras.command, ["--interface", "v4l2"]).stdout)
    [keys] = listed["cameras"].values()
    assert keys["path"] == PATH
    with feed_of(**keys, timeout="1min") as feed:
        assert next_pixels(feed).shape[1::-1] == tuple(keys["size"])
