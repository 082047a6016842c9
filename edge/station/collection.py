"""The varied set of photos that a station keeps while it has no model, to be labelled."""

import csv
import io
import re
import shutil
from pathlib import Path

import cv2
import numpy as np

from edge.files import write_atomically
from edge.optics.frame import Frame, Frames, Pixels
from edge.optics.photos import encode_jpeg
from edge.store.settings import StorageSettings

TO_LABEL = "unlabelled.csv"
MOST_SETS = 300
MOST_BYTES = 300e6

_THUMBNAIL = 12, 12
# In standard deviations of a thumbnail. Less than this is the sensor's noise.
_SAME = 0.02
# The table as the station writes it: every label empty.
_UNTOUCHED = re.compile(rb"file[^\n]*,label,group\r\n([^\n]*,,day-[\d-]+\r\n)*")


class Collection:
    """A set is one photo of each band, named by its time, and a hidden thumbnail of them all.

    When it is full, the set goes that is nearest to another, in looks and in time together. By
    looks alone, it would end up with nothing but passers-by.
    """

    def __init__(self, folder: Path, storage: StorageSettings) -> None:
        self._folder = folder
        self._most_bytes = min(MOST_BYTES, storage.photo_quota)
        self._keep_free = storage.keep_free
        self._thumbnails: dict[int, Pixels] | None = None
        self._bands: tuple[str, ...] = ()

    def offer(self, frames: Frames, unix_s: float) -> None:
        """Raises OSError."""
        if not self._most_bytes:
            return
        thumbnail = np.concatenate([_thumbnail(frame) for frame in frames.values()])
        if self._thumbnails is None or self._bands != tuple(frames) or not self._folder.exists():
            self._bands = tuple(frames)
            self._thumbnails = self._read_thumbnails()
        kept, stamp = self._thumbnails, round(unix_s * 1000)
        if stamp in kept or any(_apart(thumbnail, other) < _SAME for other in kept.values()):
            return
        self._folder.mkdir(parents=True, exist_ok=True)
        if shutil.disk_usage(self._folder).free < self._keep_free:
            return
        spare, edited = None, self._table_is_edited()
        if len(kept) >= MOST_SETS or self._bytes() >= self._most_bytes:
            spare = _most_redundant({**kept, stamp: thumbnail})
            # Once somebody has begun to label them, no photo is dropped.
            labelled = edited or any(p.name != TO_LABEL for p in self._folder.glob("*.csv"))
            if spare == stamp or labelled:
                return
        self._add(stamp, frames, thumbnail)
        kept[stamp] = thumbnail
        if spare is not None:
            del kept[spare]
        if not edited:
            self._write_table(sorted(kept))
        for path in self._folder.glob(f"*{spare:013}.*") if spare is not None else ():
            path.unlink()

    def _table_is_edited(self) -> bool:
        table = self._folder / TO_LABEL
        return table.exists() and not _UNTOUCHED.fullmatch(table.read_bytes())

    def _read_thumbnails(self) -> dict[int, Pixels]:
        paths = self._folder.glob(self._thumbnail_name("*"))
        return {int(path.name.split(".")[1]): np.fromfile(path, np.float32) for path in paths}

    def _thumbnail_name(self, stamp: str) -> str:
        return f".{stamp}.{'+'.join(self._bands)}.thumbnail"

    def _bytes(self) -> int:
        return sum(path.stat().st_size for path in self._folder.iterdir())

    def _add(self, stamp: int, frames: Frames, thumbnail: Pixels) -> None:
        for band, frame in frames.items():
            suffix, content = _encoded(frame)
            write_atomically(self._folder / f"{stamp:013}.{band}{suffix}", content)
        write_atomically(self._folder / self._thumbnail_name(f"{stamp:013}"), thumbnail.tobytes())

    def _write_table(self, stamps: list[int]) -> None:
        names = {path.stem: path.name for path in self._folder.iterdir()}
        columns = [f"file_{band}" for band in self._bands] if self._bands[1:] else ["file"]
        text = io.StringIO()
        table = csv.writer(text)
        table.writerow([*columns, "label", "group"])
        for stamp in stamps:
            files = [names.get(f"{stamp:013}.{band}") for band in self._bands]
            if all(files):
                table.writerow([*files, "", f"day-{np.datetime64(stamp, 'ms').astype('M8[D]')}"])
        write_atomically(self._folder / TO_LABEL, text.getvalue().encode())


def _thumbnail(frame: Frame) -> Pixels:
    small = cv2.resize(frame.rgb8(), _THUMBNAIL, interpolation=cv2.INTER_AREA).astype(np.float32)
    return ((small - small.mean()) / (small.std() + 10)).ravel()


def _apart(one: Pixels, other: Pixels) -> float:
    return float(np.sqrt(np.mean(np.square(one - other))))


def _most_redundant(thumbnails: dict[int, Pixels]) -> int:
    stamps = sorted(thumbnails)
    looks = np.array([thumbnails[stamp] for stamp in stamps])
    likeness = looks @ looks.T
    squares = likeness.diagonal()[:, None] + likeness.diagonal() - 2 * likeness
    np.fill_diagonal(squares, np.inf)
    gaps = np.diff(stamps, prepend=-np.inf, append=np.inf)
    worth = np.sqrt(squares.min(axis=1).clip(1e-9)) * np.minimum(gaps[:-1], gaps[1:])
    # Of a close pair the later goes, or else the newest would slide along and leave a gap behind.
    return stamps[-1 - worth[::-1].argmin()]


def _encoded(frame: Frame) -> tuple[str, bytes]:
    if frame.pixels.dtype == np.uint8:
        return ".jpg", encode_jpeg(frame, quality=95)
    pixels = frame.pixels if frame.pixels.ndim == 2 else frame.pixels[..., ::-1]
    return ".png", cv2.imencode(".png", pixels)[1].tobytes()
