"""Signed commands and fetches, from the real fleet over a real broker."""

import json
import os

import pytest

from edge.errors import InputError, PerchError
from edge.fleet.fetching import Download, fetch
from edge.fleet.identity.founding import found
from edge.fleet.keys import load_signer, root_key
from edge.fleet.orders import order
from edge.fleet.unit import Unit
from edge.formats.orders import Order
from edge.formats.signatures import RefusedError
from edge.formats.updates import CHUNK_BYTES
from edge.updates import agent, challenges
from edge.updates.extension import Extension, Source
from tests.rigs.broker import wait_until
from tests.rigs.device import running_daemon, stored
from tests.rigs.fleet import opened_fleet, running_fleet, sqlite_url
from tests.rigs.updates import DEVICE, SITE, Publisher, is_up, over_broker

PRESS = Unit(SITE, DEVICE)


@pytest.fixture
def home(unit):
    return found(unit.folder / "home", unit.folder / "offline.key", {"host": "localhost"})


def join(unit, broker, home, more=""):
    unit.stop()
    statuses = len(broker.subscriber.received("status"))
    section = f"fleet: {{root_key: '{root_key(home.keys)}'{more}}}\n"
    unit.configure("every: 1h, model: old.perch", broker, section).start()
    wait_until(lambda: any(s["online"] for s in broker.subscriber.received("status")[statuses:]))


@pytest.fixture
def files(monkeypatch):
    """What the sources `notes` and `pictures` hold."""
    files = {"big": os.urandom(3 * CHUNK_BYTES + 7), "empty": b""}
    sources = {
        "notes": Source(files.__getitem__, False),
        "pictures": Source(files.__getitem__, True),
    }
    monkeypatch.setattr(agent, "EXTENSIONS", [lambda host: Extension(sources=sources)])
    return files


def test_an_order_runs_once_and_only_on_its_device(unit, broker, monkeypatch):
    unit.configure("every: 1h, model: old.perch", broker).start()
    broker.subscriber.wait_for("records")
    ask, publisher = over_broker(broker.subscriber), unit.publisher

    def trigger(by=publisher, **more):
        return by.order(ask, "trigger", station="bin", **more)

    given, held_back = trigger(), trigger()
    assert ask(given)["answer"]["record"]["status"] == "ok"
    assert ask(given)["reason"] == "replayed"
    assert ask(trigger(device="press-4"))["reason"] == "other_device"
    assert ask(trigger(Publisher(unit.folder / "thief")))["reason"] == "wrong_key"
    altered = trigger()
    altered["order"]["text"] = altered["order"]["text"].replace("trigger", "restart")
    assert ask(altered)["reason"] == "altered"
    assert (
        ask({"command": "order", "order": json.loads(given["order"]["text"])})["reason"]
        == "unsigned"
    )
    assert (
        ask({"command": "order", "order": unit.model("old").signed.model_dump()})["reason"]
        == "altered"
    )
    assert "the nearest is 'restart'" in ask(publisher.order(ask, "restrat"))["error"]
    for plain in ("trigger", "restart", "rereference"):
        assert not ask({"command": plain, "station": "bin"})["ok"]

    unit.stop()
    unit.start()
    wait_until(lambda: len(unit.readings()) == 3)
    for message in (given, held_back):
        with pytest.raises(InputError, match="used before, or is stale"):
            unit.ask(message)
    monkeypatch.setattr(challenges, "CHALLENGE_S", -1)
    with pytest.raises(InputError, match="used before, or is stale"):
        unit.ask(publisher.order(unit.ask, "trigger", station="bin"))
    assert len(unit.readings()) == 3
    assert [e["values"]["command"] for e in stored(unit.folder, event="order")] == ["trigger"]


def test_a_signed_restart_is_answered_and_then_ends_the_daemon_cleanly(unit):
    with running_daemon(unit.configure("every: 1h").config) as daemon:
        wait_until(lambda: is_up(unit.ask), 90)
        assert unit.ask(unit.publisher.order(unit.ask, "restart"))["answer"] == {}
        assert daemon.wait(30) == 0
    assert [e["values"]["command"] for e in stored(unit.folder, event="order")] == ["restart"]
    assert not (unit.folder / "data/updates/running").exists(), "it would count as a crash"


def test_the_fleet_tells_a_unit_and_brings_it_a_rotated_key(unit, broker, home, perch, monkeypatch):
    join(unit, broker, home)
    restarts, db, old_key = [], sqlite_url(unit.folder), load_signer(home.keys)
    monkeypatch.setattr(unit.daemon, "restart", lambda: restarts.append(True))
    with running_fleet(db, broker, home=home) as (fleet, _):
        assert order(fleet, PRESS, "restart") == {}
        assert restarts
        assert order(fleet, PRESS, "doctor")["findings"]
        flags = "--home", home.folder, "--db", db, "--broker", broker.url
        told = perch("fleet", "tell", DEVICE, "rereference", "--station", "bin", *flags)
        assert told.stdout.startswith("rereference: done"), told.stderr
        assert stored(unit.folder, event="confirm")

        rotate = "fleet", "rotate", "--home", home.folder, "--root-key"
        assert "is not this fleet's root key" in perch(*rotate, unit.publisher.root_file).stderr
        assert perch(*rotate, unit.folder / "offline.key").returncode == 0
        assert wait_until(lambda: stored(unit.folder, event="key_rotated"))[0]["values"] == {
            "epoch": 2
        }
    challenge = unit.ask({"command": "challenge"})["challenge"]
    late = old_key.sign(Order(site=SITE, device=DEVICE, challenge=challenge, command="restart"))
    with pytest.raises(InputError, match="retired key"):
        unit.ask({"command": "order", "order": late.model_dump()})


def test_a_fetch_resumes_after_a_restart_and_starts_over_if_the_file_changed(
    unit, broker, home, files
):
    join(unit, broker, home)
    with opened_fleet(sqlite_url(unit.folder), broker, home) as fleet:
        assert fetch(fleet, PRESS, "notes", "empty") == b""
        same, changed = Download(PRESS, "notes", "big"), Download(PRESS, "notes", "big")
        for download in (same, changed):
            next(download.pieces(fleet))
        join(unit, broker, home)
        assert list(same.pieces(fleet)) == [CHUNK_BYTES + 7, 7, 0]
        assert same.content == files["big"]
        files["big"] = files["big"][::-1]
        assert len(list(changed.pieces(fleet))) == 4
        assert changed.content == files["big"]
        with pytest.raises(PerchError, match="over the limit of 1,000 bytes"):
            fetch(fleet, PRESS, "notes", "big", most_bytes=1000)
    assert max(len(message.payload) for message in broker.subscriber.messages) < 64_000


def test_photos_leave_only_with_consent_and_within_the_ration(unit, broker, home, files):
    def reason():
        with pytest.raises(RefusedError) as refused:
            fetch(fleet, PRESS, "pictures", "big")
        return refused.value.reason

    with opened_fleet(sqlite_url(unit.folder), broker, home) as fleet:
        join(unit, broker, home)
        assert reason() == "no_consent"
        allowed = ", upload_photos: true, photos_per_day: 200kB"
        join(unit, broker, home, allowed)
        assert fetch(fleet, PRESS, "pictures", "big") == files["big"]
        join(unit, broker, home, allowed)
        assert reason() == "rationed"
        assert fetch(fleet, PRESS, "notes", "big") == files["big"]
