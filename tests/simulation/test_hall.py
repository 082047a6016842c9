from itertools import pairwise

import numpy as np

from edge.optics.frame import Frame
from edge.optics.geometry import Geometry
from edge.simulation.hall import REGIONS, Hall
from edge.simulation.light import DAY, HOUR


def copper_share(shot):
    region = Geometry(REGIONS["copper"]).apply(Frame(shot.pixels)).pixels
    red, green, _ = region.astype(int).transpose(2, 0, 1)
    return (red > 1.4 * green).mean()


def test_a_photo_depends_only_on_seed_and_time():
    first = Hall(0).shoot(HOUR).pixels
    assert (first.shape, first.dtype) == ((640, 1024, 3), np.uint8)
    Hall(0).shoot(29 * DAY)
    assert not np.array_equal(Hall(1).shoot(HOUR).pixels, first)
    assert np.array_equal(Hall(0).shoot(HOUR).pixels, first)


def test_the_photo_shows_more_copper_as_the_truth_rises():
    shots = [Hall(0).shoot(hours * HOUR) for hours in (8.8, 0, 3, 7)]
    levels = [shot.truth["copper"].level_pct for shot in shots]
    assert levels[0] is None
    assert levels[1] < levels[2] < levels[3]
    assert all(copper_share(a) + 0.03 < copper_share(b) for a, b in pairwise(shots))


def test_nights_are_darker_and_a_still_scene_still_has_noise():
    noon, night, next_frame = (
        Hall(0).shoot(t).pixels for t in (6 * HOUR, 18 * HOUR, 18 * HOUR + 1)
    )
    assert night.mean() < 0.9 * noon.mean()
    assert 1 < np.abs(night.astype(int) - next_frame).mean() < 6


def test_a_forklift_hides_part_of_a_bin_and_changes_no_truth():
    clear, busy = Hall(1).shoot(9000), Hall(1, traffic=1).shoot(9000)
    assert busy.truth == clear.truth
    assert 0.1 < (np.abs(busy.pixels.astype(int) - clear.pixels).max(axis=2) > 30).mean() < 0.6
    visits = [len(Hall(1, traffic=0.1).forklifts(600 * visit)) for visit in range(500)]
    assert 0.15 < np.mean(visits) < 0.25
