"""Sends the webhook's messages one by one and in order, each until it is taken."""

import logging
import time

from sqlalchemy import select

from edge import clock
from edge.fleet.collector.bulk import count
from edge.fleet.context import Fleet
from edge.fleet.database import writing
from edge.fleet.webhook.news import presence
from edge.fleet.webhook.queue import enqueue, outbox
from edge.fleet.webhook.receiver import Receiver

_LOOK_EVERY_S = 2.0
_FIRST_PAUSE_S = 1.0
_LONGEST_PAUSE_S = 300.0
_TRIES_IF_BLAMED = 3
_KEPT_S = 7 * 86400

log = logging.getLogger(__name__)


class Sender:
    def __init__(self, fleet: Fleet, receiver: Receiver) -> None:
        self._fleet = fleet
        self._receiver = receiver
        self._listening_since = time.monotonic()
        self._look_at = self._send_at = 0.0

    def step(self) -> bool:
        """Whether there may be more to send at once."""
        now = time.monotonic()
        if self._fleet.problem():
            self._listening_since = now
        if now >= self._look_at:
            self._look_at = now + _LOOK_EVERY_S
            with writing(self._fleet.engine) as connection:
                listening_s = now - self._listening_since
                enqueue(connection, presence(connection, clock.now().unix_s, listening_s))
        return now >= self._send_at and self._send_oldest()

    def _send_oldest(self) -> bool:
        with self._fleet.engine.connect() as connection:
            oldest = connection.execute(select(outbox).order_by(outbox.c.id).limit(1)).first()
        if oldest is None:
            return False
        failure, tries = self._receiver.post(oldest.body), oldest.tries + 1
        refused = failure and failure.blames_message and tries >= _TRIES_IF_BLAMED
        expired = failure and oldest.queued_at + _KEPT_S < clock.now().unix_s
        with writing(self._fleet.engine) as connection:
            if failure and not (refused or expired):
                noted = outbox.update().values(tries=tries, problem=failure.text)
                connection.execute(noted.filter_by(id=oldest.id))
                pause_s = min(_FIRST_PAUSE_S * 2 ** min(tries - 1, 20), _LONGEST_PAUSE_S)
                self._send_at = time.monotonic() + pause_s
                if failure.text != oldest.problem:
                    log.warning("The webhook fails (%s); its messages wait", failure.text)
                return False
            connection.execute(outbox.delete().filter_by(id=oldest.id))
            if failure:
                count(connection, {"webhooks_given_up": 1})
                log.error("The webhook gives up a message (%s): %s", failure.text, oldest.body)
        return True
