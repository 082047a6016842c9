"""A store's records as a table."""

from collections.abc import Iterator, Mapping
from pathlib import Path

import orjson

from edge.formats.records import Values
from edge.formats.spreadsheet import csv_pieces, record_row
from edge.store.reader import read_records, read_span


def records_csv(
    data_dir: Path, titles: Mapping[str, str | None], station: str | None = None, from_seq: int = 1
) -> Iterator[bytes]:
    """Of every station, or of one. `titles` are the stations' own."""
    # Both passes must see the same records, whatever is committed meanwhile.
    to_seq = read_span(data_dir).last_seq

    def rows() -> Iterator[Values]:
        texts = read_records(data_dir, station=station, from_seq=from_seq, to_seq=to_seq)
        for record in map(orjson.loads, texts):
            yield record_row(record, titles.get(record["station"]))

    return csv_pieces(rows)
