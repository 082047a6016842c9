"""Drains the store to the broker, and answers its commands."""

import threading
from collections.abc import Callable, Mapping, Sequence

from edge.formats.commands import Handler
from edge.formats.records import Values, to_json
from edge.formats.topics import Topics
from edge.mqtt.connection import Connection
from edge.mqtt.link import Link
from edge.mqtt.settings import MqttSettings
from edge.store.store import Store
from edge.uplink.commands import Commands
from edge.uplink.echo import ECHO_TIMEOUT_S, Echo
from edge.uplink.session import Session

_STOP_TIMEOUT_S = 0.6
_NEWS_FOR_STATUS = ("update_", "key_rotated")


class Uplink:
    """`health` and `valid_for_s` run on the uplink's thread, and must be quick.

    `valid_for_s` raises KeyError for a station that is no longer in the settings.
    """

    def __init__(
        self,
        settings: MqttSettings,
        store: Store,
        health: Callable[[], Values],
        valid_for_s: Callable[[str], float],
        handlers: Mapping[str, Handler],
    ) -> None:
        self._settings = settings
        self._store = store
        self._health = health
        self._valid_for_s = valid_for_s
        site, device = store.origin.site, store.origin.device
        self._topics = Topics(site, device)
        will = (self._topics.status, to_json({"online": False}))
        # With a steady id the broker ends a dead connection as the new one starts. Otherwise its
        # last will would come later, and mark a running device as offline.
        self._link = Link(settings, f"{site}:{device}", self._serve, will)
        self._commands = Commands(handlers, self._link.bell.ring)
        self._status_wanted = threading.Event()
        self._echoing = threading.Lock()
        self._echo: Echo | None = None
        self._refused: dict[str, str] = {}
        self._progress = threading.Condition()
        self._settled_seq: float = -1 if store.formers else store.span().sent_seq

    def start(self) -> None:
        self._store.subscribe(self._on_commit)
        self._commands.start()
        self._link.start()

    def drain(self, timeout_s: float) -> bool:
        """Wait until the broker has acknowledged every record committed so far."""
        last_seq = self._store.span().last_seq
        self._link.hurry()
        with self._progress:
            return self._progress.wait_for(lambda: self._settled_seq >= last_seq, timeout_s)

    def health(self) -> Values:
        refused = {"refused": dict(self._refused)} if self._refused else {}
        return {"connected": self._link.connected, "problem": self._link.problem, **refused}

    def hurry_status(self) -> None:
        self._status_wanted.set()
        self._link.bell.ring()

    def round_trip(self) -> Echo:
        """On the daemon's own connection, which a second login with its certificate would end."""
        with self._echoing:
            self._echo = echo = Echo(self._topics.replies)
            self._link.hurry()
            self._link.bell.ring()
            echo.ended.wait(ECHO_TIMEOUT_S)
        return echo

    def stop(self) -> None:
        self._store.unsubscribe(self._on_commit)
        self._commands.stop()
        self._link.stop(_STOP_TIMEOUT_S)

    def _on_commit(self, records: Sequence[Values]) -> None:
        # A rollout reads outcomes from the status, and heartbeats may be an hour apart.
        if any(record.get("event", "").startswith(_NEWS_FOR_STATUS) for record in records):
            self.hurry_status()
        self._link.bell.ring()

    def _serve(self, connection: Connection) -> None:
        parts = (self._settings, self._store, self._commands, self._health, self._valid_for_s)
        while not self._link.stopping:
            session = Session(connection, *parts)
            self._refused = session.refused
            try:
                self._run(session, connection)
            finally:
                session.save_acks()

    def _run(self, session: Session, connection: Connection) -> None:
        while not self._link.stopping:
            if session.is_outdated:
                return
            if self._status_wanted.is_set():
                self._status_wanted.clear()
                session.hurry_status()
            news = session.step()
            if (echo := self._echo) and not echo.ended.is_set():
                echo.step(connection, news)
            self._note_progress(session)
        session.say_farewell()

    def _note_progress(self, session: Session) -> None:
        settled_seq = session.settled_seq()
        with self._progress:
            if settled_seq != self._settled_seq:
                self._settled_seq = settled_seq
                self._progress.notify_all()
