"""What is kept of a region's backbone features: a summary of the whole, and a compact map."""

import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from edge.inference.arrays import Array
from edge.inference.backbones.features import Backbone, Features
from edge.inference.parallel import on_all_cores
from edge.optics.frame import Frames
from edge.tasks.defect.bands import levelled, read_bands
from edge.tasks.defect.fusion import Mix
from edge.tasks.defect.tiles import Tiling
from edge.tasks.protocol import Progress
from edge.tasks.sample import Sample

_COMPONENTS = 192
_PHOTOS_FOR_COMPONENTS = 60
_CELLS_A_PHOTO = 250


@dataclass(frozen=True, eq=False)
class Reduction:
    """A PCA of the cells. A map keeps its strongest components."""

    centre: Array
    components: Array
    deviations: Array

    def apply(self, patches: Array) -> Array:
        cells = (patches.reshape(-1, len(self.centre)) - self.centre) @ self.components
        return cells.reshape(*patches.shape[:2], -1)


@dataclass(frozen=True, eq=False)
class Eyes:
    backbone: Backbone
    tiling: Tiling
    gains: Mapping[str, float]

    def features(self, frames: Frames, mixes: Sequence[Mix]) -> dict[Mix, Features]:
        pictures = levelled(frames, self.gains)
        tiles = (tile for mix in mixes for tile in self.tiling.cut(pictures, mix))
        features = list(on_all_cores(self.backbone.features, tiles))
        return dict(zip(mixes, self.tiling.join(features), strict=True))


@dataclass(frozen=True, eq=False)
class Looks:
    """One mix of a whole set, a row a sample. The maps lie in a temporary file, not in memory."""

    reduction: Reduction
    summaries: Array
    maps: Array


def summarise(features: Features) -> Array:
    cells = features.patches.reshape(-1, features.patches.shape[-1])
    return np.concatenate([cells.mean(axis=0), cells.std(axis=0), features.pooled])


def look_at_all(
    samples: Sequence[Sample], eyes: Eyes, mixes: Sequence[Mix], progress: Progress
) -> dict[Mix, Looks]:
    """`eyes` should keep a cache, as the photos that set the components are seen twice."""

    def features(sample: Sample) -> dict[Mix, Features]:
        return eyes.features(read_bands(sample), mixes)

    random = np.random.RandomState(0)
    some = [samples[row] for row in random.permutation(len(samples))[:_PHOTOS_FOR_COMPONENTS]]
    cells: dict[Mix, list[Array]] = {mix: [] for mix in mixes}
    for photo in on_all_cores(features, progress(some, "Surveying photos")):
        for mix, each in photo.items():
            places = random.randint(0, each.patches.shape[:2], (_CELLS_A_PHOTO, 2))
            cells[mix].append(each.patches[tuple(places.T)])
    looks = {
        mix: _room(_reduction(np.vstack(cells[mix])), photo[mix], len(samples)) for mix in mixes
    }
    for row, photo in enumerate(on_all_cores(features, progress(samples, "Reading photos"))):
        for mix, each in photo.items():
            looks[mix].summaries[row] = summarise(each)
            looks[mix].maps[row] = looks[mix].reduction.apply(each.patches)
    return looks


def _reduction(cells: Array) -> Reduction:
    # Channels and layers differ in scale, and none may drown the others.
    scale = 1 / (cells.std(axis=0) + 0.1 * cells.std(axis=0).mean())
    variances, components = np.linalg.eigh(np.cov((cells * scale).T, dtype=np.float32))
    kept = np.argsort(-variances)[:_COMPONENTS]
    deviations = np.sqrt(variances[kept].clip(0) + 0.01 * variances[kept].mean())
    return Reduction(cells.mean(axis=0), scale[:, None] * components[:, kept], deviations)


def _room(reduction: Reduction, example: Features, count: int) -> Looks:
    shape = count, *reduction.apply(example.patches).shape
    with tempfile.TemporaryFile() as file:
        maps = np.memmap(file, np.float32, "w+", shape=shape)
    return Looks(reduction, np.zeros((count, len(summarise(example))), np.float32), maps)
