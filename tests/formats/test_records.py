import json
from pathlib import Path

import jsonschema
import numpy as np
import pytest

from edge import clock
from edge.formats.records import Event, Origin, numbered, to_json
from edge.formats.schema import json_schema
from tests.rigs.records import open_store, reading, stored

ORIGIN = Origin("press", "plant", "7f3c9a1e", "c41d")
PUBLISHED = json.loads((Path(__file__).parents[2] / "docs" / "record.schema.json").read_text())


def test_the_published_schema_is_current():
    assert json_schema() == PUBLISHED, "python -m edge.formats.schema > docs/record.schema.json"


def test_stored_records_meet_the_schema_and_it_names_all_their_fields(tmp_path):
    with open_store(tmp_path) as store:
        store.commit([reading(), Event("bin", clock.now(), "alarm", {"on": True})], photo=b"jpeg")
        store.commit([reading(status="invalid"), reading(values={"big": "x" * 70_000})])
    records = stored(tmp_path)
    assert len(records) == 4
    for record in records:
        jsonschema.validate(record, PUBLISHED)
        described = PUBLISHED["$defs"][f"{record['kind'].title()}Record"]["properties"]
        assert record.keys() <= described.keys()
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate({**records[0], "status": "fine"}, PUBLISHED)


def test_time_is_utc_to_the_millisecond():
    record = numbered(reading(moment=clock.Moment(1798873200.25, True, "b", 5)), ORIGIN, 1, None)
    assert (record["time"], record["clock"]) == ("2027-01-02T07:00:00.250Z", "synced")


def test_numpy_values_become_strict_json():
    values = {"a": np.float32("nan"), "b": np.array([1, np.inf]), "c": {8: np.int64(3)}}
    record = json.loads(to_json(numbered(reading(values=values), ORIGIN, 1, None)))
    assert record["values"] == {"a": None, "b": [1, None], "c": {"8": 3}}


def test_an_invalid_reading_has_no_values():
    assert numbered(reading(status="invalid"), ORIGIN, 1, None)["values"] == {}


def test_an_oversized_record_keeps_its_small_values_and_names_the_rest():
    record = numbered(reading(values={"label": "dent", "boxes": "é" * 40_000}), ORIGIN, 1, None)
    assert (record["values"], record["omitted"]) == ({"label": "dent"}, ["boxes"])
