import math
import socket
import struct
import time
from contextlib import ExitStack, suppress
from dataclasses import replace
from threading import Thread

import pytest

from edge.errors import PerchError
from edge.plant.clients import MAX_CLIENTS
from edge.plant.registers import register_map
from edge.plant.settings import ModbusSettings
from tests.rigs.broker import DEADLINE_S, wait_until
from tests.rigs.plant import fail_disk, mbpoll, read_floats, running
from tests.rigs.records import FILL, reading

READ = struct.pack(">HHHBBHH", 7, 0, 6, 1, 4, 0, 100)


@pytest.fixture
def read(device, port):
    def read():
        floats = read_floats(port, 0, 50)
        points = register_map(device.data_dir, device.stations, {})
        return {point.name: floats[at] for at, point in points.items()}

    with running(ModbusSettings(listen=port), device):
        yield read


def connect(port):
    return socket.create_connection(("127.0.0.1", port), DEADLINE_S)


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


def test_silent_clients_push_out_neither_a_working_one_nor_a_new_one(read, port):
    with ExitStack() as clients:
        plc = clients.enter_context(connect(port))
        plc.sendall(READ)
        assert len(plc.recv(209, socket.MSG_WAITALL)) == 209
        silent = [clients.enter_context(connect(port)) for _ in range(2 * MAX_CLIENTS)]
        silent[-1].sendall(READ[:3])
        assert read()["status"] == 0
        assert silent[0].recv(1) == b""
        plc.sendall(READ)
        assert plc.recv(2) == READ[:2]


def test_a_client_that_sends_much_and_reads_late_gets_every_answer(read, port):
    with connect(port) as client, client.makefile("rb") as answers:
        client.sendall(READ * 1000 + READ[:9])
        assert read()["status"] == 0
        client.sendall(READ[9:])
        assert {answers.read(209)[:2] for _ in range(1001)} == {READ[:2]}


def test_another_protocol_is_hung_up_on(read, port):
    with connect(port) as client:
        client.sendall(b"GET / HTTP/1.1\r\n\r\n")
        assert client.recv(1) == b""


def test_a_babbling_client_gets_a_tenth_of_a_core_and_shuts_nobody_out(store, device, port):
    def babble():
        with suppress(OSError):
            while True:
                client.sendall(READ * 1000)

    with running(ModbusSettings(listen=port), device) as server, connect(port) as client:
        cpu_clock = time.pthread_getcpuclockid(server._thread.ident)
        began, babbler = time.monotonic(), Thread(target=babble)
        babbler.start()
        wait_until(lambda: time.clock_gettime(cpu_clock) > 0.2)
        assert time.monotonic() - began > 1
        store.commit([reading()])
        assert read_floats(port, 2, 1) == {2: 1}
        client.shutdown(socket.SHUT_RDWR)
        babbler.join()


def test_a_taken_port_names_the_key_and_a_stop_frees_it(device, port):
    settings = ModbusSettings(listen=port)
    for _ in range(2):
        with ExitStack() as clients, running(settings, device):
            clients.enter_context(connect(port))
            assert read_floats(port, 2, 1) == {2: 0}
            with pytest.raises(PerchError, match=r"modbus\.listen: .*already in use"):
                settings.build(device).start()
