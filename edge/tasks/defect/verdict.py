"""From a heat map to boxes, and from a decision to the published values."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from edge.formats.records import Values
from edge.optics.frame import Frame, Pixels
from edge.tasks.defect.labels import OK
from edge.tasks.protocol import Measurement

MOST_BOXES = 20


@dataclass(frozen=True, eq=False)
class Spot:
    """One connected part of a heat map. `cells` is true on it, and has the map's shape."""

    cells: Pixels
    peak: float


def find_spots(heat: Pixels, edge: float, least_peak: float) -> Iterator[Spot]:
    """The parts that are over `edge` and somewhere reach `least_peak`, the hottest first."""
    warm = heat >= min(edge, least_peak)
    count, numbers = cv2.connectedComponents(warm.astype(np.uint8))
    peaks = np.full(count, -np.inf)
    np.maximum.at(peaks, numbers[warm].astype(int), heat[warm])
    for number in np.argsort(-peaks)[:MOST_BOXES]:
        if peaks[number] >= least_peak:
            yield Spot(numbers == number, float(peaks[number]))


def bounds(cells: Pixels, frame: Frame) -> list[int]:
    """The left, top, right and bottom of these cells of a map, in the frame's pixels."""
    x, y, width, height = cv2.boundingRect(cells.astype(np.uint8))
    scale = np.divide(frame.size, cells.shape[::-1])
    end = np.ceil(scale * (x + width, y + height)).clip(0, frame.size)
    return [int(edge) for edge in (*np.floor(scale * (x, y)), *end)]


def box(spot: Spot, label: str, frame: Frame, filled: float = 1) -> Values:
    """In the frame's own pixels. The defect takes the share `filled` of the spot's cells."""
    left, top, right, bottom = bounds(spot.cells, frame)
    scale = np.divide(frame.size, spot.cells.shape[::-1])
    area_px = float(filled * spot.cells.sum() * scale.prod())
    return {
        "label": label,
        "x": left,
        "y": top,
        "width": right - left,
        "height": bottom - top,
        "area_mm2": round(area_px * frame.mm_per_px**2, 2) if frame.mm_per_px else None,
    }


def verdict(
    label: str,
    confidence: float,
    anomaly_score: float | None,
    boxes: Sequence[Values] = (),
    heat: Pixels | None = None,
) -> Measurement:
    """`heat` runs from 0 to 1, over the whole region."""
    areas = [each["area_mm2"] for each in boxes]
    area_known = None not in areas and (bool(areas) or label == OK)
    values = {
        "label": label,
        "confidence": round(float(confidence), 4),
        "defective": label != OK,
        "anomaly_score": None if anomaly_score is None else round(float(anomaly_score), 4),
        "boxes": list(boxes),
        "area_mm2": round(float(sum(areas)), 2) if area_known else None,
    }
    return Measurement("ok", values, detail=heat)
