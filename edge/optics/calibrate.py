"""From photos on disk to calibrations. Each function raises InputError."""

import math
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

import cv2
import numpy as np

from edge.errors import InputError
from edge.optics.band_fit import match_bands
from edge.optics.calibration import Alignment, Lens, Pair, Scale, transform
from edge.optics.chessboard import Board
from edge.optics.frame import Frame, Pixels
from edge.optics.lens_fit import FEWEST_VIEWS, fit_lens
from edge.optics.photos import read_photo
from edge.optics.warp import Size

_SHORTEST_PX = 20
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
            f"and {FEWEST_VIEWS} are needed; {_COUNT}"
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


def align_bands(base: Path, band: Path, board: Board | None) -> tuple[Alignment, float]:
    """The alignment, and its median miss in pixels of the base."""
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
