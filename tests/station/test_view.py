from dataclasses import replace

import cv2
import numpy as np
import pytest

from edge.errors import PerchError
from edge.inference.model import Model
from edge.optics.frame import MAIN, Frame
from edge.simulation import belt
from edge.simulation.panels import Panels
from edge.tasks.registry import find_task
from edge.tasks.taught import recall, summarise
from tests.rigs import faults
from tests.rigs.scenes import clutter
from tests.rigs.view import UNTAUGHT, Watcher, middle_of

SCENE = clutter()
REGION = middle_of(SCENE)
SMALLER = cv2.resize(SCENE, (360, 270), interpolation=cv2.INTER_AREA)


def holding(contents):
    pixels = SCENE.copy()
    pixels[60:240, 80:320] = contents[60:240, 80:320]
    return faults.noisy(pixels)


def set_up(folder, live=True, region=REGION, **keys):
    watcher = Watcher(folder, live, region=region, **keys)
    assert [watcher.reason(faults.noisy(SCENE)) for _ in range(2)] == [None, None]
    return watcher


def for_task(name):
    return replace(UNTAUGHT, task=find_task(name))


def with_model(name):
    model = Model("size", "any", (MAIN,), name=name)
    return replace(UNTAUGHT, model=model)


@pytest.mark.parametrize("region", [REGION, None])
@pytest.mark.parametrize("live", [True, False])
def test_each_fault_is_named_and_passes(tmp_path, live, region):
    watcher = set_up(tmp_path, live, region, instrument=for_task("fill"))
    for pixels, fault in [
        (faults.gain(SCENE, 0.15), "dark"),
        (faults.gain(SCENE, 5), "overexposed"),
        (faults.defocus(SCENE, 0.006), "blurred"),
        (faults.cover(SCENE, 0.5), "blocked"),
        (faults.knock(SCENE, 0.1), "moved"),
        (faults.knock(SCENE, 0, degrees=12), "moved"),
    ]:
        assert {watcher.reason(pixels) for _ in range(6)} == {fault}
        assert watcher.reason(SCENE) is None


def test_a_small_knock_is_measured_and_corrected(tmp_path):
    watcher = set_up(tmp_path)
    before = watcher.see(SCENE)
    knocked = faults.knock(SCENE, 0.015, -0.01, degrees=0.8)
    after = watcher.see(knocked)
    assert (before.values, after.status) == ({}, "ok")
    assert 7 < after.values["knock_px"] < 10
    uncorrected = cv2.absdiff(before.frames[MAIN].pixels, knocked[60:240, 80:320]).mean()
    assert (
        cv2.absdiff(before.frames[MAIN].pixels, after.frames[MAIN].pixels).mean() < uncorrected / 8
    )


def test_what_happens_in_the_region_is_no_fault(tmp_path):
    parameters = summarise([{MAIN: Frame(SCENE[60:240, 80:320])}])
    taught = recall(Model("size", "any", (MAIN,), parameters=parameters))
    watcher = set_up(tmp_path, instrument=replace(UNTAUGHT, taught=taught))
    for contents in (
        clutter(1),
        faults.knock(SCENE, 0.02),
        faults.knock(SCENE, 0.2),
        SCENE * 0 + 20,
    ):
        sight = watcher.see(holding(contents))
        assert (sight.status, sight.values) == ("ok", {})


def test_night_is_followed_and_a_knock_in_it_is_seen(tmp_path):
    watcher = set_up(tmp_path)
    night = faults.gain(clutter(5), 0.35)
    assert {watcher.reason(faults.noisy(night)) for _ in range(25)} == {None}
    assert watcher.reason(faults.knock(night, 0.1)) == "moved"
    assert watcher.reason(SCENE) is None


