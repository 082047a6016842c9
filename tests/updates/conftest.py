import shutil
from contextlib import ExitStack

import pytest

from edge.appliance import start_appliance
from tests.rigs.broker import Broker, Subscriber, wait_until
from tests.rigs.device import stored, write_config
from tests.rigs.updates import Publisher, over_socket


class Unit:
    """A device with the fill station `bin`. `start` runs it in this process."""

    def __init__(self, folder, stock):
        self.folder, self.stock = folder, stock
        self.publisher = Publisher(folder / "fleet")
        self.ask = over_socket(folder / "data")
        self.daemon = None
        shutil.copy(stock / "old.perch", folder)
        shutil.copytree(stock / "frames", folder / "frames")

    def configure(self, keys="every: 150ms, model: old.perch", broker=None, fleet=None):
        mqtt = f"mqtt: {{url: '{broker.url}', latest: false, max_rate: 0}}\n" if broker else ""
        more = f"{mqtt}{self.publisher.section if fleet is None else fleet}"
        self.config = write_config(self.folder, {"bin": f"task: fill, {keys}"}, more)
        return self

    def start(self):
        self.daemon = start_appliance(self.config)
        return self

    def stop(self):
        if self.daemon:
            self.daemon.stop()
        self.daemon = None

    def model(self, name, /, **fields):
        return self.publisher.model(self.stock / f"{name}.perch", **fields)

    def label_photos(self):
        shutil.copytree(self.stock / "labelled", self.folder / "data/stations/bin/labelled")

    def readings(self):
        return stored(self.folder, kind="reading")

    def measures_with(self):
        """The name of the model that makes the next reading, which must be `ok`."""
        count = len(self.readings())
        reading = wait_until(lambda: self.readings()[count:])[-1]
        assert reading["status"] == "ok", reading
        return reading["model"].split("@")[0]

    def outcomes(self):
        """Each update event, as its state and its reason."""
        events = (e for e in stored(self.folder, kind="event") if e["event"].startswith("update_"))
        return [(event["values"]["state"], event["values"]["reason"]) for event in events]


@pytest.fixture
def unit(tmp_path, stock):
    unit = Unit(tmp_path, stock)
    yield unit
    unit.stop()


@pytest.fixture
def broker(tmp_path):
    with ExitStack() as running:
        broker = running.enter_context(Broker(tmp_path / "broker"))
        broker.subscriber = running.enter_context(Subscriber(broker))
        yield broker
