"""A unit, a Mosquitto and the fleet service, each a real process, and a count of the records."""

import json
import sqlite3
import subprocess
import threading
import time
from collections import Counter
from contextlib import ExitStack, closing, suppress
from typing import NamedTuple

import httpx

from edge.config.writer import edited
from edge.control import tell
from edge.errors import PerchError
from edge.store.reader import read_records
from tests.conftest import PERCH
from tests.rigs.broker import Broker, wait_until
from tests.rigs.device import pebbles, save_photos, write_config
from tests.rigs.fleet_command import TOKEN, fleet_process, sqlite_url

PATIENCE_S = 120
BIN = {"bin": "task: fill, every: 100ms"}
# A reading that no store took has no number, and only the log tells of it.
FAILURES = ("could not be stored", "Traceback")
HEADING = "| Trial | Made | Stored | Received | Reported lost |\n|---|---|---|---|---|"


class Count(NamedTuple):
    """Of the records that were numbered: those on the unit's disk, and those at the fleet."""

    made: int
    stored: int
    received: int
    reported_lost: int

    @property
    def is_whole(self):
        return self.made == self.stored == self.received > 0 == self.reported_lost

    def row(self, trial):
        return f"| {trial} | {' | '.join(f'{number:,}' for number in self)} |"


def name_of(record):
    return record["store"], record["seq"]