def test_the_reference_outlasts_a_restart_until_someone_confirms(tmp_path):
    set_up(tmp_path)
    watcher, elsewhere = Watcher(tmp_path, live=True, region=REGION), clutter(7)
    assert {watcher.reason(elsewhere) for _ in range(8)} == {"moved"}
    with pytest.raises(PerchError, match="dark"):
        watcher.confirm(elsewhere * 0)
    watcher.confirm(elsewhere)
    assert watcher.reason(elsewhere) is None
    assert Watcher(tmp_path, live=True, region=REGION).reason(SCENE) == "moved"


def test_a_belt_that_stood_at_set_up_is_not_taken_for_the_surroundings_twice(tmp_path):
    watcher = set_up(tmp_path)
    started = [watcher.reason(np.roll(SCENE, 30 * step, axis=1)) for step in range(1, 6)]
    assert started[3:] == [None, None]
    stop_and_go = [np.roll(SCENE, 30 * step, axis=1) for step in [6] * 9 + [7, 8, 9]]
    assert set(map(watcher.reason, stop_and_go)) == {None}


def test_panels_that_fill_the_view_and_rest_are_no_turned_camera(tmp_path):
    watcher = Watcher(tmp_path, live=True, instrument=for_task("defect"))
    line = Panels(size=(400, 300))
    panels = [line.panel(number).bands["visible"] for number in range(6)]
    assert {watcher.reason(panel) for panel in panels for _ in range(4)} == {None}


def test_without_a_region_a_knock_is_seen_once_the_load_has_changed(tmp_path):
    watcher = set_up(tmp_path, region=None)
    assert {watcher.reason(holding(clutter(seed))) for seed in range(1, 5)} == {None}
    turned = [faults.knock(holding(clutter(seed)), 0.1) for seed in range(5, 9)]
    assert set(map(watcher.reason, turned)) == {"moved"}


def test_a_plain_belt_that_runs_bare_is_told_from_a_cover(tmp_path):
    belt = np.full_like(SCENE, 90)
    watcher = Watcher(tmp_path, live=True)
    assert watcher.reason(faults.noisy(belt)) is None
    # A cover that comes in from one side teaches no belt.
    watcher.see(faults.cover(SCENE, 0.7, level=90))
    for view in watcher, Watcher(tmp_path, live=True):
        assert view.reason(faults.noisy(belt)) == "blocked"
    loaded = belt.copy()
    loaded[60:240, 80:320] = SCENE[60:240, 80:320]
    assert watcher.reason(faults.noisy(loaded)) is None
    for view in watcher, Watcher(tmp_path, live=True):
        assert {view.reason(faults.noisy(belt)) for _ in range(4)} == {None}
        assert view.reason(faults.cover(belt, 1, level=170)) == "blocked"


@pytest.mark.parametrize("noise", [1, 6, 12])
def test_the_noise_of_a_covered_camera_is_no_bare_belt(tmp_path, noise):
    def seen(pixels):
        grain = np.random.default_rng(0).normal(0, noise, (*pixels.shape[:2], 1))
        return (pixels + grain).clip(0, 255).astype(np.uint8)

    belt = np.full_like(SCENE, 120)
    watcher = Watcher(tmp_path, live=True)
    assert {watcher.reason(seen(belt)) for _ in range(2)} == {None}
    loaded = belt.copy()
    loaded[60:240, 80:320] = SCENE[60:240, 80:320]
    assert watcher.reason(seen(loaded)) is None
    for view in watcher, Watcher(tmp_path, live=True):
        assert view.reason(faults.hiss(belt)) == "blocked"
        assert view.reason(seen(belt)) is None


def test_with_nothing_fixed_in_view_the_first_loads_are_the_reference(tmp_path):
    watcher = Watcher(tmp_path, live=True)
    spoilt = faults.defocus(clutter(8), 0.006), faults.gain(clutter(9), 2.3)
    assert list(map(Watcher(tmp_path / "new", live=True).reason, spoilt)) == [None, None]
    assert {watcher.reason(clutter(seed)) for seed in range(8)} == {None}
    for view in watcher, Watcher(tmp_path, live=True):
        assert list(map(view.reason, spoilt)) == ["blurred", "overexposed"]


