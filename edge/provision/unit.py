"""Carries out a plan. Only what it names changes, so it is safe to run twice."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from edge.config.address import Address
from edge.config.console import ConsoleSettings
from edge.config.section import Keys
from edge.config.writer import edited
from edge.control import tell
from edge.errors import InputError, PerchError
from edge.files import write_atomically
from edge.formats.enrolment import Login
from edge.provision.console import ConsoleFiles
from edge.provision.identity import Identity
from edge.provision.joining import Carried, join
from edge.provision.owner import as_owner
from edge.provision.plan import Plan
from edge.settings import Settings
from edge.settings_file import SettingsFile
from edge.store.folder import make_folder

_RELOAD = {"command": "reload"}
_HEADING = b"# This unit's settings. The console edits this file, and keeps your comments.\n"


@dataclass(frozen=True)
class Outcome:
    """`password` is only one that was generated just now. `request` awaits its answer."""

    settings: Settings
    password: str | None
    fingerprint: str
    request: Path | None
    daemon: str


class Unit:
    def __init__(self, config: Path) -> None:
        """Raises InputError if the settings that are there cannot be read: they are never lost."""
        self._file = SettingsFile(config)
        self._content = self._file.read() if config.exists() else _HEADING
        self.settings = self._file.parse(self._content) if config.exists() else None

    @property
    def has_password(self) -> bool:
        return bool(self.settings and ConsoleFiles(self.settings.device.data_dir).has_password)

    def provision(self, login: Login, plan: Plan, password: str | None = None) -> Outcome:
        """Raises PerchError, with device.yaml as it was."""
        content = edited(self._content, self._changes(login, plan))
        data_dir = self._file.parse(content).device.data_dir.absolute()
        if not (plan.carry or login.device in plan.tokens):
            self._check_name(login, data_dir)
            if plan.mqtt and not ("url" in plan.mqtt or (self.settings and self.settings.mqtt)):
                raise InputError("mqtt: this unit has no broker; add 'url', 'tokens' or 'carry'")
        carried = Carried.read(plan, login.device)
        identity, console = Identity(data_dir, login.device), ConsoleFiles(data_dir)
        with as_owner(self._file.path, data_dir):
            make_folder(data_dir)
            request = identity.request(login) if plan.carry else None
            content = edited(content, join(identity, login, plan, carried))
            settings = self._file.parse(content)
            fingerprint = console.fingerprint(login.device)
        # Written even when the answer is here already: a unit renews by file with the same request.
        request_file = plan.carry / f"{login.device}.request" if plan.carry else None
        if request_file and request and not (carried.path and request_file.exists()):
            write_atomically(request_file, request.encode())
        with as_owner(self._file.path, data_dir):
            if content != self._content:
                self._file.write(content, keep_old=False)
            # Last, so that nothing can fail between making a password and showing it.
            is_needed = password is not None or not console.has_password
            generated = console.set_password(password) if is_needed else None
        awaited = None if carried.path or login.device in plan.tokens else request_file
        return Outcome(settings, generated, fingerprint, awaited, self._tell_daemon(data_dir))

    def _changes(self, login: Login, plan: Plan) -> dict[Keys, Any]:
        changes: dict[Keys, Any] = {}
        before = self.settings.device if self.settings else None
        for key, value in (("id", login.device), ("site", login.site), ("data_dir", plan.data_dir)):
            if value is not None and value != getattr(before, key, None):
                changes["device", key] = value
        console = self.settings and self.settings.console
        if not (console and "listen" in console.model_fields_set):
            changes["console", "listen"] = str(Address("0.0.0.0", ConsoleSettings().listen.port))
        for name, section in (("console", plan.console), ("fleet", plan.fleet)):
            changes |= {(name, key): value for key, value in section.items()}
        return changes

    def _tell_daemon(self, data_dir: Path) -> str:
        try:
            answer = tell(self.settings.device.data_dir if self.settings else data_dir, _RELOAD)
        except InputError as error:
            return f"runs on with its old settings: {error}"
        except (PerchError, OSError):
            return "is not running yet"
        return "is restarting" if answer.get("restarting") else "has taken the new settings"

    def _check_name(self, login: Login, data_dir: Path) -> None:
        """The broker would refuse every record of a unit that has left its certificate's name."""
        if self.settings and self.settings.mqtt:
            held = Identity(data_dir, self.settings.device.id).enrolment()
            if held and held.login != login:
                raise InputError(
                    f"this unit is enrolled as {held.login}; to become {login} it needs "
                    "a new token (--token), or a new request (--carry)"
                )
