"""Keeps the unit's certificate fresh. The key proves who asks, so one that ran out renews too."""

import logging
import random
from pathlib import Path
from threading import Event, Thread

from edge import clock
from edge.errors import PerchError
from edge.formats.enrolment import Enrolment, renewal_is_due
from edge.formats.records import Values
from edge.provision.calling import ask
from edge.provision.identity import Identity

_LOOK_EVERY_S = 3600.0
# A clock that is not synced cannot tell when the time has come, so the fleet is asked.
_ASK_EVERY_S = 86400.0
_FIRST_RETRY_S, _LAST_RETRY_S = 2.0, 900.0

log = logging.getLogger(__name__)


def renew(identity: Identity, held: Enrolment) -> Enrolment:
    """The fleet gives the same certificate again until a new one is due. Raises PerchError."""
    answer = ask(held.desk, held.authority, identity.request(held.login))
    if answer != held or not identity.certificate_file.exists():
        identity.take_enrolment(answer, held.login)
        log.info("the certificate is renewed, until %s", answer.issued.not_valid_after_utc.date())
    return answer


class Renewal:
    """Asks once at the start, so that a closed port shows on the first day and not a year later."""

    def __init__(self, data_dir: Path, device: str) -> None:
        self._identity = Identity(data_dir, device)
        self._stopping = Event()
        self._asked_s: float | None = None
        self._expires: str | None = None
        self._problem: str | None = None

    def start(self) -> None:
        if self._identity.enrolment_file.exists():
            Thread(target=self._run, name="renewal", daemon=True).start()

    def stop(self) -> None:
        self._stopping.set()

    def health(self) -> Values:
        if not (self._expires or self._problem):
            return {}
        return {"certificate": {"expires": self._expires, "problem": self._problem}}

    def _run(self) -> None:
        retry_s = _FIRST_RETRY_S
        while True:
            try:
                wait_s = self._look()
                self._problem, retry_s = None, _FIRST_RETRY_S
            except (PerchError, OSError) as error:
                if str(error) != self._problem:
                    log.warning("The certificate cannot be renewed: %s", error)
                self._problem = str(error)
                wait_s, retry_s = retry_s, min(2 * retry_s, _LAST_RETRY_S)
            if self._stopping.wait(wait_s * random.uniform(0.5, 1)):
                return

    def _look(self) -> float:
        """Gives the time until the next look."""
        if (held := self._identity.enrolment()) is None:
            self._expires = None
            return _LOOK_EVERY_S
        life_s = self._note(held)
        now = clock.now()
        if self._asked_s is None:
            is_due = True
        elif now.synced:
            is_due = renewal_is_due(held.issued, now.unix_s)
        else:
            is_due = now.uptime_s - self._asked_s >= min(_ASK_EVERY_S, life_s / 10)
        if is_due:
            life_s = self._note(renew(self._identity, held))
            self._asked_s = now.uptime_s
        return min(_LOOK_EVERY_S, life_s / 10)

    def _note(self, enrolment: Enrolment) -> float:
        """Gives the certificate's whole life."""
        issued = enrolment.issued
        self._expires = f"{issued.not_valid_after_utc:%Y-%m-%dT%H:%M:%SZ}"
        return (issued.not_valid_after_utc - issued.not_valid_before_utc).total_seconds()