def test_rails_are_found_beside_a_running_belt(tmp_path):
    def frame(seed):
        pixels = SCENE // 2 + 40
        pixels[28:-28] = clutter(seed)[28:-28]
        return pixels

    watcher = Watcher(tmp_path, live=True, region=REGION)
    assert {watcher.reason(frame(seed)) for seed in range(6)} == {None}
    assert watcher.reason(faults.knock(frame(6), 0.1)) == "moved"


def test_a_folder_of_unrelated_photos_of_several_sizes_is_sound(tmp_path):
    watcher = Watcher(tmp_path, mm_per_px=1)
    photos = [clutter(n // 3, (300, 400 - 40 * (n // 6))) for n in range(18)]
    assert set(map(watcher.reason, photos)) == {None}
    assert set(map(Watcher(tmp_path, mm_per_px=1).reason, photos)) == {None}


def test_a_folder_that_plays_its_scene_at_another_size_is_uncertain(tmp_path):
    watcher = set_up(tmp_path, live=False, region=None, mm_per_px=1)
    reasons = [watcher.reason(pixels) for pixels in (SMALLER, SMALLER, SCENE, SMALLER)]
    assert reasons == ["other_view", "other_view", None, "other_view"]


@pytest.mark.parametrize(
    ("change", "pixels"),
    [({"camera": "two"}, SCENE), ({"region": middle_of(SMALLER)}, SCENE), ({}, SMALLER)],
)
@pytest.mark.parametrize("live", [True, False])
def test_a_changed_set_up_is_uncertain_until_confirmed(tmp_path, live, change, pixels):
    set_up(tmp_path, live, mm_per_px=1)
    keys = {"live": live, "region": REGION, "mm_per_px": 1} | change
    for _ in range(2):
        watcher = Watcher(tmp_path, **keys)
        assert {watcher.see(pixels).status for _ in range(3)} == {"uncertain"}
    watcher.confirm(pixels)
    assert watcher.see(pixels).status == Watcher(tmp_path, **keys).see(pixels).status == "ok"


def test_what_was_made_again_needs_no_confirming(tmp_path):
    set_up(tmp_path, mm_per_px=1, instrument=with_model("a@111"))

    def reason(mm_per_px, instrument):
        return Watcher(tmp_path, True, "two", instrument, mm_per_px=mm_per_px).reason(SCENE)

    assert reason(2, with_model("renamed@111")) == "other_view"
    assert reason(1, with_model("a@222")) == "other_view"
    reason(2, replace(UNTAUGHT, loaded=None))
    assert reason(2, with_model("a@111")) == "other_view"
    assert reason(2, with_model("a@222")) is None


@pytest.mark.parametrize("damage", ["cut", "patches"])
def test_a_damaged_memory_does_not_stop_the_station(tmp_path, caplog, damage):
    set_up(tmp_path)
    text = (tmp_path / "view.json").read_text()
    damaged = text[:100] if damage == "cut" else text.replace('"patches":"', '"patches":"AAAA')
    (tmp_path / "view.json").write_text(damaged)
    assert set_up(tmp_path).reason(faults.knock(SCENE, 0.1)) == "moved"
    assert "damaged" in caplog.text


def test_a_spill_over_a_few_landmarks_is_no_moved_camera(tmp_path):
    scene, watcher = belt.Belt(), Watcher(tmp_path, live=True, region=belt.REGIONS["belt"])
    random = np.random.default_rng(2)
    frames = [scene.shoot(2 * (n + (n and 0.4 * random.random()))).pixels for n in range(18)]
    assert {watcher.reason(pixels) for pixels in frames} == {None}
    assert watcher.reason(faults.knock(frames[-1], 0.1)) == "moved"
