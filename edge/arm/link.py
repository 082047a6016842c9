"""Questions and commands to the arm, over a serial port or TCP. Only one thread uses a link."""

import termios
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from threading import Event

import serial

from edge.arm.settings import ArmSettings
from edge.arm.wire import MAX_LINE_BYTES, ArmState, Decoder, encode, token
from edge.errors import PerchError

_POLL_S = 0.1
_ASKS = 3


class LinkError(PerchError):
    """The arm cannot be reached. What it last took is unknown until it answers again."""


class Link:
    def __init__(self, settings: ArmSettings, stopping: Event) -> None:
        self._settings = settings
        self._stopping = stopping
        self._port: serial.Serial | None = None
        self._decoder = Decoder()
        self._heard: deque[list[str]] = deque()

    def ask(self) -> ArmState:
        """Once this returns, no command that is still on its way can run. Raises LinkError."""
        for _ in range(_ASKS):
            question = token()
            self._write("ASK", question)
            if answer := self._hear(question, lambda w: w[0] == "STATE" and len(w) == 7):
                boot, ticket, last_id, result, holding = answer[2:]
                if boot.isascii() and ticket.isascii():
                    return ArmState(boot, ticket, last_id, result, holding == "1")
        # A connection can die with no word of it.
        self.close()
        raise LinkError(f"{self._settings.port}: the arm does not answer")

    def send(self, verb: str, command_id: str, ticket: str, *numbers: float) -> str | None:
        """Write a command once, and return the arm's reason if it refuses. Raises LinkError."""
        self._write(verb, command_id, ticket, *(f"{number:.1f}" for number in numbers))
        match self._hear(command_id, lambda words: words[0] in ("ACK", "NAK", "END")):
            case ["NAK", _, *reason]:
                return "_".join(reason) or "command"
            case ["ACK", _]:
                self.await_end(command_id)
        return None

    def await_end(self, command_id: str) -> None:
        """Returns at the end of the move, or when it is time to ask again. Raises LinkError."""
        self._hear(command_id, lambda words: words[0] == "END")

    def close(self) -> None:
        if self._port is not None:
            with suppress(OSError):
                self._port.close()
            self._port = None

    def _write(self, *words: object) -> None:
        with self._open_port() as port:
            # Opening can take seconds, in which another service may have taken over.
            if self._stopping.is_set():
                raise LinkError("the link is closing")
            port.write(encode(*words))

    def _hear(self, about: str, wanted: Callable[[list[str]], bool]) -> list[str] | None:
        deadline = time.monotonic() + self._settings.answer_timeout
        while not self._stopping.is_set():
            while self._heard:
                words = self._heard.popleft()
                if words[1:2] == [about] and wanted(words):
                    return words
            if time.monotonic() > deadline:
                break
            with self._open_port() as port:
                received = port.read(min(max(port.in_waiting, 1), MAX_LINE_BYTES))
            self._heard += self._decoder.feed(received)
        return None

    @contextmanager
    def _open_port(self) -> Iterator[serial.Serial]:
        settings = self._settings
        try:
            self._port = self._port or serial.serial_for_url(
                settings.port.replace("tcp://", "socket://"),
                settings.baud,
                timeout=min(_POLL_S, settings.answer_timeout),
                write_timeout=settings.answer_timeout,
                exclusive=True,
            )
            yield self._port
        # pyserial raises ValueError for a baud rate that the port cannot do.
        except (OSError, termios.error, ValueError) as error:
            self.close()
            raise LinkError(f"{settings.port}: {error}") from None
