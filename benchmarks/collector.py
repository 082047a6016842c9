"""What `perch fleet serve` stores a second from 10,000 simulated devices, through Mosquitto.

Each record of a batch is another device's, which is the worst case. Name some of the trials to run
only those: speed, kill, growth.
"""

import json
import multiprocessing
import sqlite3
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import Any

import psutil
import psycopg
from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion
from sqlalchemy import func, select

from edge.fleet import tables
from edge.fleet.context import Fleet
from tests.rigs.broker import Broker, wait_until
from tests.rigs.fleet import count, fleet_process, opened_fleet, sqlite_url, total
from tests.rigs.postgres import Postgres
from tests.rigs.swarm import Swarm

DEVICES = 10_000
_LOT = 1000
_AHEAD = 15_000


@contextmanager
def rig(kind: str, devices: int, *options: str) -> Iterator[tuple[Path, str, Broker, Swarm]]:
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        db = sqlite_url(folder)
        if kind == "PostgreSQL":
            db = stack.enter_context(Postgres()).new_database()
        broker = stack.enter_context(Broker(folder / "broker", options=options))
        yield folder, db, broker, stack.enter_context(Swarm(broker, devices))


def cpu_s() -> float:
    """Of the collector and the database server."""
    own = (p for p in psutil.Process().children(recursive=True) if p.name() != "mosquitto")
    return sum(sum(process.cpu_times()[:4]) for process in own)


def pour(swarm: Swarm, packets: list[bytes], done: Callable[[], int]) -> str:
    """As fast as they are stored. `done` counts those of them that are."""
    began, cpu = time.perf_counter(), cpu_s()
    for sent in range(0, len(packets), _LOT):
        while sent - done() > _AHEAD:
            time.sleep(0.05)
        swarm.send(packets[sent : sent + _LOT])
    while done() < len(packets):
        time.sleep(0.05)
    rate = len(packets) / (time.perf_counter() - began)
    return f"{rate:6,.0f} a second, {(cpu_s() - cpu) / len(packets) * 1e6:4.0f} µs of CPU each"


def pour_readings(fleet: Fleet, swarm: Swarm, seqs: range) -> str:
    packets, before = [p for seq in seqs for p in swarm.readings(seq)], total(fleet, "records")
    return pour(swarm, packets, lambda: total(fleet, "records") - before)


def pour_statuses(fleet: Fleet, swarm: Swarm, sent_seq: int) -> str:
    packets = swarm.statuses(sent_seq)
    marks = swarm.names[_LOT - 1 :: _LOT]

    def done() -> int:
        while marks and count(fleet, tables.devices, **marks[0], sent_seq=sent_seq):
            marks.pop(0)
        return len(packets) - len(marks) * _LOT

    return pour(swarm, packets, done)


def perch(kind: str, devices: int, rounds: int) -> None:
    with (
        rig(kind, devices) as (folder, db, broker, swarm),
        fleet_process(folder, "--broker", broker.url, "--db", db) as service,
        opened_fleet(db) as fleet,
    ):
        pour_readings(fleet, swarm, range(1, 2))
        pour_statuses(fleet, swarm, 1)
        wait_until(lambda: time.sleep(0.5) or not count(fleet, tables.unchecked), 300)
        stored = pour_readings(fleet, swarm, range(2, rounds + 2))
        heard = pour_statuses(fleet, swarm, rounds + 1)
        assert count(fleet, tables.records) == devices * (rounds + 1)
        resident_mb = psutil.Process(service.pid).memory_info().rss / 1e6
    print(f"Perch, {kind}, {devices:,} devices, {resident_mb:.0f} MB resident")
    print(f"  records  {stored}\n  statuses {heard}")


def _row_by_row(db: str, port: int, stored: Any) -> None:
    """What one would write first: no gaps, no newest readings, one index, the same durability."""
    database: Any
    if db.startswith("sqlite"):
        database, mark = sqlite3.connect(db.removeprefix("sqlite:///"), isolation_level=None), "?"
        database.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL")
    else:
        database, mark = psycopg.connect(db, autocommit=True), "%s"
    database.execute(
        "CREATE TABLE records (device text, store text, seq bigint, run text, body text, "
        "PRIMARY KEY (device, store, seq, run))"
    )
    insert = f"INSERT INTO records VALUES ({', '.join([mark] * 5)}) ON CONFLICT DO NOTHING"

    def store(_: object, __: object, message: Any) -> None:
        record = json.loads(message.payload)
        name = [record[key] for key in ("device", "store", "seq", "run")]
        database.execute(insert, [*name, message.payload.decode()])
        stored.value += 1

    client = Client(CallbackAPIVersion.VERSION2)
    client.on_message = store
    client.on_subscribe = lambda *_: setattr(stored, "value", 0)
    client.connect("127.0.0.1", port)
    client.subscribe("perch/+/+/records/+", qos=1)
    client.loop_forever()


def peer(kind: str) -> None:
    # With Mosquitto's default queue, the peer would lose most of the records.
    with rig(kind, DEVICES, "max_queued_messages 0") as (_, db, broker, swarm):
        context = multiprocessing.get_context("spawn")
        stored = context.Value("q", -1, lock=False)
        process = context.Process(target=_row_by_row, args=(db, broker.port, stored))
        process.start()
        with closing(process):
            try:
                wait_until(lambda: stored.value == 0)
                figures = pour(swarm, swarm.readings(1), lambda: stored.value)
            finally:
                process.kill()
                process.join()
    print(f"paho, row by row, {kind}\n  records  {figures}")


def speed() -> None:
    for kind in ("SQLite", "PostgreSQL"):
        perch(kind, DEVICES, rounds=10)
        peer(kind)


def growth() -> None:
    for kind in ("SQLite", "PostgreSQL"):
        perch(kind, 1000, rounds=30)
        perch(kind, 100_000, rounds=1)


def kill() -> None:
    """The collector that leads is killed in the middle of 3,000 records a second."""
    rounds = 6
    with rig("PostgreSQL", DEVICES) as (folder, db, broker, swarm), ExitStack() as stack:
        flags = ("--broker", broker.url, "--db", db)
        leader, _ = (stack.enter_context(fleet_process(folder, *flags)) for _ in range(2))
        fleet = stack.enter_context(opened_fleet(db))
        packets = [packet for seq in range(1, rounds + 1) for packet in swarm.readings(seq)]
        for sent in range(0, len(packets), 300):
            swarm.send(packets[sent : sent + 300])
            if sent == len(packets) // 2:
                leader.kill()
            time.sleep(0.1)
        swarm.send(swarm.statuses(rounds))
        ended = time.monotonic()
        wait_until(lambda: time.sleep(0.2) or total(fleet, "records") >= len(packets), 600)
        names = select(tables.records.c["site", "device", "seq"]).distinct().subquery()
        with fleet.engine.connect() as connection:
            distinct = connection.scalar(select(func.count()).select_from(names))
        print(
            f"Two collectors, one killed: {len(packets):,} sent, {len(packets) - distinct} lost, "
            f"{count(fleet, tables.records) - distinct} doubled; {len(swarm.asked):,} replays; "
            f"complete {time.monotonic() - ended:.0f} s after the last"
        )


if __name__ == "__main__":
    for trial in (speed, kill, growth):
        if trial.__name__ in sys.argv[1:] or not sys.argv[1:]:
            trial()
