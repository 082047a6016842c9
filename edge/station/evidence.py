"""The photo that explains a reading."""

import logging
from pathlib import Path

from edge import clock
from edge.optics.frame import Frame, Frames, first_frame
from edge.optics.photos import encode_jpeg
from edge.station.collection import Collection
from edge.store.settings import StorageSettings
from edge.tasks.protocol import Measurement, Task

log = logging.getLogger(__name__)


class Evidence:
    """`folder` is the station's own, for what must outlast a restart. It may not exist yet."""

    def __init__(self, folder: Path, storage: StorageSettings) -> None:
        self._collection = Collection(folder / "collection", storage)
        self._failing = False

    def photo(self, task: Task, frames: Frames, measurement: Measurement) -> bytes | None:
        """A JPEG of the region. A photo that cannot be made never costs the reading."""
        if not frames:
            return None
        if measurement.reason == "no_model":
            self._collect(frames)
        try:
            if task.draws_evidence and measurement.values:
                return encode_jpeg(Frame(task.draw(frames, measurement)))
            return encode_jpeg(first_frame(frames))
        except Exception:
            log.exception("no evidence photo could be made")
            return None

    def _collect(self, frames: Frames) -> None:
        try:
            self._collection.offer(frames, clock.now().unix_s)
        except Exception as error:
            if not self._failing:
                log.warning("no photos are kept for labelling: %s", error)
            self._failing = True
