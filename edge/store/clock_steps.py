"""Notices that the clock was set, from the moments of the records."""

from collections.abc import Iterable

from edge.clock import Moment, now
from edge.formats.records import DEVICE_STATION, Event

# Slewing moves the clock and the uptime alike, so only a step changes their difference.
SMALLEST_STEP_S = 1.0


def follow_clock(last: Moment | None, moments: Iterable[Moment]) -> tuple[Moment, list[Event]]:
    """The newest moment, and a `clock_set` for each time that the clock jumped or was synced."""
    events = []
    for moment in moments:
        if last is not None and last.boot == moment.boot:
            if moment.uptime_s < last.uptime_s:
                # A slow station's reading, begun before the last one.
                continue
            step_s = _boot_unix_s(moment) - _boot_unix_s(last)
            if abs(step_s) >= SMALLEST_STEP_S or (moment.synced and not last.synced):
                values = {"step_s": round(step_s, 3), "boot_unix_s": round(_boot_unix_s(moment), 3)}
                events.append(Event(DEVICE_STATION, moment, "clock_set", values))
        last = moment
    return last or now(), events


def _boot_unix_s(moment: Moment) -> float:
    return moment.unix_s - moment.uptime_s
