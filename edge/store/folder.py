"""Takes the data folder for one daemon, and says in a user's words why that failed."""

import errno
import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from edge.errors import PerchError


def make_folder(data_dir: Path) -> None:
    # Photos can show people.
    data_dir.mkdir(0o750, parents=True, exist_ok=True)


@contextmanager
def taken(data_dir: Path) -> Iterator[None]:
    with explaining_failure(data_dir):
        make_folder(data_dir)
        # A disk that has turned read-only is a fault to outlast; a wrong owner is one to mend.
        if not (os.access(data_dir, os.W_OK) or os.statvfs(data_dir).f_flag & os.ST_RDONLY):
            raise PermissionError(errno.EACCES, os.strerror(errno.EACCES))
        # The kernel holds this lock, so it ends with the process, and there is no file to delete.
        folder = os.open(data_dir, os.O_DIRECTORY)
    try:
        try:
            fcntl.flock(folder, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise PerchError(
                f"{data_dir}: another Perch is already running on this data folder; "
                "stop it, or give this one its own device.data_dir"
            ) from None
        yield
    finally:
        os.close(folder)


@contextmanager
def explaining_failure(data_dir: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise PerchError(
            f"{data_dir}: cannot be the data folder ({error.strerror}); "
            "set device.data_dir to a folder that this user can write"
        ) from None
