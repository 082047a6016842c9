"""Single particles of each material, as small height maps with their colours."""

from dataclasses import dataclass

import cv2
import numpy as np

from edge.simulation.textures import Array

Range = tuple[float, float]

_NOISE_SIDE = 512


@dataclass(frozen=True)
class Material:
    """Each heap draws its own values from these ranges."""

    # From 2, an ellipse, to a polygon with sharp corners.
    sharpness: Range
    # The longest that a particle gets, over its width.
    length: Range
    ragged: Range
    thickness: Range
    # The share of particles that are faceted, not domed.
    broken: Range
    crumpled: Range
    gloss: Range
    colourful: Range
    bent: float = 0.0


MATERIALS = {
    "pebbles": Material(
        (2, 4), (1.4, 2.6), (0, 0.05), (0.4, 0.9), (0, 0.2), (0, 0.04), (0, 0.15), (0, 0.1)
    ),
    "rock": Material(
        (5, 20), (1.3, 2.2), (0.02, 0.1), (0.3, 0.9), (0.6, 1), (0.02, 0.1), (0, 0.4), (0, 0.1)
    ),
    "sand": Material(
        (3, 9), (1.3, 2), (0.02, 0.08), (0.5, 1), (0, 0.6), (0.01, 0.08), (0.1, 0.9), (0.03, 0.25)
    ),
    "chips": Material(
        (8, 20), (2, 5), (0.03, 0.12), (0.1, 0.3), (0.7, 1), (0, 0.05), (0, 0.1), (0, 0.1)
    ),
    "flakes": Material(
        (8, 20), (1.3, 3), (0.05, 0.2), (0, 0.1), (0.5, 1), (0, 0.06), (0, 0.5), (0.1, 0.5)
    ),
    "foil": Material(
        (5, 20), (1.3, 3), (0.08, 0.22), (0.1, 0.6), (0.8, 1), (0.06, 0.2), (0.4, 1), (0, 0.3)
    ),
    "wire": Material(
        (6, 12), (8, 16), (0, 0.03), (0.8, 1), (0, 0.1), (0, 0.02), (0.2, 1), (0.1, 0.5), 0.5
    ),
}


class Noise:
    """Fields of unit variance at each power of two, to cut patches from."""

    def __init__(self, rng: np.random.Generator) -> None:
        self._fields = []
        for octave in range(8):
            cells = max(_NOISE_SIDE >> octave, 4)
            field = cv2.resize(
                rng.standard_normal((cells, cells), np.float32),
                (_NOISE_SIDE, _NOISE_SIDE),
                interpolation=cv2.INTER_CUBIC,
            )
            self._fields.append(np.pad(field / field.std(), (0, 2 * _NOISE_SIDE), "reflect"))

    def patch(self, rng: np.random.Generator, shape: tuple[int, ...], grain_px: float) -> Array:
        octave = min(max(int(grain_px + 0.5).bit_length() - 1, 0), len(self._fields) - 1)
        top, left = int(rng.random() * _NOISE_SIDE), int(rng.random() * _NOISE_SIDE)
        return self._fields[octave][top : top + shape[0], left : left + shape[1]]


