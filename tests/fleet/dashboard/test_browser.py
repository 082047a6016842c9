"""The dashboard in Chromium, over a real daemon, Mosquitto and signed orders."""

import pytest
from playwright.sync_api import expect

from edge.config.writer import edited
from edge.fleet.users import add_user
from tests.rigs.broker import wait_until
from tests.rigs.browser import DESK, PHONE, browser_page, fits_its_width, log_in
from tests.rigs.dashboard import AWKWARD, Sender
from tests.rigs.device import pebbles, running_daemon, save_photos, write_config
from tests.rigs.enrolled import EnrolledFleet
from tests.rigs.fleet import collected, running_fleet

PASSWORD = "a password of ann's"
UNIT = "/units/plant-a/press-3"
LONG_MS = 60_000


@pytest.fixture(scope="module")
def plant(tmp_path_factory):
    folder = tmp_path_factory.mktemp("plant")
    save_photos(folder / "press-3" / "frames", [pebbles(seed) for seed in range(3)])
    write_config(folder / "press-3", {"bin": "task: fill, every: 1h"})
    with EnrolledFleet(folder) as enrolled:
        config = enrolled.enrol("press-3")
        config.write_bytes(edited(config.read_bytes(), {("fleet", "upload_photos"): True}))
        with (
            running_fleet(enrolled.home.db, home=enrolled.home) as (fleet, url),
            running_daemon(config) as daemon,
            browser_page(url) as page,
        ):
            add_user(fleet.engine, "ann", PASSWORD)
            log_in(page, PASSWORD, "ann")
            wait_until(lambda: collected(fleet, event=None), 90)
            yield fleet, page, daemon


def test_pages_fit_a_desk_and_a_phone_and_text_stays_text(plant):
    fleet, page, _ = plant
    name, long = "n" * 64, AWKWARD + "w" * 200
    odd = Sender(fleet, name).level(
        88, hours=2, alarms=["nearly_full"], context={"order": long[:99]}
    )
    odd.read(station=name, task="size", model=long, values={"passing_pct": {"8": 10, "16": 60}})
    odd.send(long, settings_problem=long)
    unit = f"/units/plant-a/{name}"

    for viewport in (PHONE, DESK):
        page.set_viewport_size(viewport)
        for path in ("/", "/units", "/bins", "/stations", "/context", unit, f"{unit}/{name}"):
            page.goto(path)
            assert fits_its_width(page), path
            assert AWKWARD in page.locator("main").inner_text(), path
            assert page.locator("main img").count() == 0
    expect(page.get_by_role("img", name="Size curve")).to_be_visible()

    page.get_by_role("link", name="Bins").click()
    page.get_by_label("Context now").fill(f"order:{long[:99]}")
    page.get_by_role("button", name="Filter").click()
    expect(page.locator("tbody tr")).to_have_count(1)
    page.locator("a.name").click()
    expect(page.locator("#figure")).to_contain_text("88 %")
    expect(page.locator("#readings")).to_contain_text("takes no orders")
    page.get_by_role("button", name="Show").click()
    expect(page.get_by_role("img", name="Level")).to_be_visible()


def test_an_open_page_shows_a_reading_go_stale(plant):
    fleet, page, _ = plant
    press = Sender(fleet, "press-4").level(61)
    press.send()
    page.clock.install()
    page.goto("/units/plant-a/press-4/left-bin")
    expect(page.locator("#figure .current")).to_have_text("61 %")

    press.send(online=False)
    page.clock.fast_forward(11_000)

    expect(page.locator("#figure")).to_contain_text("stale was 61 %", timeout=LONG_MS)
    assert page.locator("#figure .current, #values").count() == 0


def test_photos_and_orders_reach_the_unit_on_a_click(plant):
    fleet, page, daemon = plant
    page.on("dialog", lambda question: question.accept())
    page.goto(f"{UNIT}/bin")
    expect(page.locator("#figure")).to_contain_text("invalid: no model")
    for text in ("Photo", "Snapshot"):
        page.get_by_role("link", name=text).first.click()
        expect(page.locator("dialog img")).to_have_js_property("naturalWidth", 320, timeout=LONG_MS)
        page.get_by_role("button", name="Close").click()

    page.get_by_role("button", name="New reference").click()
    expect(page.get_by_role("status")).to_contain_text("the right view", timeout=LONG_MS)
    wait_until(lambda: collected(fleet, event="confirm"))

    page.goto(UNIT)
    page.get_by_role("button", name="Run doctor").click()
    expect(page.locator("table")).to_contain_text("disk", ignore_case=True, timeout=LONG_MS)

    page.goto(UNIT)
    page.get_by_role("button", name="Restart").click()
    expect(page.get_by_role("status")).to_contain_text("is restarting", timeout=LONG_MS)
    # It ends, and systemd would start it again.
    daemon.wait(90)
