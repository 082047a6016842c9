import json

import numpy as np
import pytest

from edge.clock import Moment
from edge.errors import InputError
from edge.optics.frame import MAIN, Frame
from edge.simulation.belt import Belt
from edge.station.history import interpret, obey_task_command
from edge.station.settings import settings_for
from edge.tasks.instrument import load_instrument
from edge.tasks.size import TASK
from edge.tasks.size.gauge import Gauge
from edge.tasks.size.particles import Outlines, Particles

HOUR = 3600
GREY = np.full((300, 400), 100, np.uint8)


class Station:
    """The daemon's tracking and alarms, on particles that are given, not outlined."""

    def __init__(self, **keys):
        given = {"task": "size", "camera": "belt", "every": "10s", **keys}
        self.settings = settings_for("size").model_validate(given)
        self.instrument = load_instrument(TASK, self.settings, None)
        self.rng = np.random.default_rng(0)
        self.state, self.seconds, self.boot, self.events = {}, 0, "a", []

    def load(self, d50, count=100):
        areas = np.pi / 4 * (d50 * self.rng.lognormal(0, 0.1, count)) ** 2
        outlines = Outlines(areas, areas, self.rng.uniform(0, 300, (count, 2)), np.ones(count))
        return Particles(outlines, np.arange(count), None, 6)

    def read(self, particles, after=10, mm_per_px=1.0):
        gauge = Gauge(lambda _: particles, None, self.settings, 1)
        return self.take(gauge.measure({MAIN: Frame(GREY, mm_per_px, sound=True)}), after)

    def take(self, measurement, after=10):
        self.seconds += after
        at = Moment(0, False, self.boot, self.seconds)
        outcome = interpret("belt", self.settings, self.instrument, self.state, measurement, at)
        self.state = json.loads(json.dumps(outcome.state, allow_nan=False))
        self.events += [event.event for event in outcome.events]
        return outcome.reading

    def run(self, d50, hours, **keys):
        return [self.read(self.load(d50), HOUR, **keys) for _ in range(hours)][-1]

    def tell(self, command, **arguments):
        told, at = {"command": command, **arguments}, Moment(0, False, self.boot, self.seconds)
        answer, _, self.state = obey_task_command("belt", self.settings, TASK, self.state, told, at)
        return answer


def test_the_window_pools_by_area_and_forgets():
    station = Station(window="1min", sieves_mm=[15])
    station.read(station.load(10, count=400))

    both = station.read(station.load(20)).values
    later = [station.read(station.load(20)).values for _ in range(7)][-1]

    assert both.keys() == {spec.name for spec in TASK.values}
    assert both["window_particles"] == 500
    assert both["window_passing_pct"]["15"] == pytest.approx(50, abs=3)
    assert later["window_d50_mm"] == pytest.approx(20, rel=0.04)
    assert later["window_passing_pct"]["15"] < 2


def test_a_stopped_belt_counts_once_while_the_light_changes():
    station = Station(window="1d")
    shots = Belt().shoot(0), Belt().shoot(30_000, stopped_at=0), Belt().shoot(30_010)
    frames = [{MAIN: Frame(shot.pixels[100:540, :600], 1.0)} for shot in shots]

    first, still, moved = (station.take(station.instrument.measure(f)).values for f in frames)

    assert [values["belt_stopped"] for values in (first, still, moved)] == [False, True, False]
    assert still["window_particles"] == first["particles"]
    assert moved["window_particles"] == first["particles"] + moved["particles"]


@pytest.mark.parametrize(("speed", "seen_pct", "counted"), [(0.8, 5, 200), (0.01, 100, 125)])
def test_the_speed_gives_the_share_seen_and_overlap_counts_once(speed, seen_pct, counted):
    station = Station(belt_speed_m_s=speed)

    _, values = (station.read(station.load(20)).values for _ in range(2))

    assert (values["seen_pct"], values["window_particles"]) == (seen_pct, counted)


def test_a_bare_belt_raises_no_alarm_and_one_lump_does():
    station = Station(oversize_mm=100)
    for _ in range(5):
        assert station.read(station.load(20, count=0)).values["bare_belt"]
    for particles in station.load(20), station.load(200, count=1), station.load(20):
        station.read(particles)

    assert station.events == ["oversize", "oversize_cleared"]


def test_wear_is_judged_for_each_feed_until_the_blades_are_changed():
    station = Station()
    assert station.run(20, 2).values["baseline"] == "none"
    station.tell("blades_changed")
    for feed, d50 in [("Cans", 20), ("tyres", 40), ("cans ", 20)]:
        station.tell("feed", name=feed)
        assert station.run(d50, 40).alarms == ()

    worn = station.run(24, 100)
    station.tell("feed", name="tyres")
    other_feed = station.run(40, 3)
    answer = station.tell("blades_changed")

    assert worn.values["wear_pct"] == pytest.approx(20, abs=2)
    assert worn.alarms == other_feed.alarms == ("wear",)
    assert answer["wear_pct"] == pytest.approx({"cans": 20, "tyres": 0}, abs=2)
    assert station.run(40, 3).alarms == ()
    assert station.events == ["baseline_frozen", "baseline_frozen", "wear", "wear_cleared"]


def test_a_restart_or_a_new_scale_neither_adds_wear_nor_loses_it():
    station = Station()
    station.tell("blades_changed")
    station.run(20, 40)
    before = station.run(21, 100).values["wear_pct"]
    station.boot, station.seconds = "b", 0

    after = station.run(21, 100, mm_per_px=1.5).values

    assert before == pytest.approx(5, abs=1)
    assert (after["baseline"], after["wear_pct"]) == ("frozen", pytest.approx(before, abs=1))


def test_the_state_stays_small_and_feeds_are_limited():
    station = Station(window="1min")
    station.tell("blades_changed")
    for number in range(20):
        station.tell("feed", name=f"material {number}")
        station.read(station.load(20))
    for _ in range(10):
        station.read(station.load(20))

    assert len(json.dumps(station.state)) < 4500
    with pytest.raises(InputError, match="follows 20 feeds"):
        station.tell("feed", name="one more")
    with pytest.raises(InputError, match="needs a 'name'"):
        station.tell("feed")
