"""What a status says of a unit's health, as columns, so that SQL can rank a whole fleet."""

from collections.abc import Mapping
from typing import Any

import orjson
from sqlalchemy import Boolean, Column, Connection, Double, Table, Text, select

from edge.fleet.collector import bulk
from edge.fleet.database import KEY, metadata
from edge.fleet.loose import as_mapping, as_number, as_text
from edge.fleet.unit import Unit
from edge.formats.records import Values

unit_notes = Table(
    "unit_notes",
    metadata,
    Column("device", KEY, primary_key=True),
    Column("site", KEY, primary_key=True),
    Column("names_stations", Boolean, nullable=False),
    Column("disk", Boolean, nullable=False),
    Column("settings", Boolean, nullable=False),
    Column("refused", Boolean, nullable=False),
    # All of the unit's notes as JSON. A heartbeat that changes none of them writes nothing.
    Column("noted", Text, nullable=False),
)

station_notes = Table(
    "station_notes",
    metadata,
    Column("device", KEY, primary_key=True),
    Column("site", KEY, primary_key=True),
    Column("station", KEY, primary_key=True),
    Column("timed", Boolean, nullable=False),
    Column("valid_for_s", Double),
    Column("title", Text),
    # Whether it has made no reading since it started. Null if the status does not say.
    Column("unread", Boolean),
)

VALID_FOR_PERIODS = 3

_LONGEST_NAME = 64


def note_statuses(connection: Connection, statuses: Mapping[Unit, Values]) -> None:
    asked = select(*unit_notes.c["site", "device", "noted"])
    rows = bulk.rows_with(connection, asked, unit_notes.c.device, (u.device for u in statuses))
    known = {Unit(site, device): noted for site, device, noted in rows}
    units, stations = [], []
    for unit, status in statuses.items():
        own, its_stations = _of_unit(status), _of_stations(status)
        noted = orjson.dumps([own, its_stations]).decode()
        if known.get(unit) != noted:
            units.append({**unit._asdict(), **own, "noted": noted})
            stations += [unit._asdict() | station for station in its_stations]
            if unit in known:
                connection.execute(station_notes.delete().filter_by(**unit._asdict()))
    bulk.put(connection, unit_notes, units)
    bulk.put(connection, station_notes, stations)


def _of_unit(status: Values) -> dict[str, bool]:
    disk = as_mapping(status.get("disk"))
    return {
        "names_stations": isinstance(status.get("stations"), dict),
        "disk": True in (disk.get("short"), disk.get("damaged")) or status.get("durable") is False,
        "settings": bool(status.get("settings_problem") or status.get("service_problems")),
        "refused": bool(status.get("refused")),
    }


def _of_stations(status: Values) -> list[dict[str, Any]]:
    return [
        {
            "station": name,
            "timed": health.get("trigger", "timer") == "timer",
            "valid_for_s": _valid_for_s(health),
            "title": as_text(health.get("title")),
            "unread": health["readings"] == 0 if "readings" in health else None,
        }
        for name, given in as_mapping(status.get("stations")).items()
        if len(name) <= _LONGEST_NAME
        for health in [as_mapping(given)]
    ]


def _valid_for_s(health: Values) -> float | None:
    # A status may give only the period.
    every_s = as_number(health.get("every_s"))
    usual_s = VALID_FOR_PERIODS * max(every_s, 1) if every_s else None
    return as_number(health.get("valid_for_s")) or usual_s
