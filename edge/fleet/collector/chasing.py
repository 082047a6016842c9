"""Asks devices for what is missing, within a budget for the whole fleet."""

import time
from collections import defaultdict
from concurrent.futures import Future

from edge import clock
from edge.fleet.collector import bulk
from edge.fleet.collector.gaps import Gap
from edge.fleet.collector.replays import Ask, Replays
from edge.fleet.collector.review import reopen, review
from edge.fleet.context import Fleet
from edge.fleet.database import writing
from edge.fleet.unit import Unit
from edge.formats.records import Values

# A command and its reply count as this many records, so that small gaps make no storm either.
_CHEAPEST_ASK = 20
_REPLY_TIMEOUT_S = 20


class Chaser:
    """`rate` is in records a second."""

    def __init__(self, fleet: Fleet, rate: float) -> None:
        self._fleet = fleet
        self._rate = rate
        self._credit = 0.0
        self._credited_at = time.monotonic()
        self._replays: dict[Unit, Replays] = {}
        self._awaited: dict[Future[Values], tuple[Unit, Replays, Ask]] = {}
        reopen(fleet.engine)

    def step(self, *, may_ask: bool) -> None:
        histories = review(self._fleet.engine, self._verdicts())
        now, unix_s = time.monotonic(), clock.now().unix_s
        for unit, history in histories.items():
            replays = self._replays.pop(unit, None) or Replays()
            if replays.update(history, history.twins(unix_s), now):
                self._replays[unit] = replays
        self._credit = min(self._credit + (now - self._credited_at) * self._rate, self._rate)
        self._credited_at = now
        if may_ask and (asked := self._ask(now)):
            with writing(self._fleet.engine) as connection:
                bulk.count(connection, {"replays": asked})

    def _verdicts(self) -> dict[Unit, list[Gap]]:
        verdicts: dict[Unit, list[Gap]] = defaultdict(list)
        for reply in [reply for reply in self._awaited if reply.done()]:
            unit, replays, ask = self._awaited.pop(reply)
            replays.is_silent = reply.exception() is not None
            if not replays.is_silent and (found := replays.verdicts(ask, reply.result())):
                verdicts[unit] += found
        return verdicts

    def _ask(self, now: float) -> int:
        """Whoever has waited longest goes first, and a device that did not answer goes last."""
        due = sorted(
            (c.is_silent, c.due_at, u) for u, c in self._replays.items() if c.due_at <= now
        )
        asked = 0
        for _, _, unit in due:
            replays = self._replays[unit]
            for ask in replays.asks(now):
                if self._credit <= 0:
                    return asked
                self._credit -= max(ask.to_seq - ask.from_seq + 1, _CHEAPEST_ASK)
                reply = self._fleet.courier.send(unit, replays.command(ask), _REPLY_TIMEOUT_S)
                self._awaited[reply] = unit, replays, ask
                replays.sent(ask, now)
                asked += 1
        return asked
