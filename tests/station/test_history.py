import json
from dataclasses import replace

from edge import clock
from edge.config.section import Section
from edge.station.history import interpret
from edge.station.settings import StationSettings
from edge.tasks.instrument import Instrument
from edge.tasks.protocol import AlarmRule, Measurement, Task, Tracked

SETTINGS = StationSettings(task="gauge", camera="hall", every=1)
GAUGE = Task("gauge", Section, (), {}, dict, alarms=lambda _: [AlarmRule("high", "level", 80, 70)])
BLACK = Measurement("invalid", reason="dark")


def play(levels, task=GAUGE):
    """Each outcome, with the state going through JSON as it does through the store."""
    state, outcomes = {}, []
    for level in levels:
        measured = level if isinstance(level, Measurement) else Measurement("ok", {"level": level})
        instrument = Instrument(task, "plain", None, None)
        outcomes.append(interpret("bin", SETTINGS, instrument, state, measured, clock.now()))
        state = json.loads(json.dumps(outcomes[-1].state))
    return outcomes


def events(levels):
    return [(n, event.event) for n, outcome in enumerate(play(levels)) for event in outcome.events]


def test_a_level_that_hovers_raises_one_alarm():
    assert events([79, 81, 82, 78, 83, 71, 85, 69, 60]) == [(2, "high"), (8, "high_cleared")]


def test_one_spike_raises_none():
    assert events([10, 95, 10, 95, 10]) == []


def test_blindness_is_an_alarm_and_holds_the_others():
    doubtful = Measurement("uncertain", {"level": 5})
    levels = [90, 90, doubtful, doubtful, BLACK, BLACK, 90, 90]
    assert events(levels) == [(1, "high"), (4, "blind"), (7, "blind_cleared")]
    assert play(levels)[5].reading.alarms == ("blind", "high")


def test_only_ok_readings_reach_the_tracker():
    def add_up(options, state, measurement, moment):
        total = {"total": state.get("total", 0) + measurement.values["level"]}
        return Tracked(total, total, [("added", total)])

    outcomes = play([1, Measurement("uncertain", {"level": 50}), 2], replace(GAUGE, track=add_up))
    assert [outcome.reading.values.get("total") for outcome in outcomes] == [1, None, 3]
    assert [len(outcome.events) for outcome in outcomes] == [1, 0, 1]


def test_a_failing_tracker_does_not_cost_the_reading():
    (outcome,) = play([42], replace(GAUGE, track=lambda *_: 1 / 0))
    assert (outcome.reading.status, outcome.reading.values) == ("ok", {"level": 42})
