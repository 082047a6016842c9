"""What the webhook tells: alarms, and units that go offline or come back."""

from collections.abc import Iterable, Iterator

from sqlalchemy import Column, Connection, Table, and_, case, or_, select

from edge.fleet.api.health import WITHDRAWN
from edge.fleet.api.times import iso
from edge.fleet.collector.messages import Record
from edge.fleet.database import KEY, metadata
from edge.fleet.loose import as_mapping
from edge.fleet.presence import PATIENCE_S, is_offline
from edge.fleet.tables import devices, same_unit
from edge.fleet.unit import Unit
from edge.formats.records import Values

# A restart takes less, and is no news.
GRACE_S = 20.0

# The units whose last news was that they are offline.
told_offline = Table(
    "webhook_offline",
    metadata,
    Column("device", KEY, primary_key=True),
    Column("site", KEY, primary_key=True),
)


def alarms(records: Iterable[Record]) -> Iterator[Values]:
    for record in records:
        values = as_mapping(record.data.get("values")) if record.event else {}
        alarm, active = values.get("alarm"), values.get("active")
        if isinstance(alarm, str) and isinstance(active, bool):
            unit, what = Unit(record.site, record.device), "raised" if active else "cleared"
            # Chat services read markup in `text`, so it holds only names.
            name = alarm if alarm.isidentifier() else "an alarm"
            yield {
                "type": f"alarm_{what}",
                "time": iso(record.time),
                **unit._asdict(),
                "station": record.station,
                "alarm": alarm,
                "text": f"{unit}/{record.station}: {name} {what}",
                "record": record.data,
            }


def presence(connection: Connection, now: float, listening_s: float) -> list[Values]:
    """Who has gone or come since the last call.

    Silence counts only while the fleet listens, and it has now for `listening_s`.
    """
    told = told_offline.c.device.is_not(None)
    gone = case(
        (devices.c.online.is_(False), devices.c.status_at + GRACE_S < now),
        else_=and_(is_offline(now), listening_s > PATIENCE_S),
    )
    query = select(devices.c.site, devices.c.device, devices.c.seen_at, told)
    query = query.select_from(devices.outerjoin(told_offline, same_unit(told_offline, devices)))
    changed = or_(and_(~told, gone, ~WITHDRAWN), and_(told, ~is_offline(now)))
    messages: list[Values] = []
    for site, device, seen_at, was_told in connection.execute(query.where(changed)).all():
        unit, state = Unit(site, device), "online" if was_told else "offline"
        forget = told_offline.delete().filter_by(**unit._asdict())
        connection.execute(forget if was_told else told_offline.insert().values(unit._asdict()))
        messages.append(
            {
                "type": state,
                "time": iso(now),
                **unit._asdict(),
                "last_seen": iso(seen_at),
                "text": f"{unit} is {state}",
            }
        )
    return messages
