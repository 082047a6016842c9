"""Says in a sentence why a unit has each of its concerns, and what cures it."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from sqlalchemy import Connection, Row

from edge.fleet.api import stations, units
from edge.fleet.api.health import named
from edge.fleet.dashboard.rendering import brief, parsed
from edge.fleet.loose import as_mapping, as_number, as_text
from edge.fleet.unit import Unit
from edge.formats.records import Values
from edge.formats.words import byte_size, duration

_CURES = {
    "offline": "Check its power and its network. If it runs, its readings wait on its disk.",
    "blind": "Look at a snapshot. If the camera was moved on purpose, take a new reference.",
    "disk": "Free some room, or check the disk. After damage, delete 'damaged' in its data folder.",
    "settings": "It goes on measuring without the part that fails. Mend device.yaml.",
    "backlog": "It clears by itself, unless the link is too slow or the broker refuses.",
    "clock": "Give it a time server. Times are corrected once its clock is set.",
    "drift": "Label some of the uncertain photos, and train again.",
    "lost": "The ranges are listed below.",
}


class Reason(NamedTuple):
    concern: str
    text: str
    cure: str


class Explained(NamedTuple):
    row: Row[Any]
    status: Values
    stations: list[Row[Any]]
    reasons: list[Reason]


def explain(connection: Connection, now: float, names: Sequence[Unit]) -> list[Explained]:
    of_unit: dict[Unit, list[Row[Any]]] = {}
    for station in stations.of_devices(connection, now, {unit.device for unit in names}):
        of_unit.setdefault(Unit(station.site, station.device), []).append(station)
    explained = []
    for row in units.units_named(connection, now, names):
        one = Explained(row, parsed(row.status), of_unit.get(Unit(row.site, row.device), []), [])
        one.reasons.extend(Reason(c, _why(c, one, now), _CURES[c]) for c in named(row.bits))
        explained.append(one)
    return explained


def _why(concern: str, unit: Explained, now: float) -> str:
    row, status = unit.row, unit.status
    running = [station for station in unit.stations if station.in_settings]
    match concern:
        case "offline":
            if row.online is False:
                return "Has stopped, or lost its link"
            return f"Silent for {duration(now - row.seen_at)}" if row.seen_at else "Never heard"
        case "blind":
            return "; ".join(_blindness(one, status, now) for one in running if one.blind)
        case "disk":
            if status.get("durable") is False:
                return "Its disk takes no writes, so a restart loses readings"
            if status["disk"].get("damaged"):
                return "Its database was damaged, and has been rebuilt"
            return f"{byte_size(as_number(status['disk'].get('free_bytes')) or 0)} free"
        case "settings":
            return brief(status.get("settings_problem") or status.get("service_problems"))
        case "backlog":
            counts = {"wait on the unit": row.unsent, "are being fetched again": row.missing}
            parts = [f"{count:,} records {what}" for what, count in counts.items() if count > 0]
            refused = (
                [f"the broker refuses {brief(status['refused'])}"] if status.get("refused") else []
            )
            return "; ".join(parts + refused)
        case "clock":
            if row.clock == "unsynced":
                return "Not synchronized"
            ahead_s = row.clock_ahead_s
            return f"{duration(abs(ahead_s))} {'ahead' if ahead_s > 0 else 'behind'}"
        case "drift":
            return "; ".join(
                f"{one.station}: {one.uncertain_share:.0%} of recent readings are uncertain"
                for one in running
                if one.drifting
            )
    return f"{row.lost:,} records can no longer be had"


def _blindness(station: Row[Any], status: Values, now: float) -> str:
    health = as_mapping(as_mapping(status.get("stations")).get(station.station))
    if "blind" in stations.alarms_of(station):
        why = as_text(health.get("camera_problem")) or (station.reason or "blind").replace("_", " ")
    else:
        why = f"no reading for {duration(now - station.time)}"
    return f"{station.station}: {brief(why)}"
