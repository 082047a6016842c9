"""Photos to label, and the clicks that teach a station."""

import numpy as np
from playwright.sync_api import expect

from edge.optics.frame import MAIN, Frame
from edge.station.collection import set_contents
from edge.web.teaching.shelves import COLLECTION, set_name, shelve

LONG_MS = 120_000


def bar(level):
    pixels = np.full((100, 24), 30, np.uint8)
    pixels[:level] = 200
    return pixels


def keep(folder, pixels, unix_s, shelf=COLLECTION, view=""):
    """Put a photo in a station's folder, as the station would. Returns its name."""
    name = set_name(round(1000 * unix_s), view)
    shelve(folder / shelf, set_contents(name, {MAIN: Frame(pixels)}))
    return name


def level_key(level_pct):
    """The key for a level; None is no bin."""
    return "n" if level_pct is None else "0123456789fo"[min(11, -int(-level_pct // 10))]


def shown(page):
    """The name of the photo on show, or nothing."""
    return page.locator("#photo[data-name]").get_attribute("data-name")


def moving_on(page, act):
    """Do something that brings another photo, and wait for that."""
    before = shown(page)
    act()
    expect(page.locator("#photo")).not_to_have_attribute("data-name", before, timeout=LONG_MS)


def train_and_switch(page):
    page.get_by_role("button", name="Train").click()
    page.locator("#score, #failure").wait_for(timeout=LONG_MS)
    assert page.locator("#failure").all_inner_texts() == []
    page.get_by_role("button", name="Switch to this model").click()
    expect(page.locator("#standing")).to_contain_text("taught-", timeout=LONG_MS)
