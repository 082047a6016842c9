"""Numbers and writes the records of one commit, even on a full disk."""

import json
import logging
import sqlite3
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import astuple, replace

from edge import clock
from edge.formats.records import DEVICE_STATION, Event, Origin, Reading, Values, numbered, to_json
from edge.store.clock_steps import follow_clock
from edge.store.database import as_json, scalar, transaction
from edge.store.photos import Draft, Photos
from edge.store.room import Room
from edge.store.span import Span

log = logging.getLogger(__name__)


class Writer:
    """The caller holds the volume's lock. A volume in memory has no photos, and no room to make."""

    def __init__(
        self, database: sqlite3.Connection, photos: Photos | None, room: Room | None, origin: Origin
    ) -> None:
        self._database = database
        self._photos = photos
        self._room = room
        query = "SELECT last_seq, sent_seq, moment FROM store"
        self.last_seq, self._sent_seq, moment = database.execute(query).fetchone()
        self._moment = clock.Moment(*json.loads(moment)) if moment else None
        self._first_seq = 1
        self.origin = origin

    def span(self) -> Span:
        # A failing disk must not keep the status from going out.
        with suppress(sqlite3.Error):
            first_seq = scalar(self._database, "SELECT min(seq) FROM records")
            self._first_seq = first_seq or self.last_seq + 1
        return Span(self._first_seq, self._sent_seq, self.last_seq)

    def mark_sent(self, seq: int) -> None:
        self._sent_seq = seq
        try:
            self._database.execute("UPDATE store SET sent_seq = ?", (seq,))
        except sqlite3.Error as error:
            log.warning("Sent records may be sent again after a restart: %s", error)

    def write(
        self,
        entries: Sequence[Reading | Event],
        state: tuple[str, Values] | None,
        draft: Draft | None,
    ) -> list[Values]:
        """Returns the entries' records, followed by any events of the store's own."""
        now, steps = follow_clock(self._moment, [entry.moment for entry in entries])
        # Photos age by the clock as it was, until the commit below has shifted them.
        step_s = sum(step.values["step_s"] for step in steps)
        before = replace(now, unix_s=now.unix_s - step_s, synced=now.synced and not steps)
        if self._room:
            self._room.make(before, draft.size if draft else 0, self._sent_seq)

        def attempt(drop_to_seq: int) -> list[Values]:
            # One transaction: nothing is dropped unless the new records then fit.
            with transaction(self._database):
                dropped = self._drop(drop_to_seq, now)
                if self._photos:
                    for step in steps:
                        self._photos.shift(step.moment.boot, step.values["step_s"])
                records = self._insert(entries, steps + dropped, draft, now)
                if state:
                    row = (state[0], as_json(state[1]))
                    self._database.execute("REPLACE INTO states VALUES (?, ?)", row)
            self._moment = now
            self.last_seq += len(records)
            return records

        *gentler, harshest = _drops_to_try(self.span())
        for drop_to_seq in gentler:
            try:
                return attempt(drop_to_seq)
            except sqlite3.OperationalError as error:
                # Python 3.10 gives no error code.
                if "is full" not in str(error):
                    raise
            # The log may be what could not grow. After a checkpoint it starts over in its own room.
            with suppress(sqlite3.OperationalError):
                self._database.execute("PRAGMA wal_checkpoint")
        return attempt(harshest)

    def _drop(self, up_to_seq: int, now: clock.Moment) -> list[Event]:
        if up_to_seq:
            self._database.execute("DELETE FROM records WHERE seq <= ?", (up_to_seq,))
        if up_to_seq <= self._sent_seq:
            return []
        # The range covers earlier drops too, since their events may be dropped in turn.
        lost = {"from_seq": self._sent_seq + 1, "to_seq": up_to_seq}
        return [Event(DEVICE_STATION, now, "records_dropped", lost)]

    def _insert(
        self,
        entries: Sequence[Reading | Event],
        own: Sequence[Event],
        draft: Draft | None,
        now: clock.Moment,
    ) -> list[Values]:
        records = []
        for index, entry in enumerate([*entries, *own]):
            shown = index == 0 or (index < len(entries) and isinstance(entry, Event))
            seq = self.last_seq + index + 1
            record = numbered(entry, self.origin, seq, draft.path if draft and shown else None)
            row = (seq, entry.station, to_json(record))
            self._database.execute("INSERT INTO records VALUES (?, ?, ?)", row)
            if isinstance(entry, Reading):
                self._database.execute("REPLACE INTO latest VALUES (?, ?)", (entry.station, seq))
            records.append(record)
        if self._photos and draft:
            self._photos.enlist(draft)
        self._database.execute(
            "UPDATE store SET last_seq = last_seq + ?, site = ?, device = ?, moment = ?",
            (len(records), self.origin.site, self.origin.device, to_json(astuple(now))),
        )
        return records


def _drops_to_try(span: Span) -> list[int]:
    """Up to which seq to drop on a full disk: twice none, then sent records, last unsent ones."""
    ends = [min(span.first_seq + count - 1, span.last_seq) for count in (100, 1000)]
    sent = {min(end, span.sent_seq) for end in ends}
    return [0, 0, *sorted(end for end in {*sent, *ends} if end >= span.first_seq)]
