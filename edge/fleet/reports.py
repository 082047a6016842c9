"""What each unit last said of its updates, its stations and its backup."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import orjson
from sqlalchemy import ColumnElement, Connection, Engine, select

from edge import clock
from edge.fleet.collector import bulk
from edge.fleet.loose import as_mapping
from edge.fleet.presence import is_online
from edge.fleet.tables import devices
from edge.fleet.unit import Unit
from edge.formats.signatures import RefusedError, parse
from edge.formats.updates import FleetStatus

# A status is stamped before it is committed, and perhaps by another machine's clock.
_OVERLAP_S = 10.0
_STAMP = devices.c["site", "device", "status_at"]
_COLUMNS = (*_STAMP, devices.c.status)


@dataclass(frozen=True)
class Report:
    unit: Unit
    online: bool
    # None for a unit that has no section `fleet`.
    fleet: FleetStatus | None
    stations: dict[str, dict[str, Any]]

    @property
    def backup(self) -> str | None:
        digest = getattr(self.fleet, "backup", None)
        return digest if isinstance(digest, str) else None


def read_reports(connection: Connection, *conditions: ColumnElement[bool]) -> list[Report]:
    query = select(*_COLUMNS, is_online(clock.now().unix_s)).where(*conditions)
    rows = connection.execute(query.order_by(devices.c.site, devices.c.device))
    return [_report(row) for row in rows]


class ReportFeed:
    """Gives every unit's report at first, and then each that has come since."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._since = 0.0
        self._taken: dict[tuple[str, str], float] = {}

    def take(self) -> Iterator[Report]:
        # The fleet's clock may have been set back.
        now = clock.now().unix_s
        is_recent = devices.c.status_at > min(self._since, now) - _OVERLAP_S
        with self._engine.connect() as connection:
            stamps = connection.execute(select(*_STAMP).where(is_recent)).all()
            names = [name for site, name, at in stamps if self._taken.get((site, name)) != at]
            # Silence brings no news, so `online` is here what the unit or its last will said.
            query = select(*_COLUMNS, devices.c.online).where(is_recent)
            rows = bulk.rows_with(connection, query, devices.c.device, names)
        self._since = now
        for row in rows:
            if self._taken.get(unit := (row.site, row.device)) != row.status_at:
                self._taken[unit] = row.status_at
                yield _report(row)


def _report(row: Any) -> Report:
    status = orjson.loads(row.status or "{}")
    try:
        fleet = parse(FleetStatus, status.get("fleet"))
    except RefusedError:
        fleet = None
    listed = as_mapping(status.get("stations"))
    stations = {name: health for name, health in listed.items() if isinstance(health, dict)}
    return Report(Unit(row.site, row.device), bool(row.online), fleet, stations)
