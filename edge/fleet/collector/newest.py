"""Keeps each station's newest reading, in whatever order readings come."""

from collections.abc import Sequence
from typing import Any

import orjson
from sqlalchemy import Connection, select

from edge.fleet.charted import HEADLINES
from edge.fleet.collector import bulk
from edge.fleet.collector.messages import Record
from edge.fleet.loose import as_number
from edge.fleet.tables import devices, stations

_READINGS_IN_SHARE = 50
# A clock that is further ahead than this is wrong, whatever the device says.
_AHEAD_S = 300
_FIRST = {"model": None, "uncertain_share": 0.0, "ok_time": None, "value": None, "full_at": None}


def update_stations(connection: Connection, new: Sequence[Record], now: float) -> None:
    readings = [record for record in new if not record.event]
    names = (reading.device for reading in readings)
    rows = bulk.rows_with(connection, select(stations), stations.c.device, names)
    columns = stations.c.keys()
    known = {row[:3]: dict(zip(columns, row, strict=True)) for row in rows}
    boots = _boots(connection, [r.device for r in readings if not _is_trusted(r, now)])
    changed = {}
    for reading in readings:
        key, trusted = (reading.device, reading.site, reading.station), _is_trusted(reading, now)
        row = known.get(key)
        if row is None or _is_newer(connection, reading, trusted, row):
            time = reading.time if trusted else _made_at(reading, boots, now)
            changed[key] = known[key] = _row(reading, trusted, row or _FIRST, time)
    bulk.put(connection, stations, changed.values())


def _is_trusted(reading: Record, now: float) -> bool:
    return reading.clock != "unsynced" and reading.time < now + _AHEAD_S


def _boots(connection: Connection, names: Sequence[str]) -> dict[tuple[str, str, str], float]:
    """By site, device and boot: the latest time at which it can have begun, from its status."""
    query = select(*devices.c["site", "device", "status", "status_at"])
    query = query.where(devices.c.status.is_not(None))
    return {
        (row.site, row.device, str(status["boot"])): row.status_at - uptime_s
        for row in bulk.rows_with(connection, query, devices.c.device, names)
        if (status := orjson.loads(row.status)).get("boot")
        and (uptime_s := as_number(status.get("uptime_s"))) is not None
    }


def _made_at(reading: Record, boots: dict[tuple[str, str, str], float], now: float) -> float:
    """Of a reading with a wrong clock. One that has lain in a queue must not pass for a new one."""
    began = boots.get((reading.site, reading.device, reading.data.get("boot") or ""))
    uptime_s = reading.data.get("uptime_s")
    return now if began is None or uptime_s is None else min(now, began + uptime_s)


def _is_newer(connection: Connection, reading: Record, trusted: bool, row: dict[str, Any]) -> bool:
    ours, theirs = (reading.data["store"], reading.data["run"]), (row["store"], row["run"])
    if ours == theirs:
        return reading.data["seq"] > row["seq"]
    # A restored disk numbers its readings from the past, so between runs seq counts last.
    query = select(devices.c.store, devices.c.run).filter_by(device=row["device"], site=row["site"])
    running = tuple(connection.execute(query).first() or ())
    if running == ours:
        return True
    if trusted and row["trusted"] and reading.time != row["time"]:
        return reading.time > row["time"]
    return running != theirs and (ours[0] != theirs[0] or reading.data["seq"] >= row["seq"])


def _row(reading: Record, trusted: bool, before: dict[str, Any], time: float) -> dict[str, Any]:
    data = reading.data
    status, share = data.get("status"), before["uncertain_share"]
    if data.get("model") != before["model"]:
        share = 0.0
    if status in ("ok", "uncertain"):
        share = round(share + ((status == "uncertain") - share) / _READINGS_IN_SHARE, 6)
    if status == "ok":
        values = data.get("values") or {}
        headline = HEADLINES.get(data.get("task") or "")
        value = as_number(values.get(headline.name)) if headline else None
        hours = as_number(values.get("time_to_full_h"))
        full_at = time + hours * 3600 if hours is not None and 0 <= hours < 1e5 else None
        before = {"ok_time": time, "value": value, "full_at": full_at}
    return {
        "device": reading.device,
        "site": reading.site,
        "station": reading.station,
        "record_id": reading.id,
        "store": data["store"],
        "run": data["run"],
        "seq": data["seq"],
        "time": time,
        "trusted": trusted,
        "task": data.get("task"),
        "model": data.get("model"),
        "status": status,
        "reason": data.get("reason"),
        "alarms": ",".join(data.get("alarms", ())),
        "context": orjson.dumps(data["context"]).decode() if data.get("context") else None,
        "uncertain_share": share,
        "ok_time": before["ok_time"],
        "value": before["value"],
        "full_at": before["full_at"],
    }
