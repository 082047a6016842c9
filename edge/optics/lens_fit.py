"""A lens, from the corners of a chessboard in several photos."""

from collections.abc import Mapping
from dataclasses import dataclass

import cv2
import numpy as np

from edge.errors import InputError
from edge.optics.calibration import Lens
from edge.optics.chessboard import Board
from edge.optics.frame import Pixels
from edge.optics.warp import Size, outline

FEWEST_VIEWS = 3

_NO_TANGENTS = cv2.CALIB_ZERO_TANGENT_DIST
# Simplest first: terms that the photos do not call for run wild where the board never was.
_MODELS = (
    cv2.CALIB_FIX_K3 | cv2.CALIB_FIX_K2 | _NO_TANGENTS,
    cv2.CALIB_FIX_K3 | _NO_TANGENTS,
    cv2.CALIB_FIX_K3,
    0,
)
_WORTH_A_TERM = 1.03
_OUTLIER = 2.5
_GOOD_PX = 0.3
_LEAST_TILT_DEGREES = 5
# As a share of the longer side, and at least a pixel.
_WORST_FIT = 0.001


@dataclass(frozen=True)
class _Fit:
    lens: Lens
    errors_px: Pixels
    normals: Pixels


def fit_lens(views: Mapping[str, Pixels], board: Board, size: Size) -> tuple[Lens, list[str]]:
    """The lens, and the names of views that were left out as smeared or bent. Raises InputError."""
    kept = dict(views)
    while True:
        fit = _best_fit(list(kept.values()), board, size)
        worst = fit.errors_px.max()
        spare = len(kept) > max(FEWEST_VIEWS, 0.75 * len(views))
        if not spare or worst < max(_GOOD_PX, _OUTLIER * np.median(fit.errors_px)):
            break
        del kept[list(kept)[fit.errors_px.argmax()]]
    if np.abs(fit.normals @ fit.normals.T).min() > np.cos(np.radians(_LEAST_TILT_DEGREES)):
        raise InputError("the board faces the same way in every photo; tilt it between photos")
    if fit.lens.rms_px > max(1, _WORST_FIT * max(size)):
        raise InputError(
            f"no lens fits better than {fit.lens.rms_px:.1f} px; "
            "use a flat board, and photos from one camera with zoom and focus locked"
        )
    return fit.lens, [name for name in views if name not in kept]


def _best_fit(views: list[Pixels], board: Board, size: Size) -> _Fit:
    fits = [fit for model in _MODELS if (fit := _fit(views, board, size, model))]
    if not fits:
        raise InputError("no lens fits the whole frame; add photos with the board in its corners")
    least = min(fit.lens.rms_px for fit in fits)
    return next(fit for fit in fits if fit.lens.rms_px <= _WORTH_A_TERM * least)


def _fit(views: list[Pixels], board: Board, size: Size, model: int) -> _Fit | None:
    flat = np.pad(board.corners_mm, ((0, 0), (0, 1))).astype(np.float32)
    seen = [corners.astype(np.float32) for corners in views]
    try:
        rms, matrix, distortion, turns, *_, errors = cv2.calibrateCameraExtended(
            [flat] * len(seen), seen, size, np.eye(3), np.zeros(5), flags=model
        )
        lens = Lens(
            size=size,
            focal_px=tuple(matrix.diagonal()[:2].round(3)),
            centre_px=tuple(matrix[:2, 2].round(3)),
            distortion=tuple(distortion.ravel().round(7)),
            rms_px=round(rms, 3),
            views_used=len(views),
        )
    except (cv2.error, ValueError):
        return None
    # The result must not fold back on itself on the way out to any corner.
    rays = np.linspace(np.tile(lens.centre_px, (4, 1)), outline(size), 20).reshape(-1, 2)
    reach = np.linalg.norm(lens.bend(rays, size) - lens.centre_px, axis=1).reshape(20, 4)
    if (np.diff(reach, axis=0) <= 0).any():
        return None
    return _Fit(lens, errors.ravel(), np.array([cv2.Rodrigues(turn)[0][:, 2] for turn in turns]))
