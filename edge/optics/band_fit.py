"""Points that two bands share, found from the directions of edges, whatever their brightness."""

from itertools import product

import cv2
import numpy as np

from edge.optics.calibration import stretch, transform
from edge.optics.chessboard import full_contrast
from edge.optics.frame import Frame, Pixels
from edge.optics.landmarks import peak_of
from edge.optics.vitals import thumbnail_size
from edge.optics.warp import Size, grid_over, outline

_COARSE_PX, _FINE_PX = 128, 640
_ZOOMS = 1.06 ** np.arange(-8, 9)
_TURNS = range(-12, 13, 3)
_REACHES_PX = 20, 12, 6, 6
_FEWEST_PATCHES = 12
_PATCHES = 16
_SPREAD_PX = 3
_PERSPECTIVE_PRIOR = 0.5
_AGREEMENT_PX = 3
_LEAST_AGREEING = 0.42
_GUESSES = 6


def match_bands(base: Frame, band: Frame) -> tuple[Pixels, float] | None:
    """Rows of x and y in `base`, then in `band`, and the median miss in pixels of the base.

    None where they show too little in common. The band may be turned by 12 degrees, and see from
    0.6 to 1.6 times as wide.
    """
    size = thumbnail_size(base.size, _FINE_PX)
    to_base = stretch(size, base.size)
    edges = _edges(cv2.resize(full_contrast(base), size, interpolation=cv2.INTER_AREA))
    band_size = thumbnail_size(band.size, _FINE_PX)
    other = cv2.resize(full_contrast(band), band_size, interpolation=cv2.INTER_AREA)
    fits = (_refine(edges, other, guess) for guess in _rough_fits(full_contrast(base), other, size))
    if (fit := next(filter(None, fits), None)) is None:
        return None
    homography, miss_px = fit
    grid = grid_over(size)
    to_band = stretch(band_size, band.size) @ homography
    miss_px *= to_base[0, 0]
    return np.hstack([transform(to_base, grid), transform(to_band, grid)]), miss_px


def _refine(edges: Pixels, other: Pixels, homography: Pixels) -> tuple[Pixels, float] | None:
    size = Frame(edges).size
    for reach in _REACHES_PX:
        here, shifts, firmness = _patch_matches(edges, _seen_as(other, homography, size), reach)
        if len(here) < _FEWEST_PATCHES:
            return None
        step = _fit_shifts(here, shifts, firmness, homography, size, reach)
        homography = homography @ step
        misses = np.linalg.norm(transform(step, here) - here - shifts, axis=1)
        # Chance agreement is rare only while the search is wide.
        if reach == _REACHES_PX[1] and (misses < _AGREEMENT_PX).mean() < _LEAST_AGREEING:
            return None
    return homography, float(np.median(misses))


def _edges(grey: Pixels) -> Pixels:
    """Each edge's direction, with its angle doubled so that dark to light equals light to dark."""
    smooth = cv2.GaussianBlur(grey.astype(np.float32), (0, 0), 0.8)
    x, y = cv2.Sobel(smooth, -1, 1, 0), cv2.Sobel(smooth, -1, 0, 1)
    power = x * x + y * y
    floor = cv2.blur(power, (15, 15)) + 0.05 * power.mean() + 1
    field = np.dstack([x * x - y * y, 2 * x * y]) / (power + floor)[..., None]
    return cv2.GaussianBlur(field, (0, 0), 0.8)


def _seen_as(grey: Pixels, homography: Pixels, size: Size) -> Pixels:
    """The edges of a picture in the base's pixels, and none where it does not reach."""
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    warped = cv2.warpPerspective(grey, homography, size, None, flags, cv2.BORDER_REPLICATE)
    inside = cv2.warpPerspective(np.ones_like(grey), homography, size, None, flags)
    return _edges(warped) * inside[..., None]


