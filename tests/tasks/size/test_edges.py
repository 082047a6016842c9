import json
from itertools import product

import cv2
import numpy as np
import pytest

from edge.inference.model_file import read_model, write_model
from edge.optics.frame import MAIN, Frame
from edge.simulation.heaps import make_heap
from edge.tasks.protocol import FitOptions
from edge.tasks.size import TASK, edges
from edge.tasks.size.curve import curve_of_areas
from edge.tasks.size.gauge import Gauge
from edge.tasks.size.options import SizeOptions
from edge.tasks.size.particles import Outlines, Particles
from edge.tasks.size.teaching import Teacher
from edge.training.dataset import read_dataset
from tests.tasks.size.pictures import discs, sample


def measure(pixels, model=None, mm_per_px=1.0, **options):
    return edges.load(model, SizeOptions(**options))({MAIN: Frame(pixels, mm_per_px)})


def fit(samples):
    return edges.fit(samples, FitOptions(SizeOptions()))


def noise(level, sigma):
    return np.random.default_rng(0).normal(level, sigma, (240, 320)).clip(0, 255).astype(np.uint8)


PLAIN = [
    noise(128, 0),
    noise(60, 3),
    noise(128, 8),
    np.tile(np.linspace(40, 220, 320).astype(np.uint8), (240, 1)),
]


def with_lump(pixels, radius):
    middle = len(pixels) // 2, len(pixels) // 2
    cleared = cv2.circle(pixels.copy(), middle, radius + 4, 50, -1)
    return cv2.circle(cleared, middle, radius, 190, -1)


@pytest.fixture(scope="module")
def sieve_model():
    return fit([sample(discs(px)[0], d50=str(px / 10)) for px in (20, 24, 28)])


@pytest.mark.parametrize(("diameter", "side"), [(14, 200), (30, 320), (90, 480), (200, 900)])
def test_discs_measure_right_with_no_model(diameter, side):
    pixels, mask = discs(diameter, side=side)

    result = measure(pixels, mm_per_px=0.5)

    values = result.values
    assert result.status == "ok"
    assert values["d50_mm"] == pytest.approx(diameter / 2, rel=0.06)
    assert values["particles"] == pytest.approx(mask.max(), rel=0.1)
    assert values["belt_pct"] == pytest.approx(100 * (mask == 0).mean(), abs=10)
    assert values["d50_low_mm"] <= values["d50_mm"] <= values["d50_high_mm"]
    assert (values["calibrated"], values["bare_belt"]) == (False, False)
    assert json.loads(json.dumps(values, allow_nan=False)) == values


def test_heaps_that_it_never_saw_measure_near_their_truth():
    errors = []
    for heap in (make_heap(seed, 192, (14, 22)) for seed in range(16)):
        areas = np.unique_counts(heap.labels[heap.labels > 0]).counts
        if len(areas) > 20:
            found = measure(heap.pixels).detail.particles.curve("area", whole=False)
            errors.append(abs(found[50] / curve_of_areas(areas, "area")[50] - 1))

    assert len(errors) > 4
    assert np.median(errors) < 0.1


def test_gravel_measures_near_its_masks_in_any_light(public_photos):
    samples = read_dataset(public_photos / "size" / "gravel-bar")
    photos = [row.read_frames()[MAIN].pixels for row in samples]
    found = [measure(photo) for photo in photos]
    darker = [measure(cv2.convertScaleAbs(photo, alpha=0.73)) for photo in photos]

    masks = [sample(p, row.read_mask(), 1.0) for p, row in zip(photos, samples, strict=True)]
    assert TASK.score(masks, found)["d50_error_pct"] < 15
    sizes = [[one.values["d50_mm"] for one in results] for results in (found, darker)]
    assert np.abs(np.divide(*sizes) - 1).mean() < 0.03


def test_a_particle_that_the_frame_cuts_counts_whole():
    pixels = np.full((200, 640), 50, np.uint8)
    for x in range(50, 640, 90):
        cv2.circle(pixels, (x, 8), 35, 200, -1)

    result = measure(pixels)

    assert result.detail.particles.curve("area", whole=False)[50] < 61
    assert result.values["d50_mm"] == pytest.approx(71, rel=0.07)


