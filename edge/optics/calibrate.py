"""From photos on disk to calibrations. Each function raises InputError."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path

import cv2
import numpy as np

from edge.errors import InputError
from edge.optics.band_fit import match_bands
from edge.optics.calibration import Alignment, Lens, Pair, Scale, transform
from edge.optics.chessboard import Board
from edge.optics.frame import Frame, Pixels
from edge.optics.lens_fit import FEWEST_VIEWS, fit_lens
from edge.optics.photos import list_photos, read_photo
from edge.optics.warp import Size, grid_over

_SHORTEST_PX = 20
# Of the base's longer side.
_MOST_SCATTER = 0.01
_FLIPS = ((1, 1), (1, -1), (-1, 1), (-1, -1))
_COUNT = "check --board, which counts inner corners, and that the whole board is in view"

Point = tuple[float, float]


def calibrate_lens(folder: Path, photos: Iterable[Path], board: Board) -> tuple[Lens, list[str]]:
    """The lens, and a line for each photo that was left out."""
    by_size: dict[Size, dict[str, Pixels]] = defaultdict(dict)
    skipped = []
    for photo in photos:
        try:
            frame = read_photo(photo)
            corners = _corners(photo, frame, board)
        except InputError as error:
            skipped.append(str(error))
        else:
            by_size[frame.size][str(photo)] = corners
    size = max(by_size, key=lambda size: len(by_size[size]), default=(0, 0))
    views = by_size.pop(size, {})
    skipped += [f"{name}: is not {size[0]}x{size[1]}" for odd in by_size.values() for name in odd]
    if len(views) < FEWEST_VIEWS:
        raise InputError(
            f"{folder}: a board of {board} is in {len(views)} photos of one size, "
            f"and {FEWEST_VIEWS} are needed; {skipped[0] if skipped else 'take more'}"
        )
    try:
        lens, outliers = fit_lens(views, board, size)
    except InputError as error:
        raise InputError(f"{folder}: {error}") from None
    return lens, skipped + [f"{name}: the board is smeared or bent" for name in outliers]


def scale_from_board(photo: Path, board: Board) -> Scale:
    frame = read_photo(photo)
    points = np.hstack([_corners(photo, frame, board), board.corners_mm])
    return Scale(size=frame.size, points=_pairs(points))


def scale_from_length(photo: Path, ends: tuple[Point, Point], length_mm: float) -> Scale:
    size = read_photo(photo).size
    if (np.array(ends) > size).any():
        raise InputError(f"{photo}: is {size[0]}x{size[1]}; give --from and --to inside it")
    if math.dist(*ends) < _SHORTEST_PX:
        raise InputError(f"--from and --to are under {_SHORTEST_PX} px apart; use a longer length")
    return Scale(size=size, points=((*ends[0], 0, 0), (*ends[1], length_mm, 0)))


def pair_photos(base: Path, band: Path) -> list[tuple[Path, Path]]:
    """Two photos, or those of two folders in the order of their names."""
    ones, others = (list_photos(path) if path.is_dir() else [path] for path in (base, band))
    if len(ones) != len(others):
        raise InputError(
            f"{base} has {len(ones)} photos and {band} has {len(others)}; "
            "give each scene in both bands"
        )
    return list(zip(ones, others, strict=True))


def align_bands(
    pairs: Iterable[tuple[Path, Path]], board: Board | None
) -> tuple[Alignment, float, list[str]]:
    """The alignment, its median miss in pixels of the base, and a line for each pair left out."""
    fits: list[tuple[Alignment, float]] = []
    skipped = []
    for base, band in pairs:
        try:
            fits.append(_align_pair(base, band, board))
        except InputError as error:
            skipped.append(str(error))
            continue
        if len({(fit.base_size, fit.size) for fit, _ in fits}) > 1:
            raise InputError(
                f"{base}, {band}: differ in size from the pairs before; leave them out"
            )
    if not fits:
        raise InputError(skipped[0])
    alignments, misses_px = zip(*fits, strict=True)
    pooled, scatter_px = pool(alignments)
    if scatter_px > _MOST_SCATTER * max(pooled.base_size):
        raise InputError(
            f"the pairs disagree by {scatter_px:.0f} px; "
            "take all of them at the working distance, without moving either camera"
        )
    return pooled, max(scatter_px, float(np.median(misses_px))), skipped


def pool(alignments: Sequence[Alignment]) -> tuple[Alignment, float]:
    """Their median, which evens out each scene's parallax, and their scatter in base pixels."""
    if len(alignments) == 1:
        return alignments[0], 0
    grid = grid_over(alignments[0].base_size)
    across = [alignment.homography for alignment in alignments]
    middle = np.median([transform(homography, grid) for homography in across], axis=0)
    misses = [transform(np.linalg.inv(homography), middle) - grid for homography in across]
    pooled = alignments[0].model_copy(update={"points": _pairs(np.hstack([grid, middle]))})
    return pooled, float(np.median(np.linalg.norm(misses, axis=2)))


def _align_pair(base: Path, band: Path, board: Board | None) -> tuple[Alignment, float]:
    frame, other = read_photo(base), read_photo(band)
    if board is not None:
        corners = _corners(base, frame, board)
        points = np.hstack([corners, _in_order_of(corners, _corners(band, other, board), board)])
        here, there = np.hsplit(points, 2)
        misses = transform(cv2.findHomography(there, here)[0], there) - here
        miss_px = float(np.median(np.linalg.norm(misses, axis=1)))
    elif matched := match_bands(frame, other):
        points, miss_px = matched
    else:
        raise InputError(
            f"{band}: shares too few edges with {base}; show both a scene with more detail, "
            "or a chessboard and give --board"
        )
    return Alignment(size=other.size, base_size=frame.size, points=_pairs(points)), miss_px


def _corners(photo: Path, frame: Frame, board: Board) -> Pixels:
    if (corners := board.find(frame)) is None:
        raise InputError(f"{photo}: shows no board of {board}; {_COUNT}")
    return corners


def _in_order_of(model: Pixels, corners: Pixels, board: Board) -> Pixels:
    """Heat can swap black and white, so the numbering goes by which way up the cameras are."""
    grid = corners.reshape(board.rows, board.columns, 2)
    grids = [grid, grid.transpose(1, 0, 2)] if board.rows == board.columns else [grid]
    orders = (g[::down, ::across].reshape(-1, 2) for g in grids for down, across in _FLIPS)
    return max(orders, key=lambda order: (order * (model - model.mean(axis=0))).sum())


def _pairs(points: Pixels) -> tuple[Pair, ...]:
    return tuple(map(tuple, points.round(3).tolist()))
