"""What the demo's tours share: time that passes while the view is kept fresh, and Ctrl-C."""

import logging
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from edge.demo.views import Result, View

PATIENCE_S = 30.0
LONGEST_S = 3600

_REFRESH_S = 0.1


class Guide:
    def __init__(self, view: View, seconds: float) -> None:
        self._view = view
        self._seconds = seconds
        self._measuring = False

    def run(self, folder: Path) -> Result:
        raise NotImplementedError

    def interrupt(self) -> None:
        """For a signal handler. Skips to the count, or gives up if there is nothing to skip."""
        if not self._measuring:
            raise KeyboardInterrupt
        self._measuring = False

    def _pause(self, seconds: float, until: Callable[[], bool] = lambda: False) -> None:
        self._watch(seconds, lambda: not self._measuring or until())

    def _watch(self, seconds: float, until: Callable[[], bool]) -> None:
        deadline = time.monotonic() + seconds
        while time.monotonic() < deadline and not until():
            time.sleep(_REFRESH_S)
            self._show()

    def _show(self) -> None:
        raise NotImplementedError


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
