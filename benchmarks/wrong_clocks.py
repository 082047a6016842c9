"""The daemon under a clock of its own that starts in 1970, jumps, and crosses summer time."""

import json
import sys
import tempfile
import time
from datetime import datetime
from itertools import pairwise
from pathlib import Path

from edge.formats.records import Values
from tests.rigs.clock import Clock
from tests.rigs.heap import make_heap
from tests.rigs.trial import HEADING, Count, Trial

DAY_S = 86400
# Central Europe's rule, which needs no files, and its two changes of 2027.
_ZONE = "CET-1CEST,M3.5.0,M10.5.0/3"
_SPRING, _AUTUMN = "2027-03-28T01:00:00Z", "2027-10-31T01:00:00Z"
_TIMER_S = 0.25
_FULL_PCT = 80
_LIMITS = f"nearly_full_pct: 70, full_pct: {_FULL_PCT}"


def _unix_s(text: str) -> float:
    return datetime.fromisoformat(text.replace("Z", "+00:00")).timestamp()


class Bin:
    """It fills in a day, and is read `cycles` times a day. `timer` is a station beside it."""

    def __init__(self, trial: Trial, clock: Clock, cycles: int) -> None:
        self._trial, self._clock, self._cycles = trial, clock, cycles
        stations = {"bin": f"{make_heap(trial.unit, cycles)}, trigger: command, {_LIMITS}"}
        trial.configure(stations, more="storage: {keep_photos: 36h}")
        timer = {
            ("cameras", "yard"): {"driver": "folder", "path": "frames", "loop": True},
            ("stations", "timer"): {"task": "fill", "camera": "yard", "every": f"{_TIMER_S}s"},
        }
        trial.change(timer)

    def day(self) -> list[Values]:
        return [self._read() for _ in range(self._cycles)]

    def _read(self) -> Values:
        self._clock.let_pass(DAY_S // self._cycles)
        return self._trial.tell("trigger", station="bin")["record"]


def _jump(trial: Trial, clock: Clock, unix_s: float) -> None:
    """The timer must neither stall nor rush."""

    def ticks() -> int:
        timer = trial.status()["stations"]["timer"]
        return timer["readings"] + timer["skipped"]

    began, before = time.monotonic(), ticks()
    clock.set(unix_s)
    trial.measure(3, "timer")
    assert ticks() - before <= (time.monotonic() - began) / _TIMER_S + 3


def _forecast_error_h(day: list[Values]) -> float:
    """The worst of the day's first half, against when the bin did become full."""
    full = next(r for r in day if r["values"].get("level_pct", 0) >= _FULL_PCT)
    errors = []
    for record in day[len(day) // 8 : len(day) // 2]:
        hours, full_at = record["values"]["time_to_full_h"], record["values"]["full_at"]
        errors.append(abs(hours - (full["uptime_s"] - record["uptime_s"]) / 3600))
        if record["clock"] == "synced":
            assert abs(_unix_s(full_at) - _unix_s(record["time"]) - hours * 3600) < 2
        else:
            assert full_at is None
    return max(errors)


def _expiry_is_by_age(trial: Trial, keep_s: float) -> bool:
    now_s = trial.status()["uptime_s"]
    return all(
        (trial.data / r["photo"]).exists() == (now_s - r["uptime_s"] < keep_s)
        for r in trial.stored()
        if r["station"] == "bin" and r["photo"] and abs(now_s - r["uptime_s"] - keep_s) > 60
    )


def endure(trial: Trial, cycles: int) -> tuple[Count, dict[str, float]]:
    """Gives the count, and the forecast's error in hours on the day after each change."""
    clock = Clock(trial.folder)
    heap = Bin(trial, clock, cycles)
    clock.set(10, synced=False)
    trial.start_fleet()
    trial.start(clock.environment | {"TZ": _ZONE})
    heap.day()
    errors = {"1970": _forecast_error_h(heap.day())}
    assert "clock" in trial.concerns()
    jumps = {
        "synced": time.clock_gettime(time.CLOCK_REALTIME),
        "ten years on": _unix_s(_SPRING) + 3650 * DAY_S,
        "back, and into summer time": _unix_s(_SPRING) - DAY_S / 4,
        "out of summer time": _unix_s(_AUTUMN) - DAY_S / 4,
        "an hour back": _unix_s(_AUTUMN) + DAY_S * 3 / 4 - 3600,
    }
    for name, unix_s in jumps.items():
        _jump(trial, clock, unix_s)
        assert _expiry_is_by_age(trial, 1.5 * DAY_S), name
        day = heap.day()
        errors[name] = _forecast_error_h(day)
        for one, other in pairwise(day):
            apart_s = _unix_s(other["time"]) - _unix_s(one["time"])
            assert abs(apart_s - (other["uptime_s"] - one["uptime_s"])) < 0.5
    count = trial.count()
    assert len(trial.events("clock_set")) == len(jumps)
    assert len(trial.events("emptied")) == len(jumps) + 1
    _check_corrected_times(trial)
    return count, errors


def _check_corrected_times(trial: Trial) -> None:
    """What was made in 1970 is dated by the first sync, whatever the clock did later."""
    boot_unix_s = trial.events("clock_set")[0]["boot_unix_s"]
    early = [
        (clock, unix_s - json.loads(body)["uptime_s"])
        for clock, unix_s, body in trial.at_fleet("SELECT clock, time, body FROM records")
        if json.loads(body)["clock"] == "unsynced"
    ]
    assert {clock for clock, _ in early} == {"corrected"}
    assert (worst_s := max(abs(began - boot_unix_s) for _, began in early)) < 0.01, worst_s


def main() -> None:
    with tempfile.TemporaryDirectory() as folder, Trial(Path(folder)) as trial:
        count, errors = endure(trial, cycles=288)
    print(HEADING, count.row("Wrong clocks"), sep="\n")
    print("The forecast's worst error, in hours:", {k: round(v, 1) for k, v in errors.items()})
    sys.exit(not count.is_whole)


if __name__ == "__main__":
    main()
