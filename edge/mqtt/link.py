"""Keeps a connection to the broker, for as long as it is wanted."""

import logging
import threading
import time
from collections.abc import Callable
from contextlib import closing
from typing import Any

from edge.errors import PerchError
from edge.mqtt.backoff import Backoff
from edge.mqtt.bell import Bell
from edge.mqtt.connection import Connection
from edge.mqtt.settings import MqttSettings

# Two clients with one id throw each other out, so a login alone does not reset the delay.
_STABLE_S = 5

log = logging.getLogger(__name__)


class Link:
    """Calls `serve` with each new connection of that `kind`, on a thread of its own.

    `serve` returns once `stopping` is set. If it raises, the link connects again.
    """

    def __init__(
        self,
        settings: MqttSettings,
        client_id: str,
        serve: Callable[[Any], None],
        will: tuple[str, str] | None = None,
        kind: Callable[..., Connection] = Connection,
    ) -> None:
        self.bell = Bell()
        self.stopping = False
        self.connected = False
        self._url = settings.url
        self._new_connection = lambda: kind(settings, client_id, self.bell, will)
        self._serve = serve
        self._backoff = Backoff()
        self._retry = threading.Event()
        self.problem: str | None = None
        # A name lookup or a handshake cannot be interrupted, and must not hold up the exit.
        self._thread = threading.Thread(target=self._run, name="mqtt", daemon=True)

    def start(self) -> None:
        self._thread.start()

    def hurry(self) -> None:
        """If the link is down, try again now and soon after."""
        self._backoff.reset()
        self._retry.set()

    def stop(self, timeout_s: float) -> None:
        self.stopping = True
        self._retry.set()
        self.bell.ring()
        if self._thread.is_alive():
            self._thread.join(timeout_s)

    def _run(self) -> None:
        while not self.stopping:
            try:
                self._connect_and_serve()
            except Exception as error:
                # Whatever went wrong, this thread must outlive it.
                if str(error) != self.problem and not self.stopping:
                    expected = isinstance(error, OSError | PerchError)
                    log.warning("No link to %s: %s", self._url, error, exc_info=not expected)
                self.problem = str(error)
            if not self.stopping:
                self._retry.wait(self._backoff.next_s())
                self._retry.clear()

    def _connect_and_serve(self) -> None:
        with closing(self._new_connection()) as connection:
            connection.open()
            if self.stopping:
                return
            log.info("Connected to %s", self._url)
            self.connected, self.problem = True, None
            opened = time.monotonic()
            try:
                self._serve(connection)
            finally:
                self.connected = False
                if time.monotonic() - opened > _STABLE_S:
                    self._backoff.reset()
