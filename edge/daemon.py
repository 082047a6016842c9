"""Wires the device's parts together."""

from collections import ChainMap
from threading import Lock

from edge import __version__, clock
from edge.cameras.feed import Feed
from edge.cameras.snapshot import SNAPSHOT, leave_frames
from edge.config.section import unknown
from edge.control import Control
from edge.errors import InputError, PerchError
from edge.formats.commands import Handler
from edge.formats.records import DEVICE_STATION, Event, Values
from edge.mqtt.settings import MqttSettings
from edge.settings import Settings
from edge.station.running_services import RunningServices
from edge.station.running_stations import RunningStations
from edge.station.service import Device
from edge.station.station import RetiredError, Station
from edge.store.store import Store
from edge.uplink.echo import Echo
from edge.uplink.uplink import Uplink
from edge.worker import stuck_threads

STUCK_AFTER_S = 600.0

_DRAIN_TIMEOUT_S = 10.0


class Daemon:
    """With `cycles`, each station stops after that many readings.

    The commands in `signed` check a signature themselves, so the broker may always give them.
    """

    def __init__(
        self,
        settings: Settings,
        cycles: int | None = None,
        signed: dict[str, Handler] | None = None,
    ) -> None:
        """Opens the store and starts measuring. Raises PerchError."""
        device = settings.device
        self.store = Store(device.data_dir, device.id, device.site, settings.storage)
        self.settings = settings.model_copy(update={"mqtt": None})
        self._applying = Lock()
        self._running = RunningStations(self.store, device.data_dir, cycles)
        self._services = RunningServices()
        self._uplink: Uplink | None = None
        self._signed = {} if signed is None else signed
        self._control = Control(device.data_dir, self._obey_locally)
        try:
            self._begin(settings)
        except BaseException:
            self.stop()
            raise

    def feed(self, camera: str) -> Feed:
        if camera not in (feeds := self._running.feeds):
            raise InputError(unknown("camera", camera, feeds))
        return feeds[camera]

    def station(self, name: str) -> Station:
        if name not in (stations := self._running.stations):
            raise InputError(unknown("station", name, stations))
        return stations[name]

    def health(self) -> Values:
        problems = self._services.problems
        return {
            "version": __version__,
            "stations": {name: one.health() for name, one in self._running.stations.items()},
            "link": self._uplink and self._uplink.health(),
            **({"service_problems": problems} if problems else {}),
            **self.store.health(),
        }

    def stalled_stations(self) -> list[str]:
        """Those that are neither waiting for their timer nor within the time limits of a cycle."""
        return [name for name, one in self._running.stations.items() if one.pulse.has_stopped]

    def round_trip(self) -> Echo:
        if self._uplink is None:
            raise PerchError("no broker is set")
        return self._uplink.round_trip()

    def apply(self, settings: Settings, *, proven: Settings | None = None) -> None:
        """Build what changed, then swap it in between readings.

        Raises PerchError, and goes on as before, if any of it cannot be built. But `proven` are
        settings that have run: if a service or the link fails with the same section as there, the
        fault is the machine's, and that part is tried later.
        """
        if settings.needs_restart_after(self.settings):
            raise InputError("a change to 'device' or 'storage' needs a restart")
        with self._applying:
            is_new_link = settings.mqtt != self.settings.mqtt
            if is_new_link and settings.mqtt and settings.mqtt != (proven and proven.mqtt):
                settings.mqtt.check()
            data_dir, stations = settings.device.data_dir, settings.stations
            # An arm with the new settings must never act on a reading made with the old ones.
            with self._running.changing_to(settings.cameras, stations) as outdated:
                device = Device(
                    data_dir, self.store, stations, self.health, settings.mqtt, outdated
                )
                self._services.apply(settings.services, device, proven.services if proven else None)
                self.settings = settings
            if is_new_link:
                self._replace_uplink(settings.mqtt)
            elif self._uplink:
                # Until its next status, a fleet shows the readings of stations that are gone.
                self._uplink.hurry_status()

    def obey(self, command: Values) -> Values:
        """Pass a command to the service or the station that it is for. Raises PerchError."""
        try:
            return self._pass_on(command)
        except RetiredError:
            self._wait_for_new_settings()
            return self._pass_on(command)

    def tend(self) -> None:
        """Call it every second or so. Raises PerchError when only a new process can help."""
        if stuck := stuck_threads(STUCK_AFTER_S):
            self.store.commit([Event(DEVICE_STATION, clock.now(), "stuck", {"threads": stuck})])
            raise PerchError(f"{', '.join(stuck)}: stuck for ten minutes; stopping for a restart")
        # The caller feeds the watchdog, and must not wait for a large model to load.
        if self._applying.acquire(blocking=False):
            try:
                self._services.retry()
            finally:
                self._applying.release()

    def finish(self) -> None:
        """Wait for the last cycle of each station, and then for the broker."""
        waited = None
        while waited is not self._running.stations:
            waited = self._running.stations
            for station in waited.values():
                station.wait()
            # They may have stopped because others are taking their place.
            self._wait_for_new_settings()
        if self._uplink:
            self._uplink.drain(_DRAIN_TIMEOUT_S)

    def stop(self) -> None:
        self._control.close()
        self._services.stop()
        self._running.stop()
        self._replace_uplink(None)
        self.store.close()

    def _begin(self, settings: Settings) -> None:
        self.apply(settings)

    def _wait_for_new_settings(self) -> None:
        with self._applying:
            pass

    def _pass_on(self, command: Values) -> Values:
        name, stations = command.get("command"), self._running.stations
        for key, section in self.settings.services.items():
            if name in section.COMMANDS:
                return self._services.obey(key, command)
        able = {key: one for key, one in stations.items() if name in one.settings.commands}
        if not able:
            raise InputError(unknown("command", name, sorted(self.settings.commands)))
        if (station := able.get(str(command.get("station")))) is None:
            raise InputError(f"{name} needs a 'station', one of: {', '.join(able)}")
        return station.obey(command)

    def _obey_locally(self, command: Values) -> Values:
        """The broker can never ask for a snapshot of the whole frame."""
        if handler := self._signed.get(str(command.get("command"))):
            return handler(command)
        if command.get("command") != SNAPSHOT:
            return self.obey(command)
        camera, feeds = str(command.get("camera")), self._running.feeds
        if camera not in feeds:
            raise InputError(f"the daemon has no camera '{camera}'; SIGHUP makes it read its file")
        return leave_frames(feeds[camera], camera, self.settings.device.data_dir)

    def _replace_uplink(self, mqtt: MqttSettings | None) -> None:
        if self._uplink:
            self._uplink.stop()
        if mqtt is None:
            self._uplink = None
            return
        accepted: dict[str, Handler] = dict.fromkeys(mqtt.accept_commands, self.obey)
        handlers = ChainMap(self._signed, accepted)
        self._uplink = Uplink(mqtt, self.store, self.health, self._valid_for_s, handlers)
        self._uplink.start()

    def _valid_for_s(self, name: str) -> float:
        return self.settings.stations[name].valid_for_s
