"""From readings to the next pick: which part, and where it goes. Touches no port and no store."""

import math
from dataclasses import dataclass, replace

from edge.arm.settings import ArmSettings, Point
from edge.formats.records import Values
from edge.tasks.sort.labels import UNKNOWN


@dataclass(frozen=True)
class Pick:
    """In the arm's frame. These are the values of the pick's events."""

    # The `seq` of the reading that showed the part.
    reading: int
    label: str
    confidence: float
    from_mm: Point
    angle_deg: float
    to_mm: Point
    # Why it goes to the reject place; None where it goes to its own.
    rejected: str | None = None


@dataclass(frozen=True)
class Refusal:
    """Why the parts in view stay where they are."""

    reason: str


def plan(settings: ArmSettings, reading: Values, trays: Values | None) -> Pick | Refusal | None:
    """The largest part that can be moved. None where there is nothing to do."""
    if reading["status"] != "ok":
        return None
    seen = _trays_seen(settings, trays)
    places = [settings.reject_mm, *settings.places_mm.values(), *(at for _, at in seen)]
    refusal = None
    if reading["values"].get("parts", ()) is None:
        return Refusal("no_empty_scene")
    for part in reading["values"].get("parts", ()):
        if part["x_mm"] is None:
            return Refusal("no_scale")
        at = settings.parts.to_arm(part["x_mm"], part["y_mm"])
        if not settings.reaches(at):
            refusal = Refusal("outside_work_area")
        # Where the camera sees a place too, what lies there is sorted already.
        elif all(math.dist(at, place) > settings.place_radius_mm for place in places):
            angle = round((part["angle_deg"] + settings.parts.turn_deg) % 180, 1)
            pick = Pick(reading["seq"], part["label"], part["confidence"], at, angle, at)
            return _with_place(settings, pick, trays)
    return refusal


def resumed(settings: ArmSettings, pick: Pick) -> Pick:
    """A pick from before a restart. Its tray may have moved since, and the arm hides the view."""
    pick = _with_place(settings, pick, trays=None)
    return replace(pick, rejected="interrupted") if pick.rejected == "place_not_in_view" else pick


def _with_place(settings: ArmSettings, pick: Pick, trays: Values | None) -> Pick:
    def rejected(reason: str) -> Pick:
        return replace(pick, to_mm=settings.reject_mm, rejected=reason)

    if pick.label == UNKNOWN:
        return rejected("stranger")
    if pick.confidence < settings.min_confidence:
        return rejected("unsure")
    if pick.label in settings.places_mm:
        return replace(pick, to_mm=settings.places_mm[pick.label], rejected=None)
    if pick.label not in settings.places_by_sight:
        return rejected("no_place")
    wanted = settings.places_by_sight[pick.label]
    found = [at for label, at in _trays_seen(settings, trays) if label == wanted]
    if not found:
        return rejected("place_not_in_view")
    # One of the two is something else, and there is no telling which.
    if len(found) > 1:
        return rejected("place_seen_twice")
    if not settings.reaches(found[0]):
        return rejected("place_outside_work_area")
    return replace(pick, to_mm=found[0], rejected=None)


def _trays_seen(settings: ArmSettings, reading: Values | None) -> list[tuple[str, Point]]:
    if settings.trays is None or reading is None or reading["status"] != "ok":
        return []
    return [
        (tray["label"], settings.trays.to_arm(tray["x_mm"], tray["y_mm"]))
        for tray in reading["values"].get("parts") or ()
        if tray["x_mm"] is not None
        and tray["label"] != UNKNOWN
        and tray["confidence"] >= settings.min_confidence
    ]
