"""The chessboard target: printed, and found again in a frame of any band."""

import io
from dataclasses import dataclass

import cv2
import numpy as np
from PIL import Image, ImageDraw

from edge.errors import InputError
from edge.optics.calibration import stretch, transform
from edge.optics.frame import Frame, Pixels

# The search is slow in large frames, and misses the squares of a small thermal one.
_SEARCH_PX = 480, 1280
_PAPERS_MM = {"A4": (297, 210), "A3": (420, 297), "A2": (594, 420), "A1": (841, 594)}
_MARGIN_MM = 14
_PRINT_PX_PER_MM = 10


@dataclass(frozen=True)
class Board:
    """Counted in inner corners, where four squares meet."""

    columns: int
    rows: int
    square_mm: float = 1

    def __str__(self) -> str:
        return f"{self.columns}x{self.rows}"

    @property
    def corners_mm(self) -> Pixels:
        return np.indices((self.rows, self.columns))[::-1].reshape(2, -1).T * self.square_mm

    def find(self, frame: Frame) -> Pixels | None:
        """The corners in the frame's pixels, row by row. None unless all of them are seen."""
        zoom = np.clip(max(frame.size), *_SEARCH_PX) / max(frame.size)
        size = max(1, round(frame.size[0] * zoom)), max(1, round(frame.size[1] * zoom))
        if min(size) < 32:
            return None
        grey = full_contrast(frame)
        method = cv2.INTER_CUBIC if zoom > 1 else cv2.INTER_AREA
        search = cv2.resize(grey, size, interpolation=method)
        flags = cv2.CALIB_CB_ACCURACY | cv2.CALIB_CB_EXHAUSTIVE | cv2.CALIB_CB_LARGER
        for more in (0, cv2.CALIB_CB_NORMALIZE_IMAGE):
            found, corners, grid = cv2.findChessboardCornersSBWithMeta(
                search, (self.columns, self.rows), flags | more
            )
            # A part of a larger board would be another part in each photo.
            if found and grid.shape in ((self.rows, self.columns), (self.columns, self.rows)):
                corners = corners.reshape(*grid.shape, 2)
                corners = corners if len(corners) == self.rows else corners.transpose(1, 0, 2)
                return transform(stretch(size, frame.size), corners.reshape(-1, 2))
        return None

    def page(self) -> tuple[Image.Image, str]:
        """A page to print, and the name of the paper that it needs. Raises InputError."""
        squares = np.array(sorted((self.columns + 1, self.rows + 1), reverse=True))
        extent = squares * self.square_mm
        fitting = (n for n, mm in _PAPERS_MM.items() if (extent + 2 * _MARGIN_MM <= mm).all())
        if (paper := next(fitting, None)) is None:
            raise InputError(f"a board of {self} does not fit on A1; lower --square-mm")
        page_px = np.array(_PAPERS_MM[paper]) * _PRINT_PX_PER_MM
        page = Image.new("1", tuple(page_px), 1)
        pen = ImageDraw.Draw(page)
        origin, side = (page_px - extent * _PRINT_PX_PER_MM) / 2, self.square_mm * _PRINT_PX_PER_MM
        for square in np.ndindex(*squares):
            if sum(square) % 2 == 0:
                first, last = (np.round(origin + (np.array(square) + n) * side) for n in (0, 1))
                pen.rectangle([*first, *(last - 1)], 0)
        caption = f"--board {self} --square-mm {self.square_mm:g}   Print at 100%, then measure."
        pen.text((origin[0], page_px[1] - 90), caption, 0, font_size=32)
        return page, paper

    def as_pdf(self) -> tuple[bytes, str]:
        page, paper = self.page()
        content = io.BytesIO()
        page.save(content, "PDF", resolution=25.4 * _PRINT_PX_PER_MM)
        return content.getvalue(), paper


def full_contrast(frame: Frame) -> Pixels:
    """Eight bits of grey that span the frame's own range, however narrow, as a thermal one is."""
    grey = frame.grey()
    low, high = np.percentile(grey[::2, ::2], (0.5, 99.5))
    return np.clip((grey - np.float32(low)) * (255 / max(high - low, 1)), 0, 255).astype(np.uint8)
