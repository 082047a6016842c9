"""Brings one target its update, once the fleet holds what that displaces."""

import logging
import time
from collections.abc import Callable
from threading import Event
from typing import Any

from edge import clock
from edge.errors import PerchError
from edge.fleet.backups.keeping import BackupFetcher
from edge.fleet.backups.pace import Pace, StoppedError
from edge.fleet.context import Fleet
from edge.fleet.database import writing
from edge.fleet.offering import ask_progress, asking
from edge.fleet.rollouts import standing
from edge.fleet.rollouts.difference import NeedlessError, model_change, model_in, settings_change
from edge.fleet.rollouts.ledger import Key, change_target, read_target
from edge.fleet.rollouts.library import Content, Library
from edge.fleet.rollouts.releases import address, sign_content
from edge.fleet.rollouts.standing import Changes
from edge.fleet.rollouts.tables import RUNNING, SENDING, SKIPPED, TRYING, WAITING
from edge.formats.bundles import deliver
from edge.formats.signatures import RefusedError
from edge.formats.updates import RETRY, SETTINGS, Progress

Outcome = Callable[[Any], Changes]

_CHECK_EVERY_S = 1.0

log = logging.getLogger(__name__)


class Sender:
    def __init__(self, fleet: Fleet, stopping: Event) -> None:
        self._fleet = fleet
        self._pace = Pace(stopping)
        self._fetcher = BackupFetcher(fleet, self._pace)
        self._library = Library(fleet.engine)

    def send(self, key: Key) -> Outcome:
        """How the target then stands, whatever the unit does."""
        try:
            self._deliver(key)
        except NeedlessError as needless:
            reason, error = needless.args
            return lambda _: {"state": SKIPPED, "reason": reason, "error": error}
        except StoppedError:
            return lambda _: {"state": WAITING}
        except RefusedError as refusal:
            rule, reason, error = standing.after_refusal, refusal.reason, str(refusal)
        except PerchError as failure:
            rule, reason, error = standing.after_setback, "unreached", str(failure)
        except Exception as fault:
            log.exception("rollout %s to %s", key.rollout, key.unit)
            rule, reason, error = standing.after_setback, "fault", repr(fault)
        else:
            return lambda _: {"state": TRYING, "reason": None, "error": None, "due_at": 0}
        return lambda target: rule(target, reason, error, clock.now().unix_s)

    def _deliver(self, key: Key) -> None:
        target = self._still_wanted(key)
        progress = ask_progress(self._fleet, key.unit, key.slot)
        if progress and progress.version == target.version and not _must_be_offered(progress):
            return
        content, before = self._change(key, Content(**target.content), progress)
        version = target.version or target.first_version
        if key.slot == SETTINGS and progress and progress.version > version:
            # Changes to different keys may arrive in any order.
            version = progress.version + 1
        model, contents = self._library.open(content)
        bundle = sign_content(
            self._fleet,
            content,
            model.parts if model else (),
            contents,
            address(key.unit, (key.slot,), content),
            version,
            forced=target.undoes is not None,
        )
        # From here on the unit may take it, so a rollback must find it.
        with writing(self._fleet.engine) as connection:
            _check_wanted(read_target(connection, key))
            change_target(
                connection, key, lambda _: {"before": before.stored(), "version": version}
            )
        checked = time.monotonic()
        for left in deliver(bundle, asking(self._fleet, key.unit)):
            self._pace.await_turn(left)
            if time.monotonic() > checked + _CHECK_EVERY_S:
                self._still_wanted(key)
                checked = time.monotonic()

    def _change(
        self, key: Key, wanted: Content, progress: Progress | None
    ) -> tuple[Content, Content]:
        on_trial = bool(progress and progress.state in ("checking", "trial"))
        if key.slot == SETTINGS and on_trial:
            raise RefusedError("busy", "it is taking other settings")
        try:
            _, backup = self._fetcher.back_up(key.unit)
        except RefusedError as refusal:
            if refusal.reason in ("no_key", "wrong_key"):
                raise
            raise PerchError(f"it cannot be backed up first: {refusal}") from None
        if key.slot == SETTINGS:
            return settings_change(wanted, backup)
        if has := model_in(backup, key.slot):
            self._library.add(has, f"found on {key.unit} {key.slot}")
        return model_change(wanted, has, on_trial)

    def _still_wanted(self, key: Key) -> Any:
        with self._fleet.engine.connect() as connection:
            return _check_wanted(read_target(connection, key))


def _check_wanted(target: Any) -> Any:
    if (target.state, target.rollout_state) != (SENDING, RUNNING):
        raise StoppedError("the rollout has stopped")
    return target


def _must_be_offered(progress: Progress) -> bool:
    refused_for_now = progress.state == "refused" and progress.reason in RETRY
    return progress.state == "receiving" or refused_for_now
