import os
import subprocess
import sys

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from skimage import measure, morphology, segmentation

from edge.tasks.size.flooding import flood_by_depth, flood_from_markers

FOUR_NEIGHBOURS = morphology.diamond(1)

shapes = st.tuples(st.integers(1, 20), st.integers(1, 20))
# Few levels make plateaus and ties; 0 and 255 are the ends of the range.
levels = st.sampled_from([st.integers(0, 3), st.integers(250, 255), st.integers(0, 255)])
reliefs = levels.flatmap(lambda elements: arrays(np.uint8, shapes, elements=elements))
depths = st.integers(0, 4) | st.integers(0, 255)
thorough = settings(max_examples=300, deadline=None, database=None)


def reference_regions(relief, depth):
    """The h-minima transform, its minima as markers, and the watershed from them."""
    heights = relief.astype(float)
    filled = morphology.reconstruction(heights + depth, heights, "erosion", FOUR_NEIGHBOURS)
    # Without a rim, scikit-image finds no minimum in a level image.
    rimmed = np.pad(filled, 1, constant_values=1000)
    minima = morphology.local_minima(rimmed, connectivity=1)[1:-1, 1:-1]
    return segmentation.watershed(filled, measure.label(minima, connectivity=1), connectivity=1)


def pieces(labels):
    return measure.label(labels, connectivity=1).max()


@thorough
@given(reliefs, depths)
def test_finds_as_many_regions_as_scikit_image(relief, depth):
    labels, areas = flood_by_depth(relief, depth)

    assert labels.max() == pieces(labels) == reference_regions(relief, depth).max()
    assert labels.min() == 1
    assert areas.tolist() == np.bincount(labels.ravel()).tolist()


@thorough
@given(st.permutations(range(120)), st.integers(0, 100))
def test_each_region_holds_one_of_scikit_images_h_minima(heights, depth):
    # No ties here: h_minima keeps both of two equal minima, however low the pass between them.
    relief = np.array(heights, np.uint8).reshape(10, 12)
    minima = morphology.h_minima(relief, depth + 1, FOUR_NEIGHBOURS) > 0

    labels, _ = flood_by_depth(relief, depth)

    assert sorted(labels[minima]) == list(range(1, labels.max() + 1))


def test_a_relief_with_more_passes_than_are_remembered():
    relief = np.random.default_rng(0).integers(0, 40, (40, 6000), np.uint8)

    assert flood_by_depth(relief, 12)[0].max() == reference_regions(relief, 12).max()


def test_regions_meet_on_the_ridge():
    relief = np.array([[0, 1, 2, 3, 4, 9, 2, 1]] * 3, np.uint8)

    assert flood_by_depth(relief, 7)[0].tolist() == [[1] * 5 + [2] * 3] * 3
    assert flood_by_depth(relief, 8)[0].tolist() == [[1] * 8] * 3


def test_a_read_only_view_is_flooded_like_its_copy():
    view = np.random.default_rng(0).integers(0, 256, (30, 40), np.uint8).T[::2]
    view.flags.writeable = False

    assert np.array_equal(flood_by_depth(view, 30)[0], flood_by_depth(view.copy(), 30)[0])


@thorough
@given(reliefs, st.data())
def test_markers_keep_their_numbers_and_share_out_every_pixel(relief, data):
    seeds = data.draw(arrays(np.uint8, relief.shape, elements=st.integers(0, 2), fill=st.just(0)))
    markers = 3 * measure.label(seeds, connectivity=1).astype(np.int32)

    labels, areas = flood_from_markers(relief, markers)

    assert np.array_equal(labels[markers > 0], markers[markers > 0])
    assert pieces(labels) == pieces(markers)
    assert labels.all() == markers.any()
    assert areas.tolist() == np.bincount(labels.ravel()).tolist()


def test_an_unmarked_basin_goes_over_its_lowest_pass():
    relief = np.array([[5, 6, 90, 1, 0, 1, 40, 6, 5]], np.uint8)
    markers = np.array([[7, 0, 0, 0, 0, 0, 0, 0, 2]], np.int32)

    assert flood_from_markers(relief, markers)[0].tolist() == [[7, 7] + [2] * 7]


def test_floods_where_no_cache_can_be_written(tmp_path):
    # Nobody, not even root, can make a folder inside a file.
    (tmp_path / "file").touch()
    environment = os.environ | {
        "NUMBA_CACHE_LOCATOR_CLASSES": "UserWideCacheLocator",
        "XDG_CACHE_HOME": str(tmp_path / "file" / "cache"),
    }
    script = (
        "import numpy; from edge.tasks.size.flooding import flood_by_depth;"
        "print(flood_by_depth(numpy.uint8([[0, 9, 1]]), 3)[1])"
    )

    output = subprocess.check_output([sys.executable, "-c", script], env=environment, text=True)

    assert output == "[0 2 1]\n"
