"""Stores a batch of records in one transaction: each once, and unchanged."""

from collections.abc import Sequence
from typing import Any

from sqlalchemy import Connection, Engine

from edge import clock
from edge.fleet import tables
from edge.fleet.collector import bulk, ledger, ranges
from edge.fleet.collector.aside import set_aside
from edge.fleet.collector.hooks import Hooks, call_apart
from edge.fleet.collector.messages import Record, parse_all, parse_record
from edge.fleet.collector.newest import update_stations
from edge.fleet.collector.renamings import sort_out
from edge.fleet.collector.times import correct_times
from edge.fleet.database import writing
from edge.mqtt.connection import Message


def store_records(engine: Engine, hooks: Hooks, messages: Sequence[Message]) -> None:
    parsed, malformed = parse_all(parse_record, messages)
    with writing(engine) as connection:
        now = clock.now().unix_s
        own, strangers = sort_out(connection, parsed)
        new = _admit(connection, own, now)
        if new:
            correct_times(connection, new)
            for number, record in enumerate(new, bulk.next_id(connection, tables.records)):
                record.id = number
            bulk.put(connection, tables.records, [record_row(r, now) for r in new], replace=False)
            update_stations(connection, new, now)
            for hook in hooks.stored:
                call_apart(hook, connection, new)
        set_aside(connection, malformed + strangers, now)
        bulk.count(connection, {"records": len(new), "duplicates": len(own) - len(new)})


def _admit(connection: Connection, records: Sequence[Record], now: float) -> list[Record]:
    """Enter the records in the ledger, and return those that it did not have."""
    names = [(r.site, r.device, r.data["store"], r.data["run"]) for r in records]
    runs = ledger.load(connection, set(names))
    new, changed, irregular = [], {}, set()
    for record, name in zip(records, names, strict=True):
        run, seq = runs[name], record.data["seq"]
        expected = run.held and seq == run.top + 1
        if ranges.add(run.held, seq):
            new.append(record)
            changed[name] = run
            if not expected:
                irregular.add(name[:2])
    ledger.save(connection, changed.values())
    ledger.have_checked(connection, irregular, {name[:2] for name in changed})
    # Where there are heartbeats, they say when the device was seen.
    unheard = {name[:2] for name, run in changed.items() if run.status_at is None}
    rows = [{"site": site, "device": device, "seen_at": now} for site, device in unheard]
    bulk.put(connection, tables.devices, rows)
    return new


def record_row(record: Record, now: float) -> dict[str, Any]:
    data = record.data
    return {
        "id": record.id,
        "device": record.device,
        "site": record.site,
        "store": data["store"],
        "seq": data["seq"],
        "run": data["run"],
        "station": record.station,
        "event": record.event,
        "status": data.get("status"),
        "time": record.time,
        "clock": record.clock,
        "boot": data.get("boot"),
        "uptime_s": data.get("uptime_s"),
        "received_at": now,
        "body": record.message.payload.decode(),
    }
