"""All that the device says on one connection, in order of urgency and within the rate limit."""

import logging
import math
import time
from collections import deque
from collections.abc import Callable

from edge import clock
from edge.formats.records import MAX_RECORD_BYTES, SCHEMA_VERSION, Values, time_fields, to_json
from edge.formats.topics import Topics
from edge.mqtt.connection import Ack, Connection, Message
from edge.mqtt.settings import MqttSettings
from edge.store.store import Store
from edge.uplink.commands import Commands
from edge.uplink.latest import Latest
from edge.uplink.outbox import Outbox
from edge.uplink.replays import Replays

_SAVE_ACKS_AFTER_S = 0.5
# A late wake-up may be made good by this much, so that no second has 5% more than the rate.
_BURST_S = 0.03
_FAREWELL_S = 0.4
_MOST_FORMERS = 200

log = logging.getLogger(__name__)


class Session:
    def __init__(
        self,
        connection: Connection,
        settings: MqttSettings,
        store: Store,
        commands: Commands,
        health: Callable[[], Values],
        valid_for_s: Callable[[str], float],
    ) -> None:
        self._connection = connection
        self._settings = settings
        self._store = store
        self._commands = commands
        self._health = health
        self._topics = Topics(store.origin.site, store.origin.device)
        self._volume = volume = store.volume
        span = volume.span()
        self._backlog = Outbox(volume, self._topics, span.sent_seq)
        self._formers = [Outbox(one, self._topics, one.span().sent_seq) for one in store.formers]
        self._replays = Replays(volume.origin.run, self._topics, [*self._formers, self._backlog])
        self._latest = Latest(settings, store, self._topics, valid_for_s)
        self._turns: deque[Outbox | Replays] = deque([self._backlog, *self._formers, self._replays])
        self._caught_up_seq = span.last_seq if span.last_seq > span.sent_seq else math.inf
        self._last_health: Values = {}
        self.refused: dict[str, str] = {}
        self._status_at = self._allowed_at = self._publish_at = 0.0
        self._save_at = math.inf
        connection.subscribe(self._topics.commands)

    @property
    def is_outdated(self) -> bool:
        """Whether records now go to another volume, in memory or on the disk."""
        return self._store.volume is not self._volume

    def settled_seq(self) -> float:
        """Nothing is left to publish of the records up to this seq, or of any former store."""
        if not all(former.is_empty() for former in self._formers):
            return -1
        return min(self._backlog.acked_seq, self._latest.settled_seq())

    def step(self) -> list[Ack | Message]:
        """Sleep until there is something to do, then publish what is due. Returns the news."""
        wake_at = min(self._publish_at, self._save_at)
        all_news = self._connection.wait(wake_at - time.monotonic())
        for news in all_news:
            if isinstance(news, Ack):
                self._settle(news)
            elif news.topic == self._topics.commands:
                self._commands.take(news, self._replays.add)
        self._publish_at = self._publish_due()
        self._store.report()
        if time.monotonic() >= self._save_at:
            self.save_acks()
        return all_news

    def hurry_status(self) -> None:
        self._status_at = self._publish_at = 0.0

    def save_acks(self) -> None:
        for outbox in (self._backlog, *self._formers) if not self.is_outdated else ():
            outbox.save_acks()
        self._save_at = math.inf

    def say_farewell(self) -> None:
        """Leave `online: false`. If the broker does not confirm it, the last will says the same."""
        deadline = time.monotonic() + _FAREWELL_S
        ticket = None
        while (left_s := deadline - time.monotonic()) > 0:
            if ticket is None and self._connection.has_room:
                ticket = self._publish_status(online=False)
            for news in self._connection.wait(left_s):
                if isinstance(news, Ack):
                    self._settle(news)
                    if news.ticket == ticket and not news.refusal:
                        self._connection.disconnect()
                        return

    def _publish_due(self) -> float:
        """Returns when to come back, unless a commit or the broker calls sooner."""
        while self._connection.has_room:
            now = time.monotonic()
            if now < self._allowed_at:
                return self._allowed_at
            if (due_at := self._publish_one(now)) > now:
                return due_at
            if self._settings.max_rate:
                interval_s = 1 / self._settings.max_rate
                self._allowed_at = max(self._allowed_at, now - _BURST_S) + interval_s
        return math.inf

    def _publish_one(self, now: float) -> float:
        """Publish the most urgent message and return `now`, or else return when one is due."""
        if now >= self._status_at:
            self._publish_status(online=True)
            # As with `latest`, a short heartbeat must not use up a low rate.
            shortest_s = 4 / (self._settings.max_rate or math.inf)
            self._status_at = now + max(self._settings.heartbeat, shortest_s)
            return now
        if self._commands.replies:
            self._connection.publish(self._topics.replies, self._commands.replies.popleft())
            return now
        soonest = self._status_at
        # The backlog and replays take turns, so that neither starves the other.
        self._turns.rotate()
        lanes: list[Latest | Outbox | Replays] = [self._latest, *self._turns]
        for lane in lanes:
            if (due_at := lane.due_at()) <= now:
                lane.publish_next(self._connection)
                return now
            soonest = min(soonest, due_at)
        return soonest

    def _settle(self, ack: Ack) -> None:
        for lane in self._turns:
            lane.settle(ack)
        self._save_at = min(self._save_at, time.monotonic() + _SAVE_ACKS_AFTER_S)
        if self._backlog.acked_seq >= self._caught_up_seq:
            # Consumers can now see what they miss, and need not wait for the heartbeat.
            self._caught_up_seq, self._status_at = math.inf, 0
        if not ack.refusal:
            self.refused.pop(ack.topic, None)
        elif ack.topic not in self.refused:
            log.warning("The broker refuses %s (%s); check its ACL", ack.topic, ack.refusal)
            self.refused[ack.topic] = ack.refusal
            self._status_at = 0

    def _publish_status(self, *, online: bool) -> int:
        origin = self._volume.origin
        status = {
            "schema": SCHEMA_VERSION,
            "online": online,
            "device": origin.device,
            "site": origin.site,
            "store": origin.store,
            "run": origin.run,
            **time_fields(clock.now()),
            **self._volume.span()._replace(sent_seq=self._backlog.acked_seq)._asdict(),
            "heartbeat_s": self._settings.heartbeat,
            "refused": self.refused,
        }
        if formers := self._formers[-_MOST_FORMERS:]:
            # Nothing else would show a consumer that it lacks their last records, or all.
            status["former"] = {former.store.id: former.acked_seq for former in formers}
        try:
            # By its farewell the daemon has no stations left, and a fleet must not forget them.
            if online:
                self._last_health = self._health()
            text = to_json({**self._last_health, **status})
        except Exception:
            log.exception("The device's health could not be read")
            text = to_json({**status, "health_error": "failed; see the device's log"})
        if len(text) > MAX_RECORD_BYTES:
            text = to_json({**status, "health_error": "over 64 KB"})
        return self._connection.publish(self._topics.status, text, retain=True)
