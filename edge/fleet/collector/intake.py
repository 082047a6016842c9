"""Takes messages from the broker in batches, and holds them until the database has them."""

import logging
import math
import time
from collections.abc import Callable, Sequence
from functools import partial
from threading import Event

from sqlalchemy import Engine
from sqlalchemy.exc import DataError, DBAPIError, IntegrityError
from sqlalchemy.exc import TimeoutError as PoolTimeoutError

from edge import clock
from edge.fleet.collector.aside import set_aside
from edge.fleet.collector.messages import Rejected
from edge.fleet.database import cause, writing
from edge.mqtt.connection import Message
from edge.mqtt.link import Link
from edge.mqtt.listener import Listener
from edge.mqtt.settings import MqttSettings

_BATCH = 5000
# A commit costs as much as 50 records, so it pays to let some gather.
_BETWEEN_COMMITS_S = 0.05
_RETRY_S = 1.0
# While the database is away. What comes beyond this is fetched later, by replay.
_MOST_WAITING_BYTES = 200_000_000
_OVERHEAD_BYTES = 300

log = logging.getLogger(__name__)


class Intake:
    """`resume` keeps a session at the broker while the service is stopped."""

    def __init__(
        self,
        engine: Engine,
        settings: MqttSettings,
        client_id: str,
        topic: str,
        store: Callable[[Sequence[Message]], None],
        *,
        resume: bool = False,
    ) -> None:
        # Subscribed, and with no backlog: what is missing now is not merely on its way.
        self.is_current = False
        self.subscribed = Event()
        self._engine = engine
        self._topic = topic
        self._store = store
        self._waiting: list[Message] = []
        self._waiting_bytes = 0
        self._store_at = 0.0
        self._problem: str | None = None
        self._link = Link(settings, client_id, self._serve, kind=partial(Listener, resume=resume))

    def start(self) -> None:
        self._link.start()

    def stop(self) -> None:
        self._link.stop(10)

    def problem(self) -> str | None:
        if self._link.connected and self.subscribed.is_set():
            return self._problem and f"the database takes nothing: {self._problem}"
        return f"no link to the broker: {self._link.problem or 'connecting'}"

    def _serve(self, listener: Listener) -> None:
        listener.listen(self._topic)
        try:
            while not self._link.stopping:
                wait_s = self._store_at - time.monotonic() if self._waiting else math.inf
                self._hold(listener.read(wait_s))
                if listener.subscribed:
                    self.subscribed.set()
                self.is_current = listener.subscribed and len(self._waiting) < _BATCH
                if self._waiting and time.monotonic() >= self._store_at:
                    self._store_batch()
                listener.acknowledge(all_but=len(self._waiting))
        finally:
            self.is_current = False
            self.subscribed.clear()
            # A broker that is gone may never send these again.
            while self._waiting and self._store_batch():
                pass
        listener.acknowledge(all_but=len(self._waiting))
        listener.disconnect()

    def _hold(self, messages: list[Message]) -> None:
        if self._waiting_bytes < _MOST_WAITING_BYTES:
            self._waiting += messages
            self._waiting_bytes += _size(messages)

    def _store_batch(self) -> bool:
        batch = self._waiting[:_BATCH]
        self._store_at = time.monotonic() + _BETWEEN_COMMITS_S
        try:
            self._store_or_split(batch)
        except (DBAPIError, PoolTimeoutError) as error:
            if self._problem is None:
                log.warning("The database takes nothing (%s); messages wait", cause(error))
            self._problem, self._store_at = cause(error), time.monotonic() + _RETRY_S
            return False
        if self._problem is not None:
            log.info("The database is back")
        self._problem = None
        del self._waiting[:_BATCH]
        self._waiting_bytes -= _size(batch)
        return True

    def _store_or_split(self, batch: Sequence[Message]) -> None:
        """A message that passes the checks and still fails is set aside, and the rest is stored."""
        try:
            self._store(batch)
        except Exception as error:
            away = isinstance(error, DBAPIError | PoolTimeoutError)
            if away and not isinstance(error, DataError | IntegrityError):
                raise
            if len(batch) > 1:
                self._store_or_split(batch[: len(batch) // 2])
                self._store_or_split(batch[len(batch) // 2 :])
                return
            log.exception("A message on %r could not be stored", batch[0].topic)
            with writing(self._engine) as connection:
                rejected = Rejected(batch[0], "could not be stored; see the log")
                set_aside(connection, [rejected], clock.now().unix_s)


def _size(messages: Sequence[Message]) -> int:
    return sum(len(topic) + len(payload) + _OVERHEAD_BYTES for topic, payload, _ in messages)
