"""Whether a model's answer depends on the picture at all.

A bin can stand at 40% for days, so live frames alone cannot expose a model that always says 40%.
Probes are a live frame, changed so much that a working model must read them differently.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial

import cv2
import numpy as np

from edge.optics.frame import Frames, Pixels
from edge.tasks.protocol import Measurement

Answer = float | str | None

# Each task's measurement has one of these.
_MAIN_VALUES = ("level_pct", "d50_mm", "label")
# Numbers that lie within this share of the largest count as one answer.
_SAME = 0.16
_FEWEST_NUMBERS = 4


def answer(measurement: Measurement) -> Answer:
    return next(
        (measurement.values[key] for key in _MAIN_VALUES if key in measurement.values), None
    )


def responds(
    measure: Callable[[Frames], Measurement], frames: Frames, live: Iterable[Measurement]
) -> bool:
    answers = [answer(measurement) for measurement in live if measurement.values]
    for probe in probes(frames):
        if _numbers_differ(answers) or len({a for a in answers if isinstance(a, str)}) > 1:
            return True
        if (measurement := measure(probe)).values:
            answers.append(answer(measurement))
    # "No bin" beside one and the same level is no sign of life, unless there is little else to see.
    numbers = [found for found in answers if isinstance(found, int | float)]
    few = len(numbers) < _FEWEST_NUMBERS or not any(numbers)
    return _numbers_differ(answers) or (few and len(set(answers)) > 1)


def probes(frames: Frames) -> Iterator[Frames]:
    changes: list[Callable[[Pixels], Pixels]] = [
        *(partial(_littered, seed=seed, share=share) for seed, share in enumerate((0.5, 1, 0.25))),
        *(partial(_zoomed, left=x, top=y) for x, y in ((1, 1), (0, 0), (2, 2), (0, 2), (2, 0))),
        _tiled,
        np.flipud,
        np.invert,
        partial(_littered, seed=3, share=0.75),
    ]
    for change in changes:
        yield {
            # Marked as sound, so that they reach the model whatever they look like.
            band: replace(frame, pixels=np.ascontiguousarray(change(frame.pixels)), sound=True)
            for band, frame in frames.items()
        }


def _numbers_differ(answers: Sequence[Answer]) -> bool:
    numbers = [found for found in answers if isinstance(found, int | float)]
    return bool(numbers) and max(numbers) - min(numbers) > _SAME * max(numbers)


def _zoomed(pixels: Pixels, left: int, top: int) -> Pixels:
    """Half of each side, from a corner that is given in quarters."""
    height, width = pixels.shape[:2]
    window = pixels[top * height // 4 :, left * width // 4 :][: height // 2 + 1, : width // 2 + 1]
    return cv2.resize(window, (width, height))


def _tiled(pixels: Pixels) -> Pixels:
    twice = np.concatenate([pixels, pixels])
    return cv2.resize(np.concatenate([twice, twice], axis=1), pixels.shape[1::-1])


def _littered(pixels: Pixels, seed: int, share: float) -> Pixels:
    """Pieces of many shades, over a share of each side in the middle."""
    random, littered = np.random.default_rng(seed), pixels.copy()
    size, white = np.array(pixels.shape[1::-1]), np.iinfo(pixels.dtype).max
    for _ in range(round(600 * share**2)):
        centre = size * (0.5 + share * random.uniform(-0.45, 0.45, 2))
        axes = size.min() * random.uniform(0.01, 0.03 + 0.01 * seed, 2)
        colour = white * random.uniform(0.2, 0.9) * random.uniform(0.7, 1, 3)
        shape = (centre.tolist(), (2 * axes).tolist(), random.uniform(0, 180))
        cv2.ellipse(littered, shape, colour.tolist(), -1)
    return littered
