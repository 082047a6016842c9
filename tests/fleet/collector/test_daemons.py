"""Real daemons and a real broker: whatever befalls them, the fleet ends with every record, once."""

import shutil
import signal
from contextlib import contextmanager
from functools import partial

import pytest

from edge.config.writer import edited
from edge.fleet import tables
from tests.rigs.broker import Broker, Subscriber, wait_until
from tests.rigs.device import pebbles, running_daemon, save_photos, stored, write_config
from tests.rigs.enrolled import EnrolledFleet
from tests.rigs.fleet import collected, count, opened_fleet, rows, running_fleet, sqlite_url


@pytest.fixture
def broker(tmp_path):
    with Broker(tmp_path / "broker", options=["max_queued_messages 10"]) as running:
        yield running


@pytest.fixture
def unit(tmp_path, broker):
    folder = tmp_path / "unit"
    save_photos(folder / "frames", [pebbles(size=(60, 60))])
    more = f"mqtt: {{url: '{broker.url}', heartbeat: 500ms, max_rate: 0}}\n"
    write_config(folder, {"bin": "task: fill, every: 50ms"}, more)
    return folder


@contextmanager
def daemon(folder):
    with running_daemon(folder / "device.yaml") as process:
        yield
        process.send_signal(signal.SIGTERM)
        process.wait()


def names(records):
    return [(record["seq"], record["run"]) for record in records]


def sends(broker, number):
    with Subscriber(broker) as witness:
        witness.wait_for("records", number)


def catches_up(fleet, *folders):
    """With all that the disks hold now, each once and unchanged."""
    made = [record for folder in folders for record in stored(folder)]
    wait_until(lambda: set(names(made)) <= set(names(collected(fleet))), 90)
    held = collected(fleet)
    assert len(set(names(held))) == len(held)
    assert all(record in held for record in made)


@pytest.fixture
def enrolled(tmp_path):
    with EnrolledFleet(tmp_path, ["max_queued_messages 10"]) as fleet:
        yield fleet


def test_an_overflow_a_broker_restart_and_a_restored_database_lose_nothing(tmp_path, enrolled):
    """Over TLS, and under the generated ACL."""
    unit, broker = tmp_path / "press-3", enrolled.broker
    save_photos(unit / "frames", [pebbles(size=(60, 60))])
    write_config(unit, {"bin": "task: fill, every: 50ms"})
    config = enrolled.enrol("press-3")
    hasty = {("mqtt", "heartbeat"): "500ms", ("mqtt", "max_rate"): 0}
    config.write_bytes(edited(config.read_bytes(), hasty))
    service = partial(running_fleet, sqlite_url(tmp_path), home=enrolled.home)
    backup = tmp_path / "backup"
    with daemon(unit):
        with service() as (fleet, _):
            wait_until(lambda: count(fleet, tables.records))
        shutil.copy(tmp_path / "fleet.db", backup)
        sends(broker, 30)
        assert "messages are being dropped" in broker.log()
        with service() as (fleet, _):
            catches_up(fleet, unit)

        sends(broker, 5)
        broker.kill()
        broker.start()
        with service() as (fleet, _):
            catches_up(fleet, unit)

        shutil.copy(backup, tmp_path / "fleet.db")
        with service() as (fleet, _):
            catches_up(fleet, unit)
            assert count(fleet, tables.gaps, state="lost") == 0


def test_a_restored_disk_loses_nothing_though_its_numbers_were_used(tmp_path, broker, unit):
    db, backup = sqlite_url(tmp_path), tmp_path / "backup"
    with daemon(unit):
        sends(broker, 3)
    shutil.copytree(unit, backup)
    with running_fleet(db, broker) as (fleet, _), daemon(unit):
        sends(broker, 50)
        catches_up(fleet, unit)
    # The fleet misses the first of the restored disk's records, and holds others with those seqs.
    broker.kill()
    broker.start()
    with daemon(backup):
        sends(broker, 10)
        with running_fleet(db, broker) as (fleet, _):
            catches_up(fleet, backup)
    with opened_fleet(db) as fleet:
        seqs = [seq for seq, _ in names(collected(fleet))]
        assert len(seqs) - len(set(seqs)) >= 10


def test_clones_that_run_at_once_under_one_name_lose_nothing(tmp_path, broker, unit):
    clone = tmp_path / "clone"
    with daemon(unit):
        sends(broker, 3)
    shutil.copytree(unit, clone)
    before = len(stored(unit))
    with daemon(unit), daemon(clone):
        wait_until(lambda: min(len(stored(unit)), len(stored(clone))) > before + 15)
        with running_fleet(sqlite_url(tmp_path), broker) as (fleet, _):
            catches_up(fleet, unit, clone)
            assert len(rows(fleet, tables.devices)) == 1
