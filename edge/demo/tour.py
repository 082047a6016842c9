"""What the demo's tours share: time that passes while the view is kept fresh, and Ctrl-C."""

import logging
import socket
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from edge.config.address import LOOPBACK
from edge.demo.counts import Count
from edge.demo.views import View

PATIENCE_S = 30.0

_LONGEST_S = 3600
_REFRESH_S = 0.1


class Tour(ABC):
    def __init__(self, view: View, seconds: float, lingers: bool) -> None:
        """If it `lingers`, it goes on past its end for somebody who has opened its pages."""
        self._view = view
        self._lingers = lingers
        self._seconds = seconds
        self._measuring = False

    @abstractmethod
    def run(self, folder: Path) -> Count: ...

    def interrupt(self) -> None:
        """For a signal handler. Skips to the count, or gives up if there is nothing to skip."""
        if not self._measuring:
            raise KeyboardInterrupt
        self._measuring = False

    def _linger(self, site: str, was_visited: bool) -> None:
        if self._measuring and self._lingers and was_visited:
            self._view.note(f"The {site} stays open; Ctrl-C ends the demo with the count")
            self._pause(_LONGEST_S)

    def _pause(self, seconds: float, until: Callable[[], bool] = lambda: False) -> None:
        self._watch(seconds, lambda: not self._measuring or until())

    def _watch(self, seconds: float, until: Callable[[], bool]) -> None:
        deadline = time.monotonic() + seconds
        while time.monotonic() < deadline and not until():
            time.sleep(_REFRESH_S)
            self._show()

    @abstractmethod
    def _show(self) -> None: ...


def free_port() -> int:
    with socket.create_server((LOOPBACK, 0)) as probe:
        return int(probe.getsockname()[1])


@contextmanager
def logging_to(path: Path) -> Iterator[None]:
    """The daemon's log would tear the live view."""
    log = logging.getLogger("edge")
    with closing(logging.FileHandler(path)) as handler:
        log.addHandler(handler)
        log.propagate = False
        try:
            yield
        finally:
            # A station that was slow to stop may still have something to say.
            log.addHandler(logging.NullHandler())
            log.removeHandler(handler)
