import time
from contextlib import closing

import pytest

from edge import clock
from edge.arm.service import ArmService
from edge.arm.settings import ArmSettings
from edge.arm.simulated import SimulatedArm
from edge.formats.records import Reading
from edge.simulation import parts
from edge.simulation.parts import TABLE_ORIGIN, Cell, Thing
from edge.store.settings import StorageSettings
from edge.store.store import Store
from tests.rigs.arm import Cable, wait_for
from tests.rigs.device import stored


@pytest.fixture
def arm_settings(tmp_path):
    def build(**changes):
        keys = {
            "port": str(tmp_path / "tty"),
            "work_area_mm": parts.WORK_AREA,
            "parts": {"station": "table", "origin_mm": parts.TABLE_ORIGIN},
            "places_mm": {"gear": (0, -250)},
            "reject_mm": parts.REJECT,
            "max_age": "60s",
            "settle": "1ms",
            "answer_timeout": "50ms",
        }
        return ArmSettings.model_validate(keys | changes)

    return build


class Bench:
    """The real service and store, with the simulated arm on a pty. The test gives the readings."""

    def __init__(self, folder, arm_settings):
        self.folder, self.arm_settings = folder, arm_settings
        self.cell = Cell()
        self.cell.part = Thing("gear", (0, 280), 0)
        self.cell.trays = [Thing("gear-tray", (0, -250), 0)]
        self.arm = SimulatedArm(self.cell, 500, lambda: None)
        self.cable = Cable(folder / "tty", self.arm)
        self.store = Store(folder / "data", "cell", "plant-a", StorageSettings())
        self.service = None

    def start(self, **changes):
        if self.service:
            self.service.stop()
        self.service = ArmService(self.arm_settings(**changes), self.store)
        self.service.start()
        wait_for(lambda: self.status()["online"])

    def close(self):
        self.service.stop()
        self.cable.close()
        self.store.close()

    def see(self, at=(0, 280), moment=None):
        # So that the photo is later than `settle` after the last move.
        time.sleep(0.005)
        x, y = at[0] - TABLE_ORIGIN[0], TABLE_ORIGIN[1] - at[1]
        values = {"parts": [dict(label="gear", confidence=1, x_mm=x, y_mm=y, angle_deg=0)]}  # noqa: C408
        moment = moment or clock.now()
        self.store.commit([Reading("table", moment, "sort", None, None, "ok", None, values)])
        return moment

    def see_tray(self, at):
        x, y = at[0] - TABLE_ORIGIN[0], TABLE_ORIGIN[1] - at[1]
        values = {"parts": [{"label": "gear-tray", "confidence": 1, "x_mm": x, "y_mm": y}]}
        self.store.commit([Reading("shelf", clock.now(), "sort", None, None, "ok", None, values)])

    def lose(self, start):
        """Returns the list that the lost lines go on."""
        lost = []
        self.cable.loses = lambda line: line.startswith(start) and not lost.append(line)
        return lost

    def status(self):
        return self.service.obey({"command": "arm_status"})

    def verbs(self):
        return [verb for verb, _ in self.arm.log]

    def events(self, name, key):
        return [record["values"][key] for record in stored(self.folder, event=name)]

    def rest(self, commands):
        wait_for(lambda: len(self.arm.log) >= commands and self.status()["doing"] is None)

    def two_more_asks(self):
        """The service has then acted on all that it knew."""
        asks = []
        self.cable.loses = lambda line: line.startswith(b"ASK") and asks.append(line)
        wait_for(lambda: len(asks) >= 2)

    def hold_a_part(self):
        self.start()
        lost = self.lose(b"PLACE")
        self.see()
        wait_for(lambda: lost)
        self.service.stop()
        self.cable.loses = lambda line: False


@pytest.fixture
def bench(tmp_path, arm_settings, monkeypatch):
    monkeypatch.setattr("edge.arm.service._HEARTBEAT_S", 0.02)
    with closing(Bench(tmp_path, arm_settings)) as bench:
        yield bench
