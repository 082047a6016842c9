"""Wires the device's parts together."""

import time
from collections import ChainMap
from contextlib import ExitStack
from threading import Lock

from edge import __version__, clock
from edge.cameras.feed import Feed
from edge.cameras.snapshot import SNAPSHOT, leave_frames
from edge.config.section import unknown
from edge.control import Control
from edge.errors import InputError, PerchError
from edge.formats.records import DEVICE_STATION, Event, Values
from edge.settings import Settings
from edge.station.running_services import RunningServices
from edge.station.service import Device
from edge.station.station import Station
from edge.store.store import Store
from edge.uplink.commands import Handler
from edge.uplink.echo import Echo
from edge.uplink.uplink import Uplink
from edge.worker import stuck_threads

DRAIN_TIMEOUT_S = 10.0
STUCK_AFTER_S = 600.0

# With the uplink's own limit, this keeps a stop within two seconds.
_LAST_READING_S = 0.8


class Daemon:
    """With `cycles`, each station stops after that many readings."""

    def __init__(self, settings: Settings, cycles: int | None = None) -> None:
        """Opens the store and starts measuring. Raises PerchError."""
        device = settings.device
        self.store = Store(device.data_dir, device.id, device.site, settings.storage)
        self._settings = settings.model_copy(update={"mqtt": None})
        self._cycles = cycles
        self._applying = Lock()
        self._epoch_ns: int | None = None
        self._feeds: dict[str, Feed] = {}
        self._stations: dict[str, Station] = {}
        self._outdated: dict[str, Values | None] = {}
        self._services = RunningServices()
        self._uplink: Uplink | None = None
        # Commands that check a signature themselves, so that the broker may always give them.
        self._signed: dict[str, Handler] = {}
        self._control = Control(device.data_dir, self._obey_locally)
        try:
            self._begin(settings)
        except BaseException:
            self.stop()
            raise

    @property
    def settings(self) -> Settings:
        return self._settings

    def feed(self, camera: str) -> Feed:
        if camera not in (feeds := self._feeds):
            raise InputError(unknown("camera", camera, feeds))
        return feeds[camera]

    def station(self, name: str) -> Station:
        if name not in (stations := self._stations):
            raise InputError(unknown("station", name, stations))
        return stations[name]

    def health(self) -> Values:
        return {
            "version": __version__,
            "stations": {name: station.health() for name, station in self._stations.items()},
            "link": self._uplink and self._uplink.health(),
            **self.store.health(),
        }

    def stalled_stations(self) -> list[str]:
        """Those that are neither waiting for their timer nor within the time limits of a cycle."""
        return [name for name, station in self._stations.items() if station.pulse.has_stopped]

    def round_trip(self) -> Echo:
        if self._uplink is None:
            raise PerchError("no broker is set")
        return self._uplink.round_trip()

    def apply(self, settings: Settings) -> None:
        """Build what changed, then swap it in between readings.

        Raises PerchError, and goes on as before, if any of it cannot be built.
        """
        if settings.needs_restart_after(self._settings):
            raise InputError("a change to 'device' or 'storage' needs a restart")
        uplink = self._uplink_for(settings)
        feeds = {name: self._feed_for(name, settings) for name in settings.cameras}
        with self._applying:
            try:
                stations = {n: self._station_for(n, settings, feeds) for n in settings.stations}
                self._swap_services(settings, stations)
            except BaseException:
                _close_feeds(feeds, keep=self._feeds)
                raise
            self._settings = settings
            self._swap(feeds, stations, uplink)

    def obey(self, command: Values) -> Values:
        """Pass a command to the service or the station that it is for. Raises PerchError."""
        name = command.get("command")
        if service := self._services.obeying(name):
            return service.obey(command)
        able = {key: s for key, s in self._stations.items() if name in s.settings.commands}
        if not able:
            raise InputError(unknown("command", name, sorted(self._settings.commands)))
        if (station := able.get(str(command.get("station")))) is None:
            raise InputError(f"{name} needs a 'station', one of: {', '.join(able)}")
        return station.obey(command)

    def check_threads(self) -> None:
        """Raises PerchError once a call is stuck for good: only a new process frees its camera."""
        if stuck := stuck_threads(STUCK_AFTER_S):
            self.store.commit([Event(DEVICE_STATION, clock.now(), "stuck", {"threads": stuck})])
            raise PerchError(f"{', '.join(stuck)}: stuck for ten minutes; stopping for a restart")

    def finish(self) -> None:
        """Wait for the last cycle of each station, and then for the broker."""
        waited = None
        while waited is not self._stations:
            waited = self._stations
            for station in waited.values():
                station.wait()
            # They may have stopped because others are taking their place.
            with self._applying:
                pass
        if self._uplink is not None:
            self._uplink.drain(DRAIN_TIMEOUT_S)

    def stop(self) -> None:
        self._control.close()
        self._services.stop()
        self._swap({}, {}, None)
        self.store.close()

    def _begin(self, settings: Settings) -> None:
        self.apply(settings)

    def _obey_locally(self, command: Values) -> Values:
        """The broker can never ask for a snapshot of the whole frame."""
        if handler := self._signed.get(str(command.get("command"))):
            return handler(command)
        if command.get("command") != SNAPSHOT:
            return self.obey(command)
        camera, feeds = str(command.get("camera")), self._feeds
        if camera not in feeds:
            raise InputError(f"the daemon has no camera '{camera}'; SIGHUP makes it read its file")
        return leave_frames(feeds[camera], camera, self._settings.device.data_dir)

    def _uplink_for(self, settings: Settings) -> Uplink | None:
        if settings.mqtt == self._settings.mqtt:
            return self._uplink
        if settings.mqtt is None:
            return None
        settings.mqtt.check()
        accepted: dict[str, Handler] = dict.fromkeys(settings.mqtt.accept_commands, self.obey)
        handlers = ChainMap(self._signed, accepted)
        return Uplink(settings.mqtt, self.store, self.health, self._valid_for_s, handlers)

    def _feed_for(self, name: str, settings: Settings) -> Feed:
        running = self._feeds.get(name)
        wanted = settings.cameras[name]
        return running if running and running.settings == wanted else Feed(name, wanted)

    def _station_for(self, name: str, settings: Settings, feeds: dict[str, Feed]) -> Station:
        running = self._stations.get(name)
        wanted = settings.stations[name]
        feed = feeds[wanted.camera]
        if running and running.settings == wanted and running.feed is feed:
            return running
        try:
            station = Station(name, wanted, feed, self.store, settings.device.data_dir)
        except InputError as error:
            raise InputError(f"stations.{name}: {error}") from None
        if station.equipment.problem and running and running.equipment.instrument.loaded:
            raise InputError(f"stations.{name}: {station.equipment.problem}")
        return station

    def _leaving(self, stations: dict[str, Station]) -> list[Station]:
        return [old for name, old in self._stations.items() if stations.get(name) is not old]

    def _swap_services(self, settings: Settings, stations: dict[str, Station]) -> None:
        data_dir, store = settings.device.data_dir, self.store
        # An arm with the new settings must never act on a reading made with the old ones.
        with ExitStack() as waiting:
            for station in self._leaving(stations):
                waiting.enter_context(station.handing_over(_LAST_READING_S))
            outdated = {
                name: (self._outdated if self._stations.get(name) is new else store.latest()).get(
                    name
                )
                for name, new in stations.items()
            }
            device = Device(
                data_dir, store, settings.stations, self.health, settings.mqtt, outdated
            )
            self._services.apply(settings.services, device)
            self._outdated = outdated

    def _swap(
        self, feeds: dict[str, Feed], stations: dict[str, Station], uplink: Uplink | None
    ) -> None:
        leaving = self._leaving(stations)
        for station in leaving:
            station.stop()
        deadline = time.monotonic() + _LAST_READING_S
        for station in leaving:
            station.retire(max(0, deadline - time.monotonic()))
        _close_feeds(self._feeds, keep=feeds)

        now_ns = time.monotonic_ns()
        self._epoch_ns = self._epoch_ns or now_ns
        for name, station in stations.items():
            if self._stations.get(name) is not station:
                station.start(self._epoch_ns, now_ns, self._cycles)
        self._feeds, self._stations = feeds, stations

        if uplink is not self._uplink:
            if self._uplink is not None:
                self._uplink.stop()
            if uplink is not None:
                uplink.start()
            self._uplink = uplink
        elif uplink is not None:
            # Until its next status, a fleet shows the readings of stations that are gone.
            uplink.hurry_status()

    def _valid_for_s(self, name: str) -> float:
        return self._settings.stations[name].valid_for_s


def _close_feeds(feeds: dict[str, Feed], keep: dict[str, Feed]) -> None:
    for name, feed in feeds.items():
        if keep.get(name) is not feed:
            feed.close()
