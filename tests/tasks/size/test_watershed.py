import json
import subprocess
import sys

import cv2
import numpy as np
import pytest

from edge.errors import InputError
from edge.inference.model import Model
from edge.optics.frame import MAIN, Frame
from edge.tasks.protocol import FitOptions
from edge.tasks.size import TASK, watershed
from edge.tasks.size.options import SizeOptions
from edge.tasks.size.reference import read_reference
from edge.training.dataset import read_dataset
from tests.tasks.size.pictures import sample

SIDE = 360


def tiles(pitch, side=SIDE):
    """Squares that all differ from their neighbours in grey, and their mask."""
    row, column = np.indices((side, side)) // pitch
    greys = np.uint8([60, 110, 160, 210])
    return greys[(row + 2 * column) % 4], (1 + row * side + column).astype(np.int32)


def diameter(pitch):
    return pitch * np.sqrt(4 / np.pi)


def measure(pixels, model=None, mm_per_px=1.0, **options):
    return watershed.load(model, SizeOptions(**options))({MAIN: Frame(pixels, mm_per_px)})


def fit(samples, **options):
    return watershed.fit(samples, FitOptions(SizeOptions(**options)))


def noise(level, sigma):
    return np.random.default_rng(0).normal(level, sigma, (SIDE, SIDE)).clip(0, 255).astype(np.uint8)


@pytest.fixture(scope="module")
def sieve_model():
    return fit([sample(tiles(p)[0], mm_per_px=0.5, d50=str(p / 10)) for p in (20, 24, 36, 40)])


@pytest.fixture(scope="module")
def rock(public_photos):
    return read_dataset(public_photos / "size" / "conveyor-rock")


def test_the_task_imports_no_numba():
    script = "import sys, edge.tasks.size; sys.exit('numba' in sys.modules)"

    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 0


def test_measures_particles_of_a_known_size_with_no_model():
    result = measure(tiles(40)[0], mm_per_px=0.5, sieves_mm=["31.5", "16"])

    assert (result.status, result.reason) == ("ok", None)
    assert result.values["d50_mm"] == pytest.approx(diameter(40) / 2, rel=0.05)
    assert result.values["passing_pct"] == pytest.approx({"16": 0, "31.5": 100}, abs=3)
    assert result.values["particles"] == len(np.unique(result.detail.particles.paint()))
    # The rest are specks where four corners meet.
    assert (result.detail.particles.outlines.areas > 200).sum() == 81
    assert (result.values["basis"], result.values["calibrated"]) == ("area", False)
    assert json.loads(json.dumps(result.values)) == result.values


def test_the_belt_round_the_particles_is_no_particle():
    pixels = np.pad(tiles(30)[0], 30, constant_values=10)

    assert measure(pixels).values["d95_mm"] < 1.2 * diameter(30)


def test_copies_of_a_photo_measure_alike(rock):
    colour = rock[0].read_frames()[MAIN].pixels
    grey = Frame(colour).grey()
    copies = [grey, np.dstack([grey] * 3), grey * np.uint16(257), colour * np.uint16(257)]

    assert [measure(copy).values for copy in copies] == [measure(colour).values] * 4


def test_less_light_hardly_moves_d50(public_photos):
    photo = read_dataset(public_photos / "size" / "sieved-sand")[-1].read_frames()[MAIN].pixels

    darker = measure(cv2.convertScaleAbs(photo, alpha=0.73))

    assert darker.values["d50_mm"] == pytest.approx(measure(photo).values["d50_mm"], rel=0.05)


@pytest.mark.parametrize(
    ("pixels", "reason"),
    [
        (noise(0, 0), "dark"),
        (noise(5, 3), "dark"),
        (noise(255, 0), "overexposed"),
    ],
)
def test_a_frame_with_no_light_or_too_much_is_refused(pixels, reason, sieve_model):
    for model in (None, sieve_model):
        result = measure(pixels, model)

        assert (result.status, result.reason, result.values) == ("invalid", reason, {})


@pytest.mark.parametrize(
    ("pixels", "reason"),
    [
        (cv2.resize(noise(128, 60)[:120, :120], None, fx=2, fy=2, interpolation=0), "too_fine"),
        (tiles(120)[0], "few_particles"),
        (np.pad(tiles(30)[0], 150, constant_values=10), "few_particles"),
    ],
)
def test_what_the_pixels_cannot_tell_is_uncertain(pixels, reason):
    result = measure(pixels)

    assert (result.status, result.reason) == ("uncertain", reason)


def test_a_sieve_calibration_needs_no_scale(sieve_model):
    result = measure(tiles(30)[0], sieve_model, mm_per_px=None)

    assert not TASK.needs_scale(sieve_model)
    assert (result.status, result.values["calibrated"]) == ("ok", True)
    assert result.values["d50_mm"] == pytest.approx(3, rel=0.05)
    assert sieve_model.accuracy["d50_error_pct"] < 5


def test_a_size_beyond_those_fitted_is_uncertain(sieve_model):
    result = measure(tiles(52)[0], sieve_model)

    assert (result.status, result.reason) == ("uncertain", "out_of_range")


