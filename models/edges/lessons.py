"""What the network is taught on: a pool of synthetic heaps, as many cameras would show them."""

from pathlib import Path

import cv2
import numpy as np

from edge.optics.frame import Pixels
from edge.simulation.cards import make_card
from edge.simulation.heaps import BELT, FINES, make_heap
from edge.tasks.size.levelling import NETWORK_INPUT, level_light

# Tests and benchmarks use seeds below these.
SEEDS = range(10_000, 11_600)
CARD_SEEDS = range(12_000, 12_120)
CROP = 128


def load_pool(path: Path) -> tuple[Pixels, Pixels]:
    """Photos and their targets. They are made once, and kept at `path`."""
    if not path.exists():
        heaps = [*map(make_heap, SEEDS), *map(make_card, CARD_SEEDS)]
        photos, targets = zip(*((h.pixels, make_targets(h.labels)) for h in heaps), strict=True)
        np.savez(path, photos=photos, targets=targets)
    with np.load(path) as pool:
        return pool["photos"], pool["targets"]


def make_targets(labels: Pixels) -> Pixels:
    """At half size, of 255: depth inside the particle, edge, log size, particle, fines, belt."""
    numbers, solid = labels.astype(np.float32), labels > 0
    cross = cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3))
    widest, least = cv2.dilate(numbers, cross), cv2.erode(numbers, cross)
    edge = (widest != least) & (widest > 0)
    inward = cv2.distanceTransform((solid & ~edge).astype(np.uint8), cv2.DIST_L2, 5).clip(0, 255)
    particle = labels.clip(0)
    deepest = np.zeros(particle.max() + 1, np.float32)
    np.maximum.at(deepest, particle.ravel(), inward.ravel())
    depth = np.minimum(inward / (0.8 * deepest[particle] + 0.3), 1)
    diameter = np.sqrt(np.bincount(particle.ravel()) * 4 / np.pi).clip(1, 255)[particle]
    planes = depth, edge, np.log2(diameter) / 8 * solid, solid, labels == FINES, labels == BELT
    halved = [cv2.resize(np.float32(p), None, fx=0.5, fy=0.5) for p in planes]
    halved[1] = np.minimum(1.5 * halved[1], 1)
    return np.rint(255 * np.dstack(halved)).astype(np.uint8)


def lesson(rng: np.random.Generator, photos: Pixels, targets: Pixels) -> tuple[Pixels, Pixels]:
    while True:
        row = rng.integers(len(photos))
        top, left = rng.integers(0, (photos.shape[1] - CROP) // 2 + 1, 2)
        target = targets[row, top : top + CROP // 2, left : left + CROP // 2]
        # Crops with few edges teach little, so most are passed over.
        if rng.random() < 0.25 + target[..., 1].mean() / 25:
            break
    photo = photos[row, 2 * top : 2 * top + CROP, 2 * left : 2 * left + CROP]
    turns, mirror = rng.integers(4), rng.choice([-1, 1])
    photo, target = (np.rot90(plane, turns)[::mirror] for plane in (photo, target))
    return cv2.LUT(level_light(rephotograph(rng, photo)), NETWORK_INPUT), target


def rephotograph(rng: np.random.Generator, photo: Pixels) -> Pixels:
    """Other colours, contrast, focus, sharpening, exposure, noise and compression."""
    colours = np.eye(3)[rng.permutation(3)] if rng.random() < 0.3 else np.eye(3)
    vivid = 0 if rng.random() < 0.12 else rng.uniform(0.3, 1.3)
    cast = rng.normal(0, 0.06, 3) + (rng.random() < 0.25) * rng.normal(0, 0.3, 3)
    mixing = (vivid * colours + (1 - vivid) / 3) * np.exp(cast * (vivid > 0))[:, None]
    curve = (np.arange(256, dtype=np.float32) / 255) ** np.exp(rng.uniform(-0.5, 0.55))
    image = cv2.transform(cv2.LUT(np.ascontiguousarray(photo), np.float32(curve)), mixing)
    focus = rng.random()
    if focus < 0.35:
        image = cv2.GaussianBlur(image, (0, 0), rng.uniform(0.4, 1.3))
    elif focus < 0.42:
        image = cv2.blur(image, rng.permutation([1, rng.choice([3, 5])]).tolist())
    elif focus < 0.75:
        image += (image - cv2.GaussianBlur(image, (0, 0), 1)) * rng.uniform(0, 1.5)
    brightness = rng.uniform(40, 160) if rng.random() < 0.85 else rng.uniform(160, 240)
    dim = rng.random() < 0.12
    image *= brightness / (4 if dim else 1) / max(image[::4, ::4].mean(), 0.05)
    if dim:
        # A dark belt is grainy, and must not be taken for fines.
        grain = cv2.GaussianBlur(rng.standard_normal(image.shape, np.float32), (3, 3), 0.6)
        image += (grain + grain[..., :1]) * rng.uniform(0, brightness / 30)
    noise = rng.standard_normal((*image.shape[:2], 1), np.float32)
    image += noise * ((0.01 if dim else 0.05) * brightness * max(rng.uniform(-0.2, 1), 0) ** 2)
    pixels = image.clip(0, 255).astype(np.uint8)
    if rng.random() < 0.4:
        quality = cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(55, 96))
        pixels = cv2.imdecode(cv2.imencode(".jpg", pixels, quality)[1], cv2.IMREAD_COLOR)
    return pixels
