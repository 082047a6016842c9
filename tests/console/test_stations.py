import json
import sys
from types import SimpleNamespace

import pytest
import simplejpeg

from edge import clock
from edge.config.section import Section
from edge.console.kinds import kind_of
from edge.formats.records import DEVICE_STATION, Event
from edge.tasks.protocol import Measurement, Task, ValueSpec
from edge.tasks.registry import TASKS
from tests.rigs.broker import free_port
from tests.rigs.console import BIN, FOLDER_CAMERA, form_of, submit

SQUARE = "[[10, 10], [210, 10], [210, 210], [10, 210]]"
MARKED = {"ends": "[[50, 100], [150, 100]]", "length_mm": "250,0", "frame_size": "[320, 240]"}


@pytest.mark.parametrize("task", TASKS)
def test_a_station_of_any_task_is_added_and_an_untouched_form_changes_nothing(start, task):
    device, client = start(FOLDER_CAMERA)
    drawn = {"region": SQUARE, **(MARKED if kind_of(task).uses_scale else {})}
    typed = {"title": "Line 2, left", "trigger": "command", **drawn}
    assert submit(client, f"/new/station/{task}", **typed) is None
    station = device.settings.stations["line-2-left"]
    assert (station.task, station.region[2]) == (task, (210, 210))
    written = device.config.read_text()
    assert written.startswith("# The press line.")
    assert submit(client, "/stations/line-2-left/settings") is None
    assert device.config.read_text() == written


@pytest.mark.parametrize(
    ("spec", "value", "headline"),
    [
        (ValueSpec("cover_pct", "number", "%", "The share that is covered"), 12.5, "Cover 12.5 %"),
        (ValueSpec("colour", "string", None, "The colour of the goods"), "red", "Colour red"),
    ],
    ids=["number", "text"],
)
def test_a_task_that_the_console_does_not_know_is_shown_by_its_first_value(
    start, monkeypatch, spec, value, headline
):
    name = spec.name
    module = SimpleNamespace(
        TASK=Task(name, type("Options", (Section,), {}), [spec], {"plain": name}, score=None),
        NEEDS_MODEL=False,
        load=lambda model, options: lambda frames: Measurement("ok", {name: value}),
    )
    monkeypatch.setitem(sys.modules, name, module)
    monkeypatch.setitem(TASKS, name, name)
    _, client = start(FOLDER_CAMERA)
    assert spec.description in client.get("/new/station").text
    assert submit(client, f"/new/station/{name}", title="new", trigger="command") is None
    client.post("/stations/new/tell/trigger")
    for path in ("/", "/stations/new", "/records/1"):
        assert headline in client.get(path).text
    assert submit(client, "/stations/new/settings") is None
    assert "/teach" not in client.get("/stations/new").text
    assert "use 'perch train'" in client.get("/stations/new/teach").json()["error"]


def test_two_clicks_set_the_scale_and_the_overlay_shows_what_was_measured(start):
    device, client = start(FOLDER_CAMERA)
    form = "/stations/belt/settings"

    def d50_mm():
        for _ in range(4):
            record = device.obey({"command": "trigger", "station": "belt"})["record"]
        return record["values"]["d50_mm"]

    assert "Scale: choose Scale" in submit(client, "/new/station/size", title="belt")
    typed = {"title": "belt", "trigger": "command", "mm_per_px": "1"}
    assert submit(client, "/new/station/size", **typed) is None
    in_pixels = d50_mm()
    assert submit(client, form, **MARKED) is None
    assert d50_mm() == pytest.approx(2.5 * in_pixels, rel=0.01)
    assert "a pixel is 2.5 mm" in client.get(form).text

    seq = device.store.latest()["belt"]["seq"]
    photos = (client.get(f"/records/{seq}/photo?overlay={n}").content for n in (0, 1))
    plain, drawn = (simplejpeg.decode_jpeg(photo).astype(int) for photo in photos)
    assert [(pixels[..., 1] - pixels[..., 0] > 100).any() for pixels in (plain, drawn)] == [
        False,
        True,
    ]
    assert "<dt>d50</dt>" in client.get("/stations/belt").text
    assert "<dt>Passing</dt>" in client.get(f"/records/{seq}").text

    assert submit(client, form, mm_per_px="2") is None
    assert d50_mm() == pytest.approx(2 * in_pixels, rel=0.01)


