import json
from datetime import datetime

import numpy as np
import pytest
from pydantic import ValidationError

from edge.clock import Moment
from edge.simulation.light import DAY, HOUR, WEEK
from edge.simulation.stays import worked
from edge.station import alarms
from edge.tasks.fill import TASK, FillOptions
from edge.tasks.protocol import Measurement

EPOCH = 1.8e9


class Station:
    """Its state passes through JSON at every reading, as across a restart."""

    def __init__(self, **options):
        self.options, self.state, self.events, self.seconds = FillOptions(**options), {}, [], 0
        self.clock = {"offset_s": EPOCH, "synced": True, "boot": "a"}

    def read(self, *levels, every=300):
        for level in levels:
            self.seconds += every
            offset_s, synced, boot = self.clock.values()
            moment = Moment(offset_s + self.seconds, synced, boot, self.seconds)
            reading = Measurement("ok", {"level_pct": level})
            before = json.dumps(self.state)
            tracked = TASK.track(self.options, self.state, reading, moment)
            assert json.dumps(self.state) == before
            self.state = json.loads(json.dumps(tracked.state, allow_nan=False))
            self.events += tracked.events
        return json.loads(json.dumps(tracked.values, allow_nan=False))

    @property
    def names(self):
        return [name for name, _ in self.events]


def test_noise_is_smoothed():
    station, noise = Station(), np.random.default_rng(0).normal(0, 4, 200)
    filtered = [station.read(50 + error)["filtered_pct"] for error in noise]
    assert np.std(filtered[20:]) < 1.5
    assert station.events == []


def test_wild_readings_move_nothing():
    station = Station()
    assert station.read(*[70] * 5, 5, 5, 70, None, 70, 100, 5, 100)["filtered_pct"] == 70
    assert station.events == []


@pytest.mark.parametrize("every", [0.2, 300, DAY])
def test_an_emptying_is_told_once_with_what_was_taken(every):
    station = Station(capacity_m3=2, density_kg_m3=500)
    values = station.read(*[90] * 5, *[10] * 9, every=every)
    details = {"from_pct": 90, "to_pct": 10, "volume_m3": 1.6, "mass_kg": 800}
    assert station.events == [("emptied", details)]
    assert (values["volume_m3"], values["mass_kg"]) == (0.2, 100)


@pytest.mark.parametrize(
    "fall",
    [
        [60, 30],
        [40] * 4,
        [65] * 4 + [48] * 4 + [33] * 4 + [18] * 4,
        range(90, 0, -3),
        range(90, 0, -1),
        [level / 5 for level in range(450, 0, -1)],
    ],
)
def test_a_bin_that_is_dug_out_bit_by_bit_is_emptied_once(fall):
    station = Station()
    for _ in range(2):
        assert station.read(*[90] * 9, *fall, *[0] * 40, every=10)["filtered_pct"] < 5
    assert station.names == ["emptied"] * 2
    assert [details["from_pct"] for _, details in station.events] == pytest.approx([90] * 2, abs=3)


def test_a_level_that_drifts_with_the_light_is_no_emptying():
    station = Station()
    station.read(*[35] * 20, *[25] * 40, *[15] * 40, *[25] * 40)
    assert station.events == []


def filling_station():
    """It has seen a noisy level rise by 5 points an hour, up to 90."""
    station, noise = Station(), np.random.default_rng(0).normal(0, 5, 72)
    station.read(*(np.linspace(0, 90, 72) + noise).tolist(), every=900)
    return station


@pytest.mark.parametrize("gap", [8 * HOUR, 3 * DAY, 30 * DAY])
def test_a_bin_that_stood_still_through_a_blind_spell_is_not_thought_to_have_filled(gap):
    station = filling_station()
    station.read(*[5] * 6, every=60)
    assert station.read(5, every=gap)["filtered_pct"] < 8
    station.read(*[5] * 5)
    assert station.names == ["emptied"]


def test_a_bin_that_was_emptied_and_half_filled_in_a_blind_spell_is_told():
    station = filling_station()
    station.read(60, every=DAY)
    station.read(60, 60)
    assert station.names == ["emptied"]


