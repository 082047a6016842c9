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
