"""What the console costs the daemon: memory, its schedule, and pages on a large store."""

import json
import math
import multiprocessing
import os
import sqlite3
import statistics
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path
from threading import Event, Thread

import httpx
import numpy as np
import psutil

from benchmarks.rtsp import serve
from edge.demo.plant import photograph_bins
from edge.inference.model_file import write_model
from edge.optics.frame import first_frame
from edge.simulation.hall import REGIONS, Hall
from edge.simulation.light import DAY
from edge.tasks.fill import TASK
from edge.tasks.protocol import FitOptions
from edge.training.fitting import fit_model
from edge.web.teaching.labels import FILL_LABELS
from tests.rigs.broker import Broker, Subscriber, wait_until
from tests.rigs.console import logged_in, wait_for_console, write_device
from tests.rigs.device import running_daemon, save_photos, stored
from tests.rigs.teaching import keep

EVERY_S = 2
# The stream ends after 40 s.
WATCH_S = 24
VIEWERS = 3
A_YEAR = 365 * 24 * 60
BINS = "copper", "aluminium"
PAGES = (
    "/",
    "/stations/copper?period=hour",
    "/stations/copper?period=year",
    "/stations/copper?up_to=100",
    "/stations/copper/settings",
    "/records/2",
    "/cameras/hall",
    "/cameras/hall/frame?show=aid",
    "/health",
)
FOLDER = "{driver: folder, path: ../frames, loop: true}"


def sections(camera: str, **timings: str) -> str:
    lines = (
        f"  {name}: {{task: fill, camera: hall, model: ../bins.perch, {timing}, "
        f"region: {json.dumps(REGIONS[name])}}}\n"
        for name, timing in timings.items()
    )
    return f"cameras:\n  hall: {camera}\nstations:\n{''.join(lines)}"


AT_REST = sections(FOLDER, copper="every: 1h", aluminium="every: 1h")


@contextmanager
def device(folder: Path, text: str) -> Iterator[tuple[psutil.Process, httpx.Client]]:
    config, port = write_device(folder, text)
    with running_daemon(config) as daemon:
        wait_for_console(port)
        with logged_in(f"http://127.0.0.1:{port}") as client:
            wait_until(lambda: "% full" in client.get("/").text, 120)
            yield psutil.Process(daemon.pid), client


def memory(folder: Path) -> None:
    # Loading a model leaves free memory behind, in which the console would partly hide.
    untaught = AT_REST.replace("model: ../bins.perch, ", "")

    def resident_mb(name: str, has_console: bool, is_used: bool = False) -> float:
        config, port = write_device(folder / name, untaught)
        if not has_console:
            config.write_text(config.read_text().replace("console:", "# console:"))
        with running_daemon(config) as daemon:
            wait_until(lambda: len(stored(config.parent, kind="reading")) == len(BINS), 120)
            if has_console:
                wait_for_console(port)
            if is_used:
                with logged_in(f"http://127.0.0.1:{port}") as client:
                    for path in (*PAGES, "/stations/copper/teach") * 20:
                        client.get(path).raise_for_status()
                    client.post("/health/checks").raise_for_status()
            time.sleep(3)
            return psutil.Process(daemon.pid).memory_info().rss / 1e6

    bare, fresh = resident_mb("bare", False), resident_mb("fresh", True)
    used = resident_mb("used", True, is_used=True)
    print(f"idle: {bare:.0f} MB without the console; it adds {fresh - bare:.0f} MB,", end=" ")
    print(f"and {used - bare:.0f} MB after a visit", flush=True)


def grow_store(folder: Path, minutes: int) -> None:
    """In place of each bin's one reading, a copy of it for every minute up to now."""
    with closing(sqlite3.connect(folder / "data/perch.db")) as database, database:
        database.executescript(
            f"""
            CREATE TEMP TABLE patterns AS
                SELECT row_number() OVER () AS place, latest.station, json
                FROM latest JOIN records USING (seq);
            DELETE FROM records;
            WITH RECURSIVE minutes(n) AS (
                SELECT 0 UNION ALL SELECT n + 1 FROM minutes WHERE n < {minutes - 1}
            )
            INSERT INTO records
                SELECT n * {len(BINS)} + place, station, json_set(
                    json, '$.seq', n * {len(BINS)} + place, '$.values.level_pct', n % 600 / 6.0,
                    '$.time', strftime('%Y-%m-%dT%H:%M:%fZ', 'now', (n - {minutes}) || ' minutes')
                )
                FROM minutes CROSS JOIN patterns;
            REPLACE INTO latest SELECT station, max(seq) FROM records GROUP BY station;
            UPDATE store SET last_seq = {minutes * len(BINS)}, sent_seq = {minutes * len(BINS)};
            """
        )


