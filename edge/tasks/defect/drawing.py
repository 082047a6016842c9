"""The evidence picture: the first band, its heat map, the boxes and the verdict."""

import cv2
import numpy as np

from edge.optics.frame import Frame, Frames, Pixels, first_frame, to_8_bits
from edge.tasks.protocol import Measurement

_RED, _GREEN, _AMBER = (255, 60, 40), (60, 220, 90), (255, 170, 0)
_LEAST_SIDE = 480
_MOST_TINT = 90
_STRIP_ROWS = 32


def draw(frames: Frames, measurement: Measurement) -> Pixels:
    frame, values = first_frame(frames), measurement.values
    # A small photo is enlarged, so that the names fit.
    zoom = max(1.0, _LEAST_SIDE / max(frame.size))
    picture = Frame(cv2.resize(to_8_bits(frame.pixels), None, fx=zoom, fy=zoom)).rgb8()
    height, width, _ = picture.shape
    if measurement.detail is not None:
        _tint(picture, measurement.detail)
    line = max(1, round(max(width, height) / 600))
    for box in values["boxes"]:
        x, y, across, down = (round(box[key] * zoom) for key in ("x", "y", "width", "height"))
        cv2.rectangle(picture, (x, y), (x + across - 1, y + down - 1), _RED, line)
        _write(picture, box["label"], x, y, _RED, line)
    colour = _RED if values["defective"] else _GREEN
    _write(picture, f"{values['label']} {values['confidence']:.2f}", 0, height, colour, line)
    return picture


def _tint(picture: Pixels, heat: Pixels) -> None:
    """In place and in strips, since a large picture in floats takes hundreds of megabytes."""
    height, width, _ = picture.shape
    covers = cv2.resize((_MOST_TINT * heat**2).round().astype(np.uint8), (width, height))
    amber = np.full((_STRIP_ROWS, width, 3), _AMBER, np.uint8)
    for top in range(0, height, _STRIP_ROWS):
        rows = slice(top, top + _STRIP_ROWS)
        if covers[rows].any():
            cover = covers[rows] / np.float32(255)
            picture[rows] = cv2.blendLinear(picture[rows], amber[: len(cover)], 1 - cover, cover)


def _write(picture: Pixels, text: str, x: int, y: int, colour: tuple[int, ...], line: int) -> None:
    """On a plate whose bottom left is at x and y, or as near as the picture allows."""
    font = cv2.FONT_HERSHEY_SIMPLEX, 0.45 * line
    (width, height), below = cv2.getTextSize(text, *font, line)
    x, y = max(0, min(x, picture.shape[1] - width)), max(y, height + below + 2)
    cv2.rectangle(picture, (x, y - height - below - 2), (x + width, y), colour, cv2.FILLED)
    cv2.putText(picture, text, (x, y - below), *font, (0, 0, 0), line, cv2.LINE_AA)