def test_a_refused_change_names_its_field_and_changes_nothing(start):
    device, client = start(FOLDER_CAMERA + BIN.replace("fill", "defect"))
    before = device.config.read_text()
    for typed, refusal in [
        ({"every": "5"}, "Measure every: '5' needs a number and a unit"),
        ({"region": "[[1, 1], [90, 90]]"}, "Region: tap all four corners"),
        ({"region": "[[0, 0], [90, 90], [90, 0], [0, 90]]"}, "Region: the outline crosses itself"),
        ({"region": "[[NaN, 1]]"}, "The drawing cannot be read"),
        ({"camera": "gone"}, "Camera: unknown camera 'gone'"),
        ({"length_mm": "20"}, "Scale: tap both ends"),
        (MARKED | {"ends": "[[5, 5], [9, 9]]"}, "Scale: the ends are under 20 pixels"),
        *((MARKED | {"length_mm": text}, "Length: give") for text in ("", "0", "nan", "1,000")),
    ]:
        assert submit(client, "/stations/bin/settings", **typed).startswith(refusal)
    assert "First remove or change: bin" in client.post("/cameras/hall/remove").json()["error"]
    assert device.config.read_text() == before


def test_a_form_that_was_opened_before_a_change_cannot_undo_it(start):
    device, client = start(FOLDER_CAMERA + BIN)
    for path, change in [
        ("/stations/bin/settings", {"region": SQUARE}),
        ("/cameras/hall", {"loop": ""}),
        ("/broker", {"url": f"mqtt://127.0.0.1:{free_port()}"}),
    ]:
        other_tab = form_of(client, path)
        assert submit(client, path, **change) is None
        written = device.config.read_text()
        assert "changed elsewhere" in submit(client, path, **other_tab)
        assert device.config.read_text() == written


def test_a_removed_stations_labels_go_only_to_one_of_its_task(start):
    _, client = start(FOLDER_CAMERA + BIN)
    client.post("/stations/bin/tell/trigger")
    photo = client.post("/stations/bin/teach/photos").json()["name"]
    client.post(f"/stations/bin/teach/photos/{photo}/label", json={"label": "0"})
    client.post("/stations/bin/remove")
    assert "labels of a fill station" in submit(client, "/new/station/sort", title="Bin")
    assert submit(client, "/new/station/fill", title="Bin") is None
    assert len(client.get("/stations/bin/teach/photos").json()["labelled"]) == 1


def test_an_event_has_a_page_and_no_photo(start):
    device, client = start()
    device.store.commit([Event(DEVICE_STATION, clock.now(), "stuck", {"threads": ["hall"]})])
    assert "<h1>Stuck</h1>" in client.get("/records/1").text
    assert client.get("/records/1/photo?overlay=1").status_code == 404


def test_a_record_cannot_name_a_photo_elsewhere(start, tmp_path, monkeypatch):
    device, client = start(FOLDER_CAMERA + BIN)
    record = device.obey({"command": "trigger", "station": "bin"})["record"]
    assert client.get("/records/1/photo").status_code == 200
    for path in ("console/password", "photos/../../device.yaml", str(device.config)):
        row = 1, "bin", json.dumps({**record, "photo": path})
        monkeypatch.setattr(device.store.volume, "page", lambda *_, row=row: [row])
        assert client.get("/records/1/photo").status_code == 404


def test_the_steps_lead_from_an_empty_device_to_teaching(start):
    _, client = start()

    def next_step():
        return client.get("/").text.partition('class="button primary" href="')[2].partition('"')[0]

    assert next_step() == "/new/camera"
    submit(client, "/new/camera/folder", path="frames")
    assert next_step() == "/new/station"
    submit(client, "/new/station/sort", title="Table")
    assert next_step() == "/stations/table/teach"
