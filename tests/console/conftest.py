from contextlib import ExitStack

import pytest

from tests.rigs.console import appliance, logged_in, write_device
from tests.rigs.device import pebbles, save_photos


@pytest.fixture
def start(tmp_path):
    """Starts a device with these sections, and gives it with a client that is logged in."""
    save_photos(tmp_path / "data/frames", [pebbles(seed) for seed in range(4)])
    with ExitStack() as running:

        def start(sections=""):
            device = running.enter_context(appliance(write_device(tmp_path, sections)[0]))
            return device, running.enter_context(logged_in(device.console.url))

        yield start
