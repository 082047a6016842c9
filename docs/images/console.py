"""Takes console.png from the running demo: python -m docs.images.console"""

import io
import json
import subprocess
from pathlib import Path

from PIL import Image

from tests.conftest import PERCH
from tests.rigs.browser import browser_page, log_in

WIDTH = 1280
# Enough for the trends to show, and before the broker is killed.
RECORDS = 90


def take(page) -> bytes:
    """Of a moment at which every station has a sound reading, and both bins are there."""
    for _ in range(200):
        page.reload()
        text = page.locator("main").inner_text()
        if (
            page.locator(".flags .ok").count() == 5
            and "No bin" not in text
            and "No part" not in text
        ):
            bottom = page.locator(".vitals").bounding_box()
            size = {"width": WIDTH, "height": bottom["y"] + bottom["height"] + 24}
            return page.screenshot(clip={"x": 0, "y": 0, **size})
    raise SystemExit("the stations were never all sound; run it on an idle machine")


def main() -> None:
    command = [PERCH, "demo", "--json", "--seconds", "600"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as demo:
        try:
            lines = map(json.loads, demo.stdout)
            console = next(line for line in lines if "url" in line)
            with browser_page(console["url"], {"width": WIDTH, "height": 800}) as page:
                log_in(page, console["password"])
                next(line for line in lines if line.get("seq", 0) > RECORDS)
                picture = Image.open(io.BytesIO(take(page))).convert("RGB")
        finally:
            demo.terminate()
            demo.communicate()
    small = picture.quantize(256, Image.Quantize.FASTOCTREE)
    small.save(Path(__file__).with_suffix(".png"), optimize=True)


if __name__ == "__main__":
    main()
