import re
from html import unescape

from edge.fleet.backups.tables import replacements
from edge.fleet.dashboard import lists
from tests.rigs.dashboard import AWKWARD, Sender
from tests.rigs.fleet import iso

BIN = "/units/plant-a/press-3/left-bin"
LISTS = ("/", "/units", "/bins", "/stations", "/context", "/set-aside")
HOUR = 3600


def devices_on(http, path):
    return re.findall(r'class="name" href="/units/plant-a/([\w-]+)', http.get(path).text)


def strokes(page):
    """How many points each unbroken part of the first line has."""
    path = re.search(r'<path class="line-0" d="([^"]*)"', page)[1]
    return [stroke.count("L") + 1 for stroke in path.split("M")[1:]]


def use_of_bin(page):
    return re.findall("<dd>(.*?)</dd>", page)


def link(page, text):
    return unescape(re.search(f'href="([^"]*)">{text}<', page)[1])


def test_bins_are_ordered_by_time_to_full_and_filtered(fleet, http, monkeypatch):
    Sender(fleet, "a-stale").level(94, 9000, hours=0.1).send()
    Sender(fleet, "b-unsure").level(90, 60, hours=1).level(90, status="uncertain").send()
    Sender(fleet, "c-new").level(60).send("100% brass")
    Sender(fleet, "d-slow").level(80, hours=9, context={"material": "copper"}).send()
    quick = Sender(fleet, "e-quick").level(20, 60, context={"material": "copper"})
    quick.level(30, hours=2, context={"material": "steel"}).send()
    Sender(fleet, "f-full").level(97, alarms=["full"]).send()
    Sender(fleet, "g-belt").read(task="size").send()

    order = ["f-full", "e-quick", "d-slow", "c-new", "a-stale", "b-unsure"]
    assert devices_on(http, "/bins") == order
    assert devices_on(http, "/bins?context=material:copper&context=&find=") == ["d-slow"]
    assert devices_on(http, "/context?context=material:copper") == ["e-quick", "d-slow"]
    assert devices_on(http, "/bins?find=%25+BRASS") == ["c-new"]
    assert devices_on(http, "/stations?alarm=true") == ["f-full"]
    assert devices_on(http, "/stations?task=size") == ["g-belt"]
    monkeypatch.setattr(lists, "PAGE_ROWS", 4)
    assert devices_on(http, link(http.get("/bins").text, "Next")) == order[4:]


def test_a_trend_breaks_at_bad_readings_outages_and_other_orders(fleet, http):
    press = Sender(fleet)
    for step in [*range(20, 14, -1), *range(4, -1, -1)]:
        order = {"order": "1" if step in (20, 19, 1) else "2"}
        press.level(50, 300 * step, status="uncertain" if step == 17 else "ok", context=order)
    press.send()

    assert strokes(http.get(BIN).text) == [3, 2, 5]
    assert strokes(http.get(f"{BIN}?context=order:1").text) == [2, 1]
    hour = http.get(f"{BIN}?period=1h").text
    assert strokes(hour) == [5]
    assert strokes(http.get(link(hour, "Earlier")).text) == [3, 2]
    assert http.get(link(hour, "Export CSV")).text.count("reading") == 5
    assert strokes(http.get(f"{BIN}?until={iso(press.now - 1500)[:16]}").text) == [3, 2]
    assert "No readings in this period with" in http.get(f"{BIN}?context=order:3").text


def test_a_long_history_is_sampled_and_lives_on_in_a_spare(fleet, http):
    old, spare = Sender(fleet, "old"), Sender(fleet)
    for step in range(1500, -1, -1):
        (old if step > 700 else spare).level(step % 100, 30 * step)
    old.send(online=False)
    spare.send()
    with fleet.engine.begin() as connection:
        names = {"old_site": "plant-a", "old_device": "old", "site": "plant-a", "device": "press-3"}
        connection.execute(replacements.insert().values(**names, time=1, who="ann"))

    [points] = strokes(http.get(BIN).text)
    assert 500 <= points < 1100
    older = http.get(link(http.get(BIN).text, "Older")).text.partition('id="readings"')[2]
    assert re.findall(r"<b>(\d+) %", older) == [str(level) for level in range(12, 24)]
    assert devices_on(http, "/") == ["press-3"]
    assert "has taken this unit's place" in http.get("/units/plant-a/old").text


