"""What the arm is meant to be doing. It is on disk before the arm hears of it."""

import threading
from dataclasses import asdict, dataclass, replace
from typing import Any

from edge import clock
from edge.arm.plan import Pick
from edge.errors import PerchError
from edge.formats.records import Event, Values
from edge.store.store import Store

# No station's name has a colon.
_KEY = ":arm"
_VERSION = 1
# A stopped service's last commit can outlast its stop, and the next one must read what it wrote.
_HANDOVER = threading.Lock()


@dataclass(frozen=True)
class Step:
    """One command, of a pick or of the way home after a fault."""

    verb: str
    id: str
    # The device's boot and uptime when the part was seen, or the fault cleared.
    boot: str
    since_s: float
    # The controller that is to run it; None for a CLEAR, until one answers.
    arm_boot: str | None = None
    # None once the pick's outcome is recorded.
    pick: Pick | None = None

    def age_s(self) -> float:
        now = clock.now()
        return now.uptime_s - self.since_s if now.boot == self.boot else float("inf")


@dataclass(frozen=True)
class Intent:
    step: Step | None = None
    fault: str | None = None
    # Picks in a row that gripped nothing.
    misses: int = 0

    @property
    def idle(self) -> bool:
        return self.step is None and self.fault is None


class Journal:
    def __init__(self, store: Store, station: str, stopping: threading.Event) -> None:
        self._stopping = stopping
        self._store = store
        self._station = station
        with _HANDOVER:
            self.intent = _parse(store.state(_KEY))

    def write(self, *events: tuple[str, Values], **changes: Any) -> None:
        """Commit the events and the changed intent together. Raises PerchError."""
        intent, now = replace(self.intent, **changes), clock.now()
        entries = [Event(self._station, now, name, values) for name, values in events]
        with _HANDOVER:
            if self._stopping.is_set():
                raise PerchError("the journal belongs to the next service")
            self._store.commit(entries, state=(_KEY, {"version": _VERSION, **asdict(intent)}))
        self.intent = intent


def _parse(state: Values) -> Intent:
    if not state:
        return Intent()
    if state["version"] > _VERSION:
        raise PerchError("the arm's state was written by a newer Perch; install that release again")
    if step := state["step"]:
        step = Step(**{**step, "pick": step["pick"] and Pick(**step["pick"])})
    return Intent(step, state["fault"], state["misses"])
