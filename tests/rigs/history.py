"""Fills a fleet's database with a year of records, far faster than a broker could."""

import random

import orjson

from edge import clock
from edge.fleet import tables
from edge.fleet.collector import bulk, ledger
from edge.fleet.collector.messages import Record
from edge.fleet.collector.storing import record_row
from edge.fleet.database import writing
from edge.fleet.service import storing_hooks
from edge.mqtt.connection import Message
from tests.rigs.fleet import feed, iso, record, status

YEAR_S = 365 * 86400
STATIONS = {"fill": "bin", "size": "belt", "defect": "panels"}
_TASKS = ("fill",) * 8 + ("size", "defect")
_BATCH = 50_000


def _fill(step):
    level = step * 2.5 % 100
    hours = round((100 - level) / 3, 2)
    values = {"level_pct": level, "level_class": "41-50", "confidence": 0.93, "filtered_pct": level}
    return values | {"rate_pct_per_h": 3.0, "time_to_full_h": hours}


def _size(step):
    d50 = 20 + step % 7 / 2
    sizes = {f"d{share}_mm": round(d50 * share / 50, 1) for share in (10, 16, 50, 80, 84, 95)}
    passing = {"8": 18.0, "16": 38.5, "31.5": 74.0, "63": 100.0}
    return sizes | {"basis": "area", "particles": 412, "passing_pct": passing}


def _defect(step):
    return {"label": "ok", "confidence": 0.97, "boxes": [], "defect_rate_pct": float(step % 12)}


_VALUES = {"fill": _fill, "size": _size, "defect": _defect}
# Steps of a bin's cycle of 40 that are events.
_EVENTS = {
    36: ("overfilled", {}),
    38: ("emptied", {"from_pct": 92.5, "to_pct": 2.0}),
    39: ("overfilled_cleared", {}),
}


class _Device:
    def __init__(self, number):
        self.task = _TASKS[number % len(_TASKS)]
        self.names = {"device": f"unit-{number}", "site": f"site-{number % 50}"}
        self.template = record(**self.names, task=self.task, station=STATIONS[self.task])
        self.has_context = number % 20 == 0
        self.phase = number * 7
        self.seq = 0

    def next(self, time, *, reading=False):
        self.seq += 1
        step = self.seq + self.phase
        data = {**self.template, "seq": self.seq, "time": time}
        if self.task == "fill" and step % 40 in _EVENTS and not reading:
            event, values = _EVENTS[step % 40]
            return data | {"kind": "event", "event": event, "values": values}
        if self.has_context:
            data["context"] = {"order": str(4000 + step // 200), "material": "copper"}
        data["values"] = _VALUES[self.task](step)
        return data

    def status(self):
        health = {"task": self.task, "every_s": 300, "status": "ok", "alarms": []}
        return status(self.seq, **self.names, stations={self.template["station"]: health})


def fill(fleet, devices, records):
    """Into an empty database. `unit-N` is in `site-(N % 50)`; `unit-0` makes a fifth of all.

    Of ten units, eight watch a `bin`, one a `belt` and one `panels`. One in twenty has context.
    """
    now, units = clock.now().unix_s, [_Device(number) for number in range(devices)]
    choose, past = random.Random(0).randrange, records - devices
    with writing(fleet.engine) as connection:
        for index in tables.records.indexes:
            index.drop(connection)
    for start in range(0, past, _BATCH):
        batch = []
        for number in range(start, min(start + _BATCH, past)):
            if number % 5 == 0:
                unix_s = now - 60 - YEAR_S * (1 - number / past)
                time = iso(unix_s)
            data = units[choose(devices) if number % 5 else 0].next(time)
            names = data["site"], data["device"], data["station"], data.get("event")
            sent = Message("", orjson.dumps(data), False)
            batch.append(Record(*names, unix_s, "synced", data, sent, number + 1))
        with writing(fleet.engine) as connection:
            rows = [record_row(each, each.time) for each in batch]
            bulk.put(connection, tables.records, rows, replace=False)
            for stored in storing_hooks(fleet).stored:
                stored(connection, batch)
    with writing(fleet.engine) as connection:
        for index in tables.records.indexes:
            index.create(connection)
        run = {key: record()[key] for key in ("store", "run")}
        runs = [ledger.Run(**u.names, **run, held=[[1, u.seq]], start=1) for u in units if u.seq]
        ledger.save(connection, runs)
        bulk.count(connection, {"records": past})
    # The newest of each go the usual way, which fills the other tables.
    now = iso(clock.now().unix_s)
    feed(fleet, [unit.next(now, reading=True) for unit in units])
    feed(fleet, [unit.status() for unit in units])
    with fleet.engine.connect().execution_options(isolation_level="AUTOCOMMIT") as connection:
        # As PostgreSQL's autovacuum would have done by now.
        if connection.dialect.name == "postgresql":
            connection.exec_driver_sql("VACUUM ANALYZE")
