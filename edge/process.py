"""The daemon as a process: its limits, its signals, its watchdog and its exit."""

import ctypes
import logging
import os
import resource
import select
import signal
import sys
from collections.abc import Callable
from pathlib import Path
from threading import Thread
from typing import NoReturn

from edge.errors import PerchError
from edge.supervision import Supervision

_M_MMAP_THRESHOLD, _M_ARENA_MAX = -3, -8
_STOPS = (signal.SIGTERM, signal.SIGINT)
_TEND_EVERY_S = 1.0

log = logging.getLogger(__name__)


def run_daemon(config: Path, cycles: int | None) -> NoReturn:
    """Raises PerchError if it cannot start. Otherwise it ends the process."""
    _limit_memory()
    # A pipe, because a SimpleQueue's timed wait never ends once a signal, such as one of pylon's,
    # has held it past its deadline.
    signals, sender = os.pipe()

    def pass_on(number: int, _: object = None) -> None:
        os.write(sender, bytes([number]))

    signal.signal(signal.SIGHUP, pass_on)
    # Until the stations run there is nothing to finish, and loading can take seconds.
    for stop in _STOPS:
        signal.signal(stop, lambda *_: os._exit(0))

    from edge.appliance import start_appliance

    supervision = Supervision()
    daemon = start_appliance(config, cycles)
    for stop in _STOPS:
        signal.signal(stop, pass_on)
    device = daemon.settings.device
    log.info("device %s is running; data in %s", device.id, device.data_dir)
    supervision.ready()

    def tend() -> None:
        daemon.tend()
        supervision.report(daemon.stalled_stations())

    def stop_when_finished() -> None:
        daemon.finish()
        pass_on(signal.SIGTERM)

    if cycles:
        Thread(target=stop_when_finished, daemon=True).start()
    status = 0
    try:
        while _next_signal(signals, tend) == signal.SIGHUP:
            try:
                daemon.reload()
                log.info("%s applied", config)
            except Exception as error:
                trace = None if isinstance(error, PerchError) else error
                log.error("%s\nthe settings stay as they were", error, exc_info=trace)
    except PerchError as error:
        log.error("%s", error)
        status = error.exit_status
    supervision.stopping()
    daemon.stop()
    # A thread that is stuck in native code could crash or stall the interpreter's own exit.
    sys.stderr.flush()
    os._exit(status)


def _limit_memory() -> None:
    # A core dump would hold frames and keys.
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    libc = ctypes.CDLL(None)
    # An allocator arena for each thread would keep a few frames' worth of freed memory in each.
    libc.mallopt(_M_ARENA_MAX, 1)
    # Large frames then go back to the system when they are freed.
    libc.mallopt(_M_MMAP_THRESHOLD, 4_000_000)


def _next_signal(signals: int, meanwhile: Callable[[], None]) -> int:
    while not select.select([signals], [], [], _TEND_EVERY_S)[0]:
        meanwhile()
    return os.read(signals, 1)[0]
