"""Records as CSV, from a process of low priority: a year of them would hold up the stations."""

import asyncio
import json
import os
import sys
from collections.abc import AsyncIterator, Mapping
from pathlib import Path

from edge.errors import PerchError
from edge.store.export import records_csv

_PIECE_BYTES = 256_000


async def exported(
    data_dir: Path, titles: Mapping[str, str | None], station: str | None, from_seq: int
) -> AsyncIterator[bytes]:
    """Raises PerchError, so that a file that was cut short is no finished download."""
    wanted = json.dumps([str(data_dir.absolute()), titles, station, from_seq])
    process = await asyncio.create_subprocess_exec(
        sys.executable, "-m", __name__, wanted, stdout=asyncio.subprocess.PIPE, cwd="/"
    )
    assert process.stdout is not None
    try:
        while piece := await process.stdout.read(_PIECE_BYTES):
            yield piece
        if await process.wait():
            raise PerchError("the export failed; see the log")
    finally:
        if process.returncode is None:
            process.kill()


def _write(data_dir: str, titles: dict[str, str | None], station: str | None, seq: int) -> None:
    os.nice(19)
    sys.stdout.buffer.writelines(records_csv(Path(data_dir), titles, station, from_seq=seq))


if __name__ == "__main__":
    _write(*json.loads(sys.argv[1]))