def page_times(folder: Path, minutes: int) -> None:
    with device(folder, AT_REST):
        wait_until(lambda: len(stored(folder, kind="reading")) == len(BINS), 120)
    grow_store(folder, minutes)
    size_mb = (folder / "data/perch.db").stat().st_size / 1e6
    print(f"pages on {minutes * len(BINS):,} records, {size_mb:.0f} MB: median, and CPU time")
    with device(folder, AT_REST) as (daemon, client):
        for path in PAGES:
            client.get(path).raise_for_status()
            cpu_s = sum(daemon.cpu_times()[:2])
            waits_s = [client.get(path).elapsed.total_seconds() for _ in range(20)]
            cpu_ms = 1000 * (sum(daemon.cpu_times()[:2]) - cpu_s) / len(waits_s)
            print(f"  {path}: {1000 * statistics.median(waits_s):.0f} ms, {cpu_ms:.0f} ms")
        export = client.get("/records.csv?station=copper&period=month")
        rows = export.content.count(b"\n") - 1
        print(f"  CSV of {rows:,} rows: {export.elapsed.total_seconds():.1f} s", flush=True)


def watch(client: httpx.Client, done: Event, show: str) -> None:
    """As often as the page asks at its fastest."""
    while not done.wait(0.3):
        client.get(f"/cameras/hall/frame?show={show}").raise_for_status()


def train(client: httpx.Client, done: Event) -> None:
    while not done.is_set():
        client.post("/stations/aluminium/teach/train").raise_for_status()
        while not done.wait(1) and "progress" in client.get("/stations/aluminium/teach/model").text:
            pass
        assert 'id="failure"' not in client.get("/stations/aluminium/teach/model").text
    client.post("/stations/aluminium/teach/cancel")


def export(client: httpx.Client, done: Event) -> None:
    with client.stream("GET", "/records.csv?station=copper&period=month") as answer:
        answer.raise_for_status().read()
    if not done.is_set():
        export(client, done)


def schedule(folder: Path, stream: str, name: str, users: list[Callable[..., None]]) -> None:
    timings = {"copper": f"every: {EVERY_S}s", "aluminium": "every: 1h"}
    text = sections(f"{{driver: rtsp, url: '{stream}'}}", **timings)
    with (
        Broker(folder / "broker") as broker,
        Subscriber(broker, "perch/+/+/records/copper") as subscriber,
        device(folder, f"{text}mqtt: {{url: '{broker.url}'}}\n") as (_, client),
    ):
        done = Event()
        threads = [Thread(target=user, args=(client, done), daemon=True) for user in users]
        time.sleep(4)
        began = time.monotonic()
        for thread in threads:
            thread.start()
        time.sleep(WATCH_S)
        heard = [(m.timestamp, json.loads(m.payload)) for m in subscriber.messages[:]]
        assert all(thread.is_alive() for thread in threads), "a user has failed"
        done.set()
        for thread in threads:
            thread.join()
    readings = [(at, r) for at, r in heard if at > began and r["kind"] == "reading"]
    assert all(r["status"] != "invalid" for _, r in readings), "a refused frame costs less"
    gaps_ms = 1000 * np.diff([r["uptime_s"] for _, r in readings])
    skipped = (np.round(gaps_ms / 1000 / EVERY_S) - 1).sum()
    asleep_s = time.clock_gettime(time.CLOCK_BOOTTIME) - time.monotonic()
    delays_ms = [1000 * (at + asleep_s - r["uptime_s"]) for at, r in readings]
    print(
        f"| {name} | {skipped:.0f} | {gaps_ms.max():.0f} ms "
        f"| {np.median(delays_ms):.0f} ms, {max(delays_ms):.0f} ms |",
        flush=True,
    )


def schedules(folder: Path, samples: list) -> None:
    with device(folder, AT_REST) as (_, client):
        for number, sample in enumerate(samples * 8):
            pixels = first_frame(sample.read_frames()).pixels.copy()
            # Or a cache of features would spare the training its work.
            pixels[:8, :8] = np.frombuffer(os.urandom(192), np.uint8).reshape(8, 8, 3)
            photo = keep(folder / "data/stations/aluminium", pixels, 1.8e9 + 3600 * number)
            path = f"/stations/aluminium/teach/photos/{photo}/label"
            truth = sample.cells["label"]
            label = truth if truth in FILL_LABELS else FILL_LABELS[math.ceil(float(truth) / 10)]
            client.post(path, json={"label": label}).raise_for_status()
    spawn = multiprocessing.get_context("spawn")
    streams = spawn.Queue()
    camera = spawn.Process(target=serve, args=((1024, 640), streams))
    camera.start()
    try:
        stream = streams.get()
        viewers = [partial(watch, show=show) for show in ("aid", "spot") * VIEWERS]
        print("| The console | Skipped | Longest gap | Frame to subscriber: median, worst |")
        loads = {"idle": [], "streams": viewers, "trains": [train], "exports": [export]}
        for name, users in loads.items():
            schedule(folder, stream, name, users)
    finally:
        camera.kill()


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        folder, hall = Path(name), Hall(1, fill_hours=5)
        samples = photograph_bins(hall, np.linspace(0, 2 / 3 * DAY, 12))
        write_model(
            fit_model(TASK, None, samples, FitOptions(TASK.options())), folder / "bins.perch"
        )
        save_photos(folder / "frames", [hall.shoot(5000).pixels[..., ::-1]])
        memory(folder)
        page_times(folder / "day", 24 * 60)
        page_times(folder / "year", A_YEAR)
        schedules(folder / "year", samples)


if __name__ == "__main__":
    main()
