"""Heaps of any material on a belt, seen from above, with the truth about every pixel."""

from dataclasses import dataclass
from functools import lru_cache

import cv2
import numpy as np

from edge.simulation.grains import MATERIALS, Batch, Noise
from edge.simulation.textures import Array

BELT, FINES = -1, 0

_SHARES = {"pebbles": 6, "rock": 7, "sand": 5, "chips": 1, "flakes": 1, "foil": 1.5, "wire": 0.5}
_SMALLEST_PX = 5.5
_MOST_TRIES = 5000


@dataclass(frozen=True, eq=False)
class Heap:
    """An 8-bit RGB photo. `labels` holds a particle's number, or BELT or FINES."""

    pixels: Array
    labels: Array


@dataclass(eq=False)
class _Surface:
    labels: Array
    height: Array
    colour: Array


def make_heap(seed: int, side: int = 256, median_px: tuple[float, float] = (8, 70)) -> Heap:
    """The seed picks the material, its sizes, how densely it lies, the ground and the light."""
    rng, noise = np.random.default_rng(seed), _noise(seed // 200)
    shares = np.array(list(_SHARES.values()))
    batch = Batch(rng, noise, MATERIALS[rng.choice(list(_SHARES), p=shares / shares.sum())])
    median = float(np.exp(rng.uniform(*np.log(median_px))))
    lie = rng.choice(["deep", "in fines", "on belt", "drawn"], p=[0.36, 0.46, 0.13, 0.05])
    bare = np.full((side, side), lie in ("on belt", "drawn"))
    if lie == "in fines" and rng.random() < 0.25:
        across = np.rot90(np.indices(bare.shape)[0], int(rng.integers(4)))
        bare = across + 6 * noise.patch(rng, bare.shape, 32) < side * rng.uniform(0.1, 0.6)
    ground = _ground(rng, noise, batch, bare, median)
    cover = 1.0 if lie == "deep" else rng.uniform(0.05 if lie == "in fines" else -0.1, 0.95)
    taken = bare if lie == "in fines" else np.zeros_like(bare)
    top = _pour(rng, batch, taken, median, cover * (0.6 if lie == "drawn" else 1))
    shown = top.labels > 0
    ground.height -= median * (1.2 if lie == "deep" else rng.uniform(0, 0.15))
    if rng.random() < {"in fines": 0.5, "deep": 0.2}.get(lie, 0):
        # Dust gives the particles the colour of the fines.
        dust = rng.uniform(0.3, 1) + 0.15 * noise.patch(rng, bare.shape, median / 2)[..., None]
        powder = np.median(ground.colour[~bare][::7], axis=0) * rng.uniform(1, 1.8)
        top.colour += (powder - top.colour) * dust.clip(0, 1)
    scene = _Surface(
        np.where(shown, top.labels, ground.labels),
        np.where(shown, top.height, ground.height),
        np.where(shown[..., None], top.colour, ground.colour),
    )
    pixels = _draw(rng, scene.labels) if lie == "drawn" else _light(rng, scene, batch.gloss, median)
    tiny = np.bincount(top.labels.ravel()) < np.pi / 4 * _SMALLEST_PX**2
    scene.labels[shown & tiny[top.labels]] = FINES
    return Heap(pixels, scene.labels)


@lru_cache(maxsize=1)
def _noise(seed: int) -> Noise:
    return Noise(np.random.default_rng(seed))


def _ground(
    rng: np.random.Generator, noise: Noise, batch: Batch, bare: Array, median: float
) -> _Surface:
    def mixed(grains: list[float], strength: float) -> Array:
        return np.sum(
            [noise.patch(rng, bare.shape, g) * (strength * rng.random()) for g in grains], axis=0
        )

    clod = rng.uniform(2, max(3, min(median / 3, 10)))
    crumbs = np.abs(noise.patch(rng, bare.shape, clod)) ** 0.6 * (clod * rng.random() ** 2)
    height = crumbs + mixed([1, 2], 0.6) + mixed([32, 64], 3) + mixed([8, 16], 0.7)
    speckle = mixed([1, 1, 2], rng.uniform(0.05, 0.4)) + mixed([4, 8, 32], 0.1)
    earth = rng.normal(-0.35, 0.35) + rng.uniform(-0.05, 0.3) * np.array([1, 0, -1.6])
    fines = np.exp(speckle)[..., None] * (batch.colour * np.exp(earth)).astype(np.float32)
    streaks = np.rot90(mixed([1, 2, 8, 32], 0.12)[:1], int(rng.integers(2)))
    rails = np.rot90(np.tanh(mixed([8, 32], 1.5)[:1]), int(len(streaks) > 1))
    streaks = streaks + rails * max(rng.uniform(-1.5, 1.2), 0)
    wear = (streaks + mixed([1, 32, 64, 128], 0.1)) * rng.uniform(0, 1.5)
    rubber = np.exp(rng.normal(-1.3, 1) + rng.normal(0, 0.3, 3) * rng.random()).astype(np.float32)
    return _Surface(
        np.where(bare, BELT, FINES).astype(np.int32),
        np.where(bare, np.float32(0), height),
        np.where(bare[..., None], np.exp(wear)[..., None] * rubber, fines),
    )


def _pour(
    rng: np.random.Generator, batch: Batch, taken: Array, median: float, cover: float
) -> _Surface:
    """From the top down: each particle shows only where those before it left a gap."""
    side, free = len(taken), ~taken
    top = _Surface(
        np.zeros((side, side), np.int32),
        np.zeros((side, side), np.float32),
        np.zeros((side, side, 3), np.float32),
    )
    spread = rng.uniform(0.1, 0.35 if cover == 1 and rng.random() < 0.7 else 0.8)
    by_area = (median * rng.lognormal(0, spread, 4000)).clip(4, 0.8 * side)
    tries = min(int(7 * max(cover, 0) * side**2 * np.mean(by_area**-2)), _MOST_TRIES)
    diameters = rng.choice(by_area, tries, p=by_area**-2 / np.sum(by_area**-2))
    # Most large pieces go first, or they would find no room.
    diameters = diameters[np.argsort(-diameters * rng.lognormal(0, 0.4, tries))]
    if tries and rng.random() < 0.2:
        diameters[0] = min(median * rng.uniform(2, 10), 0.7 * side)
    overlap, sinking = rng.uniform(0.03, 0.4), rng.uniform(0.3, 1.2)
    room, number = int(free.sum() * cover), 0
    for index, diameter in enumerate(diameters.tolist()):
        allowed = overlap + (1.6 * index / tries if cover == 1 else 0)
        core, reach = max(int(0.42 * diameter), 1), int(1.3 * diameter) + 2
        for column, row in rng.integers(0, side, (6, 2)).tolist():
            under = free[max(row - core, 0) : row + core, max(column - core, 0) : column + core]
            hidden = 1 - np.count_nonzero(under) / under.size
            if hidden <= min(allowed, 0.8):
                break
        else:
            continue
        rows = slice(max(row - reach, 0), min(row + reach, side))
        columns = slice(max(column - reach, 0), min(column + reach, side))
        y = np.arange(rows.start - row, rows.stop - row, dtype=np.float32)[:, None]
        x = np.arange(columns.start - column, columns.stop - column, dtype=np.float32)[None]
        radius = batch.outline(diameter, x, y)
        shows = (radius < 1) & free[rows, columns]
        height, colour = batch.surface(diameter, x, y, radius)
        number += 1
        top.labels[rows, columns][shows] = number
        top.height[rows, columns][shows] = height[shows] - hidden * sinking * min(diameter, median)
        top.colour[rows, columns][shows] = colour[shows]
        free[rows, columns][shows] = False
        room -= int(np.count_nonzero(shows))
        if room <= 0:
            break
    return top


def _light(rng: np.random.Generator, scene: _Surface, gloss: float, median: float) -> Array:
    height = scene.height.astype(np.float32)
    east, south = (cv2.Sobel(height, -1, *axis, scale=1 / 8) for axis in ((1, 0), (0, 1)))
    up = 1 / np.sqrt(1 + east**2 + south**2)
    turn, slant = rng.uniform(0, 2 * np.pi), rng.uniform(0.05, 1.1)
    dx, dy = float(np.cos(turn)), float(np.sin(turn))
    towards = -(east * dx + south * dy)
    direct = (up * (towards * np.sin(slant) + np.cos(slant))).clip(0)
    glint = (up * (towards * np.sin(slant / 2) + np.cos(slant / 2))).clip(0.5) ** rng.uniform(
        15, 120
    )
    horizon = height.copy()
    for step in np.geomspace(1, median, 7):
        shift = np.array([[1, 0, -round(dx * step)], [0, 1, -round(dy * step)]], np.float32)
        ahead = cv2.warpAffine(height, shift, height.shape, borderMode=cv2.BORDER_REPLICATE)
        horizon = np.maximum(horizon, ahead - step / np.tan(slant))
    lit = cv2.GaussianBlur(np.exp(height - horizon), (0, 0), 0.5 + median * rng.uniform(0, 0.06))
    hollow = sum(
        (cv2.blur(height, (width, width)) - height).clip(0) / width
        for width in (3 + 2 * int(median * share) for share in (0.06, 0.25, 0.7))
    )
    sky = np.exp(-rng.uniform(0.7, 5) * hollow)
    hard, rim = rng.uniform(0, 0.9), rng.uniform(0, 0.7)
    light = hard * direct * lit * sky**0.4 + (1 - hard) * sky * (1 - rim + rim * up)
    shine = gloss * hard * 1.5 * glint * lit * (scene.labels > 0)
    linear = scene.colour * light[..., None] + shine[..., None]
    linear = cv2.GaussianBlur(linear.astype(np.float32), (0, 0), 0.5)
    linear *= 0.8 / np.percentile(linear[::4, ::4], 99)
    return cv2.convertScaleAbs(linear ** (1 / 2.2), alpha=255)


def _draw(rng: np.random.Generator, labels: Array) -> Array:
    """Flat shapes on a plain ground, like a printed test card."""
    ground = rng.uniform(10, 110)
    inks = ground + rng.uniform(50, 130) + rng.normal(0, 20 * rng.random(), (labels.max() + 2, 3))
    inks[BELT] = ground
    pixels = inks[labels].clip(0, 255).astype(np.uint8)
    if rng.random() < 0.3:
        numbers = labels.astype(np.float32)
        pixels[(cv2.erode(numbers, np.ones((3, 3))) != numbers) & (labels > 0)] = ground / 2
    return 255 - pixels if rng.random() < 0.35 else pixels
