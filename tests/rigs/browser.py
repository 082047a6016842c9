"""Chromium, for tests of pages."""

import shutil
from contextlib import contextmanager

from playwright.sync_api import sync_playwright

DESK = {"width": 1280, "height": 860}
PHONE = {"width": 390, "height": 800}

# Chromium may look up no name, so it reaches nothing but our servers on loopback.
_FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]


@contextmanager
def browser_page(url, viewport=DESK):
    """A page whose paths are relative to `url`. A script's error or a broken policy fails it."""
    with sync_playwright() as playwright:
        chromium = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=_FLAGS)
        page = chromium.new_page(
            base_url=url, viewport=viewport, has_touch=viewport is PHONE, ignore_https_errors=True
        )
        page.set_default_timeout(60_000)
        errors = []
        page.on("pageerror", lambda error: errors.append(error.message))
        page.on("console", lambda line: "Security Policy" in line.text and errors.append(line.text))
        try:
            yield page
        finally:
            chromium.close()
    assert errors == []


def log_in(page, password, user=None):
    page.goto("/")
    if user is not None:
        page.get_by_label("Name").fill(user)
    page.get_by_label("Password").fill(password)
    page.get_by_role("button", name="Log in").click()
    page.get_by_role("button", name="Log out").wait_for()


def fits_its_width(page):
    return page.evaluate("document.documentElement.scrollWidth <= innerWidth")
