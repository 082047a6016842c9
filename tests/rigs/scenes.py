"""Small made-up scenes with corners enough to be followed."""

import cv2
import numpy as np


def clutter(seed=0, size=(300, 400)):
    """A colour photo of scattered boxes."""
    random = np.random.default_rng(seed)
    pixels = np.full((*size, 3), 90, np.uint8)
    for _ in range(size[0] * size[1] // 150):
        corner = random.integers(-10, size[::-1])
        far = corner + random.integers(5, 25, 2)
        colour = random.integers(30, 170) + random.integers(0, 30, 3)
        cv2.rectangle(pixels, corner.tolist(), far.tolist(), colour.tolist(), -1)
    return cv2.GaussianBlur(pixels, (0, 0), 0.6)


def board_photo(homography, size=(640, 480), squares=(10, 7)):
    """A grey photo of a chessboard, by the homography from its squares to pixels."""
    chequer = np.uint8(np.indices(squares[::-1]).sum(axis=0) % 2) * 200 + 20
    fine = np.kron(np.pad(chequer, 1, constant_values=220), np.ones((40, 40), np.uint8))
    to_squares = np.array([[1, 0, -39.5], [0, 1, -39.5], [0, 0, 40]])
    seen = cv2.warpPerspective(fine, homography @ to_squares, size, borderValue=120)
    return cv2.GaussianBlur(seen, (0, 0), 0.8)
