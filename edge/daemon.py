"""Wires the device's parts together."""

import time
from threading import Semaphore

from edge.cameras.feed import Feed
from edge.errors import InputError
from edge.formats.records import Values
from edge.settings import Settings
from edge.station.station import Station
from edge.store.store import Store
from edge.uplink.uplink import Uplink

DRAIN_TIMEOUT_S = 10.0

# With the uplink's own limit, this keeps a stop within two seconds.
_LAST_READING_S = 0.8
# One late reading does not make the last one stale.
_VALID_FOR_PERIODS = 2.5


class Daemon:
    """With `cycles`, each station stops after that many readings."""

    def __init__(self, settings: Settings, cycles: int | None = None) -> None:
        """Opens the store and starts measuring. Raises PerchError."""
        device = settings.device
        self.store = Store(device.data_dir, device.id, device.site, settings.storage)
        self._settings = settings.model_copy(update={"mqtt": None})
        self._cycles = cycles
        self._stations_done = Semaphore(0)
        self._epoch_ns: int | None = None
        self._feeds: dict[str, Feed] = {}
        self._stations: dict[str, Station] = {}
        self._uplink: Uplink | None = None
        try:
            self.apply(settings)
        except BaseException:
            self.store.close()
            raise

    def apply(self, settings: Settings) -> None:
        """Build what changed, then swap it in between readings.

        Raises PerchError, and goes on as before, if any of it cannot be built.
        """
        if (settings.device, settings.storage) != (self._settings.device, self._settings.storage):
            raise InputError("a change to 'device' or 'storage' needs a restart")
        uplink = self._uplink_for(settings)
        feeds = {name: self._feed_for(name, settings) for name in settings.cameras}
        try:
            stations = {
                name: self._station_for(name, settings, feeds) for name in settings.stations
            }
        except BaseException:
            _close_feeds(feeds, keep=self._feeds)
            raise
        self._settings = settings
        self._swap(feeds, stations, uplink)

    def finish(self) -> None:
        """Wait for the last cycle of each station, and then for the broker."""
        for _ in self._stations:
            self._stations_done.acquire()
        if self._uplink is not None:
            self._uplink.drain(DRAIN_TIMEOUT_S)

    def stop(self) -> None:
        self._swap({}, {}, None)
        self.store.close()

    def _uplink_for(self, settings: Settings) -> Uplink | None:
        if settings.mqtt == self._settings.mqtt:
            return self._uplink
        if settings.mqtt is None:
            return None
        settings.mqtt.check()
        return Uplink(settings.mqtt, self.store, self._health, self._valid_for_s, handlers={})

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
            return Station(name, wanted, feed, self.store)
        except InputError as error:
            raise InputError(f"stations.{name}: {error}") from None

    def _swap(
        self, feeds: dict[str, Feed], stations: dict[str, Station], uplink: Uplink | None
    ) -> None:
        leaving = [old for name, old in self._stations.items() if stations.get(name) is not old]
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
                station.start(self._epoch_ns, now_ns, self._cycles, self._stations_done.release)
        self._feeds, self._stations = feeds, stations

        if uplink is not self._uplink:
            if self._uplink is not None:
                self._uplink.stop()
            if uplink is not None:
                uplink.start()
            self._uplink = uplink

    def _health(self) -> Values:
        return {"stations": {name: station.health() for name, station in self._stations.items()}}

    def _valid_for_s(self, name: str) -> float:
        # `latest` goes out at most once a second.
        return _VALID_FOR_PERIODS * max(self._settings.stations[name].every, 1.0)


def _close_feeds(feeds: dict[str, Feed], keep: dict[str, Feed]) -> None:
    for name, feed in feeds.items():
        if keep.get(name) is not feed:
            feed.close()
