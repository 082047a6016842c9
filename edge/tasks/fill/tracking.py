"""Follows a bin from reading to reading: its level, its comings and goings, and its future."""

from datetime import datetime, timezone
from typing import Any

from edge.clock import Moment
from edge.formats.records import Values
from edge.tasks.fill.bay import Bay, from_state, to_state
from edge.tasks.fill.emptying import Fall
from edge.tasks.fill.forecast import time_to_full
from edge.tasks.fill.levels import MAX_LEVEL_PCT
from edge.tasks.fill.options import FillOptions
from edge.tasks.fill.rhythm import HOUR_S, WEEK_H, expected_rise
from edge.tasks.fill.smoothing import Smoother
from edge.tasks.protocol import Measurement, Tracked, ValueSpec

TRACKED_VALUES = (
    ValueSpec("filtered_pct", "number", "%", "The level, smoothed and without wild readings"),
    ValueSpec("rate_pct_per_h", "number", "%/h", "How fast the bin is filling now"),
    ValueSpec("level_in_4h_pct", "number", "%", "The level in four hours, if it is not emptied"),
    ValueSpec("time_to_full_h", "number", "h", "Until the level reaches full_pct"),
    ValueSpec("time_to_full_low_h", "number", "h", "One time in ten it is full sooner than this"),
    ValueSpec("time_to_full_high_h", "number", "h", "One time in ten it is full later than this"),
    ValueSpec("full_at", "string", None, "When it will be full, in UTC; null on an unsynced clock"),
    ValueSpec("volume_m3", "number", "m3", "The filtered level's share of capacity_m3"),
    ValueSpec("mass_kg", "number", "kg", "The volume times density_kg_m3"),
)

_PRESENCE_READINGS = 2
# Less than this, in all, could be noise.
_LEAST_RISEN_POINTS = 10
# A longer gap says too little about the hour in which the bin filled.
_LONGEST_LESSON_H = 24
# In a longer gap, a bin can be emptied and half filled again.
_BLIND_SPELL_H = 4

Events = list[tuple[str, Values]]


def track(options: FillOptions, state: Values, measurement: Measurement, moment: Moment) -> Tracked:
    bay, reading = from_state(state), measurement.values["level_pct"]
    bay.note_clock(moment)
    events = _note_presence(bay, reading is not None)
    values: dict[str, Any] = dict.fromkeys(value.name for value in TRACKED_VALUES)
    if bay.present and reading is not None:
        events += _note_level(bay, options, reading, moment)
    if bay.present and bay.smoother and not (bay.interrupted and bay.smoother.doubted):
        level = _on_the_scale(bay.smoother.level)
        values |= {"filtered_pct": level, **_amounts(options, level)}
        if sum(bay.rhythm.risen) >= _LEAST_RISEN_POINTS:
            values |= _outlook(bay, bay.smoother, options, moment)
    return Tracked(to_state(bay), values, events)


def _note_presence(bay: Bay, seen: bool) -> Events:
    if bay.present is None:
        bay.present = seen
    bay.streak = bay.streak + 1 if seen != bay.present else 0
    if bay.streak < _PRESENCE_READINGS:
        return []
    bay.present, bay.streak, bay.interrupted = seen, 0, True
    if seen:
        return [("bin_placed", {})]
    return [("bin_removed", {"level_pct": bay.smoother and _on_the_scale(bay.smoother.level)})]


def _note_level(bay: Bay, options: FillOptions, reading: float, moment: Moment) -> Events:
    if bay.smoother is None or bay.moment is None:
        bay.smoother, bay.moment, bay.interrupted = Smoother(reading), moment, False
        return []
    before, now_h = bay.smoother.level, moment.unix_s / HOUR_S
    gap_h = _hours_between(bay.moment, moment)
    unbroken = gap_h is not None and not bay.interrupted
    # Across a break, the level may have moved as far as it does in a day.
    hours = gap_h if unbroken and gap_h is not None else _LONGEST_LESSON_H
    usual = float(expected_rise(bay.rates(moment), now_h - hours, hours)) if unbroken else 0
    jumped = bay.smoother.update(reading, usual, hours)
    if bay.smoother.doubted:
        return []
    after, bay.moment, bay.interrupted = bay.smoother.level, moment, False
    bay.fall = bay.fall or Fall(before, before)
    sudden = jumped and after < before
    if emptied := bay.fall.follow(after, sudden, usual if hours > _BLIND_SPELL_H else 0):
        was, left = map(_on_the_scale, emptied)
        return [("emptied", {"from_pct": was, "to_pct": left, **_amounts(options, was - left)})]
    # A full bin cannot rise, nor one that is being dug out, which does not make this a quiet hour.
    can_rise = before < options.full_pct and not sudden and not bay.fall.being_dug
    if unbroken and hours <= _LONGEST_LESSON_H and can_rise:
        bay.scatter.learn(usual, after - before)
        if bay.knows_the_hour(moment):
            bay.rhythm.learn(now_h, hours, after - before)
    return []


def _hours_between(then: Moment, now: Moment) -> float | None:
    if then.boot == now.boot:
        return max(now.uptime_s - then.uptime_s, 0) / HOUR_S
    if then.synced and now.synced and now.unix_s >= then.unix_s:
        return (now.unix_s - then.unix_s) / HOUR_S
    return None


def _outlook(bay: Bay, smoother: Smoother, options: FillOptions, moment: Moment) -> Values:
    rates, now_h = bay.rates(moment), moment.unix_s / HOUR_S
    values = {
        "rate_pct_per_h": round(float(smoother.pace * rates[int(now_h) % WEEK_H]), 2),
        "level_in_4h_pct": _on_the_scale(
            smoother.level + smoother.rise(expected_rise(rates, now_h, 4))
        ),
        **time_to_full(smoother, bay.scatter, rates, now_h, options.full_pct),
    }
    if moment.synced and (hours := values["time_to_full_h"]) is not None:
        full_at = datetime.fromtimestamp(moment.unix_s + hours * HOUR_S, timezone.utc)
        values["full_at"] = f"{full_at:%Y-%m-%dT%H:%M:%SZ}"
    return values


def _amounts(options: FillOptions, points: float) -> Values:
    volume = options.capacity_m3 and options.capacity_m3 * points / 100
    mass = None if volume is None else options.density_kg_m3 and volume * options.density_kg_m3
    return {"volume_m3": volume and round(volume, 4), "mass_kg": mass and round(mass, 1)}


def _on_the_scale(level: float) -> float:
    return round(float(min(max(level, 0), MAX_LEVEL_PCT)), 1)
