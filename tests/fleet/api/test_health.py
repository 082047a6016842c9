from edge.fleet import tables
from edge.mqtt.connection import Message
from tests.rigs.dashboard import Sender, every_item
from tests.rigs.fleet import feed, iso, record


def will(device):
    return Message(f"perch/plant-a/{device}/status", b'{"online": false}', False)


def change(fleet, device, **columns):
    with fleet.engine.begin() as connection:
        connection.execute(tables.devices.update().filter_by(device=device).values(**columns))


def attention(http, **parameters):
    units = every_item(http, "/api/devices", limit=4, **parameters)
    return {unit["device"]: unit["attention"] for unit in units}


def test_each_concern_is_found_and_explained_and_the_worst_come_first(fleet, http):
    def unit(name):
        return Sender(fleet, name)

    unit("well").read(800).send()
    unit("on-arrival").read(9000).send(stations={"left-bin": {"trigger": "arrival"}})
    unit("shrunk").read(9000, alarms=["blind"]).send(stations={})
    unit("crashed").read(9000).send()
    feed(fleet, [will("crashed")])
    unit("stopped").send(online=False)
    unit("silent").send()
    change(fleet, "silent", seen_at=unit("").now - 200)
    unit("dark").read(status="invalid", reason="dark", alarms=["blind", "full"]).send()
    unit("stuck").read(1000).send()
    unit("crammed").send(disk={"free_bytes": 2e8, "short": True})
    unit("damaged").send(disk={"damaged": True})
    unit("volatile").send(durable=False)
    unit("muddled").send(settings_problem="line 3: unknown key")
    unit("portless").send(service_problems={"modbus": "the port is in use"})
    unit("behind").read(9000).send(last_seq=500)
    unit("refused").send(refused={"records/bin": "not authorized"})
    unit("unsynced").send(clock="unsynced")
    unit("ahead").send(time=iso(unit("").now + 1800))
    drifting = unit("drifting")
    for number in range(60):
        drifting.read(status="uncertain" if number % 3 else "ok")
    drifting.send()
    unit("lossy").send()
    change(fleet, "lossy", lost=7)

    expected = {
        "crashed": ("offline", "lost its link"),
        "silent": ("offline", "Silent for "),
        "stopped": ("offline", "Has stopped"),
        "dark": ("blind", "left-bin: dark"),
        "stuck": ("blind", "left-bin: no reading for 1"),
        "crammed": ("disk", "200 MB free"),
        "damaged": ("disk", "has been rebuilt"),
        "volatile": ("disk", "takes no writes"),
        "muddled": ("settings", "line 3: unknown key"),
        "portless": ("settings", "modbus: the port is in use"),
        "behind": ("backlog", "500 records wait"),
        "refused": ("backlog", "not authorized"),
        "ahead": ("clock", "min ahead"),
        "unsynced": ("clock", "Not synchronized"),
        "drifting": ("drift", "of recent readings are uncertain"),
        "lossy": ("lost", "7 records can no longer be had"),
    }
    ailing = {name: [concern] for name, (concern, _) in expected.items()}
    assert attention(http) == ailing | {"well": [], "on-arrival": [], "shrunk": []}
    assert attention(http, attention="any") == ailing
    assert list(attention(http, attention="blind")) == ["dark", "stuck"]
    rows = http.get("/units").text.split("<tr>")[2:]
    for row, (name, (_, text)) in zip(rows, expected.items(), strict=False):
        assert f">{name}</a>" in row
        assert text in row


def test_only_a_current_ok_reading_gives_values(fleet, http):
    Sender(fleet, "good").read(800).send()
    Sender(fleet, "old").read(1000).send()
    Sender(fleet, "brief").read(100).send(stations={"left-bin": {"valid_for_s": 60}})
    Sender(fleet, "unsure").read(9).read(status="uncertain").send()
    Sender(fleet, "gone").read().send(online=False)
    Sender(fleet, "undated").read(clock="unsynced").send(last_seq=5000)
    feed(fleet, [record(device="bare", at=Sender(fleet).now)])

    found = {
        s["device"]: (s["status"], s["values"]) for s in every_item(http, "/api/stations", limit=2)
    }

    assert found == {
        **dict.fromkeys(("good", "bare"), ("ok", record()["values"])),
        **dict.fromkeys(("old", "brief", "gone", "undated"), ("stale", None)),
        "unsure": ("uncertain", None),
    }
    assert http.get("/bins").text.count('class="current"') == 2


