import json
import math
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest

from edge.errors import InputError
from edge.plant import points
from edge.plant.registers import register_map
from edge.tasks.protocol import ValueSpec
from edge.tasks.registry import find_task
from tests.rigs.broker import wait_until
from tests.rigs.device import pebbles, running_daemon, save_photos, stored, write_config
from tests.rigs.plant import device_on, read_floats


def addresses(folder, *names):
    stations = device_on(None, folder, **{name: {"task": "fill"} for name in names}).stations
    return {(p.station, p.name): at for at, p in register_map(folder, stations, {}).items()}


def test_addresses_stay_put_as_stations_come_and_go(tmp_path):
    first = addresses(tmp_path, "m", "n")
    second = addresses(tmp_path, "a", "n")
    third = addresses(tmp_path, "n", "m", "a")
    assert third == first | second
    assert len(set(third.values())) == len(third)


def test_addresses_stay_put_as_values_come_and_go(tmp_path, monkeypatch):
    before, task = addresses(tmp_path, "a", "b"), find_task("fill")
    more = [ValueSpec(f"new_{n}", "number", None, "") for n in range(150)]
    changed = replace(task, values=[*more, *task.values[1:]])
    monkeypatch.setattr(points, "find_task", lambda _: changed)
    after = addresses(tmp_path, "a", "b")
    assert len(after) == len(before) + 2 * 149
    assert all(after[name] == before[name] for name in after.keys() & before.keys())
    assert before["a", task.values[0].name] not in after.values()


def test_callers_at_one_time_get_different_addresses(tmp_path):
    names = [f"s{n}" for n in range(8)]
    with ThreadPoolExecutor(8) as pool:
        maps = list(pool.map(lambda name: addresses(tmp_path, name), names))
    assert addresses(tmp_path, *names) == {k: v for one in maps for k, v in one.items()}


def test_a_map_of_the_first_release_is_kept_and_a_damaged_one_refused(tmp_path):
    file = tmp_path / "registers.json"
    file.write_text('{"version": 1, "addresses": {"a": {"value:level_pct": 416}}}')
    assert addresses(tmp_path, "a")["a", "level_pct"] == 416
    file.write_text("{")
    with pytest.raises(InputError, match=r"registers\.json: damaged"):
        addresses(tmp_path, "a")
    assert file.read_text() == "{"


def test_the_printed_map_is_the_one_that_the_daemon_serves(perch, tmp_path, port):
    def printed(*more):
        result = perch("registers", "--config", config, "--json", *more)
        return [json.loads(line) for line in result.stdout.splitlines()]

    save_photos(tmp_path / "frames", [pebbles()])
    stations = {"belt": "task: size, method: watershed, mm_per_px: 0.6, every: 1h"}
    modbus = f"modbus: {{listen: '127.0.0.1:{port}', entries: {{belt: [passing_pct.16]}}}}\n"
    config = write_config(tmp_path, stations, modbus)
    rows = printed()
    write_config(tmp_path, {"added": "task: fill, every: 1h", **stations}, modbus)
    with running_daemon(config):
        [record] = wait_until(lambda: stored(tmp_path, station="belt", kind="reading"), 120)
        assert [row for row in printed() if row["station"] == "belt"] == rows
        floats = read_floats(port, 0, 50) | read_floats(port, 100, 50)
    found, values = {row["name"]: floats[row["address"]] for row in rows}, record["values"]
    assert (found["good"], found["blind"], found["seq"]) == (1, 0, record["seq"])
    assert found["d50_mm"] == pytest.approx(values["d50_mm"], rel=1e-5)
    assert found["passing_pct.16"] == pytest.approx(values["passing_pct"]["16"], rel=1e-5)
    assert printed("--code", values["basis"])[0]["code"] == found["basis"]
    assert math.isnan(found["reason"])
