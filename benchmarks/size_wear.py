"""Six weeks on the simulated belt, with nightly stops and two feeds: does the wear alarm tell?

The frames go through the same measuring, tracking and alarm code as in the daemon.
"""

from collections import Counter

import cv2

from edge.clock import Moment
from edge.formats.records import Values
from edge.optics.frame import MAIN, Frame
from edge.optics.geometry import Geometry
from edge.simulation.belt import MM_PER_PX, REGIONS, Belt
from edge.simulation.light import DAY, WEEK
from edge.station.history import interpret, obey_task_command
from edge.station.settings import settings_for
from edge.tasks.instrument import load_instrument
from edge.tasks.size import TASK

WEEKS = 6
EVERY_S = DAY // 10
RUNS_FOR_S = 0.8 * DAY
# By their d50 with sharp blades, in mm. They take turns by the day.
FEEDS = {"cans": 36, "profiles": 48}


def run(rise: float) -> None:
    settings = settings_for("size").model_validate(
        {"task": "size", "camera": "belt", "every": EVERY_S, "mm_per_px": MM_PER_PX}
    )
    instrument = load_instrument(TASK, settings, None)
    geometry = Geometry(REGIONS["belt"], mm_per_px=MM_PER_PX)
    state: Values = {}
    tally: Counter[str] = Counter()
    wear, raised = [], None
    for seconds in range(0, int(WEEKS * WEEK), int(EVERY_S)):
        moment = Moment(seconds, True, "boot", seconds)
        day, into_day = divmod(seconds, DAY)
        feed = list(FEEDS)[int(day) % len(FEEDS)]
        for command in ["feed"] if seconds else ["blades_changed", "feed"]:
            told = {"command": command, "name": feed}
            state = obey_task_command("belt", settings, TASK, state, told, moment)[2]
        stopped = into_day >= RUNS_FOR_S
        stopped_at = day * DAY + RUNS_FOR_S - EVERY_S if stopped else None
        photo = Belt(0, FEEDS[feed], rise / WEEKS).shoot(seconds, stopped_at).pixels
        measurement = instrument.measure({MAIN: geometry.apply(Frame(photo))})
        outcome = interpret("belt", settings, instrument, state, measurement, moment)
        state, values = outcome.state, outcome.reading.values
        tally["readings"] += 1
        tally["not ok"] += measurement.status != "ok"
        tally["stopped"] += stopped
        tally["stops missed"] += stopped and not values.get("belt_stopped")
        tally["false stops"] += not stopped and bool(values.get("belt_stopped"))
        wear.append(values.get("worst_wear_pct") or 0)
        if raised is None and "wear" in outcome.reading.alarms:
            raised = f"alarm on day {day + 1:.0f}"
    print(f"d50 rises {rise:.0%}: {raised or 'no alarm'}, most wear {max(wear)}%; {dict(tally)}")


if __name__ == "__main__":
    cv2.setNumThreads(1)
    run(0.2)
    run(0)
