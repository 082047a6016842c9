"""How people reach a device: its console, its fleet's agent and the renewal of its certificate."""

import logging
from typing import TYPE_CHECKING

from edge.errors import PerchError
from edge.formats.commands import Handler
from edge.formats.records import Values
from edge.host import Host
from edge.settings import Settings
from edge.station.descriptions import describe_stations

if TYPE_CHECKING:
    from edge.console.service import Console
    from edge.provision.renewal import Renewal
    from edge.updates.agent import Agent

log = logging.getLogger(__name__)


class Management:
    """Imports each part only when it is turned on. Keeps the agent's commands in `signed`."""

    def __init__(self, host: Host, signed: dict[str, Handler]) -> None:
        self.console: Console | None = None
        self._host = host
        self._signed = signed
        self._console_problem: str | None = None
        self._agent: Agent | None = None
        self._renewal: Renewal | None = None
        self._followed: Settings | None = None

    def health(self) -> Values:
        agent, renewal = self._agent, self._renewal
        return {
            **({"console_problem": self._console_problem} if self._console_problem else {}),
            **(renewal.health() if renewal else {}),
            **({"fleet": agent.status()} if agent else {}),
        }

    def build_agent(self) -> "Agent":
        from edge.updates.agent import Agent

        self._agent = Agent(self._host)
        self._signed.update(self._agent.handlers)
        return self._agent

    def follow_settings(self) -> None:
        """Start, stop or restart each part, as the host's settings now ask."""
        settings, before = self._host.settings, self._followed
        self._followed = settings
        if settings.fleet is None:
            self._stop_agent()
        else:
            describe_stations(self._host.store, settings.stations)
            if before is None or before.fleet is None:
                (self._agent or self.build_agent()).start()
        if before is None or before.mqtt != settings.mqtt:
            self._restart_renewal(settings)
        if self.console and before and before.console != settings.console:
            self.console.stop()
            self.console = None
        self._console_problem = None
        if settings.console and not self.console:
            self._start_console()

    def stop(self) -> None:
        self._stop_agent()
        if self._renewal:
            self._renewal.stop()
        if self.console:
            self.console.stop()

    def _restart_renewal(self, settings: Settings) -> None:
        if self._renewal:
            self._renewal.stop()
        self._renewal = None
        if settings.mqtt and settings.mqtt.cert_file:
            from edge.provision.renewal import Renewal

            self._renewal = Renewal(settings.device.data_dir, settings.device.id)
            self._renewal.start()

    def _stop_agent(self) -> None:
        self._signed.clear()
        if self._agent:
            self._agent.stop()
        self._agent = None

    def _start_console(self) -> None:
        from edge.console.service import Console

        # A port that is taken, or a disk that takes no certificate, must not stop the measuring.
        try:
            console = Console(self._host)
            console.start()
        except (PerchError, OSError) as error:
            self._console_problem = str(error)
            log.error("the console is not served: %s", error)
        else:
            self.console = console
