"""A private PostgreSQL, on a loopback port."""

import os
import secrets
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

import psycopg

from tests.rigs.broker import free_port, wait_until


def _program(name):
    debian = sorted(map(str, Path("/usr/lib/postgresql").glob("*/bin")), reverse=True)
    found = shutil.which(name, path=os.pathsep.join([*debian, os.environ["PATH"]]))
    assert found, "the tests need PostgreSQL: apt-get install postgresql"
    return found


class Postgres:
    """Use it in a `with`. `options` are settings of the server, such as `fsync=off`.

    With `folder`, the databases are kept there for another time.
    """

    def __init__(self, *options, folder=None):
        self._kept = folder
        self.port = free_port()
        self._options = ["listen_addresses=127.0.0.1", "unix_socket_directories=", *options]
        # PostgreSQL refuses to run as root.
        self._user = "nobody" if os.geteuid() == 0 else None

    def __enter__(self):
        # Not under pytest's folder, which only its owner can enter.
        self._folder = Path(self._kept or tempfile.mkdtemp(prefix="perch-postgres-"))
        self._folder.mkdir(parents=True, exist_ok=True)
        if self._user:
            shutil.chown(self._folder, self._user)
        command = [_program("initdb"), "-D", "data", "-U", "perch", "-A", "trust", "-E", "UTF8"]
        command += ["--no-sync", "--no-locale"]
        if not (self._folder / "data").exists():
            where = {"cwd": self._folder, "user": self._user}
            subprocess.run(command, **where, check=True, capture_output=True)
        self.start()
        return self

    def __exit__(self, *_):
        if self._kept:
            self._process.send_signal(signal.SIGINT)
            self._process.wait()
        else:
            self.crash()
            shutil.rmtree(self._folder)

    def start(self):
        command = [_program("postgres"), "-D", "data", "-p", str(self.port)]
        command += [f"--{option}" for option in self._options]
        with (self._folder / "log").open("ab") as log:
            self._process = subprocess.Popen(
                command, cwd=self._folder, user=self._user, stdout=log, stderr=log
            )
        wait_until(self._answers, 90)

    def crash(self):
        """Stop with no checkpoint, and drop every connection."""
        self._process.send_signal(signal.SIGQUIT)
        self._process.wait()

    def new_database(self):
        """The URL of an empty database."""
        name = f"fleet_{secrets.token_hex(4)}"
        with psycopg.connect(self.url("postgres"), autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return self.url(name)

    def url(self, name):
        return f"postgresql://perch@127.0.0.1:{self.port}/{name}"

    def _answers(self):
        assert self._process.poll() is None, (self._folder / "log").read_text()
        try:
            psycopg.connect(self.url("postgres")).close()
        except psycopg.OperationalError:
            return False
        return True
