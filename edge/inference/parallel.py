"""Work on many photos, in order, on all cores."""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

# Each worker holds a decoded photo, which can take hundreds of megabytes.
_WORKERS = min(4, len(os.sched_getaffinity(0)))
_NAME = "on all cores"


def is_worker() -> bool:
    """Whether this thread does the work of `on_all_cores`."""
    return threading.current_thread().name.startswith(_NAME)


def on_all_cores(work: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """Like `map`. It takes items only just ahead of need, so a progress bar on them is true."""
    with ThreadPoolExecutor(_WORKERS, _NAME) as pool:
        running: deque[Future[Result]] = deque()
        for item in items:
            running.append(pool.submit(work, item))
            if len(running) > _WORKERS:
                yield running.popleft().result()
        for future in running:
            yield future.result()
