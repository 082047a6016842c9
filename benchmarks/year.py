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

from tests.rigs.broker import free_port, wait_until
from tests.rigs.clock import Clock
from tests.rigs.faults import noisy
from tests.rigs.heap import CYCLES_A_DAY, heap_at, make_heap
from tests.rigs.metered import METERED
from tests.rigs.rtsp import RtspCamera, encode
from tests.rigs.trial import HEADING, PATIENCE_S, Count, Trial
from tests.rigs.usage import Usage, least, usage_of

# The default quota for records lasts for decades. This one leaves the newest 10,000.
QUOTA = "storage: {record_quota: 5MB}\n"
_AWAY_CYCLES = 4
_YARD = {"driver": "rtsp", "warm_up": "100ms", "detect_frozen": False}
# In the order of a Usage.
_COLUMNS = {
    "Resident": "{:.0f} MB",
    "Anonymous": "{:.1f} MB",
    "`malloc` in use": "{:.2f} MB",
    "Python blocks": "{:,}",
    "File handles": "{}",
    "Threads": "{}",
    "Photos": "{:,}",
    "Data folder": "{:.1f} MB",
}


def _has_arrived(trial: Trial, count: int) -> bool:
    return trial.at_fleet("SELECT coalesce(max(id), 0) FROM records")[0][0] >= count


def _live_a_day(trial: Trial, clock: Clock, cycles: int) -> Counter[str]:
    frames, statusages = trial.unit / "frames", Counter()
    for cycle in range(cycles):
        if cycle == cycles // 3:
            frames.rename(frames.with_name("away"))
        if cycle == cycles // 3 + _AWAY_CYCLES:
            frames.with_name("away").rename(frames)
        clock.let_pass(86400 // cycles)
        statusages[trial.tell("trigger", station="bin")["record"]["status"]] += 1
    return statusages


def live(folder: Path, days: int, cycles: int = CYCLES_A_DAY) -> tuple[Count, list[Usage]]:
    """With so many cycles a day. Gives the count, and the usage at the end of each day."""
    packets = [packet for _, packet in encode(noisy(heap_at(n)) for n in range(100))]
    camera = RtspCamera(lambda: enumerate(itertools.cycle(packets)))
    with Trial(folder) as trial, ExitStack() as plugged:
        clock, usages, statusages = Clock(folder), [], Counter()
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
        trial.start(clock.environment, METERED)
        for day in range(1, days + 1):
            # The network camera is away for a day a week.
            if day % 7 == 3:
                plugged.close()
            elif day % 7 == 4:
                plugged.enter_context(camera)
            # A day's records at once cost the fleet a fraction of what they do one by one.
            trial.fleet.send_signal(signal.SIGSTOP)
            statusages += _live_a_day(trial, clock, cycles)
            trial.fleet.send_signal(signal.SIGCONT)
            wait_until(partial(_has_arrived, trial, trial.status()["last_seq"]), PATIENCE_S, 0.03)
            usages.append(usage_of(trial, "bin"))
            print(f"day {day}: {usages[-1]}", file=sys.stderr)
        count = trial.count(600)
        events = trial.at_fleet("SELECT station, event, count(*) FROM records GROUP BY 1, 2")
        print(statusages, events, f"{camera.sessions} camera sessions", file=sys.stderr)
        assert statusages["invalid"] == days * _AWAY_CYCLES, statusages
        return count, usages


def main() -> None:
    days, cycles = map(int, sys.argv[1:] or (365, CYCLES_A_DAY))
    # In memory, because waiting for a disk would be most of the time.
    with tempfile.TemporaryDirectory(dir="/dev/shm") as folder:
        count, usages = live(Path(folder), days, cycles)
    print(HEADING, count.row(f"{days} days of {cycles} cycles"), sep="\n")
    print(f"\n| Week up to day | {' | '.join(_COLUMNS)} |\n{'|---' * (1 + len(_COLUMNS))}|")
    for day in (*range(30, days - 29, 60), days):
        cells = map(str.format, _COLUMNS.values(), least(usages[:day][-7:]))
        print(f"| {day} | {' | '.join(cells)} |")
    sys.exit(count.received != count.made)


if __name__ == "__main__":
    main()
