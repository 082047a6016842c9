"""The tokens that let an order be obeyed once, and only while it is fresh."""

import secrets
import time
from threading import Lock

from edge.formats.orders import CHALLENGE_S
from edge.formats.signatures import RefusedError

_MOST_OPEN = 1000


class Challenges:
    def __init__(self) -> None:
        self._lock = Lock()
        self._deadlines: dict[str, float] = {}

    def issue(self) -> str:
        token = secrets.token_hex(16)
        with self._lock:
            self._deadlines[token] = time.monotonic() + CHALLENGE_S
            if len(self._deadlines) > _MOST_OPEN:
                del self._deadlines[next(iter(self._deadlines))]
        return token

    def spend(self, token: str) -> None:
        """Raises RefusedError."""
        with self._lock:
            deadline = self._deadlines.pop(token, None)
        if deadline is None or time.monotonic() > deadline:
            raise RefusedError("replayed", "the order was used before, or is stale; give it again")