class Batch:
    """The particles of one heap: one material, in one range of colours and textures."""

    def __init__(self, rng: np.random.Generator, noise: Noise, material: Material) -> None:
        self._rng, self._noise, self._bent = rng, noise, material.bent
        self._sharpness = rng.uniform(*material.sharpness)
        self._length = rng.uniform(*material.length)
        self._ragged = rng.uniform(*material.ragged)
        self._thickness = rng.uniform(*material.thickness)
        self._broken = rng.uniform(*material.broken)
        self._crumpled = rng.uniform(*material.crumpled)
        self._colourful = rng.uniform(*material.colourful)
        self._shades = rng.uniform(0.05, 0.65)
        self._mottled = rng.uniform(0.02, 0.22)
        self.gloss = rng.uniform(*material.gloss)
        self.colour = np.exp(rng.normal(0, 0.12, 3))

    def outline(self, diameter: float, x: Array, y: Array) -> Array:
        """Under 1 inside a new particle. `x` and `y` are pixels from its middle."""
        rng = self._rng
        stretch = (1 + (self._length - 1) * rng.random() ** (0.3 if self._bent else 1.3)) ** 0.5
        turn = rng.uniform(0, np.pi)
        cos, sin = float(2 * np.cos(turn) / diameter), float(2 * np.sin(turn) / diameter)
        along, across = (x * cos + y * sin) / stretch, (y * cos - x * sin) * stretch
        if self._bent:
            across += along * along * (self._bent * stretch**2 * rng.uniform(-1, 1))
        sides = rng.integers(4, 9)
        angles = (np.arange(sides) + rng.uniform(-0.35, 0.35, sides)) * (2 * np.pi / sides)
        normals = np.array([np.cos(angles), np.sin(angles)]) * rng.uniform(0.85, 1.25, sides)
        beyond = normals.T.astype(np.float32) @ np.array([along.ravel(), across.ravel()])
        # The norm of how far a pixel is towards each side rounds the corners.
        power = self._sharpness * rng.uniform(1, 1.4)
        radius = (beyond.clip(0.02, 3) ** power).sum(0).reshape(along.shape) ** (1 / power)
        radius *= float(0.97 * max(1, sides / (2.5 * power**0.5)) ** (-1 / power))
        ragged = self._patch(along, diameter / 4) + 0.35 * self._patch(along, diameter / 12)
        return radius * (1 + self._ragged * ragged)

    def surface(self, diameter: float, x: Array, y: Array, radius: Array) -> tuple[Array, Array]:
        """Heights in pixels, and linear RGB."""
        rng, inside = self._rng, radius.clip(0, 1)
        if rng.random() < self._broken:
            height = np.minimum((1 - inside) * rng.uniform(2, 8), 1)
            for east, south, level in rng.normal(0, 1, (3, 3)).tolist():
                facet = (x * east + y * south) * (1.2 / diameter) + 0.85 + 0.15 * level
                height = np.minimum(height, facet)
        else:
            height = np.sqrt(1 - inside ** rng.uniform(2, 5))
        east, south = rng.normal(0, 0.18, 2).tolist()
        folds = np.abs(self._patch(radius, diameter / 3)) + 0.3 * self._patch(radius, diameter / 9)
        height = diameter * (height * (self._thickness / 2) + folds * (self._crumpled / 2))
        return height + x * east + y * south, self._paint(diameter, x, y, radius)

    def _paint(self, diameter: float, x: Array, y: Array, radius: Array) -> Array:
        rng = self._rng
        blotch, speck, marking = rng.random(3).tolist()
        blotches = self._patch(radius, diameter * rng.uniform(0.15, 0.6))
        specks = self._patch(radius, 1 + diameter * rng.uniform(0, 0.08))
        shade = self._mottled * (blotches * blotch + specks * (2.2 * speck**2))
        if marking < 0.06:
            east, south = rng.normal(0, 1, 2).tolist()
            vein = (x * east + y * south) / diameter + 0.04 * blotches + rng.normal(0, 0.2)
            shade += (np.abs(vein) < 0.025) * np.float32(rng.normal(0, 0.5))
        elif marking < 0.14:
            shade += np.tanh(4 * blotches - 2) * rng.normal(0, 0.2)
        warmth = rng.normal(0, self._colourful) * np.array([1.3, 0, -1.8])
        own = rng.normal(0, self._shades) + warmth + rng.normal(0, self._colourful**2 * 2, 3)
        return np.exp(shade)[..., None] * (self.colour * np.exp(own)).astype(np.float32)

    def _patch(self, like: Array, grain_px: float) -> Array:
        return self._noise.patch(self._rng, like.shape, grain_px)
