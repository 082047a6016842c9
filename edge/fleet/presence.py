"""Whether a unit is online. A broker that restarts sends no last will, so silence counts too."""

from sqlalchemy import ColumnElement, and_, func, or_

from edge.fleet.tables import devices

_MISSED_HEARTBEATS = 3
# For the way through the broker and the collector.
DELIVERY_S = 5
# Where no status has said how often to expect a heartbeat or a reading.
USUAL_PERIOD_S = 300

PATIENCE_S = _MISSED_HEARTBEATS * func.coalesce(devices.c.heartbeat_s, USUAL_PERIOD_S) + DELIVERY_S


def is_offline(now: float) -> ColumnElement[bool]:
    silent = func.coalesce(devices.c.seen_at, 0) + PATIENCE_S < now
    return or_(devices.c.online.is_(False), silent)


def is_online(now: float) -> ColumnElement[bool]:
    """Null for a unit that has sent records, but never a status."""
    return and_(devices.c.online, ~is_offline(now)).label("online")
