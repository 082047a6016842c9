"""Takes commands to devices, and brings back their replies."""

import json
import secrets
import threading
import time
from collections import deque
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass, field

from edge.errors import InputError, PerchError
from edge.fleet.unit import Unit
from edge.formats.commands import MAX_COMMAND_BYTES
from edge.formats.records import Values, to_json
from edge.formats.topics import Topics
from edge.mqtt.connection import Ack, Connection, Message
from edge.mqtt.link import Link
from edge.mqtt.settings import MqttSettings

_TICK_S = 0.1


class NoAnswerError(PerchError):
    """The command may or may not have run."""


@dataclass
class _Request:
    unit: Unit
    text: str
    deadline: float
    reply: Future[Values] = field(default_factory=Future)


class Courier:
    """Any thread may call it. A command is sent once, and never after its time is up."""

    def __init__(self, settings: MqttSettings | None) -> None:
        self._settings = settings
        self._lock = threading.Lock()
        self._link: Link | None = None
        self._closed = threading.Event()
        self._unsent: deque[tuple[str, str]] = deque()
        # By the topic of the reply and the command's id.
        self._requests: dict[tuple[str, str], _Request] = {}

    def ask(self, device: tuple[str, str], command: Values, timeout: float = 10) -> Values:
        """The reply of `(site, device)`, whose `ok` may be false. Raises NoAnswerError."""
        return self.send(device, command, timeout).result()

    def send(self, device: tuple[str, str], command: Values, timeout: float = 10) -> Future[Values]:
        """Start an `ask`. A command with no `id` is given one."""
        command = {"id": secrets.token_hex(6), **command}
        request = _Request(Unit(*device), to_json(command), time.monotonic() + timeout)
        if len(request.text) > MAX_COMMAND_BYTES:
            raise InputError(f"a command is at most {MAX_COMMAND_BYTES} bytes")
        key = (Topics(*device).replies, str(command["id"]))
        with self._lock:
            if self._closed.is_set():
                raise NoAnswerError(f"{request.unit} was not asked: the service is stopping")
            link = self._link or self._start()
            if earlier := self._requests.get(key):
                request.reply = earlier.reply
            self._requests[key] = request
            self._unsent.append(key)
        link.bell.ring()
        return request.reply

    def close(self) -> None:
        with self._lock:
            self._closed.set()
        if self._link:
            self._link.stop(1)
        for key in list(self._requests):
            self._fail(key, "the service is stopping")

    def _start(self) -> Link:
        if self._settings is None:
            raise InputError("no broker is named: give --broker URL, or --home DIR")
        self._link = Link(self._settings, f"perch-fleet-{secrets.token_hex(5)}", self._serve)
        self._link.start()
        threading.Thread(target=self._expire, name="courier", daemon=True).start()
        return self._link

    def _serve(self, connection: Connection) -> None:
        assert self._settings
        interval_s = 1 / self._settings.max_rate if self._settings.max_rate else 0
        connection.subscribe(Topics("+", "+").replies)
        tickets: dict[int, tuple[str, str]] = {}
        allowed_at = 0.0
        while not self._closed.is_set():
            while self._unsent and connection.has_room and time.monotonic() >= allowed_at:
                if request := self._requests.get(key := self._unsent.popleft()):
                    tickets[connection.publish(Topics(*request.unit).commands, request.text)] = key
                    allowed_at = time.monotonic() + interval_s
            waiting = self._unsent and connection.has_room
            for news in connection.wait(allowed_at - time.monotonic() if waiting else 60):
                if not isinstance(news, Ack):
                    self._deliver(news)
                elif (sent := tickets.pop(news.ticket)) and news.refusal:
                    self._fail(sent, f"the broker refuses the command ({news.refusal})")
        connection.disconnect()

    def _deliver(self, message: Message) -> None:
        with suppress(ValueError, RecursionError):
            reply = None if message.retained else json.loads(message.payload)
            if isinstance(reply, dict) and (
                request := self._take((message.topic, reply.get("id")))
            ):
                request.reply.set_result(reply)

    def _expire(self) -> None:
        while not self._closed.wait(_TICK_S):
            now = time.monotonic()
            for key, request in self._requests.copy().items():
                if request.deadline < now:
                    problem = self._link and self._link.problem
                    self._fail(key, f"no link to the broker: {problem}" if problem else None)

    def _fail(self, key: tuple[str, str], why: str | None) -> None:
        if request := self._take(key):
            text = f"{request.unit} did not answer; {why or 'check that it is online'}"
            request.reply.set_exception(NoAnswerError(text))

    def _take(self, key: tuple[str, object]) -> _Request | None:
        with self._lock:
            request = self._requests.pop((key[0], str(key[1])), None)
        return request if request and request.reply.set_running_or_notify_cancel() else None
