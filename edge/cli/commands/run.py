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

import click

from edge.cli import options
from edge.errors import PerchError

_M_MMAP_THRESHOLD, _M_ARENA_MAX = -3, -8
_CHECK_EVERY_S = 1.0

log = logging.getLogger(__name__)


@click.command()
@options.config
@click.option(
    "--cycles",
    type=click.IntRange(min=1),
    metavar="N",
    help="Stop after N readings a station and up to 10 s of draining.",
)
def command(config: Path, cycles: int | None) -> None:
    """Run the daemon. SIGTERM stops it, and SIGHUP applies changed settings."""
    # A core dump would hold frames and keys.
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    stops = (signal.SIGTERM, signal.SIGINT)
    # A pipe, because a SimpleQueue's timed wait never ends once a signal, such as one of pylon's,
    # has held it past its deadline.
    signals, sender = os.pipe()

    def pass_on(number: int, _: object = None) -> None:
        os.write(sender, bytes([number]))

    signal.signal(signal.SIGHUP, pass_on)
    # An allocator arena for each thread would keep a few frames' worth of freed memory in each.
    ctypes.CDLL(None).mallopt(_M_ARENA_MAX, 1)
    # Large frames then go back to the system when they are freed.
    ctypes.CDLL(None).mallopt(_M_MMAP_THRESHOLD, 4_000_000)
    # Until the stations run there is nothing to finish, and loading can take seconds.
    for stop in stops:
        signal.signal(stop, lambda *_: os._exit(0))

    from edge.appliance import start_appliance
    from edge.supervision import Supervision

    supervision = Supervision()
    daemon = start_appliance(config, cycles)
    settings = daemon.settings
    for stop in stops:
        signal.signal(stop, pass_on)
    log.info("device %s is running; data in %s", settings.device.id, settings.device.data_dir)
    supervision.ready()

    def check_progress() -> None:
        daemon.check_threads()
        supervision.report(daemon.stalled_stations())

    def stop_when_finished() -> None:
        daemon.finish()
        pass_on(signal.SIGTERM)

    if cycles:
        Thread(target=stop_when_finished, daemon=True).start()
    status = 0
    try:
        while _next_signal(signals, check_progress) == signal.SIGHUP:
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


def _next_signal(signals: int, meanwhile: Callable[[], None]) -> int:
    while not select.select([signals], [], [], _CHECK_EVERY_S)[0]:
        meanwhile()
    return os.read(signals, 1)[0]