def _rough_fits(base: Pixels, other: Pixels, size: Size) -> list[Pixels]:
    """The best of all zooms, turns and shifts, from `size` pixels of the base to the other's."""
    small, other_size = thumbnail_size(size, _COARSE_PX), Frame(other).size
    other_small = thumbnail_size(other_size, _COARSE_PX)
    edges = _edges(cv2.resize(base, small, interpolation=cv2.INTER_AREA))
    other = cv2.resize(other, other_small, interpolation=cv2.INTER_AREA)
    rim = _COARSE_PX // 4
    padded = np.pad(edges - edges.mean(axis=(0, 1)), ((rim, rim), (rim, rim), (0, 0)))
    centre, other_centre = outline(small).mean(axis=0), outline(other_small).mean(axis=0)
    trials = []
    for zoom, turn in product(_ZOOMS, _TURNS):
        guess = np.vstack([cv2.getRotationMatrix2D(tuple(centre), turn, zoom), (0, 0, 1)])
        guess[:2, 2] += other_centre - centre
        seen = _seen_as(other, guess, small)
        _, top, _, place = cv2.minMaxLoc(cv2.matchTemplate(padded, seen, cv2.TM_CCORR))
        guess[:2, 2] -= guess[:2, :2] @ (np.array(place) - rim)
        trials.append((top / (cv2.norm(seen) + 1e-6), guess))
    best = sorted(trials, key=lambda trial: -trial[0])[:_GUESSES]
    return [stretch(other_small, other_size) @ guess @ stretch(size, small) for _, guess in best]


def _patch_matches(edges: Pixels, other: Pixels, reach: int) -> tuple[Pixels, Pixels, Pixels]:
    """For a grid of patches: its middle, its shift in the other band, and how firm that is.

    Firmness is a matrix, since a straight edge holds a patch only across itself.
    """
    height, width = edges.shape[:2]
    half = max(width, height) // _PATCHES
    padded = np.pad(other, ((reach, reach), (reach, reach), (0, 0)))
    here, shifts, firmness = [], [], []
    for y, x in product(range(half, height - half, half), range(half, width - half, half)):
        patch = edges[y - half : y + half + 1, x - half : x + half + 1]
        window = padded[y - half : y + half + 2 * reach + 1, x - half : x + half + 2 * reach + 1]
        scores = cv2.matchTemplate(window, patch, cv2.TM_CCORR)
        if (peak := peak_of(scores, 1e-3)) is not None:
            column, row = peak.round().astype(int).clip(1, 2 * reach - 1)
            top = scores[row - 1 : row + 2, column - 1 : column + 2]
            twist = (top[0, 2] + top[2, 0] - top[0, 0] - top[2, 2]) / 4
            bend = [[-np.diff(top[1], 2)[0], twist], [twist, -np.diff(top[:, 1], 2)[0]]]
            if np.linalg.det(bend) > 0:
                here.append((x, y))
                shifts.append(peak - reach)
                firmness.append(bend)
    return np.array(here), np.array(shifts), np.array(firmness)


def _fit_shifts(
    here: Pixels, shifts: Pixels, firmness: Pixels, homography: Pixels, size: Size, reach: int
) -> Pixels:
    """The small homography that explains the shifts, by least squares that forget outliers."""
    half = max(size) / 2
    centred = np.array([[1, 0, -size[0] / 2], [0, 1, -size[1] / 2], [0, 0, half]]) / half
    x, y = transform(centred, here).T
    one, none = np.ones_like(x), np.zeros_like(x)
    rows = [
        [x, y, one, none, none, none, -x * x, -x * y],
        [none, none, none, x, y, one, -x * y, -y * y],
    ]
    effects = half * np.array(rows).transpose(2, 0, 1)
    firmness = firmness / np.trace(firmness, axis1=1, axis2=2).mean()
    # Cameras side by side differ little in perspective, and one scene pins it down poorly.
    so_far = homography @ np.linalg.inv(centred)
    prior, wanted = np.zeros((2, 8))
    prior[6:], wanted[6:] = _PERSPECTIVE_PRIOR * half**2, -so_far[2, :2] / so_far[2, 2]
    terms = np.zeros(8)
    for spread in np.geomspace(reach, _SPREAD_PX, 12):
        misses = shifts - effects @ terms
        strain = np.einsum("ni,nij,nj->n", misses, firmness, misses)
        strain /= np.trace(firmness, axis1=1, axis2=2)
        weights = firmness / (1 + strain / spread**2)[:, None, None] ** 2
        normal = np.einsum("nia,nij,njb->ab", effects, weights, effects) + np.diag(prior + 1e-3)
        pull = np.einsum("nia,nij,nj->a", effects, weights, shifts) + prior * wanted
        terms = np.linalg.solve(normal, pull)
    return np.linalg.inv(centred) @ (np.eye(3) + np.append(terms, 0).reshape(3, 3)) @ centred
