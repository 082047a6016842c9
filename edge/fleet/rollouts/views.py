"""Rollouts, their targets and models as plain values, for the command, the API and the pages."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from sqlalchemy import Connection, Select, case, exists, func, select

from edge import clock
from edge.fleet.api.times import iso
from edge.fleet.backups.succession import is_replaced
from edge.fleet.backups.tables import backups, models
from edge.fleet.context import Fleet
from edge.fleet.presence import is_online
from edge.fleet.rollouts.ledger import find_rollout
from edge.fleet.rollouts.library import Content
from edge.fleet.rollouts.planning import may_be_in_use
from edge.fleet.rollouts.selection import Selection
from edge.fleet.rollouts.tables import (
    CANCELLED,
    DONE,
    FAILED,
    SENDING,
    SKIPPED,
    STATES,
    WAITING,
    WITH_THE_UNIT,
    journal,
    rollouts,
    targets,
)
from edge.fleet.tables import devices, stations
from edge.fleet.unit import Unit
from edge.formats.updates import SETTINGS

Item = dict[str, Any]

_MOST_ENTRIES = 200
_URGENCY = (FAILED, *WITH_THE_UNIT, SENDING, WAITING, DONE, SKIPPED)


def list_rollouts(connection: Connection, limit: int, offset: int = 0) -> list[Item]:
    """Newest first."""
    query = select(rollouts).order_by(rollouts.c.id.desc()).limit(limit).offset(offset)
    return _rollouts(connection, connection.execute(query).all())


def show_rollout(connection: Connection, number: int) -> Item:
    """With the newest of its journal, oldest first. Raises InputError."""
    (item,) = _rollouts(connection, [find_rollout(connection, number)])
    query = select(journal).filter_by(rollout=number).order_by(journal.c.id.desc())
    entries = connection.execute(query.limit(_MOST_ENTRIES)).all()[::-1]
    return item | {
        "journal": [{"time": iso(e.time), "who": e.who, "text": e.text} for e in entries]
    }


def list_targets(
    connection: Connection,
    number: int,
    limit: int | None,
    offset: int = 0,
    *,
    by_urgency: bool = True,
) -> list[Item]:
    """By name, or failures first."""
    urgency = case({state: n for n, state in enumerate(_URGENCY)}, value=targets.c.state)
    query = _targets().where(targets.c.rollout == number)
    query = query.order_by(urgency) if by_urgency else query
    query = query.order_by(*targets.c["device", "site", "slot"])
    return list(map(_target, connection.execute(query.limit(limit).offset(offset))))


def newest_push(fleet: Fleet, unit: Unit, station: str) -> Item | None:
    """The station's target in the newest rollout of a model, be that a rollback."""
    own = targets.c
    query = _targets().where(own.device == unit.device, own.site == unit.site, own.slot == station)
    with fleet.engine.connect() as connection:
        row = connection.execute(query.order_by(own.rollout.desc()).limit(1)).first()
    return _target(row) if row else None


def list_models(connection: Connection, limit: int, offset: int = 0) -> list[Item]:
    """Newest first. `stations` counts those whose newest reading was made with it."""
    query = select(models).order_by(models.c.time.desc(), models.c.id).limit(limit).offset(offset)
    in_use: dict[str, int] = defaultdict(int)
    by_model = select(stations.c.model, func.count()).group_by(stations.c.model)
    for label, count in connection.execute(by_model.where(~is_replaced(stations))):
        in_use[str(label).rpartition("@")[2]] += count
    return [
        {key: row._mapping[key] for key in ("id", "task", "method", "bytes", "accuracy", "origin")}
        | {
            "name": f"{row.name}@{row.id[:6]}",
            "time": iso(row.time),
            "stations": in_use[row.id[:6]],
        }
        for row in connection.execute(query)
    ]


def list_stations(connection: Connection, selection: Selection) -> list[Item]:
    """What each station runs, its unit's newest updates, and when that was last backed up."""
    newest = select(*backups.c["site", "device"], func.max(backups.c.time).label("time"))
    rows = connection.execute(newest.group_by(backups.c.site, backups.c.device))
    backed_up = {Unit(row.site, row.device): iso(row.time) for row in rows}
    items = []
    for report in selection.units(connection):
        updates = report.fleet.updates if report.fleet else {}
        told = {
            slot: f"{p.state} ({p.reason})" if p.reason else p.state for slot, p in updates.items()
        }
        for name in list(filter(selection.has_station, report.stations)) or [""]:
            items.append(
                {
                    **report.unit._asdict(),
                    "online": report.online,
                    "station": name or None,
                    "model": report.stations.get(name, {}).get("model"),
                    "model_update": told.get(name),
                    "settings_update": told.get(SETTINGS),
                    "backed_up": backed_up.get(report.unit),
                }
            )
    return items


def _rollouts(connection: Connection, rows: Sequence[Any]) -> list[Item]:
    groups = targets.c["rollout", "state"]
    query = select(*groups, func.count().label("size")).where(
        targets.c.rollout.in_([row.id for row in rows])
    )
    counts = {row.id: dict.fromkeys(STATES, 0) for row in rows}
    for group in connection.execute(query.group_by(*groups)):
        counts[group.rollout][group.state] = group.size
    taken = exists().where(targets.c.rollout == rollouts.c.id, *may_be_in_use())
    undone = exists().where(
        (later := rollouts.alias()).c.undoes == rollouts.c.id,
        later.c.selection == str(Selection()),
        later.c.state != CANCELLED,
    )
    in_use = set(
        connection.scalars(select(rollouts.c.id).where(rollouts.c.id.in_(counts), taken, ~undone))
    )
    return [
        {
            **row._mapping,
            "time": iso(row.time),
            "targets": counts[row.id],
            "in_use": row.id in in_use,
        }
        for row in rows
    ]


def _targets() -> Select[Any]:
    its_unit = (devices.c.device == targets.c.device) & (devices.c.site == targets.c.site)
    online = is_online(clock.now().unix_s)
    return select(targets, online).outerjoin_from(targets, devices, its_unit)


def _target(row: Any) -> Item:
    plain = "rollout", "site", "device", "state", "reason", "error", "wave", "findings"
    return {key: row._mapping[key] for key in plain} | {
        "station": None if row.slot == SETTINGS else row.slot,
        "online": bool(row.online),
        "gets": Content(**row.content).title,
        "had": row.before and Content(**row.before).title,
        "switched": iso(row.switched_at),
    }
