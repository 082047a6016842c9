"""What the console and the fleet's agent may ask of the running device."""

from pathlib import Path
from typing import Protocol

from edge.cameras.feed import Feed
from edge.config.writer import Changes
from edge.formats.records import Values
from edge.settings import Settings
from edge.station.station import Station
from edge.store.store import Store
from edge.uplink.echo import Echo


class Host(Protocol):
    """Any thread may call it. Feeds and stations are replaced with their settings: keep none."""

    @property
    def config(self) -> Path:
        """device.yaml."""

    @property
    def settings(self) -> Settings:
        """Those that run."""

    @property
    def settings_text(self) -> bytes:
        """The YAML of `settings`."""

    @property
    def store(self) -> Store: ...

    def health(self) -> Values:
        """What `status` carries: stations, disk, `settings_problem`, the link and more."""

    def stalled_stations(self) -> list[str]: ...

    def round_trip(self) -> Echo:
        """A message to the broker and back, on the daemon's own connection. Raises PerchError."""

    def feed(self, camera: str) -> Feed:
        """Raises InputError."""

    def station(self, name: str) -> Station:
        """Raises InputError."""

    def obey(self, command: Values) -> Values:
        """Pass a command to the service or the station that it is for. Raises PerchError."""

    def change_settings(self, changes: Changes) -> None:
        """Check, apply and save. Raises PerchError, and then nothing has changed."""

    def replace_settings(self, content: bytes) -> None:
        """As `change_settings`, with a whole file."""

    def restart(self) -> None:
        """Return, and then stop cleanly, for the supervisor to start a new process."""