def test_a_huge_lump_is_measured_whole_and_is_a_finding(sieve_model):
    pixels = with_lump(discs(20, side=480)[0], 170)

    plain, calibrated = measure(pixels), measure(pixels, sieve_model)

    assert (plain.status, calibrated.status) == ("ok", "ok")
    assert plain.values["top_size_mm"] == pytest.approx(340, rel=0.07)
    assert plain.values["d10_mm"] == pytest.approx(20, rel=0.15)
    assert calibrated.values["top_size_mm"] == pytest.approx(34, rel=0.1)


@pytest.mark.parametrize("pixels", PLAIN)
def test_a_plain_frame_is_a_bare_belt_to_a_model_or_a_station(pixels, sieve_model):
    at_station = edges.load(None, SizeOptions())({MAIN: Frame(pixels, 1.0, sound=True)})

    for result in (at_station, measure(pixels, sieve_model)):
        assert (result.status, result.values["bare_belt"]) == ("ok", True)
        assert (result.values["d50_mm"], result.values["particles"]) == (None, 0)
        assert TASK.draw({MAIN: Frame(pixels)}, result).ndim == 3


@pytest.mark.parametrize("pixels", [*PLAIN, noise(150, 30)])
def test_one_photo_cannot_tell_a_plain_belt_from_a_cover_or_powder(pixels):
    result = measure(pixels)

    assert (result.status, result.reason) == ("uncertain", "featureless")
    assert (result.values["bare_belt"], result.values["d50_mm"]) == (False, None)


def test_real_sand_far_finer_than_the_pixels_is_no_bare_belt(public_photos):
    samples = read_dataset(public_photos / "size" / "sieved-sand")
    photo = min(samples, key=lambda row: float(row.cells["d50"])).read_frames()[MAIN].pixels

    powder = cv2.resize(photo, None, fx=0.03, fy=0.03, interpolation=cv2.INTER_AREA)

    result = measure(cv2.copyMakeBorder(powder, 0, 240, 0, 320, cv2.BORDER_REFLECT))

    assert (result.status, result.reason) == ("uncertain", "featureless")


@pytest.mark.parametrize("degrees", [0, 35, 90])
def test_streaks_of_wear_show_a_bare_belt(degrees):
    y, x = np.indices((240, 320))
    across = x * np.cos(np.radians(degrees)) + y * np.sin(np.radians(degrees))
    wear = np.interp(across, np.arange(0, 400, 4), np.random.default_rng(1).normal(0, 2, 100))

    result = measure(np.uint8(noise(60, 3) + wear))

    assert (result.status, result.values["bare_belt"]) == ("ok", True)


def test_a_real_belt_is_bare_though_dark_and_grainy(public_photos):
    photo = read_dataset(public_photos / "size" / "conveyor-rock")[0].read_frames()[MAIN].pixels

    assert measure(np.ascontiguousarray(photo[:, :75])).values["bare_belt"]


def test_a_frame_of_one_pixel_has_no_sizes():
    assert measure(np.uint8([[128]])).values["d50_mm"] is None


def test_grains_finer_than_the_pixels_are_uncertain():
    result = measure(cv2.resize(noise(128, 60)[:120, :160], None, fx=2, fy=2))

    assert (result.status, result.reason) == ("uncertain", "too_fine")
    assert not result.values["bare_belt"]


def test_a_sieve_calibration_holds_near_its_range_and_doubts_beyond(sieve_model):
    near, far = (measure(discs(px, seed=1, side=700)[0], sieve_model, None) for px in (36, 80))

    assert (near.status, near.values["calibrated"]) == ("ok", True)
    assert near.values["d50_mm"] == pytest.approx(3.6, rel=0.05)
    assert (far.status, far.reason) == ("uncertain", "out_of_range")


def test_masks_teach_which_particles_count(tmp_path):
    def only_large_outlined(seed):
        (large, mask), (small, _) = discs(44 + seed, seed, 200), discs(16, seed, 200)
        return sample(np.hstack([large, small, small]), np.hstack([mask, 0 * mask, 0 * mask]))

    write_model(fit([only_large_outlined(seed) for seed in range(4)]), tmp_path / "site.perch")
    pixels = only_large_outlined(5).read_frames()[MAIN].pixels

    assert measure(pixels).values["d10_mm"] < 20
    assert measure(pixels, read_model(tmp_path / "site.perch")).values["d10_mm"] > 40


