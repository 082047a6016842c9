"""A camera's picture for the browser, taken so that no station misses one."""

import time
from contextlib import closing

import cv2
import numpy as np

from edge.cameras import folder, rig
from edge.cameras.feed import Feed
from edge.cameras.protocol import CameraSettings
from edge.optics.frame import Frame, Frames
from edge.optics.photos import encode_jpeg
from edge.optics.vitals import thumbnail_size

# However many people watch, the camera is asked no more often than this.
_FRESH_NS = 250_000_000
_LONGEST_SIDE_PX = 1280
_QUALITY = 80


def plays_photos(camera: CameraSettings) -> bool:
    if isinstance(camera, rig.Settings):
        return any(map(plays_photos, camera.cameras.values()))
    return isinstance(camera, folder.Settings)


def look_through(name: str, feed: Feed) -> Frames:
    """Raises CameraError."""
    if not plays_photos(feed.settings):
        return feed.frames_since(time.monotonic_ns() - _FRESH_NS)
    # A grab would use up a photo that a station is to measure.
    if newest := feed.newest:
        return newest.frames
    with closing(Feed(name, feed.settings)) as own:
        return own.frames_since(0)


def for_screen(frame: Frame) -> bytes:
    pixels = frame.pixels
    # Steps of at most a half skip no pixel, and are several times quicker than INTER_AREA.
    while (longest := max(pixels.shape[:2])) > _LONGEST_SIDE_PX:
        pixels = cv2.resize(pixels, thumbnail_size(frame.size, max(longest // 2, _LONGEST_SIDE_PX)))
    if pixels.dtype == np.uint16 and pixels.ndim == 2:
        # A thermal scene fills only a sliver of the range.
        pixels = cv2.normalize(pixels, np.empty(0), 0, 255, cv2.NORM_MINMAX, cv2.CV_8U)
    return encode_jpeg(Frame(pixels), _QUALITY)
