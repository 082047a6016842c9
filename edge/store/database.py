"""Opens the SQLite file, and brings an older one up to date."""

import json
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from edge.errors import PerchError
from edge.formats.records import Values

DATABASE = "perch.db"

# A database of version N has had the first N of these. Add to the end; never edit one.
MIGRATIONS = [
    """
    CREATE TABLE store (
        id TEXT NOT NULL,
        last_seq INTEGER NOT NULL DEFAULT 0,
        sent_seq INTEGER NOT NULL DEFAULT 0,
        site TEXT,
        device TEXT,
        moment TEXT
    );
    INSERT INTO store (id) VALUES (lower(hex(randomblob(4))));
    CREATE TABLE records (seq INTEGER PRIMARY KEY, station TEXT NOT NULL, json TEXT NOT NULL);
    CREATE TABLE states (station TEXT PRIMARY KEY, json TEXT NOT NULL) WITHOUT ROWID;
    CREATE TABLE latest (station TEXT PRIMARY KEY, seq INTEGER NOT NULL) WITHOUT ROWID;
    CREATE TABLE photos (
        path TEXT NOT NULL,
        bytes INTEGER NOT NULL,
        boot TEXT NOT NULL,
        taken_s REAL NOT NULL
    );
    CREATE INDEX photos_by_age ON photos (taken_s);
    """,
    "CREATE INDEX photos_by_boot ON photos (boot, taken_s)",
    "CREATE INDEX records_by_station ON records (station)",
]


def open_for_reading(path: Path) -> sqlite3.Connection:
    try:
        return _reader(path, "mode=ro")
    except sqlite3.OperationalError as error:
        if "locked" in str(error):
            raise
    # SQLite makes a log and its index even to read, which a full or read-only disk refuses.
    log = path.with_name(f"{path.name}-wal")
    has_log = log.exists() and log.stat().st_size
    return _reader(path, "mode=ro&readonly_shm=1" if has_log else "mode=ro&immutable=1")


def _reader(path: Path, mode: str) -> sqlite3.Connection:
    # A web server takes each piece of a download on whichever thread is free.
    uri = f"{path.absolute().as_uri()}?{mode}"
    database = sqlite3.connect(uri, uri=True, check_same_thread=False)
    try:
        scalar(database, "PRAGMA user_version")
    except sqlite3.Error:
        database.close()
        raise
    return database


def open_for_writing(path: Path) -> sqlite3.Connection:
    """Create or migrate the database. One from a newer release is refused, and left as it is."""
    version = 0
    if path.exists():
        with closing(open_for_reading(path)) as reader:
            version = known_version(reader, path)
    return _up_to_date(path, version)


def open_in_memory() -> sqlite3.Connection:
    return _up_to_date(":memory:", 0)


def as_json(state: Values) -> str:
    return json.dumps(dict(state), default=lambda array: array.tolist())


def _up_to_date(path: Path | str, version: int) -> sqlite3.Connection:
    database = sqlite3.connect(path, isolation_level=None, check_same_thread=False)
    try:
        if version == 0:
            database.execute("PRAGMA auto_vacuum = INCREMENTAL")
            # A reader could not roll back a journal left by a kill, and nothing is stored yet.
            database.execute("PRAGMA journal_mode = MEMORY")
        database.executescript(
            """
            PRAGMA journal_mode = WAL;
            PRAGMA synchronous = FULL;
            PRAGMA secure_delete = FAST;
            PRAGMA wal_autocheckpoint = 256;
            PRAGMA journal_size_limit = 2000000;
            """
        )
        for number, script in enumerate(MIGRATIONS[version:], start=version + 1):
            database.executescript(f"BEGIN; {script}; PRAGMA user_version = {number}; COMMIT")
    except sqlite3.Error:
        database.close()
        raise
    return database


def known_version(database: sqlite3.Connection, path: Path) -> int:
    version: int = scalar(database, "PRAGMA user_version")
    if version > len(MIGRATIONS):
        raise PerchError(
            f"{path}: a newer Perch wrote this database (version {version}, and this one reads "
            f"up to {len(MIGRATIONS)}); upgrade Perch"
        )
    return version


@contextmanager
def transaction(database: sqlite3.Connection) -> Iterator[None]:
    database.execute("BEGIN IMMEDIATE")
    try:
        yield
        database.execute("COMMIT")
    finally:
        # On a full disk SQLite may have rolled back by itself.
        if database.in_transaction:
            database.execute("ROLLBACK")


def scalar(database: sqlite3.Connection, query: str) -> int:
    return database.execute(query).fetchone()[0]
