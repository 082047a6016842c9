"""A year of five-minute cycles in fast time, with cameras that drop out.

The daemon's clock and uptime move five minutes on before each reading, so retention and trackers
live through the whole year. Beside it, a network camera comes and goes in real time.
For a shorter run, give the days and the cycles a day.
"""

import itertools
import signal
import sys
import tempfile
from collections import Counter
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import NamedTuple

import psutil

from tests.rigs.broker import free_port, wait_until
from tests.rigs.clock import Clock
from tests.rigs.faults import noisy
from tests.rigs.heap import CYCLES_A_DAY, heap_at, make_heap
from tests.rigs.rtsp import RtspCamera, encode
from tests.rigs.trial import HEADING, PATIENCE_S, Count, Trial

# The default quota for records lasts for decades. This one leaves the newest 10,000.
QUOTA = "storage: {record_quota: 5MB}\n"
_YARD = {"driver": "rtsp", "warm_up": "100ms", "detect_frozen": False}


class Use(NamedTuple):
    day: int
    resident_mb: float
    handles: int
    threads: int
    photos: int
    data_mb: float


def _use(trial: Trial, day: int) -> Use:
    daemon = psutil.Process(trial.daemon.pid)
    files = [path for path in trial.data.rglob("*") if path.is_file()]
    photos = sum(path.parent == trial.data / "photos/bin" for path in files)
    size = sum(path.stat().st_size for path in files if path.exists())
    resident = daemon.memory_info().rss
    return Use(day, resident / 1e6, daemon.num_fds(), daemon.num_threads(), photos, size / 1e6)


def _has_arrived(trial: Trial, count: int) -> bool:
    return trial.at_fleet("SELECT coalesce(max(id), 0) FROM records")[0][0] >= count


def _live_a_day(trial: Trial, clock: Clock, cycles: int) -> Counter[str]:
    frames, statuses = trial.unit / "frames", Counter()
    for cycle in range(cycles):
        if cycle == cycles // 3:
            frames.rename(frames.with_name("away"))
        if cycle == cycles // 3 + 4:
            frames.with_name("away").rename(frames)
        clock.let_pass(86400 // cycles)
        statuses[trial.tell("trigger", station="bin")["record"]["status"]] += 1
    return statuses


def live(folder: Path, days: int, cycles: int = CYCLES_A_DAY) -> tuple[Count, list[Use]]:
    """With so many cycles a day. The network camera is away on every seventh."""
    packets = [packet for _, packet in encode(noisy(heap_at(n)) for n in range(100))]
    camera = RtspCamera(lambda: enumerate(itertools.cycle(packets)))
    with Trial(folder) as trial, ExitStack() as plugged:
        clock, uses, statuses = Clock(folder), [], Counter()
        clock.set(clock.now() - days * 86400)
        plugged.enter_context(camera)
        stations = {"bin": f"{make_heap(trial.unit, cycles)}, trigger: command"}
        trial.configure(
            stations, mqtt="max_rate: 0", more=f"{QUOTA}modbus: {{listen: {free_port()}}}"
        )
        second = {
            ("cameras", "yard"): {**_YARD, "url": camera.url},
            ("stations", "yard"): {"task": "fill", "camera": "yard", "every": "1s"},
        }
        trial.change(second)
        trial.start_fleet()
        trial.start(clock.environment)
        for day in range(1, days + 1):
            if day % 7 == 3:
                plugged.close()
            elif day % 7 == 4:
                plugged.enter_context(camera)
            # A day's records at once cost the fleet a fraction of what they do one by one.
            trial.fleet.send_signal(signal.SIGSTOP)
            statuses += _live_a_day(trial, clock, cycles)
            trial.fleet.send_signal(signal.SIGCONT)
            wait_until(partial(_has_arrived, trial, trial.status()["last_seq"]), PATIENCE_S, 0.03)
            uses.append(_use(trial, day))
            print(uses[-1], file=sys.stderr)
        count = trial.count(600)
        events = trial.at_fleet("SELECT station, event, count(*) FROM records GROUP BY 1, 2")
        print(statuses, events, f"{camera.sessions} camera sessions", file=sys.stderr)
        return count, uses


def main() -> None:
    days, cycles = map(int, sys.argv[1:] or (365, CYCLES_A_DAY))
    # In memory, because waiting for a disk would be most of the time.
    with tempfile.TemporaryDirectory(dir="/dev/shm") as folder:
        count, uses = live(Path(folder), days, cycles)
    print(HEADING, count.row(f"{days} days of {cycles} cycles"), sep="\n")
    print(
        "\n| Day | Resident | File handles | Threads | Photos | Data folder |",
        "|---" * 6 + "|",
        sep="\n",
    )
    for use in (*uses[29:-30:60], uses[-1]):
        print("| {} | {:.1f} MB | {} | {} | {:,} | {:.1f} MB |".format(*use))
    sys.exit(count.received != count.made)


if __name__ == "__main__":
    main()
