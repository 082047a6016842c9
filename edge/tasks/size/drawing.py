"""A photo with its particles outlined, and the curve beside it."""

import cv2
import numpy as np

from edge.formats.records import Values
from edge.optics.frame import Frames, Pixels, first_frame
from edge.tasks.protocol import Measurement
from edge.tasks.size.curve import PERCENTS, Curve
from edge.tasks.size.particles import Sizing

_OUTLINE = 0, 255, 120
_INK, _GRID, _CURVE = (40, 40, 40), (215, 215, 215), (0, 95, 200)
_WIDTH, _HEIGHT = 520, 440
# A narrow strip is squeezed to this width, since a JPEG has a limit.
_WIDEST = 8000
_LEFT, _RIGHT, _TOP, _BOTTOM = 55, 495, 75, 385


def draw(frames: Frames, measurement: Measurement) -> Pixels:
    sizing: Sizing = measurement.detail
    photo = first_frame(frames).rgb8()
    height = int(np.clip(len(photo), _HEIGHT, 4 * _HEIGHT))
    width = int(np.clip(photo.shape[1] * height // len(photo), 1, _WIDEST))
    photo = cv2.resize(photo, (width, height))
    if sizing.curve_mm is not None:
        labels: Pixels = sizing.particles.paint().astype(np.float32)
        labels = cv2.resize(labels, photo.shape[1::-1], interpolation=cv2.INTER_NEAREST_EXACT)
        photo[cv2.dilate(labels, np.ones((3, 3))) != labels] = _OUTLINE
    chart = _chart(sizing.curve_mm, measurement.values)
    chart = cv2.resize(chart, (_WIDTH * height // _HEIGHT, height), interpolation=cv2.INTER_CUBIC)
    return np.hstack([photo, chart])


def _chart(curve_mm: Curve | None, values: Values) -> Pixels:
    chart = np.full((_HEIGHT, _WIDTH, 3), 255, np.uint8)

    def write(text: str, x: float, y: float, size: float = 0.45) -> None:
        cv2.putText(
            chart, text, (int(x), int(y)), cv2.FONT_HERSHEY_SIMPLEX, size, _INK, 1, cv2.LINE_AA
        )

    if curve_mm is None:
        write("Bare belt" if values["bare_belt"] else "No particles outlined", _LEFT, 30, 0.6)
        return chart
    write(f"d50 {values['d50_mm']:.3g} mm, d80 {values['d80_mm']:.3g} mm", _LEFT, 28, 0.6)
    calibrated = "calibrated" if values["calibrated"] else "not calibrated"
    write(
        f"% passing by {values['basis']}, {values['particles']} particles, {calibrated}", _LEFT, 54
    )
    span = np.log([curve_mm[1] / 1.6, curve_mm[-1] * 1.6])
    x = np.interp(np.log(curve_mm), span, (_LEFT, _RIGHT))
    y = np.interp(PERCENTS, (0, 100), (_BOTTOM, _TOP))
    for percent in range(0, 101, 25):
        cv2.line(chart, (_LEFT, int(y[percent])), (_RIGHT, int(y[percent])), _GRID)
        write(str(percent), _LEFT - 34, y[percent] + 5)
    for size in np.outer(10.0 ** np.arange(-4, 5), (1, 2, 5)).ravel():
        if span[0] <= np.log(size) <= span[1]:
            column = int(np.interp(np.log(size), span, (_LEFT, _RIGHT)))
            cv2.line(chart, (column, _TOP), (column, _BOTTOM), _GRID)
            write(f"{size:g}", column - 10, _BOTTOM + 20)
    write("size in mm", (_LEFT + _RIGHT) / 2 - 40, _BOTTOM + 44)
    cv2.polylines(chart, [np.column_stack([x, y]).astype(np.int32)], False, _CURVE, 2, cv2.LINE_AA)
    return chart
