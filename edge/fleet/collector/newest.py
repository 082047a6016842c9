"""Keeps each station's newest reading, in whatever order readings come."""

from collections.abc import Sequence
from typing import Any

import orjson
from sqlalchemy import Connection, select

from edge.fleet.collector import bulk
from edge.fleet.collector.messages import Record, number
from edge.fleet.tables import devices, stations

_MAIN_VALUE = {"fill": "level_pct", "size": "d50_mm", "defect": "defect_rate_pct"}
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
    changed = {}
    for reading in readings:
        key = reading.device, reading.site, reading.station
        trusted = reading.clock != "unsynced" and reading.time < now + _AHEAD_S
        row = known.get(key)
        if row is None or _is_newer(connection, reading, trusted, row):
            changed[key] = known[key] = _row(reading, trusted, row or _FIRST, now)
    bulk.put(connection, stations, changed.values())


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


def _row(reading: Record, trusted: bool, before: dict[str, Any], now: float) -> dict[str, Any]:
    data, time = reading.data, reading.time if trusted else now
    status, share = data.get("status"), before["uncertain_share"]
    if data.get("model") != before["model"]:
        share = 0.0
    if status in ("ok", "uncertain"):
        share = round(share + ((status == "uncertain") - share) / _READINGS_IN_SHARE, 6)
    if status == "ok":
        values = data.get("values") or {}
        value = number(values, _MAIN_VALUE.get(data.get("task") or "", ""))
        hours = number(values, "time_to_full_h")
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
