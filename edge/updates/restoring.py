"""Sets a spare up from another unit's backup.

This names files and cameras, which no update may do. So it is done only on a unit that has no
stations, every file goes to a place in the data folder that this module chooses, and no section
but `cameras` and `stations` is taken over.
"""

import io
import os
import secrets
import shutil
import zipfile
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from edge.config.section import Keys, unknown
from edge.files import write_atomically
from edge.formats.backups import INDEX, Backup, StationBackup
from edge.formats.changes import CHANGEABLE
from edge.formats.model_zip import zipped
from edge.formats.signatures import RefusedError, parse
from edge.formats.spreadsheet import csv_pieces
from edge.formats.table import is_file_heading, read_table
from edge.host import Host
from edge.station.settings import settings_for
from edge.updates.inventory import CALIBRATION_KEYS, REGISTERS, VIEW
from edge.web.teaching.shelves import LABELLED

_RESTORED = "restored"


def restore(host: Host, digest: str, read_part: Callable[[str], bytes]) -> None:
    """`digest` is of a zip of the index and of its files by hash. Raises PerchError or OSError."""
    data_dir = host.settings.device.data_dir.absolute()
    mark = data_dir / _RESTORED
    if host.settings.stations:
        # The power went between the change of the settings and the note that it was made.
        if mark.exists() and mark.read_text() == digest:
            return
        raise RefusedError(
            "forbidden", "only a unit with no stations takes a backup; remove them on the device"
        )
    with zipfile.ZipFile(io.BytesIO(read_part(digest))) as archive, ExitStack() as undo:
        backup = parse(Backup, archive.read(INDEX))
        changes = _cameras(host, backup)
        for name, kept in backup.stations.items():
            folder = data_dir / "stations" / name
            _set_aside(folder, undo)
            keys = backup.settings["stations"][name]
            changes["stations", name] = _put_station(folder, keys, kept, archive)
        if backup.registers:
            _set_aside(data_dir / REGISTERS, undo)
            _put(data_dir / REGISTERS, archive.read(backup.registers.sha256))
        tags = (backup.settings.get("fleet") or {}).get("tags")
        if tags and host.settings.fleet:
            changes["fleet", "tags"] = sorted({*map(str, tags), *host.settings.fleet.tags})
        _put(mark, digest.encode())
        undo.callback(mark.unlink)
        host.change_settings(changes)
        undo.pop_all()


def _cameras(host: Host, backup: Backup) -> dict[Keys, Any]:
    """The spare's own camera of a name stays, and gains only the exposure that it does not set."""
    changes: dict[Keys, Any] = {}
    used = {str(keys["camera"]) for keys in backup.settings["stations"].values()}
    for name in sorted(used):
        old, own = backup.settings["cameras"][name], host.settings.cameras.get(name)
        if own is None and not _is_attached(old):
            raise RefusedError(
                "forbidden",
                f"the fleet may not set up the {old['driver']} camera '{name}'; "
                "add it under 'cameras' on the spare, and try again",
            )
        if own is None:
            changes["cameras", name] = old
        elif own.driver == old["driver"]:
            unset = set(CHANGEABLE["cameras", 3]) - own.model_fields_set
            changes |= {("cameras", name, key): old[key] for key in sorted(unset & old.keys())}
    return changes


def _is_attached(camera: dict[str, Any]) -> bool:
    """Whether it names neither a folder nor a place on the network."""
    if camera["driver"] == "rig":
        return all(map(_is_attached, camera["cameras"].values()))
    if camera["driver"] == "v4l2":
        return os.path.normpath(camera["path"]).startswith(("/dev/video", "/dev/v4l/"))
    return camera["driver"] in ("basler", "simulated")


def _put_station(
    folder: Path, keys: dict[str, Any], kept: StationBackup, archive: zipfile.ZipFile
) -> dict[str, Any]:
    """Its keys, with those that name files pointing into `folder`."""
    # Another spelling of a key that names a file would slip past what follows.
    known = settings_for(keys["task"]).model_fields
    if strangers := [key for key in keys if key not in known]:
        raise RefusedError("unusable", f"{folder.name}: {unknown('key', strangers[0], known)}")
    for key in CALIBRATION_KEYS:
        if keys.get(key) and not any(k.partition(".")[0] == key for k in kept.calibration):
            raise RefusedError("unusable", f"{folder.name}: the backup lacks its '{key}' file")
    keys = {key: value for key, value in keys.items() if key not in ("model", *CALIBRATION_KEYS)}
    held = set(archive.namelist())
    if kept.model and all(part.sha256 in held for part in kept.parts):
        members = {part.name: archive.read(part.sha256) for part in kept.model.parts}
        keys["model"] = _put(folder / f"{kept.model.name}.perch", zipped(members))
    for dotted, file in kept.calibration.items():
        key, _, band = dotted.partition(".")
        path = _put(folder / "calibration" / f"{dotted}.yaml", archive.read(file.sha256))
        keys[key] = {**keys.get(key, {}), band: path} if band else path
    for inside, file in (*kept.files.items(), *kept.pictures.items()):
        if file.sha256 in held and (inside == VIEW or inside.startswith(f"{LABELLED}/")):
            _put(folder / inside, archive.read(file.sha256))
    _set_aside_labels_without_photos(folder / LABELLED / "labels.csv")
    return keys


def _set_aside_labels_without_photos(table: Path) -> None:
    """One such row would stop all training. The whole table is kept beside the rest."""
    rows = [row.cells for row in read_table(table)[1]] if table.exists() else []
    whole = [
        row
        for row in rows
        if all((table.parent / cell).exists() for key, cell in row.items() if is_file_heading(key))
    ]
    if whole != rows:
        table.rename(table.with_name("labels-of-old-unit.csv"))
        if whole:
            _put(table, b"".join(csv_pieces(lambda: whole)))


def _set_aside(path: Path, undo: ExitStack) -> None:
    """Nothing that the spare holds is lost, and a restore that fails puts it back."""
    if path.exists():
        aside = path.rename(path.with_name(f"{path.name}.before-restore-{secrets.token_hex(3)}"))
        undo.callback(aside.rename, path)
    undo.callback(lambda: shutil.rmtree(path) if path.is_dir() else path.unlink(missing_ok=True))


def _put(path: Path, content: bytes) -> str:
    path.parent.mkdir(parents=True, exist_ok=True)
    write_atomically(path, content)
    return str(path)
