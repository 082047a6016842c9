"""Saves the records of a database that SQLite cannot open, and keeps the damaged file."""

import json
import logging
import mmap
import re
import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import ExitStack, closing, suppress
from pathlib import Path

from edge import clock
from edge.formats.records import DEVICE_STATION, Event
from edge.store.damage import keep_damaged
from edge.store.database import DATABASE, open_for_reading, open_in_memory
from edge.store.former import former_path, new_former

# A record lies in its page as plain ASCII, unless it is over about 4 KB.
_RECORD = re.compile(
    rb'\{"schema":\d+,"device":"[\w-]+","site":"[\w-]+","store":"([0-9a-f]{8})","seq":(\d{1,15}),'
    rb'[ -~]+?,"photo":(?:null|"[\w/.-]+")\}'
)

log = logging.getLogger(__name__)


def salvage(data_dir: Path, cause: Exception) -> Event:
    """Leaves no database, so that a new one can be made. Raises OSError or sqlite3.Error.

    The numbering may be lost with the file, so its records become a former store.
    """
    files = [data_dir / f"{DATABASE}{ending}" for ending in ("", "-wal")]
    files = [file for file in files if file.exists() and file.stat().st_size]
    if shutil.disk_usage(data_dir).free < 1.2 * sum(file.stat().st_size for file in files):
        raise sqlite3.OperationalError(f"{cause}, and there is no room to save its records")
    saved = _save(data_dir, files)
    kept = keep_damaged(data_dir, Path.rename)
    log.error("The database is damaged (%s): %d records saved, file kept in %s", cause, saved, kept)
    values = {"kept": str(kept.relative_to(data_dir)), "saved": saved, "cause": str(cause)}
    return Event(DEVICE_STATION, clock.now(), "database_damaged", values)


def _save(data_dir: Path, files: list[Path]) -> int:
    copies: dict[str, sqlite3.Connection] = {}
    saved = 0
    with ExitStack() as opened:
        for store, row in (found for file in files for found in _records_in(file)):
            if store not in copies:
                path = former_path(data_dir, store)
                # A restored backup can be damaged in its turn, and hold fewer records.
                with closing(open_for_reading(path) if path.exists() else open_in_memory()) as old:
                    copies[store] = opened.enter_context(new_former(path, old))
            copies[store].execute("REPLACE INTO records VALUES (?, ?, ?)", row)
        for store, copy in copies.items():
            last_seq, count = copy.execute("SELECT max(seq), count(*) FROM records").fetchone()
            copy.execute("UPDATE store SET id = ?, last_seq = ?", (store, last_seq))
            saved += count
    return saved


def _records_in(file: Path) -> Iterator[tuple[str, tuple[int, str, str]]]:
    with file.open("rb") as opened, mmap.mmap(opened.fileno(), 0, prot=mmap.PROT_READ) as content:
        for text, store, seq in (match.group(0, 1, 2) for match in _RECORD.finditer(content)):
            with suppress(ValueError, KeyError):
                yield store.decode(), (int(seq), json.loads(text)["station"], text.decode())
