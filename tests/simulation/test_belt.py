import cv2
import numpy as np
import pytest

from edge.simulation.belt import BLADE_LIFE, METRES_PER_S, MM_PER_PX, Belt
from edge.simulation.light import WEEK
from edge.simulation.pieces import lumps


def test_a_photo_depends_only_on_seed_and_time():
    first = Belt(0).shoot(WEEK).pixels
    assert not np.array_equal(Belt(1).shoot(WEEK).pixels, first)
    assert np.array_equal(Belt(0).shoot(WEEK).pixels, first)


def test_pieces_grow_until_the_blades_are_changed():
    sizes = [Belt().d50_mm(seconds) for seconds in (0, 6 * WEEK, BLADE_LIFE)]
    assert sizes == pytest.approx([36, 46.8, 36])
    assert Belt(wear_per_week=0).d50_mm(6 * WEEK) == 36


@pytest.mark.parametrize("seconds", [0, 6 * WEEK])
def test_the_pieces_in_view_have_the_stated_median_by_area(seconds):
    truths = [Belt().shoot(seconds + 5 * step).truth["belt"] for step in range(3)]
    diameters = np.sort(np.concatenate([truth.diameters_mm for truth in truths]))
    area = (diameters**2).cumsum()
    assert np.interp(area[-1] / 2, area, diameters) == pytest.approx(truths[0].d50_mm, rel=0.05)


def test_a_lump_covers_the_circle_of_its_diameter():
    for lump in lumps(np.random.default_rng(0), np.full(10, 200.0)):
        outline = np.zeros((600, 600), np.uint8)
        for facet in lump:
            cv2.fillConvexPoly(outline, (facet[:, :2] + 300).round().astype(np.int32), 1)
        assert outline.sum() == pytest.approx(np.pi * 100**2, rel=0.05)


def test_the_load_moves_right_at_the_stated_speed_and_scale():
    before, after = (Belt().shoot(seconds).pixels[..., 1] for seconds in (10, 10.5))
    match = cv2.matchTemplate(after, before[240:400, 100:300], cv2.TM_CCOEFF_NORMED)
    x, y = cv2.minMaxLoc(match)[3]
    assert (x - 100) * MM_PER_PX == pytest.approx(500 * METRES_PER_S, rel=0.03)
    assert abs(y - 240) <= 1
