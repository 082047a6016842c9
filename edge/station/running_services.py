"""The services that run, kept in step with their settings."""

from collections.abc import Mapping
from contextlib import ExitStack
from typing import NamedTuple

from edge.errors import PerchError
from edge.station.service import Device, Service, ServiceSettings


class _Running(NamedTuple):
    settings: ServiceSettings
    device: Device
    service: Service


class RunningServices:
    def __init__(self) -> None:
        self._running: dict[str, _Running] = {}

    def obeying(self, command: object) -> Service | None:
        able = (one.service for one in self._running.values() if command in one.settings.COMMANDS)
        return next(able, None)

    def apply(self, sections: Mapping[str, ServiceSettings], device: Device) -> None:
        """Raises PerchError, with the old services running, if a new one cannot start."""
        kept = {
            key: one
            for key, one in self._running.items()
            if (one.settings, one.device) == (sections.get(key), device)
        }
        replaced = {key: one for key, one in self._running.items() if key not in kept}
        wanted = {key: _build(sections[key], device) for key in sorted(sections.keys() - kept)}
        # A new service may need its predecessor's port, so a failure means starting that anew.
        for one in replaced.values():
            one.service.stop()
        self._running = kept
        try:
            self._start(wanted)
        except PerchError:
            self._start({key: _build(one.settings, one.device) for key, one in replaced.items()})
            raise

    def stop(self) -> None:
        for one in self._running.values():
            one.service.stop()
        self._running = {}

    def _start(self, built: dict[str, _Running]) -> None:
        with ExitStack() as started:
            for one in built.values():
                one.service.start()
                started.callback(one.service.stop)
            started.pop_all()
        self._running = self._running | built


def _build(settings: ServiceSettings, device: Device) -> _Running:
    return _Running(settings, device, settings.build(device))
