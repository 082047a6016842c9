"""The device that the console's benchmarks run: two bins under one camera."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import httpx
import psutil

from edge.simulation.hall import REGIONS
from tests.rigs.broker import wait_until
from tests.rigs.console import logged_in, wait_for_console, write_device
from tests.rigs.device import running_daemon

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
