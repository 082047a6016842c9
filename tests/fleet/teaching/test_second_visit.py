"""Photos from real daemons, through Mosquitto, to the fleet's pages."""

import json
import os
from contextlib import contextmanager
from datetime import datetime
from functools import partial

import cv2
import httpx
import numpy as np
import pytest
from playwright.sync_api import expect

from edge.config.writer import edited
from edge.fleet.fetching import fetch
from edge.fleet.orders import order
from edge.fleet.tables import records
from edge.fleet.teaching import visits
from edge.fleet.teaching.photos import StationPhotos
from edge.fleet.unit import Unit
from edge.formats.signatures import RefusedError, parse
from edge.simulation.hall import REGIONS, Hall
from edge.web.teaching.album import Album
from edge.web.teaching.offers import Offer
from edge.web.teaching.shelves import UNCERTAIN, stamp_of
from tests.rigs.broker import Subscriber, wait_until
from tests.rigs.browser import browser_page, log_in
from tests.rigs.device import pebbles, running_daemon, save_photos, write_config
from tests.rigs.enrolled import EnrolledFleet
from tests.rigs.fleet import TOKEN, collected, rows, running_fleet
from tests.rigs.teaching import LONG_MS, bar, keep, level_key, moving_on, shown, train_and_switch

UNIT = Unit("plant-a", "press-3")
STATION = f"{UNIT}/bin"
CORNER = "task: fill, every: 1h, region: [[0, 0], [200, 0], [200, 100], [0, 100]]"


@pytest.fixture(autouse=True)
def environment(monkeypatch):
    monkeypatch.setenv("PERCH_FLEET_TOKEN", TOKEN)
    monkeypatch.setenv("PERCH_BACKBONE", "demo")


@contextmanager
def fleet_with_unit(folder, keys, fleet_keys, **camera):
    """Gives the Fleet, a client that is logged in to it, and the broker."""
    own = folder / UNIT.device
    save_photos(own / "frames", [pebbles()])
    write_config(own, {"bin": keys}, **camera)
    with EnrolledFleet(folder) as enrolled:
        config = enrolled.enrol(UNIT.device)
        changes = {("fleet", key): value for key, value in fleet_keys.items()}
        config.write_bytes(edited(config.read_bytes(), {**changes, ("mqtt", "heartbeat"): "1s"}))
        headers = {"authorization": f"Bearer {TOKEN}"}
        with (
            running_fleet(enrolled.home.db, home=enrolled.home) as (fleet, url),
            httpx.Client(base_url=url, headers=headers, timeout=60, trust_env=False) as http,
            running_daemon(config),
        ):
            wait_until(
                lambda: readings(fleet) and http.get(f"/teach/{STATION}/photos").is_success, 60
            )
            yield fleet, http, enrolled.broker


def readings(fleet):
    return collected(fleet, event=None)


def size_of(response):
    assert response.headers["content-type"] == "image/jpeg", response.text
    return cv2.imdecode(np.frombuffer(response.content, np.uint8), cv2.IMREAD_COLOR).shape[1::-1]


def evidence_path(fleet):
    return f"/photos/records/{rows(fleet, records, event=None)[0].id}"


def time_of(reading):
    return datetime.fromisoformat(reading["time"].replace("Z", "+00:00")).timestamp()


def test_a_unit_left_over_empty_bins_becomes_a_sensor_from_the_dashboard(tmp_path, monkeypatch):
    monkeypatch.setattr(visits, "_WHILE_WATCHED_S", 2)
    speed, allowed = 7200, {"upload_photos": True}
    camera = f"{{driver: simulated, speed: {speed}}}"
    keys = f"task: fill, every: 300ms, region: {json.dumps(REGIONS['copper'])}"
    with fleet_with_unit(tmp_path, keys, allowed, camera=camera) as (fleet, http, _):
        first = readings(fleet)[0]

        def truth(reading):
            return Hall().truth((time_of(reading) - time_of(first)) * speed)["copper"].level_pct

        def truth_of_photo(name):
            taken_s = stamp_of(name) / 1000 + 0.002
            return truth([r for r in readings(fleet) if time_of(r) <= taken_s][-1])

        def misses():
            good = [r for r in readings(fleet) if r["status"] == "ok" and truth(r) is not None]
            return [abs((r["values"]["level_pct"] or 0) - truth(r)) for r in good]

        assert (first["reason"], truth(first) < 10) == ("no_model", True)
        with browser_page(str(http.base_url)) as page:
            log_in(page, TOKEN, "")
            page.goto(f"/units/{STATION}")
            page.get_by_role("link", name="Teach").click()
            for _ in range(24):
                expect(page.locator("#photo")).to_be_visible(timeout=LONG_MS)
                key = level_key(truth_of_photo(shown(page)))
                moving_on(page, partial(page.keyboard.press, key))
            train_and_switch(page)
            in_use = "is in use. The last reading was ok"
            expect(page.locator("#standing")).to_contain_text(in_use, timeout=LONG_MS)
            if pictures := os.environ.get("PERCH_SCREENSHOTS"):
                page.screenshot(path=f"{pictures}/teach-fleet.png", full_page=True)
            wait_until(lambda: len(misses()) >= 5, 120)
            assert np.median(misses()) < 12

            page.get_by_role("button", name="Go back to the previous model").click()
            expect(page.locator("#standing")).to_contain_text("No model yet", timeout=LONG_MS)


