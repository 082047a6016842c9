"""One update's course, from its last part to the switch and, if need be, back. It has a thread."""

import logging
import time
from collections import Counter
from collections.abc import Sequence
from contextlib import closing, suppress
from dataclasses import dataclass
from threading import Event

from edge.errors import PerchError
from edge.formats.records import Values
from edge.formats.signatures import RefusedError
from edge.formats.updates import UNSWITCHED
from edge.host import Host
from edge.station.station import Station
from edge.updates.candidate import Candidate
from edge.updates.ledger import DisplacedError, Ledger, Switch, Update
from edge.updates.restoring import restore
from edge.updates.scoring import labelled_photos, score
from edge.updates.shelf import Shelf
from edge.updates.switches import by_keys, model_switch, settings_switch, undoing
from edge.updates.trial import BROKEN, PATIENCE_S, try_out

GUARD_HOURS = 24
_PROBATION_LOOKS = 5
_MOST_BROKEN = 3

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Resources:
    """What all updates of a device share."""

    host: Host
    ledger: Ledger
    shelf: Shelf
    stopping: Event


class Course:
    """Each step can be done again, so after a restart it goes on from the ledger's state."""

    def __init__(self, resources: Resources, update: Update) -> None:
        self._resources = resources
        self._host, self._ledger = resources.host, resources.ledger
        self._update = update
        self._watched: Sequence[str] = ()
        self._broken: Counter[str] = Counter()
        self._failure: str | None = None
        self._woken = Event()

    def run(self) -> None:
        self._host.store.subscribe(self._watch)
        try:
            with suppress(DisplacedError):
                self._follow()
            if not self._resources.stopping.is_set():
                self._resources.shelf.tidy()
        except (PerchError, OSError) as error:
            log.error("update of %s: %s; it goes on at the next start", self._update.slot, error)
        finally:
            self._host.store.unsubscribe(self._watch)

    def wake(self) -> None:
        """Let it notice that it is displaced."""
        self._woken.set()

    def _follow(self) -> None:
        try:
            if reason := self._now().reason:
                raise RefusedError(reason, str(self._now().error))
            if (switch := self._now().switch or self._prepare()) is None:
                return
            if self._now().state in UNSWITCHED:
                self._switch(switch)
            self._watched = switch.watched
            if self._now().state == "probation":
                self._prove(switch)
                self._ledger.move(self._now(), "installed")
                self._resources.shelf.tidy()
            self._guard()
        except DisplacedError:
            raise
        except RefusedError as why:
            self._give_up(why)
        except OSError as error:
            self._give_up(RefusedError("no_room", f"the disk failed: {error.strerror}"))
        except PerchError as error:
            self._give_up(RefusedError("unusable", str(error)))
        except Exception as error:
            log.exception("update of %s", self._update.slot)
            self._give_up(RefusedError("failed", repr(error)))

    def _now(self) -> Update:
        """Raises DisplacedError, also once the daemon stops: what fails then is not the update."""
        if self._resources.stopping.is_set():
            raise DisplacedError
        return self._ledger.current(self._update)

    def _prepare(self) -> Switch | None:
        release = self._update.release
        if release.restore:
            restore(self._host, release.restore, self._resources.shelf.read)
            self._ledger.move(self._update, "installed")
            return None
        if release.is_model:
            model = self._resources.shelf.model_path(self._update) if release.parts else None
            findings = self._examine() if model else {}
            switch = model_switch(self._host, self._update.slot, model)
        else:
            switch = settings_switch(self._host, release)
            findings = {"before": switch.before}
        self._ledger.note(self._now(), switch=switch, findings=findings)
        return switch

    def _examine(self) -> Values:
        update, shelf, forced = self._now(), self._resources.shelf, self._update.release.forced
        if update.state == "checking":
            shelf.assemble(update)
        station = self._station()
        with closing(Candidate(update.slot, station.settings, shelf.model_path(update))) as new:
            if update.state == "checking":
                folder = self._host.settings.device.data_dir / "stations" / update.slot
                old, photos = station.equipment.instrument, labelled_photos(folder)
                scores = score(new, old, photos, forced, self._now)
                update = self._ledger.move(update, "trial", findings={"model": new.name, **scores})
            return {**update.findings, **try_out(new, self._station, forced)}

    def _station(self) -> Station:
        return self._host.station(self._now().slot)

    def _switch(self, switch: Switch) -> None:
        update = self._now()
        if update.release.is_model:
            old = self._station().settings.model
            if old and old.exists() and old != self._resources.shelf.model_path(update):
                self._ledger.keep_previous(update.slot, old.absolute())
        self._host.change_settings(by_keys(switch.after))
        self._ledger.move(update, "probation")

    def _prove(self, switch: Switch) -> None:
        for name in switch.watched:
            self._prove_station(name, must_see=name in switch.seeing)
        changed = {key for key, value in switch.after.items() if value != switch.before[key]}
        if any(key.startswith("mqtt.") for key in changed):
            self._prove_broker()

    def _prove_station(self, name: str, must_see: bool) -> None:
        reasons = []
        for _ in range(_PROBATION_LOOKS):
            self._now()
            if seen := self._host.station(name).glimpse(PATIENCE_S):
                if seen.measurement.values:
                    return
                reasons.append(seen.measurement.reason)
        if len(reasons) >= _MOST_BROKEN and (must_see or set(reasons) <= set(BROKEN)):
            raise RefusedError("failed", f"since the switch, {name} says {reasons[-1]}")

    def _prove_broker(self) -> None:
        store, within_s = self._host.store, self._update.release.broker_within_s
        deadline, before = time.monotonic() + within_s, store.span()
        if before.sent_seq == before.last_seq:
            # The broker needs something to acknowledge.
            self._ledger.move(self._now(), "probation")
        while store.span().sent_seq == before.sent_seq:
            if time.monotonic() > deadline:
                raise RefusedError("lost_broker", f"the broker did not answer in {within_s:g} s")
            self._resources.stopping.wait(0.2)
            self._now()

    def _guard(self) -> None:
        while self._now().hours < GUARD_HOURS:
            if self._failure:
                raise RefusedError("failed", self._failure)
            if not self._woken.wait(3600):
                self._ledger.note(self._update, hours=self._now().hours + 1, crashes=0)
        self._ledger.note(self._update, switch=None)

    def _watch(self, records: Sequence[Values]) -> None:
        for record in records:
            if record["kind"] == "reading" and (name := record["station"]) in self._watched:
                self._broken[name] = self._broken[name] + 1 if record["reason"] in BROKEN else 0
                if self._broken[name] >= _MOST_BROKEN:
                    self._failure = f"{name} says {record['reason']} again and again"
                    self._woken.set()

    def _give_up(self, why: RefusedError) -> None:
        with self._ledger.lock:
            update = self._now()
            changes = undoing(update.switch, self._host.settings_text) if update.switch else {}
            if not changes and update.state == "installed":
                # Somebody has changed it again since, so the failure is not this update's.
                self._ledger.note(update, switch=None)
                return
            if not changes and update.state in UNSWITCHED:
                self._ledger.refuse(update, why)
                return
            self._ledger.note(update, reason=why.reason, error=str(why)[:500])
        try:
            self._host.change_settings(changes)
        except PerchError as error:
            # The slot must end, or no later update could mend it.
            stuck = f"{why}, and it is still in use: {error}"
            self._ledger.note(self._now(), reason="stuck", error=stuck[:500])
        self._ledger.move(update, "reverted", switch=None)
