"""Walks through a range of the store, and tracks how far the broker has acknowledged it."""

import math
import time
from collections import deque

from edge.formats.topics import Topics
from edge.mqtt.backoff import Backoff
from edge.mqtt.connection import Ack, Connection
from edge.store.former import Former
from edge.store.pages import Row
from edge.store.volume import Volume

_NO_END = 2**63 - 1


class Outbox:
    """The records after `acked_seq`, up to `last_seq`, on one connection.

    A refused record is tried again, alone, until the broker takes it. Those behind it wait.
    """

    def __init__(
        self, store: Volume | Former, topics: Topics, acked_seq: int, last_seq: int = _NO_END
    ) -> None:
        self.acked_seq = acked_seq
        self.published_seq = acked_seq
        self.refusal: str | None = None
        self.store = store
        self._topics = topics
        self._last_seq = last_seq
        self._page: deque[Row] = deque()
        self._in_flight: dict[int, int] = {}
        self._early: set[int] = set()
        self._backoff = Backoff()
        self._retry_at = 0.0

    def due_at(self) -> float:
        """When there is next a record to publish, by the monotonic clock."""
        if self.refusal and self._in_flight:
            return math.inf
        if not self._page:
            self._page.extend(self.store.page(self.published_seq + 1, self._last_seq))
        return self._retry_at if self._page else math.inf

    def save_acks(self) -> None:
        if self.acked_seq > self.store.span().sent_seq:
            self.store.mark_sent(self.acked_seq)

    def is_empty(self) -> bool:
        return not self._in_flight and self.due_at() == math.inf

    def publish_next(self, connection: Connection) -> None:
        seq, station, text = self._page.popleft()
        self._in_flight[connection.publish(self._topics.records(station), text)] = seq
        self.published_seq = seq

    def settle(self, ack: Ack) -> None:
        if ack.ticket not in self._in_flight:
            return
        if ack.refusal:
            self.refusal = ack.refusal
            self._retry_at = time.monotonic() + self._backoff.next_s()
            self.published_seq = self.acked_seq
            self._page.clear()
            self._in_flight.clear()
            self._early.clear()
            return
        self.refusal = None
        self._backoff.reset()
        # Some brokers acknowledge out of order. Only an unbroken run counts.
        self._early.add(ack.ticket)
        while (oldest := next(iter(self._in_flight), None)) in self._early:
            self._early.remove(oldest)
            self.acked_seq = self._in_flight.pop(oldest)
