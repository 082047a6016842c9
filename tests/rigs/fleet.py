"""The fleet service, in this process or as the real command, and messages to feed it."""

import json
from datetime import datetime, timezone

import orjson
from sqlalchemy import func, select

from edge import clock
from edge.config.address import Address
from edge.fleet.collector.statuses import store_statuses
from edge.fleet.collector.storing import store_records
from edge.fleet.context import open_fleet
from edge.fleet.service import ServiceSettings, load_parts, serving, storing_hooks
from edge.fleet.tables import counters, records
from edge.mqtt.connection import Message
from edge.mqtt.settings import MqttSettings
from tests.rigs.fleet_command import TOKEN, fleet_process, sqlite_url  # noqa: F401


def opened_fleet(db, broker=None, home=None):
    """Use it in a `with`. A Fleet with every part's tables, which collects nothing."""
    load_parts()
    return open_fleet(db, broker and MqttSettings(url=broker.url, max_rate=0), home)


def running_fleet(db, broker=None, *, home=None, protocol="5", replay_rate=1000, **more):
    """Use it in a `with`. The whole service in this process; it gives the Fleet and its URL."""
    mqtt = MqttSettings(url=broker.url, max_rate=0, protocol=protocol) if broker else home.mqtt
    return serving(ServiceSettings(mqtt, db, Address("127.0.0.1", 0), replay_rate, home, **more))


def iso(unix_s):
    text = datetime.fromtimestamp(unix_s, timezone.utc).isoformat(timespec="milliseconds")
    return text.replace("+00:00", "Z")


def record(seq=1, *, at=None, **fields):
    """A fill reading with no more than the contract asks for. `at` is its Unix time."""
    return {
        "schema": 1,
        "device": "press-3",
        "site": "plant-a",
        "store": "7f3c9a1e",
        "seq": seq,
        "run": "c41d",
        "time": iso(1_798_000_000 + seq if at is None else at),
        "clock": "synced",
        "boot": "9be2",
        "uptime_s": 100.0 + seq,
        "station": "left-bin",
        "kind": "event" if "event" in fields else "reading",
        "task": "fill",
        "method": "backbone",
        "model": "copper@5d1e07",
        "status": "ok",
        "reason": None,
        "values": {"level_pct": 42.0, "level_class": "41-50", "confidence": 0.93},
        **fields,
    }


def status(sent_seq=0, **fields):
    names = {key: record()[key] for key in ("schema", "device", "site", "store", "run", "clock")}
    span = {"first_seq": 1, "sent_seq": sent_seq, "last_seq": sent_seq}
    now = iso(clock.now().unix_s)
    return {**names, "online": True, "time": now, **span, "heartbeat_s": 30, **fields}


def message(content, *, retained=False):
    """A record or a status, on its own topic."""
    kind = f"records/{content['station']}" if "station" in content else "status"
    topic = f"perch/{content['site']}/{content['device']}/{kind}"
    return Message(topic, orjson.dumps(content), retained)


def feed(fleet, contents):
    """Store records and statuses as the collector would, with no broker."""
    messages = [c if isinstance(c, Message) else message(c) for c in contents]
    if statuses := [m for m in messages if m.topic.endswith("/status")]:
        store_statuses(fleet.engine, storing_hooks(fleet), statuses)
    if others := [m for m in messages if not m.topic.endswith("/status")]:
        store_records(fleet.engine, storing_hooks(fleet), others)


def rows(fleet, table, **equal):
    with fleet.engine.connect() as connection:
        query = select(table).filter_by(**equal).order_by(*table.primary_key)
        return connection.execute(query).all()


def count(fleet, table, **equal):
    with fleet.engine.connect() as connection:
        return connection.scalar(select(func.count()).select_from(table).filter_by(**equal))


def collected(fleet, **equal):
    """The stored records, in the order of their arrival."""
    return [json.loads(row.body) for row in rows(fleet, records, **equal)]


def total(fleet, name):
    """One of the collector's counters."""
    return sum(row.total for row in rows(fleet, counters, name=name))
