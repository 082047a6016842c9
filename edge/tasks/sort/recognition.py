"""From frames to a measurement. A method supplies how a photo is described and judged."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from edge.formats.records import Values
from edge.inference.arrays import Array
from edge.inference.model import Model
from edge.inference.parallel import on_all_cores
from edge.optics.frame import Frames, Pixels
from edge.tasks.protocol import Measurement
from edge.tasks.sort.finding import Blob
from edge.tasks.sort.labels import NO_PART, UNKNOWN
from edge.tasks.sort.scene import Scene, Sighting, UnclearError

Describe = Callable[[Pixels], Array]

# How much longer or shorter than any taught example a part of that kind can be.
_LENGTH_SLACK = 1.2


@dataclass(frozen=True, eq=False)
class Verdict:
    # For each taught kind.
    scores: Array
    stranger: bool
    confidence: float

    def label(self, labels: Sequence[str]) -> str:
        return UNKNOWN if self.stranger else labels[int(self.scores.argmax())]


# From a descriptor for each view.
Judge = Callable[[Array], Verdict]


class Recogniser:
    def __init__(self, model: Model, describe: Describe, judge: Judge) -> None:
        self._scene = Scene.from_arrays(model.bands, model.arrays)
        self._lengths = model.arrays["lengths"]
        self._labels = model.labels
        self._describe = describe
        self._judge = judge

    def __call__(self, frames: Frames) -> Measurement:
        views = self._scene.views
        nothing = {**_pose(None, None), "scores": dict.fromkeys(self._labels, 0.0), "parts": []}
        try:
            sightings = self._scene.sight(frames)
        except UnclearError as error:
            values = {"label": UNKNOWN, "confidence": 0.0, **nothing}
            return Measurement("uncertain", values, error.args[0], dict.fromkeys(views, ()))
        if not sightings:
            values = {"label": NO_PART, "confidence": 1.0, **nothing}
            return Measurement("ok", values, detail=dict.fromkeys(views, ()))
        photos = (photo for sighting in sightings for photo in sighting.photos)
        descriptors = np.array(list(on_all_cores(self._describe, photos)))
        verdicts = list(map(self._verdict, sightings, np.split(descriptors, len(sightings))))
        parts: list[Values] = []
        boxes: dict[str, list[tuple[str, Pixels]]] = {view: [] for view in views}
        for sighting, verdict in zip(sightings, verdicts, strict=True):
            label = verdict.label(self._labels)
            pose = _pose(next(iter(sighting.blobs), None), frames[views[0]].mm_per_px)
            parts.append({"label": label, "confidence": round(verdict.confidence, 3), **pose})
            for view, blob in zip(views, sighting.blobs, strict=False):
                boxes[view].append((label, blob.corners))
        scores = dict(
            zip(self._labels, verdicts[0].scores.astype(float).round(3).tolist(), strict=True)
        )
        located = parts if self._scene.empties else None
        return Measurement("ok", {**parts[0], "scores": scores, "parts": located}, detail=boxes)

    def _verdict(self, sighting: Sighting, descriptors: Array) -> Verdict:
        verdict = self._judge(descriptors)
        if sighting.blobs:
            # A cut-out fills its square whatever its size, so an M12 nut looks like an M6.
            shortest, longest = self._lengths[verdict.scores.argmax()]
            if not shortest / _LENGTH_SLACK <= sighting.blobs[0].length <= longest * _LENGTH_SLACK:
                return Verdict(verdict.scores, stranger=True, confidence=1.0)
        return verdict


def _pose(blob: Blob | None, mm_per_px: float | None) -> Values:
    x, y = (round(px * mm_per_px, 1) for px in blob.centre) if blob and mm_per_px else (None, None)
    return {"x_mm": x, "y_mm": y, "angle_deg": blob and round(blob.angle_deg % 180, 1)}
