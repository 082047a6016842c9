"""The evidence picture: the first band, its heat map, the boxes and the verdict."""

import cv2
import numpy as np

from edge.optics.frame import Frames, Pixels, first_frame
from edge.tasks.protocol import Measurement

_RED, _GREEN, _AMBER = (255, 60, 40), (60, 220, 90), (255, 170, 0)
_LEAST_SIDE = 480


def draw(frames: Frames, measurement: Measurement) -> Pixels:
    frame, values = first_frame(frames), measurement.values
    # A small photo is enlarged, so that the names fit.
    zoom = max(1.0, _LEAST_SIDE / max(frame.size))
    picture = cv2.resize(frame.rgb8(), None, fx=zoom, fy=zoom)
    height, width, _ = picture.shape
    if measurement.detail is not None:
        cover = cv2.resize(0.35 * measurement.detail.astype(np.float32) ** 2, (width, height))
        # numpy takes many times as long to spread three values over a picture.
        amber = np.tile(np.full((width, 3), _AMBER, np.uint8), (height, 1, 1))
        picture = cv2.blendLinear(picture, amber, 1 - cover, cover)
    line = max(1, round(max(width, height) / 600))
    for box in values["boxes"]:
        x, y, across, down = (round(box[key] * zoom) for key in ("x", "y", "width", "height"))
        cv2.rectangle(picture, (x, y), (x + across - 1, y + down - 1), _RED, line)
        _write(picture, box["label"], x, y, _RED, line)
    colour = _RED if values["defective"] else _GREEN
    _write(picture, f"{values['label']} {values['confidence']:.2f}", 0, height, colour, line)
    return picture


def _write(picture: Pixels, text: str, x: int, y: int, colour: tuple[int, ...], line: int) -> None:
    """On a plate whose bottom left is at x and y, or as near as the picture allows."""
    font = cv2.FONT_HERSHEY_SIMPLEX, 0.45 * line
    (width, height), below = cv2.getTextSize(text, *font, line)
    x, y = max(0, min(x, picture.shape[1] - width)), max(y, height + below + 2)
    cv2.rectangle(picture, (x, y - height - below - 2), (x + width, y), colour, cv2.FILLED)
    cv2.putText(picture, text, (x, y - below), *font, (0, 0, 0), line, cv2.LINE_AA)
