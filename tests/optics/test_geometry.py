import cv2
import numpy as np
import pytest
from pydantic import TypeAdapter

from edge.errors import InputError
from edge.optics.frame import Frame
from edge.optics.geometry import Geometry, Region

PIXELS = np.random.default_rng(0).integers(0, 65536, (100, 200), np.uint16)
BOX = [[20, 10], [120, 10], [120, 90], [20, 90]]


def geometry(corners):
    return Geometry(TypeAdapter(Region).validate_python(corners), 0.5)


@pytest.mark.parametrize("corners", [BOX, [BOX[0], *BOX[:0:-1]]], ids=["clockwise", "counter"])
def test_an_upright_region_is_an_exact_crop(corners):
    frame = geometry(corners).apply(Frame(PIXELS))
    assert np.array_equal(frame.pixels, PIXELS[10:90, 20:120])
    assert frame.mm_per_px == 0.5


def test_an_upright_region_between_pixels_is_interpolated():
    pixels = geometry([[x + 0.5, y] for x, y in BOX]).apply(Frame(PIXELS)).pixels
    halfway = PIXELS[10:90, 20:120] / 2 + PIXELS[10:90, 21:121] / 2
    assert np.abs(pixels - halfway).max() < 2


def test_a_slanted_region_fills_the_result():
    corners = [[60, 10], [140, 20], [190, 90], [10, 80]]
    scene = cv2.fillConvexPoly(np.zeros((100, 200), np.uint8), np.array(corners), 200)
    cv2.circle(scene, corners[1], 8, 90, -1)
    pixels = geometry(corners).apply(Frame(scene)).pixels
    assert pixels[3:-3, 3:-3].min() == 90
    assert (pixels[3, -4], pixels[3, 3], pixels[-4, -4]) == (90, 200, 200)


def test_a_mask_keeps_its_numbers():
    mask = np.repeat(np.array([[7, 70_000]], np.int32), 100, axis=1).repeat(100, axis=0)
    warped = geometry([[60, 10], [140, 20], [190, 90], [10, 80]]).apply_to_mask(mask)
    assert set(np.unique(warped)) == {7, 70_000}


def test_a_region_outside_the_frame_is_refused():
    with pytest.raises(InputError, match="outside the frame of 100x100"):
        geometry(BOX).apply(Frame(PIXELS[:, :100]))