def test_the_overlay_outlines_the_particles_beside_the_curve():
    pixels, mask = discs(40, side=440)

    picture = TASK.draw({MAIN: Frame(pixels)}, measure(pixels))

    drawn = picture[:, :440, 1] != picture[:, :440, 0]
    rims = cv2.morphologyEx(np.uint8(mask > 0), cv2.MORPH_GRADIENT, np.ones((9, 9))) > 0
    assert drawn.sum() > 100 * mask.max()
    assert rims[drawn].mean() > 0.9
    assert picture.shape[1] > 440


def test_a_report_compares_d50_and_counts_no_particles_as_wrong():
    row = sample(discs(30)[0], d50="20")

    assert TASK.compare(row, measure(discs(30)[0])).miss == pytest.approx(50, abs=8)
    assert TASK.compare(row, measure(noise(128, 0))).found == "no particles"
    assert TASK.score([row], [measure(noise(128, 0))]) == {"d50_error_pct": 100}


@pytest.mark.parametrize("basis", ["area", "volume"])
def test_specks_on_a_white_ground_are_no_lump(basis):
    pixels = np.full((600, 800), 255, np.uint8)
    for centre in product(range(28, 778, 48), range(28, 578, 48)):
        cv2.circle(pixels, centre, 20, 0, -1, cv2.LINE_AA)

    values = measure(pixels, basis=basis).values

    assert [values["d95_mm"], values["top_size_mm"]] == pytest.approx([41, 41], rel=0.06)


@pytest.mark.parametrize("across", [3, 24])
def test_a_strip_narrower_than_its_particles_is_uncertain(across):
    strip = np.hstack([discs(60, seed, gap=1.02)[0][150 : 150 + across] for seed in range(4)])

    for pixels in (strip, strip.T.copy()):
        result = measure(pixels)

        assert (result.status, result.reason) == ("uncertain", "too_narrow")
        assert max(TASK.draw({MAIN: Frame(pixels)}, result).shape) < 65_500


def test_a_belt_that_is_partly_under_fines_is_not_bare():
    none = Outlines(*np.zeros((2, 0)), np.zeros((0, 2)), np.zeros(0))
    found = Particles(none, np.arange(0), None, 6, fines=0.4, belt=0.6)

    result = Gauge(lambda _: found, None, SizeOptions(), 1).measure({MAIN: Frame(noise(90, 3), 1)})

    assert (result.status, result.reason) == ("uncertain", "too_fine")
    assert not result.values["bare_belt"]


def test_a_model_reports_on_the_sieves_that_taught_it_unless_others_are_named():
    pixels = discs(24)[0]
    model = fit([sample(pixels, passing_0="0", passing_1="10", passing_2="50", passing_4="95")])

    passing = measure(pixels, model).values["passing_pct"]

    assert list(passing)[:4] == ["1", "2", "4", "8"]
    assert passing["2"] == pytest.approx(50, abs=2)
    assert list(measure(pixels, model, sieves_mm=[3]).values["passing_pct"]) == ["3"]


def test_the_share_of_bare_belt_joins_a_calibration_where_it_explains_the_masks():
    def frame_with(belt):
        areas = np.full(50, 400.0)
        outlines = Outlines(areas, areas, np.zeros((50, 2)), np.ones(50))
        return Particles(outlines, np.arange(50), None, 6, fines=0, belt=belt)

    def mask_of(side):
        return np.pad(np.repeat([[1, 2]], side, 1).repeat(side, 0), ((0, 90 - side),) * 2)[:, :90]

    belts, grey = np.tile([0, 0.5], 12), np.full((90, 90), 99, np.uint8)
    teacher = Teacher(
        [sample(grey, mask_of(30 if belt else 20)) for belt in belts], FitOptions(SizeOptions())
    )
    curves = [teacher.curve(frame_with(belt)) for belt in belts]
    model = teacher.model("edges", "adapted", {False: curves}, {False: belts})

    for belt, side in ((0, 20), (0.5, 30)):
        gauge = Gauge(lambda _, belt=belt: frame_with(belt), model, SizeOptions(), 1.5)
        found = gauge.measure({MAIN: Frame(grey, 1)}).values["d50_mm"]
        assert found == pytest.approx(side * 2 / np.sqrt(np.pi), rel=0.02)
