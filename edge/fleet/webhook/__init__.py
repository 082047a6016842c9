"""Tells another system of alarms, and of units that go offline."""

from collections.abc import Sequence
from threading import Event

from sqlalchemy import Connection, select

from edge.fleet.collector.messages import Record
from edge.fleet.context import Fleet
from edge.fleet.webhook.news import alarms
from edge.fleet.webhook.queue import enqueue, outbox
from edge.fleet.webhook.receiver import Receiver
from edge.fleet.webhook.sender import Sender

_IDLE_S = 0.25


def stored(fleet: Fleet, connection: Connection, records: Sequence[Record]) -> None:
    """An alarm is queued with its record, so neither is ever kept without the other."""
    if fleet.webhook:
        enqueue(connection, alarms(records))


def duty(fleet: Fleet, stopping: Event) -> None:
    if fleet.webhook:
        sender = Sender(fleet, Receiver(fleet.webhook))
        while not stopping.wait(0 if sender.step() else _IDLE_S):
            pass


def trouble(fleet: Fleet) -> str | None:
    """Why messages wait, if they do."""
    if not fleet.webhook:
        return None
    with fleet.engine.connect() as connection:
        return connection.scalar(select(outbox.c.problem).order_by(outbox.c.id).limit(1))
