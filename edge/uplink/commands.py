"""Answers the commands that reach a device."""

import queue
import threading
from collections import deque
from collections.abc import Callable, Mapping

from edge.errors import InputError, PerchError
from edge.formats.commands import Handler, handle, parse_command, refusal
from edge.formats.records import Values
from edge.mqtt.connection import Message

_MAX_WAITING = 100


class Commands:
    """Handlers run in turn on a thread of their own, so that a slow one holds up no record."""

    def __init__(self, handlers: Mapping[str, Handler], on_reply: Callable[[], None]) -> None:
        self.replies: deque[str] = deque(maxlen=_MAX_WAITING)
        self._handlers = handlers
        self._on_reply = on_reply
        self._waiting: queue.SimpleQueue[Values | None] = queue.SimpleQueue()

    def start(self) -> None:
        threading.Thread(target=self._work, name="commands", daemon=True).start()

    def stop(self) -> None:
        self._waiting.put(None)

    def take(self, message: Message, replay: Handler) -> None:
        # A retained command would run again at each connection. An empty one clears it.
        if message.retained or not message.payload:
            return
        command: Values = {}
        try:
            command = parse_command(message.payload)
            name = command.get("command")
            if name == "replay":
                self.replies.append(handle(command, replay))
            elif not isinstance(name, str) or name not in self._handlers:
                known = ", ".join(["replay", *self._handlers])
                cure = "mqtt.accept_commands allows others"
                raise InputError(f"unknown command; 'command' must be one of: {known}; {cure}")
            elif self._waiting.qsize() >= _MAX_WAITING:
                raise PerchError("too many commands are waiting; ask again later")
            else:
                self._waiting.put(command)
        except PerchError as error:
            self.replies.append(refusal(command, error))

    def _work(self) -> None:
        while (command := self._waiting.get()) is not None:
            self.replies.append(handle(command, self._obey))
            self._on_reply()

    def _obey(self, command: Values) -> Values:
        return self._handlers[command["command"]](command)
