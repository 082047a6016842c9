"""The simulated arm on a pty that misbehaves, and a device that sorts with it."""

import os
import random
import select
import time
import tty
from collections import Counter
from contextlib import suppress
from threading import Event, Thread

import cv2

from edge.arm.simulated import SimulatedArm
from edge.demo.cell import arm_section, fit_parts, fit_trays
from edge.inference.model_file import write_model
from edge.simulation.parts import Cell
from tests.rigs.broker import wait_until
from tests.rigs.device import running_daemon, stored

PATIENCE_S = 90


def wait_for(condition):
    return wait_until(condition, PATIENCE_S)


class Cable:
    """A thread that runs the arm behind the link `path`. `noise` is each fault's chance a line."""

    def __init__(self, path, arm, noise=0.0, seed=0, on_tick=lambda: None):
        self.path, self.arm, self.noise = path, arm, noise
        self.faults = Counter()
        # Says whether a line, in either direction, is lost.
        self.loses = lambda line: False
        self._on_tick = on_tick
        self._random = random.Random(seed)
        self._late = {"in": [], "out": []}
        self._stopping = Event()
        self._plug()
        self._thread = Thread(target=self._run)
        self._thread.start()

    def close(self):
        self._stopping.set()
        self._thread.join()
        self._unplug()

    def _plug(self):
        self._master, self._slave = os.openpty()
        tty.setraw(self._slave)
        os.set_blocking(self._master, False)
        self.path.symlink_to(os.ttyname(self._slave))

    def _unplug(self):
        # The link goes first: the number of a closed pty can go to another program.
        self.path.unlink()
        os.close(self._master)
        os.close(self._slave)

    def _run(self):
        while not self._stopping.is_set():
            answer = b""
            if select.select([self._master], [], [], 0.004)[0]:
                with suppress(BlockingIOError):
                    answer = self.arm.receive(self._spoil("in", os.read(self._master, 4096)))
            answer += self.arm.tick()
            self._on_tick()
            with suppress(BlockingIOError):
                os.write(self._master, self._spoil("out", answer))
            if answer and self._happens("disconnected", 0.25):
                self._unplug()
                self._stopping.wait(self._random.uniform(0, 0.1))
                self._plug()

    def _happens(self, fault, weight=1.0):
        happens = self._random.random() < self.noise * weight
        self.faults[fault] += happens
        return happens

    def _spoil(self, direction, received):
        lines = []
        for line in filter(None, received.split(b"\n")):
            if self.loses(line) or self._happens("dropped"):
                continue
            if self._happens("garbled"):
                line = bytearray(line)
                line[self._random.randrange(len(line))] ^= 1 << self._random.randrange(8)
            if self._happens("delayed"):
                self._late[direction].append(line)
                continue
            if self._happens("repeated"):
                self._late[direction].append(line)
            lines.append(line)
        while self._late[direction] and lines and self._random.random() < 0.4:
            lines.append(self._late[direction].pop())
        return b"".join(line + b"\n" for line in lines)


_DEVICE_YAML = """\
device: {id: cell, site: plant-a, data_dir: data}
cameras:
  top: {driver: folder, path: top, loop: true}
  trays: {driver: folder, path: trays, loop: true}
stations:
  table: {task: sort, camera: top, model: parts.perch, every: 60ms, mm_per_px: 1}
  shelf: {task: sort, camera: trays, model: trays.perch, every: 120ms, mm_per_px: 1}
"""


def sort_through_faults(folder, picks, kill_every, noise=0.02):
    """Run the real daemon until the arm has moved `picks` parts. Returns what the arm counted."""
    cell, chance, shown = Cell(), random.Random(0), {}

    def next_part():
        if len(cell.moves) % 10 == 5:
            cell.move_trays(without=chance.choice(["gear-tray", None, None]))
        if len(cell.moves) < picks:
            cell.feed()
        show()

    def finished():
        return len(cell.moves) >= picks and arm.log[-1][0] == "HOME"

    def show():
        """The daemon's cameras play these files."""
        for view, things in (("top", [cell.part]), ("trays", cell.trays)):
            if shown.get(view) != (scene := (things, cell.hand)):
                shown[view] = scene
                cv2.imwrite(str(folder / "next.bmp"), cell.photo(view)[..., ::-1])
                (folder / view).mkdir(exist_ok=True)
                (folder / "next.bmp").replace(folder / view / "now.bmp")

    write_model(fit_parts(("top",)), folder / "parts.perch")
    write_model(fit_trays(), folder / "trays.perch")
    config = folder / "device.yaml"
    timing = "  settle: 20ms\n  answer_timeout: 100ms\n"
    config.write_text(_DEVICE_YAML + arm_section(str(folder / "tty")) + timing)
    arm = SimulatedArm(cell, speed=200, on_home=next_part)
    cable = Cable(folder / "tty", arm, noise, on_tick=show)
    kills = 0
    try:
        while True:
            with running_daemon(config):
                # Counted in commands, so that kills fall in every step of a pick.
                last = len(arm.log) + chance.randint(1, 6 * kill_every)
                while (ran := len(arm.log)) < last and not finished():
                    wait_for(lambda ran=ran: len(arm.log) > ran)
                if finished():
                    break
                time.sleep(chance.uniform(0, 0.03))
            kills += 1
    finally:
        cable.close()
    return _tally(cell, arm, folder) | {"kills": kills, **cable.faults}


def _tally(cell, arm, folder):
    events = [record["values"] for record in stored(folder, event="pick_ended")]
    recorded = [event for event in events if event["outcome"] in ("placed", "rejected")]
    astray = [move for move in cell.moves if move.into != move.due]
    return {
        "moved": len(cell.moves),
        "recorded": len(recorded),
        # A second pick of a part that is gone shows as a PICK that moved nothing.
        "extra picks": sum(verb == "PICK" for verb, _ in arm.log) - len(cell.moves),
        "commands run twice": len(arm.log) - len(set(arm.log)),
        "to a wrong place": sum(move.into != "reject" for move in astray),
        "rejected though they had a tray": sum(move.into == "reject" for move in astray),
        **Counter(
            f"  as {event['rejected']}"
            for move, event in zip(cell.moves, recorded, strict=False)
            if move.into == "reject" != move.due
        ),
    }
