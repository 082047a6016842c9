"""What the servers say of a reading that was made under other settings, in the real daemon."""

import math
from types import SimpleNamespace

import pytest

from edge.errors import PerchError
from edge.plant.registers import register_map
from edge.settings import read_settings
from tests.rigs.broker import wait_until
from tests.rigs.daemon import daemon_of
from tests.rigs.device import save_photos, write_config
from tests.rigs.plant import read_floats, with_lump

KEYS = "task: size, method: watershed, mm_per_px: 1, trigger: command, every: 1h"
OK, STALE = 1, 4


@pytest.fixture
def belt(tmp_path, port):
    def config(stations, more="", **camera):
        modbus = f"modbus: {{listen: {port}}}\n"
        return write_config(tmp_path, stations, modbus + more, **camera)

    def read():
        points = register_map(tmp_path / "data", daemon.settings.stations, {})
        floats = read_floats(port, 0, 62)
        return {point.name: floats[at] for at, point in points.items() if at in floats}

    def measure():
        daemon.obey({"command": "trigger", "station": "belt"})

    def reload(*args, **camera):
        daemon.apply(read_settings(config(*args, **camera)))

    save_photos(tmp_path / "frames", [with_lump()])
    with daemon_of(config({"belt": KEYS})) as daemon:
        measure()
        wait_until(lambda: read()["status"] == OK)
        yield SimpleNamespace(read=read, measure=measure, reload=reload)


def test_a_new_limit_is_not_said_to_be_kept_until_a_reading_has_checked_it(belt):
    belt.reload({"belt": f"{KEYS}, oversize_mm: 70"})
    found = belt.read()
    assert (found["status"], found["good"], found["blind"]) == (STALE, 0, 1)
    assert math.isnan(found["oversize"])
    belt.measure()
    assert (belt.read()["status"], belt.read()["oversize"]) == (OK, 1)


def test_another_camera_makes_the_reading_stale_through_later_reloads(belt, tmp_path):
    save_photos(tmp_path / "others", [with_lump()])
    camera = "{driver: folder, path: others, loop: true}"
    for more in ("", "context: {}\n"):
        belt.reload({"belt": KEYS}, more, camera=camera)
        assert belt.read()["status"] == STALE


def test_a_station_that_comes_back_does_not_bring_its_reading(belt):
    belt.reload({"other": KEYS})
    belt.reload({"belt": KEYS})
    assert belt.read()["status"] == STALE


def test_a_change_elsewhere_or_one_that_is_refused_leaves_the_reading_good(belt, port):
    belt.reload({"belt": KEYS, "other": KEYS})
    assert belt.read()["status"] == OK
    with pytest.raises(PerchError, match="already in use"):
        belt.reload({"belt": f"{KEYS}, oversize_mm: 70"}, f"metrics: {{listen: {port}}}\n")
    assert belt.read()["status"] == OK
