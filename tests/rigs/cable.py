"""The simulated arm on a pty that drops, garbles, delays and repeats lines."""

import os
import random
import select
import tty
from collections import Counter
from contextlib import suppress
from threading import Event, Thread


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
