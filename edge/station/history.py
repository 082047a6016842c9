"""What a station makes of a measurement, given those before it: trends, alarms and events."""

import logging
from dataclasses import dataclass

from edge.clock import Moment
from edge.formats.records import Event, Reading, Values
from edge.station import alarms
from edge.station.settings import StationSettings
from edge.tasks.instrument import Instrument
from edge.tasks.protocol import Measurement, Task, Tracked

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Outcome:
    """These commit together, so that a restart neither repeats nor misses an event."""

    reading: Reading
    events: list[Event]
    state: Values


def interpret(
    station: str,
    settings: StationSettings,
    instrument: Instrument,
    state: Values,
    measurement: Measurement,
    moment: Moment,
) -> Outcome:
    task = instrument.task
    tracked = Tracked(_tracker_state(task, state))
    if measurement.status == "ok":
        try:
            tracked = task.track(settings, tracked.state, measurement, moment)
        except Exception:
            log.exception("station %s: tracking failed; the reading is kept without it", station)
    values = {**measurement.values, **tracked.values}
    before = state.get("alarms", {})
    blind = alarms.blind_rule(settings.blind_after)
    after = alarms.judge(before, blind, task.alarms(settings), measurement.status, values)
    reading = Reading(
        station=station,
        moment=moment,
        task=task.name,
        method=instrument.method,
        model=instrument.model.name if instrument.model else None,
        status=measurement.status,
        reason=measurement.reason,
        values=values,
        alarms=alarms.active(after),
    )
    events = [*tracked.events, *alarms.changes(before, after)]
    return Outcome(
        reading,
        [Event(station, moment, name, details) for name, details in events],
        {"task": task.name, "tracker": tracked.state, "alarms": after},
    )


def obey_task_command(
    station: str, settings: StationSettings, task: Task, state: Values, command: Values, at: Moment
) -> tuple[Values, list[Event], Values]:
    """The answer, the events and the next state. Raises InputError."""
    tracked = task.commands[command["command"]](settings, _tracker_state(task, state), command, at)
    events = [Event(station, at, name, details) for name, details in tracked.events]
    return tracked.values, events, {**state, "task": task.name, "tracker": tracked.state}


def _tracker_state(task: Task, state: Values) -> Values:
    return state["tracker"] if state.get("task") == task.name else {}
