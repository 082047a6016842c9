"""Passwords, kept only as scrypt hashes."""

import hashlib
import hmac
import secrets
import threading
import unicodedata

from edge.errors import InputError

LEAST_LENGTH = 10

# Without the characters that are easily misread on a label.
_ALPHABET = "abcdefghjkmnpqrstuvwxyz23456789"
# Each hash takes 16 MB and a core, which a flood of logins must not multiply.
_hashing = threading.Lock()


def new_password() -> str:
    return "-".join("".join(secrets.choice(_ALPHABET) for _ in range(4)) for _ in range(4))


def hash_password(password: str) -> str:
    """Raises InputError if it is too short."""
    if len(password) < LEAST_LENGTH:
        raise InputError(f"a password needs at least {LEAST_LENGTH} characters")
    salt = secrets.token_hex(16)
    return f"scrypt${salt}${_digest(password, salt)}"


def matches(password: str, hashed: str | None) -> bool:
    """Takes as long without a hash, so that the time does not tell who has a login."""
    salt, _, digest = (hashed or "").strip().removeprefix("scrypt$").partition("$")
    return hmac.compare_digest(_digest(password, salt).encode(), digest.encode())


def _digest(password: str, salt: str) -> str:
    typed = unicodedata.normalize("NFKC", password).encode(errors="replace")
    with _hashing:
        return hashlib.scrypt(typed, salt=salt.encode(), n=2**14, r=8, p=1).hex()
