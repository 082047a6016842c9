"""Test cards: discs and polygons, drawn flat on a plain ground."""

import cv2
import numpy as np

from edge.simulation.heaps import BELT, Heap
from edge.simulation.textures import Array


def make_card(seed: int, side: int = 256, median_px: tuple[float, float] = (9, 90)) -> Heap:
    """The shapes stand in rows, or are strewn apart."""
    rng = np.random.default_rng(seed)
    median = float(np.exp(rng.uniform(*np.log(median_px))))
    corners = rng.choice([3, 4, 4, 5, 6, 40, 40, 40])
    in_rows, spread = rng.random() < 0.4, max(rng.uniform(-0.3, 0.5), 0)
    centres: Array
    if in_rows:
        steps = np.arange(rng.uniform(0, median), side, median * rng.uniform(1.1, 1.8))
        centres = np.array(np.meshgrid(steps, steps)).reshape(2, -1).T
    else:
        centres = rng.uniform(0, side, (int(4 * (side / median) ** 2), 2))
    labels = np.full((side, side), BELT, np.int32)
    for number, centre in enumerate(centres, 1):
        turn = np.pi / 4 if in_rows else rng.uniform(0, np.pi)
        angles = turn + np.arange(corners) * 2 * np.pi / corners
        radius = median / 2 / np.cos(np.pi / corners) ** 0.6 * rng.lognormal(0, spread)
        points = np.rint(centre + radius * np.column_stack([np.cos(angles), np.sin(angles)]))
        shape = cv2.fillConvexPoly(np.zeros(labels.shape, np.uint8), points.astype(np.int32), (1,))
        if not (labels[shape > 0] != BELT).any():
            labels[shape > 0] = number
    ground, ink = rng.permutation([rng.uniform(-30, 110), rng.uniform(140, 290)])
    inks = ink + rng.normal(0, max(rng.uniform(-25, 25), 0), (len(centres) + 2, 1)) + np.zeros(3)
    inks[BELT] = ground
    return Heap(inks[labels].clip(0, 255).astype(np.uint8), labels)
