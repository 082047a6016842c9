"""The services that run, kept in step with their settings."""

import logging
import time
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from threading import Lock

from edge.errors import PerchError
from edge.formats.records import Values
from edge.mqtt.backoff import Backoff
from edge.station.service import Device, Service, ServiceError, ServiceSettings

log = logging.getLogger(__name__)


class RunningServices:
    """Any thread may call any method."""

    def __init__(self) -> None:
        # By section, why a service does not run.
        self.problems: dict[str, str] = {}
        self._sections: Mapping[str, ServiceSettings] = {}
        self._device: Device | None = None
        self._running: dict[str, Service] = {}
        # Commands and changes take turns, so that no command reaches a service that has stopped.
        self._turn = Lock()
        self._backoff = Backoff()
        self._retry_at = 0.0

    def obey(self, key: str, command: Values) -> Values:
        """The answer of that section's service. Raises PerchError."""
        with self._turn:
            if key not in self._running:
                raise PerchError(self.problems.get(key, f"{key}: does not run now; ask again"))
            return self._running[key].obey(command)

    def apply(
        self,
        sections: Mapping[str, ServiceSettings],
        device: Device,
        proven: Mapping[str, ServiceSettings] | None = None,
    ) -> None:
        """Raises PerchError, with the old services running, if a new one cannot start.

        One whose section is among the `proven`, or that is already down, is left for `retry`.
        """
        with self._turn:
            old_sections, old_device = self._sections, self._device
            excused = {key: old_sections[key] for key in self.problems} | dict(proven or {})
            may_fail = [key for key, section in sections.items() if section == excused.get(key)]
            try:
                self._change_to(sections, device, may_fail)
            except Exception:
                self._change_to(old_sections, old_device or device, old_sections)
                raise

    def retry(self) -> None:
        """Try those that are down, at growing intervals. Call it every second or so."""
        if not self.problems:
            self._backoff.reset()
        elif self._device and time.monotonic() >= self._retry_at:
            with self._turn:
                self._change_to(self._sections, self._device, self._sections)
            self._retry_at = time.monotonic() + self._backoff.next_s()

    def stop(self) -> None:
        with self._turn:
            if self._device:
                self._change_to({}, self._device, ())

    def _change_to(
        self, sections: Mapping[str, ServiceSettings], device: Device, may_fail: Collection[str]
    ) -> None:
        problems, built = {}, {}

        @contextmanager
        def noting_failure(key: str) -> Iterator[None]:
            try:
                with _explaining_failure(key):
                    yield
            except PerchError as error:
                if key not in may_fail:
                    raise
                problems[key] = str(error)
                if self.problems.get(key) != str(error):
                    log.error("%s; measuring goes on, and %s is tried again", error, key)

        kept = {
            key: service
            for key, service in self._running.items()
            if (self._sections[key], self._device) == (sections.get(key), device)
        }
        for key in sorted(sections.keys() - kept):
            with noting_failure(key):
                built[key] = sections[key].build(device)
        # A new service may need the port of the one that it replaces.
        for key, service in self._running.items():
            if key not in kept:
                service.stop()
        self._running, self._sections, self._device = kept, sections, device
        for key, service in built.items():
            with noting_failure(key):
                service.start()
                self._running[key] = service
        self.problems = problems


@contextmanager
def _explaining_failure(key: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise ServiceError(
            f"{key}: cannot start ({error}); check the disk, and that Perch may use its files"
        ) from None
