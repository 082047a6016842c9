"""The empty scene, if a model was taught one, and the parts that stand out from it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from edge.optics.frame import Frames, Pixels
from edge.tasks.sample import Sample
from edge.tasks.sort.finding import Blob, cut_out, find_blobs, working_copy
from edge.tasks.sort.speckle import despeckle

MOST_PARTS = 16
_MOST_EMPTY_PHOTOS = 15

CURES = {
    "other_size": "differs in size from the no_part photos; take all with the same camera",
    "at_edge": "what is in view touches the edge; move the part inside, or check that the camera "
    "has not moved since the no_part photos",
    "views_differ": "the views do not each show one whole part; show them one part at a time",
    "crowded": f"shows over {MOST_PARTS} parts; show one at a time",
}


class UnclearError(Exception):
    """No part can be made out. Its argument is a key of CURES."""


@dataclass(frozen=True, eq=False)
class Sighting:
    """One part: a photo of it from each view, and where it is in each, if that is known."""

    photos: Sequence[Pixels]
    blobs: Sequence[Blob] = ()


@dataclass(frozen=True, eq=False)
class Scene:
    views: tuple[str, ...]
    # For each view, or for none: a working copy of the empty scene, and its frame's size.
    empties: Sequence[Pixels] = ()
    sizes: Sequence[tuple[int, ...]] = ()

    @classmethod
    def learn(cls, views: tuple[str, ...], empty: Sequence[Sample]) -> "Scene":
        copies, sizes = [], []
        for sample in empty[:_MOST_EMPTY_PHOTOS]:
            frames = sample.read_frames()
            sizes.append([frames[view].size for view in views])
            if sizes[-1] != sizes[0]:
                raise sample.error(CURES["other_size"])
            copies.append([working_copy(despeckle(frames[view].rgb8())) for view in views])
        medians = [np.median(view, axis=0).astype(np.uint8) for view in zip(*copies, strict=True)]
        return cls(views, medians, sizes[0] if sizes else ())

    @classmethod
    def from_arrays(cls, views: tuple[str, ...], arrays: Mapping[str, Pixels]) -> "Scene":
        sizes = [tuple(size) for size in arrays["frame_sizes"].tolist()]
        return cls(views, [arrays[f"empty_{number}"] for number in range(len(sizes))], sizes)

    def arrays(self) -> dict[str, Pixels]:
        empties = {f"empty_{number}": empty for number, empty in enumerate(self.empties)}
        return {**empties, "frame_sizes": np.array(self.sizes, np.int32).reshape(-1, 2)}

    def sight(self, frames: Frames) -> list[Sighting]:
        """Largest first. With no empty scene, the photos are of one part. Raises UnclearError."""
        photos = [despeckle(frames[view].rgb8()) for view in self.views]
        if not self.empties:
            return [Sighting(photos)]
        if [frames[view].size for view in self.views] != list(self.sizes):
            raise UnclearError("other_size")
        found = [find_blobs(*pair) for pair in zip(photos, self.empties, strict=True)]
        # An arm or a hand reaches in from the edge, and takes any part that it touches with it.
        whole = [[blob for blob in blobs if not blob.at_edge] for blobs in found]
        if not any(found):
            return []
        if not any(whole):
            raise UnclearError("at_edge")
        # Nothing says which blob of one view is which of another.
        if len(whole) > 1 and any(len(blobs) != 1 for blobs in whole):
            raise UnclearError("views_differ")
        if len(whole[0]) > MOST_PARTS:
            raise UnclearError("crowded")
        parts = zip(*whole, strict=True)
        return [Sighting(list(map(cut_out, photos, blobs)), blobs) for blobs in parts]
