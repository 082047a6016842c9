"""What a trial's daemon holds of memory, handles, threads and disk, and what it writes."""

import time
from typing import NamedTuple

import psutil

from tests.rigs.broker import wait_until
from tests.rigs.heap import CYCLE_S, CYCLES_A_DAY
from tests.rigs.metered import ANSWER, ASK
from tests.rigs.trial import PATIENCE_S


class Usage(NamedTuple):
    resident_mb: float
    # Resident, and of no file: the kernel cannot take it back.
    anonymous_mb: float
    malloc_mb: float
    python_blocks: int
    handles: int
    threads: int
    photos: int
    data_mb: float


def usage_of(trial, station):
    """The daemon must have been started with tests.rigs.metered. The photos are the station's."""
    daemon, seen = psutil.Process(trial.daemon.pid), len(trial.log)
    daemon.send_signal(ASK)
    [answer] = wait_until(lambda: [x for x in trial.log[seen:] if ANSWER in x], PATIENCE_S)
    malloc_bytes, blocks = map(int, answer.split()[-2:])
    memory = daemon.memory_info()
    files = [path for path in trial.data.rglob("*") if path.is_file()]
    return Usage(
        resident_mb=memory.rss / 1e6,
        anonymous_mb=(memory.rss - memory.shared) / 1e6,
        malloc_mb=malloc_bytes / 1e6,
        python_blocks=blocks,
        handles=daemon.num_fds(),
        threads=daemon.num_threads(),
        photos=sum(path.parent == trial.data / "photos" / station for path in files),
        data_mb=sum(path.stat().st_size for path in files if path.exists()) / 1e6,
    )


def least(usages):
    """Of each figure, which leaves out what a reading under way holds for a moment."""
    return Usage(*map(min, zip(*usages, strict=True)))


def written_a_day(trial, clock, readings):
    """By so many readings of `bin`, in MB: all that was written, and the photos among that."""
    daemon, photos = psutil.Process(trial.daemon.pid), 0
    before = daemon.io_counters().write_bytes
    for _ in range(readings):
        clock.let_pass(CYCLE_S)
        record = trial.tell("trigger", station="bin")["record"]
        assert record["status"] != "invalid", record
        photos += (trial.data / record["photo"]).stat().st_size if record["photo"] else 0
        # Acknowledgements are saved after half a second, in a commit of their own.
        time.sleep(0.7)
    scale = CYCLES_A_DAY / readings / 1e6
    return (daemon.io_counters().write_bytes - before) * scale, photos * scale
