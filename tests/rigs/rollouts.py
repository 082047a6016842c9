"""A fleet with its keys, its service, and real daemons that each have the fill station `bin`."""

import shutil
from contextlib import ExitStack, contextmanager

import pytest
from click.testing import CliRunner

from edge.appliance import start_appliance
from edge.cli import main
from edge.config.writer import edited
from edge.fleet.reports import read_reports
from edge.fleet.rollouts import views
from edge.fleet.rollouts.control import Caution, start
from edge.fleet.rollouts.planning import plan_model
from edge.fleet.rollouts.selection import Selection
from tests.rigs.broker import wait_until
from tests.rigs.device import running_daemon
from tests.rigs.enrolled import EnrolledFleet
from tests.rigs.fleet import TOKEN, running_fleet

DEADLINE_S = 180


def wait_calmly(condition, timeout_s=DEADLINE_S):
    """For a condition that costs a query: asked ten times a second."""
    return wait_until(condition, timeout_s, every_s=0.1)


def standing(fleet, number):
    """The rollout, with its targets by device as `items`."""
    with fleet.engine.connect() as connection:
        items = {
            target["device"]: target for target in views.list_targets(connection, number, None)
        }
        return views.show_rollout(connection, number) | {"items": items}


def reaches(fleet, number, state, timeout_s=DEADLINE_S, **counts):
    """Wait until the rollout is in `state`, with so many targets in each of the named states."""

    def there():
        with fleet.engine.connect() as connection:
            now = views.show_rollout(connection, number)
        assert now["state"] in (state, "running") or state == "halted", standing(fleet, number)
        return now["state"] == state and counts.items() <= now["targets"].items()

    wait_calmly(there, timeout_s)
    return standing(fleet, number)


class Works:
    """Use it in a `with`. `stock` is a folder from tests.rigs.updates.make_stock."""

    def __init__(self, folder, stock, *, as_processes=False, db=None):
        self.folder, self.stock = folder, stock
        self.enrolled = EnrolledFleet(folder)
        self.home = self.enrolled.home
        self.db = db or self.home.db
        self.daemons = {}
        self._as_processes = as_processes
        self._running = {}

    def __enter__(self):
        self.enrolled.__enter__()
        self._service = ExitStack()
        self.serve()
        return self

    def __exit__(self, *_):
        for device in list(self._running):
            self._running.pop(device).close()
        self._service.close()
        self.enrolled.__exit__()

    def serve(self):
        """Start the service, or restart it."""
        self._service.close()
        self.fleet, self.url = self._service.enter_context(running_fleet(self.db, home=self.home))

    def add(self, device, site="plant-a", *, model="old", tags=(), changes=None):
        """Enrol it. `changes` are to its device.yaml."""
        config = self.enrolled.enrol(device, site, tags=tags)
        station = {"task": "fill", "camera": "hall", "every": "300ms"}
        if model:
            station["model"] = shutil.copy(self.stock / f"{model}.perch", config.parent)
        own = {
            ("cameras", "hall"): {"driver": "folder", "path": self.stock / "frames", "loop": True},
            ("stations", "bin"): station,
            ("mqtt", "heartbeat"): "1s",
            ("storage", "photo_quota"): "0MB",
        }
        config.write_bytes(edited(edited(config.read_bytes(), own), changes or {}))
        return config

    def start(self, *devices):
        for device in devices:
            config, stack = self.folder / device / "device.yaml", ExitStack()
            if self._as_processes:
                self.daemons[device] = stack.enter_context(running_daemon(config))
            else:
                self.daemons[device] = start_appliance(config)
                stack.callback(self.daemons[device].stop)
            self._running[device] = stack
        self._await(devices, lambda report: report and report.online and report.backup)

    def stop(self, device):
        self._running.pop(device).close()
        self._await([device], lambda report: not report.online)

    def reports(self):
        with self.fleet.engine.connect() as connection:
            return {report.unit.device: report for report in read_reports(connection)}

    def await_models(self, **names):
        """Until each device's `bin` makes `ok` readings with the model of that name."""

        def measures(report):
            health = report.stations.get("bin", {})
            model = str(health.get("model")).partition("@")[0]
            return (model, health.get("status")) == (names[report.unit.device], "ok")

        self._await(names, measures)

    def perch(self, *arguments, answer=None):
        """`perch fleet ...`, in this process."""
        words = ["fleet", *map(str, arguments), "--home", str(self.home.folder), "--db", self.db]
        return CliRunner().invoke(main, words, input=answer, catch_exceptions=False)

    def push(self, model="better", selection=None, waves="1,50%", watch_s=0, tolerate_pct=0):
        plan = plan_model(self.fleet, self.stock / f"{model}.perch", selection or Selection())
        return start(self.fleet, plan, "kim", Caution(waves, watch_s, tolerate_pct))

    def _await(self, devices, condition):
        def there():
            reports = self.reports()
            return all(condition(reports.get(device)) for device in devices)

        wait_calmly(there)


@contextmanager
def hasty_works(folder, stock, **more):
    """With short pauses, and with TOKEN as a login."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PERCH_FLEET_TOKEN", TOKEN)
        patch.setattr("edge.fleet.rollouts.steering._STEP_S", 0.05)
        patch.setattr("edge.fleet.rollouts.standing._SHORTEST_PAUSE_S", 0.05)
        patch.setattr("edge.fleet.backups.watching._TICK_S", 0.05)
        patch.setattr("edge.updates.backups._FRESH_S", 0.1)
        patch.setattr("edge.cli.rollout_output._LOOK_EVERY_S", 0.1)
        with Works(folder, stock, **more) as works:
            yield works
