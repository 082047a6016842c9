import math
from dataclasses import replace

import pytest

from edge.errors import PerchError
from edge.plant.registers import register_map
from edge.plant.settings import ModbusSettings
from tests.rigs.broker import wait_until
from tests.rigs.plant import device_on, fail_disk, mbpoll, read_floats, running
from tests.rigs.records import FILL, reading


@pytest.fixture
def read(device, port):
    def read():
        floats = read_floats(port, 0, 50)
        points = register_map(device.data_dir, device.stations, {})
        return {point.name: floats[at] for at, point in points.items()}

    with running(ModbusSettings(listen=port), device):
        yield read


def test_an_alarm_is_there_as_soon_as_its_commit_returns(store, read):
    assert (read()["status"], read()["blind"]) == (0, 1)
    store.commit([replace(reading(), alarms=("nearly_full",))])
    found = read()
    assert (found["status"], found["good"], found["blind"], found["nearly_full"]) == (1, 1, 0, 1)
    # A PLC holds this code as a constant, so no release may change it.
    assert (found["level_pct"], found["confidence"], found["level_class"]) == (42, 0.93, 397683)
    wait_until(lambda: read()["heartbeat"] != found["heartbeat"])


def test_what_is_not_good_or_not_there_is_not_a_number(store, read):
    store.commit([reading(values={"level_pct": None, "confidence": 1e300})])
    assert all(math.isnan(read()[name]) for name in FILL)
    store.commit([reading(status="uncertain")])
    found = read()
    assert (found["status"], found["good"]) == (2, 0)
    assert all(math.isnan(found[name]) for name in [*FILL, "nearly_full"])


def test_a_table_that_is_none_is_not_served_as_the_one_before(store, tmp_path, port):
    device = device_on(store, tmp_path, belt={"task": "size"})
    settings = ModbusSettings(listen=port, entries={"belt": ["passing_pct.16"]})
    points = register_map(tmp_path, device.stations, settings.entries)
    [at] = [at for at, point in points.items() if point.entry]
    with running(settings, device):
        for table, wanted in [({"16": 30}, 30), ([40], math.nan)]:
            store.commit([replace(reading("belt", values={"passing_pct": table}), task="size")])
            assert read_floats(port, at, 1) == pytest.approx({at: wanted}, nan_ok=True)


def test_a_read_across_stations_passes_over_one_that_is_gone(store, device, port):
    [keys] = device.stations.values()
    register_map(device.data_dir, dict.fromkeys(["gone", "bin"], keys), {})
    store.commit([reading()])
    with running(ModbusSettings(listen=port), device):
        floats = read_floats(port, 190, 10)
    assert math.isnan(floats[198])
    assert floats[202] == 1


def test_the_last_station_reads_as_not_a_number_once_it_is_gone(device, port):
    register_map(device.data_dir, dict.fromkeys(["bin", "gone"], device.stations["bin"]), {})
    with running(ModbusSettings(listen=port), device):
        assert all(map(math.isnan, read_floats(port, 198, 10).values()))


def test_on_a_disk_that_takes_no_write_the_known_points_are_served(
    store, device, port, monkeypatch
):
    def read_only(*_):
        raise OSError(30, "Read-only file system")

    register_map(device.data_dir, device.stations, {})
    more = replace(device, stations=dict.fromkeys(["added", "bin"], device.stations["bin"]))
    monkeypatch.setattr("edge.plant.registers.write_atomically", read_only)
    store.commit([reading(), reading("added")])
    with running(ModbusSettings(listen=port), more):
        assert read_floats(port, 2, 1) == {2: 1}
        assert "Illegal data address" in mbpoll(port, "-t3", "-r202", "127.0.0.1").stderr
    with pytest.raises(PerchError, match="Read-only"):
        register_map(device.data_dir, more.stations, {})


def test_a_reading_in_memory_is_not_taken_for_the_one_with_its_seq_on_the_disk(store, read):
    store.commit([reading()])
    before = read()
    fail_disk(store)
    store.commit([replace(reading(values={"level_pct": 95}), alarms=("nearly_full",))])
    found = read()
    assert (found["seq"], found["level_pct"], found["nearly_full"]) == (before["seq"], 95, 1)


def test_half_a_float_can_be_read(store, read, port):
    store.commit([reading()])
    assert (
        "[3]: \t0x0000\n[4]: \t0x3F80" in mbpoll(port, "-t3:hex", "-r3", "-c2", "127.0.0.1").stdout
    )


@pytest.mark.parametrize(
    ("arguments", "refusal"),
    [
        ("-t4 -r0 127.0.0.1 5", "Illegal function"),
        ("-t4 -r0 127.0.0.1 5 6", "Illegal function"),
        ("-t0 -r0 127.0.0.1 1", "Illegal function"),
        ("-t3 -r199 -c2 127.0.0.1", "Illegal data address"),
    ],
)
def test_writes_and_addresses_past_the_map_are_refused(read, port, arguments, refusal):
    assert refusal in mbpoll(port, *arguments.split()).stderr
