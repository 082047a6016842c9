"""The arm's thread: hears of readings, and keeps the sequence going."""

import logging
from collections import abc
from threading import Event, Lock, Thread

from edge import clock
from edge.arm.journal import Journal
from edge.arm.link import Link, LinkError
from edge.arm.plan import Pick, Refusal, plan
from edge.arm.sequence import Sequence
from edge.arm.settings import CLEAR_ARM, ArmSettings
from edge.errors import InputError, PerchError
from edge.formats.records import Values
from edge.store.store import Store

_HEARTBEAT_S = 2.0
_STOP_S = 0.25

log = logging.getLogger(__name__)


class ArmService:
    def __init__(self, settings: ArmSettings, store: Store) -> None:
        self._settings = settings
        self._store = store
        self._stopping = Event()
        self._news = Event()
        self._link = Link(settings, self._stopping)
        # Commands and the thread take turns at the journal.
        self._turn = Lock()
        self._newest: dict[str, Values] = {}
        self._online: bool | None = None
        self._refusal: Refusal | None = None

    def start(self) -> None:
        self._journal = Journal(self._store, self._settings.parts.station, self._stopping)
        self._sequence = Sequence(self._settings, self._journal, self._link)
        self._moved_s = clock.now().uptime_s
        self._store.subscribe(self._hear)
        self._thread = Thread(target=self._run, name="arm", daemon=True)
        self._thread.start()

    def stop(self) -> None:
        self._store.unsubscribe(self._hear)
        self._stopping.set()
        self._news.set()
        self._thread.join(_STOP_S)

    def obey(self, command: Values) -> Values:
        if command["command"] == CLEAR_ARM:
            self._clear()
        intent = self._journal.intent
        doing = intent.step.verb.lower() if intent.step else None
        return {"online": bool(self._online), "fault": intent.fault, "doing": doing}

    def _clear(self) -> None:
        with self._turn:
            if self._journal.intent.fault is None:
                raise InputError("the arm has no fault to clear")
            # Or it would start to move whenever the link came back.
            if not self._online:
                raise InputError(
                    f"{self._settings.port}: the arm does not answer; connect it first"
                )
            self._sequence.clear()
        self._news.set()

    def _hear(self, records: abc.Sequence[Values]) -> None:
        for record in records:
            if record["kind"] == "reading" and record["task"] == "sort":
                self._newest[record["station"]] = record
                self._news.set()

    def _run(self) -> None:
        problem = None
        while not self._stopping.is_set():
            try:
                self._work()
                problem = None
            except Exception as error:
                if str(error) != problem and not self._stopping.is_set():
                    trace = None if isinstance(error, PerchError) else error
                    log.error("arm: %s", error, exc_info=trace)
                problem = str(error)
                self._stopping.wait(self._settings.answer_timeout)
        self._link.close()

    def _work(self) -> None:
        if self._journal.intent.step is None:
            self._wait_for_a_part()
        try:
            arm = self._link.ask()
        except LinkError:
            with self._turn:
                self._note_link(online=False)
                if (step := self._journal.intent.step) and self._sequence.is_overdue(step):
                    self._sequence.fail("timeout")
            raise
        with self._turn:
            self._note_link(online=True)
            if self._journal.intent.idle and arm.fault:
                self._sequence.fail(arm.fault)
            elif arm.result != "busy" and (found := self._next_pick()):
                self._sequence.begin(*found, arm)
            step = self._journal.intent.step
        if step or arm.result == "busy":
            try:
                if step:
                    self._sequence.advance(step, arm)
            finally:
                self._moved_s = clock.now().uptime_s

    def _wait_for_a_part(self) -> None:
        """Or until it is time to see that the arm is still there."""
        until_s = clock.now().uptime_s + (_HEARTBEAT_S if self._online else 0)
        while self._news.wait(max(0, until_s - clock.now().uptime_s)):
            self._news.clear()
            with self._turn:
                if self._stopping.is_set() or self._journal.intent.step or self._next_pick():
                    return

    def _next_pick(self) -> tuple[Pick, Values] | None:
        settings = self._settings
        if not self._journal.intent.idle or not (reading := self._fresh(settings.parts.station)):
            return None
        trays = self._fresh(settings.trays.station) if settings.trays else None
        planned = plan(settings, reading, trays)
        if isinstance(planned, Refusal):
            if planned != self._refusal:
                values = {"reading": reading["seq"], "reason": planned.reason}
                self._journal.write(("pick_refused", values))
            self._refusal = planned
            return None
        self._refusal = None
        # Until the trays are seen, a part may lie in one already, or be one.
        if planned is None or (settings.trays and trays is None):
            return None
        return planned, reading

    def _fresh(self, station: str) -> Values | None:
        """A photo from before the arm came to rest can show the arm, or a part that it took."""
        settings, reading = self._settings, self._newest.get(station)
        earliest_s = max(self._moved_s + settings.settle, clock.now().uptime_s - settings.max_age)
        return reading if reading and reading["uptime_s"] >= earliest_s else None

    def _note_link(self, *, online: bool) -> None:
        if online != self._online:
            self._journal.write(("arm_online" if online else "arm_offline", {}))
            self._online = online
