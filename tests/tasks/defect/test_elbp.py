import math

import numpy as np
import pytest

from edge.tasks.defect.elbp import RINGS, TIE, elbp


def reference(grey):
    """The formulas, a pixel at a time."""
    image = grey.astype(float)

    def neighbour(y, x, radius, n, points):
        angle = 2 * math.pi * n / points
        y, x = round(y - radius * math.sin(angle), 9), round(x + radius * math.cos(angle), 9)
        top, left = math.floor(y), math.floor(x)
        weights = np.outer([1 - (y - top), y - top], [1 - (x - left), x - left])
        return (weights * image[top : top + 2, left : left + 2]).sum()

    def riu2(differences):
        bits = [difference >= -TIE for difference in differences]
        changes = sum(bits[n] != bits[n - 1] for n in range(len(bits)))
        return sum(bits) if changes <= 2 else len(bits) + 1

    parts = []
    for radius, points in RINGS:
        ci, ni, rd, ad = np.zeros(2), *np.zeros((3, points + 2))
        for y in range(radius + 1, len(image) - radius - 1):
            for x in range(radius + 1, image.shape[1] - radius - 1):
                ring = np.array([neighbour(y, x, radius, n, points) for n in range(points)])
                inner = np.array([neighbour(y, x, radius - 1, n, points) for n in range(points)])
                ci[int(image[y, x] - image.mean() >= -TIE)] += 1
                ni[riu2(ring - ring.mean())] += 1
                rd[riu2(ring - inner)] += 1
                ad[riu2(ring - np.roll(ring, -1))] += 1
        parts += [each / each.sum() for each in (ci, ni, rd, ad)]
    return np.concatenate(parts)


def noise(levels):
    return np.random.default_rng(levels).integers(0, levels, (19, 26)).astype(np.uint8)


@pytest.mark.parametrize(
    "grey",
    [noise(256), noise(2) * 255, noise(4).cumsum(axis=1), np.full((16, 16), 255, np.uint8)],
    ids=["noise", "ties", "slope", "flat"],
)
def test_it_agrees_with_the_formulas(grey):
    np.testing.assert_allclose(elbp(grey), reference(grey), atol=1e-6)


def test_a_quarter_turn_changes_nothing():
    np.testing.assert_allclose(elbp(np.rot90(noise(256))), elbp(noise(256)), atol=1e-6)
