import time
from functools import partial
from itertools import count, repeat

import numpy as np
import pytest
from pydantic import ValidationError

from edge.cameras.video import StreamClock
from tests.rigs.broker import wait_until
from tests.rigs.cameras import (
    COLOURS,
    feed_of,
    next_error,
    next_pixels,
    settings_of,
    stripe_colours,
    stripes,
)
from tests.rigs.device import pebbles, running_daemon, stored, write_config
from tests.rigs.rtsp import RtspCamera, encode

rtsp_feed = partial(feed_of, driver="rtsp", warm_up="100ms", timeout="1s")


def sensor(scene, **coding):
    """A film of what `scene()` shows, with one level of noise."""
    random = np.random.default_rng()
    noisy = (np.uint8(np.clip(random.normal(scene(), 1), 0, 255)) for _ in count())
    return encode(noisy, **coding)


@pytest.mark.parametrize("tuning", ["zerolatency", "film"], ids=["in order", "with B frames"])
def test_red_is_red_and_a_still_scene_is_not_frozen(tuning):
    with RtspCamera(lambda: sensor(stripes, tuning=tuning)) as camera:
        with rtsp_feed(url=camera.url, timeout="2s") as feed:
            next_pixels(feed)
            for _ in range(30):
                pixels = feed.frames_since(time.monotonic_ns())["main"].pixels
                assert stripe_colours(pixels) == pytest.approx(np.array(COLOURS), abs=6)
        assert camera.sessions == 1


def test_frames_that_a_stalled_network_held_back_are_not_passed_off_as_new():
    shown = []

    def numbered():
        shown.append(min(250, 20 + len(shown)))
        return np.full((64, 96, 3), shown[-1])

    camera = RtspCamera(lambda: sensor(numbered))
    with camera, rtsp_feed(url=camera.url, timeout="20s") as feed:
        next_pixels(feed)
        camera.flowing.clear()
        stalled_at = len(shown)
        wait_until(lambda: len(shown) > stalled_at + 25)
        newest = shown[-1]
        camera.flowing.set()
        assert next_pixels(feed).mean() > newest - 8


def test_a_stall_and_damaged_video_are_errors_until_they_end():
    with RtspCamera(lambda: sensor(stripes)) as camera, rtsp_feed(url=camera.url) as feed:
        next_pixels(feed)
        camera.flowing.clear()
        assert next_error(feed).reason == "no_frame"
        camera.flowing.set()
        next_pixels(feed)
        camera.is_damaging = True
        next_error(feed, "the video was damaged")
        camera.is_damaging = False
        assert stripe_colours(next_pixels(feed)) == pytest.approx(np.array(COLOURS), abs=6)


def test_an_encoder_that_repeats_one_picture_is_frozen():
    with RtspCamera(lambda: encode(repeat(stripes()))) as camera, rtsp_feed(url=camera.url) as feed:
        assert next_error(feed, "same picture").reason == "frozen"
        camera.film = lambda: sensor(stripes)
        next_pixels(feed)


def test_readings_resume_after_a_server_restart_and_no_password_gets_out(tmp_path):
    scene = np.dstack([pebbles(size=(120, 160))] * 3)
    camera = RtspCamera(lambda: sensor(lambda: scene), login="me:hunter@2")
    stations = {"belt": "task: size, method: watershed, mm_per_px: 1, every: 200ms"}

    def newest_is(status):
        return [record["status"] for record in stored(tmp_path, kind="reading")][-1:] == [status]

    with camera:
        url = camera.url.replace("//", "//me:hunter@2@")
    keys = f"{{driver: rtsp, url: '{url}?password=hunter2', warm_up: 100ms}}"
    with running_daemon(write_config(tmp_path, stations, camera=keys)):
        for _ in range(2):
            with camera:
                wait_until(lambda: newest_is("ok"))
            wait_until(lambda: newest_is("invalid"))
    assert {record["reason"] for record in stored(tmp_path, status="invalid")} == {"no_frame"}
    assert "rtsp://127.0.0.1" in (tmp_path / "daemon.log").read_text()
    written = [path for path in tmp_path.rglob("*") if path.is_file()]
    holding = {path.name for path in written if b"hunter" in path.read_bytes()}
    assert holding == {"device.yaml", "device.yaml.last-good"}


def test_a_wrong_password_is_named_but_not_quoted():
    camera = RtspCamera(None, login="me:right")
    with camera, rtsp_feed(url=camera.url.replace("//", "//me:hunter2@")) as feed:
        assert "hunter2" not in str(next_error(feed, "the login was refused"))


@pytest.mark.parametrize(
    ("url", "identity"),
    [
        ("RTSP://me:hunter2@localhost:554/a", "rtsp://localhost:554/a"),
        ("rtsp://localhost/a?pwd=hunter2&channel=2", "rtsp://localhost/a?pwd=***&channel=2"),
        ("rtsp://localhost/password=hunter_2_channel=2", "rtsp://localhost/password=***_channel=2"),
    ],
)
def test_the_identity_names_the_stream_and_no_password(url, identity):
    settings = settings_of(driver="rtsp", url=url)
    assert settings.identity == identity
    assert "hunter" not in repr(settings)


@pytest.mark.parametrize("url", ["rtsp://me:hun/ter@localhost/", "me:hunter@localhost", "rtsp://"])
def test_a_wrong_url_is_refused_without_being_quoted(url):
    with pytest.raises(ValidationError) as refusal:
        settings_of(driver="rtsp", url=url)
    assert "hun" not in refusal.value.errors()[0]["msg"]


def test_a_camera_whose_stamps_run_slow_does_not_seem_to_fall_behind():
    clock = StreamClock()
    times = [clock.taken_ns(40 * n, 80 * n - 80, 80 * n) for n in range(100)]
    assert times[-1] == 80 * 99
