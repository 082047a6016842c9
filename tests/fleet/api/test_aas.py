"""The shells, as basyx-python-sdk reads them when it forgives nothing."""

import io
import json
from dataclasses import asdict

import pytest
from basyx.aas import model
from basyx.aas.adapter.json import StrictAASFromJsonDecoder, read_aas_json_file

from edge.fleet.api.parameters import to_base64
from edge.tasks.registry import TASKS, find_task
from tests.rigs.dashboard import AWKWARD, Sender
from tests.rigs.fleet import iso

PATH = "/api/aas/stations/plant-a/press-3/left-bin"
SHELL = "urn:perch:shell:plant-a:press-3:left-bin"


def read(http):
    store = read_aas_json_file(io.StringIO(http.get(PATH).text), failsafe=False)
    submodels = (reference.resolve(store) for reference in store.get_item(SHELL).submodel)
    return store, {submodel.id_short: submodel for submodel in submodels}


def records_of(series):
    held = series.get_referable(["Segments", "InternalSegment", "Records"])
    return [{field.id_short: field.value for field in record.value} for record in held.value]


def described(task):
    values = [asdict(value) for value in find_task(task).values]
    return {"event": "described", "values": {"task": task, "title": None, "values": values}}


def test_a_station_has_a_shell_with_its_nameplate_and_readings(fleet, http):
    press = Sender(fleet).read(**described("fill")).level(42.5, 600, context={"order": "4711"})
    press.level(99, 300, status="uncertain", reason="unfamiliar").level(44, alarms=["full"])
    press.send("Copper, left", version="1.2.3")

    store, submodels = read(http)

    plate, series = submodels["Nameplate"], submodels["TimeSeries"]
    assert plate.get_referable("ManufacturerProductDesignation").value["en"] == "Copper, left"
    assert plate.get_referable("SoftwareVersion").value == "1.2.3"
    assert series.semantic_id.key[0].value == "https://admin-shell.io/idta/TimeSeries/1/1"
    records = records_of(series)
    assert [(r["Status"], r["level_pct"], r["Alarms"]) for r in records] == [
        ("ok", 42.5, None),
        ("uncertain", None, None),
        ("ok", 44.0, "full"),
    ]
    assert [r["Context"] for r in records] == ['{"order":"4711"}', None, None]
    assert records[0]["Time"].timestamp() == pytest.approx(press.now - 600, abs=0.002)
    mass = series.get_referable(["Metadata", "Record", "mass_kg"])
    [about] = store.get_item(mass.semantic_id.key[0].value).embedded_data_specifications
    assert (mass.value_type, about.data_specification_content.unit) == (
        model.datatypes.Double,
        "kg",
    )
    link = series.get_referable(["Segments", "LinkedSegment"])
    endpoint, query = (link.get_referable(name).value for name in ("Endpoint", "Query"))
    assert http.get(f"{endpoint}?{query}").json()["items"][0]["time"] == iso(press.now - 600)


def test_every_value_of_every_task_appears(fleet, http):
    press = Sender(fleet)
    for task in TASKS:
        press.read(**described(task)).read(task=task, values={}).send()
        [record] = records_of(read(http)[1]["TimeSeries"])
        assert list(record)[5:] == [value.name for value in find_task(task).values]


def test_without_a_description_the_readings_give_names_and_types(fleet, http):
    values = {"a-b": 1, "a_b": True, "9": {"k": [1]}, "Time": "\x01", "": "x", "n" * 300: 2}
    Sender(fleet).read(values={"a-b": "no number"}).read(values=values).send(AWKWARD * 99)

    first, last = records_of(read(http)[1]["TimeSeries"])

    assert list(last.values())[5:] == [1.0, True, '{"k":[1]}', "\ufffd", "x", 2.0]
    assert first["a_b"] is None
    assert all(name.isidentifier() for name in last)


def test_shells_are_paged_and_found_by_their_ids(fleet, http):
    Sender(fleet).read().read(station="2").send()

    def get(path, **parameters):
        return json.loads(http.get(path, params=parameters).text, cls=StrictAASFromJsonDecoder)

    first = get("/api/aas/shells", limit=1)
    second = get("/api/aas/shells", limit=1, cursor=first["paging_metadata"]["cursor"])
    assert (first["result"][0].id_short, second["paging_metadata"]) == ("press_3_2", {})
    shell = get(f"/api/aas/shells/{to_base64(second['result'][0].id)}")
    assert shell.id == SHELL
    for reference in shell.submodel:
        identifier = reference.get_identifier()
        assert get(f"/api/aas/submodels/{to_base64(identifier)}").id == identifier
    assert http.get(f"/api/aas/submodels/{to_base64(SHELL)}").status_code == 404
