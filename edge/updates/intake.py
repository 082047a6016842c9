"""Takes offers and chunks, and starts each update's course once its parts are here."""

import base64
import time
from collections import deque
from threading import Thread
from typing import Any

from edge import clock
from edge.formats.records import DEVICE_STATION, Values
from edge.formats.signatures import Hex32, Message, RefusedError, parse
from edge.formats.updates import UNSWITCHED, Release
from edge.updates.admission import admit, is_new
from edge.updates.course import Course, Resources
from edge.updates.ledger import Update

# Anybody who reaches the topic can be refused, and must not be able to fill the store that way.
_MOST_REFUSALS_AN_HOUR = 30


class _Chunk(Message, extra="ignore"):
    sha256: Hex32
    offset: int
    data: str


class Intake:
    def __init__(self, resources: Resources) -> None:
        self.turned_away: dict[str, Any] | None = None
        self._resources = resources
        self._ledger, self._shelf = resources.ledger, resources.shelf
        self._courses: dict[str, Course] = {}
        self._refused_at: deque[float] = deque(maxlen=_MOST_REFUSALS_AN_HOUR)

    def resume(self) -> None:
        with self._ledger.lock:
            for update in self._ledger.updates.values():
                if update.switch or update.state in ("checking", "trial"):
                    self._start(update)
            self._start_complete()

    def offer(self, command: Values) -> Values:
        """Raises RefusedError."""
        settings, ledger, dry_run = (
            self._resources.host.settings,
            self._ledger,
            command.get("dry_run"),
        )
        root_key, release = settings.fleet.root_key if settings.fleet else None, None
        with ledger.lock:
            try:
                release = ledger.trust(command.get("release"), Release, root_key)
                grant = ledger.grant(root_key)
                assert grant
                slots = self._open_slots(
                    release, grant.epoch, admit(release, settings, clock.now())
                )
                under_way = [ledger.updates[slot] for slot, new in slots.items() if not new]
                need = {}
                if any(slots.values()) or any(u.state == "receiving" for u in under_way):
                    need = self._shelf.need(release)
                    self._shelf.check_room(release, need, len(slots))
            except RefusedError as why:
                if not dry_run and why.reason != "busy":
                    self._record_refusal(release, why)
                raise
            if not dry_run:
                for slot in filter(slots.get, slots):
                    self._begin(Update(slot=slot, release=release, epoch=grant.epoch))
                self._shelf.tidy()
                self._start_complete()
            progress = {s: u.progress.model_dump() for s, u in ledger.updates.items() if s in slots}
            return {"need": need, "updates": progress}

    def chunk(self, command: Values) -> Values:
        """Raises RefusedError."""
        chunk = parse(_Chunk, dict(command))
        try:
            data = base64.b64decode(chunk.data, validate=True)
        except ValueError:
            raise RefusedError("malformed", "chunk.data: is not base64") from None
        with self._ledger.lock:
            takers = [
                (update, part)
                for update in self._receiving()
                for part in update.release.parts
                if part.sha256 == chunk.sha256
            ]
            if not takers:
                raise RefusedError("not_offered", "no update waits for this part; offer it first")
            part = takers[0][1]
            try:
                held = self._shelf.add(part, chunk.offset, data)
            except RefusedError as why:
                for update in {update.slot: update for update, _ in takers}.values():
                    self._ledger.refuse(update, why)
                raise
            if held == part.length:
                self._start_complete()
            return {"held": held}

    def _open_slots(self, release: Release, epoch: int, slots: list[str]) -> dict[str, bool]:
        """Those that are not past it, and whether it is new to each."""
        open_, refusals = {}, []
        for slot in slots:
            try:
                open_[slot] = is_new(release, epoch, self._ledger.updates.get(slot))
            except RefusedError as why:
                if why.reason == "busy":
                    raise
                refusals.append(why)
        if not open_:
            raise refusals[0]
        return open_

    def _begin(self, update: Update) -> None:
        last = self._ledger.updates.get(update.slot)
        if last and last.state in UNSWITCHED:
            newer = f"version {update.release.version} took its place"
            self._ledger.refuse(last, RefusedError("superseded", newer))
        self._ledger.begin(update)
        if course := self._courses.pop(update.slot, None):
            course.wake()

    def _receiving(self) -> list[Update]:
        return [update for update in self._ledger.updates.values() if update.state == "receiving"]

    def _start_complete(self) -> None:
        for update in self._receiving():
            if not self._shelf.need(update.release):
                self._start(self._ledger.move(update, "checking"))

    def _start(self, update: Update) -> None:
        course = self._courses[update.slot] = Course(self._resources, update)
        Thread(target=course.run, name=f"update {update.slot}", daemon=True).start()

    def _record_refusal(self, release: Release | None, why: RefusedError) -> None:
        now, times = time.monotonic(), self._refused_at
        if len(times) == times.maxlen and now - times[0] < 3600:
            return
        times.append(now)
        named = {"version": release and release.version, "name": release and release.name}
        values = {**named, "state": "refused", "reason": why.reason, "error": str(why)[:500]}
        self.turned_away = values
        self._ledger.record(DEVICE_STATION, "update_refused", values)
