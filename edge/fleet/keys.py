"""The fleet's signing key, in a folder of its own, and the root key, which is kept offline."""

from pathlib import Path
from typing import Literal

from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from edge.errors import InputError
from edge.files import read_within, write_atomically
from edge.formats.signatures import (
    Grant,
    Hex32,
    Message,
    RefusedError,
    Sealed,
    Signer,
    parse,
    public_key,
    seal,
)

_SIGNING = "signing.json"
_MAX_BYTES = 10_000


class _Signing(Message):
    """One file, so that a key and its grant change together."""

    format: Literal[1]
    root_key: Hex32
    private_key: Hex32
    grant: Sealed


def make_keys(folder: Path, root_file: Path) -> str:
    """Make both keys, and give the root's public one, for `fleet.root_key`. Raises InputError.

    Only `rotate_keys` ever reads `root_file` again.
    """
    for path in (root_file, folder / _SIGNING):
        if path.exists():
            raise InputError(f"{path}: exists, and devices may trust it; choose another place")
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    root = Ed25519PrivateKey.generate()
    pem = root.private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
    write_atomically(root_file, pem, mode=0o600)
    _grant_new_key(folder, root, epoch=1)
    return public_key(root)


def root_key(folder: Path) -> str:
    """The root's public key. Raises InputError."""
    return _read_signing(folder).root_key


def load_signer(folder: Path) -> Signer:
    """Load it for each use, so that a rotation needs no restart. Raises InputError."""
    signing = _read_signing(folder)
    key = Ed25519PrivateKey.from_private_bytes(bytes.fromhex(signing.private_key))
    return Signer(key, signing.grant)


def rotate_keys(folder: Path, root_file: Path) -> int:
    """Replace the signing key, and give the new one's epoch. Raises InputError."""
    try:
        root = serialization.load_pem_private_key(read_within(root_file, _MAX_BYTES), None)
    except (ValueError, TypeError, UnsupportedAlgorithm):
        root = None
    if not isinstance(root, Ed25519PrivateKey) or public_key(root) != root_key(folder):
        raise InputError(
            f"{root_file}: is not this fleet's root key; name the one from `perch fleet init`"
        )
    epoch = load_signer(folder).epoch + 1
    _grant_new_key(folder, root, epoch)
    return epoch


def _grant_new_key(folder: Path, root: Ed25519PrivateKey, epoch: int) -> None:
    key = Ed25519PrivateKey.generate()
    signing = _Signing(
        format=1,
        root_key=public_key(root),
        private_key=key.private_bytes_raw().hex(),
        grant=seal(Grant(epoch=epoch, key=public_key(key)), root),
    )
    write_atomically(folder / _SIGNING, signing.model_dump_json(indent=1).encode(), mode=0o600)


def _read_signing(folder: Path) -> _Signing:
    path = folder / _SIGNING
    try:
        return parse(_Signing, read_within(path, _MAX_BYTES))
    except RefusedError:
        raise InputError(f"{path}: is damaged; restore it from a backup") from None
