"""A deadline for calls that cannot be interrupted, such as those into native code."""

import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future, wait
from contextlib import contextmanager
from queue import SimpleQueue
from threading import Thread, current_thread
from typing import Any, TypeVar

from edge.errors import PerchError

Result = TypeVar("Result")

# Of the whole process: a stuck thread outlives the camera or station that started it.
_deadlines: dict[Thread, float] = {}


class StalledError(PerchError):
    """A call passed its deadline, and may never return."""


@contextmanager
def watched(timeout_s: float) -> Iterator[None]:
    """Let `stuck_threads` know when this thread should be out of the block."""
    _deadlines[current_thread()] = time.monotonic() + timeout_s
    try:
        yield
    finally:
        del _deadlines[current_thread()]


def stuck_threads(overdue_s: float) -> list[str]:
    """The names of the threads that are in a call this long after its deadline."""
    latest = time.monotonic() - overdue_s
    return [thread.name for thread, deadline in _deadlines.copy().items() if deadline < latest]


class Worker:
    """Runs one caller's calls on a thread of its own. A stuck call costs only that thread."""

    def __init__(self, name: str) -> None:
        self._calls: SimpleQueue[tuple[Callable[[], Any], float, Future[Any]] | None]
        self._calls = SimpleQueue()
        self._overdue: Future[Any] | None = None
        self._is_closed = False
        # An executor's threads are joined at exit, which a stuck one would prevent.
        self._thread = Thread(target=self._serve, name=name, daemon=True)

    def call(self, function: Callable[[], Result], timeout_s: float) -> Result:
        """Raises StalledError at the deadline, and at once while that call has not returned."""
        return self.begin(function, timeout_s)()

    def begin(self, function: Callable[[], Result], timeout_s: float) -> Callable[[], Result]:
        """Start a `call`, and give the function that waits for it."""
        if self._is_closed:
            raise StalledError("it has been closed")
        if self._overdue is not None and not self._overdue.done():
            raise StalledError("an earlier call has still not returned")
        if self._thread.ident is None:
            self._thread.start()
        future: Future[Result] = Future()
        deadline = time.monotonic() + timeout_s
        self._calls.put((function, timeout_s, future))

        def finish() -> Result:
            self._overdue = None if wait([future], deadline - time.monotonic()).done else future
            if self._overdue is not None:
                raise StalledError(f"no answer within {timeout_s:g} s")
            return future.result()

        return finish

    def close(self) -> None:
        self._is_closed = True
        self._calls.put(None)

    def _serve(self) -> None:
        for function, timeout_s, future in iter(self._calls.get, None):
            try:
                with watched(timeout_s):
                    future.set_result(function())
            except Exception as error:
                future.set_exception(error)
            # They hold frames, which would stay in memory until the next call.
            del function, future
