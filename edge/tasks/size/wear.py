"""How far d50 has risen since the blades were changed, for one feed material."""

import math

from edge.formats.records import Values

# The trend follows d50 over this much running time, and over at least so many full frames.
_TREND_S = 24 * 3600
_FEWEST_FRAMES = 30
# A frame with fewer particles counts for less.
_FULL_FRAME = 50
# A longer gap between two readings is an outage, not running time.
_LONGEST_STEP_S = 3600


def follow(
    feed: Values, d50_mm: float, particles: float, elapsed_s: float, baseline_s: float
) -> Values:
    """The feed's next state. It averages a baseline first, freezes it, then follows the trend."""
    level, worth = math.log(d50_mm), min(particles / _FULL_FRAME, 1)
    elapsed_s = min(elapsed_s, _LONGEST_STEP_S)
    if "baseline" in feed:
        pull = worth * min(elapsed_s / _TREND_S, 1 / _FEWEST_FRAMES)
        return {**feed, "trend": feed["trend"] + pull * (level - feed["trend"])}
    frames, seconds = feed.get("frames", 0) + worth, feed.get("seconds", 0) + elapsed_s
    trend = feed.get("trend", level)
    trend += worth / frames * (level - trend)
    if frames >= _FEWEST_FRAMES and seconds >= baseline_s:
        return {"baseline": trend - feed.get("worn", 0), "trend": trend}
    return {**feed, "frames": frames, "seconds": seconds, "trend": trend}


def carry_over(feed: Values) -> Values:
    """For a new model or scale: learn the level anew, and keep the wear that was found so far."""
    worn = _worn(feed)
    return {} if worn is None else {"worn": worn}


def wear_pct(feed: Values) -> float | None:
    worn = _worn(feed)
    return None if worn is None else round(100 * math.expm1(worn), 1)


def _worn(feed: Values) -> float | None:
    return feed["trend"] - feed["baseline"] if "baseline" in feed else feed.get("worn")
