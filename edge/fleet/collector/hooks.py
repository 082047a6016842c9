"""Lets other parts of the fleet work in the transactions of the collector."""

import logging
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple, TypeVar

from sqlalchemy import Connection

from edge.fleet.collector.messages import Record
from edge.fleet.unit import Unit
from edge.formats.records import Values

Item = TypeVar("Item")

log = logging.getLogger(__name__)


class Hooks(NamedTuple):
    """`stored` gets the records that were new, and `heard` each device's newest full status."""

    stored: Sequence[Callable[[Connection, Sequence[Record]], None]] = ()
    heard: Sequence[Callable[[Connection, Mapping[Unit, Values]], None]] = ()


def call_apart(
    hook: Callable[[Connection, Sequence[Item]], None],
    connection: Connection,
    items: Sequence[Item],
) -> None:
    """A part that trips over one message must cost neither that message nor its work on others."""
    try:
        with connection.begin_nested():
            hook(connection, items)
    except Exception:
        if connection.invalidated:
            raise
        if len(items) == 1:
            log.exception("A part of the fleet failed on the message %.300r", items[0])
        else:
            call_apart(hook, connection, items[: len(items) // 2])
            call_apart(hook, connection, items[len(items) // 2 :])
