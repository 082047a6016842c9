"""Sends records again, for a consumer that has missed them."""

import json
import math
from collections import deque
from collections.abc import Iterable

from edge.errors import PerchError
from edge.formats.commands import Replay
from edge.formats.records import Values
from edge.formats.topics import Topics
from edge.mqtt.connection import Ack, Connection
from edge.store.former import Former
from edge.store.volume import Volume
from edge.uplink.outbox import Outbox

_MAX_WAITING = 1000
# Checking more for damage would hold up the link. A consumer asks again for what it still misses.
_MAX_CHECKED = 100_000


class Replays:
    """They end with their connection: a consumer asks again for what it still misses."""

    def __init__(self, run: str, topics: Topics, backlogs: Iterable[Outbox]) -> None:
        self._run = run
        self._topics = topics
        self._backlogs = {backlog.store.id: backlog for backlog in backlogs}
        self._waiting: deque[Outbox] = deque()

    def add(self, command: Values) -> Values:
        asked = Replay.parse(command)
        if command.get("run") not in (None, self._run):
            raise PerchError("this device is in another run")
        if (backlog := self._backlogs.get(asked.store)) is None:
            gone = [[asked.from_seq, asked.to_seq]]
            return {"ok": False, "error": "this device has another store", "gone": gone}
        if len(self._waiting) >= _MAX_WAITING:
            raise PerchError("too many replays are waiting; ask again later")
        store, span = backlog.store, backlog.store.span()
        first, last = max(asked.from_seq, span.first_seq), min(asked.to_seq, span.last_seq)
        # The rest of the range is in the backlog, and comes in its turn.
        again = min(last, backlog.published_seq)
        if first <= again:
            self._waiting.append(Outbox(store, self._topics, first - 1, again))
        gone = [[asked.from_seq, min(asked.to_seq, first - 1)]] if asked.from_seq < first else []
        holes = _holes(store, first, min(last, first + _MAX_CHECKED - 1))
        count = max(0, last - first + 1) - sum(end - start + 1 for start, end in holes)
        gone += holes
        answer = {"store": store.id, "count": count, "gone": gone, "last_seq": span.last_seq}
        return {**answer, "last_run": _run_of(store, last) if first <= last else None}

    def due_at(self) -> float:
        while self._waiting and self._waiting[0].is_empty():
            self._waiting.popleft()
        return self._waiting[0].due_at() if self._waiting else math.inf

    def publish_next(self, connection: Connection) -> None:
        self._waiting[0].publish_next(connection)

    def settle(self, ack: Ack) -> None:
        if self._waiting:
            self._waiting[0].settle(ack)


def _run_of(store: Volume | Former, seq: int) -> str | None:
    rows = store.page(seq, seq)
    return json.loads(rows[0][2])["run"] if rows else None


def _holes(store: Volume | Former, first: int, last: int) -> list[list[int]]:
    """The ranges that damage has taken."""
    holes = []
    while rows := store.page(first, last):
        for seq, _, _ in rows:
            if seq > first:
                holes.append([first, seq - 1])
            first = seq + 1
    return [*holes, [first, last]] if first <= last else holes