def test_a_reading_with_a_wrong_clock_is_aged_by_its_uptime(fleet, http):
    press = Sender(fleet)
    press.send(boot="9be2", uptime_s=9000, stations={"left-bin": {}})
    for seq, uptime_s, expected in ((1, 1000, "stale"), (2, 8990, "ok")):
        feed(fleet, [record(seq, at=uptime_s, clock="unsynced", uptime_s=uptime_s)])
        assert every_item(http, "/api/stations")[0]["status"] == expected


def test_a_reading_from_before_new_settings_or_a_restart_is_stale(fleet, http):
    press = Sender(fleet)

    def standing():
        return every_item(http, "/api/stations")[0]["status"]

    press.read(60).send(last_seq=1, stations={"left-bin": {"readings": 0}})
    assert standing() == "stale"
    feed(fleet, [record(2, at=press.now - 30)])
    assert standing() == "ok"
    press.send(last_seq=3, run="again", stations={"left-bin": {"readings": 1}})
    assert standing() == "stale"
    feed(fleet, [record(3, at=press.now, run="again")])
    assert standing() == "ok"


def test_a_noted_loss_and_a_retired_unit_are_quiet_until_there_is_news(fleet, http):
    Sender(fleet, "lossy").send()
    change(fleet, "lossy", lost=7)
    old = Sender(fleet, "old").read()
    old.send(online=False)

    http.post("/units/plant-a/lossy/losses", data={"lost": 7})
    http.post("/units/plant-a/old/retirement")
    assert attention(http, attention="any") == {}
    assert http.get("/api/devices/plant-a/old").json()["in_service"] is False
    assert every_item(http, "/api/stations") == []

    change(fleet, "lossy", lost=8)
    old.send(durable=False)
    assert attention(http) == {"lossy": ["lost"], "old": ["disk"]}


def test_gaps_and_messages_set_aside_are_listed(fleet, http):
    Sender(fleet).send()
    feed(fleet, [Message("perch/plant-a/press-3/records/bin", b"<b>\xff", False)])
    gap = {"state": "lost", "store": "7f", "from_seq": 3, "to_seq": 9, "reason": "dropped"}
    with fleet.engine.begin() as connection:
        names = {"site": "plant-a", "device": "press-3", "run": ""}
        connection.execute(tables.gaps.insert().values(**names, **gap))

    unit = http.get("/api/devices/plant-a/press-3").json()
    assert (unit["gaps"], unit["set_aside"], unit["status"]["heartbeat_s"]) == ([gap], 1, 30)
    assert "3 to 9" in http.get("/units/plant-a/press-3").text
    assert [m["first_bytes"] for m in every_item(http, "/api/set-aside")] == ["<b>\\xff"]
    assert "&lt;b&gt;\\xff" in http.get("/set-aside?find=press-3").text
    assert http.get("/api/devices/plant-b/press-3").status_code == 404


def test_answers_have_the_shapes_that_openapi_gives(fleet, http):
    Sender(fleet).read().send()
    feed(fleet, [Message("perch/plant-a/press-3/records/bin", b"?", False)])
    description = http.get("/api/openapi.json").json()
    schemas = description["components"]["schemas"]

    for path, name in {"devices": "Device", "stations": "Station", "set-aside": "SetAside"}.items():
        assert every_item(http, f"/api/{path}")[0].keys() == schemas[name]["properties"].keys()
    given = {one["name"] for one in description["paths"]["/api/records"]["get"]["parameters"]}
    assert given >= {"device", "station", "limit", "cursor"}
    assert description["security"] == [{"token": []}]
