"""Copies of a network, so that the workers of `on_all_cores` need not wait for each other."""

import threading
import weakref
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager

from edge.inference import parallel
from edge.inference.network import Network, load_network, own_network


class Copies:
    """Made as they are needed, and never more than there are workers."""

    def __init__(self, graph: bytes, first: Network) -> None:
        self.first = first
        self._graph = graph
        self._idle = deque([first])
        self._turns = threading.Semaphore(parallel.WORKERS)

    @contextmanager
    def borrow(self) -> Iterator[Network]:
        """Threads that are no workers take turns on the first, which saves memory."""
        if not parallel.is_worker():
            yield self.first
            return
        with self._turns:
            try:
                network = self._idle.pop()
            except IndexError:
                network = own_network(self._graph)
            try:
                yield network
            finally:
                self._idle.append(network)


_shared: weakref.WeakValueDictionary[Network, Copies] = weakref.WeakValueDictionary()
_sharing = threading.Lock()


def load_copies(graph: bytes) -> Copies:
    """Shared by all stations with this graph, and freed with the last. Raises InputError."""
    first = load_network(graph)
    with _sharing:
        return _shared.setdefault(first, Copies(graph, first))
