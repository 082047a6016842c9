"""The teaching page on a running device, in Chromium."""

import errno
import json
import os
import shutil
from contextlib import contextmanager

import cv2
import httpx
import numpy as np
import pytest
from playwright.sync_api import expect

from edge.appliance import start_appliance
from edge.config.address import Address
from edge.console.teaching import router
from edge.demo.models import photograph_parts
from edge.optics.frame import first_frame
from edge.simulation import parts
from edge.simulation.hall import REGIONS, Hall
from edge.simulation.parts_shapes import PARTS, STRANGERS
from edge.training.dataset import read_dataset
from edge.web.server import WebServer
from edge.web.site import Site, make_site
from edge.web.teaching.album import Album
from tests.rigs.browser import DESK, PHONE, browser_page, fits_its_width
from tests.rigs.device import pebbles, save_photos, write_config
from tests.rigs.teaching import LONG_MS, bar, keep, level_key, moving_on, shown, train_and_switch

TOKEN = "a-token-for-tests"
TEACH = "/stations/one/teach"


@contextmanager
def device(folder, keys, pixels):
    """Its camera shows one photo until `host.look_at` gives it another, and a reading of that."""
    save_photos(folder / "frames", [pixels])
    host = start_appliance(write_config(folder, {"one": f"every: 1h, {keys}"}), None)

    def look_at(pixels):
        cv2.imwrite(str(folder / "next.png"), pixels)
        (folder / "next.png").replace(folder / "frames" / "000.png")
        return host.obey({"command": "trigger", "station": "one"})["record"]

    app = make_site(Site("press-3", [], {}.get, token=TOKEN, static=["edge.web.teaching"]))
    app.include_router(router(host))
    server = WebServer(app, Address("127.0.0.1", 0))
    server.start()
    host.look_at, host.url, host.own = look_at, server.url, folder / "data" / "stations" / "one"
    try:
        yield host
    finally:
        server.stop()
        host.stop()


@contextmanager
def teaching(host, viewport=DESK):
    with browser_page(host.url, viewport) as page:
        page.set_extra_http_headers({"authorization": f"Bearer {TOKEN}"})
        page.goto(TEACH)
        yield page
        assert fits_its_width(page)
        if pictures := os.environ.get("PERCH_SCREENSHOTS"):
            name = f"teach-{host.station('one').settings.task}-{viewport['width']}.png"
            page.screenshot(path=f"{pictures}/{name}", full_page=True)


def client(host):
    headers = {"authorization": f"Bearer {TOKEN}"}
    return httpx.Client(base_url=host.url + TEACH, headers=headers, timeout=60, trust_env=False)


@pytest.fixture(autouse=True)
def demo_backbone(monkeypatch):
    monkeypatch.setenv("PERCH_BACKBONE", "demo")


