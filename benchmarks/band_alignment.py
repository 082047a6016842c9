"""Known warps of the thermal photo in each public pair, recovered from the scene alone."""

import time
from collections import defaultdict
from itertools import pairwise

import cv2
import numpy as np

from edge.optics.band_fit import match_bands
from edge.optics.calibrate import pool
from edge.optics.calibration import Alignment, transform
from edge.optics.frame import Frame
from edge.optics.warp import between, grid_over, outline
from edge.training.dataset import read_dataset
from tests.conftest import PUBLIC_PHOTOS

POOLED = 5
ONE_SIZE = 500, 330


def known_warp(size: tuple[int, int], random: np.random.Generator) -> np.ndarray:
    """Up to 8 degrees, 15% of zoom, 6% of shift, and 1.5% more at each corner."""
    corners = outline(size)
    turn, zoom = random.uniform(-8, 8), random.uniform(0.85, 1.15)
    similar = np.vstack([cv2.getRotationMatrix2D(tuple(corners.mean(0)), turn, zoom), (0, 0, 1)])
    shifts = random.uniform(-0.06, 0.06, 2) + random.uniform(-0.015, 0.015, (4, 2))
    return between(corners, transform(similar, corners) + shifts * size)


def recover(visible: Frame, thermal: Frame, warp: np.ndarray) -> np.ndarray | None:
    warped = Frame(cv2.warpPerspective(thermal.pixels, warp, thermal.size))
    matched = match_bands(visible, warped)
    return cv2.findHomography(*np.hsplit(matched[0], 2))[0] if matched else None


def misses_px(size: tuple[int, int], found: np.ndarray | None, true: np.ndarray) -> np.ndarray:
    """At the middles of a grid of cells over the whole frame. Infinite for a refused pair."""
    grid = (np.indices((10, 10)).reshape(2, -1).T + 0.5) / 10 * size
    if found is None:
        return np.full(len(grid), np.inf)
    return np.linalg.norm(transform(found, grid) - transform(true, grid), axis=1)


def recover_pooled(pairs: list[tuple[Frame, ...]], warp: np.ndarray) -> np.ndarray:
    """As from one rig: all the scenes have one size and one warp."""
    grid, alignments = grid_over(ONE_SIZE), []
    for pair in pairs:
        visible, thermal = (Frame(cv2.resize(frame.pixels, ONE_SIZE)) for frame in pair)
        if (found := recover(visible, thermal, warp)) is not None:
            points = np.hstack([grid, transform(found, grid)]).tolist()
            alignments.append(Alignment(size=ONE_SIZE, base_size=ONE_SIZE, points=points))
    return pool(alignments)[0].homography


def edge_likeness(visible: Frame, thermal: Frame, across: np.ndarray) -> float:
    """The correlation of the bands' edge strengths, which the fit does not use."""
    flags = cv2.INTER_CUBIC | cv2.WARP_INVERSE_MAP
    aligned = cv2.warpPerspective(thermal.grey(), across, visible.size, flags=flags)
    smooth = (cv2.GaussianBlur(np.float32(grey), (0, 0), 1) for grey in (visible.grey(), aligned))
    strengths = [np.hypot(*np.gradient(grey))[15:-15, 15:-15].ravel() ** 0.5 for grey in smooth]
    return np.corrcoef(strengths)[0, 1]


def main() -> None:
    random = np.random.default_rng(0)
    samples = read_dataset(PUBLIC_PHOTOS / "optics" / "road-vis-lwir")
    pairs = [tuple(sample.read_frames().values()) for sample in samples]
    misses, closer = defaultdict(list), []
    began = time.process_time()
    for visible, thermal in pairs:
        size = visible.size
        warp = known_warp(size, random)
        own, found = recover(visible, thermal, np.eye(3)), recover(visible, thermal, warp)
        misses["no warp, from the published alignment"].append(misses_px(size, own, np.eye(3)))
        misses["warped, from the published alignment"].append(misses_px(size, found, warp))
        net = warp if own is None else warp @ own
        misses["warped, net of the pair's own offset"].append(misses_px(size, found, net))
        if own is not None:
            ours, published = (edge_likeness(visible, thermal, h) for h in (own, np.eye(3)))
            closer.append(ours > published)
    print(f"{(time.process_time() - began) / len(pairs) / 2:.2f} s of CPU a pair")
    print(f"edges lie closer than in the published alignment: {sum(closer)} of {len(closer)}")
    for first in range(0, len(pairs), POOLED):
        warp = known_warp(ONE_SIZE, random)
        found = recover_pooled(pairs[first : first + POOLED], warp)
        misses[f"warped, {POOLED} scenes pooled"].append(misses_px(ONE_SIZE, found, warp))
    for name, found in misses.items():
        refused = np.isinf(found).any(axis=1).sum()
        worst = max(np.median(pair) for pair in found if np.isfinite(pair).all())
        print(
            f"{name}: median {np.median(found):.2f} px, worst pair {worst:.1f}, {refused} refused"
        )
    accepted = sum(match_bands(one[0], two[1]) is not None for one, two in pairwise(pairs))
    print(f"photos of different scenes accepted: {accepted} of {len(pairs) - 1}")


if __name__ == "__main__":
    main()