def test_level_at_emptying_and_time_overfilled(fleet, http):
    press, over = Sender(fleet), {"alarms": ["overfilled"]}

    def at(hours, level, order, **fields):
        return press.level(level, hours * HOUR, context={"order": order}, **fields)

    at(30, 105, "1", **over).alarm("overfilled", True, 30 * HOUR)
    at(23, 105, "1", **over)
    at(20, 0, "1").alarm("overfilled", False, 20 * HOUR)
    press.read(20 * HOUR, event="emptied", values={"from_pct": 105})
    at(9, 0, "2").read(9 * HOUR, event="emptied", values={"from_pct": 55})
    at(4, 105, "2", **over).alarm("overfilled", True, 4 * HOUR)
    at(2, 105, "2", **over).send()

    assert use_of_bin(http.get(f"{BIN}?period=all").text) == ["2", "80 %", "12 h"]
    assert use_of_bin(http.get(BIN).text) == ["2", "80 %", "8 h"]
    assert use_of_bin(http.get(f"{BIN}?context=order:2").text) == ["1", "55 %", "2 h"]


def test_no_page_trips_over_what_a_device_may_send(fleet, http):
    paths = [*LISTS, "/metrics", "/metrics?site=plant-a", "/api/stations", "/api/records.csv"]
    names = ("level_pct", "filtered_pct", "time_to_full_h", "time_to_full_low_h", "d50_mm")
    names += ("time_to_full_high_h", "defect_rate_pct", "label", "passing_pct", "from_pct")
    fields = ("title", "valid_for_s", "every_s", "camera_problem", "free_bytes", "total_bytes")
    oddities = [None, AWKWARD, -1e308, 1e-320, True, [[]], {"0": 1, "nan": 1, "8": "x", "9": 1e99}]
    for number, odd in enumerate(oddities):
        unit = Sender(fleet, f"odd-{number}")
        values, inside = dict.fromkeys(names, odd), dict.fromkeys(fields, odd)
        for task in ("fill", "size", "defect", None):
            own = {"station": str(task), "task": task, "model": None}
            unit.read(9, **own, event="described", values={"task": task, "values": [odd]})
            unit.read(9, **own, event="emptied", values=values)
            unit.read(5, **own, values=None, status=None).read(
                **own, values=values, alarms=["blind"]
            )
            paths += [
                f"{root}/plant-a/odd-{number}/{task}" for root in ("/units", "/api/aas/stations")
            ]
        unit.send(
            stations={"fill": inside, "size": odd, "defect": {}, "None": {}, AWKWARD: odd},
            disk={**inside, "short": True},
            fleet={"tags": odd, "updates": {"a": odd}},
            **dict.fromkeys(("settings_problem", "refused", "version"), odd),
        )
        paths.append(f"/units/plant-a/odd-{number}")

    for path in paths:
        response = http.get(path)
        assert response.status_code == 200, path
        assert "html" not in response.headers["content-type"] or "<img src=x" not in response.text


def test_an_empty_fleet_and_an_unknown_unit(http):
    assert all(http.get(path).status_code == 200 for path in (*LISTS, "/metrics"))
    assert "has not heard of plant-a/press-3" in http.get("/units/plant-a/press-3").text
    assert http.get(BIN).status_code == 404


def test_a_disk_that_is_nearly_full_shows_on_every_page(fleet, db, http, monkeypatch):
    for least, is_shown in ((0, False), (10**18, db.startswith("sqlite"))):
        monkeypatch.setattr("edge.fleet.room._LEAST_BYTES", least)
        assert ("nearly full" in http.get("/units").text) == is_shown
    assert ("\nperch_fleet_room_bytes " in http.get("/metrics").text) == is_shown