def test_a_fill_station_is_taught_by_keyboard_and_can_go_back(tmp_path):
    shots = [Hall().shoot(3600 * hour) for hour in (0, 1, 2, 3, 4, 5, 6, 7, 10, 12, 14, 15, 4.5)]
    *shots, fresh = [(shot.pixels[..., ::-1], shot.truth["copper"].level_pct) for shot in shots]
    keys = f"task: fill, title: '=1+1<b>', region: {json.dumps(REGIONS['copper'])}"
    with device(tmp_path, keys, shots[0][0]) as host:
        levels = {}
        for pixels, level in shots:
            host.look_at(pixels)
            levels |= {name: level for name in Album(host.own).sets if name not in levels}
        with teaching(host) as page:
            assert page.get_by_role("heading", level=1).inner_text() == "Teach =1+1<b>"
            first = shown(page)
            page.locator("#guides circle").first.drag_to(page.locator("#photo"), force=True)
            page.reload()
            floor = page.locator("#guides line").first.get_attribute("x1")
            assert (float(floor[:-1]), shown(page)) == (pytest.approx(50, abs=1), first)
            moving_on(page, lambda: page.keyboard.press("n"))
            moving_on(page, lambda: page.keyboard.press("z"))
            assert (shown(page), Album(host.own).labels) == (first, {})
            while name := shown(page):
                moving_on(page, lambda: page.keyboard.press(level_key(levels[name])))
            assert len(read_dataset(host.own / "labelled")) == len(shots)

            train_and_switch(page)
            expect(page.locator("#score")).to_contain_text("The level was off by")
            reading = host.look_at(fresh[0])
            assert reading["status"] == "ok"
            assert reading["values"]["level_pct"] == pytest.approx(fresh[1], abs=12)

            moving_on(page, lambda: page.keyboard.press("p"))
            moving_on(page, lambda: page.keyboard.press(level_key(fresh[1])))
            page.get_by_role("button", name="Train").click()
            page.get_by_role("button", name="Switch to this model").click(timeout=LONG_MS)
            back = page.get_by_role("button", name="Go back to the previous model")
            back.wait_for()
            assert host.look_at(fresh[0])["model"] != reading["model"]
            back.click()
            expect(page.locator("#standing")).to_contain_text(reading["model"], timeout=LONG_MS)
            assert host.look_at(fresh[0])["model"] == reading["model"]
            moving_on(page, page.locator(".gallery button").nth(7).click)
        assert reading["model"].partition("@")[0] in (tmp_path / "device.yaml").read_text()
        with teaching(host, PHONE) as page:
            moving_on(page, page.get_by_role("button", name="Take a photo").tap)
            moving_on(page, page.locator("#pad").get_by_text("Overfilled").tap)
            assert [*Album(host.own).labels.values()][-1] == {"label": "overfilled"}
            moving_on(page, page.get_by_role("button", name="Undo").tap)


def test_sieve_results_calibrate_a_belt(tmp_path):
    keys = "task: size, method: watershed, mm_per_px: 1, sieves_mm: [5, 40]"
    with device(tmp_path, keys, pebbles()) as host, teaching(host) as page:
        for radius in (10, 13, 16, 20):
            host.look_at(pebbles(radius, radius))
            moving_on(page, page.get_by_role("button", name="Take a photo").click)
            page.get_by_label("d50").fill(f"{radius / 2:.1f}".replace(".", ","))
            moving_on(page, lambda: page.keyboard.press("Enter"))
        train_and_switch(page)
        reading = host.look_at(pebbles(1, 15))
        assert reading["status"] == "ok"
        assert reading["values"]["d50_mm"] == pytest.approx(7.5, rel=0.1)

        moving_on(page, page.get_by_role("button", name="Take a photo").click)
        for field, text in zip(page.get_by_label("Passing, %").all(), ("80", "20,5"), strict=True):
            field.fill(text)
        page.get_by_role("button", name="Save").click()
        expect(page.locator("#pad [role=alert]")).to_contain_text("not what stayed on it")
        assert page.get_by_label("Passing, %").last.input_value() == "20,5"

        with client(host) as http:
            model, own = ("stations", "one", "model"), host.settings.stations["one"].model
            assert "not trained on this unit" not in http.get("model").text
            host.change_settings({model: shutil.copy(own, tmp_path)})
            assert "not trained on this unit" in http.get("model").text
            host.change_settings({model: own})

        page.get_by_role("button", name="Go back to the previous model").click()
        expect(page.locator("#standing")).to_contain_text("No model is in use")
        assert host.look_at(pebbles(1, 15))["model"] is None


