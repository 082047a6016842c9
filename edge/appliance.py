"""The daemon as it is installed: run from device.yaml, with its console and its fleet's agent."""

import logging
import os
import signal
from pathlib import Path
from threading import RLock, Timer
from typing import TYPE_CHECKING

from edge import clock
from edge.config.writer import Changes, edited
from edge.daemon import Daemon
from edge.diagnosis.status import status_of
from edge.errors import InputError, PerchError
from edge.formats.commands import Handler
from edge.formats.records import DEVICE_STATION, Event, Values
from edge.management import Management
from edge.settings import Settings
from edge.settings_file import SettingsFile
from edge.station.service import ServiceError

if TYPE_CHECKING:
    from edge.console.service import Console

# Long enough for the reply to go out.
_RESTART_AFTER_S = 1.0

log = logging.getLogger(__name__)


def start_appliance(config: Path, cycles: int | None = None) -> "Appliance":
    """Runs the last good settings if the file's own cannot run. Raises PerchError."""
    file, content = SettingsFile(config), None
    try:
        content = file.read()
        return Appliance(file, content, cycles)
    except (InputError, ServiceError) as error:
        last_good = file.read_last_good()
        if last_good is None or last_good == content:
            raise
        log.critical("%s\nRUNNING THE LAST GOOD SETTINGS INSTEAD; mend the file", error)
        return Appliance(file, last_good, cycles, problem=str(error))


class Appliance(Daemon):
    """An `edge.host.Host`. `problem` says why `content` is not the file's own."""

    def __init__(
        self, file: SettingsFile, content: bytes, cycles: int | None, problem: str | None = None
    ) -> None:
        self.config = file.path
        self.settings_text = content
        self._file = file
        self._problem = problem
        signed: dict[str, Handler] = {}
        self._management = Management(self, signed)
        self._changing = RLock()
        settings = file.parse(content)
        try:
            super().__init__(settings, cycles, signed)
        except InputError as error:
            raise InputError(f"{file.path}: {error}") from None

    @property
    def console(self) -> "Console | None":
        return self._management.console

    def health(self) -> Values:
        return {**super().health(), "settings_problem": self._problem, **self._management.health()}

    def reload(self) -> None:
        """Apply the file as it is now. Raises PerchError, and goes on as before."""
        with self._changing:
            try:
                content = self._file.read()
                self.apply(self._file.parse(content))
            except PerchError as error:
                self._problem = str(error)
                raise
            self._adopt(content)

    def change_settings(self, changes: Changes) -> None:
        with self._changing:
            self.replace_settings(edited(self._text_to_change(), changes))

    def replace_settings(self, content: bytes) -> None:
        with self._changing:
            before = self.settings
            self.apply(self._file.parse(content))
            try:
                self._file.write(content, keep_old=self._problem is not None)
            except PerchError:
                self.apply(before, proven=before)
                raise
            self._adopt(content)

    def restart(self) -> None:
        Timer(_RESTART_AFTER_S, os.kill, (os.getpid(), signal.SIGTERM)).start()

    def stop(self) -> None:
        self._management.stop()
        super().stop()

    def _begin(self, settings: Settings) -> None:
        if self._problem:
            values = {"problem": self._problem[:2000]}
            self.store.commit([Event(DEVICE_STATION, clock.now(), "settings_broken", values)])
        elif settings.fleet:
            from edge.updates.recovery import recover

            settings = recover(self.config, settings, self.store)
            self.settings_text = self._file.read()
        if settings.fleet:
            # Before the link is up, so that the first status and the first command find it.
            self._management.build_agent()
        with self._changing:
            self.apply(settings, proven=self._last_good(settings))
            self._file.keep_as_good(self.settings_text)
            self._management.follow_settings()

    def _last_good(self, running: Settings) -> Settings | None:
        if (content := self._file.read_last_good()) is None:
            return None
        try:
            return running if content == self.settings_text else self._file.parse(content)
        except InputError:
            return None

    def _obey_locally(self, command: Values) -> Values:
        match command.get("command"):
            case "status":
                console = self.console
                return {**status_of(self), "console": console and console.url}
            case "diagnose":
                from edge.diagnosis.doctor import examine, report

                return report(examine(self))
            case "reload":
                wanted = self._file.parse(self._file.read())
                restarting = wanted.needs_restart_after(self.settings)
                (self.restart if restarting else self.reload)()
                return {"restarting": restarting}
        return super()._obey_locally(command)

    def _text_to_change(self) -> bytes:
        """The file, with what was typed into it since it was applied, unless that is broken."""
        try:
            content = self._file.read()
            self._file.parse(content)
        except InputError as error:
            self._problem = str(error)
        return self.settings_text if self._problem else content

    def _adopt(self, content: bytes) -> None:
        self.settings_text, self._problem = content, None
        self._file.keep_as_good(content)
        self._management.follow_settings()
