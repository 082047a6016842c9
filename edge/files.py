"""Reads that a huge file cannot stall, and writes that a power cut cannot leave half done."""

import os
from pathlib import Path

from edge.errors import InputError


def read_within(path: Path, max_bytes: int) -> bytes:
    """All of a file that a user named. Raises InputError if it is unreadable or too large."""
    try:
        with path.open("rb") as file:
            content = file.read(max_bytes + 1)
    except OSError as error:
        denied = isinstance(error, PermissionError)
        cure = "run this with sudo, or as the file's owner" if denied else "check the path"
        raise InputError(f"{path}: {error.strerror}; {cure}") from None
    if len(content) > max_bytes:
        raise InputError(f"{path}: over the limit of {max_bytes:,} bytes; is it the right file?")
    return content


def write_atomically(path: Path, content: bytes, *, mode: int = 0o666) -> None:
    """Replace `path`, so that it always holds all of the old content or all of the new."""
    draft = path.with_name(f".{path.name}.{os.urandom(4).hex()}.part")
    try:
        with open(draft, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
    sync_folder(path.parent)


def sync_folder(path: Path) -> None:
    folder = os.open(path, os.O_DIRECTORY)
    try:
        os.fsync(folder)
    finally:
        os.close(folder)
