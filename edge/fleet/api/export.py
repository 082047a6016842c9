"""Records as CSV."""

from collections.abc import Iterator

import orjson
from sqlalchemy import Engine, select

from edge.fleet.api import history
from edge.fleet.api.notes import station_notes
from edge.fleet.api.parameters import OfRecords
from edge.fleet.api.times import iso
from edge.formats.records import Values
from edge.formats.spreadsheet import csv_pieces, record_row


def records_csv(engine: Engine, wanted: OfRecords) -> Iterator[bytes]:
    """What arrives meanwhile is left out, as it might need a column that the header lacks."""
    with engine.connect() as connection:
        last_id = history.newest_id(connection)
        named = connection.execute(select(*station_notes.c["site", "device", "station", "title"]))
        titles = {(site, device, station): title for site, device, station, title in named}

    def first_of_each_shape() -> Iterator[Values]:
        shapes = set()
        for *_, body in history.walk(engine, wanted, last_id):
            record = orjson.loads(body)
            shape = _shape(record.get("values") or {}), *record.get("context", ())
            if shape not in shapes:
                shapes.add(shape)
                yield record_row(record)

    def rows() -> Iterator[Values]:
        for _, site, device, station, time, clock, body in history.walk(engine, wanted, last_id):
            record = orjson.loads(body)
            if clock == "corrected":
                record |= {"time": iso(time), "clock": clock}
            yield record_row(record, titles.get((site, device, station)))

    # The first pass only finds the columns.
    return csv_pieces(iter([first_of_each_shape(), rows()]).__next__)


def _shape(values: Values) -> tuple[object, ...]:
    return tuple([(k, _shape(v)) if type(v) is dict else k for k, v in values.items()])
