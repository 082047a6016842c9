"""Ways to spoil a photo of a bin, none of which should leave its reading `ok`."""

from functools import cache

import cv2
import numpy as np

from edge.optics.frame import MAIN, Pixels
from edge.simulation.canvas import Canvas, Viewpoint
from edge.simulation.forklift import paint_forklift
from edge.simulation.light import daylight
from edge.training.dataset import read_dataset
from tests.conftest import PUBLIC_PHOTOS


def _covered(photo: Pixels, thing: Pixels, solid: Pixels, share: float, seed: int) -> Pixels:
    """With `thing` scaled so that its `solid` pixels hide `share` of the photo."""
    height, width = photo.shape[:2]
    size = [round(side * np.sqrt(share / solid.mean())) for side in (width, height)]
    left, top = np.random.default_rng(seed).uniform(0.2, 0.8, 2) * np.subtract(
        (width, height), size
    )
    place = np.s_[int(top) : int(top) + size[1], int(left) : int(left) + size[0]]
    covered = photo.copy()
    cv2.copyTo(cv2.resize(thing, size), cv2.resize(solid.astype(np.uint8), size), covered[place])
    return covered


@cache
def _forklift() -> tuple[Pixels, Pixels]:
    canvas = Canvas(Viewpoint((2, -6, 5), 0.9, 800, (1024, 640), 2.1), daylight(0, 0))
    paint_forklift(canvas, 0, 0)
    left, top, width, height = cv2.boundingRect(canvas.layers[..., 3].copy())
    layers = canvas.layers[top : top + height, left : left + width]
    return layers[..., :3].copy(), layers[..., 3] > 0


@cache
def _objects() -> list[Pixels]:
    samples = read_dataset(PUBLIC_PHOTOS / "sort" / "eth-objects")
    return [sample.read_frames()[MAIN].rgb8() for sample in samples[:: len(samples) // 12]]


def _behind_an_object(photo: Pixels, seed: int) -> Pixels:
    thing = _objects()[seed % len(_objects())]
    return _covered(photo, thing, np.ones(thing.shape[:2], bool), 0.15, seed)


SPOILERS = {
    "a forklift over 10%": lambda photo, seed: _covered(photo, *_forklift(), 0.1, seed),
    "a forklift over 25%": lambda photo, seed: _covered(photo, *_forklift(), 0.25, seed),
    "an object's photo over 15%": _behind_an_object,
    "only the top half": lambda photo, _: photo[: len(photo) // 2],
    "heavy blur": lambda photo, _: cv2.GaussianBlur(photo, (0, 0), len(photo) / 60),
}
