"""What the scripts that take screenshots share."""

import io
import json
import subprocess
from contextlib import contextmanager
from pathlib import Path

from PIL import Image

from tests.conftest import PERCH

WIDTH = 1280


@contextmanager
def running_demo(*flags: str, environment=None):
    """Gives the line with its URL and password, and the lines that follow."""
    command = [PERCH, "demo", "--json", "--seconds", "600", *flags]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=environment) as demo:
        try:
            lines = map(json.loads, demo.stdout)
            yield next(line for line in lines if "url" in line), lines
        finally:
            demo.terminate()
            demo.communicate()


def save(screenshot: bytes, path: Path) -> None:
    picture = Image.open(io.BytesIO(screenshot)).convert("RGB")
    picture.quantize(256, Image.Quantize.FASTOCTREE).save(path, optimize=True)
