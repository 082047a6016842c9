"""Root writes a unit's files as the service's user, who must be able to read and replace them."""

import os
import pwd
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from edge.config.device import DeviceSettings
from edge.errors import PerchError

_USER = "perch"
_STANDARD_DATA_DIR: Path = DeviceSettings.model_fields["data_dir"].default


@contextmanager
def as_owner(config: Path, data_dir: Path) -> Iterator[None]:
    """Raises PerchError if a file cannot be written."""
    try:
        with _switched(config, data_dir):
            yield
    except OSError as error:
        raise PerchError(
            f"{error.filename or data_dir}: {error.strerror}; "
            "run this with sudo, or choose a data folder that the service's user can write"
        ) from None


@contextmanager
def _switched(config: Path, data_dir: Path) -> Iterator[None]:
    """Not a chown afterwards: a link in the service's folders could lead root anywhere."""
    if os.geteuid() != 0 or (owner := _owner(config, data_dir)) is None:
        yield
        return
    if data_dir == _STANDARD_DATA_DIR and not data_dir.exists():
        data_dir.mkdir(0o750)
        os.chown(data_dir, *owner)
    group = os.getegid()
    os.setegid(owner[1])
    os.seteuid(owner[0])
    try:
        yield
    finally:
        os.seteuid(0)
        os.setegid(group)


def _owner(config: Path, data_dir: Path) -> tuple[int, int] | None:
    if data_dir == _STANDARD_DATA_DIR:
        with suppress(KeyError):
            user = pwd.getpwnam(_USER)
            return user.pw_uid, user.pw_gid
    for path in (data_dir, config.parent):
        if path.exists() and (status := path.stat()).st_uid != 0:
            return status.st_uid, status.st_gid
    return None
