"""One device's open gaps: when to ask for each, and what its answers mean."""

import math
from dataclasses import dataclass
from typing import NamedTuple

from pydantic import BaseModel, Field, StrictInt, ValidationError

from edge.fleet.collector import ranges
from edge.fleet.collector.gaps import MOST_IN_REPLAY, Gap, History
from edge.formats.records import Values

# Records overtake each other, between collectors and behind a status.
_GRACE_S = 1.5
_RETRY_S = 4.0
_LONGEST_RETRY_S = 300.0
_MOST_ASKS_AT_ONCE = 8
# After so many replays that brought only another run's records, the disk has no others.
_ANSWERS_AS_PROOF = 3


class Ask(NamedTuple):
    store: str
    from_seq: int
    to_seq: int
    gaps: list[Gap]


class _Reply(BaseModel):
    ok: bool = True
    gone: list[tuple[StrictInt, StrictInt]] = Field(default_factory=list)
    last_seq: StrictInt | None = None
    last_run: str | None = None


@dataclass
class _Tries:
    due_at: float
    asked: int = 0
    answered: int = 0


class Replays:
    """`now` is the monotonic clock."""

    def __init__(self) -> None:
        self.due_at = math.inf
        self.is_silent = False
        self._history = History()
        self._twins: set[str] = set()
        self._open: list[Gap] = []
        self._tries: dict[tuple[object, ...], _Tries] = {}
        self._last_asks: list[Ask] = []

    def update(self, history: History, twins: set[str], now: float) -> bool:
        """Returns whether there is anything to ask for."""
        # A twin's records can be had only while the twin has the connection.
        gaps = [gap for gap in history.gaps if gap.state != "lost" and gap.run not in twins]
        arriving = sum(gap.size for gap in gaps) < sum(gap.size for gap in self._open)
        self._history, self._twins, self._open = history, twins, gaps
        self._tries = {_key(g): self._tries.get(_key(g)) or self._first(g, now) for g in gaps}
        for tries in self._tries.values():
            if arriving and tries.asked:
                # A device works through its replays in turn.
                tries.due_at = max(tries.due_at, now + _RETRY_S)
        self._plan()
        return bool(gaps) and history.online is not False

    def asks(self, now: float) -> list[Ask]:
        """What to ask for now. Those that are sent must be passed to `sent`."""
        due = [gap for gap in self._open if self._tries[_key(gap)].due_at <= now]
        due.sort(key=lambda gap: (self._tries[_key(gap)].asked, gap.from_seq))
        if len(due) <= _MOST_ASKS_AT_ONCE:
            return [_ask([gap]) for gap in due]
        store, first = due[0].store, due[0].from_seq
        near = [g for g in due if g.store == store and 0 <= g.from_seq - first < MOST_IN_REPLAY]
        return [
            _ask([due[0]] if due[0].state == "doubt" else [g for g in near if g.state != "doubt"])
        ]

    def command(self, ask: Ask) -> Values:
        replay = {"store": ask.store, "from_seq": ask.from_seq, "to_seq": ask.to_seq}
        only = {"run": self._history.run} if self._twins else {}
        return {"command": "replay", **replay, **only}

    def sent(self, ask: Ask, now: float) -> None:
        self._last_asks = [*self._last_asks[1 - _MOST_ASKS_AT_ONCE :], ask]
        for gap in ask.gaps:
            tries = self._tries[_key(gap)]
            tries.due_at = now + min(_RETRY_S * 1.5 ** min(tries.asked, 20), _LONGEST_RETRY_S)
            tries.asked += 1
        self._plan()

    def verdicts(self, ask: Ask, answer: Values) -> list[Gap]:
        """The doubts that a reply settles, and the ranges that it shows to be lost."""
        try:
            reply = _Reply.model_validate(answer)
        except ValidationError:
            return []
        verdicts = []
        for gap in ask.gaps:
            if self._twins and gap.run and gap.run != self._history.run and gap.state != "doubt":
                # One twin may still hold what the other does not.
                continue
            lost = self._lost(gap, ask, reply)
            if gap.state != "doubt":
                verdicts += lost
            elif any(mark.to_seq == gap.to_seq for mark in lost):
                verdicts.append(gap)
        return verdicts

    def _lost(self, gap: Gap, ask: Ask, reply: _Reply) -> list[Gap]:
        gone = ranges.within([[gap.from_seq, gap.to_seq]], ranges.union(reply.gone))
        marks = [(first, last, "dropped") for first, last in gone if reply.ok]
        if reply.ok and reply.last_seq is not None and reply.last_seq < gap.to_seq:
            marks.append((max(gap.from_seq, reply.last_seq + 1), gap.to_seq, "overwritten"))
        asked = gap._replace(to_seq=min(gap.to_seq, ask.to_seq))
        if reply.ok and self._is_overwritten(asked, reply):
            marks.append((asked.from_seq, asked.to_seq, "overwritten"))
        if gone and not reply.ok and gap.store != self._history.store:
            marks.append((gap.from_seq, gap.to_seq, "other_store"))
        return [Gap(gap.store, gap.run, "lost", *mark) for mark in marks]

    def _is_overwritten(self, gap: Gap, reply: _Reply) -> bool:
        tries = self._tries.get(_key(gap))
        others = self._history.holders(gap.store, min(gap.to_seq, reply.last_seq or gap.to_seq))
        others.discard(gap.run)
        if tries is None or not gap.run or not others or reply.last_run not in (None, *others):
            return False
        tries.answered += 1
        return tries.answered >= _ANSWERS_AS_PROOF or (
            gap.state == "doubt" and bool(reply.last_run)
        )

    def _first(self, gap: Gap, now: float) -> _Tries:
        for ask in reversed(self._last_asks):
            if ask.store == gap.store and gap.state == "missing":
                if gap.from_seq == ask.to_seq + 1:
                    return _Tries(now)
                if ask.from_seq < gap.from_seq <= ask.to_seq:
                    return _Tries(now + _RETRY_S)
        return _Tries(now + _GRACE_S)

    def _plan(self) -> None:
        self.due_at = min((tries.due_at for tries in self._tries.values()), default=math.inf)


def _key(gap: Gap) -> tuple[object, ...]:
    # The end of a gap at the tail moves with every status.
    return gap.store, gap.run, gap.state, gap.to_seq if gap.state == "doubt" else gap.from_seq


def _ask(gaps: list[Gap]) -> Ask:
    first = gaps[0].from_seq
    last = min(max(gap.to_seq for gap in gaps), first + MOST_IN_REPLAY - 1)
    return Ask(gaps[0].store, first, last, gaps)
