"""What must outlast a restart: the newest grant, and each slot's newest update."""

import logging
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from threading import RLock
from typing import Any, Literal

from pydantic import BaseModel, Field, ValidationError

from edge import clock
from edge.files import write_atomically
from edge.formats.records import DEVICE_STATION, Event, Values
from edge.formats.signatures import AnyStatement, Grant, RefusedError, verify
from edge.formats.updates import UNSWITCHED, Progress, Release, State
from edge.store.store import Store

log = logging.getLogger(__name__)


class DisplacedError(Exception):
    """Another update has taken the slot, or this one has ended."""


class Switch(BaseModel):
    """Values of device.yaml by dotted key. It is saved before it is made, so it can be undone."""

    before: dict[str, Any]
    after: dict[str, Any]
    # The stations that must go on measuring, and those of them that gave values before.
    watched: list[str]
    seeing: list[str]


class Update(BaseModel, frozen=True):
    ticket: str = Field(default_factory=lambda: secrets.token_hex(4))
    slot: str
    release: Release
    epoch: int
    state: State = "receiving"
    # Once they are set on an update that is switched to, it is on its way back.
    reason: str | None = None
    error: str | None = None
    findings: dict[str, Any] = Field(default_factory=dict)
    # None again once the update is past undoing.
    switch: Switch | None = None
    # Unclean ends of the daemon, in this state and this hour.
    crashes: float = 0
    hours: int = 0
    recorded: bool = True

    @property
    def is_switching(self) -> bool:
        return self.switch is not None and (self.state != "installed" or self.reason is not None)

    @property
    def progress(self) -> Progress:
        own = self.model_dump(include={"state", "reason", "error", "findings"})
        return Progress(version=self.release.version, name=self.release.name, **own)


class _Book(BaseModel):
    format: Literal[1] = 1
    root_key: str | None = None
    grant: Grant | None = None
    updates: dict[str, Update] = Field(default_factory=dict)
    # By station, the model file that the last switch replaced.
    previous: dict[str, Path] = Field(default_factory=dict)


class Ledger:
    """Any thread may call it. A change that cannot be saved raises OSError, and is not made."""

    def __init__(self, data_dir: Path, store: Store) -> None:
        self.folder = data_dir.absolute() / "updates"
        self.lock = RLock()
        self._path = self.folder / "ledger.json"
        self._store = store
        self._book = _Book()
        try:
            self._book = _Book.model_validate_json(self._path.read_bytes())
        except FileNotFoundError:
            pass
        except (OSError, ValidationError):
            log.error("%s: is damaged; the version floors start anew", self._path)

    @property
    def updates(self) -> dict[str, Update]:
        return self._book.updates

    @property
    def previous(self) -> dict[str, Path]:
        return self._book.previous

    def grant(self, root_key: str | None) -> Grant | None:
        return self._book.grant if self._book.root_key == root_key else None

    def trust(self, given: Any, kind: type[AnyStatement], root_key: str | None) -> AnyStatement:
        """Verify a signed message, and retire the keys before its own. Raises RefusedError."""
        with self.lock:
            known = self.grant(root_key)
            statement, grant = verify(given, kind, root_key, known)
            if grant == known:
                return statement
            with self._editing() as book:
                book.root_key, book.grant = root_key, grant
                # Epoch 0 is no key's, so no floor holds.
                book.updates = {
                    slot: update.model_copy(update={"epoch": 0})
                    for slot, update in book.updates.items()
                }
            for update in self.updates.values():
                if update.state in UNSWITCHED and update.switch is None:
                    self.refuse(update, RefusedError("retired_key", "its key was retired"))
            if known or grant.epoch > 1:
                self.record(DEVICE_STATION, "key_rotated", {"epoch": grant.epoch})
            return statement

    def begin(self, update: Update) -> None:
        with self._editing() as book:
            book.updates[update.slot] = update

    def current(self, update: Update) -> Update:
        """The same update as it stands now. Raises DisplacedError."""
        now = self.updates[update.slot]
        if now.ticket != update.ticket or now.state in ("refused", "reverted"):
            raise DisplacedError
        return now

    def note(self, update: Update, **changes: Any) -> Update:
        """Raises DisplacedError."""
        with self._editing() as book:
            noted = book.updates[update.slot] = self.current(update).model_copy(update=changes)
        return noted

    def move(self, update: Update, state: State, **changes: Any) -> Update:
        """Note a new state, and record its event. Raises DisplacedError."""
        with self.lock:
            quiet = state == "checking"
            self.note(update, state=state, crashes=0, recorded=quiet, **changes)
            self.record_news()
            return self.updates[update.slot]

    def refuse(self, update: Update, why: RefusedError) -> None:
        self.move(update, "refused", reason=why.reason, error=str(why)[:500], switch=None)

    def keep_previous(self, station: str, model: Path) -> None:
        with self._editing() as book:
            book.previous[station] = model

    def record_news(self) -> None:
        """A kill between the two steps repeats an event, and never loses one."""
        with self.lock:
            for slot, update in self.updates.items():
                if not update.recorded:
                    self.record(slot, f"update_{update.state}", update.progress.model_dump())
                    self.begin(update.model_copy(update={"recorded": True}))

    def record(self, station: str, event: str, values: Values) -> None:
        log.info("%s: %s", station, " ".join(filter(None, (event, values.get("error")))))
        self._store.commit([Event(station, clock.now(), event, values)])

    @contextmanager
    def _editing(self) -> Iterator[_Book]:
        with self.lock:
            copies = {"updates": dict(self.updates), "previous": dict(self.previous)}
            book = self._book.model_copy(update=copies)
            yield book
            self.folder.mkdir(exist_ok=True)
            write_atomically(self._path, book.model_dump_json().encode())
            self._book = book