def test_a_sort_station_learns_its_parts_and_refuses_a_stranger(tmp_path):
    random, (one, other, *_), (stranger, *_) = np.random.default_rng(1), PARTS, STRANGERS

    def photo(*shapes):
        things = [parts.on_table(shape, random) for shape in shapes]
        return first_frame(photograph_parts(parts.TABLE_VIEWS[:1], things).read_frames()).pixels

    with device(tmp_path, "task: sort", photo()[..., ::-1]) as host, client(host) as http:
        for second, shapes in enumerate([[], *[[one], [other]] * 10]):
            name = keep(host.own, photo(*shapes), second)
            label = shapes[0] if shapes else "no_part"
            http.post(f"photos/{name}/label", json={"label": label}).raise_for_status()
        with teaching(host) as page:
            train_and_switch(page)
            expect(page.locator("#score")).to_contain_text("of the photos correctly")
            page.route("**/model", lambda route: route.abort())
            expect(page.locator("#unreachable")).to_be_visible(timeout=LONG_MS)
        shown_parts = [one], [other], [stranger], []
        readings = [host.look_at(photo(*shapes)[..., ::-1]) for shapes in shown_parts]
    assert [each["values"]["label"] for each in readings] == [one, other, "unknown", "no_part"]


def test_classes_get_keys_and_a_failure_leads_to_its_photo(tmp_path):
    with device(tmp_path, "task: sort", pebbles()) as host:
        for second in range(4):
            keep(host.own, pebbles(second, 10 + second), second)
        with teaching(host) as page:
            lone = shown(page)
            for label in ("=1+1<b>", "Bolt"):
                page.keyboard.press("n")
                page.keyboard.type(label)
                moving_on(page, lambda: page.keyboard.press("Enter"))
            page.keyboard.type("2x")
            expect(page.locator("#count")).to_contain_text("3 labelled")
            labels = [sample.cells["label"] for sample in read_dataset(host.own / "labelled")]
            assert labels == ["=1+1<b>", "Bolt", "Bolt"]
            page.get_by_role("button", name="Train").click()
            expect(page.locator("#failure")).to_contain_text("'=1+1<b>' has 1 of", timeout=LONG_MS)
            page.get_by_role("button", name="Show that photo").click()
            expect(page.locator("#photo")).to_have_attribute("data-name", lone)
        assert b",'=1+1<b>," in (host.own / "labelled" / "labels.csv").read_bytes()


def test_photos_of_an_earlier_region_are_left_out_until_they_are_accepted(tmp_path):
    with device(tmp_path, "task: fill", pebbles()) as host, client(host) as http:
        old = http.post("photos").json()["name"]
        http.post(f"photos/{old}/label", json={"label": "0"}).raise_for_status()
        region = [[0, 0], [200, 0], [200, 200], [0, 200]]
        host.change_settings({("stations", "one", "region"): region})
        host.look_at(pebbles())
        listed = http.get("photos").json()
        assert (listed["labelled"], len(listed["waiting"])) == ([], 1)
        assert "1 of them labelled, show an earlier region" in http.get("model").text
        http.post("accept-earlier")
        assert [each["name"] for each in http.get("photos").json()["labelled"]] == [old]
        assert "label one new photo" in http.post("train").json()["error"]


def test_a_disk_that_fails_is_named_and_costs_no_photo(tmp_path, monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    with device(tmp_path, "task: fill", pebbles()) as host, client(host) as http:
        name = keep(host.own, bar(50), 1)
        monkeypatch.setattr("edge.web.teaching.album.write_atomically", full)
        assert "No space" in http.post(f"photos/{name}/label", json={"label": "0"}).json()["error"]
        assert http.get("photos").json()["waiting"][0]["name"] == name


def test_only_the_stations_own_photos_and_models_can_be_named(tmp_path):
    with device(tmp_path, "task: fill", pebbles()) as host, client(host) as http:
        name = keep(host.own, bar(50), 1)
        assert http.get(f"photos/{name}/main").headers["content-type"] == "image/jpeg"
        assert http.get(f"photos/{name}/main", headers={"authorization": ""}).status_code == 401
        for path in (f"photos/{name}/%2E%2E", "photos/%2E%2E/view.json", "photos/..%2F..%2F/main"):
            assert not http.get(path).is_success
        assert http.post("photos/%2E%2E/discard").status_code == 400
        assert http.post("switch", json={"model": "../../other.perch"}).status_code == 400
        assert http.post("back").status_code == 400
        assert http.get(f"{host.url}/stations/%2E%2E/teach/photos").status_code == 400
