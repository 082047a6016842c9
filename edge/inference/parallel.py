"""Work on many photos or tiles, in order, on all cores."""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import chain, islice
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

# Each worker holds a decoded photo, which can take hundreds of megabytes.
WORKERS = min(4, len(os.sched_getaffinity(0)))
_NAME = "on all cores"


def is_worker() -> bool:
    """Whether this thread does the work of `on_all_cores`."""
    return threading.current_thread().name.startswith(_NAME)


def on_all_cores(work: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """Like `map`. It takes items only just ahead of need, so a progress bar on them is true.

    A worker does its own work alone, as the other cores are taken. A lone item gets no worker,
    so that its work can use all cores.
    """
    rest = iter(items)
    first = list(islice(rest, 2))
    if is_worker() or len(first) < 2:
        yield from map(work, chain(first, rest))
        return
    with ThreadPoolExecutor(WORKERS, _NAME) as pool:
        running: deque[Future[Result]] = deque()
        for item in chain(first, rest):
            running.append(pool.submit(work, item))
            if len(running) > WORKERS:
                yield running.popleft().result()
        for future in running:
            yield future.result()
