"""Keeps and counts the messages that cannot be stored."""

from collections import Counter
from collections.abc import Sequence

from sqlalchemy import Connection, bindparam

from edge.fleet import tables
from edge.fleet.collector import bulk
from edge.fleet.collector.messages import Rejected, sender

MOST_KEPT = 1000
_KEPT_BYTES = 2000


def set_aside(connection: Connection, rejected: Sequence[Rejected], now: float) -> None:
    if not rejected:
        return
    table, devices = tables.set_aside, tables.devices
    first_id = bulk.next_id(connection, table)
    rows = [
        {
            "id": number,
            "received_at": now,
            "topic": message.topic[:300].replace("\0", ""),
            "reason": reason,
            "size": len(message.payload),
            "first_bytes": message.payload[:_KEPT_BYTES],
        }
        for number, (message, reason) in enumerate(rejected[-MOST_KEPT:], first_id)
    ]
    connection.execute(table.insert(), rows)
    connection.execute(table.delete().where(table.c.id < first_id + len(rows) - MOST_KEPT))
    bulk.count(connection, {"set_aside": len(rejected)})
    senders = Counter(filter(None, (sender(message.topic) for message, _ in rejected)))
    if senders:
        connection.execute(
            devices.update()
            .where(devices.c.site == bindparam("at"), devices.c.device == bindparam("name"))
            .values(set_aside=devices.c.set_aside + bindparam("more")),
            [{"at": site, "name": name, "more": more} for (site, name), more in senders.items()],
        )
