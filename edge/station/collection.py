"""A varied set of photos that a station keeps, to be labelled."""

import csv
import io
import re
import shutil
from pathlib import Path

import cv2
import numpy as np

from edge.files import write_atomically
from edge.optics.frame import Frame, Frames, Pixels
from edge.optics.photos import encode_jpeg, encode_png
from edge.store.settings import StorageSettings
from edge.web.teaching.shelves import (
    LABELLED,
    PhotoSet,
    read_shelf,
    set_name,
    shelve,
    stamp_of,
    thumbnail_name,
    view_of,
)

TO_LABEL = "unlabelled.csv"
MOST_SETS = 300
MOST_BYTES = 300e6

_THUMBNAIL = 12, 12
# Averaging all the pixels of a large frame takes longer than measuring it.
_SAMPLES_A_SIDE = 600
# In standard deviations of a thumbnail. Less than this is the sensor's noise.
_SAME = 0.02
# The table as the station writes it: every label empty.
_UNTOUCHED = re.compile(rb"file[^\n]*,label,group\r\n([^\n]*,,day-[\d-]+\r\n)*")


class Collection:
    """One of a station's shelves, which has this `share` of the limits.

    When it is full, a set goes that shows an earlier view or has been labelled. Failing that, the
    one that is nearest to another, in looks and in time together. By looks alone, it would end up
    with nothing but passers-by.
    """

    def __init__(self, folder: Path, storage: StorageSettings, share: float = 1) -> None:
        self._folder = folder
        self._most_sets = round(share * MOST_SETS)
        self._most_bytes = share * min(MOST_BYTES, storage.photo_quota)
        self._keep_free = storage.keep_free
        self._thumbnails: dict[str, Pixels] | None = None
        self._kind: tuple[str, ...] = ()
        self.is_full = False

    def offer(self, frames: Frames, unix_s: float, view: str = "") -> None:
        """Raises OSError."""
        if not self._most_bytes:
            return
        thumbnail, name = _thumbnails(frames), set_name(round(unix_s * 1000), view)
        if self._thumbnails is None or self._kind != (view, *frames) or not self._folder.exists():
            self._kind = view, *frames
            self._thumbnails = self._read_thumbnails(view, tuple(frames))
        kept = self._thumbnails
        if name in kept or any(_apart(thumbnail, other) < _SAME for other in kept.values()):
            return
        self._folder.mkdir(parents=True, exist_ok=True)
        if shutil.disk_usage(self._folder).free < self._keep_free:
            return
        sets, spare, edited = read_shelf(self._folder), None, self._table_is_edited()
        self.is_full = len(sets) >= self._most_sets or self._bytes() >= self._most_bytes
        if self.is_full:
            copied = read_shelf(self._folder.with_name(LABELLED))
            spent = (old for old in sets if old not in kept or old in copied)
            spare = next(spent, None) or _most_redundant({**kept, name: thumbnail})
            # Once somebody has begun to label them in place, no photo is dropped.
            in_place = edited or any(p.name != TO_LABEL for p in self._folder.glob("*.csv"))
            if spare == name or in_place:
                return
        shelve(self._folder, set_contents(name, frames))
        kept[name] = thumbnail
        if spare is not None:
            kept.pop(spare, None)
        if not edited:
            self._write_table([each for n, each in read_shelf(self._folder).items() if n in kept])
        for path in self._folder.glob(f"*{spare}.*") if spare is not None else ():
            path.unlink()

    def _table_is_edited(self) -> bool:
        table = self._folder / TO_LABEL
        return table.exists() and not _UNTOUCHED.fullmatch(table.read_bytes())

    def _read_thumbnails(self, view: str, bands: tuple[str, ...]) -> dict[str, Pixels]:
        return {
            name: np.array(each.looks(), np.float32)
            for name, each in read_shelf(self._folder).items()
            if view_of(name) in ("", view) and tuple(each.files) == bands
        }

    def _bytes(self) -> int:
        return sum(path.stat().st_size for path in self._folder.iterdir())

    def _write_table(self, sets: list[PhotoSet]) -> None:
        text = io.StringIO()
        table = csv.writer(text)
        table.writerow([*sets[0].file_cells, "label", "group"])
        table.writerows([*each.files.values(), "", f"day-{each.taken:%Y-%m-%d}"] for each in sets)
        write_atomically(self._folder / TO_LABEL, text.getvalue().encode())


def set_contents(name: str, frames: Frames) -> dict[str, bytes]:
    """A set's files by name, for `shelve`."""
    encoded = {band: _encoded(frame) for band, frame in frames.items()}
    photos = {f"{name}.{band}{suffix}": content for band, (suffix, content) in encoded.items()}
    return photos | {thumbnail_name(name, tuple(frames)): _thumbnails(frames).tobytes()}


def _thumbnails(frames: Frames) -> Pixels:
    return np.concatenate([_thumbnail(frame) for frame in frames.values()])


def _thumbnail(frame: Frame) -> Pixels:
    width, height = (min(side, _SAMPLES_A_SIDE) for side in frame.size)
    samples = Frame(cv2.resize(frame.pixels, (width, height))).rgb8()
    small = cv2.resize(samples, _THUMBNAIL, interpolation=cv2.INTER_AREA).astype(np.float32)
    return ((small - small.mean()) / (small.std() + 10)).ravel()


def _apart(one: Pixels, other: Pixels) -> float:
    return float(np.sqrt(np.mean(np.square(one - other))))


def _most_redundant(thumbnails: dict[str, Pixels]) -> str:
    names = sorted(thumbnails)
    looks = np.array([thumbnails[name] for name in names])
    likeness = looks @ looks.T
    squares = likeness.diagonal()[:, None] + likeness.diagonal() - 2 * likeness
    np.fill_diagonal(squares, np.inf)
    gaps = np.diff(list(map(stamp_of, names)), prepend=-np.inf, append=np.inf)
    worth = np.sqrt(squares.min(axis=1).clip(1e-9)) * np.minimum(gaps[:-1], gaps[1:])
    # Of a close pair the later goes, or else the newest would slide along and leave a gap behind.
    return names[-1 - worth[::-1].argmin()]


def _encoded(frame: Frame) -> tuple[str, bytes]:
    if frame.pixels.dtype == np.uint8:
        return ".jpg", encode_jpeg(frame, quality=95)
    return ".png", encode_png(frame)
