"""Gives each point a Modbus address for good. An address is never moved, nor used again."""

import fcntl
import logging
import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Literal

from pydantic import BaseModel, Field, ValidationError

from edge.errors import InputError
from edge.files import write_atomically
from edge.plant.points import Point, describe
from edge.station.settings import StationSettings
from edge.store.folder import explaining_failure, make_folder

# A station takes whole blocks, so that its later values lie beside its first.
BLOCK = 200
WIDTH = 2

_FILE = "registers.json"

log = logging.getLogger(__name__)


class _Ledger(BaseModel):
    version: Literal[1] = 1
    # By station, then by `kind:name`.
    addresses: dict[str, dict[str, Annotated[int, Field(ge=0, lt=2**16, multiple_of=WIDTH)]]]

    @property
    def length(self) -> int:
        highest = max((at for own in self.addresses.values() for at in own.values()), default=-1)
        return (highest // BLOCK + 1) * BLOCK

    def place(self, points: Sequence[Point]) -> dict[int, Point]:
        """Those that have an address, by address and in order."""
        placed = {self.addresses.get(p.station, {}).get(_key(p)): p for p in points}
        return {at: placed[at] for at in sorted(at for at in placed if at is not None)}


def register_map(
    data_dir: Path, stations: Mapping[str, StationSettings], entries: Mapping[str, Sequence[str]]
) -> dict[int, Point]:
    """Points by address, in order. New ones are first written down. Raises PerchError."""
    points = _points(stations, entries)
    with explaining_failure(data_dir):
        return _ledger_with(points, data_dir).place(points)


def served_registers(
    data_dir: Path, stations: Mapping[str, StationSettings], entries: Mapping[str, Sequence[str]]
) -> tuple[dict[int, Point], int]:
    """As `register_map`, with the number of registers that were ever given out.

    Where the disk takes no write, new points are left out: their addresses could still move.
    """
    points = _points(stations, entries)
    try:
        ledger = _ledger_with(points, data_dir)
    except OSError as error:
        with explaining_failure(data_dir):
            ledger = _read(data_dir / _FILE)
        log.error(
            "%s cannot be written (%s), so new Modbus points are not served until the next start",
            *(data_dir / _FILE, error.strerror),
        )
    return ledger.place(points), ledger.length


def _points(
    stations: Mapping[str, StationSettings], entries: Mapping[str, Sequence[str]]
) -> list[Point]:
    return [part for point in describe(stations) for part in _parts(point, entries)]


def _parts(point: Point, entries: Mapping[str, Sequence[str]]) -> list[Point]:
    if point.spec.type != "object":
        return [point]
    named = (entry.partition(".") for entry in entries.get(point.station, ()))
    return [replace(point, entry=key) for table, _, key in named if table == point.name]


def _key(point: Point) -> str:
    return f"{point.kind}:{point.name}"


def _read(path: Path) -> _Ledger:
    try:
        return _Ledger.model_validate_json(path.read_bytes())
    except FileNotFoundError:
        return _Ledger(addresses={})
    except ValidationError:
        raise InputError(
            f"{path}: damaged, or from a newer Perch; restore it, or delete it and then check "
            "every address in the PLC against 'perch registers'"
        ) from None


def _ledger_with(points: Sequence[Point], data_dir: Path) -> _Ledger:
    ledger = _read(data_dir / _FILE)
    if all(_key(point) in ledger.addresses.get(point.station, ()) for point in points):
        return ledger
    make_folder(data_dir)
    # The daemon and `perch registers` may both be at it.
    lock = os.open(data_dir / "registers.lock", os.O_RDONLY | os.O_CREAT, 0o644)
    try:
        fcntl.flock(lock, fcntl.LOCK_EX)
        ledger = _read(data_dir / _FILE)
        for point in points:
            own = ledger.addresses.setdefault(point.station, {})
            if _key(point) not in own:
                own[_key(point)] = _free_address(ledger, point.station, data_dir)
        write_atomically(data_dir / _FILE, ledger.model_dump_json(indent=1).encode())
        return ledger
    finally:
        os.close(lock)


def _free_address(ledger: _Ledger, station: str, data_dir: Path) -> int:
    after_own = max(ledger.addresses[station].values(), default=-WIDTH) + WIDTH
    if after_own % BLOCK:
        return after_own
    if ledger.length + BLOCK > 2**16:
        raise InputError(
            f"{data_dir / _FILE}: no Modbus address is left for '{station}'; "
            "delete that file, then check every address in the PLC against 'perch registers'"
        )
    return ledger.length
