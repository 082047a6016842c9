"""Follows the targets that have taken an update: by their statuses, and by asking them."""

import time
from concurrent.futures import Future
from contextlib import suppress
from functools import partial
from typing import Any

from sqlalchemy import Connection, bindparam, select

from edge import clock
from edge.errors import PerchError
from edge.fleet.collector.courier import NoAnswerError
from edge.fleet.context import Fleet
from edge.fleet.database import writing
from edge.fleet.offering import ANSWER_S, progress_in
from edge.fleet.reports import Report, ReportFeed
from edge.fleet.rollouts import standing
from edge.fleet.rollouts.ledger import Key, change_target
from edge.fleet.rollouts.standing import Changes
from edge.fleet.rollouts.tables import FAILED, SILENT, WAITING, WITH_THE_UNIT, targets
from edge.fleet.unit import Unit
from edge.formats.records import Values
from edge.formats.updates import PROGRESS

_QUESTIONS_A_STEP = 100
_MOST_OPEN_QUESTIONS = 1000
# One transaction holds up the collector for this many reports at most.
_REPORTS_AT_ONCE = 100

_IS_FOLLOWED = targets.c.state.in_(WITH_THE_UNIT) | (
    (targets.c.state == FAILED) & (targets.c.reason == SILENT)
)
_OF_UNIT = select(*targets.c[Key._fields], *targets.c["version", "state", "due_at"]).filter_by(
    site=bindparam("site"), device=bindparam("device")
)


class Follower:
    def __init__(self, fleet: Fleet) -> None:
        self._fleet = fleet
        self._feed = ReportFeed(fleet.engine)
        # Of each unit that is online, the version and state of each slot.
        self._online: dict[Unit, object] = {}
        self._questions: dict[Key, Future[Values] | None] = {}
        # Not stored: the time for which the service itself was away is no unit's silence.
        self._silent_since: dict[Key, float] = {}

    def step(self) -> None:
        self._read_statuses()
        self._take_answers()
        self._ask()

    def _read_statuses(self) -> None:
        changed = []
        for report in self._feed.take():
            updates = report.fleet.updates if report.fleet else {}
            gist = {slot: (p.version, p.state) for slot, p in updates.items()}
            known = self._online.pop(report.unit, None)
            if report.online:
                self._online[report.unit] = gist
            if report.fleet and gist != known:
                changed.append((report, known is None))
        for start in range(0, len(changed), _REPORTS_AT_ONCE):
            with writing(self._fleet.engine) as connection:
                for report, is_back in changed[start : start + _REPORTS_AT_ONCE]:
                    _apply_status(connection, report, is_back)

    def _ask(self) -> None:
        room = min(_QUESTIONS_A_STEP, _MOST_OPEN_QUESTIONS - len(self._questions))
        due = select(*targets.c["rollout", "site", "device", "slot"]).where(
            _IS_FOLLOWED, targets.c.due_at <= clock.now().unix_s
        )
        with self._fleet.engine.connect() as connection:
            found = connection.execute(
                due.order_by(targets.c.due_at).limit(room + len(self._questions))
            )
            keys = [key for key in map(Key.of, found) if key not in self._questions]
        for key in keys[:room]:
            self._questions[key] = None
            if key.unit in self._online:
                question = {"command": PROGRESS}
                # The courier closes as the service stops.
                with suppress(NoAnswerError):
                    self._questions[key] = self._fleet.courier.send(key.unit, question, ANSWER_S)

    def _take_answers(self) -> None:
        if ended := [key for key, reply in self._questions.items() if not reply or reply.done()]:
            with writing(self._fleet.engine) as connection:
                for key in ended:
                    reply = self._questions.pop(key)
                    change_target(connection, key, partial(self._after_question, reply))

    def _after_question(self, reply: Future[Values] | None, target: Any) -> Changes:
        key, now = Key.of(target), clock.now().unix_s
        since = self._silent_since.pop(key, time.monotonic())
        if target.state not in WITH_THE_UNIT and target.reason != SILENT:
            return {}
        with suppress(PerchError):
            if reply:
                progress = progress_in(reply.result(), key.slot)
                return standing.after_answer(target, progress, now, target.watch_s)
        self._silent_since[key] = since
        return standing.after_silence(target, time.monotonic() - since, now, target.watch_s)


def _apply_status(connection: Connection, report: Report, is_back: bool) -> None:
    assert report.fleet
    now = clock.now().unix_s
    for target in connection.execute(_OF_UNIT, report.unit._asdict()).all():
        key, progress = Key.of(target), report.fleet.updates.get(target.slot)
        if progress and progress.version == target.version:
            change_target(
                connection, key, partial(standing.after_status, progress=progress, now=now)
            )
        if is_back and target.state == WAITING and target.due_at > now:
            change_target(connection, key, lambda _: {"due_at": now})
