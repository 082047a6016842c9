import cv2
import numpy as np
import pytest

from edge.optics.frame import Frame, first_frame
from edge.optics.norm import Norm
from edge.optics.vitals import take_vitals, thumbnail
from edge.training.dataset import read_dataset
from tests.rigs import faults
from tests.rigs.scenes import clutter

PHOTO = clutter(9)


def vitals(pixels):
    return take_vitals(thumbnail(Frame(pixels)))


def with_disc(pixels, radius, level):
    return faults.noisy(cv2.circle(pixels.copy(), (200, 150), radius, (level,) * 3, -1))


@pytest.fixture(scope="module")
def norm():
    return Norm.of([vitals(clutter(seed)) for seed in range(4)])


@pytest.mark.parametrize(
    ("pixels", "fault"),
    [
        (PHOTO, None),
        (faults.gain(PHOTO, 0.5), None),
        (faults.stops(PHOTO, 1), None),
        (faults.salt_and_pepper(PHOTO, 0.1), None),
        (with_disc(PHOTO, 150, 200), None),
        (faults.gain(PHOTO, 0.15), "dark"),
        (faults.salt_and_pepper(PHOTO // 20, 0.04), "dark"),
        (faults.gain(PHOTO, 2.3), "overexposed"),
        (faults.defocus(PHOTO, 0.007), "blurred"),
        (faults.smear(PHOTO, 0.05), "blurred"),
        (faults.cover(PHOTO, 0.5), "blocked"),
        (faults.cover(PHOTO, 0.6, level=5), "blocked"),
        (faults.hiss(PHOTO), "blocked"),
    ],
)
def test_faults_are_named_and_findings_are_not_faults(norm, pixels, fault):
    assert norm.fault(vitals(pixels)) == fault
    assert norm.fault(vitals(pixels.astype(np.uint16) * 257)) == fault


@pytest.mark.parametrize(
    ("pixels", "fault"),
    [
        (PHOTO * 0, "dark"),
        (faults.gain(PHOTO, 0.16), "dark"),
        (PHOTO | 255, "overexposed"),
        (faults.gain(PHOTO, 4), "overexposed"),
        (faults.defocus(PHOTO, 0.015), "blurred"),
        (faults.cover(PHOTO, 1), "blocked"),
        (np.uint8([[128]]), "blocked"),
        (cv2.circle(PHOTO | 255, (200, 150), 50, (0, 0, 0), -1), None),
        (cv2.circle(PHOTO | 255, (200, 150), 50, (128, 128, 128), -1), None),
        (cv2.circle(PHOTO * 0 + 40, (200, 150), 50, (200, 200, 200), -1), None),
    ],
)
def test_plain_faults_need_no_norm(pixels, fault):
    assert Norm().fault(vitals(pixels)) == fault


def test_the_taught_belt_without_its_part_is_no_cover():
    belt = np.full_like(PHOTO, (40, 120, 60))
    norm = Norm.of([vitals(with_disc(belt, radius, 220)) for radius in (30, 50, 70)])
    assert norm.fault(vitals(faults.noisy(belt))) is None
    assert norm.fault(vitals(faults.cover(belt, 1))) == "blocked"


def test_a_cover_is_smoother_than_smooth_steel(public_photos):
    samples = read_dataset(public_photos / "defect" / "neu-steel")
    photos = [first_frame(sample.read_frames()).pixels for sample in samples[::2]]
    norm = Norm.of(list(map(vitals, photos)))
    faults_found = [norm.fault(vitals(faults.cover(photo, 0.6))) for photo in photos[::5]]
    assert faults_found.count("blocked") >= 0.95 * len(faults_found)


def test_a_thermal_frame_is_judged_within_its_own_range():
    thermal = 7800 + Frame(PHOTO).grey().astype(np.uint16)
    assert Norm().fault(vitals(thermal)) is None
    assert Norm().fault(vitals(np.full_like(thermal, 7800))) == "blocked"


def test_night_is_no_fault_to_a_norm_taken_by_day(public_photos):
    samples = read_dataset(public_photos / "fill" / "rolloff-skips")
    found = [vitals(first_frame(sample.read_frames()).pixels) for sample in samples]
    found.sort(key=lambda photo: photo.highlight)
    norm = Norm.of(found[20:])
    assert found[0].highlight < found[20].highlight / 1.5
    assert sum(norm.fault(photo) is not None for photo in found) <= 0.02 * len(found)
