"""Importing this does the part of a daemon's start that touches no data, for forks to share."""

import gc
import tempfile
from pathlib import Path

import edge.appliance
import edge.cli.commands.run
import edge.process  # noqa: F401
from edge.optics.photos import read_photo
from edge.settings import read_settings
from tests.rigs.device import pebbles, save_photos, write_config

with tempfile.TemporaryDirectory() as name:
    read_photo(save_photos(Path(name), [pebbles()]) / "000.png")
    link = "mqtt: {url: 'mqtt://127.0.0.1'}"
    read_settings(write_config(Path(name), {"bin": "task: fill, every: 1s"}, link))
gc.freeze()
