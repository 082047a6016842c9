"""The daemon in the test's own process."""

from contextlib import contextmanager

from edge.daemon import Daemon
from edge.settings import read_settings


@contextmanager
def daemon_of(config, cycles=None):
    daemon = Daemon(read_settings(config), cycles)
    try:
        yield daemon
    finally:
        daemon.stop()
