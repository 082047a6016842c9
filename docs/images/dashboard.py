"""Takes dashboard.png from the running fleet demo: python -m docs.images.dashboard"""

from pathlib import Path
from tempfile import TemporaryDirectory

from docs.images.screenshots import WIDTH, running_demo, save
from tests.rigs.broker import wait_until
from tests.rigs.browser import browser_page, log_in
from tests.rigs.clock import Clock


def is_telling(page) -> bool:
    """The yard alone needs attention, and both other bins have a current level."""
    page.reload()
    text = " ".join(page.locator("main").inner_text().split())
    return "Need attention 1 " in text and page.locator(".current").count() >= 2


def main() -> None:
    # On a machine with no time server, every unit would need attention for its clock.
    with (
        TemporaryDirectory() as scratch,
        running_demo("--fleet", environment=Clock(Path(scratch)).environment) as (login, _),
        browser_page(login["url"], {"width": WIDTH, "height": 600}) as page,
    ):
        log_in(page, login["password"], login["user"])
        # For the bins to fill a little.
        page.wait_for_timeout(30_000)
        wait_until(lambda: is_telling(page), 240, every_s=3)
        save(page.screenshot(full_page=True), Path(__file__).with_suffix(".png"))


if __name__ == "__main__":
    main()
