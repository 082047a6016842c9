"""Takes console.png from the running demo: python -m docs.images.console"""

from pathlib import Path

from docs.images.screenshots import WIDTH, running_demo, save
from tests.rigs.browser import browser_page, log_in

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
    with (
        running_demo() as (console, lines),
        browser_page(console["url"], {"width": WIDTH, "height": 800}) as page,
    ):
        log_in(page, console["password"])
        next(line for line in lines if line.get("seq", 0) > RECORDS)
        save(take(page), Path(__file__).with_suffix(".png"))


if __name__ == "__main__":
    main()
