"""The part of `console` that weighs the daemon with its console, and without."""

import time
from pathlib import Path

import psutil

from benchmarks.console_common import AT_REST, BINS, PAGES
from tests.rigs.broker import wait_until
from tests.rigs.console import logged_in, wait_for_console, write_device
from tests.rigs.device import running_daemon, stored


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
