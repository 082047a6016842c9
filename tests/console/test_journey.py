"""The technician's whole visit, in Chromium. PERCH_SCREENSHOTS=DIR keeps a picture a page."""

import os
import re
from functools import partial

import numpy as np
import pytest
from playwright.sync_api import expect

from edge.console.outline import mm_per_px_of
from edge.settings import read_settings
from edge.simulation.hall import REGIONS, Hall
from edge.simulation.light import HOUR
from tests.rigs.broker import Broker, Subscriber, wait_until
from tests.rigs.browser import DESK, PHONE, browser_page, fits_its_width, log_in
from tests.rigs.console import PASSWORD, wait_for_console, write_device
from tests.rigs.device import running_daemon, save_photos
from tests.rigs.teaching import LONG_MS, level_key, moving_on, train_and_switch

FRAME_WIDTH = 1024


@pytest.fixture(scope="module")
def shots():
    """The first is measured before teaching, and the last one after it."""
    hall = Hall(1, fill_hours=5)
    return [hall.shoot(hours * HOUR) for hours in (0.3, *np.linspace(0.1, 3.1, 9), 1.8)]


class Technician:
    def __init__(self, page, viewport):
        self.page = page
        self._has_finger = viewport is PHONE

    def press(self, name, role="button"):
        self.page.get_by_role(role, name=name).first.click()

    def follow(self, name):
        self.press(name, "link")

    def sees(self, text, picture):
        expect(self.page.locator("main")).to_contain_text(text, timeout=LONG_MS)
        # A refresh can bring the text to the old page, whose form is about to load the next.
        expect(self.page.locator("form[inert]")).to_have_count(0, timeout=LONG_MS)
        assert fits_its_width(self.page), picture
        if folder := os.environ.get("PERCH_SCREENSHOTS"):
            name = f"{'phone' if self._has_finger else 'desk'}-{picture}.png"
            self.page.screenshot(path=f"{folder}/{name}", full_page=True)

    def tap(self, pixel):
        (self.page.touchscreen.tap if self._has_finger else self.page.mouse.click)(*self._at(pixel))

    def label(self, key):
        if self._has_finger:
            self.page.locator(f'#pad [data-key="{key}"]').tap()
        else:
            self.page.keyboard.press(key)

    def drag(self, start, end):
        path = np.linspace(self._at(start), self._at(end), 6).tolist()
        if self._has_finger:
            screen = self.page.context.new_cdp_session(self.page)
            kinds = ["touchStart", *["touchMove"] * 5]
            for kind, (x, y) in zip(kinds, path, strict=True):
                touch = {"type": kind, "touchPoints": [{"x": x, "y": y}]}
                screen.send("Input.dispatchTouchEvent", touch)
            screen.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})
        else:
            self.page.mouse.move(*path[0])
            self.page.mouse.down()
            self.page.mouse.move(*path[-1], steps=5)
            self.page.mouse.up()

    def _at(self, pixel):
        marks = self.page.locator(".has-picture #marks")
        marks.scroll_into_view_if_needed()
        box = marks.bounding_box()
        return (
            np.multiply(pixel, box["width"] / FRAME_WIDTH) + np.array([box["x"], box["y"]])
        ).tolist()


def add_camera(user):
    user.sees("Set up this sensor", "empty")
    user.follow("Add a camera")
    user.sees("Search USB", "drivers")
    user.follow("Folder of photos")
    user.page.get_by_label("Folder", exact=False).fill("hall")
    user.page.get_by_label("Play them again").check()
    user.press("Add the camera")
    user.sees("good enough to measure", "live-view")


def add_bin(user):
    user.follow("Add a station")
    user.sees("What is to be measured?", "tasks")
    user.follow("Fill level")
    *corners, last = REGIONS["copper"]
    for corner in (*corners, np.add(last, (150, -90))):
        user.tap(corner)
    user.drag(np.add(last, (150, -90)), last)
    user.page.get_by_label(re.compile("^Title")).fill("Copper")
    user.page.get_by_label("Measure every").fill("often")
    user.press("Add the station")
    user.sees("Measure every: 'often' needs a number and a unit", "refused")
    # The title and the region are not given again.
    user.page.get_by_label("Measure every").fill("1h")
    user.press("Add the station")
    user.sees("keeps photos for you to label", "untaught")


def teach(user, levels):
    for level in levels:
        moving_on(user.page, partial(user.press, "Take a photo"))
        moving_on(user.page, partial(user.label, level_key(level)))
    train_and_switch(user.page)
    user.sees(f"{len(levels)} labelled", "teaching")


def name_broker(user, url):
    user.follow("Name a broker")
    user.page.get_by_label("Broker address").fill(url)
    user.press("Save")
    user.sees("Records go to perch/plant-a/press-3", "broker")
    user.follow("Go to the checks")
    user.sees("Records stored", "health")
    user.press("Run the checks")
    user.sees(re.compile("afe to leave"), "checks")


def add_scaled_station(user):
    user.follow("Stations")
    user.sees("% full", "overview")
    user.follow("Add a station")
    user.follow("Sorting")
    user.page.get_by_label(re.compile("^Title")).fill("Table")
    user.page.get_by_role("radio", name="Scale").check()
    user.tap((200, 560))
    user.tap((800, 560))
    user.page.get_by_label("Length between the ends").fill("1500")
    user.sees("enter the length", "scale")
    user.press("Add the station")
    user.follow("Settings")


@pytest.mark.parametrize("viewport", [DESK, PHONE], ids=["desk", "phone"])
def test_from_no_stations_to_a_sensor_that_publishes(tmp_path, monkeypatch, shots, viewport):
    monkeypatch.setenv("PERCH_BACKBONE", "demo")
    config, port = write_device(tmp_path)
    save_photos(tmp_path / "data/hall", [shot.pixels[..., ::-1] for shot in shots])
    _, *lessons, unseen = (shot.truth["copper"].level_pct for shot in shots)
    with (
        running_daemon(config),
        Broker(tmp_path / "broker") as broker,
        Subscriber(broker) as subscriber,
        browser_page(f"http://127.0.0.1:{port}", viewport) as page,
    ):
        wait_for_console(port)
        log_in(page, PASSWORD)
        user = Technician(page, viewport)
        add_camera(user)
        add_bin(user)
        user.follow("Teach it")
        teach(user, lessons)
        user.follow("Copper")
        user.sees("% full", "station")
        name_broker(user, broker.url)
        published = wait_until(
            lambda: [r for r in subscriber.received("records") if r.get("model")]
        )
        add_scaled_station(user)
        user.sees("Sorting: settings", "settings")

    assert (published[0]["station"], published[0]["status"]) == ("copper", "ok")
    assert published[0]["values"]["level_pct"] == pytest.approx(unseen, abs=15)
    stations = read_settings(config).stations
    assert np.abs(np.subtract(stations["copper"].region, REGIONS["copper"])).max() <= 4
    assert mm_per_px_of(stations["table"]) == pytest.approx(2.5, rel=0.01)
    assert "Traceback" not in (tmp_path / "daemon.log").read_text()
