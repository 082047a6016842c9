"""Whether the disk takes readings, and the clock can date them."""

import shutil
import tempfile
from datetime import datetime, timezone

from edge import clock
from edge.diagnosis.findings import Finding
from edge.formats.words import byte_size
from edge.host import Host
from edge.settings import Settings
from edge.store.damage import keeps_damaged

# No release of Perch is older.
_EARLIEST = datetime(2026, 1, 1, tzinfo=timezone.utc)


def check_disk(settings: Settings, host: Host | None) -> Finding:
    folder = settings.device.data_dir
    existing = next(path for path in (folder, *folder.parents) if path.exists())
    try:
        with tempfile.TemporaryFile(dir=existing, buffering=0) as file:
            file.write(b"perch")
    except OSError as error:
        cure = "free some room, or repair the disk; run this command as the folder's owner"
        return Finding("disk", "bad", f"{existing} cannot be written ({error.strerror})", cure)
    if host and not host.health()["durable"]:
        text = "the store cannot be written, so readings are held in memory"
        return Finding("disk", "bad", text, "see the daemon's log for the cause")
    free = shutil.disk_usage(existing).free
    if free < settings.storage.keep_free:
        text = f"only {byte_size(free)} are free, so no photos are kept"
        return Finding("disk", "bad", text, "free some room, or lower storage.keep_free")
    if keeps_damaged(folder):
        cure = f"check the disk, then delete {folder / 'damaged'}"
        return Finding("disk", "warn", "the database was damaged, and its records saved", cure)
    return Finding("disk", "ok", f"{byte_size(free)} free")


def check_clock() -> Finding:
    moment = clock.now()
    now = datetime.fromtimestamp(moment.unix_s, timezone.utc)
    text = f"{now:%Y-%m-%d %H:%M} UTC"
    if moment.synced:
        return Finding("clock", "ok", f"{text}, synced")
    cure = "run systemd-timesyncd or chrony, and give it the address of the plant's time server"
    if now < _EARLIEST:
        return Finding("clock", "bad", f"{text}, which cannot be right", cure)
    return Finding("clock", "warn", f"{text}, but no time source keeps it right", cure)
