"""Stores a batch of statuses and last wills."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from sqlalchemy import Connection, Engine, select

from edge import clock
from edge.fleet.collector import bulk, ledger
from edge.fleet.collector.aside import set_aside
from edge.fleet.collector.hooks import Hooks, call_apart
from edge.fleet.collector.messages import Status, parse_all, parse_status
from edge.fleet.database import writing
from edge.fleet.tables import devices
from edge.mqtt.connection import Message

_COPIED = ("heartbeat_s", "store", "run", "first_seq", "sent_seq", "last_seq", "clock")


def store_statuses(engine: Engine, hooks: Hooks, messages: Sequence[Message]) -> None:
    # An empty message only clears what the broker retains.
    statuses, malformed = parse_all(parse_status, (m for m in messages if m.payload))
    with writing(engine) as connection:
        now = clock.now().unix_s
        statuses = _without_known(connection, statuses)
        full = [status for status in statuses if not _is_will(status)]
        bulk.put(connection, devices, {s.unit: _row(s, now) for s in full}.values())
        last = {status.unit: status for status in statuses}
        wills = [unit._asdict() for unit, status in last.items() if _is_will(status)]
        bulk.put(connection, devices, [{**w, "online": False, "status_at": now} for w in wills])
        ledger.have_checked(connection, _note_promises(connection, statuses, now), last.keys())
        set_aside(connection, malformed, now)
        if full:
            call_apart(partial(_tell, hooks), connection, full)


def _tell(hooks: Hooks, connection: Connection, statuses: Sequence[Status]) -> None:
    for heard in hooks.heard:
        heard(connection, {status.unit: status.data for status in statuses})


def _is_will(status: Status) -> bool:
    """Also the farewell of a daemon that had taken its stations down, and would erase them here."""
    data = status.data
    return data.get("online") is False and (len(data) == 1 or data.get("stations") == {})


def _without_known(connection: Connection, statuses: list[Status]) -> list[Status]:
    """A retained status that the fleet has seen before is no sign of life."""
    names = [status.unit.device for status in statuses if status.message.retained]
    if not names:
        return statuses
    query = select(devices.c.site, devices.c.device, devices.c.status)
    known = set(map(tuple, bulk.rows_with(connection, query, devices.c.device, names)))
    return [
        s
        for s in statuses
        if not (s.message.retained and (*s.unit, s.message.payload.decode()) in known)
    ]


def _row(status: Status, now: float) -> dict[str, Any]:
    data, live = status.data, not status.message.retained
    dated = not live and status.time is not None and data.get("clock") == "synced"
    return {
        **status.unit._asdict(),
        **{name: data.get(name) for name in _COPIED},
        "online": data.get("online", True),
        "seen_at": min(now, status.time or now) if dated else now,
        "status_at": now,
        "status": status.message.payload.decode(),
        "clock_ahead_s": status.time - now if live and status.time is not None else None,
    }


def _note_promises(
    connection: Connection, statuses: list[Status], now: float
) -> set[tuple[str, str]]:
    """Returns the devices that may have sent more than the fleet holds."""
    named = [
        ((*status.unit, status.data["store"], status.data.get("run") or ""), status)
        for status in statuses
        if status.data.get("store")
    ]
    # Of the stores that a device has had before, it tells only how far they are sent.
    former = [
        ((*status.unit, store, ""), sent_seq)
        for status in statuses
        for store, sent_seq in status.data.get("former", {}).items()
    ]
    runs = ledger.load(connection, [name for name, _ in (*named, *former)])
    irregular = set()
    for name, sent_seq in former:
        if sent_seq > runs[name].promised:
            runs[name].promised = sent_seq
            irregular.add(name[:2])
    for name, status in named:
        run = runs[name]
        run.promised = max(run.promised, status.data.get("sent_seq") or 0)
        if len(run.held) != 1 or run.promised > run.held[0][1] or run.status_at is None:
            irregular.add(name[:2])
        run.first_status_at, run.status_at = run.first_status_at or now, now
    ledger.save(connection, runs.values())
    return irregular