def test_doubted_photos_and_the_devices_labels_come_unasked_and_within_the_ration(tmp_path):
    own = tmp_path / UNIT.device / "data" / "stations" / "bin"
    doubted, taught = keep(own, bar(30), 1, UNCERTAIN), keep(own, bar(80), 2)
    Album(own).label("fill", taught, {"label": "71 to 80"})
    allowed = {"upload_photos": True, "photos_per_day": "100kB"}
    with fleet_with_unit(tmp_path, CORNER, allowed) as (fleet, http, _):
        at_fleet = StationPhotos(fleet, UNIT, "bin")
        wait_until(lambda: at_fleet.last_visit.newest or at_fleet.last_visit.problem, 60)
        album = Album(at_fleet.folder)
        assert album.waiting()[0].contents() == Album(own).sets[doubted].contents()
        assert album.labels == {taught: {"label": "71 to 80"}}
        again = order(fleet, UNIT, "photos", {"station": "bin", "held": [*album.sets]})
        assert album.sets.keys().isdisjoint(offered["name"] for offered in again["sets"])

        assert size_of(http.get(evidence_path(fleet))) == (200, 100)
        assert size_of(http.get(f"/photos/now/{STATION}")) == (200, 100)
        taken = http.post(f"/teach/{STATION}/photos").json()["name"]
        assert size_of(http.get(f"/teach/{STATION}/photos/{taken}/main")) == (200, 100)

        for source, name in [
            ("evidence", "../device.yaml"),
            ("evidence", "photos/../../frames/000.png"),
            ("photos", "bin/view.json"),
            ("photos", f"../bin/{doubted}.main.jpg"),
        ]:
            with pytest.raises(RefusedError):
                fetch(fleet, UNIT, source, name)

        answers = [http.get(f"/photos/now/{STATION}") for _ in range(20)]
        assert sum(len(answer.content) for answer in answers if answer.is_success) < 100_000
        assert "ask again tomorrow" in answers[-1].json()["error"]


def test_no_image_leaves_a_device_that_has_not_allowed_it(tmp_path):
    with (
        fleet_with_unit(tmp_path, CORNER, {}) as (fleet, http, broker),
        Subscriber(broker) as everything,
    ):
        (kept,) = Album(tmp_path / UNIT.device / "data" / "stations" / "bin").sets.values()
        asked = [http.get(evidence_path(fleet)), http.get(f"/photos/now/{STATION}")]
        for answer in (*asked, http.post(f"/teach/{STATION}/photos")):
            assert "may not leave this device" in answer.json()["error"]
        for file in kept.contents():
            with pytest.raises(RefusedError, match="may not leave"):
                fetch(fleet, UNIT, "photos", f"bin/{file}")
        with pytest.raises(RefusedError, match="may not leave"):
            order(fleet, UNIT, "photos", {"station": "bin", "held": []})
        assert "does not allow photos" in http.get(f"/teach/{STATION}").text

        def heard(kind):
            return [json.loads(m.payload) for m in everything.messages if m.topic.endswith(kind)]

        wait_until(lambda: sum(not reply["ok"] for reply in heard("/replies")) >= 6)
        assert "photos" not in heard("/status")[-1]["fleet"]
        assert not StationPhotos(fleet, UNIT, "bin").folder.exists()


@pytest.mark.parametrize(
    "lie",
    [
        {"flags": ["--out=other.perch"]},
        {"view": "../.."},
        {"sets": [{"name": "../x", "shelf": "labelled", "suffixes": {"main": ".jpg"}}]},
        {"sets": [{"name": "0" * 13, "shelf": "..", "suffixes": {"main": ".jpg"}}]},
        {"sets": [{"name": "0" * 13, "shelf": "labelled", "suffixes": {"/../x": ".jpg"}}]},
        {"sets": [{"name": "0" * 13, "shelf": "labelled", "suffixes": {"main": ".html"}}]},
        {
            "sets": [
                {"name": "0" * 13, "shelf": "labelled", "suffixes": {"a": ".png"}}
                | {"label": {"mask": "../../fleet.key"}}
            ]
        },
    ],
)
def test_a_device_cannot_name_the_fleets_files(lie):
    with pytest.raises(RefusedError):
        parse(Offer, lie)
