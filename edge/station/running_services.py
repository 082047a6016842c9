"""The services that run, kept in step with their settings."""

import logging
import time
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager

from edge.errors import PerchError
from edge.mqtt.backoff import Backoff
from edge.station.service import Device, Service, ServiceSettings

log = logging.getLogger(__name__)


class RunningServices:
    """One thread at a time changes it."""

    def __init__(self) -> None:
        # By section, why a service does not run.
        self.problems: dict[str, str] = {}
        self._sections: Mapping[str, ServiceSettings] = {}
        self._device: Device | None = None
        self._running: dict[str, Service] = {}
        self._backoff = Backoff()
        self._retry_at = 0.0

    def obeying(self, command: object) -> Service | None:
        """Raises PerchError if the command's service does not run."""
        for key, section in self._sections.items():
            if command in section.COMMANDS:
                if key not in self._running:
                    raise PerchError(self.problems.get(key, f"{key}: is starting; ask again"))
                return self._running[key]
        return None

    def apply(
        self, sections: Mapping[str, ServiceSettings], device: Device, *, may_fail: bool = False
    ) -> None:
        """Raises PerchError, with the old services running, if a new one cannot start.

        With `may_fail`, and where a service is already down, it is left for `retry` instead.
        """
        old_sections, old_device = self._sections, self._device
        down = [key for key in self.problems if sections.get(key) == old_sections[key]]
        try:
            self._change_to(sections, device, sections if may_fail else down)
        except PerchError:
            self._change_to(old_sections, old_device or device, old_sections)
            raise

    def retry(self) -> None:
        """Try those that are down, at growing intervals. Call it every second or so."""
        if not self.problems:
            self._backoff.reset()
        elif self._device and time.monotonic() >= self._retry_at:
            self._change_to(self._sections, self._device, self._sections)
            self._retry_at = time.monotonic() + self._backoff.next_s()

    def stop(self) -> None:
        if self._device:
            self._change_to({}, self._device, ())

    def _change_to(
        self, sections: Mapping[str, ServiceSettings], device: Device, may_fail: Collection[str]
    ) -> None:
        problems, built = {}, {}

        @contextmanager
        def noting_failure(key: str) -> Iterator[None]:
            try:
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
                self._running = self._running | {key: service}
        self.problems = problems
