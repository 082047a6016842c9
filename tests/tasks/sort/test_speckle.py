import cv2
import numpy as np
import pytest

from edge.tasks.sort.speckle import despeckle
from tests.rigs.device import pebbles

CLEAN = np.dstack([pebbles()] * 3)


def test_a_clean_photo_with_fine_print_is_untouched():
    printed = CLEAN.copy()
    printed[20:120:2, 40:200:2] = 255
    assert despeckle(printed) is printed


@pytest.mark.parametrize(("share", "form"), [(0.02, ".png"), (0.3, ".png"), (0.1, ".jpg")])
def test_noise_is_removed_better_than_by_a_median(share, form):
    chance = np.random.default_rng(0).random((*CLEAN.shape[:2], 1))
    noisy = np.where(chance < share, 255 * (chance < share / 2), CLEAN).astype(np.uint8)
    noisy = cv2.imdecode(cv2.imencode(form, noisy)[1], cv2.IMREAD_COLOR)
    assert cv2.PSNR(CLEAN, despeckle(noisy)) > cv2.PSNR(CLEAN, cv2.medianBlur(noisy, 3)) + 1


def speckled_jpeg(clean, channels, quality):
    chance = np.random.default_rng(0).random((*clean.shape[:2], channels))
    noisy = np.where(chance < 0.1, 255 * (chance < 0.05), clean).astype(np.uint8)
    saved = cv2.imencode(".jpg", noisy[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, quality])[1]
    return np.ascontiguousarray(cv2.imdecode(saved, cv2.IMREAD_COLOR)[..., ::-1])


@pytest.mark.parametrize(("channels", "quality", "most"), [(1, 95, 3), (1, 70, 10), (3, 95, 8)])
def test_a_colour_comes_back_from_specks_in_a_jpeg(channels, quality, most):
    red = np.full((96, 96, 3), (190, 60, 50), np.uint8)
    assert cv2.absdiff(red, despeckle(speckled_jpeg(red, channels, quality))).mean() < most
