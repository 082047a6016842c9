"""Kills the daemon or the broker at random moments, and checks that no record is lost.

The consumer is an ordinary one: it has no session at the broker, which keeps nothing over a kill.
It finds its gaps from `status` and asks for them with `replay`.
"""

import itertools
import json
import random
import subprocess
import sys
import tempfile
import time
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

import cv2
import numpy as np

from edge.store.reader import read_records
from tests.rigs.broker import Broker, Subscriber, wait_until

CONFIG = """\
device: {id: press, site: plant, data_dir: data}
cameras: {hall: {driver: folder, path: frames, loop: true}}
stations:
  left: {task: fill, camera: hall, every: 50ms}
  right: {task: fill, camera: hall, every: 50ms}
mqtt: {url: "%s", heartbeat: 200ms}
"""


@dataclass
class Outcome:
    kills: Counter[str] = field(default_factory=Counter)
    committed: int = 0
    duplicates: int = 0
    replayed: int = 0
    lost: list[int] = field(default_factory=list)
    reused: list[int] = field(default_factory=list)
    without_photo: list[int] = field(default_factory=list)


class Device:
    """`perch run`, in a process that can be killed."""

    def __init__(self, folder: Path, url: str) -> None:
        self.data_dir = folder / "data"
        self._config = folder / "device.yaml"
        self._log = folder / "perch.log"
        self._config.write_text(CONFIG % url)
        (folder / "frames").mkdir()
        for number in range(3):
            noise = np.random.default_rng(number).integers(60, 200, (96, 96), np.uint8)
            cv2.imwrite(str(folder / "frames" / f"{number}.png"), noise)

    def start(self) -> None:
        command = [Path(sys.executable).with_name("perch"), "run", "--config", self._config]
        with self._log.open("ab") as log:
            self.process = subprocess.Popen(command, stderr=log)

    def kill(self) -> None:
        self.process.kill()
        self.process.wait()

    def records(self) -> dict[int, str]:
        return {json.loads(text)["seq"]: text for text in read_records(self.data_dir)}

    def wait_for_a_commit(self) -> None:
        def count() -> int:
            assert self.process.poll() is None, self._log.read_text()
            return sum(1 for _ in read_records(self.data_dir))

        before = count()
        wait_until(lambda: count() > before)


def ask_for_gaps(consumer: Subscriber, up_to_seq: int) -> int:
    """Ask once for each gap, and wait for the records. Returns how many were missing."""

    def missing() -> list[int]:
        arrived = {record["seq"] for record in consumer.received("records")}
        return [seq for seq in range(1, up_to_seq + 1) if seq not in arrived]

    def caught_up() -> list[dict]:
        return [s for s in consumer.received("status") if s.get("sent_seq", 0) >= up_to_seq]

    store = wait_until(caught_up, 120)[-1]["store"]
    gaps = missing()
    for _, run in itertools.groupby(enumerate(gaps), lambda pair: pair[1] - pair[0]):
        gap = [seq for _, seq in run]
        command = {"command": "replay", "store": store, "from_seq": gap[0], "to_seq": gap[-1]}
        consumer.publish("perch/plant/press/commands", {"id": gap[0], **command})
    deadline = time.monotonic() + 30 + len(gaps) / 20
    while missing() and time.monotonic() < deadline:
        time.sleep(0.2)
    return len(gaps)


def kill_at_random(folder: Path, victims: list[str], chance: random.Random) -> Outcome:
    outcome = Outcome(Counter(victims))
    seen: set[tuple[int, str]] = set()
    with Broker(folder / "broker") as broker, Subscriber(broker) as consumer:
        device = Device(folder, broker.url)
        device.start()
        try:
            for victim in victims:
                # Most kills find the daemon at work, and the rest find it starting.
                if chance.random() < 0.8:
                    device.wait_for_a_commit()
                time.sleep(chance.uniform(0, 0.6))
                if victim == "daemon":
                    device.kill()
                    seen |= device.records().items()
                    device.start()
                else:
                    broker.kill()
                    time.sleep(chance.uniform(0, 0.3))
                    broker.start()
            device.wait_for_a_commit()
            committed = device.records()
            outcome.replayed = ask_for_gaps(consumer, max(committed))
        finally:
            device.kill()
        texts = [m.payload.decode() for m in consumer.messages[:] if "/records/" in m.topic]
    arrived = {(json.loads(text)["seq"], text) for text in texts}
    # A record that was committed and then vanished shows as lost, or as a second text of its seq.
    seen |= committed.items()
    versions = Counter(seq for seq, _ in seen | arrived | device.records().items())
    outcome.committed, outcome.duplicates = len(committed), len(texts) - len(arrived)
    outcome.lost = sorted(seq for seq, _ in seen - arrived)
    outcome.reused = sorted(seq for seq, count in versions.items() if count > 1)
    for seq, text in committed.items():
        record = json.loads(text)
        if record["kind"] == "reading" and not (device.data_dir / str(record["photo"])).exists():
            outcome.without_photo.append(seq)
    return outcome


def main() -> None:
    chance = random.Random()
    with tempfile.TemporaryDirectory() as name:
        outcome = kill_at_random(Path(name), chance.sample(["daemon", "broker"] * 100, 200), chance)
    print(outcome)
    sys.exit(bool(outcome.lost or outcome.reused or outcome.without_photo))


if __name__ == "__main__":
    main()
