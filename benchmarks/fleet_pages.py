"""How long each page and API call of a large fleet takes, on SQLite and on PostgreSQL."""

import argparse
import statistics
import tempfile
import time
from collections import Counter
from collections.abc import Callable
from contextlib import ExitStack, suppress
from functools import partial
from pathlib import Path
from threading import Event

import httpx
import psutil
from sqlalchemy import make_url, text

from edge import clock
from edge.fleet import tables
from edge.fleet.api.parameters import cursor_at
from edge.fleet.context import Fleet
from edge.fleet.database import is_sqlite
from edge.fleet.peaks import note_peaks
from tests.rigs.broker import Broker
from tests.rigs.dashboard import client
from tests.rigs.fleet import count, fleet_process, iso, opened_fleet, sqlite_url, total
from tests.rigs.history import fill
from tests.rigs.postgres import Postgres

CALLS = 3
BUSY = "site-0/unit-0/bin"
EXPORTS = ("/api/records.csv?site=site-7", "/api/records.csv?site=site-8")


def paths(devices: int, records: int) -> list[str]:
    last_page, middle = max(devices // 50 - 40, 1), cursor_at(records // 2)
    yesterday, last_year = (iso(clock.now().unix_s - days * 86400) for days in (1, 400))
    return [
        "/",
        "/units",
        f"/units?page={last_page}",
        "/units?find=unit-7",
        "/bins",
        f"/bins?page={last_page}",
        "/bins?context=material:copper",
        "/stations",
        "/stations?find=belt",
        "/context",
        "/context?context=material:copper",
        "/set-aside",
        "/rollouts",
        "/units/site-0/unit-0",
        f"/units/{BUSY}",
        f"/units/{BUSY}?period=all",
        f"/units/{BUSY}?context=material:copper",
        f"/units/{BUSY}?context=order:4001",
        "/units/site-8/unit-8/belt?period=all",
        "/units/site-9/unit-9/panels?period=all",
        "/metrics",
        "/metrics?site=site-8",
        "/api/openapi.json",
        "/api/devices",
        "/api/devices?limit=1000",
        "/api/devices?attention=any",
        "/api/devices/site-0/unit-0",
        "/api/stations?limit=1000",
        "/api/stations?context=material:copper",
        "/api/records",
        f"/api/records?limit=1000&cursor={middle}",
        f"/api/records?device=unit-0&cursor={middle}",
        "/api/records?device=unit-7&station=bin&limit=1000",
        "/api/records?device=unit-0&station=device",
        f"/api/records?station=belt&cursor={middle}",
        "/api/records?site=site-7&event=emptied",
        "/api/records?status=invalid",
        f"/api/records?since={yesterday}",
        f"/api/records?device=unit-0&since={yesterday}",
        f"/api/records?device=unit-0&until={last_year}",
        "/api/records?context=order:4001",
        "/api/records.csv?device=unit-7",
        "/api/aas/shells?limit=1000",
        f"/api/aas/stations/{BUSY}",
        "/api/models",
        "/api/rollouts",
    ]


def cpu_s(fleet: Fleet, service_pid: int) -> Counter[int]:
    """By process: the service, and its sessions in a PostgreSQL on this machine."""
    pids, spent = [service_pid], Counter()
    if not is_sqlite(fleet.engine):
        with fleet.engine.connect() as connection:
            others = "datname = current_database() AND pid != pg_backend_pid()"
            pids += connection.scalars(text(f"SELECT pid FROM pg_stat_activity WHERE {others}"))
    for pid in pids:
        with suppress(psutil.NoSuchProcess):
            spent[pid] = sum(psutil.Process(pid).cpu_times()[:2])
    return spent


def measure(http: httpx.Client, path: str, spent: Callable[[], Counter[int]]) -> str:
    before, times_ms = spent(), []
    for _ in range(CALLS):
        start = time.perf_counter()
        http.get(path).raise_for_status()
        times_ms.append(1000 * (time.perf_counter() - start))
    cpu_ms = 1000 * (spent() - before).total() / CALLS
    return f"{statistics.median(times_ms):5.0f} {max(times_ms):5.0f} {cpu_ms:5.0f}"


def export(http: httpx.Client, path: str) -> str:
    start = time.perf_counter()
    with http.stream("GET", path) as response:
        rows = sum(piece.count(b"\n") for piece in response.raise_for_status().iter_bytes()) - 1
    return f"{rows:,} rows in {time.perf_counter() - start:.1f} s  {path}"


def last_heard(fleet: Fleet, ago_s: float) -> None:
    then = clock.now().unix_s - ago_s
    with fleet.engine.begin() as connection:
        connection.execute(tables.devices.update().values(seen_at=then, heartbeat_s=300))
        connection.execute(tables.stations.update().values(time=then))


def run(url: str, devices: int, records: int, folder: Path) -> None:
    with opened_fleet(url) as fleet, Broker(folder / "broker") as broker:
        if not count(fleet, tables.devices):
            fill(fleet, devices, records)
        note_peaks(fleet.engine, Event())
        held = count(fleet, tables.devices), total(fleet, "records")
        print(f"\n{make_url(url).get_backend_name()}: {held[0]:,} devices, {held[1]:,} records")
        print(f"Of {CALLS} calls, in ms: median, worst, mean CPU. All online | all offline")
        with (
            fleet_process(folder, "--db", url, "--broker", broker.url) as service,
            client(service.url) as http,
        ):
            spent, columns = partial(cpu_s, fleet, service.pid), [paths(*held)]
            for ago_s in (0, 86400):
                last_heard(fleet, ago_s)
                columns.append([measure(http, path, spent) for path in columns[0]])
            exports = [export(http, path) for path in EXPORTS]
    for path, online, offline in zip(*columns, strict=True):
        print(f"{online} |{offline}  {path}")
    print(*exports, sep="\n", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--devices", type=int, default=10_000)
    parser.add_argument("--records", type=int, default=5_000_000)
    parser.add_argument("--db", action="append", help="A scratch database, filled if it is empty")
    given = parser.parse_args()
    with ExitStack() as stack:
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        urls = given.db or [sqlite_url(scratch), stack.enter_context(Postgres()).new_database()]
        for url in urls:
            run(url, given.devices, given.records, Path(tempfile.mkdtemp(dir=scratch)))


if __name__ == "__main__":
    main()
