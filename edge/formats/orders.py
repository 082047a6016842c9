"""Signed commands on the wire. edge.fleet.orders and edge.fleet.fetching speak them.

{"command": "challenge"}
    -> {"ok": true, "challenge": token}
{"command": "order", "order": Signed(Order)}
    -> {"ok": true, "answer": {...}}, or a refusal as in edge.formats.updates

A challenge serves once, for CHALLENGE_S, and is forgotten at a restart. So an order can be neither
replayed nor held back, whatever the clocks say, and also on a disk restored from a backup.

The order `fetch`, with the arguments of `Fetch`, is answered with a `Piece`.
"""

from typing import Any

from pydantic import Field

from edge.formats.signatures import Hex32, Message, Statement

CHALLENGE, ORDER = "challenge", "order"
# HELLO does nothing but bring the newest grant.
HELLO, FETCH = "hello", "fetch"
CHALLENGE_S = 300.0


class Order(Statement):
    PURPOSE = "order"

    site: str
    device: str
    challenge: str
    command: str
    # Such as `station`.
    arguments: dict[str, Any] = Field(default_factory=dict)


class Fetch(Message):
    source: str
    name: str
    offset: int = Field(0, ge=0)
    # Of the whole file whose start is held. If the device's is another, the piece has offset 0.
    sha256: Hex32 | None = None


class Piece(Message):
    """`length` and `sha256` are the whole file's. `data` is base64."""

    length: int = Field(ge=0)
    sha256: Hex32
    offset: int = Field(ge=0)
    data: str
