import re
from threading import Event

import pytest

from edge.fleet import peaks, tables
from edge.fleet.dashboard import past, station_page
from tests.rigs.dashboard import Sender
from tests.rigs.fleet import count, iso

BIN = "/units/plant-a/press-3/left-bin"


@pytest.fixture(params=["from records", "from blocks"], autouse=True)
def coarse_chart(request, monkeypatch):
    monkeypatch.setattr(station_page, "_SAMPLES", 4)
    monkeypatch.setattr(peaks, "_BLOCK", 10)
    monkeypatch.setattr(peaks, "_BLOCKS_AT_ONCE", 3)
    monkeypatch.setattr(past, "_READ_A_STRETCH", 100 if request.param == "from records" else 1)


def levels(http, query=""):
    """Those that the line touches, on its axis from 0 to 100."""
    path = re.search(r'<path class="line-0" d="([^"]*)"', http.get(f"{BIN}?{query}").text)[1]
    return {round(100 - float(y)) for y in re.findall(r" ([\d.]+)", path)}


def test_no_peak_and_no_dip_of_the_period_is_missed(fleet, http):
    press = Sender(fleet)
    odd = {2: 99, 7: 90, 33: 5, 41: 98, 55: 80, 91: 70}
    for step in range(95):
        status, order = "uncertain" if step == 41 else "ok", "1" if step in (55, 56) else "2"
        press.level(odd.get(step, 50), 40.5 * (94 - step), status=status, context={"order": order})
    press.send()
    Sender(fleet, site="plant-b").level(97, 100).send()

    for _ in ("before the blocks are noted", "and after"):
        assert levels(http) == {5, 50, 70, 80, 99}
        assert levels(http, "period=1h") == {5, 50, 70, 80, 90}
        assert levels(http, "context=order:2") == {5, 50, 70, 99}
        assert levels(http, f"period=1h&until={iso(press.now - 40.5 * 39.5)}") == {5, 50, 99}
        peaks.note_peaks(fleet.engine, Event())
        assert count(fleet, tables.peaks) == 9


def test_a_peak_moves_with_its_corrected_time(fleet, http):
    press = Sender(fleet)
    for step in range(30):
        press.level(95 if step == 12 else 50, 1e9 - step, clock="unsynced", uptime_s=step)
    press.send()
    peaks.note_peaks(fleet.engine, Event())
    press.read(event="clock_set", station="device", uptime_s=30).level(50).send()

    for _ in ("before the blocks are noted anew", "and after"):
        assert levels(http) == {50, 95}
        peaks.note_peaks(fleet.engine, Event())
