"""The cameras and stations that run, kept in step with their settings."""

import time
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path

from edge.cameras.feed import Feed
from edge.cameras.protocol import CameraSettings
from edge.errors import InputError
from edge.formats.records import Values
from edge.station.settings import StationSettings
from edge.station.station import Station
from edge.store.store import Store

# With the uplink's own limit, this keeps a stop within two seconds.
_LAST_READING_S = 0.8


class RunningStations:
    """One thread at a time changes it. `feeds` and `stations` are replaced, never edited."""

    def __init__(self, store: Store, data_dir: Path, cycles: int | None) -> None:
        self.feeds: dict[str, Feed] = {}
        self.stations: dict[str, Station] = {}
        self._store = store
        self._data_dir = data_dir
        self._cycles = cycles
        self._epoch_ns: int | None = None
        self._outdated: dict[str, Values | None] = {}

    @contextmanager
    def changing_to(
        self, cameras: Mapping[str, CameraSettings], settings: Mapping[str, StationSettings]
    ) -> Iterator[dict[str, Values | None]]:
        """Build what changed, and swap it in after the block. If either raises, nothing changes.

        No station that is leaving commits during the block or after it. The block is given each
        station's last reading from before its present settings.
        """
        feeds = {name: self._feed_for(name, camera) for name, camera in cameras.items()}
        try:
            stations = {n: self._station_for(n, s, feeds[s.camera]) for n, s in settings.items()}
            with ExitStack() as paused:
                for station in self._leaving(stations):
                    paused.enter_context(station.handing_over(_LAST_READING_S))
                latest = self._store.latest()
                outdated = {
                    name: self._outdated[name] if self._runs(station) else latest.get(name)
                    for name, station in stations.items()
                }
                yield outdated
        except BaseException:
            _close(feeds, keep=self.feeds)
            raise
        self._outdated = outdated
        self._swap(feeds, stations)

    def stop(self) -> None:
        self._swap({}, {})

    def _feed_for(self, name: str, wanted: CameraSettings) -> Feed:
        running = self.feeds.get(name)
        return running if running and running.settings == wanted else Feed(name, wanted)

    def _station_for(self, name: str, wanted: StationSettings, feed: Feed) -> Station:
        running = self.stations.get(name)
        if running and running.settings == wanted and running.feed is feed:
            return running
        try:
            station = Station(name, wanted, feed, self._store, self._data_dir)
        except InputError as error:
            raise InputError(f"stations.{name}: {error}") from None
        if station.equipment.problem and running and running.equipment.instrument.loaded:
            raise InputError(f"stations.{name}: {station.equipment.problem}")
        return station

    def _runs(self, station: Station) -> bool:
        return self.stations.get(station.name) is station

    def _leaving(self, stations: dict[str, Station]) -> list[Station]:
        return [old for name, old in self.stations.items() if stations.get(name) is not old]

    def _swap(self, feeds: dict[str, Feed], stations: dict[str, Station]) -> None:
        leaving = self._leaving(stations)
        for station in leaving:
            station.stop()
        deadline = time.monotonic() + _LAST_READING_S
        for station in leaving:
            station.retire(max(0, deadline - time.monotonic()))
        _close(self.feeds, keep=feeds)

        now_ns = time.monotonic_ns()
        self._epoch_ns = self._epoch_ns or now_ns
        for station in stations.values():
            if not self._runs(station):
                station.start(self._epoch_ns, now_ns, self._cycles)
        self.feeds, self.stations = feeds, stations


def _close(feeds: dict[str, Feed], keep: dict[str, Feed]) -> None:
    for name, feed in feeds.items():
        if keep.get(name) is not feed:
            feed.close()
