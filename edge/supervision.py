"""Tells systemd, where it runs the daemon, how that is doing, and logs to its journal."""

import faulthandler
import logging
import os
import sys
from collections.abc import Sequence

from edge import __version__

log = logging.getLogger(__name__)


class Supervision:
    def __init__(self) -> None:
        self._notify = None
        self._stalled: Sequence[str] | None = None
        if "NOTIFY_SOCKET" not in os.environ:
            return
        try:
            from systemd import daemon, journal
        except ImportError:
            log.error("systemd waits for word from Perch; install Perch with the extra 'systemd'")
            return
        self._notify = daemon.notify
        # The watchdog ends a process with SIGABRT, and this then shows where each thread stood.
        faulthandler.enable()
        if _stderr_is_the_journal():
            handler = journal.JournalHandler(SYSLOG_IDENTIFIER="perch", PERCH_VERSION=__version__)
            handler.addFilter(_name_the_station)
            logging.basicConfig(handlers=[handler], format="%(message)s", force=True)

    def ready(self) -> None:
        self._tell("READY=1")

    def report(self, stalled: Sequence[str]) -> None:
        """Feeds the watchdog, unless a station is stalled. Call it every second or so."""
        if stalled != self._stalled:
            self._stalled = stalled
            status = f"stalled: {', '.join(stalled)}" if stalled else "no station is stalled"
            self._tell(f"STATUS={status}")
            if stalled:
                log.error("%s; under systemd, the watchdog will restart Perch", status)
        if not stalled:
            self._tell("WATCHDOG=1")

    def stopping(self) -> None:
        self._tell("STOPPING=1")

    def _tell(self, state: str) -> None:
        if self._notify is None:
            return
        try:
            self._notify(state)
        except OSError as error:
            log.warning("systemd cannot be told %s (%s)", state, error.strerror)


def _stderr_is_the_journal() -> bool:
    # The variable alone may be inherited from a parent whose output went there.
    stderr = os.fstat(sys.stderr.fileno())
    return os.environ.get("JOURNAL_STREAM") == f"{stderr.st_dev}:{stderr.st_ino}"


def _name_the_station(record: logging.LogRecord) -> bool:
    if str(record.msg).startswith("station %s") and isinstance(record.args, tuple):
        record.PERCH_STATION = record.args[0]
    return True
