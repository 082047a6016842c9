"""The photo that explains a reading."""

import logging
from pathlib import Path

from edge.optics.frame import Frame, Frames, first_frame
from edge.optics.photos import encode_jpeg
from edge.tasks.protocol import Measurement, Task

log = logging.getLogger(__name__)


class Evidence:
    """`folder` is the station's own, for what must outlast a restart. It may not exist yet."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def photo(self, task: Task, frames: Frames, measurement: Measurement) -> bytes | None:
        """A JPEG of the region. A photo that cannot be made never costs the reading."""
        if not frames:
            return None
        try:
            if task.draws_evidence and measurement.values:
                return encode_jpeg(Frame(task.draw(frames, measurement)))
            return encode_jpeg(first_frame(frames))
        except Exception:
            log.exception("no evidence photo could be made")
            return None
