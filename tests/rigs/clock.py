"""A clock of its own for the daemon. The machine's clock is never touched."""

import os
import time

import numpy as np

from tests.rigs.preloading import preloading

_STEPPED_S, _PASSED_S, _IS_SYNCED = range(3)


class Clock:
    """It starts right, and synced. A process gets it by `environment`."""

    def __init__(self, folder):
        file = folder / "clock.state"
        self._state = np.memmap(file, np.int64, "w+", shape=3)
        self._state[_IS_SYNCED] = True
        self.environment = os.environ | preloading("clock", folder) | {"CLOCK_FILE": str(file)}

    def now(self):
        return time.clock_gettime(time.CLOCK_REALTIME) + int(self._state[:_IS_SYNCED].sum())

    def set(self, unix_s, *, synced=True):
        """A jump: the uptime stays. As with a time daemon, a clock is right before it is synced."""
        self._state[_IS_SYNCED] &= synced
        self._state[_STEPPED_S] += round(unix_s - self.now())
        self._state[_IS_SYNCED] = synced

    def let_pass(self, seconds):
        """Fast time: the uptime moves too. Timers and time limits keep to real time."""
        self._state[_PASSED_S] += seconds
