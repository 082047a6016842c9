import csv
import io

from edge.formats.spreadsheet import record_row
from tests.rigs.broker import wait_until
from tests.rigs.console import appliance
from tests.rigs.device import pebbles, save_photos, stored, write_config


def test_records_are_exported_with_titles_as_text(tmp_path, perch):
    save_photos(tmp_path / "frames", [pebbles()])
    keys = "task: size, method: watershed, mm_per_px: 0.5, every: 1h, title: '=1+1<b>'"
    config = write_config(tmp_path, {"belt": keys})
    with appliance(config):
        [record] = wait_until(lambda: stored(tmp_path, kind="reading"), 120)
    table = perch("records", "--config", config, "--csv", "--station", "belt").stdout
    [row] = csv.DictReader(io.StringIO(table.removeprefix("\ufeff")))
    assert row["title"] == "'=1+1<b>"
    assert (row["time"], float(row["d50_mm"])) == (record["time"], record["values"]["d50_mm"])
    assert float(row["passing_pct_16"]) == record["values"]["passing_pct"]["16"]


def test_a_description_of_the_values_adds_no_columns_to_a_table():
    event = {"kind": "event", "event": "described", "values": {"task": "fill", "values": [{}]}}
    assert record_row(event).keys() == record_row({}).keys()
