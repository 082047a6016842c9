"""A frame with regions drawn on it, and rulers to read their corners from."""

from collections.abc import Mapping

import cv2
import numpy as np

from edge.optics.frame import Frame, Pixels
from edge.optics.geometry import Corners

_COLOURS = ((255, 214, 0), (0, 229, 255), (255, 64, 200), (118, 255, 3))
_TICKS_PX = (10, 20, 50, 100, 200, 500, 1000, 2000)


def draw_regions(frame: Frame, regions: Mapping[str, Corners]) -> Frame:
    """A dot marks each region's first corner, which becomes its top left."""
    if frame.pixels.dtype == np.uint16 and frame.pixels.ndim == 2:
        # A thermal scene fills only a sliver of the range.
        frame = Frame(cv2.normalize(frame.pixels, np.empty(0), 0, 255, cv2.NORM_MINMAX, cv2.CV_8U))
    canvas = frame.rgb8().copy()
    width, height = frame.size
    weight = max(1, round(width / 800))
    tick_px = next((step for step in _TICKS_PX if step >= 50 * weight), _TICKS_PX[-1])
    for x in range(tick_px, width, tick_px):
        _label(canvas, str(x), (x, 0), weight, (255, 255, 255))
    for y in range(tick_px, height, tick_px):
        _label(canvas, str(y), (0, y), weight, (255, 255, 255))
    for number, (name, region) in enumerate(regions.items()):
        colour, corners = _COLOURS[number % len(_COLOURS)], np.round(region).astype(np.int32)
        cv2.polylines(canvas, [corners], True, colour, 2 * weight, cv2.LINE_AA)
        x, y = corners[0].tolist()
        _label(canvas, name, (x, y), weight, colour)
        cv2.circle(canvas, (x, y), 4 * weight, colour, -1, cv2.LINE_AA)
    return Frame(canvas)


def _label(
    canvas: Pixels, text: str, corner: tuple[int, int], weight: int, colour: tuple[int, int, int]
) -> None:
    """The box's top left lies exactly at `corner`."""
    (x, y), font, scale = corner, cv2.FONT_HERSHEY_SIMPLEX, 0.4 * weight
    width, height = cv2.getTextSize(text, font, scale, 1)[0]
    cv2.rectangle(canvas, corner, (x + width + 8 * weight, y + height + 6 * weight), (0, 0, 0), -1)
    origin = x + 5 * weight, y + height + 2 * weight
    cv2.putText(canvas, text, origin, font, scale, colour, 1, cv2.LINE_AA)