def test_two_wild_readings_do_not_repeat_an_alarm():
    raised, names = {}, []
    for level in (97, 97, 20, 20, 97, 97):
        rules, before = TASK.alarms(FillOptions()), raised
        raised = alarms.judge(before, alarms.blind_rule(3), rules, "ok", {"level_pct": level})
        names += [name for name, _ in alarms.changes(before, raised)]
    assert names == ["nearly_full", "full"]


def test_the_state_of_the_first_release_is_taken_up():
    station = Station()
    station.read(*[90] * 5)
    del station.state["fall"], station.state["synced_boot"], station.state["smoother"]["surprise"]
    station.read(10, 10, 10)
    assert station.names == ["emptied"]


def test_a_heap_that_is_pressed_down_is_no_emptying():
    station = Station()
    assert station.read(*[90] * 5, *[65] * 3)["filtered_pct"] == 65
    assert station.events == []


@pytest.mark.parametrize(("level", "last"), [(0, ["emptied"]), (88, [])])
def test_a_bin_leaves_and_one_comes(level, last):
    station = Station()
    assert station.read(90, 90, None, None, None)["filtered_pct"] is None
    assert station.read(*[level] * 5)["filtered_pct"] == pytest.approx(level, abs=1)
    assert station.names == ["bin_removed", "bin_placed", *last]


def test_a_bin_that_stands_still_gets_no_forecast():
    values = Station().read(*[40] * 30)
    assert list(values) == [value.name for value in TASK.values[3:]]
    assert {name for name, value in values.items() if value is not None} == {"filtered_pct"}


@pytest.mark.parametrize("every", [1, 900])
def test_a_steady_rise_is_forecast(every):
    station = Station(full_pct=100)
    values = station.read(*range(60), every=every)
    hours = 41 * every / HOUR
    assert values["rate_pct_per_h"] == pytest.approx(HOUR / every, rel=0.15)
    assert values["time_to_full_h"] == pytest.approx(hours, rel=0.15)
    assert values["time_to_full_low_h"] < hours < values["time_to_full_high_h"]
    full_at = datetime.strptime(values["full_at"], "%Y-%m-%dT%H:%M:%S%z").timestamp()
    assert full_at - EPOCH - station.seconds == pytest.approx(
        values["time_to_full_h"] * HOUR, abs=1
    )


@pytest.mark.parametrize("still_synced", [True, False])
def test_a_friday_evening_forecast_waits_for_monday(still_synced):
    station, friday = Station(), 2 * WEEK + 4 * DAY + 14 * HOUR
    times = np.arange(HOUR, friday + 1, HOUR)
    # Two points a working hour, and 75 by now: two hours today, and eight on Monday.
    levels = [(2 * (worked(time) - worked(friday)) / HOUR + 75) % 95 for time in times.tolist()]
    station.read(*levels[:-1], every=HOUR)
    station.clock["synced"] = still_synced
    values = station.read(levels[-1], every=HOUR)
    assert values["time_to_full_h"] == pytest.approx(2 + 56 + 8, abs=3)
    assert len(json.dumps(station.state)) < 4000


def test_a_clock_that_jumps_does_not_bend_the_rate():
    station = Station()
    station.clock |= {"offset_s": 0, "synced": False}
    assert station.read(*range(40), every=900)["full_at"] is None
    station.clock |= {"offset_s": EPOCH, "synced": True}
    assert station.read(40, 41, every=900)["rate_pct_per_h"] == pytest.approx(4, rel=0.2)
    station.clock = {"offset_s": 0, "synced": False, "boot": "b"}
    values = station.read(50, 51, 52, every=900)
    assert values["rate_pct_per_h"] == pytest.approx(4, rel=0.2)
    assert (values["full_at"], station.events) == (None, [])


def test_a_density_alone_is_refused():
    with pytest.raises(ValidationError, match="capacity_m3"):
        FillOptions(density_kg_m3=500)
