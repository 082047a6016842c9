"""A picture of a measurement: the views side by side, with each part outlined and named."""

from collections.abc import Mapping, Sequence

import cv2
import numpy as np

from edge.optics.frame import Frames, Pixels, first_frame
from edge.tasks.protocol import Measurement
from edge.tasks.sort.labels import UNKNOWN

# By view: the label and the corners of each part that was found in it.
Boxes = Mapping[str, Sequence[tuple[str, Pixels]]]

_HEIGHT_PX = 360
_NAMED, _REFUSED = (40, 220, 90), (255, 80, 60)


def draw(frames: Frames, measurement: Measurement) -> Pixels:
    boxes: Boxes = measurement.detail or dict.fromkeys(frames, ())
    pictures = []
    for view, parts in boxes.items():
        # A lone frame is measured whatever its name.
        frame = frames.get(view) or first_frame(frames)
        width, height = frame.size
        scale = _HEIGHT_PX / height
        size = max(1, round(width * scale)), _HEIGHT_PX
        picture = cv2.resize(frame.rgb8(), size, interpolation=cv2.INTER_AREA)
        for label, corners in parts:
            outline = (corners * scale).round().astype(np.int32)
            cv2.polylines(picture, [outline], True, _colour(label), 2, cv2.LINE_AA)
            _write(picture, label, label, (int(outline[:, 0].min()), int(outline[:, 1].min()) - 6))
        pictures.append(picture)
    sheet, values = np.hstack(pictures), measurement.values
    sheet = cv2.copyMakeBorder(sheet, 0, 26, 0, 0, cv2.BORDER_CONSTANT)
    caption = f"{values['label']} {values['confidence']:.2f}"
    _write(sheet, caption, values["label"], (6, _HEIGHT_PX + 19))
    return sheet


def _colour(label: str) -> tuple[int, int, int]:
    return _REFUSED if label == UNKNOWN else _NAMED


def _write(picture: Pixels, text: str, label: str, at: tuple[int, int]) -> None:
    cv2.putText(picture, text, at, cv2.FONT_HERSHEY_SIMPLEX, 0.6, _colour(label), 1, cv2.LINE_AA)
