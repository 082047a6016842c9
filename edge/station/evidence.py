"""The photo that explains a reading, and the photos that a station keeps to be labelled."""

import hashlib
import logging
import shutil
import time
from pathlib import Path

from edge import clock
from edge.cameras.feed import Feed
from edge.cameras.protocol import CameraSettings
from edge.errors import PerchError
from edge.optics.frame import Frame, Frames, first_frame
from edge.optics.geometry import Corners, Geometry
from edge.optics.photos import encode_jpeg
from edge.station.collection import Collection, set_contents
from edge.store.settings import StorageSettings
from edge.tasks.protocol import Measurement, Task
from edge.web.teaching.shelves import (
    COLLECTION,
    LABELLED,
    UNCERTAIN,
    note_view,
    set_name,
    shelve,
    view_of,
)

_UNCERTAIN_SHARE = 1 / 3
# A fast belt that the model doubts for a month must not wear out the disk.
_PAUSE_WHEN_FULL_S = 60

log = logging.getLogger(__name__)


class Evidence:
    """`folder` is the station's own, for what must outlast a restart. It may not exist yet."""

    def __init__(
        self, folder: Path, storage: StorageSettings, camera: CameraSettings, region: Corners | None
    ) -> None:
        self._folder, self._camera, self._region = folder, camera, region
        self._collection = Collection(folder / COLLECTION, storage)
        self._uncertain = Collection(folder / UNCERTAIN, storage, _UNCERTAIN_SHARE)
        self._paused_until_s = 0.0
        self._noted_view = ""
        self._failing = False

    def photo(self, task: Task, frames: Frames, measurement: Measurement) -> bytes | None:
        """A JPEG of the region. A photo that cannot be made never costs the reading."""
        if not frames:
            return None
        try:
            self._collect(frames, measurement)
        except Exception as error:
            if not self._failing:
                log.warning("no photos are kept for labelling: %s", error)
            self._failing = True
        try:
            if task.draws_evidence and measurement.values:
                return encode_jpeg(Frame(task.draw(frames, measurement)))
            return encode_jpeg(first_frame(frames))
        except Exception:
            log.exception("no evidence photo could be made")
            return None

    def _collect(self, frames: Frames, measurement: Measurement) -> None:
        view = _view_name(self._camera, self._region, frames)
        if view != self._noted_view:
            note_view(self._folder, view)
            self._noted_view = view
        if measurement.reason == "no_model":
            self._collection.offer(frames, clock.now().unix_s, view)
        elif _is_new_to_the_model(measurement) and time.monotonic() >= self._paused_until_s:
            self._uncertain.offer(frames, clock.now().unix_s, view)
            if self._uncertain.is_full:
                self._paused_until_s = time.monotonic() + _PAUSE_WHEN_FULL_S


def photograph(feed: Feed, geometry: Geometry) -> tuple[str, Frames]:
    """A station's region as it is now, with no reading, and a name for it. Raises PerchError."""
    whole = feed.frames_since(time.monotonic_ns())
    sizes = {band: frame.size for band, frame in whole.items()}
    frames = {band: geometry.warp(band, sizes).apply(frame) for band, frame in whole.items()}
    view = _view_name(feed.settings, geometry.region, frames)
    return set_name(round(clock.now().unix_s * 1000), view), frames


def take_photo(folder: Path, storage: StorageSettings, feed: Feed, geometry: Geometry) -> str:
    """Keep the region as it is now, to be labelled. Returns its name. Raises PerchError."""
    folder.mkdir(parents=True, exist_ok=True)
    if shutil.disk_usage(folder).free < storage.keep_free:
        raise PerchError("the disk is nearly full, and readings come first; make room on it")
    name, frames = photograph(feed, geometry)
    note_view(folder, view_of(name))
    shelve(folder / LABELLED, set_contents(name, frames))
    return name


def _is_new_to_the_model(measurement: Measurement) -> bool:
    return measurement.status == "uncertain" or measurement.values.get("label") == "unknown"


def _view_name(camera: CameraSettings, region: Corners | None, frames: Frames) -> str:
    """Photos of one view can teach one model. A folder's photos may each have another size."""
    sizes = [frame.size for frame in frames.values()] if camera.is_live else None
    return hashlib.sha256(repr((camera.identity, region, sizes)).encode()).hexdigest()[:6]
