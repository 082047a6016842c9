"""Who is logged in, and who has to wait before the next guess."""

import hmac
import secrets
import threading
import time
from collections.abc import Callable
from typing import NamedTuple, TypeVar

from edge.web.passwords import matches

SESSION_S = 12 * 3600
# The user of whoever gives the bearer token.
TOKEN_USER = "token"

_FREE_GUESSES = 5
_LONGEST_WAIT_S = 300
# After so long with no guess, an address has its free ones again.
_FORGIVEN_S = 3600
_MOST_REMEMBERED = 10_000

Entry = TypeVar("Entry")


class _Session(NamedTuple):
    user: str
    hashed: str | None
    ends_at: float


class _Guesses(NamedTuple):
    made: int
    allowed_at: float
    # The hash of the name that all of them were for, if there is only one.
    target: int | None


class Logins:
    """`hash_of` gives a user's password hash. A session ends when that changes."""

    def __init__(self, hash_of: Callable[[str], str | None], token: str | None) -> None:
        self._hash_of = hash_of
        self._token = token
        self._lock = threading.Lock()
        self._sessions: dict[str, _Session] = {}
        self._guesses: dict[str, _Guesses] = {}

    def is_token(self, given: str) -> bool:
        token = (self._token or "").encode()
        return bool(token) and hmac.compare_digest(given.encode(errors="replace"), token)

    def wait_before_guess(self, client: str, user: str) -> float:
        """The seconds that are left to wait. At zero, this guess is counted."""
        with self._lock:
            now, before = time.monotonic(), self._guesses.get(client)
            if before is None or now > before.allowed_at + _FORGIVEN_S:
                before = _Guesses(0, now, hash(user))
            if now < before.allowed_at:
                return before.allowed_at - now
            over = before.made + 1 - _FREE_GUESSES
            wait_s = min(2 ** min(over, 10), _LONGEST_WAIT_S) if over >= 0 else 0
            target = before.target if before.target == hash(user) else None
            _remember(self._guesses, client, _Guesses(before.made + 1, now + wait_s, target))
            return 0

    def log_in(self, client: str, user: str, password: str) -> str | None:
        """The key of a new session, if the password is right."""
        by_token = self.is_token(password)
        user = TOKEN_USER if by_token else user
        hashed = self._hash_of(user)
        if not (by_token or matches(password, hashed)):
            return None
        key = secrets.token_urlsafe(32)
        with self._lock:
            guesses = self._guesses.pop(client, None)
            # One's own password must not buy more guesses at another's.
            if guesses and guesses.target is None:
                self._guesses[client] = guesses._replace(made=guesses.made - 1)
            _remember(self._sessions, key, _Session(user, hashed, time.monotonic() + SESSION_S))
        return key

    def user_of(self, key: str) -> str | None:
        session = self._sessions.get(key)
        if session is None or time.monotonic() > session.ends_at:
            return None
        return session.user if self._hash_of(session.user) == session.hashed else None

    def log_out(self, key: str) -> None:
        with self._lock:
            self._sessions.pop(key, None)


def _remember(entries: dict[str, Entry], key: str, entry: Entry) -> None:
    entries.pop(key, None)
    entries[key] = entry
    if len(entries) > _MOST_REMEMBERED:
        del entries[next(iter(entries))]
