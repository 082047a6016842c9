"""How much room the fleet has left. Records are never deleted unasked, so somebody must know."""

import shutil
from pathlib import Path

from edge.fleet.context import Fleet
from edge.fleet.database import is_sqlite
from edge.formats.words import byte_size

_LEAST_BYTES = 2_000_000_000


def room_bytes(fleet: Fleet) -> int | None:
    """For more records. None with PostgreSQL, whose disk the service cannot see."""
    if not is_sqlite(fleet.engine):
        return None
    with fleet.engine.connect() as connection:
        # Pruning frees pages inside the file, and none of the disk.
        query = "SELECT freelist_count * page_size FROM pragma_freelist_count, pragma_page_size"
        reusable: int = connection.exec_driver_sql(query).scalar_one()
    return shutil.disk_usage(Path(str(fleet.engine.url.database)).parent).free + reusable


def shortage(fleet: Fleet) -> str | None:
    room = room_bytes(fleet)
    if room is None or room >= _LEAST_BYTES:
        return None
    return f"{byte_size(room)} is left; run 'perch fleet prune', or enlarge it"
