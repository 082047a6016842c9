"""When a unit needs attention, and when a reading is stale. Nothing else judges either."""

from collections.abc import Sequence
from functools import cache, reduce
from operator import add
from typing import Any

from sqlalchemy import (
    BigInteger,
    Column,
    ColumnElement,
    Double,
    FromClause,
    Table,
    and_,
    case,
    exists,
    func,
    or_,
    select,
)

from edge.fleet.api.notes import VALID_FOR_PERIODS, station_notes, unit_notes
from edge.fleet.backups.succession import is_replaced
from edge.fleet.database import KEY, metadata
from edge.fleet.presence import DELIVERY_S, USUAL_PERIOD_S, is_offline
from edge.fleet.tables import devices, same_station, same_unit, stations

Condition = ColumnElement[bool]

# The most pressing first.
CONCERNS = {
    "offline": "Offline",
    "blind": "Blind",
    "disk": "Disk",
    "settings": "Settings",
    "backlog": "Backlog",
    "clock": "Clock",
    "drift": "Drifting model",
    "lost": "Records lost",
}

_DRIFT_SHARE = 0.3
_BACKLOG_RECORDS = 100
_CLOCK_OFF_S = 60

# How many of a unit's lost records someone has taken note of.
accepted_losses = Table(
    "accepted_losses",
    metadata,
    Column("device", KEY, primary_key=True),
    Column("site", KEY, primary_key=True),
    Column("lost", BigInteger, nullable=False),
)


# A unit that was taken out of service, with its last sign of life then. Another brings it back.
retirements = Table(
    "retirements",
    metadata,
    Column("device", KEY, primary_key=True),
    Column("site", KEY, primary_key=True),
    Column("seen_at", Double, nullable=False),
)


UNITS = devices.outerjoin(unit_notes, same_unit(unit_notes, devices))
STATIONS = (
    stations.outerjoin(station_notes, same_station(station_notes, stations))
    .join(devices, same_unit(devices, stations))
    .outerjoin(unit_notes, same_unit(unit_notes, devices))
)

_RETIRED = exists().where(
    same_unit(retirements, devices), retirements.c.seen_at >= func.coalesce(devices.c.seen_at, 0)
)
# Such a unit, and a station that has left the settings, are only history.
WITHDRAWN = or_(is_replaced(devices), _RETIRED)
IN_SETTINGS = or_(station_notes.c.station.is_not(None), unit_notes.c.names_stations.is_not(True))

VALID_FOR_S = func.coalesce(station_notes.c.valid_for_s, VALID_FOR_PERIODS * USUAL_PERIOD_S)
UNSENT = func.coalesce(devices.c.last_seq - devices.c.sent_seq, 0)
DRIFTING = stations.c.uncertain_share >= _DRIFT_SHARE
_BEHIND = UNSENT >= _BACKLOG_RECORDS


def is_stale(now: float) -> Condition:
    return or_(
        is_offline(now),
        _is_overdue(now),
        stations.c.time > now + _CLOCK_OFF_S,
        # Its time may be that of its arrival, and it an old one from the backlog.
        and_(~stations.c.trusted, _BEHIND),
        # It is from before a restart, or from before the station's settings were changed.
        and_(station_notes.c.unread.is_not(None), stations.c.run != devices.c.run),
        and_(station_notes.c.unread, stations.c.seq <= devices.c.last_seq),
    )


def standing(now: float) -> ColumnElement[str]:
    """`stale`, or else the status of the station's newest reading."""
    return case((is_stale(now), "stale"), else_=stations.c.status)


def is_blind(now: float) -> Condition:
    # An offline unit, or one that is catching up, explains its own stale readings.
    silent = and_(_is_overdue(now), station_notes.c.timed, ~is_offline(now), ~_BEHIND)
    return or_(has_alarm("blind"), silent)


def has_alarm(name: str) -> Condition:
    return and_(
        stations.c.alarms != "",
        ("," + stations.c.alarms + ",").contains(f",{name},", autoescape=True),
    )


def concerns(now: float, *narrowed: Condition) -> tuple[FromClause, ColumnElement[int]]:
    """The units, and for each a number with a bit for each concern: the higher, the worse.

    `narrowed` holds conditions on `devices`, which the caller must apply as well.
    """
    blind = is_blind(now)
    # This rules most stations out before their units are looked up.
    suspect = or_(stations.c.alarms != "", DRIFTING, _is_overdue(now))
    ailing = (
        select(devices.c.device, devices.c.site, _any(blind, "blind"), _any(DRIFTING, "drift"))
        .select_from(STATIONS)
        .where(suspect, IN_SETTINGS, or_(blind, DRIFTING), *narrowed)
        .group_by(devices.c.device, devices.c.site)
        .subquery()
    )
    conditions = {
        "offline": is_offline(now),
        "blind": ailing.c.blind == 1,
        "disk": unit_notes.c.disk,
        "settings": unit_notes.c.settings,
        "backlog": or_(_BEHIND, devices.c.missing > 0, unit_notes.c.refused),
        "clock": or_(
            devices.c.clock == "unsynced", func.abs(devices.c.clock_ahead_s) > _CLOCK_OFF_S
        ),
        "drift": ailing.c.drift == 1,
        "lost": devices.c.lost > func.coalesce(accepted_losses.c.lost, 0),
    }
    bits = reduce(add, (case((conditions[name], bit_of(name)), else_=0) for name in CONCERNS))
    units = UNITS.outerjoin(ailing, same_unit(ailing, devices))
    units = units.outerjoin(accepted_losses, same_unit(accepted_losses, devices))
    return units, bits


@cache
def bit_of(concern: str) -> int:
    return 1 << (len(CONCERNS) - 1 - list(CONCERNS).index(concern))


@cache
def named(bits: int) -> Sequence[str]:
    return tuple(name for name in CONCERNS if bits & bit_of(name))


def _is_overdue(now: float) -> Condition:
    return stations.c.time + VALID_FOR_S + DELIVERY_S < now


def _any(condition: Condition, name: str) -> ColumnElement[Any]:
    return func.max(case((condition, 1), else_=0)).label(name)
