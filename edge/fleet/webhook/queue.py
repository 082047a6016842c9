"""The webhook's messages, which wait in the database until the receiver takes them."""

import uuid
from collections.abc import Iterable

import orjson
from sqlalchemy import Column, Connection, Double, Integer, Table, Text

from edge import clock
from edge.fleet.database import ID, metadata
from edge.formats.records import Values

outbox = Table(
    "webhook_outbox",
    metadata,
    Column("id", ID, primary_key=True),
    Column("queued_at", Double, nullable=False),
    Column("body", Text, nullable=False),
    Column("tries", Integer, nullable=False, server_default="0"),
    # Why its last try failed.
    Column("problem", Text),
)


def enqueue(connection: Connection, messages: Iterable[Values]) -> None:
    """Each gets an `id` that stays the same on every try, so that a receiver can drop repeats."""
    now = clock.now().unix_s
    bodies = (orjson.dumps({"id": str(uuid.uuid4()), **message}).decode() for message in messages)
    if rows := [{"queued_at": now, "body": body} for body in bodies]:
        connection.execute(outbox.insert(), rows)
