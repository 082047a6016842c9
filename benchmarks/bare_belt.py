"""What `perch measure size`, with no model, makes of bare belts, powders and covered lenses."""

from collections import Counter
from collections.abc import Iterator
from itertools import product

import cv2
import numpy as np

from benchmarks.size_accuracy import SETS, pixels_of, read_sand
from benchmarks.tables import row, table
from edge.optics.frame import MAIN, Frame, Pixels
from edge.tasks.instrument import load_instrument
from edge.tasks.size import TASK
from edge.training.dataset import read_dataset

NARROWEST_PX = 40


def belts() -> Iterator[Pixels]:
    """From each rock photo, the widest strip that shows only the green belt."""
    for photo in map(pixels_of, read_dataset(SETS / "conveyor-rock")):
        red, green, _ = cv2.split(cv2.blur(photo, (5, 5)).astype(np.int16))
        columns = np.flatnonzero((green > red + 5).mean(0) > 0.97)
        strip = max(np.split(columns, np.flatnonzero(np.diff(columns) > 1) + 1), key=len)
        if len(strip) > NARROWEST_PX:
            yield np.ascontiguousarray(photo[:, strip])


def powders() -> Iterator[Pixels]:
    """Patchworks of the finest sands, seen from so far that a grain is about a pixel or less."""
    for sample, shrink in product(read_sand()[:4], (12, 24, 48)):
        photo = pixels_of(sample)
        small = cv2.resize(photo, None, fx=1 / shrink, fy=1 / shrink, interpolation=cv2.INTER_AREA)
        corners = np.random.default_rng(0).integers(0, np.subtract(small.shape[:2], 8), (30, 40, 2))
        yield np.vstack([np.hstack([small[y : y + 8, x : x + 8] for y, x in c]) for c in corners])


def covers() -> Iterator[Pixels]:
    y, x = np.ogrid[-1:1:480j, -1:1:640j]
    for falloff, noise, quality in product((0, 0.25), (0, 2, 8), (60, 95)):
        light = (1 - falloff * (x * x + y * y))[..., None] * (170, 140, 110)
        light += np.random.default_rng(0).normal(0, noise, (480, 640, 1))
        content = cv2.imencode(".jpg", np.uint8(light), [cv2.IMWRITE_JPEG_QUALITY, quality])[1]
        yield cv2.imdecode(content, cv2.IMREAD_COLOR)


def main() -> None:
    instrument = load_instrument(TASK, TASK.options(), None)
    table("The readings of each kind of photo.", "Photos", "Readings")
    for photos in (belts, powders, covers):
        readings = (instrument.measure({MAIN: Frame(photo, 1.0)}) for photo in photos())
        verdicts = Counter(
            one.reason or ("bare_belt" if one.values["bare_belt"] else "sizes") for one in readings
        )
        row(photos.__name__, ", ".join(f"{count} `{name}`" for name, count in verdicts.items()))


if __name__ == "__main__":
    main()
