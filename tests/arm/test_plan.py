import pytest

from edge.arm.plan import Refusal, plan, resumed
from edge.arm.settings import Lookout

BY_SIGHT = {
    "trays": {"station": "shelf", "origin_mm": (-160, -140)},
    "places_by_sight": {"bolt": "blue"},
}


def seen(label, x=160.0, y=100.0, confidence=0.99):
    return {"label": label, "confidence": confidence, "x_mm": x, "y_mm": y, "angle_deg": 170.0}


def reading(*parts, status="ok"):
    return {"seq": 7, "status": status, "values": {"parts": list(parts)}}


@pytest.mark.parametrize(
    ("part", "trays", "place", "rejected"),
    [
        (seen("gear"), None, (0, -250), None),
        (seen("bolt"), reading(seen("red"), seen("blue", 60, 60)), (-100, -200), None),
        (seen("unknown"), None, (280, 0), "stranger"),
        (seen("gear", confidence=0.7), None, (280, 0), "unsure"),
        (seen("link"), None, (280, 0), "no_place"),
        (seen("bolt"), reading(seen("red")), (280, 0), "place_not_in_view"),
        (seen("bolt"), reading(seen("blue", confidence=0.5)), (280, 0), "place_not_in_view"),
        (seen("bolt"), reading(seen("blue"), status="uncertain"), (280, 0), "place_not_in_view"),
        (seen("bolt"), reading(seen("blue"), seen("blue", 9)), (280, 0), "place_seen_twice"),
        (seen("bolt"), reading(seen("blue", y=300)), (280, 0), "place_outside_work_area"),
    ],
)
def test_where_a_part_goes(arm_settings, part, trays, place, rejected):
    pick = plan(arm_settings(**BY_SIGHT), reading(part), trays)
    assert (pick.from_mm, pick.to_mm, pick.rejected) == ((0, 280), place, rejected)


def test_what_is_left_lying(arm_settings):
    settings = arm_settings(places_mm={"gear": (0, 280)})
    assert plan(settings, reading(seen("gear", 60), status="uncertain"), None) is None
    assert plan(settings, reading(seen("gear", 170)), None) is None
    assert plan(settings, reading(seen("gear", 600)), None) == Refusal("outside_work_area")
    assert plan(settings, reading(seen("gear", None)), None) == Refusal("no_scale")
    unlocated = {**reading(), "values": {"parts": None}}
    assert plan(settings, unlocated, None) == Refusal("no_empty_scene")
    assert plan(settings, reading(seen("gear", 600), seen("link", 60)), None).label == "link"


def test_after_a_restart_only_a_fixed_place_is_trusted(arm_settings):
    settings, trays = arm_settings(**BY_SIGHT), reading(seen("blue"))
    gear, bolt = (plan(settings, reading(seen(label)), trays) for label in ("gear", "bolt"))
    assert resumed(settings, gear) == gear
    assert (resumed(settings, bolt).to_mm, bolt.rejected) == (settings.reject_mm, None)


def test_a_turned_camera_turns_places_and_angles(arm_settings):
    lookout = Lookout(station="table", origin_mm=(10, 20), turn_deg=90)
    pick = plan(arm_settings(parts=lookout), reading(seen("gear", 100, 30)), None)
    assert (pick.from_mm, pick.angle_deg) == ((40, 120), 80)
