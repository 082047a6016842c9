import numpy as np

from edge.inference.backbones.features import Features
from edge.tasks.defect.tiles import Tiling, find_tiling


def test_large_regions_are_tiled_up_to_a_limit():
    assert find_tiling([(200, 200)], 6) == Tiling(224, 1, 1)
    assert find_tiling([(1600, 1200)], 6) == Tiling(448, 3, 2)
    assert find_tiling([(8000, 500)], 6) == Tiling(448, 6, 1)
    assert find_tiling([(5000, 5000)], 1) == Tiling(448, 1, 1)


def test_each_tile_of_each_band_returns_to_its_place():
    tiling, photos = Tiling(4, 3, 2), np.random.default_rng(0).integers(0, 256, (2, 8, 12, 3))
    pictures = dict(zip("ab", photos.astype(np.uint8), strict=True))
    tiles = [tile for band in pictures for tile in tiling.cut(pictures, (band,))]
    joined = list(tiling.join([Features(tile, tile.mean(axis=(0, 1))) for tile in tiles]))
    np.testing.assert_array_equal([each.patches for each in joined], photos)
    np.testing.assert_allclose([each.pooled for each in joined], photos.mean(axis=(1, 2)))
