import numpy as np
import pytest

from edge.inference.arrays import unit
from edge.optics.frame import Frame
from edge.tasks.defect.extent import Reach, filled_share
from edge.tasks.defect.limits import fit_limits
from edge.tasks.defect.spot_namer import Description, fit_spot_namer
from edge.tasks.defect.verdict import Spot

NAMES = ("ok", "crack", "pit")


def noisy_spots(kinds, seed):
    """As on real surfaces, two spots of one kind differ more than they agree."""
    noise = np.random.default_rng(seed).normal(0, 0.1, (len(kinds), 192))
    looks = unit(np.eye(192)[kinds] + noise)
    return Description(looks, looks, np.zeros((len(kinds), len(NAMES))))


def test_a_stranger_among_loosely_alike_spots_is_unknown():
    kinds, rows = np.repeat([1, 2], 20), np.arange(40)
    spots, folds = noisy_spots(kinds, 0), [rows % 4 == n for n in range(4)]
    namer, _ = fit_spot_namer(spots, rows, spots, kinds, NAMES, folds)

    def said(kind):
        return [label for label, _ in namer.name(noisy_spots([kind] * 50, 1), NAMES)]

    assert said(3).count("unknown") == 50
    assert said(1).count("crack") >= 42


def test_teaching_defects_does_not_raise_the_limit_for_novelty():
    sound = np.random.default_rng(0).normal((0.4, -3), (0.1, 1), (50, 2))
    alone, taught = fit_limits(sound, sound[:0], False), fit_limits(sound, sound + 5, True)
    novel_but_untaught = np.array([0.6, -6])
    assert taught.margin(novel_but_untaught) == pytest.approx(alone.margin(novel_but_untaught))
    assert taught.margin(novel_but_untaught) > 0


@pytest.mark.parametrize(("depth", "pixels"), [(60, 100), (0, 32 * 32)])
def test_a_small_defect_is_counted_in_pixels_if_its_shade_shows(depth, pixels):
    grey = np.random.default_rng(0).normal(120, 3, (160, 160))
    grey[60:70, 60:70] -= depth
    spot = np.zeros((10, 10), bool)
    spot[3:5, 3:5] = True
    share = filled_share(spot, {"main": Frame(grey.astype(np.uint8))})
    assert share * 32 * 32 == pytest.approx(pixels, rel=0.15)


def test_two_spots_on_one_broad_defect_become_the_whole_of_it_if_masks_taught_it():
    votes = np.full((10, 10, 3), -9.0)
    votes[:4, :, 1] = 1
    one, other = np.zeros((2, 10, 10), bool)
    one[3, 1] = other[3, 8] = True
    spots = [(Spot(one, 2), "crack"), (Spot(other, 1), "crack")]
    for outlined, sizes in ((True, [40]), (False, [1, 1])):
        wide = Reach(np.full(3, outlined)).widened(spots, votes)
        assert [spot.cells.sum() for spot, _ in wide] == sizes
