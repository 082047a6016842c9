"""Hands a camera's frames from the daemon, which holds the camera, to `perch snapshot`."""

import io
import time
from pathlib import Path

import numpy as np

from edge.cameras.feed import Feed
from edge.cameras.protocol import CameraError
from edge.files import write_atomically
from edge.formats.records import Values
from edge.optics.frame import Frame, Frames

SNAPSHOT = "snapshot"


def leave_frames(feed: Feed, camera: str, data_dir: Path) -> Values:
    """The daemon's answer. It holds 64 KB at most, so the frames go through a file."""
    try:
        frames = feed.frames_since(time.monotonic_ns())
    except CameraError as error:
        return {"problem": str(error)}
    content = io.BytesIO()
    np.savez(content, *(frame.pixels for frame in frames.values()))
    write_atomically(_path(camera, data_dir), content.getvalue(), mode=0o600)
    return {"bands": list(frames)}


def collect_frames(answer: Values, camera: str, data_dir: Path) -> Frames:
    """Raises CameraError. A whole frame can show people, so its file does not stay."""
    if "problem" in answer:
        raise CameraError(answer["problem"])
    path = _path(camera, data_dir)
    content = io.BytesIO(path.read_bytes())
    path.unlink()
    return dict(zip(answer["bands"], map(Frame, np.load(content).values()), strict=True))


def _path(camera: str, data_dir: Path) -> Path:
    return data_dir / f"snapshot-{camera}.npz"
