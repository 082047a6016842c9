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

    def rows() -> Iterator[Values]:
        for row in history.walk(engine, wanted, last_id):
            record = orjson.loads(row.body)
            if row.clock == "corrected":
                record |= {"time": iso(row.time), "clock": row.clock}
            yield record_row(record, titles.get((row.site, row.device, row.station)))

    return csv_pieces(rows)