class Trial(ExitStack):
    """Use it in a `with`, which ends every process. `flags` are those of `perch fleet serve`.

    The unit's own files are in `unit`.
    """

    def __init__(self, folder, broker=None, flags=()):
        super().__init__()
        self.folder, self.unit = folder, folder / "unit"
        self.unit.mkdir(parents=True, exist_ok=True)
        self.config, self.data = self.unit / "device.yaml", self.unit / "data"
        self.broker = broker or Broker(folder / "broker")
        self.daemon = None
        self.log = []
        self._flags = flags or ("--broker", f"mqtt://127.0.0.1:{self.broker.open_port}")
        self._fleet = ExitStack()
        # By store, the highest seq that was ever seen.
        self._numbered = Counter()

    def __enter__(self):
        self.enter_context(self.broker)
        self.push(self._fleet)
        self.callback(self.kill)
        return self

    def configure(self, stations=BIN, *, url=None, mqtt="heartbeat: 500ms, max_rate: 0", more=""):
        if not (self.unit / "frames").exists():
            save_photos(self.unit / "frames", [pebbles(size=(96, 128))])
        link = f"mqtt: {{url: '{url or self.broker.url}', {mqtt}}}\n"
        write_config(self.unit, stations, link + more)

    def change(self, changes):
        self.config.write_bytes(edited(self.config.read_bytes(), changes))

    def start_fleet(self):
        flags = (*self._flags, "--db", sqlite_url(self.folder), "--replay-rate", 5000)
        self.fleet = self._fleet.enter_context(fleet_process(self.folder, *flags))

    def kill_fleet(self):
        self._fleet.close()

    def start(self, environment=None, program=(PERCH,)):
        """Returns once the stations run."""
        self.launch(environment, program)
        self.wait_for(lambda status: status["stations"])

    def launch(self, environment=None, program=(PERCH,)):
        command = [*program, "run", "--config", self.config]
        # A pipe, so that the log does not depend on any disk.
        self.daemon = subprocess.Popen(command, stderr=subprocess.PIPE, text=True, env=environment)
        self._logging = threading.Thread(target=self.log.extend, args=(self.daemon.stderr,))
        self._logging.start()

    def stop(self):
        self.status()
        self.daemon.terminate()
        assert self.daemon.wait(PATIENCE_S) == 0, "".join(self.log)
        self.kill()

    def kill(self):
        if self.daemon:
            self.daemon.kill()
            self.daemon.wait()
            self._logging.join()
            self.daemon.stderr.close()
            self.daemon = None

    def tell(self, command, **fields):
        return tell(self.data, {"command": command, **fields})

    def status(self):
        status = self.tell("status")
        self.note(status["store"], status["last_seq"])
        return status

    def note(self, store, seq):
        self._numbered |= {store: seq}

    def wait_for(self, condition, timeout_s=PATIENCE_S):
        """The first status that meets the condition."""

        def met():
            assert not self.daemon or self.daemon.poll() is None, "".join(self.log)
            with suppress(PerchError, ConnectionError):
                return condition(status := self.status()) and status

        return wait_until(met, timeout_s, every_s=0.1)

    def measure(self, count, *only):
        """Wait until each station has made so many more readings."""
        stations = self.status()["stations"]
        goal = {name: stations[name]["readings"] + count for name in only or stations}
        return self.wait_for(lambda s: all(s["stations"][n]["readings"] >= goal[n] for n in goal))

    def wait_until_sent(self, timeout_s=PATIENCE_S):
        """Until the broker has acknowledged each record so far. Gives how long that took."""
        began, last_seq = time.monotonic(), self.status()["last_seq"]
        self.wait_for(lambda status: status["sent_seq"] >= last_seq, timeout_s)
        return time.monotonic() - began

    def stored(self):
        return [json.loads(text) for text in read_records(self.data)]

    def unmatched_photos(self):
        """With no daemon running: the readings without a photo, and the files without a reading."""
        named = {self.data / str(r["photo"]) for r in self.stored() if r["kind"] == "reading"}
        files = {*self.data.glob("photos/*/*"), *self.data.glob("drafts/*")}
        return len(named - {file for file in files if file.stat().st_size}), len(files - named)

    def at_fleet(self, query):
        with closing(sqlite3.connect(self.folder / "fleet.db", PATIENCE_S)) as database:
            return database.execute(query).fetchall()

    def events(self, name):
        """The values of each such event at the fleet."""
        rows = self.at_fleet(f"SELECT body FROM records WHERE event = '{name}' ORDER BY id")
        return [json.loads(body)["values"] for (body,) in rows]

    def concerns(self):
        """Why the fleet's API says that the unit needs attention."""
        login = {"Authorization": f"Bearer {TOKEN}"}
        answer = httpx.get(
            f"{self.fleet.url}/api/devices", headers=login, trust_env=False, timeout=60
        )
        return [name for unit in answer.json()["items"] for name in unit["attention"]]

    def count(self, timeout_s=PATIENCE_S):
        """Of the records so far, once the fleet has each or knows it to be lost."""
        status = self.status()
        stored = self.stored()
        for store, seq in (*map(name_of, stored), *self.at_fleet("SELECT store, seq FROM records")):
            if store != status["store"]:
                self.note(store, seq)
        made = {(store, n + 1) for store, last in self._numbered.items() for n in range(last)}

        def lost():
            gaps = self.at_fleet("SELECT store, from_seq, to_seq FROM gaps WHERE state = 'lost'")
            return {(store, n) for store, first, last in gaps for n in range(first, last + 1)}

        def is_settled():
            return made <= lost().union(self.at_fleet("SELECT store, seq FROM records"))

        # If the wait runs out, the count shows what is missing.
        with suppress(AssertionError):
            wait_until(is_settled, timeout_s, every_s=0.3 + len(made) / 20_000)
        received = [json.loads(body) for (body,) in self.at_fleet("SELECT body FROM records")]
        self._check(stored, received)
        stored, received = (made.intersection(map(name_of, each)) for each in (stored, received))
        return Count(len(made), len(stored), len(received), len(made & lost()))

    def _check(self, stored, received):
        by_name = {name_of(record): record for record in received}
        assert len(by_name) == len(received), "a seq was used twice"
        assert all(by_name.get(name_of(r), r) == r for r in stored), "a record has changed"
        log = "".join(self.log)
        assert not any(sign in log for sign in FAILURES), log
