"""The fleet service as the real command. Apart from tests.rigs.fleet, which is slow to import."""

import os
import subprocess
from contextlib import contextmanager

from tests.conftest import PERCH
from tests.rigs.broker import free_port, is_listening, wait_until

TOKEN = "a-token-for-the-tests"


def sqlite_url(folder):
    return f"sqlite:///{folder / 'fleet.db'}"


@contextmanager
def fleet_process(folder, *flags):
    """`perch fleet serve`, once it listens. The process has `url`, and TOKEN opens its API."""
    port, log = free_port(), folder / "fleet.log"
    command = [PERCH, "fleet", "serve", "--listen", f"127.0.0.1:{port}", *map(str, flags)]
    with log.open("a") as file:
        environment = {**os.environ, "PERCH_FLEET_TOKEN": TOKEN}
        process = subprocess.Popen(command, stderr=file, cwd=folder, env=environment)

    def listens():
        assert process.poll() is None, log.read_text()
        return is_listening(port)

    try:
        wait_until(listens, 90)
        process.url = f"http://127.0.0.1:{port}"
        yield process
    finally:
        process.kill()
        process.wait()
