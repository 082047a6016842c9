"""The fleet demo from start to end: open the dashboard, let a few units measure, count."""

import json
from contextlib import ExitStack, closing
from pathlib import Path
from threading import Event

from sqlalchemy import select

from edge.config.address import LOOPBACK, Address
from edge.demo.broker import Broker
from edge.demo.counts import FleetCount
from edge.demo.fleet_units import SimulatedUnit, set_up
from edge.demo.tour import PATIENCE_S, Tour, free_port, logging_to
from edge.demo.views import View
from edge.fleet.context import Fleet
from edge.fleet.home import SETTINGS_FILE, Home
from edge.fleet.identity.founding import found
from edge.fleet.keys import root_key
from edge.fleet.service import ServiceSettings, serving
from edge.fleet.tables import records
from edge.fleet.users import add_user
from edge.store.reader import read_records
from edge.web.passwords import new_password

_USER = "demo"


class FleetTour(Tour):
    def __init__(self, view: View, seconds: float, lingers: bool) -> None:
        super().__init__(view, seconds, lingers)
        self._units: list[SimulatedUnit] = []

    def run(self, folder: Path) -> FleetCount:
        with ExitStack() as stack:
            stack.enter_context(logging_to(folder / "perch.log"))
            self._view.note("Making the fleet's keys, and teaching its units from simulated photos")
            broker = stack.enter_context(closing(Broker()))
            home = _make_home(folder, broker.url)
            configs = set_up(folder, broker.url, root_key(home.keys))
            broker.start()
            visited, listen = Event(), Address(LOOPBACK, 0)
            settings = ServiceSettings(home.mqtt, home.db, listen, home=home, on_visit=visited.set)
            fleet, url = stack.enter_context(serving(settings))
            add_user(fleet.engine, _USER, password := new_password())
            stack.callback(self._stop_units)
            for config in configs:
                self._units.append(SimulatedUnit(config))
            self._measuring = True
            self._view.invite("dashboard", url, password, _USER)
            self._view.note(f"{len(configs)} units are measuring; the one in the yard cannot see")
            self._view.note(f"For commands such as 'perch fleet push', add --home {home.folder}")
            self._pause(self._seconds)
            self._linger("dashboard", visited.is_set())
            self._measuring = False
            return self._count(fleet)

    def _count(self, fleet: Fleet) -> FleetCount:
        self._view.note("The stations stop; counting what the fleet holds against each store")
        stored: set[str] = set()
        for unit in self._units:
            unit.apply(unit.settings.model_copy(update={"stations": {}}))
            unit.finish()
            stored.update(read_records(unit.settings.device.data_dir))
        self._watch(PATIENCE_S, until=lambda: stored <= _held(fleet))
        missing = [json.loads(text) for text in stored - _held(fleet)]
        names = sorted(f"{record['device']} #{record['seq']}" for record in missing)
        return FleetCount(len(self._units), len(stored), len(stored) - len(names), names)

    def _show(self) -> None:
        """The dashboard is the view. This only does for a unit what systemd would."""
        for number, unit in enumerate(self._units):
            if unit.wants_restart and self._measuring:
                unit.stop()
                self._units[number] = SimulatedUnit(unit.config)

    def _stop_units(self) -> None:
        for unit in self._units:
            unit.stop()


def _make_home(folder: Path, broker_url: str) -> Home:
    given = {"host": LOOPBACK, "enrolment_port": free_port()}
    home = found(folder / "fleet", folder / "root.key", given)
    with (home.folder / SETTINGS_FILE).open("a") as settings:
        settings.write(f"mqtt: {{url: '{broker_url}', protocol: 3.1.1, max_rate: 0}}\n")
    return Home(home.folder)


def _held(fleet: Fleet) -> set[str]:
    with fleet.engine.connect() as connection:
        return set(connection.scalars(select(records.c.body)))
