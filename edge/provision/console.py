"""The console's password and certificate."""

from pathlib import Path

from edge.config.console import CERTIFICATE, KEY, PASSWORD
from edge.files import write_atomically
from edge.formats import certificates
from edge.store.folder import make_folder
from edge.web.passwords import hash_password, new_password


class ConsoleFiles:
    def __init__(self, data_dir: Path) -> None:
        self._data_dir = data_dir

    @property
    def has_password(self) -> bool:
        return (self._data_dir / PASSWORD).exists()

    def set_password(self, typed: str | None) -> str | None:
        """Gives the password if it was generated. Raises InputError if `typed` is too short."""
        password = new_password() if typed is None else typed
        write_atomically(self._made(PASSWORD), hash_password(password).encode(), mode=0o600)
        return password if typed is None else None

    def fingerprint(self, device: str) -> str:
        """Of the console's certificate, which is made if there is none."""
        files = self._made(CERTIFICATE), self._made(KEY)
        return certificates.fingerprint(
            certificates.own_server_certificate(*files, f"Perch {device}")
        )

    def _made(self, name: str) -> Path:
        make_folder(self._data_dir)
        path = self._data_dir / name
        path.parent.mkdir(0o700, exist_ok=True)
        return path
