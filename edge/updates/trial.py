"""The new model beside the old one, on the station's live frames."""

import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from statistics import fmean

from edge.formats.records import Values
from edge.formats.signatures import RefusedError
from edge.optics.frame import Frames
from edge.station.station import Station
from edge.tasks.protocol import Measurement
from edge.updates.candidate import Candidate
from edge.updates.probes import answer, responds

# The old model's measurement of a frame, and the new one's.
Pair = tuple[Measurement, Measurement]

FRAMES = 8
# A station with a longer period is asked for extra looks.
PATIENCE_S = 2.0
# With these reasons the camera did its part.
BROKEN = ("failed", "stalled", "no_model")

# Where frames are rare, as when parts seldom arrive, those that came by then must do.
_LONGEST_S = 600.0
# A camera that cannot see is asked less often.
_BLIND_PATIENCE_S = 30.0
# Two numbers differ when they are this share of the larger apart.
_APART = 0.3
_LESS_SURE = 0.4


def try_out(new: Candidate, station: Callable[[], Station], forced: bool) -> Values:
    """Findings. It waits for as long as the camera cannot see. Raises RefusedError."""
    pairs, frames = _gather(new, station)
    findings = {"frames": len(pairs), "differing": sum(_differ(*pair) for pair in pairs)}
    if failures := _most_of([not ours.values for _, ours in pairs]):
        reason = next(ours.reason for _, ours in pairs if not ours.values)
        raise RefusedError("failed", f"it cannot measure {failures} live frames: {reason}")
    if not forced:
        _check_response(new, station(), frames, pairs)
        judge(pairs)
        _check_speed(new, station(), frames)
    return findings


def judge(pairs: Sequence[Pair]) -> None:
    """To differ from the old model, which may be the wrong one, is no fault. To be unsure is."""
    if unsure := _most_of([old.status == "ok" != new.status for old, new in pairs]):
        reason = next(new.reason for _, new in pairs if new.status != "ok")
        raise RefusedError(
            "unsure", f"it is unsure ({reason}) of {unsure} live frames that the old model reads"
        )
    doubts = [
        old.values.get("confidence", 0) - new.values.get("confidence", 0)
        for old, new in pairs
        if _differ(old, new)
    ]
    if len(doubts) > len(pairs) / 2 and fmean(doubts) > _LESS_SURE:
        raise RefusedError(
            "disagrees",
            f"it reads {len(doubts)} of {len(pairs)} live frames otherwise than the old model, "
            "and with far less confidence",
        )


def _gather(new: Candidate, station: Callable[[], Station]) -> tuple[list[Pair], Frames]:
    pairs: list[Pair] = []
    frames: Frames = {}
    deadline, patience_s = time.monotonic() + _LONGEST_S, PATIENCE_S
    while len(pairs) < FRAMES and not (pairs and time.monotonic() > deadline):
        if (seen := station().glimpse(patience_s)) is None:
            continue
        patience_s = min(2 * patience_s, _BLIND_PATIENCE_S)
        if not seen.frames:
            continue
        # The station judged them by the old model's photos. The new one must judge by its own.
        old = replace(seen.measurement, detail=None)
        ours = new.measure({b: replace(frame, sound=False) for b, frame in seen.frames.items()})
        if old.values or ours.values or old.reason in BROKEN:
            pairs.append((old, ours))
            frames, patience_s = seen.frames, PATIENCE_S
    return pairs, frames


def _check_response(new: Candidate, station: Station, frames: Frames, pairs: list[Pair]) -> None:
    if responds(new.measure, frames, (ours for _, ours in pairs)):
        return
    said = next(answer(ours) for _, ours in pairs if ours.values)
    if isinstance(said, str) and not _old_responds(station, frames, pairs):
        # Probes show none of the taught kinds, so one label for all of them can be honest.
        return
    raise RefusedError("constant", f"it says {said} whatever the picture shows")


def _old_responds(station: Station, frames: Frames, pairs: list[Pair]) -> bool:
    with suppress(Exception):
        return responds(station.equipment.instrument.measure, frames, (old for old, _ in pairs))
    return False


def _check_speed(new: Candidate, station: Station, frames: Frames) -> None:
    settings, fastest_s = station.settings, min(new.seconds)
    if settings.trigger != "timer" or fastest_s < settings.every:
        return
    began = time.monotonic()
    with suppress(Exception):
        if not station.equipment.instrument.measure(frames).values:
            return
    if fastest_s > 2 * (time.monotonic() - began) < settings.every:
        raise RefusedError(
            "slow", f"it takes {fastest_s:.2g} s, and a reading is due every {settings.every:g} s"
        )


def _differ(old: Measurement, new: Measurement) -> bool:
    one, other = answer(old), answer(new)
    if isinstance(one, int | float) and isinstance(other, int | float):
        return abs(one - other) > _APART * max(one, other)
    return bool(old.values and new.values) and one != other


def _most_of(faults: Sequence[bool]) -> str | None:
    return f"{sum(faults)} of {len(faults)}" if sum(faults) > len(faults) / 2 else None
