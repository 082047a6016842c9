"""Compiles with numba, whose cache may save time but must never cost a reading."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numba
from numba.core.caching import FunctionCache


class _Cache(FunctionCache):
    def load_overload(self, signature: Any, context: Any) -> Any:
        # numba would first import all that it can compile. Cached code needs only its runtime.
        # These calls are private, so their failure does not show that the cache is damaged.
        with suppress(Exception):
            from numba.core.runtime.nrt import rtsys

            rtsys.initialize(context)
            return self._load_overload(signature, context)
        try:
            return super().load_overload(signature, context)
        except Exception:
            # numba does not sync its files, so a power cut can leave them empty.
            with suppress(OSError):
                self.flush()
            return None

    def save_overload(self, *entry: Any) -> None:
        with suppress(Exception):
            super().save_overload(*entry)


def compiled(function: Callable[..., Any]) -> Callable[..., Any]:
    dispatcher = numba.njit(function, nogil=True)
    # RuntimeError: neither the package's folder nor the user's cache folder can be written to.
    with suppress(RuntimeError):
        dispatcher._cache = _Cache(function)
    return dispatcher
