import cv2
import numpy as np
import pytest

from edge.cameras.protocol import Capture
from edge.optics.frame import Frame
from edge.station.arrivals import Arrivals

WIDTH, HEIGHT = 320, 240
LOOK_NS = 50_000_000

_RANDOM = np.random.default_rng(0)
_BELT = cv2.GaussianBlur(_RANDOM.normal(70, 25, (HEIGHT, 4 * WIDTH)).astype(np.float32), (0, 0), 2)
_NOISE = _RANDOM.normal(0, 3, (7, HEIGHT, WIDTH)).astype(np.float32)


def measured(travels, first=-100, pitch=400, size=(70, 60), shade=170, light=None, dirt=False):
    """For each reading, the number of the part nearest the middle, and how far from it."""
    arrivals, readings = Arrivals(None), []
    for look, travel in enumerate(travels):
        pixels = np.roll(_BELT, round(travel), axis=1)[:, :WIDTH] + _NOISE[look % 7]
        pixels[:14] = 150
        if dirt and look:
            pixels[105:135, 215:245] = 10
        middles = first + travel - pitch * np.arange(40)
        for x in middles:
            box = round(x - size[0] / 2), (HEIGHT - size[1]) // 2, *size
            cv2.rectangle(pixels, box, shade, -1)
        pixels = cv2.convertScaleAbs(pixels, alpha=light(look) if light else 1)
        nearest = int(np.abs(middles - WIDTH / 2).argmin())
        truth = {"part": nearest, "offset": abs(middles[nearest] - WIDTH / 2), "travel": travel}
        capture = Capture({"main": Frame(pixels)}, look * LOOK_NS, truth)
        readings += [chosen.values for chosen in arrivals.see(capture)]
    return readings


def numbers(readings):
    return [reading["part"] for reading in readings]


def stop_and_go(stops, step=20, rest=12, pitch=400):
    travels = [0] * rest
    for stop in range(stops):
        travels += [*range(stop * pitch, (stop + 1) * pitch, step), *[(stop + 1) * pitch] * rest]
    return travels


@pytest.mark.parametrize(
    ("step", "keys"),
    [
        (4, {}),
        (20, {}),
        (75, {}),
        (20, {"shade": 30}),
        (12, {"size": (24, 24)}),
        (12, {"pitch": 150}),
        (20, {"size": (280, 200), "pitch": 460, "first": -200}),
        (20, {"size": (500, 240), "pitch": 900, "first": -300}),
        (20, {"light": lambda look: 1 + 0.3 * np.sin(look / 15)}),
        (20, {"light": lambda look: 1 if look < 30 else 0.6}),
    ],
)
def test_on_a_moving_belt_each_part_is_measured_once_near_the_middle(step, keys):
    pitch, first = keys.get("pitch", 400), keys.get("first", -100)
    readings = measured(range(0, round(WIDTH / 2 - first + 4.7 * pitch), step), **keys)
    assert numbers(readings) == [0, 1, 2, 3, 4]
    assert max(reading["offset"] for reading in readings) <= max(step, 10, pitch // 9)


@pytest.mark.parametrize("stop_at", [100, 160])
@pytest.mark.parametrize("size", [(70, 60), (180, 170)])
def test_a_stop_and_go_line_is_measured_at_rest_even_with_a_part_in_the_first_frame(stop_at, size):
    readings = measured(stop_and_go(4), first=stop_at, size=size)
    assert [reading["travel"] for reading in readings] == [0, 400, 800, 1200, 1600]


def test_a_part_that_waits_through_a_long_pause_is_measured_once():
    travels = [*range(0, 260, 20), *[260] * 1300, *range(260, 900, 20)]
    assert numbers(measured(travels)) == [0, 1]


def test_dirt_that_stays_does_not_hide_later_parts():
    readings = measured([*[0] * 1300, *range(0, 1300, 20)], dirt=True)
    assert numbers([reading for reading in readings if reading["travel"]]) == [0, 1, 2]


def test_an_empty_belt_makes_no_reading():
    assert measured(range(0, 3000, 15), first=-9999) == []
