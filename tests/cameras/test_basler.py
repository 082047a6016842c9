"""Against pylon's emulator, and only its layer: a search of GigE would broadcast."""

import json
import time
from functools import partial

import cv2
import numpy as np
import pytest
import yaml

from edge.cameras import basler
from tests.rigs.broker import wait_until
from tests.rigs.cameras import COLOURS, feed_of, next_error, next_pixels, stripe_colours, stripes

# pylon needs SIGALRM for its own timers.
pytestmark = pytest.mark.timeout(method="thread")

emulated = partial(
    feed_of,
    driver="basler",
    interface="emulator",
    serial="0815-0001",
    size=(96, 64),
    fps=50,
    warm_up="1ms",
    timeout="1s",
)


@pytest.fixture(autouse=True)
def two_cameras(monkeypatch):
    monkeypatch.setenv("PYLON_CAMEMU", "2")


@pytest.fixture
def opened(monkeypatch):
    """Each camera that the driver opens, for a test to reach into."""
    cameras, configure = [], basler._configure

    def configure_and_keep(camera, settings):
        configure(camera, settings)
        cameras.append(camera)

    monkeypatch.setattr(basler, "_configure", configure_and_keep)
    return cameras


@pytest.fixture
def show(monkeypatch, tmp_path):
    def show_photo(pixels):
        cv2.imwrite(str(tmp_path / "scene.png"), pixels[..., ::-1] if pixels.ndim == 3 else pixels)
        configure = basler._configure

        def configure_with_photo(camera, settings):
            configure(camera, settings)
            camera.TestImageSelector.Value = "Off"
            camera.ImageFileMode.Value = "On"
            camera.ImageFilename.Value = str(tmp_path / "scene.png")

        monkeypatch.setattr(basler, "_configure", configure_with_photo)

    return show_photo


@pytest.mark.parametrize(
    "pixel_format",
    ["RGB8Packed", "BGR8Packed", "RGB16Packed", "BayerRG8", "BayerGR10", "BayerGB12", "BayerBG16"],
)
def test_red_is_red(show, pixel_format):
    show(stripes())
    with emulated(pixel_format=pixel_format, detect_frozen=False) as feed:
        pixels = next_pixels(feed)
    assert pixels.dtype == (np.uint8 if "8" in pixel_format else np.uint16)
    assert stripe_colours(pixels) == pytest.approx(np.array(COLOURS), abs=2)


@pytest.mark.parametrize("bits", [8, 10, 12, 16])
def test_mono_spans_the_whole_range_of_its_type(show, bits):
    ramp = np.tile(np.linspace(0, 255, 96).astype(np.uint8), (64, 1))
    show(ramp)
    with emulated(pixel_format=f"Mono{bits}", detect_frozen=False) as feed:
        pixels = next_pixels(feed)
    assert pixels / np.iinfo(pixels.dtype).max * 255 == pytest.approx(ramp, abs=1)


def test_the_settings_reach_the_camera_with_that_serial(opened):
    with emulated(exposure_ms=2.5, gain=6) as feed:
        assert next_pixels(feed).shape == (64, 96)
        [camera] = opened
        assert camera.DeviceInfo.GetSerialNumber() == "0815-0001"
        assert camera.ExposureTime.Value == 2500
        assert camera.Gain.Value == pytest.approx(6, abs=0.1)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"serial": "123"}, "no Basler camera has the serial 123"),
        ({"gain": 1000}, "gain: Gain: Value 1000.000000 must be smaller than or equal 48"),
        ({"pixel_format": "Mono9"}, "pixel_format: this camera has only Mono8, Mono10"),
        ({"white_balance": (1, 1, 2)}, "white_balance: this camera cannot set"),
    ],
)
def test_what_the_camera_cannot_do_is_named(monkeypatch, keys, message):
    monkeypatch.setattr("edge.cameras.live._FIRST_TRIES", 1)
    with emulated(**keys) as feed:
        assert "thrown" not in str(next_error(feed, message))


def test_a_few_bad_buffers_cost_no_frame_and_many_a_reconnect(opened, caplog):
    with emulated() as feed:
        next_pixels(feed)
        opened[0].ForceFailedBufferCount.Value = 4
        opened[0].ForceFailedBuffer.Execute()
        wait_until(lambda: feed.frames_since(time.monotonic_ns()) and "4 bad frames" in caplog.text)
        assert len(opened) == 1
        opened[0].ForceFailedBufferCount.Value = 1000
        opened[0].ForceFailedBuffer.Execute()
        next_error(feed)
        next_pixels(feed)


def test_frames_resume_after_a_stall_and_after_a_replug(opened, monkeypatch):
    with emulated() as feed:
        next_pixels(feed)
        opened[-1].AcquisitionStop.Execute()
        next_error(feed)
        next_pixels(feed)
        with monkeypatch.context() as unplugged:
            unplugged.setattr(basler, "_enumerate", lambda _: [])
            opened[-1].FirePnPCallback.Execute()
            next_error(feed, "no Basler camera")
        next_pixels(feed)
    assert len(opened) >= 3


def test_one_picture_over_and_over_is_frozen(show):
    show(stripes())
    with emulated() as feed:
        assert next_error(feed, "same picture").reason == "frozen"


def test_a_rig_takes_its_frames_together():
    keys = {key: value for key, value in emulated.keywords.items() if key != "timeout"}
    cameras = {"left": keys, "right": {**keys, "serial": "0815-0000"}}
    with feed_of(driver="rig", cameras=cameras) as feed:
        skews = [feed.capture_since(time.monotonic_ns()).values["skew_ms"] for _ in range(9)]
    assert min(skews) <= 1000 / keys["fps"]


def test_what_perch_cameras_lists_can_be_pasted(perch, tmp_path):
    listed = perch("cameras", "--interface", "emulator").stdout
    assert [c["serial"] for c in yaml.safe_load(listed)["cameras"].values()] == [
        "0815-0000",
        "0815-0001",
    ]
    (tmp_path / "device.yaml").write_text(f"device: {{id: a, site: b, data_dir: data}}\n{listed}")
    saved = perch("snapshot", "camera-2", "--json", cwd=tmp_path)
    assert json.loads(saved.stdout)["size"] == [1024, 1040]
