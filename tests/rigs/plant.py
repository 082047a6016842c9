"""Clients that we did not write, and a device without cameras for them to read."""

import re
import shutil
import subprocess
from contextlib import contextmanager

import cv2

from edge.station.service import Device
from edge.station.settings import settings_for
from tests.rigs.device import pebbles


def device_on(store, folder, *, mqtt=None, **stations):
    """Each station is given by its keys. The default is the fill station `bin`."""
    settings = {
        name: settings_for(keys["task"])(**{"camera": "hall", "every": "1h", **keys})
        for name, keys in (stations or {"bin": {"task": "fill"}}).items()
    }
    health = {"stations": {name: {"readings": 1, "skipped": 0} for name in settings}}
    health["link"] = None
    return Device(folder, store, settings, lambda: health | store.health(), mqtt)


def with_lump(seed=1):
    """Pebbles of 28 px around one of 120 px."""
    pixels = pebbles(seed)
    cv2.circle(pixels, (160, 120), 64, 30, -1)
    cv2.circle(pixels, (160, 120), 60, 200, -1)
    return pixels


def fail_disk(store):
    """The store's next commit goes to memory."""
    store.volume.close()


@contextmanager
def running(settings, device):
    service = settings.build(device)
    service.start()
    try:
        yield service
    finally:
        service.stop()


def run_tool(name, *arguments, text=None):
    assert shutil.which(name), f"the tests need {name}, which ./dev test installs"
    command = [name, *map(str, arguments)]
    return subprocess.run(command, input=text, capture_output=True, text=True, check=False)


def mbpoll(port, *arguments):
    return run_tool("mbpoll", "-1", "-0", "-o", 10, "-p", port, *arguments)


def read_floats(port, first, count):
    """Big-endian floats from the input registers, by address."""
    result = mbpoll(port, "-t", "3:float", "-B", "-r", first, "-c", count, "127.0.0.1")
    assert result.returncode == 0, result.stderr
    return {int(at): float(text) for at, text in re.findall(r"\[(\d+)\]:\s+(\S+)", result.stdout)}
