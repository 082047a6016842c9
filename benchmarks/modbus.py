"""The Modbus server beside pymodbus's, and the real daemon: idle, and among unruly clients."""

import asyncio
import json
import socket
import statistics
import struct
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from itertools import pairwise
from pathlib import Path
from threading import Thread
from typing import Any

import psutil
from pymodbus.server import ModbusTcpServer
from pymodbus.simulator import DataType, SimData, SimDevice

from edge.daemon import Daemon
from edge.formats.records import Values
from edge.plant.registers import register_map
from edge.plant.settings import ModbusSettings
from edge.settings import read_settings
from tests.rigs.broker import free_port, wait_until
from tests.rigs.device import pebbles, running_daemon, save_photos, stored, write_config
from tests.rigs.plant import device_on, running, with_lump
from tests.rigs.records import open_store, reading

ALARMS = 100
POLLS, ROUNDS = 1000, 5
IDLE_S = 30
READ = struct.pack(">HHHBBHH", 1, 0, 6, 1, 4, 0, 124)
POLLER = f"""
import sys
from pymodbus.client import ModbusTcpClient
port, count = map(int, sys.argv[1:])
with ModbusTcpClient("127.0.0.1", port=port) as client:
    for _ in range({POLLS}):
        assert len(client.read_input_registers(0, count=count).registers) == count
"""
# Polls as a PLC would, and prints when it first saw the alarm of each reading.
WATCHER = f"""
import json, sys, time
from pymodbus.client import ModbusTcpClient
port, seq, alarm = map(int, sys.argv[1:])
seen = dict()
with ModbusTcpClient("127.0.0.1", port=port) as client:
    while len(seen) <= {ALARMS}:
        registers = client.read_input_registers(0, count=alarm + 2).registers
        floats = client.convert_from_registers(registers, client.DATATYPE.FLOAT32)
        if floats[alarm // 2] == 1:
            seen.setdefault(int(floats[seq // 2]), time.monotonic())
        time.sleep(0.005)
print(json.dumps([*seen.items()]))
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
    ports = free_port(), start_pymodbus()
    with open_store(folder) as store:
        store.commit([reading()])
        with running(ModbusSettings(listen=ports[0]), device_on(store, folder)):
            for registers in (2, 124):
                rounds = [[cpu_us_a_poll(p, registers) for p in ports] for _ in range(ROUNDS)]
                ours, theirs = map(statistics.median, zip(*rounds, strict=True))
                print(f"CPU a poll of {registers}: Perch {ours:.0f} µs, pymodbus {theirs:.0f} µs")


def configure(folder: Path, port: int, every: str) -> Path:
    """A size station that has a lump in every other frame."""
    frames = [with_lump(n) if n % 2 else pebbles(n) for n in range(6)]
    save_photos(folder / "frames", frames)
    keys = f"task: size, method: watershed, mm_per_px: 1, oversize_mm: 70, every: {every}"
    return write_config(folder, {"belt": keys}, f"modbus: {{listen: {port}}}\n")


def idle(folder: Path) -> None:
    with running_daemon(configure(folder, free_port(), "5min")) as process:
        wait_until(lambda: stored(folder), timeout_s=120)
        time.sleep(2)
        print(f"Idle: {psutil.Process(process.pid).cpu_percent(IDLE_S):.1f}% of a core")


def oversize(folder: Path) -> None:
    def timed_commit(*arguments: Any) -> list[Values]:
        records = commit(*arguments)
        committed.update({r["seq"]: (time.monotonic(), r) for r in records if "status" in r})
        return records

    def watch(title: str) -> None:
        command = [sys.executable, "-c", WATCHER, *map(str, (port, at["seq"], at["oversize"]))]
        seen = dict(json.loads(subprocess.run(command, check=True, capture_output=True).stdout))
        watched = [committed[seq] for seq in committed.copy() if min(seen) < seq <= max(seen)]
        raised = [(since, r["seq"]) for since, r in watched if "oversize" in r["alarms"]]
        delays_ms = [(seen[seq] - since) * 1000 for since, seq in raised if seq in seen]
        gaps_ms = [(b["uptime_s"] - a["uptime_s"]) * 1000 for (_, a), (_, b) in pairwise(watched)]
        print(f"{title}: read {len(delays_ms)} of {len(raised)} oversize alarms")
        for name, ms in (("from commit to read", delays_ms), ("between readings", gaps_ms)):
            print(f"  {name}: median {statistics.median(ms):.1f} ms, worst {max(ms):.1f} ms")

    port = free_port()
    committed: dict[int, tuple[float, Values]] = {}
    settings = read_settings(configure(folder, port, "200ms"))
    at = {p.name: a for a, p in register_map(folder / "data", settings.stations, {}).items()}
    daemon = Daemon(settings)
    try:
        # The clock starts as SQLite returns, before any other part has seen the record.
        commit, daemon.store.volume.commit = daemon.store.volume.commit, timed_commit
        wait_until(lambda: len(committed) > 5, timeout_s=120)
        watch("Alone")
        with unruly_clients(port):
            watch("Among unruly clients")
    finally:
        daemon.stop()


def main() -> None:
    for trial in (oversize, server_alone, idle):
        with tempfile.TemporaryDirectory() as name:
            trial(Path(name))


if __name__ == "__main__":
    main()
