"""A store that the daemon must migrate at its start."""

import sqlite3
from contextlib import closing

from edge.store.database import DATABASE, open_for_reading, scalar
from edge.store.reader import read_records
from edge.store.settings import StorageSettings
from edge.store.store import Store
from tests.rigs.records import reading
from tests.rigs.updates import DEVICE, SITE

OLD_VERSION = 2
UNDO_MIGRATIONS = f"DROP INDEX records_by_station; PRAGMA user_version = {OLD_VERSION}"


def write_old_store(data_dir, records, sent_seq=0):
    """Gives the text of each record."""
    with closing(Store(data_dir, DEVICE, SITE, StorageSettings())) as store:
        store.commit([reading()] * records)
    with closing(sqlite3.connect(data_dir / DATABASE)) as database:
        database.executescript(f"UPDATE store SET sent_seq = {sent_seq}; {UNDO_MIGRATIONS}")
    return list(read_records(data_dir))


def version_of(data_dir):
    with closing(open_for_reading(data_dir / DATABASE)) as database:
        return scalar(database, "PRAGMA user_version")
