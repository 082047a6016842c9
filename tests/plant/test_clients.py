"""No client of a server can crowd out another, or take the stations' time."""

import socket
import struct
import time
from contextlib import ExitStack, suppress
from threading import Thread

import pytest

from edge.errors import PerchError
from edge.plant.clients import MAX_CLIENTS
from edge.plant.settings import ModbusSettings
from tests.rigs.broker import DEADLINE_S, wait_until
from tests.rigs.plant import read_floats, running
from tests.rigs.records import reading

READ = struct.pack(">HHHBBHH", 7, 0, 6, 1, 4, 0, 100)


@pytest.fixture
def server(device, port):
    with running(ModbusSettings(listen=port), device) as serving:
        yield serving


def connect(port):
    return socket.create_connection(("127.0.0.1", port), DEADLINE_S)


def test_silent_clients_push_out_neither_a_working_one_nor_a_new_one(server, port):
    with ExitStack() as clients:
        plc = clients.enter_context(connect(port))
        plc.sendall(READ)
        assert len(plc.recv(209, socket.MSG_WAITALL)) == 209
        silent = [clients.enter_context(connect(port)) for _ in range(2 * MAX_CLIENTS)]
        silent[-1].sendall(READ[:3])
        assert read_floats(port, 2, 1) == {2: 0}
        assert silent[0].recv(1) == b""
        plc.sendall(READ)
        assert plc.recv(2) == READ[:2]


def test_a_client_that_sends_much_and_reads_late_gets_every_answer(server, port):
    with connect(port) as client, client.makefile("rb") as answers:
        client.sendall(READ * 1000 + READ[:9])
        assert read_floats(port, 2, 1) == {2: 0}
        client.sendall(READ[9:])
        assert {answers.read(209)[:2] for _ in range(1001)} == {READ[:2]}


def test_another_protocol_is_hung_up_on(server, port):
    with connect(port) as client:
        client.sendall(b"GET / HTTP/1.1\r\n\r\n")
        assert client.recv(1) == b""


def test_a_babbling_client_gets_a_tenth_of_a_core_and_shuts_nobody_out(store, server, port):
    def babble():
        with suppress(OSError):
            while True:
                client.sendall(READ * 1000)

    with connect(port) as client:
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
