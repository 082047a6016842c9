"""What a size station keeps between readings: the window, the feed and the blades' wear."""

import re

from edge.clock import Moment
from edge.errors import InputError
from edge.formats.records import Values
from edge.tasks.protocol import AlarmRule, Measurement, Tracked
from edge.tasks.size import wear, window
from edge.tasks.size.options import SizeOptions
from edge.tasks.size.particles import Sizing

DEFAULT_FEED = "default"

_MOST_FEEDS = 20
_WEAR_CLEARS_AT = 0.5


def alarms(options: SizeOptions) -> list[AlarmRule]:
    limit = options.wear_alarm_pct
    rules = [AlarmRule("wear", "worst_wear_pct", limit, _WEAR_CLEARS_AT * limit)]
    if size := options.oversize_mm:
        # A lump is in one frame only.
        rules.append(AlarmRule("oversize", "top_size_mm", size, size, raise_after=1, clear_after=1))
    return rules


def track(options: SizeOptions, state: Values, measurement: Measurement, moment: Moment) -> Tracked:
    sizing: Sizing = measurement.detail
    feed, feeds = state.get("feed", DEFAULT_FEED), dict(state.get("feeds", {}))
    parts, elapsed_s = state.get("window", []), None
    # Uptime never jumps, as the clock can, but it means nothing after a restart of the device.
    if state.get("boot") == moment.boot:
        elapsed_s = moment.uptime_s - state["uptime_s"]
    if state.get("gauge", sizing.gauge) != sizing.gauge:
        parts, feeds = [], {name: wear.carry_over(one) for name, one in feeds.items()}
    parts = [] if elapsed_s is None else window.slide(parts, options.window, moment)

    loaded = sizing.curve_mm is not None
    stopped = loaded and window.lies_still(state.get("landmarks", []), sizing.particles)
    passed = None if stopped else window.fields_passed(options, sizing, elapsed_s)
    events = []
    if loaded and not stopped:
        new, values = min(passed or 1, 1), measurement.values
        parts = window.add(parts, options.window, moment, sizing, values["basis"], new)
        if state.get("watching"):
            before, count = feeds.get(feed, {}), new * values["particles"]
            feeds[feed] = wear.follow(
                before, values["d50_mm"], count, elapsed_s or 0, options.baseline
            )
            if "baseline" in feeds[feed].keys() - before.keys():
                events.append(("baseline_frozen", {"feed": feed}))

    known = [pct for one in feeds.values() if (pct := wear.wear_pct(one)) is not None]
    watch = "frozen" if "baseline" in feeds.get(feed, {}) else "learning"
    return Tracked(
        {
            **state,
            "boot": moment.boot,
            "uptime_s": moment.uptime_s,
            "gauge": sizing.gauge,
            "landmarks": window.landmarks(sizing.particles),
            "window": parts,
            "feeds": feeds,
        },
        {
            **window.window_values(parts, sizing),
            "belt_stopped": stopped if loaded else None,
            "seen_pct": passed and round(100 / max(passed, 1), 2),
            "feed": feed,
            "baseline": watch if state.get("watching") else "none",
            "wear_pct": wear.wear_pct(feeds.get(feed, {})),
            "worst_wear_pct": max(known, default=None),
        },
        events,
    )


def blades_changed(options: SizeOptions, state: Values, command: Values, moment: Moment) -> Tracked:
    answer = {
        "wear_pct": {name: wear.wear_pct(one) for name, one in state.get("feeds", {}).items()}
    }
    state = {**state, "watching": True, "feeds": {}, "window": []}
    return Tracked(state, answer, [("blades_changed", answer)])


def change_feed(options: SizeOptions, state: Values, command: Values, moment: Moment) -> Tracked:
    name, feeds = command.get("name"), state.get("feeds", {})
    if not isinstance(name, str) or not re.fullmatch(r"\w[\w .-]{0,39}", name.strip()):
        raise InputError("feed needs a 'name' of up to 40 letters, digits and spaces: name=tyres")
    # Two spellings of one material would each get a baseline.
    name = name.strip().casefold()
    if name not in feeds and len(feeds) >= _MOST_FEEDS:
        raise InputError(f"a station follows {_MOST_FEEDS} feeds; use one of: {', '.join(feeds)}")
    answer = {"feed": name}
    if name == state.get("feed", DEFAULT_FEED):
        return Tracked(state, answer)
    return Tracked({**state, "feed": name, "window": []}, answer, [("feed_changed", answer)])
