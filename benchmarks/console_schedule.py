"""The part of `console` that shows whether its users hold up a station."""

import json
import math
import multiprocessing
import os
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from threading import Event, Thread

import httpx
import numpy as np

from benchmarks.console_common import AT_REST, device, sections
from benchmarks.rtsp import serve
from edge.optics.frame import first_frame
from edge.web.teaching.labels import FILL_LABELS
from tests.rigs.broker import Broker, Subscriber
from tests.rigs.teaching import keep

EVERY_S = 2
# The stream ends after 40 s.
WATCH_S = 24
VIEWERS = 3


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
    while not done.is_set():
        client.get("/records.csv?station=copper&period=month").raise_for_status()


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