def test_a_model_of_the_first_release_measures_as_it_did():
    parameters = {"basis": "area", "unit": "mm", "depth": 19, "views": [[SIDE, SIDE, None]]}
    lines = np.array([[50, 1, np.log(0.1), np.log(20), np.log(50)]])
    model = Model("size", "watershed", (MAIN,), parameters=parameters, arrays={"lines": lines})

    result = measure(tiles(30)[0], model, mm_per_px=None)

    assert result.status == "ok"
    assert result.values["d50_mm"] == pytest.approx(diameter(30) / 10, rel=0.03)


def test_measured_pieces_give_the_percentiles():
    by_diameter = read_reference(sample(None, pieces_mm="10; 20 20, 30"), "count")
    by_area = read_reference(sample(None, pieces_cm2="1 1 1 1 4 4 4 4 4"), "area")

    assert (by_diameter.sizes[50], by_diameter.unit) == (pytest.approx(20), "mm")
    assert by_area.sizes[50] == pytest.approx(diameter(20))


def test_masks_train_with_no_scale_and_measure_with_one():
    model = fit([sample(*tiles(pitch)) for pitch in (20, 40)], basis="volume")
    unseen = sample(*tiles(30), mm_per_px=2.0)
    result = measure(tiles(30)[0], model, mm_per_px=2.0)

    assert TASK.needs_scale(model)
    assert TASK.needs_scale(None)
    assert result.values["basis"] == "volume"
    assert result.values["d50_mm"] == pytest.approx(2 * diameter(30), rel=0.05)
    assert TASK.score([unseen], [result])["d50_error_pct"] < 5
    assert measure(tiles(30)[0], model, basis="count").values["basis"] == "count"
    with pytest.raises(InputError, match="mm-per-px"):
        measure(tiles(30)[0], model, mm_per_px=None)
    with pytest.raises(InputError, match="mm-per-px"):
        TASK.score([sample(*tiles(30))], [result])


def test_the_stated_error_comes_from_groups_left_out():
    # A line through both groups fits them exactly; either alone misses the other by far.
    rows = [sample(tiles(p)[0], d50=d50, group=d50) for p, d50 in [(20, "1"), (40, "8")] * 2]

    assert fit(rows).accuracy["d50_error_pct"] > 100
    assert fit(rows[::2]).accuracy == {}


def test_calibrated_percent_passing_agrees_with_the_percentiles(rock):
    model = fit([row for row in rock[:24] if row.group != rock[0].group])
    pixels = rock[0].read_frames()[MAIN].pixels
    sizes = [measure(pixels, model).values[f"d{percent}_mm"] for percent in (10, 50, 95)]

    sieves = np.outer(sizes, (0.999, 1.001)).ravel().tolist()
    passing = list(measure(pixels, model, sieves_mm=sieves).values["passing_pct"].values())

    # Several percentiles can have one size, so each lies between the two sieves round it.
    for percent, under, over in zip((10, 50, 95), passing[::2], passing[1::2], strict=True):
        assert percent - 3 < under <= percent <= over < percent + 3


def test_a_sieve_analysis_gives_the_percentiles_between_its_sieves():
    row = sample(None, passing_0="0", passing_16="85 %", passing_4="15", passing_8mm="50")

    sizes = read_reference(row, "area").sizes

    assert list(sizes) == [16, 50, 80, 84]
    assert sizes[50] == pytest.approx(8)


@pytest.mark.parametrize(
    ("row", "message"),
    [
        (sample(tiles(30)[0], label="coarse"), "has no size"),
        (sample(tiles(30)[0], d50="big"), "d50 is 'big'"),
        (sample(tiles(30)[0], d50="nan"), "d50 is 'nan'"),
        (sample(tiles(30)[0], d50="1,180"), "d50: '1,180' is ambiguous"),
        (sample(tiles(30)[0], pieces_mm="1,5,2,5"), "pieces_mm is '1,5,2,5'"),
        (sample(tiles(30)[0], pieces_mm="12"), "two or more sizes"),
        (sample(tiles(30)[0], d50="0"), "not above 0"),
        (sample(tiles(30)[0], d50="4", d80="3"), "d80 is less than d50"),
        (sample(tiles(30)[0], passing_4="70", passing_8="30"), "not what is retained"),
        (sample(tiles(30)[0], passing_4="0.3", passing_8="0.7"), "give percent"),
        (sample(tiles(30)[0], passing_4="30", passing_8="170"), "outside 0 to 100"),
        (sample(tiles(30)[0], tiles(30)[1] > 1), "an integer of its own"),
        (sample(tiles(30)[0], tiles(30, side=90)[1]), "differ in size"),
        (sample(*tiles(30)), "mixes sieve results and masks"),
        (sample(noise(0, 0), d50="3"), "shows no particles"),
    ],
)
def test_a_row_that_cannot_teach_is_named(row, message):
    with pytest.raises(InputError, match=f"^labels.csv, line 2: .*{message}"):
        fit([sample(tiles(20)[0], d50="2"), row])
