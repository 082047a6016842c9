"""Readings and stores for tests and benchmarks."""

import json
from contextlib import closing

from edge import clock
from edge.formats.records import Reading
from edge.store.reader import read_records
from edge.store.settings import StorageSettings
from edge.store.store import Store

FILL = {"level_pct": 42.0, "level_class": "41-50", "confidence": 0.93}


def reading(station="bin", moment=None, *, values=FILL, status="ok"):
    moment = moment or clock.now()
    return Reading(station, moment, "fill", "backbone", "copper@5d1e07", status, None, values)


def open_store(folder, device="press", **settings):
    return closing(Store(folder, device, "plant", StorageSettings(**settings)))


def stored(folder):
    return [json.loads(text) for text in read_records(folder)]


def zero_page(folder, holding):
    """Damage a closed store, as a failing disk would."""
    content = bytearray((folder / "perch.db").read_bytes())
    # The first copy can be a leftover in a page that has since been split.
    start = content.rindex(holding.encode()) // 4096 * 4096
    content[start : start + 4096] = bytes(4096)
    (folder / "perch.db").write_bytes(content)


def seqs(records):
    return [record["seq"] for record in records]
