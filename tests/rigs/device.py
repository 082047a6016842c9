"""A device in a folder: photos, device.yaml and the real daemon."""

import subprocess
from contextlib import contextmanager

import cv2
import numpy as np

from tests.conftest import PERCH
from tests.rigs.records import stored as all_stored


def pebbles(seed=0, radius=14, size=(240, 320)):
    """A grey photo of shaded discs."""
    random = np.random.default_rng(seed)
    pixels = np.full(size, 30, np.uint8)
    for y in range(radius, size[0], 2 * radius):
        for x in range(radius, size[1], 2 * radius):
            shade = int(random.integers(110, 230))
            cv2.circle(pixels, (x, y), int(radius * random.uniform(0.8, 1)), shade, -1)
    return cv2.GaussianBlur(pixels, (0, 0), 1)


def save_photos(folder, photos):
    folder.mkdir(parents=True, exist_ok=True)
    for number, pixels in enumerate(photos):
        cv2.imwrite(str(folder / f"{number:03}.png"), pixels)
    return folder


def write_config(folder, stations, more="", camera="{driver: folder, path: frames, loop: true}"):
    """`stations` holds each station's keys, as they would stand between braces."""
    lines = "".join(f"  {name}: {{camera: hall, {keys}}}\n" for name, keys in stations.items())
    config = folder / "device.yaml"
    config.write_text(
        "device: {id: press-3, site: plant-a, data_dir: data}\n"
        f"cameras:\n  hall: {camera}\nstations:\n{lines}{more}"
    )
    return config


def stored(folder, **fields):
    records = all_stored(folder / "data")
    return [r for r in records if all(r.get(name) == value for name, value in fields.items())]


@contextmanager
def running_daemon(config):
    with (config.parent / "daemon.log").open("a") as log:
        process = subprocess.Popen([PERCH, "run", "--config", config], stderr=log)
    try:
        yield process
    finally:
        process.kill()
        process.wait()
