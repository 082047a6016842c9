"""The Modbus server beside pymodbus's, and the real daemon: idle, and among unruly clients."""

import asyncio
import socket
import statistics
import struct
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from itertools import pairwise
from pathlib import Path
from threading import Thread

import psutil
from pymodbus.client import ModbusTcpClient
from pymodbus.server import ModbusTcpServer
from pymodbus.simulator import DataType, SimData, SimDevice

from edge.plant.registers import register_map
from edge.plant.settings import ModbusSettings
from tests.rigs.broker import free_port, wait_until
from tests.rigs.device import pebbles, running_daemon, save_photos, stored, write_config
from tests.rigs.plant import device_on, running
from tests.rigs.records import open_store, reading

ALARMS = 200
POLLS = 3000
IDLE_S = 30
READINGS = 60
READ = struct.pack(">HHHBBHH", 1, 0, 6, 1, 4, 0, 124)
POLLER = f"""
import sys
from pymodbus.client import ModbusTcpClient
port, count = map(int, sys.argv[1:])
with ModbusTcpClient("127.0.0.1", port=port) as client:
    for _ in range({POLLS}):
        assert len(client.read_input_registers(0, count=count).registers) == count
"""
BABBLER = f"""
import socket, sys, threading
link = socket.create_connection(("127.0.0.1", int(sys.argv[1])))
threading.Thread(target=lambda: all(iter(lambda: link.recv(1 << 20), b""))).start()
while True:
    link.sendall({READ} * 1000)
"""


@contextmanager
def unruly_clients(port: int) -> Iterator[None]:
    """Two that babble, one that stops in mid-request and one that says nothing."""
    with ExitStack() as clients:
        for sent in (b"", READ[:9]):
            clients.enter_context(socket.create_connection(("127.0.0.1", port))).sendall(sent)
        for _ in range(2):
            babbler = subprocess.Popen([sys.executable, "-c", BABBLER, str(port)])
            clients.enter_context(babbler)
            clients.callback(babbler.kill)
        yield


def cpu_us_a_poll(port: int, registers: int) -> float:
    began = time.process_time()
    subprocess.run([sys.executable, "-c", POLLER, str(port), str(registers)], check=True)
    return (time.process_time() - began) / POLLS * 1e6


def start_pymodbus() -> int:
    async def serve() -> None:
        constants = SimDevice(1, [SimData(0, count=200, values=0, datatype=DataType.REGISTERS)])
        server = ModbusTcpServer(constants, address=("127.0.0.1", port))
        await server.serve_forever(background=True)
        ready.append(True)
        await asyncio.Event().wait()

    port, ready = free_port(), []
    Thread(target=asyncio.run, args=(serve(),), daemon=True).start()
    wait_until(lambda: ready)
    return port


def server_alone(folder: Path) -> None:
    def alarm_delays() -> str:
        delays_ms = []
        with ModbusTcpClient("127.0.0.1", port=port) as client:
            for number in range(ALARMS):
                store.commit([replace(reading(), alarms=("nearly_full",) * (number % 2))])
                committed = time.monotonic()
                high, _ = client.read_input_registers(address, count=2).registers
                delays_ms.append((time.monotonic() - committed) * 1000)
                assert bool(high) == number % 2
        return f"median {statistics.median(delays_ms):.1f} ms, worst {max(delays_ms):.1f} ms"

    port, peer = free_port(), start_pymodbus()
    with open_store(folder) as store:
        device = device_on(store, folder)
        points = register_map(folder, device.stations, {})
        [address] = [at for at, point in points.items() if point.name == "nearly_full"]
        with running(ModbusSettings(listen=port), device):
            print(f"From commit to alarm read: {alarm_delays()}")
            with unruly_clients(port):
                print(f"  among unruly clients: {alarm_delays()}")
            for registers in (2, 124):
                ours, theirs = (cpu_us_a_poll(p, registers) for p in (port, peer))
                print(f"CPU a poll of {registers}: Perch {ours:.0f} µs, pymodbus {theirs:.0f} µs")


def daemon(folder: Path) -> None:
    def configure(every: str) -> Path:
        keys = f"task: size, method: watershed, mm_per_px: 1, every: {every}"
        return write_config(folder, {"belt": keys}, f"modbus: {{listen: {port}}}\n")

    def gaps() -> str:
        first = len(stored(folder, kind="reading"))
        while len(records := stored(folder, kind="reading")[first:]) < READINGS:
            time.sleep(1)
        times = [record["uptime_s"] * 1000 for record in records]
        gaps_ms = [later - earlier for earlier, later in pairwise(times)]
        return f"median {statistics.median(gaps_ms):.0f} ms, worst {max(gaps_ms):.0f} ms"

    port = free_port()
    save_photos(folder / "frames", [pebbles(seed) for seed in range(5)])
    with running_daemon(configure("5min")) as process:
        wait_until(lambda: stored(folder), timeout_s=120)
        time.sleep(2)
        print(f"Idle: {psutil.Process(process.pid).cpu_percent(IDLE_S):.1f}% of a core")
    with running_daemon(configure("200ms")):
        wait_until(lambda: len(stored(folder)) > 5, timeout_s=120)
        print(f"Between readings due every 200 ms: {gaps()}")
        with unruly_clients(port):
            print(f"  among unruly clients: {gaps()}")


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        server_alone(Path(name) / "alone")
        daemon(Path(name))


if __name__ == "__main__":
    main()
