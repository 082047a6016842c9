"""A deadline for calls that cannot be interrupted, such as those into native code."""

from collections.abc import Callable
from concurrent.futures import Future, wait
from queue import SimpleQueue
from threading import Thread
from typing import Any, TypeVar

from edge.errors import PerchError

Result = TypeVar("Result")


class StalledError(PerchError):
    """A call passed its deadline, and may never return."""


class Worker:
    """Runs one caller's calls on a thread of its own. A stuck call costs only that thread."""

    def __init__(self, name: str) -> None:
        self._calls: SimpleQueue[tuple[Callable[[], Any], Future[Any]] | None] = SimpleQueue()
        self._overdue: Future[Any] | None = None
        # An executor's threads are joined at exit, which a stuck one would prevent.
        self._thread = Thread(target=self._serve, name=name, daemon=True)

    def call(self, function: Callable[[], Result], timeout_s: float) -> Result:
        """Raises StalledError at the deadline, and at once while that call has not returned."""
        if self._overdue is not None and not self._overdue.done():
            raise StalledError("an earlier call has still not returned")
        if self._thread.ident is None:
            self._thread.start()
        future: Future[Result] = Future()
        self._calls.put((function, future))
        self._overdue = None if wait([future], timeout_s).done else future
        if self._overdue is not None:
            raise StalledError(f"no answer within {timeout_s:g} s")
        return future.result()

    def close(self) -> None:
        self._calls.put(None)

    def _serve(self) -> None:
        for function, future in iter(self._calls.get, None):
            try:
                future.set_result(function())
            except Exception as error:
                future.set_exception(error)
            # They hold frames, which would stay in memory until the next call.
            del function, future
